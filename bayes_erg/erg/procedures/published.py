"""The paper's procedure: each group fitted alone, and regions where their intervals part."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, located
from bayes_erg.core.jobs import Job
from bayes_erg.core.waveforms import in_words
from bayes_erg.erg.design.panels import Panel
from bayes_erg.erg.design.questions import Study
from bayes_erg.erg.procedures.estimates import (
    SHUFFLES,
    ContrastEstimate,
    Estimates,
    GroupEstimate,
    shuffle_groups,
)
from bayes_erg.erg.settings import Settings
from bayes_erg.models.priors import Priors
from bayes_erg.models.published import (
    PublishedFit,
    approximate_published,
    check_proper,
    fit_published,
    plan_for,
)
from bayes_erg.models.robust import deviations, plain_fit
from bayes_erg.results.summaries import INTERVAL
from bayes_erg.stan.sampling import sampling, thinned_alike

DEFAULTS: dict[str, Any] = {
    "origin": "zero",
    "screen": False,
    "most_points": 100,
    "full_rank": True,
    "pool_eyes": False,
}


def check(settings: Settings) -> None:
    """Refuse options that the paper's procedure has no place for."""
    given = {
        "covariates": settings.covariates,
        "formula": settings.formula,
        "level": settings.level != Settings.level,
        "way to skip the posterior": not settings.posterior,
    }
    for name in filter(given.get, given):
        raise InputError(f"The published model takes no {name}. Use the calibrated model.")


def estimate(study: Study, settings: Settings, rng: np.random.Generator, job: Job) -> Estimates:
    """Fit every group in every panel, and find what groups that do not differ would show."""
    panels, priors = study.questions.modelled, settings.priors
    if not any(len(panel.groups) > 1 for panel in panels):
        raise InputError(
            " ".join(["The published model needs two groups.", *study.questions.unasked[:3]])
        )
    cells = [(panel, g) for panel in panels for g in range(len(panel.groups))]
    labels = [{"group": panel.groups[g], **panel.labels} for panel, g in cells]
    curves = [panel.problem.curves[panel.problem.groups[g]] for panel, g in cells]
    plans = [plan_for(len(values), values.shape[1], priors) for values in curves]
    for place, values in zip(labels, curves, strict=True):
        with located(in_words(place)):
            check_proper(values)
    streams = rng.spawn(len(cells))

    def fit(i: int) -> PublishedFit:
        with located(in_words(labels[i])):
            return fit_published(curves[i], priors, streams[i], job)

    with sampling(plans, job):
        fits = job.map(fit, range(len(cells)))
    with job.stage("Shuffling the groups", len(panels)):
        tasks = zip(panels, rng.spawn(len(panels)), strict=True)
        nulls = job.map(lambda task: _shuffled(*task, priors, job), tasks)

    shuffled = [matrices for correlations, _ in nulls for matrices in correlations]
    groups = [
        GroupEstimate(
            panel=panel,
            group=panel.groups[g],
            draws={"mu": fit.mu, "sigma": fit.sigma},
            observed=values,
            predicted=fit.predicted,
            matrices=fit.matrices,
            matrix_times=slice(None),
            shuffled=null,
        )
        for (panel, g), fit, values, null in zip(cells, fits, curves, shuffled, strict=True)
    ]
    contrasts = [
        _contrast(first, second)
        for panel in panels
        for first, second in combinations([g for g in groups if g.panel is panel], 2)
    ]
    return Estimates(
        contrasts,
        groups=groups,
        diagnostics=[(place, fit.diagnostics) for place, fit in zip(labels, fits, strict=True)],
        fits=[plain_fit(panel.problem) for panel in study.questions.panels],
        tables={"chance_regions": pd.DataFrame([row for _, rows in nulls for row in rows])},
    )


def _contrast(earlier: GroupEstimate, later: GroupEstimate) -> ContrastEstimate:
    panel, first, second = earlier.panel, earlier.draws["mu"], later.draws["mu"]
    labels = {"contrast": f"{later.group} - {earlier.group}", **panel.labels}
    (low, high), (other_low, other_high) = (
        np.quantile(mu, INTERVAL, (0, 1)) for mu in (first, second)
    )
    draws = np.subtract(*thinned_alike([second, first]))
    mean, sd = second.mean(axis=(0, 1)) - first.mean(axis=(0, 1)), draws.std(axis=(0, 1))
    half_width = np.quantile((np.abs(draws - mean) / sd).max(axis=2), 0.95) * sd
    apart = (other_low > high) | (low > other_high)
    return ContrastEstimate(labels, panel.block, panel.time_ms, mean, half_width, apart, draws)


def _shuffled(
    panel: Panel, rng: np.random.Generator, priors: Priors, job: Job
) -> tuple[list[Array], list[dict[str, object]]]:
    """Each group's correlation matrices under shuffling, and how often regions then appear."""
    residuals = deviations(panel.problem)

    def summarise(rows: np.ndarray) -> tuple[Array, Array, Array]:
        job.advance(len(rows) / len(residuals) / SHUFFLES)
        return approximate_published(residuals[rows], priors)

    fits = shuffle_groups(panel, summarise, rng)
    means, sds, correlations = (
        np.array([[fit[part] for fit in group] for group in fits], dtype=np.float32)
        for part in range(3)
    )
    rows = []
    for a, b in combinations(range(len(panel.groups)), 2):
        name = f"{panel.groups[b]} - {panel.groups[a]}"
        gap = np.abs(means[b] - means[a]) - 1.96 * (sds[a] + sds[b])
        counts = {"shuffles": len(gap), "with_regions": int((gap > 0).any(axis=1).sum())}
        rows.append({"contrast": name, **panel.labels, **counts})
    return list(correlations), rows
