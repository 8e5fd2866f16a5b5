"""Maximum likelihood for a mixture of experts, from many starts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize

from bayes_erg.core.arrays import Array
from bayes_erg.models.experts.layout import Layout, Parameters
from bayes_erg.models.experts.likelihood import RIDGE, SIGMA_FLOOR, Gaussian, Logistic
from bayes_erg.models.mixture import memberships

type Experts = Gaussian | Logistic

EM_STEPS = 12
FEWEST_MEMBERS = 3
SCREENING_SUBJECTS = 2000  # starts are tried on a sample of this size, and finished on everyone
SAME_MAXIMUM = 0.01


@dataclass(frozen=True)
class Mixture:
    """Experts on standardised data, with a gate."""

    experts: Experts
    layout: Layout

    @cached_property
    def ridge(self) -> Array:
        """The penalty on each parameter's square: logits have one, to keep them finite."""
        layout = self.layout
        logits = [layout.gate, layout.beta] if isinstance(self.experts, Logistic) else [layout.gate]
        return RIDGE * layout.total(np.hstack(logits), np.ones(np.hstack(logits).shape))

    def objective(self, theta: Array) -> tuple[float, Array]:
        """The penalised log-likelihood and its gradient."""
        p = self.layout.unpack(theta)
        by_subject, h, gate, at = expect(self.experts, p)
        slope = self.experts.slope(self.layout, p, at, h)
        slope += self.layout.total(self.layout.gate, (h - gate) @ self.experts.rows.gate)
        return float(by_subject.sum() - self.ridge @ theta**2 / 2), slope - self.ridge * theta

    def step(self, theta: Array, h: Array | None = None) -> Array:
        """One EM step, or only its M step if memberships are given."""
        p, w = self.layout.unpack(theta), self.experts.rows.gate
        _, expected, gate, at = expect(self.experts, p)
        h = expected if h is None else h
        theta = self.experts.improve(self.layout, theta, at, h)
        # The softmax's curvature is at most a half, and the gate's columns are orthonormal.
        slope = (h - gate * h.sum(axis=0)) @ w - RIDGE * p.gate
        theta[self.layout.gate] += slope / (len(w) / 2 + RIDGE)
        return theta

    def information(self, theta: Array) -> Array:
        """The observed information, by differences of the gradient."""
        steps = 1e-5 * np.eye(len(theta))
        rows = [self.objective(theta - d)[1] - self.objective(theta + d)[1] for d in steps]
        return (np.array(rows) + np.array(rows).T) / 4e-5


@dataclass(frozen=True)
class Maximum:
    """Where one start ended. `flaw` says why it may not be chosen, and is empty if it may."""

    path: Array
    log_likelihood: float
    memberships: Array
    flaw: str

    @property
    def theta(self) -> Array:
        return self.path[-1]


def expect(experts: Experts, p: Parameters) -> tuple[Array, Array, Array, Any]:
    """The E step: subjects' log-likelihoods, memberships and gates, and the experts' own terms."""
    logits = p.gate @ experts.rows.gate.T
    normaliser, gate = memberships(logits)
    at = experts.given(p)
    return *memberships(logits - normaliser + at.log_density), gate, at


def maximise(mixture: Mixture, starts: int, rng: np.random.Generator) -> list[Maximum]:
    """Every start's maximum: sound ones first, and the highest first."""
    rows, trial = mixture.experts.rows, mixture
    if len(rows.gate) > 2 * SCREENING_SUBJECTS:
        chosen = np.sort(rng.choice(len(rows.gate), SCREENING_SUBJECTS, replace=False))
        trial = Mixture(type(mixture.experts)(rows.of_subjects(chosen)), mixture.layout)
    found: list[Maximum] = []
    wanted = starts if mixture.layout.classes > 1 else 1
    # A start that empties or collapses a class is replaced, up to a point.
    for _, theta in zip(range(2 * wanted), _starts(trial, rng), strict=False):
        found.append(_climb(trial, theta))
        if sum(not maximum.flaw for maximum in found) == wanted:
            break
    found.sort(key=_rank)
    if trial is not mixture:
        found = sorted((_climb(mixture, m.theta) for m in distinct(found)[:3]), key=_rank)
    return found


