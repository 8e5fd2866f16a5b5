"""A state-space model, and many particle filters of it that step together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError

MOST_VALUES = 200_000_000
IMPOSSIBLE = -1e300  # stands for the log of zero, with which weights would become NaN


@dataclass(frozen=True)
class StateSpace:
    """A model as NumPy functions that handle all particles at once.

    A state `x` has the given `shape`, or (component, *shape). The parameters are attributes of
    `p`, and broadcast against it. `t` counts from 0.

    Attributes
    ----------
    initial : callable
        ``initial(rng, shape, p)`` gives the states at the first observation.
    step : callable
        ``step(rng, x, t, p)`` gives the states at `t` from those before.
    observe : callable
        ``observe(y, x, t, p)`` gives the log density of the observation `y`.
    guide : callable, optional
        ``guide(rng, x, y, t, p)`` proposes states with `y` in view. It gives them together with
        the log of their transition density over their proposal density.
    """

    initial: Callable[..., Any]
    step: Callable[..., Any]
    observe: Callable[..., Any]
    guide: Callable[..., Any] | None = None


def normal_log_density(x: Any, mean: Any, sd: Any) -> Any:
    """Give the log density of a normal distribution, quickly.

    It is `scipy.stats.norm.logpdf` without the checks that would take most of a filter's time.

    Parameters
    ----------
    x : float or array
        Where to evaluate the density.
    mean, sd : float or array
        The distribution's mean and standard deviation. All three are broadcast together.

    Returns
    -------
    float or array
        The natural log of the density.

    Examples
    --------
    >>> from bayes_erg.particles import normal_log_density
    >>> print(f"{normal_log_density(0, mean=0, sd=1):.4f}")
    -0.9189
    """
    return (x - mean) ** 2 * (-0.5 / sd**2) - np.log(sd * (2 * np.pi) ** 0.5)


def observations(data: ArrayLike) -> list[Any]:
    """Each time's observation, or None where it is all NaN."""
    values = np.asarray(data, dtype=float)
    if not values.ndim or not values.size or np.isinf(values).any():
        raise InputError("The data need a row for each time, of finite numbers, or NaN if missing.")
    missing = np.isnan(values).reshape(len(values), -1).all(axis=1)
    return [None if absent else y for y, absent in zip(values, missing, strict=True)]


