"""The calibrated model: multivariate t with an LKJ prior, on principal component scores.

Stan fits the leading scores, which settle each subject's weight. Given the weights, every other
component is carried as independent, with a conjugate posterior, so nothing is smoothed away.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.models.matrices import Matrices, correlation_of, summarise_matrices
from bayes_erg.models.priors import Priors
from bayes_erg.models.robust import (
    Mode,
    Regression,
    WeightedFit,
    find_mode,
    shrunk_scatter,
    weighted_fit,
)
from bayes_erg.results.summaries import pooled
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import Diagnostics, Draws, Plan, sample

PROGRAM = "calibrated"
KEPT = 200  # draws from which matrices over time and predicted curves are built


@dataclass(frozen=True)
class CalibratedFit:
    """Posterior draws, all with leading dimensions (chain, draw).

    Attributes:
        fit: The regression at the posterior mean weights.
        mu: Each group's mean curve, at the covariates' means.
        factor: Each group's Cholesky factor of the leading components' scale matrix.
    """

    problem: Regression
    mode: Mode
    fit: WeightedFit
    mu: Array
    factor: Array
    df: Array
    diagnostics: Diagnostics

    def spread_of(
        self, group: int, times: slice, rng: np.random.Generator
    ) -> tuple[Matrices, Array]:
        """A group's covariance and correlation among some times, and curves of new subjects."""
        rows = self.problem.groups[group]
        covariances, predicted = [], []
        draws = self.mu[:, :, group], self.factor[:, :, group], self.df
        for mu, factor, df in zip(*(pooled(values, KEPT) for values in draws), strict=True):
            share = rng.dirichlet(np.ones(self.problem.sizes[group]))
            root = self._root(rows, share, factor)
            covariances.append(root[:, times].T @ root[:, times] * df / (df - 2))
            predicted.append(
                mu + rng.standard_normal(len(root)) @ root * np.sqrt(df / rng.chisquare(df))
            )
        return summarise_matrices(np.array(covariances)), np.array(predicted)

    def approximate_correlation(self, rows: np.ndarray, times: slice) -> Array:
        """Without Stan: the correlations that a group made of these subjects would be given."""
        scores = self.fit.residuals[rows] @ self.mode.basis[: self.mode.leading].T
        weight = self.fit.weight[rows]
        scatter = shrunk_scatter(scores - np.average(scores, axis=0, weights=weight), weight)
        root = self._root(rows, np.full(len(rows), 1 / len(rows)), np.linalg.cholesky(scatter))
        return correlation_of(root[:, times].T @ root[:, times])

    def _root(self, rows: slice | np.ndarray, share: Array, factor: Array) -> Array:
        """G, with G'G the scale matrix, given that of the leading components.

        Independence serves for the other components' means, but would make intervals for
        correlations far too narrow. Here they keep the subjects' own covariance, and their
        regression on the leading ones, under Bayesian bootstrap weights.
        """
        weight, residuals = share * self.fit.weight[rows], self.fit.residuals[rows]
        weighted = np.sqrt(weight)[:, None] * (residuals - weight @ residuals / weight.sum())
        scores = weighted @ self.mode.basis[: self.mode.leading].T
        slopes = np.linalg.solve(scores.T @ scores, scores.T @ weighted)
        return np.vstack([factor.T @ slopes, weighted - scores @ slopes])


def plan_for(problem: Regression) -> Plan:
    """How long to run the program."""
    cost = 1e-4 + 4e-6 * len(problem.curves)
    return Plan(PROGRAM, Warmup(50, acceptance=0.75), 400, 200, ("beta", "sigma", "df"), 400, cost)


def stan_data(scores: Array, problem: Regression, weight: Array, priors: Priors) -> dict[str, Any]:
    """The program's data, for scores with a row a subject and a spread near 1."""
    guess = [np.sqrt(np.average(scores[g] ** 2, axis=0, weights=weight[g])) for g in problem.groups]
    precision = weight / np.repeat(np.mean(guess, axis=1) ** 2, problem.sizes)
    covariance = np.linalg.inv((problem.design.T * precision) @ problem.design)
    return {
        "components": scores.shape[1],
        "terms": problem.design.shape[1],
        "groups": len(problem.sizes),
        "size": list(problem.sizes),
        "scores": scores.T,
        "design": problem.design.T,
        "eta": priors.eta,
        "mean_scale": priors.mean_scale,
        "sd_scale": priors.sd_scale,
        "fixed_df": priors.df or 0,
        "beta_spread": np.linalg.cholesky(covariance).T,
        "sigma_guess": guess,
    }


def fit_calibrated(
    problem: Regression, priors: Priors, rng: np.random.Generator, job: Job
) -> CalibratedFit:
    """Fit subjects' curves."""
    mode = find_mode(problem, priors.df)
    leading, spread = mode.basis[: mode.leading], mode.spread[: mode.leading]
    # The prior on the coefficients is centred on the mode, so that no difference is shrunk.
    scores = mode.fit.residuals @ leading.T / spread

    def reduce(values: Draws, _: np.random.Generator) -> Draws:
        factor = values["sigma"][..., None] * values["correlation_factor"]
        residuals = scores.T - values["beta"] @ problem.design.T
        whitened = [
            np.linalg.inv(factor[:, g]) @ residuals[..., rows]
            for g, rows in enumerate(problem.groups)
        ]
        distance = (np.concatenate(whitened, axis=2) ** 2).sum(axis=1)
        df = values["df"][:, None]
        weight = (df + mode.leading) / (df + distance)
        kept = {name: values[name] for name in ("beta", "sigma", "df")}
        return kept | {"factor": factor, "weight": weight.astype(np.float32)}

    # Rounded, so that a change of units gives the same chains.
    data = stan_data(scores.round(9), problem, mode.fit.weight.round(9), priors)
    draws, diagnostics = sample(plan_for(problem), data, reduce, rng, job)

    groups = len(problem.sizes)
    fit = weighted_fit(problem, draws["weight"].mean(axis=(0, 1), dtype=float))
    other_scores = fit.residuals @ mode.basis[mode.leading :].T
    others = mean_errors(problem, fit, other_scores, draws["df"].shape, rng)
    off_leading = (
        fit.coefficients + (mode.fit.coefficients - fit.coefficients) @ leading.T @ leading
    )
    deviations = np.concatenate([draws["beta"].mT[..., :groups, :] * spread, others], axis=-1)
    mu = off_leading[:groups] + np.tensordot(deviations, mode.basis, 1)
    factor = spread[:, None] * draws["factor"]
    return CalibratedFit(
        problem, mode, fit, mu.astype(np.float32), factor, draws["df"], diagnostics
    )


def mean_errors(
    problem: Regression,
    fit: WeightedFit,
    scores: Array,
    shape: tuple[int, ...],
    rng: np.random.Generator,
) -> Array:
    """Posterior draws of the group means about their estimates, for each column of residual scores.

    Columns are independent and normal given the weights, with a variance for each group.
    """
    groups, count = len(problem.sizes), scores.shape[1]
    errors = np.zeros((*shape, groups, count))
    for rows in problem.groups:
        freedom = (1 - fit.leverage[rows]).sum()
        sd = np.sqrt(
            fit.weight[rows] @ scores[rows] ** 2 / rng.chisquare(freedom, (*shape, 1, count))
        )
        effect = np.linalg.qr((fit.operator[:groups, rows] / np.sqrt(fit.weight[rows])).T, "r")
        errors += effect.T @ rng.standard_normal((*shape, len(effect), count)) * sd
    return errors - errors.mean(axis=tuple(range(len(shape))))
