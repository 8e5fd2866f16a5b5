"""A state-space model's posterior, as particle filters estimate it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import xarray as xr
from scipy.special import logsumexp, ndtr

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import ConvergenceError, InputError
from bayes_erg.particles.chains import Student, as_tree, until_converged
from bayes_erg.particles.swarm import History, StateSpace, Swarm

BATCH_PARTICLES = 30_000  # filters run together up to this, which fits a processor's cache
BATCH_HISTORY = 10_000_000  # and up to this many particles and steps, if their paths are kept
MOST_PARTICLES = 100_000
PROBES = 32  # filters at one point, whose spread shows the log-likelihood's noise there
# The variance of that noise: what is aimed at in the posterior's centre and in its tails, and what
# is too much there.
CENTRE_NOISE, TAIL_NOISE, MOST_NOISE = 0.5, 1.5, 3
# The share of the draws beyond a probe, which is about what a sampler may miss. The far probe gives
# way to the nearer one once it has many particles.
TAIL, FAR_TAIL, FAR_PARTICLES = 0.01, 0.002, 5000


class Sampler(Protocol):
    """Chains that give more draws when asked, and keep each run's paths."""

    paths: list[Array]

    def more(self) -> Array: ...

    def finished(self, tree: xr.DataTree) -> xr.DataTree: ...


type Start = Callable[["Target", Array], Sampler]


class Ramp(NamedTuple):
    """From the middle of one parameter to one of its ends, the particles grow by this factor."""

    column: int
    middle: float
    end: float
    factor: float


