"""New people's traces, matched to the stimuli of a reference and put on its grids."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import Labels, Waveforms, in_words, spelt, split_by
from bayes_erg.erg.measures.comparable import comparable_measures
from bayes_erg.erg.measures.traces import measure_traces
from bayes_erg.erg.prepare.grids import STIMULUS, covers, on_grid
from bayes_erg.erg.reference.people import Responses, Sessions
from bayes_erg.erg.reference.standard import Standard
from bayes_erg.erg.settings import Settings


def matched(
    waveforms: Waveforms, sessions: Sessions, standards: Sequence[Standard], settings: Settings
) -> tuple[dict[int, Responses], pd.Series]:
    """The responses for each standard that has any, and for each other trace why it has none."""
    traces = waveforms.traces
    home, reasons = np.full(len(traces), -1), pd.Series(np.nan, traces.index, str)
    for labels, rows in split_by(traces, STIMULUS):
        name = in_words(labels) or "an unlabelled test"
        number = next((k for k, s in enumerate(standards) if _is_same(labels, s.labels)), None)
        if number is None:
            reasons[rows.index] = f"the reference does not have {name}"
            continue
        time_ms = standards[number].time_ms
        whole = covers(waveforms.select(rows.index), time_ms)
        home[rows.index[whole]] = number
        span = f"{time_ms[0]:.4g} to {time_ms[-1]:.4g} ms"
        reasons[rows.index[~whole]] = f"{name} does not cover the reference's {span}"
    if not len(kept := np.flatnonzero(home >= 0)):
        return {}, reasons
    usable, home = waveforms.select(kept), home[kept]
    # A lost response is read at the reference's times, whoever else is assessed.
    usual_ms = pd.DataFrame(map(_usual_ms, standards)).iloc[home].reset_index(drop=True)
    measures = comparable_measures(usable, measure_traces(usable, settings.measuring), usual_ms)
    found = {}
    for number in np.unique(home).tolist():
        standard, own = standards[number], home == number
        found[number] = Responses.of(
            standard.labels,
            standard.time_ms,
            traces.iloc[kept[own]],
            on_grid(usable.select(own), standard.time_ms, settings),
            measures[own].reindex(columns=standard.measures),
            sessions,
        )
    return found, reasons


def _is_same(labels: Labels, known: Labels) -> bool:
    with suppress(InputError):
        return labels.keys() == known.keys() and all(
            spelt(name, [value], [known[name]]) for name, value in labels.items()
        )
    return False


def _usual_ms(standard: Standard) -> dict[str, float]:
    centres = standard.norms[1].eye.coefficients[len(standard.time_ms) :, 0]
    return {n: v for n, v in zip(standard.measures, centres, strict=True) if n.endswith("_ms")}
