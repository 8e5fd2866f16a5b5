"""The tidy table: a row a sample."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg.errors import listing
from bayes_erg.io.cells import key_of, parse_text
from bayes_erg.io.labels import clean_traces, with_standard_names
from bayes_erg.io.sheets import Sheet
from bayes_erg.io.units import TO_MS, TO_UV, Units
from bayes_erg.waveforms import LABELS, Array, Waveforms, describe

TIMES = (*(f"{name}_{unit}" for name in ("time", "t") for unit in TO_MS), "time", "ms")
AMPLITUDES = (
    *(f"{name}_{unit}" for name in ("amplitude", "voltage", "value") for unit in TO_UV),
    *("amplitude", "voltage", "value", "uv"),
)


def is_tidy_header(keys: Collection[str]) -> bool:
    """Whether a row names a time, an amplitude and something else, and is not of column pairs."""
    named = [key for key in keys if key]
    others = [key for key in named if key not in (*TIMES, *AMPLITUDES)]
    once = all(any(named.count(name) == 1 for name in names) for names in (TIMES, AMPLITUDES))
    return once and bool(others)


def read_tidy(sheet: Sheet, units: Units) -> Waveforms:
    """Read a table whose columns are already named."""
    sheet = with_standard_names(sheet)
    cells = sheet.cells
    time = next((name for name in TIMES if name in cells), None)
    amplitude = next((name for name in AMPLITUDES if name in cells), None)
    if time is None or amplitude is None or "subject" not in cells:
        raise sheet.error(
            "the table needs the columns subject, time_ms and amplitude_uv, but has "
            f"{listing(cells.columns, 15)}."
        )
    stated = [key_of(cell) for cell in cells[[time, amplitude]].head(1).to_numpy().ravel()]
    if stated and stated[0] in TO_MS and stated[1] in TO_UV:  # a row of units under the header
        units, cells = Units(*stated), cells.iloc[1:]
        sheet = replace(sheet, cells=cells)
    if cells.empty:
        raise sheet.error("the table has a header but no rows.")
    time_ms = sheet.numbers(time) * units.to_ms(time, sheet)
    amplitude_uv = sheet.numbers(amplitude) * units.to_uv(amplitude, sheet)
    if np.isnan(time_ms).any():
        raise sheet.error(
            f"{time!r} is blank. Fill in every row.", cells.index[np.isnan(time_ms).argmax()]
        )
    traces, trace, varying = _traces(replace(sheet, cells=cells.drop(columns=[time, amplitude])))

    rows = cells.index
    step = np.diff(trace)
    if (step < 0).any() or ((step == 0) & (np.diff(time_ms) <= 0)).any():
        order = np.lexsort((time_ms, trace))
        trace, time_ms, amplitude_uv = trace[order], time_ms[order], amplitude_uv[order]
        _refuse_duplicates(sheet, trace, time_ms, rows[order])
    ends = np.flatnonzero(np.diff(trace)) + 1
    notes = [f"Columns that change within a trace were left out: {listing(varying)}."]
    times, amplitudes = np.split(time_ms, ends), np.split(amplitude_uv, ends)
    waveforms = Waveforms(traces, tuple(times), tuple(amplitudes), tuple(notes if varying else ()))
    _refuse_truncation(sheet, waveforms)
    return waveforms


def _traces(sheet: Sheet) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The traces, the number of each row's trace, and the columns that are not about a trace."""
    codes = {name: parse_text(column).codes for name, column in sheet.cells.items()}
    labels = [name for name in LABELS if name in codes]
    # A trace's rows usually come together, so all else is done once for each run of rows.
    changes = np.any([codes[name][1:] != codes[name][:-1] for name in labels], axis=0)
    starts = np.r_[0, np.flatnonzero(changes) + 1]
    runs = pd.DataFrame({name: column[starts] for name, column in codes.items()})
    spelling = runs.groupby(labels, sort=False).ngroup().to_numpy()
    first = np.unique(spelling, return_index=True)[1]
    varying = [
        name
        for name, column in codes.items()
        if ((column[1:] != column[:-1]) & ~changes).any()
        or (column[starts] != column[starts[first]][spelling]).any()
    ]
    traces = clean_traces(
        replace(sheet, cells=sheet.cells.iloc[starts[first]].drop(columns=varying))
    )
    # Different spellings, such as OD and right, may be of one trace.
    labels = [name for name in labels if name in traces]
    joined = traces.groupby(labels, dropna=False, sort=False).ngroup().to_numpy(np.int32)
    trace = np.repeat(joined[spelling], np.diff(starts, append=len(sheet.cells)))
    return traces.drop_duplicates(labels, ignore_index=True), trace, varying


def _refuse_duplicates(sheet: Sheet, trace: np.ndarray, time_ms: Array, rows: pd.Index) -> None:
    twice = np.flatnonzero((np.diff(trace) == 0) & (np.diff(time_ms) == 0))
    if len(twice):
        raise sheet.error(
            f"a duplicate: this trace already has a sample at {time_ms[twice[0]]:g} ms, in row "
            f"{rows[twice[0]]}. Remove the copy, or tell the traces apart with a column named eye, "
            "flash, repeat, visit, test or channel.",
            rows[twice[0] + 1],
        )


def _refuse_truncation(sheet: Sheet, waveforms: Waveforms) -> None:
    stimulus = waveforms.traces.filter(["test", "channel", "flash"]).astype(object).fillna("")
    alike = np.flatnonzero((stimulus == stimulus.iloc[-1]).all(axis=1))[:-1]
    ends_ms = [waveforms.time_ms[i][-1] for i in alike]
    first, last = waveforms.time_ms[-1][[0, -1]]
    if len(alike) >= 2 and last - first < 0.9 * (min(ends_ms) - first):
        raise sheet.error(
            f"the table looks truncated: its last trace ({describe(waveforms.traces.iloc[-1])}) "
            f"stops at {last:g} ms, and those like it reach {min(ends_ms):g} ms. Export it again, "
            "or remove that trace."
        )