@dataclass(frozen=True)
class Target:
    """A model and its data.

    Parameters are sampled as the normal scores of their priors, along the last axis. The
    posterior's tails are then lighter than a Student proposal's, even where a scale may be zero.
    """

    model: StateSpace
    data: list[Any]
    priors: Mapping[str, Any]
    particles: int
    rng: np.random.Generator
    keeps_paths: bool = False
    ramps: tuple[Ramp, ...] = ()

    def __post_init__(self) -> None:
        if not (self.priors and all(hasattr(prior, "ppf") for prior in self.priors.values())):
            raise InputError("Give a prior for each parameter, such as scipy.stats.uniform(-1, 2).")

    def constrained(self, points: Array) -> tuple[dict[str, Array], Array]:
        """The parameters, and the log prior of the points."""
        values = {}
        for (name, prior), u in zip(self.priors.items(), np.moveaxis(points, -1, 0), strict=True):
            values[name], tail = np.empty(u.shape), ndtr(-np.abs(u))
            values[name][u < 0], values[name][u >= 0] = (
                prior.ppf(tail[u < 0]),
                prior.isf(tail[u >= 0]),
            )
        return values, -(points**2).sum(axis=-1) / 2

    def from_prior(self, count: int) -> Array:
        return self.rng.standard_normal((count, len(self.priors)))

    def filtered(self, points: Array, steps: int) -> tuple[Swarm, Array]:
        """A filter for each point, after this many observations; and the points' log priors."""
        values, log_prior = self.constrained(points)
        parameters = {name: column[:, None] for name, column in values.items()}
        swarm = Swarm(self.model, parameters, (len(points), self.particles), self.rng)
        for y in self.data[:steps]:
            swarm.advance(y)
        return swarm, log_prior

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """For each point a noisy but unbiased posterior, in logs, and a path from the same filter.

        A sampler that keeps the two together draws the states exactly too.
        """
        flat, rows, heights, paths = points.reshape(-1, points.shape[-1]), [], [], []
        most = min(BATCH_PARTICLES, BATCH_HISTORY // len(self.data) if self.keeps_paths else np.inf)
        counts = self.particles_at(flat)
        for count in np.unique(counts).tolist():
            own, sized = np.flatnonzero(counts == count), replace(self, particles=count)
            for batch in np.array_split(own, min(len(own), 1 + len(own) * count // int(most))):
                swarm, log_prior = sized.filtered(
                    flat[batch], len(self.data) * (not self.keeps_paths)
                )
                paths.append(
                    History(swarm, self.data).drawn() if self.keeps_paths else flat[batch, :0]
                )
                heights.append(swarm.log_likelihood + log_prior)
                rows.append(batch)
        order = np.concatenate(rows).argsort().reshape(points.shape[:-1])
        return np.concatenate(heights)[order], np.concatenate(paths)[order]

    def particles_at(self, points: Array) -> np.ndarray:
        """How many each point's filter has. Any number leaves its likelihood unbiased."""
        doublings = np.zeros(len(points))
        for column, middle, end, factor in self.ramps:
            along = ((points[:, column] - middle) / (end - middle)).clip(0, 1.5)
            doublings = np.maximum(doublings, np.rint(along * np.log2(factor)))
        return (self.particles * 2**doublings).clip(max=MOST_PARTICLES).astype(int)

    def noise(self, points: Array) -> Array:
        """The variance of the log-likelihood's estimate at each point."""
        heights = replace(self, keeps_paths=False).evaluate(np.tile(points, (PROBES, 1, 1)))[0]
        # This is the variance if it is normal, and is blind to rare low values, which do no harm.
        excess = logsumexp(heights, axis=0) - np.log(PROBES) - np.median(heights, axis=0)
        return 2 * np.nan_to_num(excess, nan=np.inf)

    def suited_to_centre(self, points: Array) -> "Target":
        """With as many particles as make the best use of time at the middle of these draws."""
        wanted = self.particles * self.noise(points.mean(axis=0, keepdims=True))[0] / CENTRE_NOISE
        return replace(self, particles=int(np.clip(wanted, 50, MOST_PARTICLES / 5)))

    def suited_to_tails(self, points: Array, allowed: float = MOST_NOISE) -> "Target":
        """Itself, if it has enough particles for the ends of these draws; or else with more there.

        Where a filter is noisy it nearly always gives too low a likelihood. A sampler then seldom
        goes there, and no check of its chains can show what they never saw.
        """
        points = np.unique(points.reshape(-1, len(self.priors)), axis=0)  # a chain may have stuck
        target, probed, nearer = self, _ends(points, FAR_TAIL), _ends(points, TAIL)
        while (noise := target.noise(probed)).max() > allowed:
            worst = int(noise.argmax())
            have = target.particles_at(probed)[worst]
            if have >= FAR_PARTICLES and (probed[worst] != nearer[worst]).any():
                probed[worst] = nearer[worst]
                continue
            if have >= MOST_PARTICLES:
                raise ConvergenceError(
                    f"Even {have:,} particles are too few for the posterior's tails, so no result "
                    "is given. Give the model a guide, or keep the priors of its scales away from "
                    "zero."
                )
            column, factor = (
                worst // 2,
                have / self.particles * (2 + 2 * (noise[worst] > MOST_NOISE)),
            )
            ramp = Ramp(column, float(np.median(points[:, column])), probed[worst, column], factor)
            target, allowed = replace(target, ramps=(*target.ramps, ramp)), TAIL_NOISE
        return target

    def sampled(self, pilot: Array, start: Start) -> xr.DataTree:
        """Run a sampler until it converges; and anew, if its tails need more particles."""
        sampler, suited = start(self, pilot), self

        def is_spoilt(draws: Array) -> bool:
            nonlocal suited
            return (suited := self.suited_to_tails(draws)) is not self

        advice = "Raise particles=, narrow the priors, or give the model a guide."
        draws, facts = until_converged(sampler.more, advice, is_spoilt)
        if suited is not self:
            return suited.sampled(draws.reshape(-1, len(self.priors)), start)
        return sampler.finished(self.as_tree(draws, np.concatenate(sampler.paths, axis=1), **facts))

    def as_tree(self, points: Array, paths: Array, **facts: Any) -> xr.DataTree:
        """For ArviZ, from draws shaped (chain, draw, ...). The paths have a group of their own."""
        tree = as_tree(self.constrained(points)[0], particles=self.particles, **facts)
        if self.keeps_paths:
            dims = ["chain", "draw", "time", "component"]
            dims += [f"component_{k}" for k in range(2, paths.ndim - 2)]
            coords = {dim: np.arange(size) for dim, size in zip(dims, paths.shape, strict=False)}
            tree["states"] = xr.Dataset({"x": (dims[: paths.ndim], paths)}, coords)
        return tree


def _ends(points: Array, share: float) -> Array:
    """For each parameter a low point and a high one, with this share of the points beyond it.

    At least two are beyond it: a few points could not show what a farther probe would gain.
    """
    ends, count = [], min(max(2, round(share * len(points))), len(points) // 2)
    for column, order in enumerate(points.argsort(axis=0).T):
        for outermost in (points[order[: 5 * count + 5]], points[order[::-1][: 5 * count + 5]]):
            ends.append(outermost.mean(axis=0))
            ends[-1][column] = outermost[count, column]
    return np.array(ends)


class Walkers:
    """Markov chains, a row each. A likelihood is never estimated again, which keeps them exact."""

    def __init__(self, target: Target, points: Array) -> None:
        self.points, self.rng = points.copy(), target.rng
        self.heights, self.paths = target.evaluate(points)

    def offer(
        self, points: Array, heights: Array, paths: Array, proposal: Student | None = None
    ) -> None:
        """Accept or reject points from this proposal, or else from a symmetric step."""
        gain = heights - self.heights
        if proposal:
            gain += proposal.log_density(self.points) - proposal.log_density(points)
        moves = self.rng.standard_exponential(len(points)) > -gain
        self.points[moves], self.heights[moves] = points[moves], heights[moves]
        self.paths[moves] = paths[moves]
