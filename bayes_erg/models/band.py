"""A band that holds the true contrast at all times and in all panels at once.

Each subject's residual curves are flipped in sign at random, with the same flips in every panel,
and the contrast and its standard error are estimated again: a studentised wild bootstrap. That
keeps each group's own variance and the correlation between a subject's eyes and flashes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.models.robust import Mode, Regression, WeightedFit

# Flipped residuals are symmetric and real ones are skewed. At the 0.95 quantile a small, more
# variable group gave false regions in over 6% of simulations; this one holds 5%.
QUANTILE = 0.96
BATCH = 250


@dataclass(frozen=True)
class Question:
    """One contrast of one fit's coefficients.

    Attributes:
        subjects: For each row of the fit, the subject's number in the whole study.
        allowance: Above 1 where the band should be wider, and so spend less of the error rate.
    """

    problem: Regression
    mode: Mode
    fit: WeightedFit
    contrast: Array
    subjects: np.ndarray
    allowance: Array


def half_widths(
    questions: Sequence[Question], rng: np.random.Generator, replicates: int = 4000
) -> list[Array]:
    """For each question, the half-width over time of the joint 95% band."""
    subjects = 1 + max(question.subjects.max() for question in questions)
    signs = rng.choice(np.array([-1, 1], dtype=np.float32), (replicates, subjects))
    scales, largest = zip(*(_bootstrap(q, signs[:, q.subjects]) for q in questions), strict=True)
    critical = np.quantile(np.max(largest, axis=0), QUANTILE)
    return [critical * scale for scale in scales]


def _influence(question: Question) -> Array:
    """Residuals, enlarged for the part that a subject plays in setting its own weight."""
    fit, mode = question.fit, question.mode
    basis = mode.basis[: mode.leading]
    along = fit.residuals @ basis.T @ basis
    slope = np.empty(len(along))
    for rows in question.problem.groups:
        weight = fit.weight[rows]
        # Weights are (df + K) / (df + d²), so the estimating equation's slope falls short of
        # their sum. The shortfall is capped because it is noisy in a small group.
        lost = weight * (1 - weight * mode.df / (mode.df + mode.leading))
        slope[rows] = 1 - np.clip(2 / mode.leading * lost.sum() / weight.sum(), 0, 0.5)
    return fit.residuals + along * (1 / slope - 1)[:, None]


def _bootstrap(question: Question, signs: Array) -> tuple[Array, Array]:
    """The standard error times the allowance, and each replicate's largest deviation in it."""
    design, fit = question.problem.design, question.fit
    residuals = _influence(question)
    unbiased = 1 / (1 - fit.leverage).clip(0.01)
    share = (question.contrast @ fit.operator) ** 2 * unbiased
    standard_error = np.sqrt(share @ residuals**2)

    noise = (residuals * np.sqrt(unbiased)[:, None] / standard_error).astype(np.float32)
    # The refitted residuals are never formed. Their weighted sum of squares is the total below,
    # less a quadratic form in the flipped noise, whose rank is at most twice the design's.
    total = (share @ noise**2).astype(np.float32)
    lost = 2 * design.T * share - (design.T * share) @ design @ fit.operator
    rows = np.vstack([fit.operator, lost]).astype(np.float32)
    contrast, allowance = np.float32(question.contrast), np.float32(question.allowance)
    terms, largest = len(question.contrast), []
    for start in range(0, len(signs), BATCH):
        flipped = rows[:, None, :] * signs[start : start + BATCH]
        sums = (flipped.reshape(-1, len(noise)) @ noise).reshape(2 * terms, -1, noise.shape[1])
        variance = total - np.einsum("qbt,qbt->bt", sums[:terms], sums[terms:])
        estimate = np.tensordot(contrast, sums[:terms], 1) / allowance
        largest.append((estimate**2 / np.maximum(variance, 1e-6)).max(axis=1))
    return standard_error * question.allowance, np.sqrt(np.concatenate(largest))
