"""Simulation-based calibration of `calibrated.stan`. Takes about 3 minutes.

Parameters are drawn from the prior, and data from them. If the program is right, each true
value's rank among its posterior draws is uniform.
"""

import numpy as np
from scipy import stats

from bayes_erg import Priors
from bayes_erg.models.calibrated import plan_for, stan_data
from bayes_erg.models.matrices import correlation_of
from bayes_erg.models.robust import Regression, weighted_fit
from bayes_erg.parallel import Job
from bayes_erg.stan.sampling import sample

SIMULATIONS, DRAWS, BINS = 400, 79, 8
SIZES, COMPONENTS = (10, 14), 3
PRIORS = Priors(eta=1.5, mean_scale=1, sd_scale=1)
BELOW = np.tril_indices(COMPONENTS, -1)


def flat(beta, sigma, correlation, df):
    parts = (beta, sigma, correlation[..., BELOW[0], BELOW[1]], df)
    return np.column_stack([np.reshape(part, (len(df), -1)) for part in parts])


def ranks(rng, job):
    design = np.column_stack([np.repeat(np.eye(2), SIZES, axis=0), rng.standard_normal(sum(SIZES))])
    beta, sigma = rng.standard_normal((COMPONENTS, 3)), np.abs(rng.standard_normal((2, COMPONENTS)))
    # A Wishart matrix's correlations are LKJ, with no onion involved.
    wishart = stats.wishart(COMPONENTS - 1 + 2 * PRIORS.eta, np.eye(COMPONENTS))
    correlation, df = correlation_of(wishart.rvs(2, random_state=rng)), 2 + rng.gamma(2, 10)
    errors = [
        s * stats.multivariate_t(shape=r, df=df).rvs(n, random_state=rng)
        for s, r, n in zip(sigma, correlation, SIZES, strict=True)
    ]
    problem = Regression(design @ beta.T + np.vstack(errors), design, SIZES)
    fit = weighted_fit(problem, np.ones(sum(SIZES)))
    data = stan_data(fit.residuals, problem, fit.weight, PRIORS) | {"scores": problem.curves.T}
    draws, _ = sample(plan_for(problem), data, lambda values, _: values, rng, job)
    keep = np.linspace(0, draws["df"].size - 1, DRAWS).astype(int)
    kept = {name: np.concatenate(value)[keep] for name, value in draws.items()}
    factor = kept["correlation_factor"]
    posterior = flat(kept["beta"], kept["sigma"], factor @ factor.mT, kept["df"])
    return (posterior < flat(beta, sigma, correlation, [df])).sum(axis=0)


if __name__ == "__main__":
    with Job(cores=1) as job:
        table = np.array([ranks(rng, job) for rng in np.random.default_rng(3).spawn(SIMULATIONS)])
    counts = [np.bincount(column * BINS // (DRAWS + 1), minlength=BINS) for column in table.T]
    p_values = stats.chisquare(counts, axis=1).pvalue
    print(f"{len(p_values)} parameters; least p {p_values.min():.3f}, ", end="")
    print(f"which is {min(1, len(p_values) * p_values.min()):.2f} after Bonferroni's correction")
    print(f"central 90% intervals cover {((table >= 4) & (table <= DRAWS - 4)).mean():.1%}")
