"""The particle filter, with Chan and Lai's standard error."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.particles.swarm import IMPOSSIBLE, History, StateSpace, Swarm, observations

FEWEST_ANCESTORS = 30
FEWEST_EFFECTIVE = 50  # particles, of a filter at any step; with fewer its bias rivals its error
FEWEST_FOR_ESTIMATE = 20  # with fewer, the bias is also a fair part of the state's own SD
# A run that misses the heaviest weights seems to have more particles that count, and is biased
# most. So a run is aimed well above the limit, where luck seldom decides.
AMPLE_EFFECTIVE = 3 * FEWEST_EFFECTIVE
MOST_WORK, MOST_HELD = 200_000_000, 20_000_000  # values of the state: in all, and at one time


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
    filters, particles : int
        How many independent filters were run, and how many particles each had in the end.
    quantiles : array
        Those that were asked for, shaped (time, ..., quantile).
    collapsed : array
        The steps, counting from 0, at which the weights fell on too few particles. Errors are NaN
        from there until the filters have forgotten it. Estimates are NaN too if under 20 counted.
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
    particles: int
    quantiles: Array
    collapsed: np.ndarray


def particle_filter(
    model: StateSpace,
    data: ArrayLike,
    parameters: Mapping[str, Any] | None = None,
    *,
    particles: int = 2000,
    smooth: bool = False,
    filters: int = 8,
    statistic: Callable[[Array], Array] | None = None,
    quantiles: Sequence[float] = (),
    seed: int | np.random.Generator | None = None,
) -> Filtered:
    """Estimate a hidden state over time, with a bootstrap filter or the model's guide.

    The standard error comes from one run, by grouping particles under their first ancestors.
    When too few of those survive it would be far too small, and independent filters take over.
    If an observation is so surprising that few particles explain it, the particles are multiplied;
    where that is not enough, the step's interval is left blank, and a warning names it.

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
        NaN, and the particles are never multiplied.
    statistic : callable, optional
        A function of the states, such as ``lambda x: x > 0``, to estimate in their place.
    quantiles : list of float
        Probabilities, such as ``(0.025, 0.975)``, at which to give the state's own quantiles.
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
    if not all(0 <= share <= 1 for share in quantiles):
        raise InputError(f"Quantiles must lie from 0 to 1, and {tuple(quantiles)} do not.")

    def run(count: int, size: int) -> _Run:
        swarm = Swarm(model, parameters or {}, (count, size), rng, systematic=count > 1)
        return _run(swarm, rows, smooth, statistic, quantiles)

    found = run(1, particles)
    ancestors = found.ancestors
    is_thin = ancestors.min() < FEWEST_ANCESTORS or found.effective.min() < AMPLE_EFFECTIVE
    if is_thin and filters > 1:
        found = run(filters, particles)
        while (wanted := _wanted(found, particles, smooth)) > particles:
            found = run(filters, particles := wanted)
        se, freedom = found.mean.std(axis=-1, ddof=1) / np.sqrt(filters), np.array(filters - 1)
        with np.errstate(over="ignore"):  # of a filter that lost every particle
            likelihood_se = found.log_likelihood.std(ddof=1) / np.sqrt(filters)
    else:
        freedom = ancestors.reshape(-1, *[1] * (found.mean.ndim - 2))
        se = np.where(freedom < FEWEST_ANCESTORS, np.nan, np.sqrt(found.error))
        # Lee and Whiteley's estimate of the likelihood's relative variance.
        relative = 1 - (1 - 1 / ancestors[-1]) * (particles / (particles - 1)) ** found.generations
        enough = ancestors[-1] >= FEWEST_ANCESTORS
        likelihood_se = np.sqrt(max(relative, 1 / particles)) if enough else np.nan
    if found.log_likelihood.max() < IMPOSSIBLE / 2:
        raise InputError(
            f"At row {found.first_impossible} of the data, counting from 0, every particle of a "
            "filter had a density of zero or NaN. Check observe, and the data."
        )
    mean, sd = found.mean.mean(axis=-1), np.sqrt(found.variance.mean(axis=-1))
    limits = found.quantiles.mean(axis=-2)
    if len(collapsed := found.collapsed):
        se[_remembering(collapsed, se, smooth)], likelihood_se = np.nan, np.nan
        lost = collapsed[found.effective[collapsed] < FEWEST_FOR_ESTIMATE]
        mean[lost] = sd[lost] = limits[lost] = np.nan
        warnings.warn(
            f"At step {', '.join(map(str, collapsed[:20]))}, counting from 0, too few of "
            f"{particles:,} particles explain the observation, so the intervals are blank. Check "
            "the data there, raise particles=, or give the model a guide or heavier-tailed errors.",
            stacklevel=2,
        )
    half = stdtrit(freedom, 0.975) * se
    return Filtered(
        mean=mean,
        sd=sd,
        se=se,
        lower=mean - half,
        upper=mean + half,
        log_likelihood=float(logsumexp(found.log_likelihood) - np.log(len(found.log_likelihood))),
        log_likelihood_se=float(likelihood_se),
        ancestors=ancestors,
        filters=len(found.log_likelihood),
        particles=particles,
        quantiles=limits,
        collapsed=collapsed,
    )


