"""From the posterior of subjects' leading scores, joint draws of any regression of their curves.

A draw of any coefficient is its estimate plus a sum of the subjects' residuals, each with a random
multiplier. The multipliers are the same in every cell, which is what makes the draws joint, and a
subject who lacks a cell is absent from that sum alone. The part of each sum that lies along the
leading components is then replaced by Stan's draw of it.
"""

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.models.calibrated import CalibratedFit
from bayes_erg.models.matrices import Matrices, correlation_of, summarise_matrices
from bayes_erg.models.robust import Regression, shrunk_scatter, weighted_fit
from bayes_erg.results.summaries import pooled

KEPT = 200  # draws from which matrices over time and predicted curves are built


class Joint:
    """What all regressions share: the multipliers, and what Stan adds to them.

    Draws that are `rounded` compress to a quarter of their size.
    """

    def __init__(self, fit: CalibratedFit, rng: np.random.Generator, *, rounded: bool) -> None:
        self.fit, self.shape, self.rounded = fit, fit.draws["df"].shape, rounded
        leading = weighted_fit(fit.problem, fit.weight)
        self.scores, spare = leading.residuals, (1 - leading.leverage).clip(0.01)
        self.cohort = np.repeat(np.arange(len(fit.problem.sizes)), fit.problem.sizes)
        freedom, count = np.bincount(self.cohort, spare), fit.draws["df"].size
        spread = np.sqrt(freedom / rng.chisquare(freedom, (count, len(freedom))), dtype=np.float32)
        multipliers = (
            rng.standard_normal((count, len(spare)), dtype=np.float32) * spread[:, self.cohort]
        )
        self.multipliers = multipliers - multipliers.mean(axis=0)
        beta = fit.draws["beta"].reshape(count, self.scores.shape[1], -1).mT
        terms = leading.operator[:, :, None] * (self.scores / np.sqrt(spare)[:, None])
        self.replacement = beta - beta.mean(axis=0) - np.tensordot(self.multipliers, terms, (1, 1))


class JointRegression:
    """One regression of curves under the joint posterior. `subjects` are rows of that posterior."""

    def __init__(self, joint: Joint, problem: Regression, subjects: np.ndarray) -> None:
        self.joint, self.problem, self.subjects = joint, problem, subjects
        self.fit = weighted_fit(problem, joint.fit.weight[subjects])
        self.scores = joint.scores[subjects]

    def draws(self, contrast: Array) -> Array:
        """A contrast of the coefficients, shaped (chain, draw, time)."""
        joint, fit = self.joint, self.fit
        effect = contrast @ fit.operator
        terms = effect[:, None] * fit.residuals / np.sqrt((1 - fit.leverage).clip(0.01))[:, None]
        draws = joint.multipliers[:, self.subjects] @ terms.astype(np.float32)
        for rows in self.problem.groups:
            reach = effect[rows] @ joint.fit.problem.design[self.subjects[rows]]
            draws += np.matmul(reach @ joint.replacement, self._loadings(rows), dtype=np.float32)
        draws += np.float32(contrast @ fit.coefficients)
        return (coarsened(draws) if joint.rounded else draws).reshape(*joint.shape, -1)

    def _loadings(self, rows: slice) -> Array:
        """How a group's curves follow the scores, whose scatter is taken from its whole cohort."""
        joint = self.joint
        cohort = np.isin(joint.cohort, joint.cohort[self.subjects[rows]])
        scores, weight = joint.scores[cohort], joint.fit.weight[cohort]
        scatter = (scores.T * weight) @ scores / weight.sum()
        own = self.fit.weight[rows]
        return (
            np.linalg.pinv(scatter)
            @ (self.scores[rows].T * own)
            @ self.fit.residuals[rows]
            / own.sum()
        )

    def spread_of(
        self, group: int, mu: Array, times: slice, rng: np.random.Generator
    ) -> tuple[Matrices, Array]:
        """A group's covariance and correlation among some times, and curves of new subjects."""
        rows, stan = self.problem.groups[group], self.joint.fit.draws
        cohort = self.joint.cohort[self.subjects[rows.start]]
        covariances, predicted = [], []
        draws = mu, stan["factor"][:, :, cohort], stan["df"]
        for mean, factor, df in zip(*(pooled(values, KEPT) for values in draws), strict=True):
            root = self._root(rows, rng.dirichlet(np.ones(self.problem.sizes[group])), factor)
            covariances.append(root[:, times].T @ root[:, times] * np.float32(df / (df - 2)))
            predicted.append(
                mean + rng.standard_normal(len(root)) @ root * np.sqrt(df / rng.chisquare(df))
            )
        return summarise_matrices(np.array(covariances)), np.array(predicted)

    def approximate_correlation(self, rows: np.ndarray, times: slice) -> Array:
        """Without Stan: the correlations that a group made of these subjects would be given."""
        scores, weight = self.scores[rows], self.fit.weight[rows]
        scatter = shrunk_scatter(scores - np.average(scores, axis=0, weights=weight), weight)
        factor = np.linalg.cholesky(scatter + 1e-12 * np.eye(len(scatter)))
        root = self._root(rows, np.full(len(rows), 1 / len(rows)), factor)
        return correlation_of(root[:, times].T @ root[:, times])

    def _root(self, rows: slice | np.ndarray, share: Array, factor: Array) -> Array:
        """G, with G'G the scale matrix, given that of the leading components.

        The other components keep the subjects' own covariance, and their regression on the leading
        ones, under Bayesian bootstrap weights.
        """
        weight = share * self.fit.weight[rows]
        curves, scores = (
            np.sqrt(weight)[:, None] * (values[rows] - weight @ values[rows] / weight.sum())
            for values in (self.fit.residuals, self.scores)
        )
        slopes = np.linalg.solve(scores.T @ scores + 1e-12 * np.eye(len(factor)), scores.T @ curves)
        return np.vstack([factor.T @ slopes, curves - scores @ slopes], dtype=np.float32)


def coarsened(draws: Array) -> Array:
    """Draws of a curve, a row each, without the binary digits that tell nothing.

    A step is at most an eighth of the SD, and half the SD of the change from one time to the next.
    So even the interval of that change, which rounding harms most, widens by only about 2%.
    """
    most = np.minimum(draws.std(axis=0) / 8, np.gradient(draws, axis=1).std(axis=0) / 2)
    step = np.exp2(np.floor(np.log2(most.clip(1e-20))))
    return np.round(draws / step) * step
