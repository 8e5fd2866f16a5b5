"""The list of formats, and which of them a file is. A format is told by content, not by name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bayes_erg.io.erg import axon
from bayes_erg.io.erg.espion import read_espion
from bayes_erg.io.erg.espion_tables import is_espion
from bayes_erg.io.erg.hmserg import is_hmserg, read_hmserg
from bayes_erg.io.erg.privacy import is_plain
from bayes_erg.io.erg.reteval import is_reteval, read_reteval
from bayes_erg.io.erg.retimax import is_retimax, read_retimax
from bayes_erg.io.erg.roland import is_roland, read_roland
from bayes_erg.io.erg.rows import has_rows, read_rows
from bayes_erg.io.erg.tidy import is_tidy, read_tidy
from bayes_erg.io.erg.trace import File, Trace
from bayes_erg.io.erg.wide import read_wide
from bayes_erg.io.tabular.files import LongText, open_file
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import SUBJECT_KEYS
from bayes_erg.io.tabular.units import TIME_COLUMN, Units

NO_RECORDINGS = "it holds no recordings"


@dataclass(frozen=True)
class Reader:
    """A format: a quick test of a grid's first rows, and a function that reads the whole."""

    name: str
    recognises: Callable[[Grid], bool]
    read: Callable[[Grid, Units], list[Trace]]


def _may_be_wide(grid: Grid) -> bool:
    """A list of subjects or files, or a table of measures, can count upwards as times do."""
    if any(TIME_COLUMN.fullmatch(key) for row in grid.top for key in row):
        return True
    listed = {"file", *SUBJECT_KEYS}
    return not any(
        listed.intersection(row)
        and {"group", "eye", "sex", "response", "visit", "action"}.intersection(row)
        for row in grid.top
    )


TIDY = Reader("tidy table", is_tidy, read_tidy)
READERS = (
    Reader("Espion", is_espion, read_espion),
    Reader("RETeval", is_reteval, read_reteval),
    Reader("Retimax", is_retimax, read_retimax),
    Reader("Roland multifocal", is_roland, read_roland),
    Reader("HMsERG", is_hmserg, read_hmserg),
    TIDY,
    Reader("a row a trace", has_rows, read_rows),
    Reader("a column a trace", _may_be_wide, read_wide),
)


def read_file(file: File, path: Path, units: Units) -> None:
    """Fill in a file's format and traces, and what was skipped."""
    if _starts_with(path, axon.SIGNATURES):
        file.format, file.traces = "Axon ABF", axon.read_axon(path)
        return
    opened = open_file(path)
    if isinstance(opened, LongText) and _reader_of(opened.top) is TIDY:
        file.format, file.traces = TIDY.name, read_tidy(opened.top, units, opened)
        return
    for grid in [opened.grid()] if isinstance(opened, LongText) else opened:
        reader = None if grid.hidden or not len(grid) else _reader_of(grid)
        if reader and (traces := reader.read(grid, units)):
            file.format = reader.name
            file.traces += traces
        elif grid.position:
            sheet = f"sheet {grid.title!r}" if is_plain(grid.title) else f"sheet {grid.position}"
            file.skipped.append((sheet, "it is hidden" if grid.hidden else NO_RECORDINGS))
    if not file.traces and all(reason == NO_RECORDINGS for _, reason in file.skipped):
        file.skipped = [("", NO_RECORDINGS)]


def _reader_of(grid: Grid) -> Reader | None:
    return next((reader for reader in READERS if reader.recognises(grid)), None)


def _starts_with(path: Path, signatures: tuple[bytes, ...]) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) in signatures
    except OSError:  # which `open_file` words
        return False
