"""What every reader's traces must satisfy, and how several files' traces become one study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg.errors import InputError
from bayes_erg.io.labels import date_of, numbered_repeats, one_spelling
from bayes_erg.waveforms import LABELS, Array, Waveforms, describe

FEWEST_SAMPLES = 10
LONGEST_GAP = 10  # in usual steps; a longer one would be filled by guesswork
SHORTEST_STEP_MS = 0.01
LARGEST_UV = 1e9


def checked(name: str, waveforms: Waveforms) -> Waveforms:
    """Leave out missing samples, and refuse a trace that cannot be used."""
    times, amplitudes, missing = list(waveforms.time_ms), list(waveforms.amplitude_uv), 0
    for batch, _, values in waveforms.batches():
        for i in np.compress(np.isnan(values).any(axis=1), batch):
            present = ~np.isnan(amplitudes[i])
            missing += int((~present).sum())
            times[i], amplitudes[i] = times[i][present], amplitudes[i][present]
    notes = (f"Samples with no amplitude were left out of {name}: {missing}.",) if missing else ()
    waveforms = Waveforms(
        waveforms.traces, tuple(times), tuple(amplitudes), waveforms.notes + notes
    )
    for batch, time_ms, values in waveforms.batches():
        if found := _fault(time_ms, values):
            trace = describe(waveforms.traces.iloc[batch[found[0]]])
            raise InputError(f"{name}: the trace of {trace} {found[1]}")
    return waveforms


def _fault(time_ms: Array, values: Array) -> tuple[int, str] | None:
    """The first bad trace of a batch, and what is wrong with it."""
    if time_ms.shape[1] < FEWEST_SAMPLES:
        return 0, f"has {time_ms.shape[1]} samples, and needs {FEWEST_SAMPLES}. Is it truncated?"
    if (huge := ~(np.maximum(np.abs(values), np.abs(time_ms)) < LARGEST_UV)).any():
        return int(huge.any(axis=1).argmax()), "has values too large for an ERG. Check the units."
    steps = np.diff(time_ms)
    for row, at in np.argwhere(steps <= 0)[:1]:
        return row, f"has a duplicate or misplaced sample after {time_ms[row, at]:g} ms. Remove it."
    for row, at in np.argwhere(steps > LONGEST_GAP * np.median(steps, axis=1, keepdims=True))[:1]:
        gap = f"{steps[row, at]:g} ms after {time_ms[row, at]:g} ms"
        return row, f"has no samples for {gap}. Repair or remove it."
    for row in np.flatnonzero(steps.mean(axis=1) < SHORTEST_STEP_MS)[:1]:
        span = np.ptp(time_ms[row])
        return row, f"lasts only {span:g} ms. If the times are in seconds, label them as s."
    return None


def joined(parts: Sequence[tuple[str, Waveforms]]) -> Waveforms:
    """One study from the named parts."""
    traces = pd.concat([part.traces for _, part in parts], ignore_index=True)
    sources = [
        (number, name) for number, (name, part) in enumerate(parts) for _ in range(len(part))
    ]
    whole = Waveforms(
        traces,
        tuple(time_ms for _, part in parts for time_ms in part.time_ms),
        tuple(values for _, part in parts for values in part.amplitude_uv),
        tuple(dict.fromkeys(note for _, part in parts for note in part.notes)),
    )
    if len(parts) > 1:
        _refuse_copies(whole, sources)
        traces = _of_one_type(traces)
    if "tested" in traces:
        traces = _with_visits(_with_backgrounds(traces))
    traces = numbered_repeats(traces)
    labels = [name for name in LABELS if name in traces]
    return replace(whole, traces=traces[[*labels, *traces.columns.difference(labels, sort=False)]])


def _refuse_copies(whole: Waveforms, sources: Sequence[tuple[int, str]]) -> None:
    first: dict[tuple[str, int], int] = {}
    for i, (subject, values) in enumerate(
        zip(whole.traces["subject"], whole.amplitude_uv, strict=True)
    ):
        earlier = first.setdefault((subject, hash(values.tobytes())), i)
        if sources[earlier] != sources[i] and np.ptp(values) > 0:
            raise InputError(
                f"{sources[i][1]}: the trace of {describe(whole.traces.iloc[i])} is a duplicate "
                f"of one in {sources[earlier][1]}. Remove one of the files."
            )


def _of_one_type(traces: pd.DataFrame) -> pd.DataFrame:
    """Files may spell a label differently, or give it as text in one and numbers in another."""
    text = traces.select_dtypes(exclude="number").drop(
        columns=["tested", "background"], errors="ignore"
    )
    traces = traces.assign(
        **{n: one_spelling(c.map(str, na_action="ignore").astype(str)) for n, c in text.items()}
    )
    return traces.fillna({"channel": "ERG"}) if "channel" in traces else traces


def _with_backgrounds(traces: pd.DataFrame) -> pd.DataFrame:
    """A test that was run on more than one background is named after each."""
    if "background" not in traces:
        return traces
    several = traces.groupby("test")["background"].transform("nunique") > 1
    named = traces["test"].mask(several, traces["test"] + " " + traces["background"].fillna(""))
    return traces.assign(test=named.str.strip()).drop(columns="background")


def _with_visits(traces: pd.DataFrame) -> pd.DataFrame:
    """A device's stimulus, given to the same eye on a later day, belongs to a later visit."""
    days = {text: date_of(text, day_first=False) for text in traces["tested"].dropna().unique()}
    day = traces["tested"].map({text: d.toordinal() for text, d in days.items() if d})
    stimulus = [traces[name] for name in LABELS if name in traces]
    visit = day.astype(float).groupby(stimulus, dropna=False).rank(method="dense").fillna(1)
    traces = traces.drop(columns="tested")
    return traces.assign(visit=visit.astype(int).astype(str)) if visit.max() > 1 else traces
