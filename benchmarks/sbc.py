"""Simulation-based calibration. Usage: python -m benchmarks.sbc [PROGRAM...]; 3 to 10 minutes each.

Parameters are drawn from the prior, and data from them. If the program is right, each true
value's rank among its posterior draws is uniform.
"""

import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import stats

from bayes_erg import ConvergenceError, Priors
from bayes_erg.core.jobs import Job
from bayes_erg.models import calibrated as calibrated_model
from bayes_erg.models import offset
from bayes_erg.models.matrices import correlation_of
from bayes_erg.models.robust import Regression, weighted_fit
from bayes_erg.models.von_mises import Angles, Mixture, fit_em, sample_mixture
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import CHAINS, sample

SIMULATIONS, DRAWS, BINS = 240, 79, 8


def everything(values, _):
    return values


def calibrated(rng, job):
    sizes, priors = (10, 14), Priors(eta=1.5, mean_scale=1, sd_scale=1)
    design = np.column_stack([np.repeat(np.eye(2), sizes, axis=0), rng.standard_normal(sum(sizes))])
    beta, sigma = rng.standard_normal((3, 3)), np.abs(rng.standard_normal((2, 3)))
    # A Wishart matrix's correlations are LKJ, with no onion involved.
    wishart = stats.wishart(2 + 2 * priors.eta, np.eye(3))
    correlation, df = correlation_of(wishart.rvs(2, random_state=rng)), 2 + rng.gamma(2, 10)
    errors = [
        s * stats.multivariate_t(shape=r, df=df).rvs(n, random_state=rng)
        for s, r, n in zip(sigma, correlation, sizes, strict=True)
    ]
    problem = Regression(design @ beta.T + np.vstack(errors), design, sizes)
    fit = weighted_fit(problem, np.ones(sum(sizes)))
    data = calibrated_model.stan_data(fit.residuals, problem, fit.weight, priors)
    # The product centres its scores on the fit. These are not centred, so chains start there.
    inits = [{"beta_raw": fit.coefficients.T @ np.linalg.inv(data["beta_spread"])}] * CHAINS
    plan, data = calibrated_model.plan_for(problem), data | {"scores": problem.curves.T}
    plan = replace(plan, warmup=Warmup(200, adapt_metric=True))  # nor have they one scale
    draws, _ = sample(plan, data, everything, rng, job, inits)
    factor, below = draws["correlation_factor"], np.tril_indices(3, -1)
    return [
        *((draws["beta"], beta), (draws["sigma"], sigma), (draws["df"], df)),
        ((factor @ factor.mT)[..., *below], correlation[..., *below]),
    ]


def von_mises(rng, job):
    """Labels are arbitrary, so it is the density that is ranked, at six angles."""
    truth = Mixture(rng.normal(0, 5, 4).view(complex), rng.dirichlet([1, 1]))
    points = rng.choice(truth.point, 60, p=truth.weight)
    angles = Angles.of(rng.vonmises(np.angle(points), np.abs(points)), np.ones(60))
    start = fit_em(angles, 2, rng) or Mixture(
        fit_em(angles, 1, rng).point.repeat(2), np.full(2, 0.5)
    )
    draws, _ = sample_mixture(angles, start, rng, job, prior_scale=5)
    watched = np.exp(2j * np.pi * np.arange(6) / 6)
    return [(draws.log_density(watched), truth.log_density(watched))]


def offset_regression(rng, job):
    x = np.column_stack([np.ones(32), rng.standard_normal((32, 2))])
    blur = np.diag([0, 0.02, 0.02]) * rng.random((32, 1, 1))
    truth = {
        "lift": rng.gamma(8, 1 / 4),
        "share": rng.beta(3, 8),
        "sigma": rng.lognormal(np.log(0.6), 0.4),
    }
    truth["sigma_above"] = truth["sigma"] * rng.lognormal(0, 0.2)
    truth["beta"] = rng.normal(0, 3, 3) - [truth["share"] * truth["lift"], 0, 0]
    above = rng.random(32) < truth["share"]
    line = rng.normal(x, np.sqrt(blur.diagonal(axis1=1, axis2=2))) @ truth["beta"]
    y = rng.normal(
        line + above * truth["lift"], np.where(above, truth["sigma_above"], truth["sigma"])
    )
    data = offset.stan_data(x, y, blur) | {"line_guess": np.zeros(3)}
    draws, _ = sample(offset.PLAN, data, everything, rng, job)
    return [(draws[name], value) for name, value in truth.items()]


def ranks(draws, truth):
    flat = np.concatenate(draws)
    return np.ravel((flat[np.linspace(0, len(flat) - 1, DRAWS).astype(int)] < truth).sum(axis=0))


def check(name, job):
    table = []
    for rng in np.random.default_rng(3).spawn(SIMULATIONS):
        with suppress(ConvergenceError):
            table.append(np.concatenate([ranks(*pair) for pair in globals()[name](rng, job)]))
    table = np.array(table)
    counts = [np.bincount(column * BINS // (DRAWS + 1), minlength=BINS) for column in table.T]
    p_values = stats.chisquare(counts, axis=1).pvalue
    print(
        f"{name}: {SIMULATIONS - len(table)} fits refused; {len(p_values)} quantities; least p "
        f"{p_values.min():.3f}, or {min(1, len(p_values) * p_values.min()):.2f} after Bonferroni's "
        f"correction; 90% intervals cover {((table >= 4) & (table <= DRAWS - 4)).mean():.1%}",
        flush=True,
    )


if __name__ == "__main__":
    with Job(cores=1) as job:
        for name in sys.argv[1:] or ("calibrated", "von_mises", "offset_regression"):
            check(name, job)