def distinct(maxima: list[Maximum]) -> list[Maximum]:
    """One of each run of maxima of the same height."""
    gaps = np.abs(np.diff([maximum.log_likelihood for maximum in maxima], prepend=np.inf))
    return [maximum for maximum, gap in zip(maxima, gaps, strict=True) if gap > SAME_MAXIMUM]


def _rank(maximum: Maximum) -> tuple[bool, float]:
    return bool(maximum.flaw), -maximum.log_likelihood


def _starts(mixture: Mixture, rng: np.random.Generator) -> Iterator[Array]:
    """Parameters fitted to partitions of the subjects, of three kinds in turn."""
    layout, rows = mixture.layout, mixture.experts.rows
    classes, subjects = layout.classes, len(rows.gate)
    own = rows.fixed[:, : layout.own]
    residual = (rows.y - rows.y.mean())[:, None]
    gram = np.moveaxis(rows.products(own, own), -1, 0) + 0.5 * np.eye(layout.own)
    deviations = np.linalg.solve(gram, np.moveaxis(rows.products(own, residual), -1, 0))[..., 0]
    origin = np.zeros(layout.size)
    origin[layout.diagonal], origin[layout.sigma] = 0.4, np.log(0.6)

    def sliced(score: Array, shares: Array) -> Array:
        cuts = np.quantile(score, np.cumsum(shares)[:-1])
        return np.eye(classes)[:, np.searchsorted(cuts, score)]

    def seeded(members: int) -> Array:
        h = np.zeros((classes, subjects))
        for weights in h:
            weights[rng.choice(subjects, min(members, subjects), replace=False)] = 1
        return h

    def fitted(h: Array) -> Array:
        return mixture.step(mixture.step(origin, h + 1e-2 / subjects), h + 1e-2 / subjects)

    means = (rows.by_subject @ residual)[:, 0] / mixture.experts.visits
    yield fitted(sliced(means, np.full(classes, 1 / classes)))
    while True:
        for evenness in (3.0, 0.7):
            shares = 0.03 / classes + 0.97 * rng.dirichlet(np.full(classes, evenness))
            yield fitted(sliced(deviations @ rng.standard_normal(layout.own), shares))
        yield fitted(seeded(-(-(layout.own + 1) * subjects // len(rows.y))))


def _climb(mixture: Mixture, theta: Array) -> Maximum:
    """EM finds the hill, but creeps near its top; quasi-Newton steps finish the climb."""
    layout, path = mixture.layout, [theta]
    for _ in range(EM_STEPS):
        path.append(mixture.step(path[-1]))
    subjects = len(mixture.experts.visits)

    def loss(theta: Array) -> tuple[float, Array]:
        value, slope = mixture.objective(theta)
        return -value / subjects, -slope / subjects

    bounds = np.tile([-1e3, 1e3], (layout.size, 1))
    bounds[layout.sigma] = np.log(SIGMA_FLOOR), 5
    ended = minimize(
        loss,
        path[-1],
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=lambda theta: path.append(theta.copy()),
        options={"maxcor": 40, "ftol": 1e-11, "gtol": 1e-7, "maxiter": 2000},
    )
    p = layout.unpack(path[-1])
    by_subject, h, *_ = expect(mixture.experts, p)
    flaw = _flaw(mixture, p, h) or ("no convergence" if np.abs(ended.jac).max() > 1e-2 else "")
    return Maximum(np.array(path), float(by_subject.sum()), h, flaw)


def _flaw(mixture: Mixture, p: Parameters, h: Array) -> str:
    layout = mixture.layout
    if h.sum(axis=1).min() < FEWEST_MEMBERS:
        return f"a class has under {FEWEST_MEMBERS} members"
    if layout.classes == 1:
        return "the fit is exact" if p.sigma[0] < 1.001 * SIGMA_FLOOR else ""
    # A line through a few points can fit them almost exactly, and the likelihood then soars.
    has_own_sigma = len(np.unique(layout.sigma)) > 1
    sparse = (h @ mixture.experts.visits).min() < layout.own + FEWEST_MEMBERS
    if has_own_sigma and (sparse or p.sigma.min() < 1.001 * SIGMA_FLOOR):
        return "a class has collapsed onto a few points"
    if np.ptp(h, axis=1).min() < 1e-3:
        return "two classes are the same"
    return ""
