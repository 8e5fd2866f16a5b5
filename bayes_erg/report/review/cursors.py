"""Traces with the cursors that were measured on them."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import Waveforms, in_words
from bayes_erg.drawing import style
from bayes_erg.drawing.style import AMPLITUDE, COLOURS, INK, TIME, styled

PER_PAGE, MOST_TRACES = 12, 3000
NAMES = {
    "a_wave": "a",
    "b_wave": "b",
    "c_wave": "c",
    "phnr": "PhNR",
    "n1": "N1",
    "p1": "P1",
    "n35": "N35",
    "p50": "P50",
    "n95": "N95",
    "flicker": "peak",
}


def cursor_figures(waveforms: Waveforms, measures: pd.DataFrame) -> Iterator[Figure]:
    """Pages of twelve traces, marked from the table that `measure` gave for them."""
    for page in batched(range(len(waveforms)), PER_PAGE):
        with styled():
            figure, grid = style.panel_grid(len(page), TIME, AMPLITUDE, columns=min(3, len(page)))
            for axes, i in zip(grid, page, strict=True):
                _mark(axes, waveforms.time_ms[i], waveforms.amplitude_uv[i], measures.iloc[i])
        yield figure


def save_cursors(waveforms: Waveforms, measures: pd.DataFrame, path: Path) -> None:
    """Write those pages as one PDF."""
    if len(waveforms) > MOST_TRACES:
        raise InputError(f"Cursors are drawn for at most {MOST_TRACES} traces. Give fewer files.")
    with styled(), PdfPages(path) as pdf:
        for figure in cursor_figures(waveforms, measures):
            pdf.savefig(figure)


def _mark(axes: Axes, time_ms: Array, values: Array, row: pd.Series) -> None:
    axes.plot(time_ms, values, color=INK, lw=0.8)
    axes.margins(y=0.12)
    style.mark_flash(axes)
    for name, label in NAMES.items():
        if pd.notna(when := row.get(f"{name}_ms")):
            level = float(np.interp(when, time_ms, values))
            axes.plot(when, level, "o", color=COLOURS[1], ms=4)
            axes.annotate(
                label, (when, level), (4, 0), textcoords="offset points", color=COLOURS[1]
            )
    potentials = row.filter(regex=r"^op\d_ms$").dropna().to_numpy(float)
    axes.plot(potentials, np.interp(potentials, time_ms, values), "|", color=COLOURS[0], ms=8)
    stored = row.filter(regex=r"^device_.*_ms$").dropna().to_numpy(float)
    axes.plot(stored, np.interp(stored, time_ms, values), "o", color=style.FAINT, mfc="none", ms=8)
    absent = "" if row["response"] == "present" else f": {row['response']}"
    style.title(axes, in_words(row) + absent)
