"""From whatever the user points at to checked waveforms. A file's format is told by its content."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayes_erg.errors import InputError, listing
from bayes_erg.io.checks import checked, joined
from bayes_erg.io.espion import is_espion, read_espion
from bayes_erg.io.hmserg import is_hmserg, read_hmserg
from bayes_erg.io.perg_ioba import perg_ioba_folder, read_perg_ioba
from bayes_erg.io.reteval import is_reteval, read_reteval
from bayes_erg.io.saving import REPLACED, SUMMARY
from bayes_erg.io.sheets import HEADER_SEARCH_ROWS, Sheet, TextFile, open_file, sheet_of_frame
from bayes_erg.io.spreadsheets import read_columns, read_rows
from bayes_erg.io.subjects import join_subjects
from bayes_erg.io.tables import SUBJECT_KEYS, Source
from bayes_erg.io.tidy import is_tidy_header, read_tidy
from bayes_erg.io.units import Units
from bayes_erg.waveforms import Waveforms

type Parts = Iterator[tuple[str, Waveforms | None]]

NAMES = (*SUBJECT_KEYS, "group", "test", "channel", "visit")
DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".xls", ".xlsx", ".xlsm", ".esp")


def read_waveforms(
    source: Source | Sequence[Source],
    subjects: Source | None = None,
    *,
    time_unit: str | None = None,
    amplitude_unit: str | None = None,
) -> Waveforms:
    """Read a file, a folder, a DataFrame, or a list of them.

    Args:
        source: Device exports, spreadsheets or tidy tables.
        subjects: A sheet with a row a subject, whose groups and covariates are joined on.
        time_unit: For files that do not state it: ms or s.
        amplitude_unit: Likewise: uV, nV, mV or V.
    """
    units = Units(time_unit, amplitude_unit)
    sheet = None if subjects is None or isinstance(subjects, pd.DataFrame) else Path(subjects)
    sources = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else source
    parts, skipped = [], []
    for one in sources:
        found = list(_read(one, units, sheet))
        if all(part is None for _, part in found):
            raise InputError(
                f"{one}: no recordings were found. Give device exports, a table with subject, "
                "time_ms and amplitude_uv, or a sheet with a time column and a column a trace."
            )
        parts += [(name, checked(name, part)) for name, part in found if part is not None]
        skipped += [name for name, part in found if part is None]
    if not parts:
        raise InputError("No input was given.")
    waveforms = joined(parts)
    if skipped:
        note = f"No recordings were found in {listing(skipped, 100)}."
        waveforms = replace(waveforms, notes=(*waveforms.notes, note))
    return waveforms if subjects is None else join_subjects(waveforms, subjects)


def as_waveforms(source: Waveforms | Source) -> Waveforms:
    """Let an analysis take either waveforms or something to read them from."""
    return source if isinstance(source, Waveforms) else read_waveforms(source)


def _read(source: Source, units: Units, subject_sheet: Path | None) -> Parts:
    if isinstance(source, pd.DataFrame):
        yield "The table", read_tidy(sheet_of_frame(source, "The table"), units)
    elif folder := perg_ioba_folder(Path(source)):
        yield str(folder), read_perg_ioba(folder)
    elif Path(source).is_dir():
        for path in sorted(Path(source).iterdir()):
            if _may_hold_recordings(path, subject_sheet):
                yield from _read(path, units, subject_sheet)
    else:
        yield from _read_file(Path(source), units)


def _may_hold_recordings(path: Path, subject_sheet: Path | None) -> bool:
    if path.name.startswith((".", "~$", REPLACED)) or (
        subject_sheet and path.resolve() == subject_sheet.resolve()
    ):
        return False
    if path.is_dir():
        return not (path / SUMMARY).exists() and not path.is_symlink()  # not our own results
    return path.suffix.lower().startswith(DATA_SUFFIXES)


def _read_file(path: Path, units: Units) -> Parts:
    opened = open_file(path)
    if isinstance(opened, TextFile):
        # A tidy table can be very long, so it is told by its top and then read with typed columns.
        top = opened.sheet(HEADER_SEARCH_ROWS)
        row = top.header_row(is_tidy_header)
        if row and row < top.cells.index[-1] and not _is_device(top):
            table = opened.table(row, top.cells.loc[row].tolist(), NAMES)
            yield top.name, read_tidy(table, units)
            return
        opened = [opened.sheet()]
    for sheet in opened:
        yield sheet.name, None if sheet.cells.empty else _read_sheet(sheet, units, path.stem)


def _is_device(sheet: Sheet) -> bool:
    return is_reteval(sheet) or is_espion(sheet)


def _read_sheet(sheet: Sheet, units: Units, stem: str) -> Waveforms | None:
    if is_reteval(sheet):
        return read_reteval(sheet, units)
    if is_espion(sheet):
        return read_espion(sheet, units)
    if is_hmserg(sheet):
        return read_hmserg(sheet, stem)
    if table := sheet.under_header(is_tidy_header):
        return read_tidy(table, units)
    return read_rows(sheet, units) or read_columns(sheet, units, stem)
