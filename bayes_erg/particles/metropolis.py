"""Particle marginal Metropolis-Hastings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayes_erg.core.arrays import Array
from bayes_erg.particles.chains import WARY_DF, Student
from bayes_erg.particles.population import warmed_up
from bayes_erg.particles.swarm import StateSpace
from bayes_erg.particles.target import Target, Walkers

CHAINS = 4
WALK_EVERY = 25


@np.errstate(all="ignore")
def pmmh(
    model: StateSpace,
    data: ArrayLike,
    priors: Mapping[str, Any],
    *,
    draws: int = 500,
    particles: int | None = None,
    paths: bool = True,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample a state-space model's parameters and states by particle marginal Metropolis-Hastings.

    It is exact for any number of particles. A short SMC² run is the warm-up. Most proposals then
    come from a Student t fitted to it; they do not depend on the chains, so their filters run
    together. Every 25th is a random walk.

    Parameters
    ----------
    model, data, priors, paths, seed
        As for `smc2`.
    draws : int
        How many each of four chains takes. As many again are added until the chains converge.
    particles : int, optional
        How many each filter has. By default, enough for the log-likelihood's noise to be about 0.7.
        There are more in the posterior's tails, if those need them.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has each parameter's draws. Its attributes have the `acceptance`
        rate and the measures of convergence. Its group `states` has the paths, as `x`.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> from bayes_erg.particles import StateSpace, normal_log_density, pmmh
    >>> model = StateSpace(
    ...     initial=lambda rng, shape, p: rng.standard_normal(shape),
    ...     step=lambda rng, x, t, p: p.rho * x + rng.standard_normal(x.shape),
    ...     observe=lambda y, x, t, p: normal_log_density(y, x, 1),
    ... )
    >>> data = 2 * np.sin(np.arange(1, 26) / 2)
    >>> tree = pmmh(model, data, {"rho": stats.uniform(-1, 2)}, seed=1)
    >>> print(f"{tree['posterior']['rho'].mean().item():.1f}")
    0.7
    """
    target, pilot = warmed_up(model, data, priors, particles, paths, np.random.default_rng(seed))
    return target.sampled(pilot, partial(_Chains, draws=draws))


class _Chains:
    """Chains that start among a pilot's draws. The proposal is fitted to those and a short run."""

    def __init__(self, target: Target, pilot: Array, draws: int) -> None:
        self.target, self.draws, self.proposal = target, draws, Student.of(pilot, df=WARY_DF)
        self.walkers = Walkers(target, target.rng.choice(pilot, CHAINS, replace=False))
        self.paths: list[Array] = []
        self.proposal = Student.of(np.vstack([pilot, *self.more(100)]), df=WARY_DF)
        self.paths.clear()

    def more(self, count: int | None = None) -> Array:
        target, walkers, proposal, kept = self.target, self.walkers, self.proposal, []
        points = proposal.draw((count or self.draws, CHAINS), target.rng)
        for k, offered in enumerate(zip(points, *target.evaluate(points), strict=True), 1):
            walkers.offer(offered[0], offered[1], offered[2], proposal)
            if k % WALK_EVERY == 0:
                step = proposal.draw((CHAINS,), target.rng) - proposal.mean
                walked = walkers.points + step / np.sqrt(step.shape[1])
                walkers.offer(walked, *target.evaluate(walked))
            kept.append((walkers.points.copy(), walkers.paths.copy()))
        chains, paths = (np.stack(column, axis=1) for column in zip(*kept, strict=True))
        self.paths.append(paths)
        return chains

    def finished(self, tree: xr.DataTree) -> xr.DataTree:
        draws = next(iter(tree["posterior"].data_vars.values())).to_numpy()
        tree["posterior"].attrs["acceptance"] = float((np.diff(draws) != 0).mean())
        return tree