class Swarm:
    """Independent filters, a row each. A row's mean weight is its estimate of the likelihood.

    A filter resamples when its effective size falls under half. Systematic resampling is less
    noisy than multinomial, but Chan and Lai's standard error does not hold for it.
    """

    def __init__(
        self,
        model: StateSpace,
        parameters: Mapping[str, Any],
        shape: tuple[int, int],
        rng: np.random.Generator,
        *,
        systematic: bool = True,
    ) -> None:
        if shape[1] < 2 or np.prod(shape) > MOST_VALUES / 10:
            raise InputError(
                f"{shape[0]} filters of {shape[1]} are too few or many. Change particles=."
            )
        self.model, self.rng, self.systematic, self.t = model, rng, systematic, 0
        self.first_impossible: int | None = None  # when some filter lost its last particle
        self.p = SimpleNamespace(**parameters)
        self.x = np.array(model.initial(rng, shape, self.p), order="C")
        if self.x.shape[-2:] != shape:
            raise InputError(
                f"initial gave states shaped {self.x.shape}, which must end in {shape}."
            )
        self.log_weight, self.weight = np.zeros(shape), np.ones(shape)
        self._top, self.total = np.zeros(shape[0]), np.full(shape[0], float(shape[1]))
        self.effective = self.total.copy()  # how many particles each filter is worth

    @property
    def log_likelihood(self) -> Array:
        return self._top + np.log(self.total / self.weight.shape[1])

    def advance(self, y: Any) -> np.ndarray | None:
        """Take in an observation. If any filter resampled, give every particle's flat parent."""
        model, parents = self.model, self._resample()
        if self.t and model.guide and y is not None:
            self.x, correction = model.guide(self.rng, self.x, y, self.t, self.p)
            self.log_weight += correction
        elif self.t:
            self.x = model.step(self.rng, self.x, self.t, self.p)
        if y is not None:
            self.log_weight += model.observe(y, self.x, self.t, self.p)
            self._top = self.log_weight.max(axis=1)
            if not self._top.min() > IMPOSSIBLE:
                if np.isnan(y).any() and np.isnan(self._top).all():
                    raise InputError(
                        f"Row {self.t} of the data, counting from 0, is partly NaN, and observe "
                        "gave NaN for it. Make the whole row NaN, or have observe skip those parts."
                    )
                self.log_weight = np.fmax(self.log_weight, IMPOSSIBLE)
                self._top = self.log_weight.max(axis=1)
                if self.first_impossible is None and self._top.min() <= IMPOSSIBLE:
                    self.first_impossible = self.t
            # Seven digits are ample for a weight, and are found several times as fast.
            with np.errstate(over="ignore"):
                np.exp(self.log_weight - self._top[:, None], out=self.weight, dtype=np.float32)
            self.total = self.weight.sum(axis=1)
            self.effective = self.total**2 / np.vecdot(self.weight, self.weight)
        self.t += 1
        return parents

    def replace(self, rows: np.ndarray, source: "Swarm", chosen: np.ndarray) -> None:
        """Put some of another swarm's filters, with their parameters, in the place of these."""
        self.x[..., rows, :] = source.x[..., chosen, :]
        for name in ("log_weight", "weight", "_top", "total", "effective"):
            getattr(self, name)[rows] = getattr(source, name)[chosen]
        for name, values in vars(self.p).items():
            values[rows] = getattr(source.p, name)[chosen]

    def _resample(self) -> np.ndarray | None:
        size = self.weight.shape[1]
        (due,) = (self.effective < size / 2).nonzero()
        if not len(due):
            return None
        every = len(due) == len(self.weight)
        rows = slice(None) if every else due  # a slice copies nothing
        parents = offspring(self.weight[rows], self.rng, self.systematic)
        if not every:
            whole = np.arange(self.weight.size).reshape(-1, size)
            whole[due] = parents.reshape(-1, size) + size * (due - np.arange(len(due)))[:, None]
            parents = whole.ravel()
        self.x = self.x.reshape(-1, len(parents)).take(parents, axis=1).reshape(self.x.shape)
        self._top[rows] += np.log(self.total[rows] / size)
        self.log_weight[rows], self.weight[rows], self.total[rows] = self._top[rows, None], 1, size
        self.effective[rows] = size
        return parents


def offspring(weight: Array, rng: np.random.Generator, systematic: bool) -> np.ndarray:
    """Flat positions of the parents of as many particles again, within each row of weights."""
    (rows, size), cumulative = weight.shape, weight.cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    if systematic:
        first = np.arange(rows)[:, None]
        ends = (cumulative * size + rng.random((rows, 1))).astype(np.intp) + size * first
        return np.bincount(ends.ravel(), minlength=weight.size)[: weight.size].cumsum()
    # One sort of the uniforms among the sums is twice as fast as a search for each. Positive
    # floats sort as their bits do, and the last bit marks which are the uniforms.
    uniforms = rng.random(weight.shape).view(np.int64) | 1
    merged = np.concatenate([cumulative.view(np.int64) & -2, uniforms], axis=1)
    merged.sort()
    return (merged & 1).astype(bool).ravel().nonzero()[0] - np.arange(weight.size)


class History:
    """A swarm's run through all the data, from which paths can be traced."""

    def __init__(self, swarm: Swarm, data: list[Any]) -> None:
        if swarm.x.size * len(data) > MOST_VALUES:
            raise InputError(
                "The paths would not fit in memory. Lower particles=, or shorten the data."
            )
        self.swarm, self.states, self.parents, self.effective = swarm, [], [], []
        for y in data:
            self.parents.append(swarm.advance(y))
            self.states.append(np.array(swarm.x))
            self.effective.append(swarm.effective.copy())

    def paths(self, ends: np.ndarray) -> Array:
        """Those that end in these particles, by flat position. Shaped (time, ..., *ends.shape)."""
        paths = []
        for x, moved in zip(self.states[::-1], self.parents[::-1], strict=True):
            paths.append(x.reshape(*x.shape[:-2], -1)[..., ends])
            ends = ends if moved is None else moved[ends]
        return np.array(paths[::-1])

    def drawn(self) -> Array:
        """One path from each filter, shaped (filter, time, ...)."""
        weights, (filters, size) = self.swarm.log_weight, self.swarm.weight.shape
        chosen = (weights + self.swarm.rng.gumbel(size=weights.shape)).argmax(axis=1)
        return np.moveaxis(self.paths(chosen + size * np.arange(filters)), -1, 0)
