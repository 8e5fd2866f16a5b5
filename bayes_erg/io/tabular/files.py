"""The one place where a file becomes cells."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from bayes_erg.core.errors import InputError
from bayes_erg.io.tabular.grids import HEADER_SEARCH_ROWS, Grid, grid_of
from bayes_erg.io.tabular.workbooks import SIGNATURES, read_workbook

MOST_BYTES = 2 * 1024**3
SHORT_CHARACTERS, LONG_CHARACTERS = 1000, 200_000
QUOTED = re.compile(r'"[^"]*"')
SPACED_NUMBERS = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?( +[-+]?[\d.,]+([eE][-+]?\d+)?)+\s*")


class NotATable(InputError):
    """A file that is empty, or is neither text nor a workbook."""


@dataclass(frozen=True)
class LongText:
    """A long delimited file. If its top shows it to be one table, pandas can read the rest."""

    top: Grid
    encoding: str
    separator: str
    width: int

    def grid(self) -> Grid:
        """All of the file, with every cell as text."""
        with self.top.path.open(encoding=self.encoding, newline="") as file:
            return _grid(self.top.path, file, self.separator)

    def frame(self, header_row: int, text: Collection[int]) -> pd.DataFrame:
        """The rows under a header, in a fraction of the time and memory.

        Columns whose positions are in `text` stay as written. Others are numbers if they can be.
        """
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                cells = pd.read_csv(
                    self.top.path,
                    encoding=self.encoding,
                    compression=None,
                    sep=self.separator,
                    names=range(self.width),
                    skiprows=header_row,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    # Asked for categories directly, pandas would turn a subject 007 into 7.
                    dtype=dict.fromkeys(text, object),
                    keep_default_na=False,
                    na_values=[""],
                )
        except ValueError as error:
            raise InputError(f"{self.top.path} is not a regular table: {error}".strip()) from error
        for column in text:
            cells[column] = pd.Categorical.from_codes(*pd.factorize(cells[column].to_numpy()))
        return cells.set_axis(range(header_row + 1, header_row + 1 + len(cells)))


def open_file(path: Path) -> LongText | list[Grid]:
    """The sheets of a workbook, the one grid of a short text, or the top of a long one."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of 2 GB. Split it into several files.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if content.startswith(SIGNATURES):
        return read_workbook(path)
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    lines = [line for line in text[:LONG_CHARACTERS].splitlines()[:600] if line.strip()]
    if not encoding or not lines or "\0" in text:
        raise NotATable(f"{path} is empty, or is neither text nor a workbook. Save it as CSV.")
    separator = _separator(lines[:: 1 + len(lines) // 60])
    if len(lines) > 2 and len(text) > SHORT_CHARACTERS and _stops_short(text, separator):
        raise InputError(f"{path} is truncated: its last row stops short. Export or copy it again.")
    if len(text) <= LONG_CHARACTERS:
        return [_grid(path, io.StringIO(text, newline=""), separator)]
    encoding = {"utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16"}.get(
        encoding, encoding
    )
    with path.open(encoding=encoding, newline="") as file:
        top = _grid(path, islice(file, 4 * HEADER_SEARCH_ROWS), separator)
    width = max(top.width, *(line.count(separator) + 1 for line in lines))
    return LongText(top, encoding, separator, width)


def read_grids(path: Path) -> list[Grid]:
    """Every sheet of a workbook, or the one grid of a text file."""
    opened = open_file(path)
    return [opened.grid()] if isinstance(opened, LongText) else opened


def _separator(lines: list[str]) -> str:
    """Commas come last, since they also serve as decimal marks."""
    unquoted = [QUOTED.sub("", line) for line in lines]
    for mark in "\t;|":
        if sum(mark in line for line in unquoted) > len(lines) / 2:
            return mark
    spaced = sum(bool(SPACED_NUMBERS.fullmatch(line)) and ", " not in line for line in lines)
    return " " if spaced > len(lines) / 2 else ","


def _stops_short(text: str, separator: str) -> bool:
    if not re.match(r"[\d.,;\t-]", text[-1]):
        return False
    before, last = (QUOTED.sub("", line) for line in text[-LONG_CHARACTERS:].splitlines()[-2:])
    return separator != " " and last.count(separator) < before.count(separator)


def _grid(path: Path, lines: Iterable[str], separator: str) -> Grid:
    try:
        return grid_of(path, csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path} is not a regular table: {error}.") from error
