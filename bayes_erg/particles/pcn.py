"""The preconditioned Crank-Nicolson sampler, for a Gaussian prior of any dimension."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import expit

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.particles.chains import as_tree, until_converged

CHAINS = 8
ACCEPTANCE = 0.3


def pcn(
    negative_log_likelihood: Callable[[Array], Array],
    prior_sd: ArrayLike,
    *,
    truncation: ArrayLike | None = None,
    draws: int = 500,
    thin: int = 10,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample coefficients whose priors are independent, and normal about zero.

    This is the preconditioned Crank-Nicolson sampler. Its proposals keep the prior, so acceptance
    depends on the likelihood alone, and does not fall as terms are added. The step is tuned during
    a warm-up as long as one run.

    Parameters
    ----------
    negative_log_likelihood : callable
        Takes coefficients shaped (chain, term), and gives one number a chain.
    prior_sd : array
        Each coefficient's prior standard deviation, such as from `field_basis`.
    truncation : array, optional
        The prior probabilities, or any multiple of them, that only the first 1, 2, 3 and so on of
        the terms are there. The data then choose how many; by default all are.
    draws : int
        How many each of eight chains keeps. As many again are added until the chains converge.
    thin : int
        How many steps to take for each draw that is kept.
    seed : int or numpy.random.Generator, optional
        Makes the result repeatable.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has the `coefficients`. Its attributes have the tuned `step`, the
        `acceptance` rate and the measures of convergence. With a truncation it also has the number
        of `terms`, beyond which the coefficients are 0.

    Examples
    --------
    With a standard normal prior, a measurement of 1 ± 0.5 gives a posterior mean of 0.8:

    >>> from bayes_erg.particles import pcn
    >>> tree = pcn(lambda u: ((u[:, 0] - 1) / 0.5) ** 2 / 2, prior_sd=[1], seed=1)
    >>> print(f"{tree['posterior']['coefficients'].mean().item():.1f}")
    0.8
    """
    rng, sd = np.random.default_rng(seed), np.atleast_1d(np.asarray(prior_sd, dtype=float))
    log_prior, order = _log_prior(truncation, len(sd)), np.arange(len(sd))
    current = sd * rng.standard_normal((CHAINS, len(sd)))
    terms = rng.choice(len(log_prior), CHAINS, p=np.exp(log_prior))

    def cost_of(values: Array, terms: np.ndarray) -> Array:
        return negative_log_likelihood(
            values if truncation is None else values * (order < terms[:, None])
        )

    cost = np.array(cost_of(current, terms), dtype=float)
    if cost.shape != (CHAINS,) or np.isnan(cost).any():
        raise InputError("The likelihood must give one number for each row of coefficients.")

    def step(size: float) -> float:
        new = np.sqrt(1 - size**2) * current + size * sd * rng.standard_normal(current.shape)
        new_cost = cost_of(new, terms)
        moves = new_cost < cost + rng.standard_exponential(CHAINS)
        current[moves], cost[moves] = new[moves], new_cost[moves]
        if truncation is not None:
            truncate()
        return moves.sum() / CHAINS

    def truncate() -> None:
        """Draw the unused terms afresh from their prior, and propose to use more or fewer."""
        np.copyto(current, sd * rng.standard_normal(current.shape), where=order >= terms[:, None])
        jump = rng.geometric(rng.choice([0.7, min(1, 4 / len(sd))]), CHAINS)
        new = (terms + jump * rng.choice([-1, 1], CHAINS)).clip(0, len(sd) + 1)
        new_cost = cost_of(current, new)
        moves = new_cost - log_prior[new] < cost - log_prior[terms] + rng.standard_exponential(
            CHAINS
        )
        terms[moves], cost[moves] = new[moves], new_cost[moves]

    tuning, rates = 0.0, []
    for k in range(draws * thin):
        tuning += (step(expit(tuning)) - ACCEPTANCE) / np.sqrt(k + 1)

    def more() -> Array:
        kept = []
        for _ in range(draws):
            rates.append(sum(step(expit(tuning)) for _ in range(thin)) / thin)
            kept.append(np.column_stack([current, terms]))
        return np.stack(kept, axis=1)

    chains, facts = until_converged(more, "Raise thin=.")
    found = {"coefficients": chains[..., :-1] * (order < chains[..., -1:])}
    if truncation is not None:
        found["terms"] = chains[..., -1].astype(int)
    return as_tree(found, step=expit(tuning), acceptance=np.mean(rates), **facts)


def _log_prior(truncation: ArrayLike | None, most: int) -> Array:
    """Of each number of terms, from none to one too many."""
    weights = np.eye(1, most, most - 1)[0] if truncation is None else np.asarray(truncation, float)
    if weights.shape != (most,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(f"truncation needs a probability for each of the {most} terms.")
    with np.errstate(divide="ignore"):
        return np.log(np.r_[0, weights / weights.sum(), 0])


def field_basis(x: ArrayLike, terms: int, decay: float = 1.5) -> tuple[Array, Array]:
    """Write a smooth random function on [0, 1] as a sum of cosines, for `pcn` to sample.

    Parameters
    ----------
    x : array
        The places, from 0 to 1, at which the function is wanted.
    terms : int
        How many cosines to use.
    decay : float
        The k-th cosine has the prior SD k to the power of minus this. Higher is smoother.

    Returns
    -------
    cosines : array
        Shaped (term, place). The function is ``coefficients @ cosines``.
    prior_sd : array
        Each coefficient's prior standard deviation.

    Examples
    --------
    >>> from bayes_erg.particles import field_basis
    >>> cosines, prior_sd = field_basis([0, 0.5, 1], terms=4, decay=1)
    >>> cosines.shape, prior_sd.round(2).tolist()
    ((4, 3), [1.0, 0.5, 0.33, 0.25])
    """
    order = np.arange(terms)
    cosines = (
        np.cos(np.pi * np.outer(order, np.asarray(x))) * np.where(order, np.sqrt(2), 1)[:, None]
    )
    return cosines, (1.0 + order) ** -decay
