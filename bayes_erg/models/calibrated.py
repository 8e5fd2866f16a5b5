"""The calibrated model: multivariate t with an LKJ prior, on principal component scores.

A subject's curves in all its cells are one long vector. Stan fits that vector's leading scores,
which settle each subject's weight.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.models.priors import Priors
from bayes_erg.models.robust import Regression, find_mode
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import Diagnostics, Draws, Plan, sample

PROGRAM = "calibrated"
STATISTICS = {
    "lp": "lp__",
    "energy": "energy__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
}


@dataclass(frozen=True)
class CalibratedFit:
    """The posterior of the leading scores.

    Attributes
    ----------
    problem
        The regression of the scores, each with a spread near 1.
    draws
        With leading dimensions (chain, draw): `beta`, `sigma`, `df`, each group's Cholesky `factor`
        of its scale matrix, each subject's `log_likelihood`, and the sampler's `STATISTICS`.
    weight
        Each subject's posterior mean weight.
    """

    problem: Regression
    draws: Draws
    weight: Array
    diagnostics: Diagnostics

    def predicted(self, rng: np.random.Generator) -> Array:
        """New scores for each subject, shaped (chain, draw, subject, component)."""
        beta, factor, df = (
            self.draws[name].astype(np.float32) for name in ("beta", "factor", "df")
        )
        noise = rng.standard_normal((*df.shape, *self.problem.curves.shape), dtype=np.float32)
        for g, rows in enumerate(self.problem.groups):
            noise[:, :, rows] = noise[:, :, rows] @ factor[:, :, g].mT
        half = df[..., None, None] / 2
        noise *= np.sqrt(half / rng.standard_gamma(half, (*noise.shape[:3], 1), np.float32))
        return self.problem.design.astype(np.float32) @ beta.mT + noise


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
    problem: Regression, priors: Priors, most: int, rng: np.random.Generator, job: Job
) -> CalibratedFit:
    """Fit at `most` so many leading components of subjects' curves."""
    mode = find_mode(problem, priors.df, most)
    # The prior on the coefficients is centred on the mode, so that no difference is shrunk.
    scores = mode.fit.residuals @ mode.basis[: mode.leading].T / mode.spread[: mode.leading]
    # Rounded, and of a fixed sign, so that a change of units gives the same chains.
    scores = (scores * np.sign((scores**3).sum(axis=0))).round(9)

    def reduce(values: Draws, _: np.random.Generator) -> Draws:
        factor = values["sigma"][..., None] * values["correlation_factor"]
        residuals = scores.T - values["beta"] @ problem.design.T
        whitened = [
            np.linalg.inv(factor[:, g]) @ residuals[..., rows]
            for g, rows in enumerate(problem.groups)
        ]
        distance = (np.concatenate(whitened, axis=2) ** 2).sum(axis=1)
        df, count = values["df"][:, None], mode.leading
        log_scale = np.log(np.diagonal(factor, axis1=2, axis2=3)).sum(axis=2)
        log_likelihood = (
            gammaln((df + count) / 2)
            - gammaln(df / 2)
            - count / 2 * np.log(df * np.pi)
            - np.repeat(log_scale, problem.sizes, axis=1)
            - (df + count) / 2 * np.log1p(distance / df)
        )
        return {
            **{name: values[name] for name in ("beta", "sigma", "df")},
            **{name: values[stans] for name, stans in STATISTICS.items()},
            "factor": factor,
            "weight": ((df + count) / (df + distance)).astype(np.float32),
            "log_likelihood": log_likelihood.astype(np.float32),
        }

    data = stan_data(scores, problem, mode.fit.weight.round(9), priors)
    draws, diagnostics = sample(plan_for(problem), data, reduce, rng, job)
    weight = draws.pop("weight").mean(axis=(0, 1), dtype=float)
    return CalibratedFit(
        Regression(scores, problem.design, problem.sizes), draws, weight, diagnostics
    )