def _wanted(found: "_Run", particles: int, smooth: bool) -> int:
    """The particles that the collapsed steps need, leaving out any step that is beyond reach."""
    steps = len(found.effective)
    held = 3 + smooth * steps  # copies of the states: a few for a step, and any history
    most = int(min(MOST_WORK / steps, MOST_HELD / held) * particles / found.values)
    cost = particles / found.effective[found.collapsed]  # of each particle that counts
    return min(int(AMPLE_EFFECTIVE * cost[FEWEST_EFFECTIVE * cost < most].max(initial=0)), most)


def _remembering(collapsed: np.ndarray, se: Array, smooth: bool) -> np.ndarray:
    """The steps that a collapse still biases.

    Its bias fades as fast as the spread that it puts between the filters, but starts some times
    larger. So it is given three times as long as that spread takes to come near the usual one.
    """
    se = np.nan_to_num(se.reshape(len(se), -1), nan=np.inf)
    is_wide = (se > 3 * np.quantile(se, 0.25, axis=0, method="lower")).any(axis=1)
    blank = np.zeros(len(se), bool)
    for step in collapsed:
        after, before = (
            3 * (1 + np.append(side, False).argmin())
            for side in (is_wide[step + 1 :], is_wide[:step][::-1])
        )
        blank[max(0, step - smooth * before) : step + after] = True
    return blank


class _Run(NamedTuple):
    """Summaries by time and filter. `error` and `ancestors` are known only of a lone filter."""

    mean: Array
    variance: Array
    quantiles: Array
    error: Array
    ancestors: Array
    effective: Array
    collapsed: np.ndarray
    log_likelihood: Array
    generations: int
    values: int
    first_impossible: int | None


def _run(
    swarm: Swarm,
    data: list[Any],
    smooth: bool,
    statistic: Callable[[Array], Array] | None,
    quantiles: Sequence[float],
) -> _Run:
    lineage, rows, alone = _Lineage(swarm.weight.size), [], len(swarm.weight) == 1

    limits: list[Array] = []
    effective: list[Array] = []

    def summarise(states: Array) -> None:
        x = states if statistic is None else np.asarray(statistic(states), dtype=float)
        weight = swarm.weight / swarm.total[:, None]
        mean = np.vecdot(weight, x)
        centred = x - mean[..., None]
        weighted = weight * centred
        errors = lineage.spread(weighted[..., 0, :], weight[0]) if alone else (0, 0)
        rows.append((mean, np.vecdot(weighted, centred), *errors))
        if len(quantiles):
            weights = np.broadcast_to(weight, x.shape)
            limits.append(np.quantile(x, quantiles, -1, method="inverted_cdf", weights=weights))

    if smooth:
        history = History(swarm, data)
        for parents in history.parents if alone else ():
            lineage.follow(parents)
        for x in history.paths(np.arange(swarm.weight.size).reshape(swarm.weight.shape)):
            summarise(x)
        effective = history.effective
    for y in () if smooth else data:
        parents = swarm.advance(y)
        lineage.follow(parents if alone else None)
        summarise(swarm.x)
        effective.append(swarm.effective.copy())
    mean, variance, error, ancestors = (np.array(column) for column in zip(*rows, strict=True))
    least = np.min(effective, axis=1)
    if swarm.first_impossible is not None:  # that filter's weights are all equal from then on
        least[swarm.first_impossible :] = 1
    return _Run(
        mean,
        variance,
        np.moveaxis(np.array(limits), 1, -1) if limits else np.empty((*mean.shape, 0)),
        error,
        ancestors,
        least,
        np.flatnonzero(least < min(FEWEST_EFFECTIVE, swarm.weight.shape[1] / 5)),
        swarm.log_likelihood,
        lineage.generations,
        swarm.x.size,
        swarm.first_impossible,
    )


class _Lineage:
    """Parents come in order, so the descendants of each first ancestor stay side by side."""

    def __init__(self, size: int) -> None:
        self.edges, self.generations = np.arange(size + 1), 1

    def follow(self, parents: np.ndarray | None) -> None:
        if parents is not None:
            edges = parents.searchsorted(self.edges)
            self.edges = edges[np.concatenate([edges[:-1] < edges[1:], [True]])]
            self.generations += 1

    def spread(self, weighted: Array, weight: Array) -> tuple[Array, Any]:
        """Chan and Lai's squared error, and the effective number of families."""
        starts = self.edges[:-1]
        sums, shares = np.add.reduceat(weighted, starts, axis=-1), np.add.reduceat(weight, starts)
        return np.vecdot(sums, sums), 1 / (shares @ shares)
