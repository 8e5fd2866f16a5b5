"""Tests of a regression's contrast, by changing the sign of each subject's weight at random.

Each subject keeps its own size, so groups may differ in spread. One set of signs serves every test
of a study, which keeps the correlation between them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from bayes_erg.core.arrays import Array
from bayes_erg.models.robust import Regression, plain_fit
from bayes_erg.results.summaries import median, quantiles

# Fewer subjects have fewer patterns of signs than there are replicates, and are rotated.
FEWEST_FOR_SIGNS = 12
# The p-values that are read off the replicates. Smaller ones are extrapolated.
TAILS = np.array([0.99, 0.5, 0.1, 0.03, 0.01])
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

    Attributes
    ----------
    weights
        Each subject's weight in the contrast's estimate, and then a row for each replicate.
    rotated
        Whether replicates have normal weights, because too few subjects count for signs.
    basis
        Orthonormal columns that span the remaining regression, once rows are divided by `sd`.
    groups
        The rows of each set of subjects that may have its own spread.
    """

    weights: Array
    rotated: bool
    basis: Array
    sd: Array
    groups: list[slice]

    @classmethod
    def of(
        cls, problem: Regression, contrast: Array, multipliers: Multipliers, subjects: np.ndarray
    ) -> "Null":
        """The null of one contrast. A less variable group counts for more in what remains."""
        design, fit = problem.design, plain_fit(problem)
        squares, spare = (fit.residuals**2).sum(axis=1), 1 - fit.leverage
        variances = np.array([squares[g].sum() / (spare[g].sum() + 1e-9) for g in problem.groups])
        sd = np.repeat(np.sqrt(variances / (variances.max() + 1e-300) + 1e-4), problem.sizes)
        basis = np.linalg.qr(design @ null_space(contrast[None]) / sd[:, None])[0]
        effect = contrast @ np.linalg.pinv(design / sd[:, None])
        effect = (effect / np.linalg.norm(effect)).astype(np.float32)
        # Against a flat group, only the other's subjects count: this is Kish's effective number.
        rotated = round(1 / np.sum(effect**4)) < FEWEST_FOR_SIGNS
        changed = effect * (multipliers.directions if rotated else multipliers.signs)(subjects)
        # Like the real contrast, each replicate owes nothing to the remaining regression.
        changed -= changed @ basis.astype(np.float32) @ basis.T.astype(np.float32)
        changed /= np.linalg.norm(changed, axis=1, keepdims=True) + 1e-30
        weights = np.vstack([effect, changed]) / sd.astype(np.float32)
        return cls(weights, rotated, basis, sd[:, None], problem.groups)

    def residuals(self, values: Array) -> Array:
        """What the remaining regression leaves of each column."""
        return values - self.sd * (self.basis @ (self.basis.T @ (values / self.sd)))

    def tamed(self, features: Array) -> Array:
        """Residuals, with any that lie far beyond both their own group's and the rest's drawn in.

        Ranks would do that too, but would then tell apart skewed groups that differ only in spread.
        """
        residuals = self.residuals(features)
        if np.abs(self.residuals(np.ones_like(self.sd))).max() < 1e-6:
            residuals = residuals - median(residuals)
        sizes = np.abs(residuals)
        usual = median(sizes[self._counted])
        for rows in self.groups:
            limit = CLIP * np.maximum(usual, median(sizes[rows]))
            residuals[rows] = residuals[rows].clip(-limit, limit)
        return self.residuals(residuals)

    def scores(self, features: Array) -> Array:
        """Each feature's z score: first the real one, and then a row for each replicate."""
        values = self.tamed(features)
        values = (values / (np.linalg.norm(values, axis=0) + 1e-300)).astype(np.float32)
        variances, squares = values**2, self.weights**2
        for rows in self.groups if self.rotated else ():
            share = squares[0, rows] + 1e-30
            variances[rows] = share @ variances[rows] / share.sum()
        return self.weights @ values / np.sqrt(squares @ variances + 1e-30)

    def surprise(self, squares: Array) -> Array:
        """Squared z scores on one scale, by way of a log likelihood ratio, which has no ceiling."""
        count = self._counted.sum()
        return on_one_scale(-count / 2 * np.log1p(-np.minimum(squares / count, 1 - 1e-6)))

    @property
    def _counted(self) -> np.ndarray:
        return np.abs(self.weights[0]) > 1e-6 * np.abs(self.weights[0]).max()


def on_one_scale(statistics: Array) -> Array:
    """A statistic's real value and replicates, scaled to be about minus the log of a p-value."""
    knots = quantiles(statistics[1:], 1 - TAILS) + 1e-6 * np.arange(len(TAILS))
    slope = np.log(TAILS[2] / TAILS[-1]) / max(knots[-1] - knots[2], 0.2 * (knots[2] - knots[1]))
    return np.interp(statistics, knots, -np.log(TAILS)) + slope * (statistics - knots[-1]).clip(0)


def adjusted_p_values(statistics: Array) -> Array:
    """P-values that hold over all columns together, by Westfall and Young's step-down method."""
    order = np.argsort(statistics[0])
    largest = np.maximum.accumulate(statistics[:, order], axis=1)
    p_values = (largest >= statistics[0, order] - 1e-5).mean(axis=0)
    return np.maximum.accumulate(p_values[::-1])[::-1][np.argsort(order)]
