"""Mixtures of von Mises distributions: by EM, from a dictionary of fixed shapes, and in Stan."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import i0e, i1e, softmax

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.models.mixture import memberships, relabelling
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import Diagnostics, Draws, Plan, sample, scattered

KAPPA_MAX = 1e7
HARMONICS = (0.6, 0.2, 0.1, 0.1)
STARTS = 12
FEWEST_MEMBERS = 2
PLAN = Plan("von_mises", Warmup(100, acceptance=0.9), 300, 300, ("density",), 400, 5e-4)


@dataclass(frozen=True)
class Mixture:
    """Components along the last axis. Each `point` is the complex number kappa · exp(i · mean)."""

    point: np.ndarray
    weight: Array

    def log_terms(self, vectors: np.ndarray) -> Array:
        """Log of weight times density per radian, shaped (component, ..., angle)."""
        kappa = np.abs(self.point)
        level = np.log(np.maximum(self.weight, 1e-300) / (2 * np.pi * i0e(kappa))) - kappa
        along = np.stack([self.point.real, self.point.imag, level], axis=-1)
        return np.moveaxis(along @ [vectors.real, vectors.imag, np.ones(len(vectors))], -2, 0)

    def log_density(self, vectors: np.ndarray) -> Array:
        """At angles given as unit complex numbers."""
        return memberships(self.log_terms(vectors))[0]

    def masses(self, bins: int) -> Array:
        """The probability of equal bins, the first of which is centred on zero."""
        return (self.weight[..., None] * _atoms(self.point, bins)).sum(axis=-2)


@dataclass(frozen=True)
class Angles:
    """Angles as unit complex numbers, or bins of them as their means, with a count for each.

    `effective` is how many independent angles they are worth.
    """

    vectors: np.ndarray
    count: Array
    effective: float

    @classmethod
    def of(cls, radians: Array, count: Array, block: np.ndarray | None = None) -> "Angles":
        """Angles in one block may be dependent; their first two harmonics say how much."""
        vectors, total = np.exp(1j * radians), float(count.sum())
        if block is None:
            return cls(vectors, count, total)
        blocks, within, between = len(np.unique(block)), 0.0, 0.0
        for harmonic in (vectors.real, vectors.imag, (vectors**2).real, (vectors**2).imag):
            centred = harmonic - count @ harmonic / total
            within += count @ centred**2 / total
            between += (np.bincount(block, count * centred) ** 2).sum()
        effective = total**2 * within * (blocks - 1) / max(blocks * between, 1e-300)
        return cls(vectors, count, float(np.clip(effective, blocks, total)))

    @property
    def discounted(self) -> Array:
        return self.count * self.effective / self.count.sum()

    @cached_property
    def turns(self) -> Array:
        return np.angle(self.vectors) / (2 * np.pi)

    def uniformity_p_value(self) -> float:
        """Rayleigh's tests of the first harmonics, which share the level as `HARMONICS` has it."""
        n, least = self.effective, 1.0
        for k, share in enumerate(HARMONICS, 1):
            length = abs(np.average(self.vectors**k, weights=self.count))
            # Angles that were rounded to the quarters of a turn have a fourth harmonic of 1.
            if k < len(HARMONICS) or length < 0.999:
                tail = np.exp(np.sqrt(1 + 4 * n + 4 * n**2 * (1 - min(length, 1) ** 2)) - 1 - 2 * n)
                least = min(least, tail / share)
        return float(least)

    def histogram(self, bins: int, values: Array | float = 1.0) -> Array:
        """Counts in equal bins, the first of which is centred on zero."""
        index = np.rint(self.turns * bins).astype(int) % bins
        return np.bincount(index, self.count * values, bins)

    def binned(self, bins: int) -> "Angles":
        """A bin's mean vector gives its exact log density in any one component."""
        count, x, y = (self.histogram(bins, v) for v in (1.0, self.vectors.real, self.vectors.imag))
        used = count > 0
        means = (x + 1j * y)[used] / count[used]
        # A length just short of 1 keeps kappa finite when the angles are identical.
        means /= np.maximum(1, np.abs(means) / (1 - 0.5 / KAPPA_MAX))
        return replace(self, vectors=means, count=count[used])


