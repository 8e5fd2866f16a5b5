"""The tables of a comparison, from either procedure's estimates."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.core.convergence import convergence
from bayes_erg.core.jobs import Job
from bayes_erg.core.waveforms import WAVES
from bayes_erg.erg.design.panels import Panel
from bayes_erg.erg.measures.protocols import Protocol, protocol_for
from bayes_erg.erg.measures.shapes import Shapes
from bayes_erg.erg.measures.waves import find_waves
from bayes_erg.erg.procedures.estimates import ContrastEstimate, Estimates, GroupEstimate
from bayes_erg.erg.settings import Settings
from bayes_erg.models.matrices import ranked_eigenvalues
from bayes_erg.models.robust import WeightedFit
from bayes_erg.results.summaries import INTERVAL, pooled, quantiles, stacked

MEASURABLE = 0.9  # a wave is reported if this share of the draws has it


def estimate_tables(
    panels: Sequence[Panel], estimates: Estimates, settings: Settings, job: Job
) -> dict[str, pd.DataFrame]:
    """A procedure's tables, with those of the posterior if it was sampled."""
    groups, contrasts = estimates.groups, estimates.contrasts
    sampled = {str(g.labels): _curve(g) for g in groups}
    curves = [
        (labels, sampled.get(str(labels)) or _plain_curve(panel, fit, g))
        for panel, fit in zip(panels, estimates.fits, strict=True)
        for g, labels in enumerate({"group": group, **panel.labels} for group in panel.groups)
    ]
    empty = ContrastEstimate({"contrast": ""}, 0, *np.empty((4, 0)))
    tables = {
        "curves": stacked(curves),
        "difference": stacked((c.labels, _difference(c, settings)) for c in contrasts or [empty]),
        "regions": stacked((c.labels, _regions(c, settings)) for c in contrasts or [empty]),
    }
    if groups:
        tables |= {
            "waves": stacked(job.map(lambda g: (g.labels, _waves(g, settings)), groups)),
            "correlation": stacked((g.labels, _correlation(g)) for g in groups),
            "correlation_rows": stacked((g.labels, _correlation_rows(g, settings)) for g in groups),
            "eigenvalues": stacked((g.labels, _eigenvalues(g)) for g in groups),
            "predictive": stacked((g.labels, _predictive(g)) for g in groups),
            "diagnostics": stacked((place, [asdict(d)]) for place, d in estimates.diagnostics),
        }
    return estimates.tables | tables


def _plain_curve(panel: Panel, fit: WeightedFit, group: int) -> dict[str, Array]:
    """A group's mean with Student's interval, which one subject alone does not give."""
    spare, rows = (1 - fit.leverage).clip(0.01), panel.problem.groups[group]
    error = np.sqrt((fit.operator[group] ** 2 / spare) @ fit.residuals**2)
    reach = stdtrit(spare[rows].sum(), INTERVAL[1]) * error if len(spare[rows]) > 1 else np.nan
    mean = fit.coefficients[group]
    return {
        "time_ms": panel.time_ms,
        "mean_uv": mean,
        "lower_uv": mean - reach,
        "upper_uv": mean + reach,
    }


def _protocol(group: GroupEstimate, settings: Settings) -> Protocol:
    return protocol_for(group.panel.labels, settings.protocol, settings.search_ms)


def _curve(group: GroupEstimate) -> dict[str, Array]:
    mu = pooled(group.draws["mu"])
    mean, (lower, upper) = mu.mean(axis=0, dtype=float), quantiles(mu)
    return {"time_ms": group.panel.time_ms, "mean_uv": mean, "lower_uv": lower, "upper_uv": upper}


def _exceeding(draws: Array | None, settings: Settings) -> dict[str, Array]:
    if settings.threshold_uv is None or draws is None:
        return {}
    return {"probability_exceeds": (np.abs(draws) > settings.threshold_uv).mean(axis=(0, 1))}


def _difference(contrast: ContrastEstimate, settings: Settings) -> dict[str, Array]:
    return {
        "time_ms": contrast.time_ms,
        "mean_uv": contrast.mean,
        "lower_uv": contrast.mean - contrast.half_width,
        "upper_uv": contrast.mean + contrast.half_width,
        **_exceeding(contrast.draws, settings),
    }


