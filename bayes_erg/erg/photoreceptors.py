"""The a-wave's leading edge, as Lamb and Pugh's model of phototransduction has it.

In Hood and Birch's form, the response to a flash of strength I is
-Rmax (1 - exp(-I S (t - delay)²)). One fit serves all of an eye's flashes.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import least_squares

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import Waveforms, in_words, split_by
from bayes_erg.erg.measures.traces import Measuring, measure_traces
from bayes_erg.results.summaries import stacked

PARAMETERS = ["rmax_uv", "log_sensitivity", "delay_ms"]
EDGE_SHARE = 0.8  # of the time to the trough; after that the b-wave intrudes
FEWEST_FLASHES = 2
LEAST_SATURATION = 0.5  # a fit that gets less far towards Rmax cannot tell it from S
MOST_UNEXPLAINED = 0.2

type Edge = tuple[float, Array, Array]


def leading_edge(
    flash: Array | float, time_ms: Array, rmax_uv: float, log_sensitivity: float, delay_ms: float
) -> Array:
    """The model's response. S is in m² per cd·s³, and the flash in log cd·s/m²."""
    return rmax_uv * np.expm1(
        -(10 ** (flash + log_sensitivity)) * ((time_ms - delay_ms).clip(0) / 1e3) ** 2
    )


def fit_photoreceptors(
    waveforms: Waveforms, groups: Sequence[str], measuring: Measuring
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables of the fit, and notes on each eye that gave none."""
    measured = measure_traces(waveforms, measuring)
    rows, edges_table, notes = [], [], []
    for labels, traces in split_by(waveforms.traces, ("group", "subject", "eye")):
        edges = []
        for i in traces.index[measured.values["a_wave_ms"][traces.index].notna()]:
            time_ms, values = (
                waveforms.time_ms[i],
                waveforms.amplitude_uv[i] - measured.about["origin_uv"][i],
            )
            rising = (time_ms >= 0) & (time_ms <= EDGE_SHARE * measured.values["a_wave_ms"][i])
            edges += [(traces["flash"][i], time_ms[rising], values[rising])] * int(rising.sum() > 2)
        if isinstance(fit := _fit(edges), str):
            notes.append(f"No fit for {in_words(labels)}: {fit}.")
            continue
        rows.append(labels | dict(zip(PARAMETERS, fit, strict=True)))
        for flash, time_ms, values in edges:
            fitted = leading_edge(flash, time_ms, *fit)
            edges_table.append(
                (
                    labels | {"flash": flash},
                    {"time_ms": time_ms, "amplitude_uv": values, "fitted_uv": fitted},
                )
            )
    if not rows:
        raise InputError(f"No eye's a-waves fit the photoreceptor model. {notes[0]}")
    subjects = pd.DataFrame(rows).groupby(["group", "subject"], as_index=False)[PARAMETERS].mean()
    own = {
        g: subjects.loc[subjects["group"] == g, PARAMETERS]
        for g in groups
        if g in set(subjects["group"])
    }
    tables = {
        "parameters": stacked(({"group": g}, _interval(values)) for g, values in own.items()),
        "subjects": subjects.melt(
            ["group", "subject"], var_name="parameter", value_name="estimate"
        ),
        "edges": stacked(edges_table),
    }
    if pairs := [
        ({"contrast": f"{b} - {a}"}, _interval(own[b], own[a])) for a, b in combinations(own, 2)
    ]:
        tables["contrasts"] = stacked(pairs)
    return tables, notes


def _fit(edges: Sequence[Edge]) -> Array | str:
    """The parameters, or why there are none."""
    if len({flash for flash, *_ in edges}) < FEWEST_FLASHES:
        return f"it has an a-wave at fewer than {FEWEST_FLASHES} flashes"
    flash = np.concatenate([np.full(len(time_ms), f) for f, time_ms, _ in edges])
    time_ms, values = (np.concatenate([edge[k] for edge in edges]) for k in (1, 2))
    deepest = int(values.argmin())
    depth, when_ms = -values[deepest], time_ms[deepest]
    if not (depth > 0 and when_ms > 0):
        return "its a-waves do not fall"
    start = [1.2 * depth, 6.5 - flash[deepest] - 2 * np.log10(when_ms), when_ms / 4]
    bounds = ([0, -5, 0], [10 * depth, 15, when_ms])
    fit = least_squares(
        lambda p: leading_edge(flash, time_ms, *p) - values, start, bounds=bounds, x_scale="jac"
    )
    if not fit.success or -(fit.fun + values).min() < LEAST_SATURATION * fit.x[0]:
        return "its a-waves do not near saturation, so it needs stronger flashes"
    if np.var(fit.fun) > MOST_UNEXPLAINED * np.var(values):
        return "its a-waves are too noisy, or do not follow the model"
    return fit.x


def _interval(values: pd.DataFrame, less: pd.DataFrame | None = None) -> dict[str, object]:
    """The mean, or Welch's difference of means, with its 95% interval where there is one."""
    estimate = values.mean() - (0 if less is None else less.mean())
    bounds = np.full((2, len(PARAMETERS)), np.nan)
    if len(values) > 1 and (less is None or len(less) > 1):
        test = (
            stats.ttest_1samp(values, 0)
            if less is None
            else stats.ttest_ind(values, less, equal_var=False)
        )
        bounds = np.array(test.confidence_interval())
    return {
        "parameter": PARAMETERS,
        "estimate": estimate.to_numpy(),
        "lower": bounds[0],
        "upper": bounds[1],
    }
