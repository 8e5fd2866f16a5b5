"""MCMC with sequential substitutions. docs/particles.md says which parts are reconstruction."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.particles.chains import DF, Student, as_tree, student_noise, until_converged

type LogDensity = Callable[[Array], Array]


def sequential_substitutions(
    log_density: LogDensity,
    start: ArrayLike,
    scale: ArrayLike = 2.0,
    *,
    statistic: Callable[[Array], Array] = np.asarray,
    blocks: int = 8,
    atoms: int | None = None,
    burn_in: int | None = None,
    stages: int | None = None,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample a density by MCMC with sequential substitutions.

    Each block holds a set of points, its atoms. At each stage a new point may take an atom's place.

    Parameters
    ----------
    log_density : callable
        Takes points shaped (count, dimension), and gives their log densities up to a constant.
    start : float or array
        The centre of the first atoms.
    scale : float or array
        The standard deviation of the first atoms about `start`.
    statistic : callable
        Takes such points, and gives the quantities whose means are wanted; by default the points.
    blocks : int
        How many blocks to run. Each serves as a chain.
    atoms : int, optional
        How many each block has. By default three a dimension, and at least 10.
    burn_in : int, optional
        For how many stages the proposal adapts; by default 60 an atom.
    stages : int, optional
        How many follow; by default 100 an atom. As many again are added until the blocks converge.
    seed : int or numpy.random.Generator, optional
        Makes the result repeatable.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has the draws, as `theta`. Its `estimates` has each statistic's
        `mean`, its `se` from the spread between blocks, its 95% interval (`lower`, `upper`), and
        `published_se`: the paper's formula, which is several times too small.

    Examples
    --------
    >>> from bayes_erg.particles import sequential_substitutions
    >>> tree = sequential_substitutions(lambda x: -((x[:, 0] - 3) ** 2) / 2, start=0, seed=1)
    >>> print(f"{tree['estimates']['mean'].item():.1f}")
    3.0
    """
    rng, centre = np.random.default_rng(seed), np.atleast_1d(np.asarray(start, dtype=float))
    count = atoms or max(10, 3 * len(centre))
    if count < len(centre) + 2 or blocks < 2:
        raise InputError(f"This needs two blocks or more, of at least {len(centre) + 2} atoms.")
    points = centre + np.asarray(scale) * rng.standard_normal((blocks, count + 1, len(centre)))
    height = _heights(log_density, points)
    if not np.isfinite(height).all():
        raise InputError(
            "The density must be above zero at the first atoms. Change start or scale."
        )
    _adapt(log_density, points, height, burn_in or 60 * count, rng)
    proposal = Student.of(points[:, :-1].reshape(-1, len(centre)))
    block, sums = np.arange(blocks), []

    def more() -> Array:
        new = proposal.draw((blocks, stages or 100 * count), rng)
        pool = np.concatenate([points[:, :-1], new], axis=1)
        unfitness = proposal.log_density(pool) - _heights(log_density, pool)
        held, history = np.tile(np.arange(count + 1), (blocks, 1)), []
        for k, noise in enumerate(rng.gumbel(size=(new.shape[1], blocks, count + 1)), count):
            held[:, -1] = k
            held[block, (unfitness[block[:, None], held] + noise).argmax(axis=1)] = k
            history.append(held[:, :-1].copy())
        points[:] = pool[block[:, None], held]
        lives = np.array(
            [np.bincount(own.ravel(), minlength=pool.shape[1]) for own in np.stack(history, 1)]
        )
        values = np.reshape(statistic(pool.reshape(-1, len(centre))), (*lives.shape, -1))
        values = np.where(lives[..., None] > 0, values, 0)
        sums.append(
            [np.einsum("bi,bis->bs", lives, v) / lives[0].sum() for v in (values, values**2)]
        )
        return pool[block[:, None], np.concatenate(history[::count], axis=1)]

    draws, facts = until_converged(more, "Raise burn_in= or atoms=.")
    means, squares = np.mean(sums, axis=0)
    mean, se = means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(blocks)
    half, counted = (
        stdtrit(blocks - 1, 0.975) * se,
        blocks * len(sums) * (stages or 100 * count) * count,
    )
    estimates = {"mean": mean, "se": se, "lower": mean - half, "upper": mean + half}
    estimates["published_se"] = np.sqrt((squares - means**2).mean(axis=0) / counted)
    tree = as_tree({"theta": draws}, **facts)
    tree["estimates"] = xr.Dataset({name: ("statistic", v) for name, v in estimates.items()})
    return tree


def _heights(log_density: LogDensity, points: Array) -> Array:
    values = np.asarray(log_density(points.reshape(-1, points.shape[-1])), dtype=float)
    if values.size != np.prod(points.shape[:-1]):
        raise InputError("log_density must give one number for each row of points.")
    return np.fmax(values, -np.inf).reshape(points.shape[:-1])


def _adapt(
    log_density: LogDensity, points: Array, height: Array, stages: int, rng: np.random.Generator
) -> None:
    """Stages in which each block proposes from its own atoms, into its last place."""
    (blocks, size, dimension), block = points.shape, np.arange(len(points))
    for _ in range(stages):
        mean = points[:, :-1].mean(axis=1, keepdims=True)
        centred = points[:, :-1] - mean
        factor = np.linalg.cholesky(centred.mT @ centred / (size - 2))
        points[:, -1:] = mean + student_noise((blocks, 1, dimension), rng) @ factor.mT
        height[:, -1] = _heights(log_density, points[:, -1])
        # A point's leverage gives its density under the proposal that the others would make.
        centred = points - points.mean(axis=1, keepdims=True)
        solved = centred @ np.linalg.inv(centred.mT @ centred)
        leverage = (np.vecdot(solved, centred) * size / (size - 1)).clip(max=1 - 1e-12)
        distance = (size - 2) * size / (size - 1) * leverage / (1 - leverage)
        unfitness = (
            -np.log1p(-leverage) / 2 - (DF + dimension) / 2 * np.log1p(distance / DF) - height
        )
        out = (unfitness + rng.gumbel(size=height.shape)).argmax(axis=1)
        points[block, out], height[block, out] = points[:, -1], height[:, -1]
