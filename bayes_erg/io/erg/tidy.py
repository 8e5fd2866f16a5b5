"""The tidy table: a row a sample."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import listing
from bayes_erg.core.waveforms import LABELS
from bayes_erg.io.erg.checks import refuse_truncation
from bayes_erg.io.erg.labels import label_of
from bayes_erg.io.erg.trace import Trace
from bayes_erg.io.tabular.cells import key_of, parse_text
from bayes_erg.io.tabular.files import LongText
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import folded, standard_names
from bayes_erg.io.tabular.table import Table, table_under
from bayes_erg.io.tabular.units import TO_MS, TO_UV, Units

TIMES = (*(f"{name}_{unit}" for name in ("time", "t") for unit in TO_MS), "time", "ms")
AMPLITUDES = (
    *(f"{name}_{unit}" for name in ("amplitude", "voltage", "value") for unit in TO_UV),
    *("amplitude", "voltage", "value", "uv"),
)
SAMPLES = frozenset(TIMES + AMPLITUDES)
DATES = ("date", "test_date", "exam_date", "visit_date", "session_date", "date_performed")


def is_tidy_header(keys: Collection[str]) -> bool:
    """Whether a row names a time, an amplitude and something else, and is not of column pairs."""
    samples = [key for key in keys if key in SAMPLES]
    once = all(
        any(samples.count(key) == 1 for key in samples if key in n) for n in (TIMES, AMPLITUDES)
    )
    return once and any(key and key not in SAMPLES for key in keys)


def is_tidy(grid: Grid) -> bool:
    """Whether one of its first rows is such a header."""
    return grid.find_header(is_tidy_header) is not None


def read_tidy(grid: Grid, units: Units, long: LongText | None = None) -> list[Trace]:
    """Read a file's table, of which the grid may be only the top."""
    at = grid.find_header(is_tidy_header) or 0
    text = set(grid.top[at]) - SAMPLES
    return read_tidy_table(table_under(grid, at, list(grid.cells[at]), long, text), units)


def read_tidy_table(table: Table, units: Units) -> list[Trace]:
    """Read a table whose columns are already named."""
    keys = dict(zip(standard_names(table.cells.columns), table.cells.columns, strict=True))
    time = next((name for name in TIMES if name in keys), None)
    amplitude = next((name for name in AMPLITUDES if name in keys), None)
    if time is None or amplitude is None or "subject" not in keys:
        raise table.error(
            f"the table needs the columns subject, time_ms and amplitude_uv, but has "
            f"{listing(keys, 15)}."
        )
    stated = [
        key_of(cell) for name in (time, amplitude) for cell in table.cells[name].to_numpy()[:1]
    ]
    if (
        stated and stated[0] in TO_MS and not stated[1][:1].isdigit()
    ):  # a row of units under the header
        units, table = (
            Units(stated[0], stated[1] if stated[1] in TO_UV else units.amplitude),
            Table(table.name, table.cells.iloc[1:]),
        )
    if table.cells.empty:
        raise table.error("the table has a header but no rows.")
    rows = table.cells.index
    time_ms = table.numbers(time) * units.to_ms(time, table.name)
    amplitude_uv = table.numbers(amplitude) * units.to_uv(amplitude, table.name)
    if np.isnan(time_ms).any():
        raise table.error(
            f"{time!r} is blank. Fill in every row.", rows[np.isnan(time_ms).argmax()]
        )
    columns = {
        name: parse_text(table.cells[key])
        for name, key in keys.items()
        if key not in (time, amplitude)
    }
    described, trace, varying = _traces(table, columns)

    step = np.diff(trace)
    if (step < 0).any() or ((step == 0) & (np.diff(time_ms) <= 0)).any():
        order = np.lexsort((time_ms, trace))
        trace, time_ms, amplitude_uv = trace[order], time_ms[order], amplitude_uv[order]
        _refuse_duplicates(table, trace, time_ms, rows[order])
    ends = np.flatnonzero(np.diff(trace)) + 1
    note = f"Columns that change within a trace were left out: {listing(varying)}." * bool(varying)
    date = next((name for name in DATES if name in columns), "")
    traces = [
        Trace(times, values, labels, row=row, tested=labels.pop(date, ""), note=note)
        for times, values, (labels, row) in zip(
            np.split(time_ms, ends), np.split(amplitude_uv, ends), described, strict=True
        )
    ]
    refuse_truncation(table.name, traces)
    return traces


def _traces(
    table: Table, columns: dict[str, tuple[np.ndarray, np.ndarray]]
) -> tuple[list[tuple[dict[str, Any], int]], np.ndarray, list[str]]:
    """Each trace's labels and first row; each row's trace; and columns that are about no trace."""
    changed = {name: codes[1:] != codes[:-1] for name, (_, codes) in columns.items()}
    # A date with a time of day in it can change with every sample.
    naming = [n for n in (*LABELS, "day") if n in columns]
    naming += [n for n in DATES if n in columns and len(columns[n][0]) < len(table.cells) / 5]
    # A trace's rows usually come together, so all else is done once for each run of rows.
    changes = np.any([changed[name] for name in naming], axis=0)
    starts = np.r_[0, np.flatnonzero(changes) + 1]
    spelling = np.zeros(len(starts), dtype=np.int64)
    for texts, codes in map(columns.__getitem__, naming):
        spelling = pd.factorize(spelling * len(texts) + codes[starts])[0]
    first = starts[np.unique(spelling, return_index=True)[1]]
    varying = [
        name
        for name, (_, codes) in columns.items()
        if (changed[name] & ~changes).any() or (codes[starts] != codes[first][spelling]).any()
    ]
    kept = {
        name: texts[codes[first]] for name, (texts, codes) in columns.items() if name not in varying
    }
    # Different spellings, such as OD and right, may be of one trace.
    numbers: dict[tuple[Any, ...], int] = {}
    described: list[tuple[dict[str, Any], int]] = []
    joined = []
    for row, *cells in zip(table.cells.index[first].tolist(), *kept.values(), strict=True):
        labels, place = dict(zip(kept, cells, strict=True)), f"{table.name}, row {row}"
        key = tuple(folded(str(label_of(name, labels[name], place))) for name in naming)
        joined.append(numbers.setdefault(key, len(numbers)))
        if len(described) < len(numbers):
            described.append((labels, row))
    lengths = np.diff(starts, append=len(table.cells))
    return described, np.repeat(np.array(joined, np.int32)[spelling], lengths), varying


def _refuse_duplicates(table: Table, trace: np.ndarray, time_ms: Array, rows: pd.Index) -> None:
    twice = np.flatnonzero((np.diff(trace) == 0) & (np.diff(time_ms) == 0))
    if len(twice):
        raise table.error(
            f"a duplicate: this trace already has a sample at {time_ms[twice[0]]:g} ms, in row "
            f"{rows[twice[0]]}. Remove the copy, or tell the traces apart with a column named eye, "
            "flash, repeat, visit, day, test or channel.",
            rows[twice[0] + 1],
        )
