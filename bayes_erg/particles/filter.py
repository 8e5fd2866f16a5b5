"""The particle filter, with Chan and Lai's standard error."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.particles.swarm import IMPOSSIBLE, StateSpace, Swarm, observations, run_with_paths

FEWEST_ANCESTORS = 30


@dataclass(frozen=True)
class Filtered:
    """What `particle_filter` gives.

    Attributes
    ----------
    mean : array
        The state's estimated mean, shaped (time, ...).
    sd : array
        How uncertain the state itself is. More particles do not shrink this.
    se, lower, upper : array
        The Monte Carlo error of `mean`, and its 95% interval. More particles do shrink these.
    log_likelihood, log_likelihood_se : float
        The log-likelihood of all the data, and its Monte Carlo error.
    ancestors : array
        The effective number of first-generation particles that have descendants at each time.
    filters : int
        How many independent filters were run.
    """

    mean: Array
    sd: Array
    se: Array
    lower: Array
    upper: Array
    log_likelihood: float
    log_likelihood_se: float
    ancestors: Array
    filters: int


def particle_filter(
    model: StateSpace,
    data: ArrayLike,
    parameters: Mapping[str, Any] | None = None,
    *,
    particles: int = 2000,
    smooth: bool = False,
    filters: int = 8,
    seed: int | np.random.Generator | None = None,
) -> Filtered:
    """Estimate a hidden state over time, with a bootstrap filter or the model's guide.

    The standard error comes from one run, by grouping particles under their first ancestors.
    When too few of those survive it would be far too small, and independent filters take over.

    Parameters
    ----------
    model : StateSpace
        How the hidden state moves, and how it is observed.
    data : array
        A row for each time. A row of NaN is skipped.
    parameters : dict, optional
        The values that the model's functions read as attributes of `p`.
    particles : int
        How many particles each filter has.
    smooth : bool
        Whether to estimate each state from all the data, and not only from the data so far.
    filters : int
        How many independent filters to run if the ancestors die out. With 1, the errors are then
        NaN.
    seed : int or numpy.random.Generator, optional
        Makes the result repeatable.

    Returns
    -------
    Filtered
        The state's mean and SD at each time, and the log-likelihood, with their Monte Carlo errors.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.particles import StateSpace, normal_log_density, particle_filter
    >>> model = StateSpace(
    ...     initial=lambda rng, shape, p: rng.standard_normal(shape),
    ...     step=lambda rng, x, t, p: p.rho * x + rng.standard_normal(x.shape),
    ...     observe=lambda y, x, t, p: normal_log_density(y, x, 1),
    ... )
    >>> data = 2 * np.sin(np.arange(1, 26) / 2)
    >>> found = particle_filter(model, data, {"rho": 0.9}, seed=1)
    >>> print(f"The last state is {found.mean[-1]:.1f}, with an SD of {found.sd[-1]:.1f}")
    The last state is -0.5, with an SD of 0.8
    """
    rng, rows = np.random.default_rng(seed), observations(data)
    swarm = Swarm(model, parameters or {}, (1, particles), rng, systematic=False)
    mean, variance, error, ancestors, generations = _run(swarm, rows, smooth, families=True)
    log_likelihood, freedom = swarm.log_likelihood, ancestors.reshape(-1, *[1] * (mean.ndim - 2))
    if log_likelihood[0] < IMPOSSIBLE / 2:
        raise InputError(
            "Every particle had a density of zero or NaN. Check observe, and the data."
        )
    # Lee and Whiteley's estimate of the likelihood's relative variance.
    relative = 1 - (1 - 1 / ancestors[-1]) * (particles / (particles - 1)) ** generations
    se, likelihood_se = np.sqrt(error), np.sqrt(max(relative, 1 / particles))
    if ancestors.min() < FEWEST_ANCESTORS and filters > 1:
        others = Swarm(model, parameters or {}, (filters - 1, particles), rng)
        more = _run(others, rows, smooth, families=False)
        mean, variance = (
            np.concatenate(pair, axis=-1) for pair in zip((mean, variance), more, strict=False)
        )
        log_likelihood = np.r_[log_likelihood, others.log_likelihood]
        se, freedom = mean.std(axis=-1, ddof=1) / np.sqrt(filters), np.array(filters - 1)
        likelihood_se = log_likelihood.std(ddof=1) / np.sqrt(filters)
    elif ancestors.min() < FEWEST_ANCESTORS:
        se = np.where(freedom < FEWEST_ANCESTORS, np.nan, se)
        likelihood_se = np.nan if ancestors[-1] < FEWEST_ANCESTORS else likelihood_se
    centre, half = mean.mean(axis=-1), stdtrit(freedom, 0.975) * se
    return Filtered(
        centre,
        np.sqrt(variance.mean(axis=-1)),
        se,
        centre - half,
        centre + half,
        float(logsumexp(log_likelihood) - np.log(len(log_likelihood))),
        float(likelihood_se),
        ancestors,
        len(log_likelihood),
    )


def _run(swarm: Swarm, data: list[Any], smooth: bool, *, families: bool) -> tuple[Any, ...]:
    """Means and variances by filter; and for one filter, its squared errors and its ancestry."""
    lineage, rows = _Lineage(swarm.weight.size), []

    def summarise(x: Array) -> None:
        weight = swarm.weight / swarm.total[:, None]
        mean = np.vecdot(weight, x)
        centred = x - mean[..., None]
        weighted = weight * centred
        errors = lineage.spread(weighted[..., 0, :], weight[0]) if families else (0, 0)
        rows.append((mean, np.vecdot(weighted, centred), *errors))

    if smooth:
        paths, history = run_with_paths(swarm, data)
        for parents in history if families else ():
            lineage.follow(parents)
        for x in paths:
            summarise(x)
    for y in () if smooth else data:
        parents = swarm.advance(y)
        lineage.follow(parents if families else None)
        summarise(swarm.x)
    return *(np.array(column) for column in zip(*rows, strict=True)), lineage.generations


class _Lineage:
    """Parents come in order, so the descendants of each first ancestor stay side by side."""

    def __init__(self, size: int) -> None:
        self.starts, self.generations = np.arange(size), 1

    def follow(self, parents: np.ndarray | None) -> None:
        if parents is not None:
            starts = np.searchsorted(parents, self.starts)
            self.starts = starts[starts < np.append(starts[1:], len(parents))]
            self.generations += 1

    def spread(self, weighted: Array, weight: Array) -> tuple[Array, Any]:
        """Chan and Lai's squared error, and the effective number of families."""
        sums, shares = (np.add.reduceat(v, self.starts, axis=-1) for v in (weighted, weight))
        return np.vecdot(sums, sums), 1 / (shares @ shares)
