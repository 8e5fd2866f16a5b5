"""The range of many quantities at once, each with a centre that follows covariates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from bayes_erg.core.arrays import Array

# Of the median. Amplitudes vary in proportion above their knee, and by added noise below it.
KNEES = (0.2, 0.7)
CLIP = 5 / 0.6745  # five SDs, in median sizes. A closer limit makes ranges of peak times too narrow
FEWEST_SPARE = 8  # people, beyond the terms, for a quantity to have a range


@dataclass(frozen=True)
class Ranges:
    """A regression for each quantity, along the first axis.

    Attributes
    ----------
    knee
        Values are taken as arcsinh(value / knee), or as they are where this is 0.
    inverse
        The coefficients' covariance, over the variance.
    """

    knee: Array
    coefficients: Array
    inverse: Array
    sd: Array
    freedom: Array

    @classmethod
    def of(
        cls, values: Array, design: Array, skewed: np.ndarray, knees: Sequence[float] = KNEES
    ) -> "Ranges":
        """From a row a person, with NaN for what is missing. `design` starts with ones.

        A quantity that is `skewed` is bent, if it keeps nearly always to one side of zero, at the
        likeliest of the `knees`.
        """
        known = np.isfinite(values)
        middle = _median(values, known)
        one_signed = (values * middle > 0).sum(axis=0) >= 0.9 * known.sum(axis=0)
        fits = [
            cls._at_knee(values, design, skewed * one_signed * k * np.abs(middle)) for k in knees
        ]
        stretches = [np.nansum(np.log(values**2 + f.knee**2 + 1e-300), axis=0) / 2 for f in fits]
        best = np.argmin(
            np.nan_to_num(stretches + known.sum(axis=0) * np.log([f.sd for f in fits])), 0
        )
        parts = zip(*(vars(fit).values() for fit in fits), strict=True)
        return cls(*(np.array(part)[best, np.arange(len(best))] for part in parts))

    @classmethod
    def _at_knee(cls, values: Array, design: Array, knee: Array) -> "Ranges":
        known = np.isfinite(values)
        spare = known.sum(axis=0) - design.shape[1]
        y = np.where(known, _bent(values, knee), 0)
        gram = np.einsum("nq,ni,nj->qij", known, design, design, optimize=True)
        inverse = np.linalg.inv(gram + 1e-9 * np.eye(design.shape[1]))
        for _ in range(3):
            coefficients = np.einsum("qij,jq->qi", inverse, design.T @ y)
            residuals = known * (y - design @ coefficients.T)
            # One wild recording must not widen the range for everyone.
            limit = CLIP * _median(np.abs(residuals), known)
            y = y - residuals + (residuals := residuals.clip(-limit, limit))
        variance = (residuals**2).sum(axis=0) / spare.clip(1)
        sd = np.where((spare >= FEWEST_SPARE) & (variance > 0), np.sqrt(variance), np.nan)
        return cls(knee, coefficients, inverse, sd, spare.clip(1) * 1.0)

    def scores(self, values: Array, design: Array) -> Array:
        """How many SDs of a new person each value lies above the centre."""
        centre, sd, leverage = self._at(design)
        return (self.bent(values) - centre) / (sd * np.sqrt(1 + leverage))

    def centiles(self, scores: Array) -> Array:
        """The percentage of healthy people who would score lower."""
        return 100 * stdtr(self.freedom, scores)

    def limits(self, design: Array, level: float, *, intervals: bool = False) -> dict[str, Array]:
        """The median, and limits that hold all but `level` of new people; with 95% intervals."""
        centre, sd, leverage = self._at(design)
        t = stdtrit(self.freedom, 1 - level / 2)
        reach = t * sd * np.sqrt(1 + leverage)
        found = {"median": centre, "lower": centre - reach, "upper": centre + reach}
        if intervals:
            error = (
                stdtrit(self.freedom, 0.975) * sd * np.sqrt(leverage + t**2 / (2 * self.freedom))
            )
            for name in ("lower", "upper"):
                found |= {f"{name}_from": found[name] - error, f"{name}_to": found[name] + error}
        return {name: self.unbent(values) for name, values in found.items()}

    def bent(self, values: Array) -> Array:
        """Values on the scale on which they are taken to be normal."""
        return _bent(values, self.knee)

    def unbent(self, values: Array) -> Array:
        """Undo `bent`."""
        return np.where(self.knee > 0, self.knee * np.sinh(values * (self.knee > 0)), values)

    def _at(self, design: Array) -> tuple[Array, Array, Array]:
        products = (design[:, :, None] * design[:, None]).reshape(-1, design.shape[1] ** 2)
        leverage = products @ self.inverse.reshape(len(self.inverse), -1).T
        return design @ self.coefficients.T, self.sd, leverage


def _bent(values: Array, knee: Array) -> Array:
    return np.where(knee > 0, np.arcsinh(values / np.where(knee > 0, knee, 1)), values)


def _median(values: Array, known: np.ndarray) -> Array:
    """Of each column's known values; or 0, if it has none."""
    ordered, count = np.sort(np.where(known, values, np.inf), axis=0), known.sum(axis=0)
    middle = np.take_along_axis(ordered, np.array([(count - 1) // 2, count // 2]), axis=0)
    return np.where(count > 0, middle.mean(axis=0), 0)
