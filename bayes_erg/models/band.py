"""A band that holds the true contrast at all times and in all panels at once.

Each subject's residual curves are flipped in sign at random, with the same flips in every panel,
and the contrast and its standard error are estimated again: a studentised wild bootstrap. That
keeps each group's own variance and the correlation between a subject's eyes and flashes.
"""

import numpy as np
from scipy.special import stdtr, stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.models.flips import Multipliers
from bayes_erg.models.intervals import satterthwaite
from bayes_erg.models.robust import Mode, Regression

FEWEST_FOR_SIGNS = 8  # fewer subjects have too few patterns of signs for a 5% quantile
BATCH_VALUES = 500_000


class Band:
    """One contrast of one fit.

    Attributes:
        freedom: The standard error's degrees of freedom, by Satterthwaite's rule.
    """

    def __init__(self, problem: Regression, mode: Mode, contrast: Array) -> None:
        self._problem, self._fit, self._contrast = problem, mode.fit, contrast
        self._unbiased = 1 / (1 - mode.fit.leverage).clip(0.01)
        self._effect = contrast @ mode.fit.operator
        self._share, self._residuals = self._effect**2 * self._unbiased, _influence(problem, mode)
        self.estimate = contrast @ mode.fit.coefficients
        self.standard_error = (
            np.sqrt(self._share @ self._residuals**2) + 1e-12 * np.abs(problem.curves).max()
        )
        parts = self._share * (self._residuals**2).sum(axis=1)
        self.freedom = satterthwaite(problem, self._effect, parts + 1e-30, 1 / self._unbiased)

    def half_width(self, p_value: float) -> Array:
        """Of the band that is Student's interval at this p-value at every time."""
        return -stdtrit(self.freedom, p_value / 2) * self.standard_error

    def least_p_values(self, multipliers: Multipliers, subjects: np.ndarray) -> Array:
        """For each replicate, the least of its pointwise p-values.

        On this scale a contrast of few subjects does not widen the bands of those with many.
        """
        counted = np.abs(self._effect) > 1e-9 * np.abs(self._effect).max()
        if counted.sum() < FEWEST_FOR_SIGNS:
            squares = self._rotated(multipliers.directions(subjects[counted]), counted)
        else:
            squares = self._flipped(multipliers.signs(subjects))
        return 2 * stdtr(self.freedom, -np.sqrt(squares, dtype=float))

    def _rotated(self, directions: Array, counted: np.ndarray) -> Array:
        """The largest squared t if the residuals had pointed another way."""
        terms = (np.sqrt(self._share)[:, None] * self._residuals)[counted] / self.standard_error
        cosines = np.square(directions @ terms.astype(np.float32)).max(axis=1).clip(max=1 - 1e-6)
        return (counted.sum() - 1) * cosines / (1 - cosines)

    def _flipped(self, signs: Array) -> Array:
        """The largest squared t if the residuals had had these signs."""
        design, operator, share = self._problem.design, self._fit.operator, self._share
        noise = (self._residuals * np.sqrt(self._unbiased)[:, None] / self.standard_error).astype(
            np.float32
        )
        # The refitted residuals are never formed. Their weighted sum of squares is the total below,
        # less a quadratic form in the flipped noise, whose rank is at most twice the design's.
        total = (share @ noise**2).astype(np.float32)
        lost = 2 * design.T * share - (design.T * share) @ design @ operator
        rows, contrast = (
            np.vstack([operator, lost]).astype(np.float32),
            self._contrast.astype(np.float32),
        )
        terms, largest = len(contrast), []
        for batch in np.array_split(
            signs, 1 + len(rows) * len(signs) * max(noise.shape) // BATCH_VALUES
        ):
            sums = ((rows[:, None] * batch).reshape(-1, len(noise)) @ noise).reshape(
                2 * terms, -1, noise.shape[1]
            )
            variance = total - np.einsum("qbt,qbt->bt", sums[:terms], sums[terms:])
            largest.append(
                (np.tensordot(contrast, sums[:terms], 1) ** 2 / np.maximum(variance, 1e-6)).max(
                    axis=1, initial=0
                )
            )
        return np.concatenate(largest)


def _influence(problem: Regression, mode: Mode) -> Array:
    """Residuals, enlarged for the part that a subject plays in setting its own weight."""
    fit, basis = mode.fit, mode.basis[: mode.leading]
    along = fit.residuals @ basis.T @ basis
    slope = np.empty(len(along))
    for rows in problem.groups:
        weight = fit.weight[rows]
        # Weights are (df + K) / (df + d²), so the estimating equation's slope falls short of
        # their sum. The shortfall is capped because it is noisy in a small group.
        lost = weight * (1 - weight * mode.df / (mode.df + mode.leading))
        slope[rows] = 1 - np.clip(2 / mode.leading * lost.sum() / weight.sum(), 0, 0.5)
    return fit.residuals + along * (1 / slope - 1)[:, None]