def fit_em(
    angles: Angles, components: int, rng: np.random.Generator, tolerance: float = 1e-12
) -> Mixture | None:
    """The best of many starts, heaviest component first; None if each lost or collapsed one."""
    coarse, fine = angles.binned(180), angles.binned(3600)
    coarse = coarse if len(coarse.count) > 12 else fine
    if len(fine.count) < 2 * components - 1:
        return None
    # Half the starts draw their means from the data, and half space them evenly.
    drawn = rng.choice(coarse.vectors, (STARTS, components), p=coarse.count / coarse.count.sum())
    drawn[::2] = drawn[::2, :1] * np.exp(2j * np.pi * np.arange(components) / components)
    sharpness = max(4, 0.5 / (1 - abs(np.average(coarse.vectors, weights=coarse.count))))
    starts = _climb(Mixture(sharpness * drawn, np.full(drawn.shape, 1 / components)), coarse, 1e-5)
    for i in np.argsort(-starts.log_density(coarse.vectors) @ coarse.count):
        mixture = Mixture(starts.point[i], starts.weight[i])
        if _is_sound(mixture, coarse) and _is_sound(
            mixture := _climb(mixture, fine, tolerance), fine
        ):
            order = np.argsort(-mixture.weight)
            return Mixture(mixture.point[order], mixture.weight[order])
    return None


def dictionary(*, published: bool) -> np.ndarray:
    """The paper's 82 different shapes, or twice the means, so that one lies at zero."""
    means = np.exp(1j * np.radians(np.arange(-180, 180, 40 if published else 20)))
    return np.r_[0, np.outer(means, np.linspace(0, 15, 10)[1:]).ravel()]


def fit_dictionary(angles: Angles, points: np.ndarray, rng: np.random.Generator) -> Mixture:
    """Fit weights alone, drop the lightest shape, and so on down to one; BIC picks the stage."""
    shares = angles.histogram(360) / angles.count.sum()
    atoms, weight = _atoms(points, 360), rng.dirichlet(np.full(len(points), 10))
    stages = []
    while len(points):
        for _ in range(20):
            weight = weight * (atoms @ (shares / (weight @ atoms)))
        penalty = len(points) * np.log(angles.effective) / (2 * angles.effective)
        order = np.argsort(-weight)
        stages.append(
            (penalty - shares @ np.log(weight @ atoms), Mixture(points[order], weight[order]))
        )
        points, atoms, weight = points[order[:-1]], atoms[order[:-1]], weight[order[:-1]]
    return min(stages, key=lambda stage: stage[0])[1]


def sample_mixture(
    angles: Angles,
    start: Mixture,
    rng: np.random.Generator,
    job: Job,
    prior_scale: float | None = None,
) -> tuple[Mixture, Diagnostics]:
    """Draws shaped (chain, draw, component), labelled like the start.

    The prior's scale is 5, or more if the start has a component too sharp for that.
    """
    sharpest = np.abs(start.point).max()
    prior_scale = prior_scale or max(5, sharpest / 1.5)
    bins = angles.binned(int(np.clip(24 * np.sqrt(sharpest), 72, 3600)))
    data = {
        "components": len(start.point),
        "bins": len(bins.count),
        "count": bins.discounted,
        "mean_vector": np.column_stack([bins.vectors.real, bins.vectors.imag]),
        "prior_scale": prior_scale,
        "centre": np.r_[
            start.point.real, start.point.imag, np.log(start.weight * len(start.point))
        ],
        "spread": _spread(start, angles.effective, prior_scale),
    }
    watched = np.r_[np.exp(2j * np.pi * np.arange(12) / 12), np.exp(1j * np.angle(start.point))]

    def reduce(values: Draws, _: np.random.Generator) -> Draws:
        theta = values["theta"]
        order = relabelling(_shape(theta[..., 0] + 1j * theta[..., 1]), _shape(start.point))
        theta = np.take_along_axis(theta, order[..., None], axis=1)
        mixture = Mixture(theta[..., 0] + 1j * theta[..., 1], softmax(theta[..., 2], axis=1))
        return vars(mixture) | {"density": mixture.log_density(watched)}

    inits = scattered([np.zeros(3 * len(start.point))], rng)
    draws, diagnostics = sample(PLAN, data, reduce, rng, job, inits)
    return Mixture(draws["point"], draws["weight"]), diagnostics


