"""The tidy table: a row a sample."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayes_erg.errors import listing
from bayes_erg.io.labels import clean_traces, with_standard_names
from bayes_erg.io.sheets import Sheet, parse_text
from bayes_erg.io.units import TO_MS, TO_UV, Units
from bayes_erg.waveforms import LABELS, Waveforms

TIMES = ("time_ms", "time", *(f"{name}_{unit}" for name in ("time", "t") for unit in TO_MS))
AMPLITUDES = (
    *(f"{name}_{unit}" for name in ("amplitude", "voltage", "value") for unit in TO_UV),
    *("amplitude", "voltage", "value"),
)


def is_tidy_header(keys: Collection[str]) -> bool:
    """Whether a row names one time column and one amplitude column."""
    return all(0 < sum(key in names for key in keys) < 3 for names in (TIMES, AMPLITUDES))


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
    if cells.empty:
        raise sheet.error("the table has a header but no rows.")
    time_ms = sheet.numbers(time) * units.to_ms(time, sheet)
    amplitude_uv = sheet.numbers(amplitude) * units.to_uv(amplitude, sheet)
    text = pd.DataFrame(
        {name: parse_text(cells[name]) for name in cells.drop(columns=[time, amplitude])}
    )
    for name, blank in (("subject", text["subject"] == ""), (time, np.isnan(time_ms))):
        if blank.any():
            raise sheet.error(f"{name!r} is blank. Fill in every row.", cells.index[blank.argmax()])

    # Labels are cleaned once for each spelling, and spellings of one trace are then joined.
    labels = [name for name in LABELS if name in text]
    spelling = text.groupby(labels, observed=True, sort=False).ngroup().to_numpy()
    first = np.unique(spelling, return_index=True)[1]
    varying = [
        name
        for name in text
        if (
            text[name].cat.codes.to_numpy() != text[name].cat.codes.to_numpy()[first][spelling]
        ).any()
    ]
    traces = clean_traces(
        Sheet(sheet.name, cells.iloc[first].drop(columns=[time, amplitude, *varying]))
    )
    labels = [name for name in labels if name in traces]
    joined = traces.groupby(labels, dropna=False, sort=False).ngroup().to_numpy()
    trace = joined[spelling]

    order = np.lexsort((time_ms, trace))
    twice = np.flatnonzero((np.diff(trace[order]) == 0) & (np.diff(time_ms[order]) == 0))
    if len(twice):
        rows = cells.index[order[twice[0] : twice[0] + 2]]
        raise sheet.error(
            f"this trace already has a sample at {time_ms[order[twice[0]]]:g} ms, in row "
            f"{rows[0]}. Remove the copy, or tell the traces apart with a column named eye, flash, "
            "repeat, visit, test or channel.",
            rows[1],
        )
    ends = np.flatnonzero(np.diff(trace[order])) + 1
    notes = [f"Columns that change within a trace were left out: {listing(varying)}."]
    return Waveforms(
        traces.drop_duplicates(labels).reset_index(drop=True),
        tuple(np.split(time_ms[order], ends)),
        tuple(np.split(amplitude_uv[order], ends)),
        tuple(notes if varying else ()),
    )
