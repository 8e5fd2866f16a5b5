"""MCMC with sequential substitutions. docs/particles.md says which parts are reconstruction."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.particles.chains import DF, WARY_DF, Student, as_tree, student_noise, until_converged
from bayes_erg.particles.population import warmed_up
from bayes_erg.particles.swarm import StateSpace
from bayes_erg.particles.target import Target

type LogDensity = Callable[[Array], Array]
type Evaluate = Callable[[Array], tuple[Array, Array]]  # log densities, and what travels with each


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
    For a `StateSpace`, use `mcmc_ss`.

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
    if isinstance(log_density, StateSpace):
        raise InputError("For a StateSpace, call mcmc_ss(model, data, priors).")
    rng, centre = np.random.default_rng(seed), np.atleast_1d(np.asarray(start, dtype=float))
    count = _atoms(atoms, blocks, len(centre))
    points = centre + np.asarray(scale) * rng.standard_normal((blocks, count + 1, len(centre)))

    def evaluate(points: Array) -> tuple[Array, Array]:
        return _heights(log_density, points), points[..., :0]

    if not np.isfinite(height := evaluate(points)[0]).all():
        raise InputError(
            "The density must be above zero at the first atoms. Change start or scale."
        )
    _adapt(evaluate, points, height, burn_in or 60 * count, rng)
    proposal = Student.of(points[:, :-1].reshape(-1, len(centre)))
    frozen = _Blocks(evaluate, points[:, :-1], proposal, statistic, stages or 100 * count, rng)
    draws, facts = until_converged(frozen.more, "Raise burn_in= or atoms=.")
    return frozen.finished(as_tree({"theta": draws}, **facts))


@np.errstate(all="ignore")
def mcmc_ss(
    model: StateSpace,
    data: ArrayLike,
    priors: Mapping[str, Any],
    *,
    blocks: int = 8,
    atoms: int | None = None,
    burn_in: int | None = None,
    stages: int | None = None,
    particles: int | None = None,
    paths: bool = True,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Sample a state-space model's parameters and states by MCMC with sequential substitutions.

    An atom is a set of parameters, with the likelihood and the path that one filter gave for them.
    It is exact for any number of particles. A short SMC² run gives the first atoms.

    Parameters
    ----------
    model, data, priors, particles, paths, seed
        As for `pmmh`.
    blocks, atoms, burn_in, stages
        As for `sequential_substitutions`; but by default the burn-in has 5 stages an atom.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has each parameter's draws, and its group `states` has the paths,
        as `x`. Its `estimates` has each parameter's mean, as for `sequential_substitutions`.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> from bayes_erg.particles import StateSpace, mcmc_ss, normal_log_density
    >>> model = StateSpace(
    ...     initial=lambda rng, shape, p: rng.standard_normal(shape),
    ...     step=lambda rng, x, t, p: p.rho * x + rng.standard_normal(x.shape),
    ...     observe=lambda y, x, t, p: normal_log_density(y, x, 1),
    ... )
    >>> data = 2 * np.sin(np.arange(1, 26) / 2)
    >>> tree = mcmc_ss(model, data, {"rho": stats.uniform(-1, 2)}, seed=1)
    >>> print(f"{tree['posterior']['rho'].mean().item():.1f}", tree["states"]["x"].sizes["time"])
    0.7 25
    """
    rng, count = np.random.default_rng(seed), _atoms(atoms, blocks, len(priors))

    def start(target: Target, seen: Array) -> _Blocks:
        points = rng.choice(seen, (blocks, count + 1))
        points += 0.1 * seen.std(axis=0) * rng.standard_normal(points.shape)  # no two may be alike
        _adapt(target.evaluate, points, target.evaluate(points)[0], burn_in or 5 * count, rng)
        frozen = _Blocks(
            target.evaluate,
            points[:, :-1],
            Student.of(np.vstack([seen, *points[:, :-1]]), df=WARY_DF),
            lambda own: np.column_stack(list(target.constrained(own)[0].values())),
            stages or 100 * count,
            rng,
        )
        frozen.more(unkept=8 * count)  # since the atoms' likelihoods are new
        return frozen

    target, pilot = warmed_up(model, data, priors, particles, paths, rng)
    return target.sampled(pilot, start)


