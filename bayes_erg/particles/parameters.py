"""The posterior of a state-space model's parameters, by SMC² and by PMMH."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, logit, logsumexp, softmax

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import ConvergenceError, InputError
from bayes_erg.particles.chains import Student, as_tree, until_converged
from bayes_erg.particles.swarm import StateSpace, Swarm, observations, offspring

CHAINS = 4
BATCH_PARTICLES = 30_000  # filters run together up to this, which fits a processor's cache
MOST_MOVES = 12
PILOT_DRAWS = 250


@dataclass(frozen=True)
class Target:
    """A model and its data. Parameters are sampled as unbounded vectors, along the last axis."""

    model: StateSpace
    data: list[Any]
    priors: Mapping[str, Any]
    particles: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        if not (self.priors and all(hasattr(prior, "logpdf") for prior in self.priors.values())):
            raise InputError("Give a prior for each parameter, such as scipy.stats.uniform(-1, 2).")

    def constrained(self, points: Array) -> tuple[dict[str, Array], Array]:
        """The parameters, and the log prior of the points, with its Jacobian."""
        values, log_prior = {}, np.zeros(points.shape[:-1])
        for (name, prior), u in zip(self.priors.items(), np.moveaxis(points, -1, 0), strict=True):
            match np.isfinite(ends := prior.support()).tolist():
                case (True, True):
                    values[name], stretch = (
                        ends[0] + np.ptp(ends) * expit(u),
                        log_expit(u) + log_expit(-u),
                    )
                case (True, False):
                    values[name], stretch = ends[0] + np.exp(u), u
                case (False, True):
                    values[name], stretch = ends[1] - np.exp(u), u
                case _:
                    values[name], stretch = u.copy(), 0
            log_prior += prior.logpdf(values[name]) + stretch
        return values, np.where(np.isfinite(log_prior), log_prior, -np.inf)

    def from_prior(self, count: int) -> Array:
        columns = []
        for prior in self.priors.values():
            x, (low, high) = prior.rvs(count, random_state=self.rng), prior.support()
            if np.isfinite([low, high]).all():
                columns.append(logit((x - low) / (high - low)).clip(-35, 35))
            elif np.isfinite([low, high]).any():
                columns.append(np.log(np.minimum(x - low, high - x) + 1e-300))
            else:
                columns.append(x)
        return np.column_stack(columns)

    def filtered(self, points: Array, steps: int) -> tuple[Swarm, Array]:
        """A filter for each point, after this many observations; and the points' log priors."""
        values, log_prior = self.constrained(points)
        parameters = {name: column[:, None] for name, column in values.items()}
        swarm = Swarm(self.model, parameters, (len(points), self.particles), self.rng)
        for y in self.data[:steps]:
            swarm.advance(y)
        return swarm, log_prior

    def log_posterior(self, points: Array) -> Array:
        """One noisy but unbiased estimate for each point."""
        batches = np.array_split(
            points, min(len(points), 1 + len(points) * self.particles // BATCH_PARTICLES)
        )
        runs = (self.filtered(batch, len(self.data)) for batch in batches)
        return np.concatenate([swarm.log_likelihood + log_prior for swarm, log_prior in runs])


@np.errstate(all="ignore")  # a proposal far in a tail may overflow, and is then rejected
def smc2(
    model: StateSpace,
    data: ArrayLike,
    priors: Mapping[str, Any],
    *,
    draws: int = 1000,
    particles: int = 100,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample the posterior of a state-space model's parameters by SMC².

    A population of parameter values, each with its own filter, is carried through the data.

    Parameters
    ----------
    model : StateSpace
        How the hidden state moves, and how it is observed.
    data : array
        A row for each time. A row of NaN is skipped.
    priors : dict
        A frozen SciPy distribution for each parameter, such as ``{"rho": stats.uniform(-1, 2)}``.
    draws : int
        The size of the population, at least 20 for each parameter.
    particles : int
        How many each filter has. If moves are seldom accepted, the run is repeated with more.
    seed : int or numpy.random.Generator, optional
        Makes the result repeatable.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has the population as one chain, so R-hat does not apply, and has
        the `log_evidence` among its attributes.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> from bayes_erg.particles import StateSpace, normal_log_density, smc2
    >>> model = StateSpace(
    ...     initial=lambda rng, shape, p: rng.standard_normal(shape),
    ...     step=lambda rng, x, t, p: p.rho * x + rng.standard_normal(x.shape),
    ...     observe=lambda y, x, t, p: normal_log_density(y, x, 1),
    ... )
    >>> data = 2 * np.sin(np.arange(1, 26) / 2)
    >>> tree = smc2(model, data, {"rho": stats.uniform(-1, 2)}, seed=1)
    >>> print(f"{tree['posterior']['rho'].mean().item():.1f}")
    0.7
    """
    target = Target(model, observations(data), priors, particles, np.random.default_rng(seed))
    target, points, log_evidence = _populate(target, draws)
    values = target.constrained(points[None])[0]
    return as_tree(values, log_evidence=log_evidence, particles=target.particles)


@np.errstate(all="ignore")
def pmmh(
    model: StateSpace,
    data: ArrayLike,
    priors: Mapping[str, Any],
    *,
    draws: int = 500,
    particles: int | None = None,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample a state-space model's parameters by particle marginal Metropolis-Hastings.

    It is exact for any number of particles. A short SMC² run is the warm-up. Most proposals then
    come from a Student t fitted to it; they do not depend on the chains, so their filters run
    together. Every 25th is a random walk.

    Parameters
    ----------
    model : StateSpace
        How the hidden state moves, and how it is observed.
    data : array
        A row for each time. A row of NaN is skipped.
    priors : dict
        A frozen SciPy distribution for each parameter, such as ``{"rho": stats.uniform(-1, 2)}``.
    draws : int
        How many each of four chains takes. As many again are added until the chains converge.
    particles : int, optional
        How many each filter has. By default, enough for the log-likelihood's noise to be about 0.7.
    seed : int or numpy.random.Generator, optional
        Makes the result repeatable.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has each parameter's draws. Its attributes have the `acceptance`
        rate and the measures of convergence.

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
    rng = np.random.default_rng(seed)
    target = Target(model, observations(data), priors, particles or 50, rng)
    target, pilot, _ = _populate(target, PILOT_DRAWS)
    proposal = Student.of(pilot)
    if particles is None:
        noise = target.log_posterior(np.tile(proposal.mean, (50, 1))).var()
        particles = int(np.clip(2 * noise * target.particles, 50, 20_000))
    target = replace(target, particles=particles)
    current = pilot[rng.choice(len(pilot), CHAINS, replace=False)]
    height = target.log_posterior(current)  # never estimated again: that keeps the chains exact

    def accept(points: Array, heights: Array, log_ratio: Array) -> None:
        moves = rng.standard_exponential(CHAINS) > height - heights - log_ratio
        current[moves], height[moves] = points[moves], heights[moves]

    def more(count: int = draws) -> Array:
        points = proposal.draw((count, CHAINS), rng)
        heights = target.log_posterior(points.reshape(count * CHAINS, -1)).reshape(count, CHAINS)
        densities, chain = proposal.log_density(points), []
        for k in range(count):
            accept(points[k], heights[k], proposal.log_density(current) - densities[k])
            if k % 25 == 24:
                walked = current + (proposal.draw((CHAINS,), rng) - proposal.mean) / np.sqrt(
                    len(priors)
                )
                accept(walked, target.log_posterior(walked), np.zeros(CHAINS))
            chain.append(current.copy())
        return np.stack(chain, axis=1)

    proposal = Student.of(np.vstack([pilot, *more(100)]))
    chains, facts = until_converged(more, "Raise particles= or draws=, or narrow the priors.")
    accepted = float(np.diff(chains, axis=1).any(axis=2).mean())
    return as_tree(target.constrained(chains)[0], particles=particles, acceptance=accepted, **facts)


def _populate(target: Target, draws: int) -> tuple[Target, Array, float]:
    """SMC², with more particles if it must."""
    if draws < 20 * len(target.priors):
        raise InputError(f"draws must be at least {20 * len(target.priors)}.")
    for _ in range(3):
        if found := _smc2(target, draws):
            return target, *found
        target = replace(target, particles=4 * target.particles)
    raise ConvergenceError(
        "The parameters' population collapsed, so no result is given. Check that the model can "
        "produce the data; or raise particles=, narrow the priors, or give the model a guide."
    )


def _smc2(target: Target, draws: int) -> tuple[Array, float] | None:
    rng, points, everyone = target.rng, target.from_prior(draws), np.arange(draws)
    swarm, log_prior = target.filtered(points, 0)
    settled, log_evidence = (
        swarm.log_likelihood,
        0.0,
    )  # each likelihood when weights were last equal
    for steps, y in enumerate(target.data, 1):
        swarm.advance(y)
        gains = swarm.log_likelihood - settled
        weight = softmax(gains)
        if weight @ weight < 2 / draws and steps < len(target.data):
            continue
        log_evidence += logsumexp(gains) - np.log(draws)
        if weight @ weight > 1 / (len(target.priors) + 2) or log_evidence < -1e100:
            return None
        proposal, parents = Student.of(points, weight), offspring(weight[None], rng, True)
        points, log_prior = points[parents], log_prior[parents]
        swarm.replace(everyone, swarm, parents)
        moved = np.zeros(draws, dtype=bool)
        for _ in range(MOST_MOVES):
            new = proposal.draw((draws,), rng)
            rival, new_prior = target.filtered(new, steps)
            gain = rival.log_likelihood + new_prior - proposal.log_density(new)
            gain -= swarm.log_likelihood + log_prior - proposal.log_density(points)
            rows = np.flatnonzero(rng.standard_exponential(draws) > -gain)
            points[rows], log_prior[rows], moved[rows] = new[rows], new_prior[rows], True
            swarm.replace(rows, rival, rows)
            if moved.mean() > 0.6:
                break
        if moved.mean() < 0.4:
            return None
        settled = swarm.log_likelihood
    return points, float(log_evidence)
