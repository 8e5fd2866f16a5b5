"""The two kinds of expert. Each gives every subject's log density in every class, and its slope.

Subjects run along the last axis of every array, so that NumPy's inner loops are long.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from bayes_erg.core.arrays import Array
from bayes_erg.models.experts.layout import Layout, Parameters

RIDGE = 0.01  # on standardised logits: it stops separation, and moves a real maximum by nothing
SIGMA_FLOOR = 0.01  # of the outcome's standard deviation


@dataclass(frozen=True)
class Rows:
    """The data as matrices with a row a visit, except for `gate`, which has a row a subject.

    The class-specific columns of `fixed` come first. `subject` numbers the subjects from 0.
    """

    y: Array
    fixed: Array
    random: Array
    gate: Array
    subject: np.ndarray

    @cached_property
    def by_subject(self) -> csr_array:
        """The matrix that sums rows within subjects."""
        count = len(self.subject)
        entries = (np.ones(count), (self.subject, np.arange(count)))
        return csr_array(entries, shape=(len(self.gate), count))

    def products(self, left: Array, right: Array) -> Array:
        """Each subject's left' right, shaped (left column, right column, subject)."""
        sums = [(self.by_subject @ (column[:, None] * right)).T for column in left.T]
        return np.reshape(sums, (left.shape[1], right.shape[1], len(self.gate)))

    def of_subjects(self, chosen: np.ndarray) -> "Rows":
        """The rows of some subjects, given in increasing order."""
        keep = np.isin(self.subject, chosen)
        subject = np.searchsorted(chosen, self.subject[keep])
        return Rows(self.y[keep], self.fixed[keep], self.random[keep], self.gate[chosen], subject)


@dataclass(frozen=True)
class Conditional:
    """What follows from one set of parameters, by class.

    `effects` (class, term, subject) and `spread` (class, term, term, pattern) are the random
    effects' conditional mean, and their covariance over sigma². `z_residual` is Z'(y - X beta).
    """

    log_density: Array
    squares: Array
    z_residual: Array
    effects: Array
    spread: Array


class Gaussian:
    """Linear mixed models, with the random effects integrated out.

    Everything comes from each subject's cross-products of Z and W = [X, y], so the cost does not
    depend on the number of visits. Subjects with the same Z'Z share a pattern, and its inverse.
    """

    def __init__(self, rows: Rows) -> None:
        both = np.column_stack([rows.fixed, rows.y])
        self.rows = rows
        self.visits = np.bincount(rows.subject, minlength=len(rows.gate))
        self.ww, self.zw = rows.products(both, both), rows.products(rows.random, both)
        zz = rows.products(rows.random, rows.random)
        signature = np.vstack([self.visits, *zz]).T.round(10)
        _, first, self.pattern = np.unique(
            signature, axis=0, return_index=True, return_inverse=True
        )
        self.zz, self.pattern_zz = zz, np.moveaxis(zz[..., first], -1, 0)

    def given(self, p: Parameters) -> Conditional:
        contrast = _contrast(p)
        relative = p.factor / p.sigma[:, None, None]
        relative = (relative[:1] if (relative == relative[0]).all() else relative)[:, None]
        inner = np.eye(len(self.zz)) + relative.mT @ self.pattern_zz @ relative
        spread = np.moveaxis(relative @ np.linalg.inv(inner) @ relative.mT, 1, -1)
        z_residual = np.einsum("kj,ijn->kin", contrast, self.zw)
        effects = np.einsum("kijn,kjn->kin", spread.take(self.pattern, axis=-1), z_residual)
        raw = np.tensordot(contrast[:, :, None] * contrast[:, None], self.ww)
        squares = raw - (z_residual * effects).sum(axis=1)
        variance = p.sigma[:, None] ** 2
        log_determinant = np.linalg.slogdet(inner)[1].take(self.pattern, axis=-1)
        log_density = self.visits * np.log(2 * np.pi * variance) + squares / variance
        return Conditional(
            -(log_density + log_determinant) / 2, squares, z_residual, effects, spread
        )

    def slope(self, layout: Layout, p: Parameters, at: Conditional, h: Array) -> Array:
        """The gradient of the sum of log densities, weighted by the memberships h."""
        variance = p.sigma**2
        left = at.z_residual - np.einsum("ijn,kjn->kin", self.zz, at.effects)
        zz, spread = self.pattern_zz, np.moveaxis(at.spread, -1, 1)
        absorbed = np.einsum("kp,kpij->kij", self._by_pattern(h), zz - zz @ spread @ zz)
        by_covariance = (h[:, None] * left) @ left.mT / variance[:, None, None] - absorbed
        by_factor = by_covariance @ p.factor / variance[:, None, None]
        by_sigma = self._error_squares(p, at, h) / variance - h @ self.visits
        return (
            layout.total(layout.beta, self._beta_slope(p, at, h))
            + layout.total(layout.sigma, by_sigma)
            + layout.total(layout.factor, by_factor[:, *layout.lower])
        )

    def improve(self, layout: Layout, theta: Array, at: Conditional, h: Array) -> Array:
        """The M step: generalised least squares, and then the variances."""
        p = layout.unpack(theta)
        carried = np.einsum("kijn,jan->kian", at.spread.take(self.pattern, axis=-1), self.zw)
        information = np.tensordot(h, self.ww, (1, 2))
        information -= np.tensordot(carried * h[:, None, None], self.zw, ((1, 3), (0, 2)))
        curvature = information[:, :-1, :-1] / p.sigma[:, None, None] ** 2
        theta = theta + newton_step(layout, self._beta_slope(p, at, h), curvature)

        p = layout.unpack(theta)
        at = self.given(p)
        errors, visits = self._error_squares(p, at, h), h @ self.visits + 1e-12
        variance = layout.pool(layout.sigma, errors) / layout.pool(layout.sigma, visits)
        theta[layout.sigma[:, 0]] = np.log(np.maximum(variance, SIGMA_FLOOR**2)) / 2
        uncertain = (at.spread * self._by_pattern(h)[:, None, None]).sum(axis=-1)
        second = (h[:, None] * at.effects) @ at.effects.mT + p.sigma[:, None, None] ** 2 * uncertain
        members = layout.pool(layout.factor, h.sum(axis=1) + 1e-12)
        covariance = layout.pool(layout.factor, second) / members[:, None, None]
        factor = np.linalg.cholesky(covariance + 1e-10 * np.eye(layout.random))
        theta[layout.factor] = factor[:, *layout.lower]
        return theta

    def _by_pattern(self, h: Array) -> Array:
        return np.array([np.bincount(self.pattern, weights) for weights in h])

    def _beta_slope(self, p: Parameters, at: Conditional, h: Array) -> Array:
        explained = np.einsum("kin,ian->ka", h[:, None] * at.effects, self.zw)
        whole = np.einsum("kab,kb->ka", np.tensordot(h, self.ww, (1, 2)), _contrast(p))
        return (whole - explained)[:, :-1] / p.sigma[:, None] ** 2

    def _error_squares(self, p: Parameters, at: Conditional, h: Array) -> Array:
        """Each class's expected sum of squared errors."""
        left = at.z_residual - np.einsum("ijn,kjn->kin", self.zz, at.effects)
        traces = np.einsum("kijp,pij->kp", at.spread, self.pattern_zz)
        known = (h * (at.squares - (at.effects * left).sum(axis=1))).sum(axis=1)
        return known + p.sigma**2 * (self._by_pattern(h) * traces).sum(axis=1)


