"""Contrasts of the clinical measures, with the subject as the unit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.erg.design.cells import FEWEST_SUBJECTS
from bayes_erg.erg.design.contrasts import Contrast
from bayes_erg.models.intervals import Linear
from bayes_erg.models.robust import Regression, is_estimable
from bayes_erg.results.summaries import stacked

TYPES = {"measure": str, "subjects": int, "not_measurable": int} | dict.fromkeys(
    ("difference", "lower", "upper"), float
)


def measure_contrasts(contrasts: Sequence[Contrast], level: float) -> pd.DataFrame:
    """Each contrast of each measure, with an interval that holds for it alone.

    The regression is that of the curves. Subjects in whom a measure is absent are counted, and left
    out of it.
    """
    parts = [(c.labels, pd.DataFrame(_rows(c, level), columns=list(TYPES))) for c in contrasts]
    return stacked(parts or [({"contrast": ""}, pd.DataFrame(columns=list(TYPES)))]).astype(TYPES)


def _rows(contrast: Contrast, level: float) -> Iterator[list[Any]]:
    measures, design = contrast.cells.measures.dropna(axis=1, how="all"), contrast.problem.design
    for name, values in zip(measures, (contrast.within @ measures.to_numpy()).T, strict=True):
        known = np.isfinite(values)
        sizes = tuple(int(known[rows].sum()) for rows in contrast.problem.groups)
        problem = Regression(values[known, None], design[known], sizes)
        estimate: Sequence[float] = [np.nan] * 3
        if min(sizes) >= FEWEST_SUBJECTS and np.ptp(problem.curves) > 0 and is_estimable(problem):
            estimate = Linear.of(problem, contrast.between, values[known]).interval(level)[:3]
        yield [name, known.sum(), (~known).sum(), *estimate]
