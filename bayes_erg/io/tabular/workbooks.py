"""The sheets of a workbook as grids."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from bayes_erg.core.errors import InputError
from bayes_erg.io.tabular.grids import Grid, grid_of

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls files begin
EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
SMALL_CELLS = 1_000_000

type Sheets = Iterator[tuple[str, bool, Iterable[Sequence[object]]]]


def read_workbook(path: Path) -> list[Grid]:
    """Every sheet that has anything in it, hidden ones included."""
    try:
        sheets = _streamed(path) if _is_mostly_blank(path) else _whole(path)
        grids = [
            replace(grid_of(path, map(_texts, rows)), title=title, position=position, hidden=hidden)
            for position, (title, hidden, rows) in enumerate(sheets, 1)
        ]
    except Exception as error:  # the libraries have no common base for their errors
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    return [grid for grid in grids if len(grid)]


def _is_mostly_blank(path: Path) -> bool:
    """Calamine is ten times as fast as openpyxl, but holds every cell up to the furthest one."""
    if not is_zipfile(path):
        return False
    with ZipFile(path) as book:
        for member in (m for m in book.infolist() if m.filename.startswith("xl/worksheets/")):
            with book.open(member) as sheet:
                extent = EXTENT.search(sheet.read(4096))
            if extent:
                columns = sum((c - 64) * 26**k for k, c in enumerate(reversed(extent[1])))
                # A filled cell takes some 30 bytes.
                if columns * int(extent[2]) > max(SMALL_CELLS, member.file_size / 5):
                    return True
    return False


def _whole(path: Path) -> Sheets:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for about in book.sheets_metadata:
        rows = book.get_sheet_by_name(about.name, load_merged_cells=False).to_python(False)
        yield about.name, about.visible != SheetVisibleEnum.Visible, rows


def _streamed(path: Path) -> Sheets:
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            yield sheet.title, sheet.sheet_state != "visible", sheet.iter_rows(values_only=True)


def _texts(row: Sequence[object]) -> list[str]:
    end = len(row)
    while end and row[end - 1] in (None, ""):
        end -= 1
    return [
        "" if cell is None else str(cell).removesuffix(".0" * isinstance(cell, float))
        for cell in row[:end]
    ]