@dataclass(frozen=True)
class Logits:
    """Each class's log density of each subject, and its logit for each row."""

    log_density: Array
    logit: Array


class Logistic:
    """Logistic regressions. A subject's rows share a class, and are otherwise independent."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.visits = np.bincount(rows.subject, minlength=len(rows.gate))

    def given(self, p: Parameters) -> Logits:
        logit = p.beta @ self.rows.fixed.T
        return Logits(log_expit((2 * self.rows.y - 1) * logit) @ self.rows.by_subject.T, logit)

    def slope(self, layout: Layout, p: Parameters, at: Logits, h: Array) -> Array:
        """The gradient of the sum of log densities, weighted by the memberships h."""
        return layout.total(layout.beta, self._beta_slope(at, h))

    def improve(self, layout: Layout, theta: Array, at: Logits, h: Array) -> Array:
        """The M step. A bound on the curvature makes it safe with no line search."""
        x, p = self.rows.fixed, layout.unpack(theta)
        information = (h[:, None, self.rows.subject] * x.T) @ x / 4 + RIDGE * np.eye(x.shape[1])
        return theta + newton_step(layout, self._beta_slope(at, h) - RIDGE * p.beta, information)

    def _beta_slope(self, at: Logits, h: Array) -> Array:
        return (h[:, self.rows.subject] * (self.rows.y - expit(at.logit))) @ self.rows.fixed


def newton_step(layout: Layout, slope: Array, information: Array) -> Array:
    """The step in the fixed effects, from each class's slope and curvature."""
    whole = 1e-9 * np.eye(layout.size)
    np.add.at(whole, (layout.beta[:, :, None], layout.beta[:, None]), information)
    return np.linalg.solve(whole, layout.total(layout.beta, slope))


def _contrast(p: Parameters) -> Array:
    """The vectors c for which W c is each class's residual."""
    return np.column_stack([-p.beta, np.ones(len(p.beta))])
