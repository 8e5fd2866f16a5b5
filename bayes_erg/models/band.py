"""How far a contrast strays by chance, over all times and all panels at once.

Each subject's residual curves are flipped in sign at random, with the same flips in every panel,
and the contrast and its standard error are estimated again: a studentised wild bootstrap. That
keeps each group's own variance and the correlation between a subject's eyes and flashes.
"""

from dataclasses import dataclass

import numpy as np

from bayes_erg.models.robust import Mode, Regression, WeightedFit
from bayes_erg.waveforms import Array

BATCH = 250


@dataclass(frozen=True)
class Chance:
    """A contrast's standard error over time, and its largest |t| in each bootstrap replicate."""

    standard_error: Array
    largest: Array


def random_signs(replicates: int, subjects: int, rng: np.random.Generator) -> Array:
    """Flips for the bootstrap, a row a replicate."""
    return rng.choice(np.float32([-1, 1]), (replicates, subjects))


def influence(problem: Regression, fit: WeightedFit, mode: Mode) -> Array:
    """Residuals, enlarged for the part that a subject plays in setting its own weight."""
    basis = mode.basis[: mode.leading]
    along = fit.residuals @ basis.T @ basis
    slope = np.empty(len(along))
    for g in problem.groups:
        weight = fit.weight[g]
        # Weights are (df + K) / (df + d²), so the estimating equation's slope falls short of
        # their sum by this share.
        lost = weight * (1 - weight * mode.df / (mode.df + mode.leading))
        slope[g] = 1 - 2 / mode.leading * max(lost.sum(), 0) / weight.sum()
    return fit.residuals + along * (1 / slope - 1)[:, None]


def chance(design: Array, fit: WeightedFit, residuals: Array, contrast: Array, signs: Array) -> Chance:
    """Bootstrap one contrast of the coefficients; `signs` has a column for each row of the fit."""
    unbiased = 1 / (1 - fit.leverage).clip(0.01)
    effect = contrast @ fit.operator
    share = effect**2 * unbiased
    standard_error = np.sqrt(share @ residuals**2)

    noise = (residuals * np.sqrt(unbiased)[:, None] / standard_error).astype(np.float32)
    # The refitted residuals are never formed. Their weighted sum of squares is the total below,
    # less a quadratic form in the flipped noise, whose rank is at most twice the design's.
    total = (share @ noise**2).astype(np.float32)
    lost = 2 * design.T * share - (design.T * share) @ design @ fit.operator
    rows = np.vstack([fit.operator, lost]).astype(np.float32)
    terms, largest = len(contrast), []
    for start in range(0, len(signs), BATCH):
        flipped = rows[:, None, :] * signs[start : start + BATCH]
        sums = (flipped.reshape(-1, len(noise)) @ noise).reshape(2 * terms, -1, noise.shape[1])
        variance = total - np.einsum("qbt,qbt->bt", sums[:terms], sums[terms:])
        estimate = np.tensordot(contrast.astype(np.float32), sums[:terms], 1)
        largest.append((estimate**2 / np.maximum(variance, 1e-6)).max(axis=1))
    return Chance(standard_error, np.sqrt(np.concatenate(largest)))
