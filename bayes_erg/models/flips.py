"""Tests of a regression's contrast, by changing the sign of each subject's residuals at random.

Each subject keeps its own size, so groups may differ in spread. One set of signs serves every test
of a study, which keeps the correlation between them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from bayes_erg.core.arrays import Array
from bayes_erg.models.robust import Regression, plain_fit

FEWEST_FOR_SIGNS = (
    12  # fewer subjects have fewer patterns of signs than replicates, and are rotated
)
TAILS = np.array(
    [0.99, 0.5, 0.1, 0.03, 0.01]
)  # p-values that are read off; smaller are extrapolated
CLIP = 3 / 0.6745  # three SDs, in median sizes: the most that one subject's value counts for


class Multipliers:
    """Random numbers with a row a replicate and a column a subject."""

    def __init__(self, replicates: int, subjects: int, rng: np.random.Generator) -> None:
        self.normal = rng.standard_normal((replicates, subjects), dtype=np.float32)

    def signs(self, subjects: np.ndarray) -> Array:
        """Plus or minus one, for these subjects."""
        return np.copysign(np.float32(1), self.normal.take(subjects, axis=1))

    def directions(self, subjects: np.ndarray) -> Array:
        """Unit vectors over these subjects, which agree in sign with `signs`."""
        normal = self.normal.take(subjects, axis=1)
        return normal / np.linalg.norm(normal, axis=1, keepdims=True)


@dataclass(frozen=True)
class Null:
    """A contrast of a regression, and the regression that remains if the contrast is zero.

    Attributes:
        subjects: Each row's number among the study's subjects.
        effect: Each row's weight in the contrast's estimate.
        groups: The rows of each set of subjects that may have its own spread.
        basis: Orthonormal columns that span the remaining regression, once rows are divided by
            `sd`.
    """

    subjects: np.ndarray
    effect: Array
    basis: Array
    sd: Array
    groups: list[slice]

    @classmethod
    def of(cls, problem: Regression, contrast: Array, subjects: np.ndarray) -> "Null":
        """The null of one contrast. A less variable group counts for more in what remains."""
        design, residuals = problem.design, plain_fit(problem)
        squares, spare = (residuals.residuals**2).sum(axis=1), 1 - residuals.leverage
        variances = np.array([squares[g].sum() / (spare[g].sum() + 1e-9) for g in problem.groups])
        sd = np.repeat(np.sqrt(variances / (variances.max() + 1e-300) + 1e-4), problem.sizes)[
            :, None
        ]
        basis = np.linalg.qr(design @ null_space(contrast[None]) / sd)[0]
        return cls(
            subjects, contrast @ np.linalg.pinv(design / sd) / sd[:, 0], basis, sd, problem.groups
        )

    def residuals(self, values: Array) -> Array:
        """What the remaining regression leaves of each column."""
        return values - self.sd * (self.basis @ (self.basis.T @ (values / self.sd)))

    def tamed(self, features: Array) -> Array:
        """Residuals, with any that lie far beyond both their own group's and the rest's drawn in.

        Ranks would do that too, but would then tell apart skewed groups that differ only in spread.
        """
        residuals = self.residuals(features)
        if np.abs(self.residuals(np.ones_like(self.sd))).max() < 1e-6:
            residuals = residuals - np.median(residuals, axis=0)
        sizes = np.abs(residuals)
        usual = np.median(sizes[self._counted], axis=0)
        for rows in self.groups:
            limit = CLIP * np.maximum(usual, np.median(sizes[rows], axis=0))
            residuals[rows] = residuals[rows].clip(-limit, limit)
        return self.residuals(residuals)

    def scores(self, features: Array, multipliers: Multipliers) -> Array:
        """Each feature's z score: first the real one, and then a row for each replicate."""
        values = self.tamed(features)
        terms = self.effect[:, None] * values
        flipped = terms / np.sqrt((1 - (self.basis**2).sum(axis=1)).clip(0.05))[:, None]
        scale = np.linalg.norm(flipped, axis=0) + 1e-300
        flipped = (flipped / scale).astype(np.float32)
        count = int(self._counted.sum())
        if count < FEWEST_FOR_SIGNS:
            sums = (
                np.sqrt(count)
                * multipliers.directions(self.subjects[self._counted])
                @ flipped[self._counted]
            )
        else:
            sums = multipliers.signs(self.subjects) @ flipped
        return np.vstack([terms.sum(axis=0) / scale, sums], dtype=np.float32)

    def surprise(self, squares: Array) -> Array:
        """Squared z scores on one scale, by way of a log likelihood ratio, which has no ceiling."""
        count = self._counted.sum()
        return on_one_scale(-count / 2 * np.log1p(-np.minimum(squares / count, 1 - 1e-6)))

    @property
    def _counted(self) -> np.ndarray:
        return np.abs(self.effect) > 1e-9 * np.abs(self.effect).max()


def on_one_scale(statistics: Array) -> Array:
    """A statistic's real value and replicates, scaled to be about minus the log of a p-value."""
    knots = np.quantile(statistics[1:], 1 - TAILS) + 1e-6 * np.arange(len(TAILS))
    slope = np.log(TAILS[2] / TAILS[-1]) / max(knots[-1] - knots[2], 0.2 * (knots[2] - knots[1]))
    return np.interp(statistics, knots, -np.log(TAILS)) + slope * (statistics - knots[-1]).clip(0)


def adjusted_p_values(statistics: Array) -> Array:
    """P-values that hold over all columns together, by Westfall and Young's step-down method."""
    order = np.argsort(statistics[0])
    largest = np.maximum.accumulate(statistics[:, order], axis=1)
    p_values = (largest >= statistics[0, order] - 1e-5).mean(axis=0)
    return np.maximum.accumulate(p_values[::-1])[::-1][np.argsort(order)]