def _climb(mixture: Mixture, angles: Angles, tolerance: float) -> Mixture:
    shares, last = angles.count / angles.count.sum(), np.array(-np.inf)
    weighted = shares[:, None] * np.column_stack(
        [angles.vectors.real, angles.vectors.imag, np.ones(len(shares))]
    )
    for _ in range(int(tolerance**-0.3) + 100):
        log_density, h = memberships(mixture.log_terms(angles.vectors))
        x, y, weight = np.moveaxis(h @ weighted, (0, -1), (-1, 0))
        mean = (x + 1j * y) / (weight + 1e-300)
        mixture = Mixture(_kappa_of(np.abs(mean)) * np.exp(1j * np.angle(mean)), weight)
        if np.max(-last + (last := log_density @ shares)) < tolerance:
            break
    return mixture


def _is_sound(mixture: Mixture, angles: Angles) -> bool:
    """Whether every component has members, in more than one bin."""
    if len(mixture.weight) == 1:
        return True
    members = memberships(mixture.log_terms(angles.vectors))[1] * angles.discounted
    totals = members.sum(axis=1)
    return bool((totals >= FEWEST_MEMBERS).all() and (members.max(axis=1) < 0.9 * totals).all())


def _length_of(kappa: Array) -> Array:
    """The length of a component's mean vector."""
    return i1e(kappa) / i0e(kappa)


def _kappa_of(length: Array) -> Array:
    length = length.clip(1e-12, 1 - 0.5 / KAPPA_MAX)
    kappa = length * (2 - length**2) / (1 - length**2)
    for _ in range(3):
        reached = _length_of(kappa)
        slope = np.where(kappa < 1e3, 1 - reached**2 - reached / kappa, 0.5 / kappa**2)
        kappa = kappa - (reached - length) / slope
    return kappa


def _atoms(points: np.ndarray, bins: int) -> Array:
    centres = np.exp(-2j * np.pi * np.arange(bins) / bins)
    return softmax((points[..., None] * centres).real, axis=-1)


def _shape(points: np.ndarray) -> Array:
    """Mean vectors, by which components are told apart: a huge kappa must not outweigh a mean."""
    means = _length_of(np.abs(points)) * np.exp(1j * np.angle(points))
    return np.stack([means.real, means.imag], axis=-1)


def _spread(start: Mixture, effective: float, prior_scale: float) -> Array:
    """A square root of the posterior covariance, from the Fisher information by quadrature."""
    kappa, means = np.abs(start.point), _shape(start.point) @ [1, 1j]
    half_widths = np.minimum(np.pi, 6 / np.sqrt(kappa + 1e-9))
    offsets = half_widths[:, None] * np.linspace(-1, 1, 90, endpoint=False)
    mass = (start.weight[:, None] * softmax(kappa[:, None] * np.cos(offsets), axis=1)).ravel()
    vectors = np.exp(1j * (np.angle(start.point)[:, None] + offsets)).ravel()
    h = memberships(start.log_terms(vectors))[1]
    pulls = h * (vectors - means[:, None])
    scores = np.vstack([pulls.real, pulls.imag, h - start.weight[:, None]])
    prior = np.repeat([prior_scale**-2, prior_scale**-2, 1], len(kappa))
    curvature, axes = np.linalg.eigh(effective * (scores * mass) @ scores.T + np.diag(prior))
    return axes / np.sqrt(curvature.clip(prior.min()))
