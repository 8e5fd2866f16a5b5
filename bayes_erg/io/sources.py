"""From whatever the user points at to checked waveforms."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_erg.errors import InputError
from bayes_erg.io.perg_ioba import perg_ioba_folder, read_perg_ioba
from bayes_erg.io.sheets import read_sheets, sheet_of_frame
from bayes_erg.io.tidy import is_tidy_header, read_tidy
from bayes_erg.io.units import Units
from bayes_erg.waveforms import LABELS, Waveforms, describe

type Source = str | os.PathLike[str] | pd.DataFrame

FEWEST_SAMPLES = 10
LONGEST_GAP = 10  # in usual steps; a longer one would be filled by guesswork


def read_waveforms(
    source: Source | Sequence[Source],
    *,
    time_unit: str | None = None,
    amplitude_unit: str | None = None,
) -> Waveforms:
    """Read a file, a folder, a DataFrame, or a list of them.

    The units are needed only for files that do not state their own.
    """
    units = Units(time_unit, amplitude_unit)
    sources = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else source
    parts = [_checked(name, part) for one in sources for name, part in _read(one, units)]
    if not parts:
        raise InputError(f"No recordings were found in {source}.")
    return _joined(parts)


def as_waveforms(source: Waveforms | Source) -> Waveforms:
    """Let an analysis take either waveforms or something to read them from."""
    return source if isinstance(source, Waveforms) else read_waveforms(source)


def _read(source: Source, units: Units) -> list[tuple[str, Waveforms]]:
    if isinstance(source, pd.DataFrame):
        return [("The table", read_tidy(sheet_of_frame(source, "The table"), units))]
    path = Path(source)
    if folder := perg_ioba_folder(path):
        return [(str(folder), read_perg_ioba(folder))]
    if path.is_dir():
        return [part for file in sorted(path.glob("*.csv")) for part in _read(file, units)]
    parts = []
    for sheet in read_sheets(path):
        table = sheet.under_header(is_tidy_header)
        if table is None:
            raise sheet.error("no header with subject, time_ms and amplitude_uv was found.")
        parts.append((sheet.name, read_tidy(table, units)))
    return parts


def _checked(name: str, waveforms: Waveforms) -> Waveforms:
    """Leave out missing samples, and refuse a trace that cannot be used."""
    times, amplitudes, missing = [], [], 0
    for i, (time_ms, values) in enumerate(
        zip(waveforms.time_ms, waveforms.amplitude_uv, strict=True)
    ):
        present = np.isfinite(values)
        missing += int((~present).sum())
        steps = np.diff(time_ms[present])
        if present.sum() < FEWEST_SAMPLES:
            problem = f"has {present.sum()} samples, and needs {FEWEST_SAMPLES}"
        elif not steps.min() > 0:
            problem = "has times that do not increase"
        elif steps.max() > LONGEST_GAP * np.median(steps):
            gap_ms = time_ms[present][steps.argmax()]
            problem = f"has no samples for {steps.max():g} ms after {gap_ms:g} ms"
        else:
            times.append(time_ms[present])
            amplitudes.append(values[present])
            continue
        trace = describe(waveforms.traces.iloc[i])
        raise InputError(f"{name}: the trace of {trace} {problem}. Repair or remove it.")
    notes = (f"Samples with no amplitude were left out: {missing}.",) if missing else ()
    return Waveforms(waveforms.traces, tuple(times), tuple(amplitudes), waveforms.notes + notes)


def _joined(parts: list[Waveforms]) -> Waveforms:
    traces = pd.concat([part.traces for part in parts], ignore_index=True)
    labels = [name for name in LABELS if name in traces]
    twice = traces.duplicated(labels)
    if twice.any():
        raise InputError(
            f"The trace of {describe(traces[twice].iloc[0])} is in the input twice. Remove the "
            "copy, or tell them apart with a column named repeat or visit."
        )
    return Waveforms(
        traces[[*labels, *traces.columns.difference(labels, sort=False)]],
        tuple(time_ms for part in parts for time_ms in part.time_ms),
        tuple(values for part in parts for values in part.amplitude_uv),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
