"""Any table with a header, from a file or a DataFrame, by the columns that an analysis needs."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_erg.errors import InputError, listing
from bayes_erg.io.cells import MISSING, key_of, number_in, parse_numbers, parse_text
from bayes_erg.io.labels import ALIASES, BIRTH, DATE, is_summary, one_spelling
from bayes_erg.io.sheets import HEADER_SEARCH_ROWS, Sheet, TextFile, open_file
from bayes_erg.io.units import TO_MS, TO_UV

type Source = str | os.PathLike[str] | pd.DataFrame

SUBJECT_KEYS = ("subject", *(alias for alias, label in ALIASES.items() if label == "subject"))


def read_table(source: Source, needed: Collection[str], text: Collection[str] = ()) -> Sheet:
    """The table whose header has the needed columns, in any case. Its columns are keys.

    Subjects, groups, and the columns named in `text`, are kept as they were written.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(allow_duplicates=True) if any(source.index.names) else source
        body = Sheet("The table", frame.set_axis(range(1, len(frame) + 1)))
        _check_header(body, frame.columns, needed)
        table = body.named(_distinct(frame.columns, needed))
    else:
        table = _from_file(Path(source), needed, {*map(key_of, text), *SUBJECT_KEYS, "group"})
    last = table.cells.iloc[-3:, 0]
    table = replace(table, cells=table.cells.drop(last.index[is_summary(last)]))
    if table.cells.empty:
        raise table.error("the table has a header but no rows.")
    return table


def subject_column(table: Sheet) -> str | None:
    """The column whose name says that it holds subjects, if there is one."""
    return next((key for key in SUBJECT_KEYS if key in table.cells), None)


def text_column(table: Sheet, name: str, *, required: bool = False) -> pd.Series:
    """A column of names, in one letter case, with NaN for blanks."""
    text = pd.Series(parse_text(table.cells[key_of(name)]), table.cells.index, dtype=str)
    if BIRTH.search(key_of(name)) or any(map(DATE.search, text.unique()[:20])):
        raise table.error(f"{name!r} holds dates. Give an age, or a time, as a number.")
    if required and (text == "").any():
        raise table.error(f"{name!r} is blank. Fill it in.", (text == "").idxmax())
    return one_spelling(text).replace("", np.nan)


def typed_column(table: Sheet, name: str) -> pd.Series:
    """A column as numbers if most of it is, and otherwise as text; NaN where it is missing."""
    column = table.cells[key_of(name)]
    is_text = column.dtype.kind == "M" or BIRTH.search(key_of(name))
    if not is_text:
        values, words = parse_numbers(column)
        is_text = words.sum() > np.isfinite(values).sum()
    if not is_text:
        return pd.Series(table.numbers(key_of(name)), column.index)
    text = text_column(table, name)
    return text.mask(text.str.casefold().isin(MISSING - {"none"}))


def _from_file(path: Path, needed: Collection[str], text: Collection[str]) -> Sheet:
    opened = open_file(path)
    sheets = [opened.sheet(HEADER_SEARCH_ROWS)] if isinstance(opened, TextFile) else opened
    keys = set(map(key_of, needed))
    found = [(sheet, row) for sheet in sheets if (row := _header_row(sheet, keys))]
    if not found:
        if not sheets or sheets[0].cells.empty:
            raise InputError(f"{path} is empty.")
        top = sheets[0].cells.head(HEADER_SEARCH_ROWS)
        _check_header(sheets[0], top.loc[(top != "").sum(axis=1).idxmax()], needed)
    if len(found) != 1:
        raise InputError(f"{path} needs one sheet with {listing(needed)}, and has {len(found)}.")
    sheet, row = found[0]
    names = sheet.cells.loc[:row].tail(2).to_numpy()
    is_units = not needed and set(map(key_of, names[-1])) <= {"", *TO_MS, *TO_UV}
    header = _distinct(names[0 if is_units else -1], needed)
    if not needed and _is_data(header):
        row, header = row - 1, [str(k) for k in range(1, len(header) + 1)]
    if isinstance(opened, TextFile) and row < sheet.cells.index[-1]:
        return opened.table(row, header, text)
    return replace(sheet, cells=sheet.cells.loc[row + 1 :]).named(header)


def _header_row(sheet: Sheet, keys: set[str]) -> int | None:
    """The first row with these keys. If none is asked for, the last full row above the numbers."""
    if keys or sheet.cells.empty:
        return sheet.header_row(lambda have: keys <= set(have))
    top = sheet.cells.head(HEADER_SEARCH_ROWS)
    filled, numbers = (top != "").sum(axis=1), top.map(number_in).notna().sum(axis=1)
    first = (numbers > filled / 2).idxmax()
    above = filled.loc[: first - 1]
    above = above[above >= max(filled[first] - 1, min(filled[first], 2))]
    return int(above.index[-1] if len(above) else first)


def _is_data(row: list[str]) -> bool:
    """A row of numbers is data, unless it counts the columns, as 1, 2, 3 does."""
    numbers = [number_in(cell) for cell in row if cell]
    return not np.isnan(numbers).any() and not (len(row) > 1 and (np.diff(numbers) == 1).all())


def _check_header(sheet: Sheet, header: Collection[object], needed: Collection[str]) -> None:
    if absent := [name for name in needed if key_of(name) not in map(key_of, header)]:
        present = [name for name in header if str(name) and not DATE.search(str(name))]
        raise sheet.error(f"there is no column {listing(absent)}. It has {listing(present, 30)}.")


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
