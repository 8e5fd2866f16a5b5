"""A page on which to check each trace's cursors, and to save corrections."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import LABELS, WAVES, Waveforms, in_words, split_by
from bayes_erg.erg.measures.protocols import Windows
from bayes_erg.erg.measures.traces import Measuring, measure_traces
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.saving import protect, staged
from bayes_erg.io.tabular.cells import text_of
from bayes_erg.io.tabular.tables import Source
from bayes_erg.report.render import template

MOST_TRACES, MOST_POINTS, LEVELS = 20_000, 800, 4000


def write_review(
    waveforms: Waveforms | Source,
    path: str | os.PathLike[str],
    *,
    protocol: str | None = None,
    search_ms: Windows | None = None,
    origin: str = "baseline",
    flicker_hz: float | None = None,
) -> Path:
    """Write one page that shows every trace with its cursors, doubtful ones first.

    On it a cursor can be moved or cleared, and a trace rejected. It saves a sheet of those
    corrections for `read_waveforms`, which includes any that these waveforms were read with.

    Parameters
    ----------
    waveforms : Waveforms, path or DataFrame
        From `read_waveforms`, or anything that it reads.
    path : path
        The HTML file, which needs no network.
    protocol, search_ms, origin, flicker_hz
        As for `measure`.

    Returns
    -------
    Path
        The page.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.write_review(bayes_erg.simulate_study(seed=1), "out/review.html").name
    'review.html'
    """
    waveforms, path = as_waveforms(waveforms), Path(path)
    if len(waveforms) > MOST_TRACES:
        raise InputError(f"A page holds at most {MOST_TRACES:,} traces. Choose some with --only.")
    protect(waveforms.inputs, [path])
    measuring = Measuring(
        protocol=protocol, search_ms=search_ms or {}, origin=origin, flicker_hz=flicker_hz
    )
    labels = [name for name in LABELS if name in waveforms.traces]
    earlier = waveforms.corrections.reindex(columns=[*labels, "action", "wave", "time_ms"])
    study = {
        "labels": labels,
        "waves": WAVES,
        "traces": _traces(waveforms, measuring, labels),
        "earlier": earlier.astype(object).fillna("").map(text_of).to_numpy().tolist(),
    }
    page = template("review").render(study=study, notes=waveforms.notes)
    with staged(path.parent) as stage:
        (stage / path.name).write_text(page, encoding="utf-8")
    return path


def _traces(waveforms: Waveforms, measuring: Measuring, labels: list[str]) -> list[dict[str, Any]]:
    measured = measure_traces(waveforms, measuring)
    about, values, levels = (
        t.to_dict("records") for t in (measured.about, measured.values, measured.levels)
    )
    stored = waveforms.stored.reindex(waveforms.traces.index).to_dict("index")
    traces = {}
    for test, rows in split_by(waveforms.traces[labels], ("test", "channel")):
        windows = measuring.protocol_for(test).windows_ms
        for i, row in rows.to_dict("index").items():
            time_ms = waveforms.time_ms[i]
            waves = [w for w in WAVES if w in windows and windows[w][0] < time_ms[-1]]
            traces[i] = {
                "key": ["" if pd.isna(row[name]) else text_of(row[name]) for name in labels],
                "title": in_words(row),
                "response": about[i]["response"],
                "doubts": about[i]["doubts"],
                "origin": round(about[i]["origin_uv"], 3),
                "cursors": {w: _rounded(values[i].get(f"{w}_ms"), levels[i].get(w)) for w in waves},
                "device": {w: at for w in WAVES if (at := _rounded(stored[i].get(f"{w}_ms")))},
                **_samples(time_ms, waveforms.amplitude_uv[i]),
            }
    return sorted((traces[i] for i in sorted(traces)), key=lambda trace: not trace["doubts"])


def _rounded(*numbers: float | None) -> list[float] | None:
    return [round(n, 3) for n in numbers if n is not None] if all(map(pd.notna, numbers)) else None


def _samples(time_ms: Array, values: Array) -> dict[str, Any]:
    """The trace at even times, as whole numbers, which keeps the page small."""
    count = min(len(time_ms), MOST_POINTS * (1 + 3 * (time_ms[-1] > 1000)))
    even = np.interp(np.linspace(time_ms[0], time_ms[-1], count), time_ms, values)
    low, scale = even.min(), np.ptp(even) / LEVELS or 1
    steps = np.diff(np.round((even - low) / scale).astype(int), prepend=0)
    return {
        "span": time_ms[[0, -1]].tolist(),
        "low": float(low),
        "scale": float(scale),
        "steps": steps.tolist(),
    }
