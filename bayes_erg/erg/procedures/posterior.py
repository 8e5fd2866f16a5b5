"""One posterior over all the cells of all the subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.cluster.hierarchy import DisjointSet

from bayes_erg.core.jobs import Job
from bayes_erg.erg.design.cells import POOLED, standardised
from bayes_erg.erg.design.contrasts import Contrast
from bayes_erg.erg.design.panels import Panel
from bayes_erg.erg.design.questions import Study
from bayes_erg.erg.procedures.estimates import Curves, Estimates, GroupEstimate, shuffle_groups
from bayes_erg.models.calibrated import STATISTICS, CalibratedFit, fit_calibrated, plan_for
from bayes_erg.models.joint import Joint, JointRegression
from bayes_erg.models.priors import Priors
from bayes_erg.models.robust import (
    MOST_COMPONENTS,
    Regression,
    is_estimable,
    plain_fit,
)
from bayes_erg.stan.sampling import CHAINS, sampling, thinned

MATRIX_TIMES = 110  # matrices over time are reported on at most this many
MATRIX_VALUES = 35_000  # and on fewer, if all together would have more values than this
# Under the LKJ prior each component costs every scale a degree of freedom, and so widens intervals.
SUBJECTS_PER_COMPONENT = 10
# Values in all curves' draws. Past the first they are thinned, and rounded if the fewest draws are
# still too many. Past the second, single eyes have none.
EXACT_VALUES, MOST_VALUES = 4_000_000, 50_000_000
FEWEST_DRAWS = 125  # a chain


def with_posterior(
    found: Estimates, study: Study, priors: Priors, rng: np.random.Generator, job: Job
) -> Estimates:
    """The findings, which stay as they are, with the posterior's draws added."""
    panels, asked = study.questions.modelled, study.questions.contrasts
    subjects, cohorts, problem = _side_by_side(study)
    smallest = min(min(panel.problem.sizes) for panel in panels)
    most = min(MOST_COMPONENTS, max(1 + (smallest >= 8), smallest // SUBJECTS_PER_COMPONENT))
    with sampling([plan_for(problem)], job):
        fit = fit_calibrated(problem, priors, most, rng, job)
    notes, fewest = [], CHAINS * FEWEST_DRAWS
    if fewest * _values(panels, asked) > MOST_VALUES and any(p.role == "eye" for p in panels):
        panels, asked = (
            [p for p in panels if p.role == "main"],
            [c for c in asked if c.cells.role == "main"],
        )
        notes.append(
            "In so large a study, draws are kept for both eyes together alone. For one eye's, "
            "ask for that eye, or for fewer stimuli."
        )
    room = EXACT_VALUES // (CHAINS * (_values(panels, asked) + fit.problem.curves.size))
    kept = {name: thinned(draws, max(room, FEWEST_DRAWS)) for name, draws in fit.draws.items()}
    fit = replace(fit, draws=kept)
    joint = Joint(fit, rng, rounded=room < FEWEST_DRAWS)

    def under(problem: Regression, names: np.ndarray) -> JointRegression:
        return JointRegression(joint, problem, subjects.get_indexer(pd.Index(names)))

    regressions = [under(panel.problem, panel.rows["subject"].to_numpy()) for panel in panels]
    cells = sum(len(panel.groups) for panel in panels)
    most_times = min(MATRIX_TIMES, 5 + int(np.sqrt(MATRIX_VALUES / cells)))
    tasks = zip(panels, regressions, rng.spawn(len(panels)), strict=True)
    with job.stage("Summarising", len(panels)):
        groups = job.map(lambda task: list(_groups(most_times, *task)), tasks, work=1)
    draws = {
        str(c.labels): under(c.problem, c.subjects).draws(c.between)
        for c in asked
        if (subjects.get_indexer(pd.Index(c.subjects)) >= 0).all()
    }
    contrasts = [replace(c, draws=draws.get(str(c.labels))) for c in found.contrasts]
    slopes = [curve for pair in zip(panels, regressions, strict=True) for curve in _slopes(*pair)]
    about = {"components": fit.problem.curves.shape[1], "df": np.median(fit.draws["df"])}
    return replace(
        found,
        groups=[group for of_panel in groups for group in of_panel],
        contrasts=contrasts,
        coefficients=slopes
        + [
            Curves("difference", c.labels, c.block, c.draws)
            for c in contrasts
            if c.draws is not None
        ],
        diagnostics=[(about, fit.diagnostics)],
        nodes=_nodes(fit, subjects, cohorts, rng),
        notes=notes,
    )


def _values(panels: Sequence[Panel], contrasts: Sequence[Contrast]) -> int:
    """How many numbers one draw of all the curves has."""
    of_panels = sum(panel.problem.design.shape[1] * len(panel.time_ms) for panel in panels)
    return of_panels + sum(len(contrast.cells.time_ms) for contrast in contrasts)


def _side_by_side(study: Study) -> tuple[pd.Index, list[str], Regression]:
    """The subjects in order, their cohorts, and each one's residuals in all its cells as one row.

    A cohort is a group, or groups that share subjects. A cell that a subject lacks is at its mean.
    """
    panels = study.questions.modelled
    rows = pd.concat([panel.rows[["subject", "group"]] for panel in panels]).drop_duplicates()
    cohort = _cohorts(rows, study.design.groups)
    subjects = cohort.index
    with_eyes = {str(p.labels | {"eye": eye}) for p in panels if p.role == "eye" for eye in POOLED}
    parts = []
    for panel in (p for p in panels if str(p.labels) not in with_eyes):
        residuals, where = (
            plain_fit(panel.problem).residuals,
            subjects.get_indexer(pd.Index(panel.rows["subject"])),
        )
        # A subject's second curve in a panel is that of its other group.
        turn = panel.rows.groupby("subject").cumcount().to_numpy()
        part = np.zeros((len(subjects), turn.max() + 1, residuals.shape[1]))
        part[where, turn] = residuals / np.linalg.norm(residuals) * np.sqrt(len(residuals))
        parts.append(part.reshape(len(subjects), -1))
    sizes = cohort.groupby(cohort, sort=False).size()
    indicators = np.repeat(np.eye(len(sizes)), sizes, axis=0)
    covariates = study.design.covariates.groupby(study.design.waveforms.traces["subject"]).mean()
    design = np.column_stack([indicators, standardised(covariates.loc[subjects].to_numpy())])
    problem = Regression(np.hstack(parts), design, tuple(sizes.tolist()))
    return (
        subjects,
        list(sizes.index),
        problem if is_estimable(problem) else replace(problem, design=indicators),
    )


def _cohorts(rows: pd.DataFrame, groups: Sequence[str]) -> pd.Series:
    """Each subject's cohort, by name, with the subjects sorted by it."""
    linked = DisjointSet(groups)
    for own in (
        rows[rows["subject"].duplicated(keep=False)].groupby("subject")["group"].agg(tuple).unique()
    ):
        for group in own[1:]:
            linked.merge(own[0], group)
    names = {
        group: " and ".join(g for g in groups if linked.connected(g, group)) for group in groups
    }
    cohort = rows.drop_duplicates("subject").set_index("subject")["group"].map(names)
    return cohort.sort_index().sort_values(kind="stable")


def _groups(
    most_times: int, panel: Panel, regression: JointRegression, rng: np.random.Generator
) -> Iterator[GroupEstimate]:
    times, fit = slice(None, None, -(-len(panel.time_ms) // most_times)), regression.fit
    shuffled = shuffle_groups(panel, partial(regression.approximate_correlation, times=times), rng)
    for g, rows in enumerate(panel.problem.groups):
        mu = regression.draws(np.eye(len(fit.coefficients))[g])
        matrices, predicted = regression.spread_of(g, mu, times, rng)
        yield GroupEstimate(
            panel=panel,
            group=panel.groups[g],
            draws={"mu": mu},
            observed=fit.residuals[rows] + fit.coefficients[g],
            predicted=predicted,
            matrices=matrices,
            matrix_times=times,
            shuffled=np.array(shuffled[g], dtype=np.float32),
        )


def _slopes(panel: Panel, regression: JointRegression) -> Iterator[Curves]:
    """Each covariate's curve, in µV for one of its own units."""
    units = np.eye(panel.problem.design.shape[1])[len(panel.groups) :]
    for (name, sd), unit in zip(panel.slopes.items(), units, strict=True):
        yield Curves(
            "slope", {"covariate": name, **panel.labels}, panel.block, regression.draws(unit / sd)
        )


def _nodes(
    fit: CalibratedFit, subjects: pd.Index, cohorts: list[str], rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    """What Stan sampled, under ArviZ's names."""
    draws, sample = fit.draws, ("chain", "draw")
    statistics = {name: (sample, draws[name]) for name in STATISTICS}
    variables: dict[str, dict[str, Any]] = {
        "posterior": {
            "df": (sample, draws["df"]),
            "scale": ((*sample, "cohort", "component"), draws["sigma"]),
        },
        "sample_stats": statistics
        | {"diverging": (sample, np.zeros(draws["df"].shape, dtype=bool))},
        "log_likelihood": {"scores": ((*sample, "subject"), draws["log_likelihood"])},
        "posterior_predictive": {"scores": ((*sample, "subject", "component"), fit.predicted(rng))},
        "observed_data": {"scores": (("subject", "component"), fit.problem.curves)},
    }
    coords = {
        **{name: np.arange(size) for name, size in zip(sample, draws["df"].shape, strict=True)},
        "subject": subjects.tolist(),
        "cohort": cohorts,
        "component": 1 + np.arange(fit.problem.curves.shape[1]),
    }
    nodes = {node: xr.Dataset(own) for node, own in variables.items()}
    return {
        node: own.assign_coords({d: coords[str(d)] for d in own.dims})
        for node, own in nodes.items()
    }
