"""The one place where a file becomes a grid of cells."""

import csv
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from bayes_erg.errors import InputError
from bayes_erg.io.cells import key_of, parse_numbers
from bayes_erg.waveforms import Array

MOST_BYTES = 2 * 1024**3
HEADER_SEARCH_ROWS = 50
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls files begin

type HeaderTest = Callable[[Collection[str]], bool]


@dataclass(frozen=True)
class Sheet:
    """A grid of cells with no empty rows. The index holds the row numbers that a user sees.

    `title` is the name of a workbook's sheet.
    """

    name: str
    cells: pd.DataFrame
    title: str = ""

    def error(self, problem: str, row: object = None) -> InputError:
        """An error that says where."""
        return InputError(f"{self.name}{'' if row is None else f', row {row}'}: {problem}")

    def header_row(self, is_header: HeaderTest) -> int | None:
        """The number of the first row whose keys pass the test."""
        top = self.cells.head(HEADER_SEARCH_ROWS)
        rows = zip(top.index, top.to_numpy(), strict=True)
        return next((number for number, row in rows if is_header(list(map(key_of, row)))), None)

    def under_header(self, is_header: HeaderTest) -> "Sheet | None":
        """The table under that row, with its keys as columns."""
        number = self.header_row(is_header)
        if number is None:
            return None
        return replace(self, cells=self.cells.loc[number + 1 :]).named(self.cells.loc[number])

    def named(self, header: Collection[object]) -> "Sheet":
        """Name the columns, dropping unnamed ones and repeats of the header, but never data."""
        cells = self.cells.set_axis(list(map(key_of, header)), axis=1)
        named = np.flatnonzero(cells.columns != "")
        if not len(named):
            raise self.error("the table has no column names.")
        suspects = cells[cells.iloc[:, named[0]] == list(header)[named[0]]]
        if len(suspects):
            cells = cells.drop(suspects.index[(suspects.to_numpy() == list(header)).all(axis=1)])
        spilled = _filled(cells.iloc[:, named[-1] + 1 :])
        if spilled.any():
            raise self.error(
                "there are more values than column names. Name the column; or, if these are "
                "decimal commas, save the file with semicolons between columns.",
                cells.index[spilled.argmax()],
            )
        cells = cells.iloc[:, named] if len(named) < cells.shape[1] else cells
        if cells.columns.has_duplicates:
            twice = cells.columns[cells.columns.duplicated()][0]
            raise self.error(f"two columns are named {twice!r}. Rename or remove one.")
        return replace(self, cells=cells)

    def numbers(self, columns: Any) -> Array:
        """A column as numbers, or a list of columns as a matrix; missing ones are NaN.

        Anything else is an error. Columns read together share one decimal mark.
        """
        cells = self.cells[columns]
        flat = cells if cells.ndim == 1 else pd.Series(cells.to_numpy().ravel(), dtype=object)
        values, unreadable = parse_numbers(flat)
        if unreadable.any():
            row, column = divmod(int(unreadable.argmax()), len(flat) // len(cells))
            raise self.error(
                f"{str(flat.iloc[unreadable.argmax()])!r} in column "
                f"{np.ravel(columns)[column].item()!r} is not a finite number, or its comma could "
                "mean either decimals or thousands. Write it like 1234.5.",
                cells.index[row],
            )
        return values.reshape(cells.shape)


@dataclass(frozen=True)
class TextFile:
    """A delimited file, which can be read in part or with typed columns."""

    path: Path
    encoding: str
    separator: str
    width: int

    def sheet(self, rows: int | None = None) -> Sheet:
        """The file, or its first rows, with every cell as text. Columns count from 1."""
        return _sheet(str(self.path), self._read(0, nrows=rows, dtype=object, na_filter=False))

    def table(self, header_row: int, header: Sequence[str], text: Collection[str]) -> Sheet:
        """What `Sheet.under_header` gives, in a fraction of the time and memory.

        Columns whose keys are in `text` stay as written. Others are numbers where they can be.
        """
        labels = [i for i, cell in enumerate(header, 1) if key_of(cell) in text]
        # Asked for categories directly, pandas would turn a subject 007 into 7.
        types = dict.fromkeys(labels, object)
        cells = self._read(header_row, dtype=types, keep_default_na=False, na_values=[""])
        for label in labels:
            cells[label] = pd.Categorical.from_codes(*pd.factorize(cells[label].to_numpy()))
        return _sheet(str(self.path), cells, first_row=header_row + 1).named(header)

    def _read(self, skip: int, **options: object) -> pd.DataFrame:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self.path,
                    encoding=self.encoding,
                    compression=None,
                    sep=self.separator,
                    names=range(1, self.width + 1),
                    skiprows=skip,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    **options,
                )
        except ValueError as error:
            raise InputError(f"{self.path} is not a regular table: {error}".strip()) from error


