"""SMC²: a population of parameters, each with its own filter, carried through the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import ConvergenceError, InputError
from bayes_erg.particles.chains import WARY_DF, Student
from bayes_erg.particles.swarm import StateSpace, observations, offspring
from bayes_erg.particles.target import TAIL_NOISE, Target, Walkers

MOST_MOVES = 12
PILOT_DRAWS = 250
PATH_FILTERS = 3


@np.errstate(all="ignore")  # a proposal far in a tail may overflow, and is then rejected
def smc2(
    model: StateSpace,
    data: ArrayLike,
    priors: Mapping[str, Any],
    *,
    draws: int = 1000,
    particles: int = 100,
    paths: bool = True,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample the posterior of a state-space model's parameters and states by SMC².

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
        How many each filter has. The run is repeated with more if moves are seldom accepted. If
        they are too few for the posterior's tails, the population is moved on with more there.
    paths : bool
        Whether to draw a path of the states with each draw of the parameters.
    seed : int or numpy.random.Generator, optional
        Makes the result repeatable.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has the population as one chain, so R-hat does not apply, and has
        the `log_evidence` among its attributes. Its group `states` has the paths, as `x`.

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
    rng = np.random.default_rng(seed)
    target = Target(model, observations(data), priors, particles, rng, paths)
    target, points, log_evidence = _populate(target, draws)
    drawn, suited = points[:, :0], target.suited_to_tails(points, TAIL_NOISE)
    if paths and suited is target:
        # The population's filters keep no history. Of several new ones, the likelier counts more.
        heights, found = target.evaluate(np.tile(points, (PATH_FILTERS, 1, 1)))
        drawn = found[(heights + rng.gumbel(size=heights.shape)).argmax(axis=0), range(draws)]
    while suited is not target:
        target, walkers = suited, Walkers(suited, points)
        for _ in range(MOST_MOVES):
            proposal = Student.of(walkers.points, df=WARY_DF)
            new = proposal.draw((draws,), rng)
            walkers.offer(new, *target.evaluate(new), proposal)
        points, drawn = walkers.points, walkers.paths
        suited = target.suited_to_tails(points)
    return target.as_tree(points[None], drawn[None], log_evidence=log_evidence)


def warmed_up(
    model: StateSpace,
    data: ArrayLike,
    priors: Mapping[str, Any],
    particles: int | None,
    paths: bool,
    rng: np.random.Generator,
) -> tuple[Target, Array]:
    """For another sampler: a target with enough particles, and rough draws from a short SMC²."""
    target = Target(model, observations(data), priors, particles or 50, rng, paths)
    target, pilot, _ = _populate(target, max(PILOT_DRAWS, 20 * len(priors)))
    target = replace(target, particles=particles) if particles else target.suited_to_centre(pilot)
    return target.suited_to_tails(pilot, TAIL_NOISE), pilot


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
    settled, log_evidence = swarm.log_likelihood, 0.0  # as they were when weights were last equal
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
