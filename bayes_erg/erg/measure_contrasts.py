"""Differences between groups in the clinical measures, with the subject as the unit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.erg.panels import FEWEST_SUBJECTS, Panel
from bayes_erg.models.calibrated import mean_errors
from bayes_erg.models.robust import Regression, is_estimable, weighted_fit
from bayes_erg.results.summaries import INTERVAL, stacked

DRAWS = 20_000
COLUMNS = ["measure", "subjects", "not_measurable", "difference", "lower", "upper"]


def measure_contrasts(panels: Sequence[Panel], rng: np.random.Generator) -> pd.DataFrame:
    """Each contrast of each measure, with its own 95% credible interval.

    The model is a regression on group and covariates, with normal errors and a variance for each
    group, under flat priors. Subjects in whom a measure is absent are counted, and left out of it.
    """
    return stacked(
        ({"contrast": name, **panel.labels}, pd.DataFrame(_rows(panel, name, rng), columns=COLUMNS))
        for panel in panels
        for name in panel.contrasts
    ).astype(
        dict.fromkeys(COLUMNS[3:], float) | dict.fromkeys(COLUMNS[1:3], int) | {"measure": str}
    )


def _rows(panel: Panel, contrast: str, rng: np.random.Generator) -> Iterator[list[Any]]:
    weights, design = panel.contrasts[contrast], panel.problem.design
    involved = design[:, : len(weights)] @ np.abs(weights) > 0
    for name, column in panel.measures.dropna(axis=1, how="all").items():
        known = column.notna().to_numpy()
        sizes = tuple(int(known[rows].sum()) for rows in panel.problem.groups)
        problem = Regression(column.to_numpy()[known, None], design[known], sizes)
        estimate = [np.nan] * 3
        if min(sizes) >= FEWEST_SUBJECTS and np.ptp(problem.curves) > 0 and is_estimable(problem):
            fit = weighted_fit(problem, np.ones(len(problem.curves)))
            mean = float(weights @ fit.coefficients[: len(weights), 0])
            errors = mean_errors(problem, fit, fit.residuals, (DRAWS,), rng)[..., 0] @ weights
            estimate = [mean, *(mean + np.quantile(errors, INTERVAL))]
        yield [name, (known & involved).sum(), (~known & involved).sum(), *estimate]
