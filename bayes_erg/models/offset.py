"""A regression in which some subjects lie a fixed distance above the line."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.models.mixture import memberships
from bayes_erg.models.whitening import whitening
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import Diagnostics, Draws, Plan, sample

PUBLISHED_OFFSETS = np.arange(1, 11) / 10
SIGMA_FLOOR = 0.05
MONITOR = ("beta", "lift", "share", "sigma", "sigma_above")
PLAN = Plan("offset_regression", Warmup(200, 0.9, adapt_metric=True), 500, 500, MONITOR, 400, 2e-4)


@dataclass(frozen=True)
class Fit:
    """The best offset for each of a batch of score vectors. `sigma` is (on the line, above it)."""

    beta: Array
    offset: Array
    share: Array
    sigma: Array
    above: Array
    log_likelihood: Array


def least_squares(x: Array, y: Array) -> tuple[Array, Array]:
    """Fitted values and residual standard deviations, for scores along the last axis."""
    fitted = y @ np.linalg.pinv(x).T @ x.T
    return fitted, np.sqrt(((y - fitted) ** 2).sum(axis=-1) / (len(x) - x.shape[1]))


def fit_em(
    x: Array, scores: Array, offsets: Array = PUBLISHED_OFFSETS, *, shared: bool = False
) -> Fit:
    """The paper's EM, at every offset, for scores shaped (batch, subject).

    Weighted least squares takes the place of its equation 32, which cannot determine the line.
    """
    y, shift = scores[:, None], np.stack([0 * offsets, offsets])[:, None, :, None]
    fitted, sd = least_squares(x, y)
    fitted = np.repeat(fitted, len(offsets), axis=1)
    variance, share = sd[None, ..., None] ** 2, np.reshape([0.9, 0.1], (2, 1, 1, 1))
    products = (x[:, :, None] * x[:, None]).reshape(len(x), -1)
    for _ in range(100):
        squares = (y - fitted - shift) ** 2
        log_likelihood, h = memberships(
            np.log(share / np.sqrt(2 * np.pi * variance)) - squares / (2 * variance)
        )
        weight = h / variance
        gram = (weight.sum(axis=0) @ products).reshape(*fitted.shape[:2], x.shape[1], -1)
        beta = np.linalg.solve(gram, ((weight * (y - shift)).sum(axis=0) @ x)[..., None])[..., 0]
        fitted, share = beta @ x.T, h.mean(axis=-1, keepdims=True) + 1e-12
        spread = (h * (y - fitted - shift) ** 2).mean(axis=-1, keepdims=True)
        variance = np.maximum(
            spread.sum(axis=0, keepdims=True) if shared else spread / share, SIGMA_FLOOR**2
        )
    heights = log_likelihood.sum(axis=-1)
    best = np.arange(len(scores)), heights.argmax(axis=1)
    sigma = np.sqrt(variance[:, *best, 0].T)
    return Fit(beta[best], offsets[best[1]], share[1, *best, 0], sigma, h[1][best], heights[best])


def second_population_p_value(x: Array, scores: Array) -> float:
    """The likelihood ratio of the first row of scores, against the others, which have no offset.

    Standardised residuals have one distribution whatever the line, so the test is exact.
    """
    fitted, sd = least_squares(x, scores)
    residuals = (scores - fitted) / sd[:, None]
    heights = fit_em(x, residuals, np.array([1.7, 2.1, 2.7, 3.6]), shared=True).log_likelihood
    return float((heights >= heights[0]).mean())


def sample_offset(
    x: Array, y: Array, x_covariance: Array, rng: np.random.Generator, job: Job
) -> tuple[Draws, Diagnostics]:
    """Draws in the data's own units, and of each subject's probability of lying `above`."""
    back = whitening(x)
    unit = float(least_squares(x, y)[1])
    data = stan_data(x @ back, y / unit, back.T @ x_covariance @ back)
    draws, diagnostics = sample(
        PLAN, data, lambda v, _: {n: v[n] for n in (*MONITOR, "above")}, rng, job
    )
    draws["beta"] = unit * draws["beta"] @ back.T
    return draws | {n: unit * draws[n] for n in ("lift", "sigma", "sigma_above")}, diagnostics


def stan_data(x: Array, y: Array, x_covariance: Array) -> dict[str, Any]:
    """Standardised data as the program reads them."""
    covariance = x_covariance.reshape(len(x), -1)
    return {
        "subjects": len(x),
        "terms": x.shape[1],
        "x": x,
        "x_covariance": covariance,
        "y": y,
        "line_guess": np.linalg.lstsq(x, y)[0],
    }
