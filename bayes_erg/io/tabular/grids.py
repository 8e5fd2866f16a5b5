"""A file's cells before anything is known of their meaning."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.io.tabular.cells import key_of, not_a_number, parse_numbers

HEADER_SEARCH_ROWS = 50
LONGEST_BLANK = 50  # columns; whatever lies further off is brought in to this distance

type HeaderTest = Callable[[Collection[str]], bool]


@dataclass(frozen=True)
class Grid:
    """Trimmed text with no empty rows, in a plain array since a study can have thousands.

    Attributes:
        rows: The number that a user sees beside each row.
        title: The name of a workbook's sheet.
        position: Which of the workbook's sheets it is, from 1.
    """

    path: Path
    cells: np.ndarray
    rows: np.ndarray
    title: str = ""
    position: int = 0
    hidden: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "Grid":
        return replace(self, cells=self.cells[rows], rows=self.rows[rows])

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.title!r}" if self.position else str(self.path)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @cached_property
    def top(self) -> list[list[str]]:
        """The keys of the first rows, where any header will be."""
        return list(map(keys_of, self.cells[:HEADER_SEARCH_ROWS].tolist()))

    def error(self, problem: str, at: int | np.integer | None = None) -> InputError:
        """An error that says where: `at` is the position of a row."""
        return InputError(f"{self.name}{'' if at is None else f', row {self.rows[at]}'}: {problem}")

    def find_header(self, is_header: HeaderTest) -> int | None:
        """The position of the first row whose keys pass the test."""
        return next((at for at, keys in enumerate(self.top) if is_header(keys)), None)

    def numbers(self, columns: Sequence[int]) -> Array:
        """Columns as rows of numbers, which share one decimal mark. Missing ones are NaN."""
        cells = self.cells[:, columns].T
        values, unreadable = parse_numbers(cells.ravel())
        if unreadable.any():
            column, at = divmod(int(unreadable.argmax()), len(self))
            raise self.error(not_a_number(cells[column, at], int(columns[column]) + 1), at)
        return values.reshape(cells.shape)


def keys_of(cells: Iterable[str]) -> list[str]:
    """The keys of a row's words. What starts as a number is left as it is."""
    return [cell if cell[:1] in "-.0123456789" else key_of(cell) for cell in cells]


def grid_of(path: Path, rows: Iterable[Sequence[str]]) -> Grid:
    """A grid from rows of any lengths."""
    numbered = [(number, row) for number, row in enumerate(rows, 1) if any(row)]
    kept = [row for _, row in numbered]
    lengths = list(map(len, kept))
    width = max(lengths, default=0)
    if width > 2 * LONGEST_BLANK and width * len(kept) > 4 * sum(lengths):
        kept = _gathered(kept)
        width = max(map(len, kept))
    if any(len(row) < width for row in kept):
        kept = [[*row, *[""] * (width - len(row))] for row in kept]
    flat = np.fromiter(map(str.strip, chain.from_iterable(kept)), object, width * len(kept))
    cells = flat.reshape(len(kept), width)
    filled = cells.astype(bool)
    rows_used, columns_used = filled.any(axis=1), np.flatnonzero(filled.any(axis=0))
    numbers = np.array([number for number, _ in numbered], dtype=int)
    return Grid(path, cells[:, : columns_used.max(initial=-1) + 1], numbers)[
        slice(None) if rows_used.all() else rows_used
    ]


def _gathered(rows: list[Sequence[str]]) -> list[Sequence[str]]:
    """The rows without their long runs of empty columns, so that a stray cell costs no memory."""
    filled = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    near = sorted({c for last in filled for c in range(max(last - LONGEST_BLANK, 0), last + 1)})
    return [[row[column] for column in near if column < len(row)] for row in rows]
