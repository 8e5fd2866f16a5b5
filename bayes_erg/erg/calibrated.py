"""The default procedure: a joint band over every panel and contrast, and its sensitivity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayes_erg.core.errors import ConvergenceError, located
from bayes_erg.core.jobs import Job
from bayes_erg.core.waveforms import in_words
from bayes_erg.erg.estimates import ContrastEstimate, Estimates, GroupEstimate, shuffle_groups
from bayes_erg.erg.panels import Panel
from bayes_erg.models.band import Question, half_widths
from bayes_erg.models.calibrated import (
    CalibratedFit,
    fit_calibrated,
    plan_for,
)
from bayes_erg.models.priors import Priors
from bayes_erg.models.robust import Mode, WeightedFit
from bayes_erg.stan.sampling import sampling

MATRIX_TIMES = 110  # matrices over time are reported on at most this many

type Variant = tuple[Sequence[Panel], Priors]


def estimate_calibrated(
    panels: Sequence[Panel],
    priors: Priors,
    variants: dict[str, Variant],
    rng: np.random.Generator,
    job: Job,
) -> Estimates:
    """Fit every panel; and fit them again under each variant, to see what changes."""
    everything = [*panels, *(p for others, _ in variants.values() for p in others if p.contrasts)]
    main, bootstrap, summaries, *streams = rng.spawn(3 + len(variants))
    # One set of flips serves every variant, so that chance does not set them apart.
    flips = int(bootstrap.integers(2**63))
    with sampling([plan_for(panel.problem) for panel in everything], job):
        fits = fit_panels(panels, priors, main, job)
        contrasts = find_contrasts(panels, fits, np.random.default_rng(flips))
        rows = [_sensitivity("as reported", contrasts, contrasts)]
        for (name, (others, other_priors)), stream in zip(variants.items(), streams, strict=True):
            asked = [panel for panel in others if panel.contrasts]
            try:
                refits = fit_panels(asked, other_priors, stream, job)
            except ConvergenceError:
                rows.append({"variant": f"{name} (did not converge)"})
            else:
                changed = find_contrasts(asked, refits, np.random.default_rng(flips))
                rows.append(_sensitivity(name, changed, contrasts))
    tasks = zip(panels, fits, summaries.spawn(len(panels)), strict=True)
    groups = job.map(lambda task: list(_groups(*task)), tasks)
    return Estimates(
        [group for of_panel in groups for group in of_panel],
        contrasts,
        diagnostics=[
            (
                panel.labels | {"components": fit.mode.leading, "df": np.median(fit.df)},
                fit.diagnostics,
            )
            for panel, fit in zip(panels, fits, strict=True)
        ],
        weights=[fit.fit.weight / np.median(fit.fit.weight) for fit in fits],
        tables={"sensitivity": pd.DataFrame(rows)} if variants else {},
    )


def prior_variants(panels: Sequence[Panel], priors: Priors) -> dict[str, Variant]:
    """Other priors that a reviewer might have chosen."""
    stronger = Priors(3, 4 * priors.eta, priors.mean_scale / 5, priors.sd_scale / 5)
    return {
        "stronger priors and heavier tails": (panels, stronger),
        "normal errors, so no down-weighting": (panels, replace(priors, df=1000)),
    }


def fit_panels(
    panels: Sequence[Panel], priors: Priors, rng: np.random.Generator, job: Job
) -> list[CalibratedFit]:
    """Sample each panel's posterior."""

    def fit(task: tuple[Panel, np.random.Generator]) -> CalibratedFit:
        panel, stream = task
        with located(in_words(panel.labels)):
            return fit_calibrated(panel.problem, priors, stream, job)

    return job.map(fit, zip(panels, rng.spawn(len(panels)), strict=True))


def questions(panels: Sequence[Panel], fits: Sequence[tuple[Mode, WeightedFit]]) -> list[Question]:
    """Every contrast of every panel, in order: the family over which the error rate holds."""
    everyone = pd.Index(pd.concat([panel.rows["subject"] for panel in panels]).unique())
    return [
        Question(
            panel.problem,
            mode,
            fit,
            contrast=np.pad(weights, (0, len(fit.coefficients) - len(weights))),
            subjects=everyone.get_indexer(panel.rows["subject"]),
            allowance=panel.allowance,
        )
        for panel, (mode, fit) in zip(panels, fits, strict=True)
        for weights in panel.contrasts.values()
    ]


def find_contrasts(
    panels: Sequence[Panel], fits: Sequence[CalibratedFit], rng: np.random.Generator
) -> list[ContrastEstimate]:
    """Each contrast's posterior and band, flagged where the band excludes zero."""
    widths = iter(half_widths(questions(panels, [(fit.mode, fit.fit) for fit in fits]), rng))
    contrasts = []
    for panel, fit in zip(panels, fits, strict=True):
        for name, weights in panel.contrasts.items():
            draws = np.float32(weights) @ fit.mu
            mean, width = draws.mean(axis=(0, 1), dtype=float), next(widths)
            contrasts.append(
                ContrastEstimate(panel, name, draws, mean, width, np.abs(mean) > width)
            )
    return contrasts


def _groups(panel: Panel, fit: CalibratedFit, rng: np.random.Generator) -> Iterator[GroupEstimate]:
    if panel.is_change:
        return
    times = slice(None, None, -(-len(panel.time_ms) // MATRIX_TIMES))
    shuffled = shuffle_groups(panel, partial(fit.approximate_correlation, times=times), rng)
    for g, rows in enumerate(panel.problem.groups):
        matrices, predicted = fit.spread_of(g, times, rng)
        yield GroupEstimate(
            panel=panel,
            group=panel.groups[g],
            draws={"mu": fit.mu[:, :, g]},
            observed=fit.fit.residuals[rows] + fit.fit.coefficients[g],
            predicted=predicted,
            matrices=matrices,
            matrix_times=times,
            shuffled=np.array(shuffled[g], dtype=np.float32),
        )


def _sensitivity(
    variant: str, contrasts: Sequence[ContrastEstimate], reported: Sequence[ContrastEstimate]
) -> dict[str, object]:
    before = {str(contrast.labels): contrast for contrast in reported}
    pairs = [(c, before[str(c.labels)]) for c in contrasts if str(c.labels) in before]
    return {
        "variant": variant,
        "contrasts_with_regions": sum(bool(c.flagged.any()) for c in contrasts),
        "verdicts_changed": sum(bool(new.flagged.any() != old.flagged.any()) for new, old in pairs),
        "flagged_percent": 100 * np.concatenate([c.flagged for c in contrasts]).mean(),
        "largest_shift_uv": max(np.abs(new.mean - old.mean).max() for new, old in pairs),
    }
