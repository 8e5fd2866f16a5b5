"""The one place where a file becomes cells, and cells become names and numbers."""

import csv
import io
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from bayes_erg.errors import InputError
from bayes_erg.waveforms import Array

MOST_BYTES = 2 * 1024**3
HEADER_SEARCH_ROWS = 50
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls files begin
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."})
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = r"['=+\-@\t\r]"


@dataclass(frozen=True)
class Sheet:
    """A grid of cells. The index holds the row numbers that a user sees; blanks are ""."""

    name: str
    cells: pd.DataFrame

    def error(self, problem: str, row: object = None) -> InputError:
        """An error that says where."""
        return InputError(f"{self.name}{'' if row is None else f', row {row}'}: {problem}")

    def under_header(self, is_header: Callable[[Collection[str]], bool]) -> "Sheet | None":
        """The table under the first row whose keys pass the test, with those keys as columns."""
        for position, row in enumerate(self.cells.head(HEADER_SEARCH_ROWS).to_numpy()):
            keys = [key_of(cell) for cell in row]
            if is_header(keys):
                body = self.cells.iloc[position + 1 :].set_axis(keys, axis=1)
                return replace(self, cells=body)._tidied(row)
        return None

    def _tidied(self, header: Collection[object]) -> "Sheet":
        """Drop repeats of the header and unnamed columns, refusing what that would lose."""
        cells = self.cells
        named = np.flatnonzero(cells.columns != "")
        suspects = cells[cells.iloc[:, named[0]] == list(header)[named[0]]]
        cells = cells.drop(suspects.index[(suspects.to_numpy() == np.asarray(header)).all(axis=1)])
        spilled = (cells.iloc[:, named[-1] + 1 :] != "").any(axis=1)
        if spilled.any():
            raise self.error(
                "there are more values than column names. Name the column; or, if these are "
                "decimal commas, save the file with semicolons between columns.",
                spilled.idxmax(),
            )
        cells = cells.iloc[:, named]
        if cells.columns.has_duplicates:
            twice = cells.columns[cells.columns.duplicated()][0]
            raise self.error(f"two columns are named {twice!r}. Rename or remove one.")
        return replace(self, cells=cells)

    def numbers(self, column: object) -> Array:
        """A column as numbers, with NaN for missing ones; anything else is an error."""
        values, unreadable = parse_numbers(self.cells[column])
        if unreadable.any():
            row = self.cells.index[unreadable.argmax()]
            raise self.error(
                f"{self.cells[column][row]!r} in column {column!r} is not a finite number, or its "
                "comma could mean either decimals or thousands. Write it like 1234.5.",
                row,
            )
        return values


def read_sheets(path: Path) -> list[Sheet]:
    """Every sheet of a workbook, or the one sheet of a text file."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over the limit of 2 GB. Split it into several files.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if not content.startswith(WORKBOOKS):
        return [_sheet(str(path), _text_cells(path, content))]
    try:
        book = pd.read_excel(
            io.BytesIO(content), None, header=None, engine="calamine", dtype=object, na_filter=False
        )
    except Exception as error:  # the engine has no common base for its errors
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    return [_sheet(f"{path}, sheet {name!r}", cells.map(str)) for name, cells in book.items()]


def sheet_of_frame(frame: pd.DataFrame, name: str) -> Sheet:
    """A DataFrame as a sheet whose columns are already keys."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    keys = [key_of(column) for column in frame.columns]
    sheet = Sheet(name, frame.set_axis(keys, axis=1).set_axis(range(1, len(frame) + 1)))
    return sheet._tidied(frame.columns) if any(keys) else sheet


def _sheet(name: str, cells: pd.DataFrame) -> Sheet:
    cells = cells.astype(object).set_axis(range(1, len(cells) + 1))
    return Sheet(name, cells[(cells.to_numpy() != "").any(axis=1)])


def _text_cells(path: Path, content: bytes) -> pd.DataFrame:
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    text = "" if decoded is None else str(decoded)
    if not text.strip() or "\0" in text:
        raise InputError(f"{path} is empty, or is neither text nor a workbook. Save it as CSV.")
    lines = text[:2_000_000].splitlines()[:500]
    # Commas come last, since they also serve as decimal marks.
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()]
    shares = {mark: np.mean([mark in line for line in unquoted]) for mark in "\t;|"}
    separator = next((mark for mark, share in shares.items() if share > 0.6), ",")
    try:
        width = max(len(row) for row in csv.reader(lines, delimiter=separator))
        return pd.read_csv(
            io.StringIO(text, newline=None),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(f"{path} is not a regular table: {str(error).strip()}.") from error


def key_of(name: object) -> str:
    """A name without its case and punctuation: "Time (ms)" is `time_ms`."""
    return re.sub(r"[\W_]+", "_", str(name).casefold().replace("μ", "u")).strip("_")


def parse_text(column: pd.Series) -> pd.Categorical:
    """A column as trimmed text, with "" for blanks."""
    codes, values = pd.factorize(column)
    text = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    trimmed = [unguard(" ".join(value.split())) for value in text]
    merged, names = pd.factorize(np.array([*trimmed, ""], dtype=object))
    return pd.Categorical.from_codes(merged[codes], names)


def parse_numbers(column: pd.Series) -> tuple[Array, np.ndarray]:
    """A column's numbers (NaN where missing), and a mask of the cells that are neither."""
    try:
        values = column.to_numpy().astype(float)
        return values, np.isinf(values)
    except (ValueError, TypeError):
        labels = parse_text(column)
    text = pd.Series(labels.categories, dtype=str).str.replace("−", "-")
    commas = text[text.str.contains(",")]
    # A comma is a decimal mark unless the column also uses points, or all could be thousands.
    thousands = commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all()
    if not (thousands or text.str.contains(r"\d\.\d").any()):
        text = text.str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").to_numpy(float)
    unreadable = ~np.isfinite(values) & ~text.str.casefold().isin(MISSING).to_numpy()
    return values[labels.codes], unreadable[labels.codes]


def unguard(text: str) -> str:
    """Undo what `write_table` does to text that looks like a formula."""
    return re.sub(f"^'(?={FORMULA_START})", "", text)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which no text can run as a spreadsheet formula."""

    def guard(text: object) -> object:
        return f"'{text}" if isinstance(text, str) and re.match(FORMULA_START, text) else text

    guarded = {
        name: table[name].astype("category").map(guard, na_action="ignore")
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    table.assign(**guarded).rename(columns=guard).to_csv(path, index=False)
