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
    draws: int = 500,
    thin: int = 10,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample `coefficients` whose priors are independent, and normal about zero.

    Proposals keep the prior, so acceptance depends on the likelihood alone, and does not fall as
    terms are added. The step is tuned during a warm-up as long as one run.

    Args:
        negative_log_likelihood: Takes coefficients shaped (chain, term), and gives one a chain.
        prior_sd: Each coefficient's standard deviation, such as from `field_basis`.
        draws: For each of eight chains, added again until they converge.
        thin: Steps between the draws that are kept.
    """
    rng, sd = np.random.default_rng(seed), np.atleast_1d(np.asarray(prior_sd, dtype=float))
    current = sd * rng.standard_normal((CHAINS, len(sd)))
    cost = np.array(negative_log_likelihood(current), dtype=float)
    if cost.shape != (CHAINS,) or np.isnan(cost).any():
        raise InputError("The likelihood must give one number for each row of coefficients.")

    def step(size: float) -> float:
        new = np.sqrt(1 - size**2) * current + size * sd * rng.standard_normal(current.shape)
        new_cost = negative_log_likelihood(new)
        moves = new_cost < cost + rng.standard_exponential(CHAINS)
        current[moves], cost[moves] = new[moves], new_cost[moves]
        return moves.sum() / CHAINS

    tuning, rates = 0.0, []
    for k in range(draws * thin):
        tuning += (step(expit(tuning)) - ACCEPTANCE) / np.sqrt(k + 1)

    def more() -> Array:
        kept = []
        for _ in range(draws):
            rates.append(sum(step(expit(tuning)) for _ in range(thin)) / thin)
            kept.append(current.copy())
        return np.stack(kept, axis=1)

    chains, facts = until_converged(more, "Raise thin=.")
    return as_tree({"coefficients": chains}, step=expit(tuning), acceptance=np.mean(rates), **facts)


def field_basis(x: ArrayLike, terms: int, decay: float = 1.5) -> tuple[Array, Array]:
    """A truncated Gaussian field on [0, 1]: its cosines at `x`, a row each, and their prior sds.

    The field is `coefficients @ cosines`. A higher `decay` makes it smoother.
    """
    order = np.arange(terms)
    cosines = (
        np.cos(np.pi * np.outer(order, np.asarray(x))) * np.where(order, np.sqrt(2), 1)[:, None]
    )
    return cosines, (1.0 + order) ** -decay
