"""One person's response to one stimulus, as a size, a delay, a shape and an asymmetry."""

from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.models.features import REMNANT, Template

TRAITS = ("size", "delay", "shape", "asymmetry")
RIDGE = 0.04  # of the total variance: directions that vary less than this are not magnified
MOST_COMPONENTS, MOST_CURVES = 8, 150


@dataclass(frozen=True)
class Yardstick:
    """What a curve is measured against. None of these is any one person's curve.

    Attributes
    ----------
    weights
        Their product with a curve is its size. They discount the ways in which healthy curves
        vary, such as drift.
    components, discounts
        The leading ways in which healthy shapes vary, and the share of each that is forgiven.
    """

    time_ms: Array
    mean: Array
    weights: Array
    components: Array
    discounts: Array

    @classmethod
    def of(cls, time_ms: Array, curves: Array) -> "Yardstick":
        """From a curve a person."""
        mean, curves = curves.mean(axis=0), curves[:: -(-len(curves) // MOST_CURVES)]
        moved = Template(time_ms, mean).undelayed(curves)[1]
        components, discounts = _discounted(moved - moved.mean(axis=0), len(curves))
        weights = mean - (mean @ components.T * discounts) @ components
        weights /= weights @ mean or 1
        rest = moved - np.outer(moved @ weights, mean)
        return cls(
            time_ms, mean, weights, *_discounted(rest, min(MOST_COMPONENTS, len(curves) // 5))
        )

    def traits(self, eyes: Array) -> Array:
        """`TRAITS`, a row a person, from curves shaped (person, eye, time) with NaN for none."""
        sizes, traits = np.full((len(eyes), 2), np.nan), np.full((len(eyes), len(TRAITS)), np.nan)
        seen = np.isfinite(eyes[..., 0])
        if not (anyone := seen.any(axis=1)).any():
            return traits
        template = Template(self.time_ms, self.mean)
        delay_ms, moved = template.undelayed(np.nanmean(eyes[anyone], axis=1))
        size = moved @ self.weights
        rest = moved - np.outer(size, self.mean)
        left = np.vecdot(rest, rest) - (rest @ self.components.T) ** 2 @ self.discounts
        shape = np.sqrt(left.clip(0) / len(self.time_ms))
        traits[anyone, :3] = np.column_stack(
            [100 * size, np.where(size > REMNANT, delay_ms, np.nan), shape]
        )
        if (both := seen.sum(axis=1) == 2).any():
            pairs = eyes[both].reshape(-1, len(self.time_ms))
            sizes[both] = (template.undelayed(pairs)[1] @ self.weights).reshape(-1, 2)
        # Two remnants differ only by noise, so the gap is set against a remnant's size at least.
        traits[:, 3] = (
            100 * (sizes[:, 0] - sizes[:, 1]) / np.maximum(sizes.mean(axis=1), 2 * REMNANT)
        )
        return traits


def _discounted(deviations: Array, most: int) -> tuple[Array, Array]:
    """Leading components, and the share of each that a ridge inverse of the covariance removes."""
    variances, mixes = np.linalg.eigh(deviations @ deviations.T)
    leading = variances[::-1][:most].clip(1e-9 * variances[-1] + 1e-300)
    components = mixes.T[::-1][:most] @ deviations / np.sqrt(leading)[:, None]
    return components, leading / (leading + RIDGE * variances.sum())