def _atoms(atoms: int | None, blocks: int, dimension: int) -> int:
    count = atoms or max(10, 3 * dimension)
    if count < dimension + 2 or blocks < 2:
        raise InputError(f"This needs two blocks or more, of at least {dimension + 2} atoms.")
    return count


class _Blocks:
    """Atoms shaped (block, atom, dimension), under a proposal that no longer adapts.

    An atom's density is never worked out again, so it may be any unbiased estimate.
    """

    def __init__(
        self,
        evaluate: Evaluate,
        points: Array,
        proposal: Student,
        statistic: Callable[[Array], Array],
        stages: int,
        rng: np.random.Generator,
    ) -> None:
        self.evaluate, self.proposal, self.rng = evaluate, proposal, rng
        self.statistic, self.stages = statistic, stages
        self.held = [points, *evaluate(points)]
        self.paths: list[Array] = []
        self._sums: list[list[Array]] = []
        self._counted = 0

    def more(self, unkept: int = 0) -> Array:
        """Some more stages. It gives all the atoms each time that as many candidates have come."""
        (blocks, count, dimension), block = (
            self.held[0].shape,
            np.arange(len(self.held[0]))[:, None],
        )
        stages = unkept or self.stages
        new = self.proposal.draw((blocks, stages), self.rng)
        pairs = zip(self.held, (new, *self.evaluate(new)), strict=True)
        pool, height, carried = (np.concatenate(pair, axis=1) for pair in pairs)
        unfitness = self.proposal.log_density(pool) - height
        held, history = np.tile(np.arange(count + 1), (blocks, 1)), []
        for k, noise in enumerate(self.rng.gumbel(size=(stages, blocks, count + 1)), count):
            held[:, -1] = k
            held[block[:, 0], (unfitness[block, held] + noise).argmax(axis=1)] = k
            history.append(held[:, :-1].copy())
        self.held = [each[block, held[:, :-1]] for each in (pool, height, carried)]
        # Each place's atoms stand together, or the effective sample size would not see them stick.
        shown = np.stack(history[::count], axis=2).reshape(blocks, -1)
        if not unkept:
            lives = np.array(
                [np.bincount(own.ravel(), minlength=pool.shape[1]) for own in np.stack(history, 1)]
            )
            values = np.reshape(self.statistic(pool.reshape(-1, dimension)), (*lives.shape, -1))
            values = np.where(lives[..., None] > 0, values, 0)
            self._sums.append([np.einsum("bi,bis->bs", lives, v) for v in (values, values**2)])
            self._counted += stages * count
            self.paths.append(carried[block, shown])
        return pool[block, shown]

    def finished(self, tree: xr.DataTree) -> xr.DataTree:
        """Add each statistic's mean over every atom of every stage, with its errors."""
        means, squares = np.sum(self._sums, axis=0) / self._counted
        mean, se = means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(len(means))
        half = stdtrit(len(means) - 1, 0.975) * se
        found = {"mean": mean, "se": se, "lower": mean - half, "upper": mean + half}
        found["published_se"] = np.sqrt(
            (squares - means**2).mean(axis=0) / (len(means) * self._counted)
        )
        tree["estimates"] = xr.Dataset({name: ("statistic", v) for name, v in found.items()})
        return tree


def _heights(log_density: LogDensity, points: Array) -> Array:
    values = np.asarray(log_density(points.reshape(-1, points.shape[-1])), dtype=float)
    if values.size != np.prod(points.shape[:-1]):
        raise InputError("log_density must give one number for each row of points.")
    return np.fmax(values, -np.inf).reshape(points.shape[:-1])


def _adapt(
    evaluate: Evaluate, points: Array, height: Array, stages: int, rng: np.random.Generator
) -> None:
    """Stages in which each block proposes from its own atoms, into its last place."""
    (blocks, size, dimension), block = points.shape, np.arange(len(points))
    for _ in range(stages):
        mean = points[:, :-1].mean(axis=1, keepdims=True)
        centred = points[:, :-1] - mean
        factor = np.linalg.cholesky(centred.mT @ centred / (size - 2))
        points[:, -1:] = mean + student_noise((blocks, 1, dimension), rng) @ factor.mT
        height[:, -1] = evaluate(points[:, -1])[0]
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
