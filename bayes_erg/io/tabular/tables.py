"""Find the table that an analysis needs, in a file or a DataFrame."""

import os
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError, listing
from bayes_erg.io.tabular.cells import key_of, number_in
from bayes_erg.io.tabular.files import LongText, open_file
from bayes_erg.io.tabular.grids import HEADER_SEARCH_ROWS, Grid, HeaderTest
from bayes_erg.io.tabular.table import Table, numbered, table_of, table_under
from bayes_erg.io.tabular.units import TO_MS, TO_UV, unit_in

type Source = str | os.PathLike[str] | pd.DataFrame

FEWEST_DOUBLED = 12  # fewer different rows than this could all come in pairs by chance


def read_table(
    source: Source,
    needed: Collection[str],
    is_header: HeaderTest | None = None,
    *,
    may_be_empty: bool = False,
) -> Table:
    """The table whose header has the needed columns, in any case, with its cells as written.

    `is_header` can find the header in their place, by its keys.
    """
    if isinstance(source, pd.DataFrame):
        return _with_rows(_of_frame(source, needed), may_be_empty)
    keys = set(map(key_of, needed))
    grids, long = _visible(Path(source))
    finds = is_header or (lambda have: keys <= set(have))
    found = [(grid, at) for grid in grids if (at := grid.find_header(finds)) is not None]
    if not found:
        top = grids[0].cells[:HEADER_SEARCH_ROWS]
        _check_header(grids[0].name, top[(top != "").sum(axis=1).argmax()], needed)
    if len(found) != 1:
        named = f"the columns {listing(needed)}" if needed else "a subject column and others"
        raise InputError(f"{source} needs one table with {named}, and has {len(found)}.")
    grid, at = found[0]
    header = _distinct(grid.cells[at], needed)
    return _with_rows(
        table_under(grid, at, header, long, text=set(map(key_of, header))), may_be_empty
    )


def read_samples(source: Source) -> Table:
    """A table of numbers, whose header is the last full row above them, if it has one."""
    if isinstance(source, pd.DataFrame):
        return _with_rows(_of_frame(source, ()))
    grids, long = _visible(Path(source))
    if len(grids) != 1:
        raise InputError(f"{source} needs one sheet of samples, and has {len(grids)}.")
    top = grids[0].cells[:HEADER_SEARCH_ROWS]
    filled = (top != "").sum(axis=1)
    first = int((np.isfinite(np.vectorize(number_in)(top)).sum(axis=1) > filled / 2).argmax())
    above = np.flatnonzero(filled[:first] >= max(filled[first] - 1, min(filled[first], 2)))
    at = int(above[-1]) if len(above) else first
    header = list(top[at])
    if at and set(map(key_of, header)) <= {"", *TO_MS, *TO_UV}:  # a row of units under the names
        header = [
            f"{name} {unit}" if key_of(unit) in TO_MS and not unit_in(name, TO_MS) else name
            for name, unit in zip(top[at - 1], header, strict=True)
        ]
    elif _is_data(header):
        at, header = at - 1, [str(k + 1) for k in range(len(header))]
    return _with_rows(table_under(grids[0], at, _distinct(header, ()), long))


def refuse_doubled_rows(table: Table) -> None:
    """Refuse a table that was pasted twice, which would halve every variance."""
    rows = pd.util.hash_pandas_object(table.cells, index=False)
    counts = rows.value_counts()
    if len(counts) >= FEWEST_DOUBLED and np.gcd.reduce(counts) > 1:
        raise table.error(
            "every row is there more than once, as this one is. Remove the duplicates.",
            rows.duplicated().idxmax(),
        )


def paths_in(*sources: object) -> tuple[Path, ...]:
    """Those of an analysis's inputs that are files or folders."""
    return tuple(Path(s).resolve() for s in sources if isinstance(s, str | os.PathLike))


def _visible(path: Path) -> tuple[list[Grid], LongText | None]:
    opened = open_file(path)
    if isinstance(opened, LongText):
        return [opened.top], opened
    if not (grids := [grid for grid in opened if len(grid) and not grid.hidden]):
        raise InputError(f"{path} is empty.")
    return grids, None


def _of_frame(frame: pd.DataFrame, needed: Collection[str]) -> Table:
    frame = numbered(frame)
    _check_header("The table", frame.columns, needed)
    return table_of(frame, _distinct(frame.columns, needed), "The table")


def _with_rows(table: Table, may_be_empty: bool = False) -> Table:
    if table.cells.empty and not may_be_empty:
        raise table.error("the table has a header but no rows.")
    return table


def _is_data(row: list[str]) -> bool:
    """A row of numbers is data, unless it counts the columns, as 1, 2, 3 does."""
    numbers = [number_in(cell) for cell in row if cell]
    return not np.isnan(numbers).any() and not (len(row) > 1 and (np.diff(numbers) == 1).all())


def _check_header(name: str, header: Collection[object], needed: Collection[str]) -> None:
    if absent := [column for column in needed if key_of(column) not in map(key_of, header)]:
        present = listing(filter(str, header), 30)
        raise InputError(f"{name}: there is no column {listing(absent)}. It has {present}.")


def _distinct(header: Collection[object], needed: Collection[str]) -> list[str]:
    """Of columns whose names differ only in case, such as T and t, the one asked for is meant."""
    names = list(map(str, header))
    keys = list(map(key_of, names))
    exact = {key_of(name) for name in names if name in needed}
    unused = set(keys) - set(map(key_of, needed)) - {""}
    return [
        f"{name} {i}"
        if keys.count(key) > 1 and name not in needed and key in exact | unused
        else name
        for i, (name, key) in enumerate(zip(names, keys, strict=True), 1)
    ]