def open_file(path: Path) -> TextFile | list[Sheet]:
    """A text file, ready to be read, or the sheets of a workbook."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of 2 GB. Split it into several files.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if not content.startswith(WORKBOOKS):
        return _text_file(path, content)
    try:
        book = pd.read_excel(
            path, None, header=None, engine="calamine", dtype=object, na_filter=False
        )
    except Exception as error:  # the engine has no common base for its errors
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    return [
        replace(_sheet(f"{path}, sheet {title!r}", cells.map(str)), title=title)
        for title, cells in book.items()
        if not cells.empty
    ]


def read_sheets(path: Path) -> list[Sheet]:
    """Every sheet of a workbook, or the one sheet of a text file."""
    opened = open_file(path)
    return [opened.sheet()] if isinstance(opened, TextFile) else opened


def sheet_of_frame(frame: pd.DataFrame, name: str) -> Sheet:
    """A DataFrame as a sheet whose columns are already keys."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    return Sheet(name, frame.set_axis(range(1, len(frame) + 1))).named(frame.columns)


def _filled(cells: pd.DataFrame) -> np.ndarray:
    """Which rows have anything in them."""
    if (cells.dtypes == "object").all():
        values = cells.to_numpy()
        return ((values != "") & pd.notna(values)).any(axis=1)
    filled = np.zeros(len(cells), dtype=bool)
    # In a long table, one column of numbers usually settles every row.
    for _, column in sorted(cells.items(), key=lambda item: item[1].dtype.kind != "f"):
        filled |= (column.notna() & (column != "")).to_numpy()
        if filled.all():
            break
    return filled


def _sheet(name: str, cells: pd.DataFrame, first_row: int = 1) -> Sheet:
    cells = cells.set_axis(range(first_row, first_row + len(cells)))
    cells.columns = range(1, cells.shape[1] + 1)
    filled = _filled(cells)
    return Sheet(name, cells if filled.all() else cells[filled])


def _text_file(path: Path, content: bytes) -> TextFile:
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    lines = [
        line for line in re.split("[\r\n]", text[:2_000_000], maxsplit=600)[:600] if line.strip()
    ]
    if not encoding or not lines or "\0" in text:
        raise InputError(f"{path} is empty, or is neither text nor a workbook. Save it as CSV.")
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    # Commas come last, since they also serve as decimal marks.
    shares = {mark: np.mean([mark in line for line in unquoted]) for mark in "\t;|"}
    separator = next((mark for mark, share in shares.items() if share > 0.5), ",")
    try:
        width = max(len(row) for row in csv.reader(lines, delimiter=separator))
        ending = text[-200_000:].splitlines()[-2:]
        *before, last = (len(row) for row in csv.reader(ending, delimiter=separator))
    except csv.Error as error:
        raise InputError(f"{path} is not a regular table: {error}.") from error
    if before and last < before[0] and re.search(r"[\d.,;\t-]\Z", text[-1]) and len(lines) > 10:
        raise InputError(f"{path} is truncated: its last row stops short. Export or copy it again.")
    return TextFile(path, encoding, separator, width)
