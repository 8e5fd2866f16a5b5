"""A table whose columns have names: what every analysis reads its numbers and levels from."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.io.tabular.cells import key_of, not_a_number, parse_numbers, parse_text
from bayes_erg.io.tabular.dates import readings
from bayes_erg.io.tabular.files import LongText
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import SUBJECT_KEYS, is_summary, levels_of, one_spelling

LIKE_A_NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*")
SUMMARY_ROWS = 5


@dataclass(frozen=True)
class Table:
    """Cells under their columns' keys. The index holds the row numbers that a user sees."""

    name: str
    cells: pd.DataFrame

    def error(self, problem: str, row: object = None) -> InputError:
        """An error that says where."""
        return InputError(f"{self.name}{'' if row is None else f', row {row}'}: {problem}")

    @property
    def subject_column(self) -> str | None:
        """The column whose name says that it holds subjects, if there is one."""
        return next((key for key in SUBJECT_KEYS if key in self.cells), None)

    def numbers(self, name: str) -> Array:
        """A column as numbers. Missing ones are NaN, and anything else is an error."""
        column = self.cells[key_of(name)]
        values, unreadable = parse_numbers(column)
        if unreadable.any():
            at = int(unreadable.argmax())
            raise self.error(not_a_number(column.iloc[at], key_of(name)), column.index[at])
        return values

    def names(self, name: str) -> pd.Series:
        """A column of identifiers, each in one spelling. `NA` is one, and none may be blank."""
        texts, codes = parse_text(self.cells[key_of(name)])
        column = pd.Series(np.array(one_spelling(texts), object)[codes], self.cells.index, str)
        if (column == "").any():
            raise self.error(f"{name!r} is blank. Fill it in.", (column == "").idxmax())
        return column

    def levels(self, name: str) -> pd.Series:
        """A column of categories, each in one spelling, with NaN where one is missing."""
        texts, codes = parse_text(self.cells[key_of(name)])
        if any(len(text) > 7 and readings(text) for text in texts[:20]):
            raise self.error(f"{name!r} holds dates. Give an age, or a time, as a number.")
        return levels_of(texts, key_of(name)).iloc[codes].set_axis(self.cells.index)

    def typed(self, name: str, *, is_factor: bool = False) -> pd.Series:
        """A column as numbers if most of it is, and otherwise as levels.

        Two spellings of one number, such as 01 and 1, could be two levels, and are refused.
        """
        column = self.cells[key_of(name)]
        if column.dtype.kind in "fiub":
            return pd.Series(self.numbers(name), column.index)
        texts, codes = parse_text(column)
        values, words = parse_numbers(texts)
        numeric = np.isfinite(values) | [bool(LIKE_A_NUMBER.fullmatch(text)) for text in texts]
        if (words & ~numeric)[codes].sum() > numeric[codes].sum() or "birth" in key_of(name):
            return self.levels(name)
        first: dict[float, str] = {}
        for text, value in zip(
            texts[np.isfinite(values)], values[np.isfinite(values)], strict=True
        ):
            pair = first.setdefault(value, text), text
            padded = any(re.fullmatch(r"0\d+", spelling) for spelling in pair)
            if pair[0] != text and (padded or (is_factor and not value.is_integer())):
                raise self.error(
                    f"{name!r} has both {pair[0]!r} and {text!r}. If they are the same, spell them "
                    "alike; if not, put a letter before every value.",
                    column.index[(texts == text)[codes].argmax()],
                )
        return pd.Series(self.numbers(name), column.index)


def table_under(
    grid: Grid,
    at: int,
    header: Sequence[str],
    long: LongText | None = None,
    text: Collection[str] = (),
) -> Table:
    """The table under a grid's row `at`. Of a long file, columns not in `text` come as numbers."""
    if long is None:
        rows = grid[at + 1 :]
        return _named(grid.name, list(rows.cells.T), rows.rows, header)
    as_text = [column for column, name in enumerate(header) if key_of(name) in text]
    cells = long.frame(int(grid.rows[at]) if at >= 0 else 0, as_text)
    filled = np.zeros(len(cells), dtype=bool)
    # One column of numbers usually settles every row.
    for _, column in sorted(cells.items(), key=lambda item: item[1].dtype.kind != "f"):
        if not filled.all():
            filled |= column.notna().to_numpy()
    return table_of(cells if filled.all() else cells[filled], header, grid.name)


def table_of(frame: pd.DataFrame, header: Sequence[object], name: str) -> Table:
    """A frame, indexed by its rows' numbers, as a table."""
    return _named(name, [_cells(column) for _, column in frame.items()], frame.index, header)


def _cells(column: pd.Series) -> Any:
    is_plain = isinstance(column.dtype, pd.CategoricalDtype) or column.dtype in (float, int, bool)
    return column.values if is_plain else column.to_numpy(object, na_value=np.nan)


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A user's frame with any named index as columns, and its rows numbered from 1."""
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    return frame.set_axis(range(1, len(frame) + 1))


def _named(name: str, columns: list[Any], rows: Any, header: Sequence[object]) -> Table:
    """Drop unnamed columns, repeats of the header and closing rows of totals, but never data."""
    keys = list(map(key_of, header))
    named = [column for column, key in enumerate(keys) if key]
    if not named:
        raise InputError(f"{name}: the table has no column names.")
    if twice := [keys[c] for c in named if keys.count(keys[c]) > 1]:
        raise InputError(f"{name}: two columns are named {twice[0]!r}. Rename or remove one.")
    keep = np.ones(len(rows), dtype=bool)
    for at in np.flatnonzero(columns[named[0]] == header[named[0]]).tolist():
        keep[at] = any(str(columns[c][at]) != str(header[c]) for c in named)
    for at in range(len(rows))[: -SUMMARY_ROWS - 1 : -1]:
        first = columns[named[0]][at]
        if not is_summary(first) or (columns[named[0]] == first).sum() > 1:
            break
        keep[at] = False
    for column in columns[named[-1] + 1 :]:
        if (spilled := pd.notna(column) & (column != "")).any():
            raise InputError(
                f"{name}, row {rows[spilled.argmax()]}: there are more values than column names. "
                "Name the column; or, if these are decimal commas, save the file with semicolons "
                "between columns."
            )
    index = pd.Index(rows)
    series = {keys[c]: pd.Series(columns[c], index, columns[c].dtype, copy=False) for c in named}
    cells = pd.DataFrame(series, copy=False)
    return Table(name, cells if keep.all() else cells[keep])
