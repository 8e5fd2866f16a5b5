"""The calibrated model's basis and posterior mode, found by EM in milliseconds."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.special import gammaln

from bayes_erg.core.arrays import Array

MOST_COMPONENTS = 8
SUBJECTS_PER_COMPONENT = 4
VARIANCE_SHARE = 0.95
DF_GRID = 2 + np.geomspace(0.5, 80, 24)


@dataclass(frozen=True)
class Regression:
    """Curves to be regressed on group and covariates: a row a subject, sorted by group.

    Each group has a spread of its own. The first column of `design` is the reference: the first
    group, or everyone. Covariates are centred.
    """

    curves: Array
    design: Array
    sizes: tuple[int, ...]

    @property
    def groups(self) -> list[slice]:
        """Each group's rows."""
        ends = np.cumsum(self.sizes)
        return [slice(end - size, end) for size, end in zip(self.sizes, ends, strict=True)]


@dataclass(frozen=True)
class WeightedFit:
    """A weighted least squares fit, in which `coefficients` is `operator @ curves`."""

    weight: Array
    operator: Array
    leverage: Array
    coefficients: Array
    residuals: Array


@dataclass(frozen=True)
class Mode:
    """A robust fit, and the principal components of its residuals, a row each.

    The first `leading` components are modelled jointly and set the weights. `spread` holds each
    component's standard deviation.
    """

    fit: WeightedFit
    basis: Array
    spread: Array
    leading: int
    df: float


def weighted_fit(problem: Regression, weight: Array) -> WeightedFit:
    """Regress with these weights; a less variable group counts more towards covariate slopes."""
    design, precision = problem.design, weight
    for _ in range(1 + (design.shape[1] > len(problem.sizes))):
        operator = np.linalg.solve((design.T * precision) @ design, design.T * precision)
        coefficients = operator @ problem.curves
        residuals = problem.curves - design @ coefficients
        squares = weight * (residuals**2).sum(axis=1)
        variances = [squares[g].mean() + 1e-9 * squares.mean() + 1e-300 for g in problem.groups]
        precision = weight / np.repeat(np.divide(variances, max(variances)), problem.sizes)
    return WeightedFit(weight, operator, (design * operator.T).sum(axis=1), coefficients, residuals)


def plain_fit(problem: Regression) -> WeightedFit:
    """Regress with equal weights for a group's subjects."""
    return weighted_fit(problem, np.ones(len(problem.curves)))


def is_estimable(problem: Regression) -> bool:
    """Whether the terms can be told apart, with enough left over for each group's variance."""
    leverage = (np.linalg.qr(problem.design)[0] ** 2).sum(axis=1)
    freedom = min((1 - leverage[rows]).sum() for rows in problem.groups)
    return bool(np.linalg.matrix_rank(problem.design) == problem.design.shape[1] and freedom >= 2.5)


def deviations(problem: Regression) -> Array:
    """Unweighted residuals, enlarged so that each has the variance of a new subject's."""
    fit = plain_fit(problem)
    return fit.residuals / np.sqrt((1 - fit.leverage).clip(0.01))[:, None]


def find_mode(problem: Regression, df: float | None = None, most: int = MOST_COMPONENTS) -> Mode:
    """Alternate between the basis and the t weights; `df` is estimated unless given.

    At `most` so many components lead. The basis is that of all groups' residuals pooled. A
    difference between the groups therefore neither shapes it nor inflates its variances, and
    outlying curves cannot take it over.
    """
    fit = plain_fit(problem)
    estimate = df or 10.0
    for last in (False, False, True):
        weighted = np.sqrt(fit.weight)[:, None] * fit.residuals
        basis, spread = _components(weighted, most)
        share = np.cumsum(spread**2) * len(weighted) / np.sum(weighted**2)
        enough = min(int(np.searchsorted(share, VARIANCE_SHARE)) + 1, len(basis))
        affordable = max(1, min(problem.sizes) // SUBJECTS_PER_COMPONENT)
        leading = min(enough, affordable)
        if not last:
            scores = problem.curves @ basis[:leading].T / spread[:leading]
            weight, estimate = _t_weights(Regression(scores, problem.design, problem.sizes), df)
            fit = weighted_fit(problem, weight)
    return Mode(fit, basis, spread, leading, estimate)


def _components(values: Array, most: int) -> tuple[Array, Array]:
    """The leading principal components of the rows, and their SDs, from the smaller Gram matrix."""
    is_wide = len(values) < values.shape[1]
    gram = values @ values.T if is_wide else values.T @ values
    squares, vectors = eigh(gram, subset_by_index=(max(len(gram) - most, 0), len(gram) - 1))
    keep = np.flatnonzero(squares > 1e-12 * squares[-1])[::-1]
    singular, vectors = np.sqrt(squares[keep]), vectors[:, keep].T
    basis = vectors @ values / singular[:, None] if is_wide else vectors
    return basis, singular / np.sqrt(len(values))


def shrunk_scatter(scores: Array, weight: Array) -> Array:
    """A weighted scatter matrix, with correlations shrunk about as an LKJ(1) prior does."""
    n, components = scores.shape
    scatter = (scores.T * weight) @ scores / weight.sum()
    kept = n / (n + components + 1)
    return kept * scatter + (1 - kept) * np.diag(np.diag(scatter))


def _t_weights(scores: Regression, fixed_df: float | None) -> tuple[Array, float]:
    n, components = scores.curves.shape
    grid = np.array([fixed_df]) if fixed_df else DF_GRID
    weight, distance = np.ones(n), np.empty(n)
    for _ in range(6):
        residuals = weighted_fit(scores, weight).residuals
        for g in scores.groups:
            whitened = np.linalg.solve(shrunk_scatter(residuals[g], weight[g]), residuals[g].T)
            distance[g] = (residuals[g] * whitened.T).sum(axis=1)
        half = (grid + components) / 2
        log_posterior = (
            n * (gammaln(half) - gammaln(grid / 2) - components / 2 * np.log(grid))
            - half * np.log1p(distance[:, None] / grid).sum(axis=0)
            + 2 * np.log(grid - 2)
            - 0.1 * grid
        )
        df = float(grid[log_posterior.argmax()])
        weight = (df + components) / (df + distance)
    return weight, df