def _regions(contrast: ContrastEstimate, settings: Settings) -> dict[str, Array]:
    """Each run of flagged times of one sign, with the difference averaged over it."""
    side = np.sign(contrast.mean) * contrast.flagged
    runs = np.split(np.arange(len(side)), np.flatnonzero(np.diff(side)) + 1)
    runs = [run for run in runs if side[run].any()]
    average = np.zeros((len(side), len(runs)))
    for column, run in zip(average.T, runs, strict=True):
        column[run] = 1 / len(run)
    return {
        "start_ms": contrast.time_ms[[run[0] for run in runs]],
        "end_ms": contrast.time_ms[[run[-1] for run in runs]],
        "mean_uv": contrast.mean @ average,
        **_exceeding(None if contrast.draws is None else contrast.draws @ average, settings),
    }


def _waves(group: GroupEstimate, settings: Settings) -> pd.DataFrame:
    mu = group.draws["mu"]
    curves = mu.reshape(-1, mu.shape[2]).astype(float)
    protocol, measures = _protocol(group, settings), {}
    if protocol.pair:
        times = np.broadcast_to(group.panel.time_ms, curves.shape)
        measures = find_waves(
            Shapes(times, curves, protocol.windows_ms[protocol.pair[1]]), protocol
        ).measures
    found = {w: (measures[f"{w}_uv"], measures[f"{w}_ms"]) for w in WAVES if f"{w}_ms" in measures}
    rows = []
    for amplitude, time_ms in found.values():
        values: list[Any] = [np.nan] * 6
        if np.isfinite(amplitude).mean() >= MEASURABLE:
            middle = float(np.nanmean(amplitude))
            chains = np.nan_to_num(amplitude, nan=middle).reshape(mu.shape[:2])
            interval = np.nanquantile(amplitude, INTERVAL)
            values = [middle, *interval, np.nanmean(time_ms), *convergence([chains])[:2]]
        rows.append(values)
    columns = ["mean_uv", "lower_uv", "upper_uv", "time_ms", "rhat", "ess_bulk"]
    return pd.DataFrame(rows, pd.Index(found, name="wave", dtype=str), columns, float).reset_index()


def _pairs(times: Array, other_times: Array) -> dict[str, Array]:
    return {
        "time_ms": times.repeat(len(other_times)),
        "other_time_ms": np.tile(other_times, len(times)),
    }


def _correlation(group: GroupEstimate) -> dict[str, Array]:
    time_ms, matrices = group.panel.time_ms[group.matrix_times], group.matrices
    return {
        **_pairs(time_ms, time_ms),
        "correlation": matrices.correlation.astype(float).round(4).ravel(),
        "covariance_uv2": matrices.covariance.astype(np.float32).ravel(),
    }


def _correlation_rows(group: GroupEstimate, settings: Settings) -> dict[str, Array]:
    time_ms, matrices = group.panel.time_ms[group.matrix_times], group.matrices
    wanted = settings.rows_ms or _protocol(group, settings).rows_ms
    within = [t for t in wanted if group.panel.time_ms[0] <= t <= group.panel.time_ms[-1]]
    rows = sorted(
        {int(np.abs(time_ms - t).argmin()) for t in within or [float(np.median(time_ms))]}
    )
    return {
        **_pairs(time_ms[rows], time_ms),
        "correlation": matrices.correlation[rows].ravel(),
        "lower": matrices.correlation_interval[0, rows].ravel(),
        "upper": matrices.correlation_interval[1, rows].ravel(),
        "null_lower": group.shuffled[:, rows].min(axis=0).ravel(),
        "null_upper": group.shuffled[:, rows].max(axis=0).ravel(),
    }


def _eigenvalues(group: GroupEstimate) -> dict[str, Any]:
    matrices, shuffled = group.matrices, ranked_eigenvalues(group.shuffled)
    return {
        "rank": np.arange(1, len(matrices.eigenvalues) + 1),
        "eigenvalue": matrices.eigenvalues,
        "lower": matrices.eigenvalue_interval[0],
        "upper": matrices.eigenvalue_interval[1],
        "null_lower": shuffled.min(axis=0),
        "null_upper": shuffled.max(axis=0),
    }


def _predictive(group: GroupEstimate) -> list[dict[str, Any]]:
    """How well the model reproduces the spread and the smoothness of the curves."""
    lower, upper = quantiles(group.predicted, (0.05, 0.95))
    sample = np.corrcoef(group.observed[:, group.matrix_times].T)
    return [
        {
            "inside_90_percent": 100
            * ((lower <= group.observed) & (group.observed <= upper)).mean(),
            "neighbour_correlation": np.diag(group.matrices.correlation, 1).mean(),
            "sample_neighbour_correlation": np.diag(sample, 1).mean(),
        }
    ]
