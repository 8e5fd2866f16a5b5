"""The Stan functions and programs against SciPy, closed forms and Stan's own distributions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from stanio.json import dump_stan_json

from bayes_erg import Priors
from bayes_erg.models.published import data_scale, fit_published, plan_for
from bayes_erg.stan.build import executable
from bayes_erg.stan.chain import Warmup, run_chain

SIZE = 6


def curves_of(n, p, rng):
    lag = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    return stats.multivariate_t(np.sin(np.arange(p)) + 2, 0.8**lag, df=5, seed=rng).rvs(n)


def harness(job, curves, priors, draws, distance2=None, log_det=0):
    n, p = curves.shape
    data = {"size": SIZE, "eta": priors.eta, "n": n, "p": p, "Y": curves, "df": priors.df or 3}
    data |= {"scale": priors.sd_scale * data_scale(curves), "log_det": log_det}
    data["distance2"] = np.ones(n) if distance2 is None else distance2
    program = executable("harness", job, Path(__file__).with_name("harness.stan").read_text())
    warmup = Warmup(500, acceptance=0.9, adapt_metric=True)
    return run_chain(program, dump_stan_json(data), warmup, draws, 1, job, 0)[0]


def error_of(draws):
    return array_stats.mcse(draws, chain_axis=0, draw_axis=1)


def assert_same_means(first, second):
    gap = first.mean(axis=(0, 1)) - second.mean(axis=(0, 1))
    assert np.abs(gap / np.hypot(error_of(first), error_of(second))).max() < 4


@pytest.mark.parametrize("eta", [1, 2.5])
def test_onion_gives_lkj_marginals(job, rng, eta):
    matrices = harness(job, curves_of(8, 2, rng), Priors(eta=eta), 12_000)["onion"][::4]
    shape = eta - 1 + SIZE / 2
    for i, j in zip(*np.triu_indices(SIZE, 1), strict=True):
        assert stats.kstest(matrices[:, i, j], stats.beta(shape, shape, -1, 2).cdf).statistic < 0.04
    # The determinant is a product of independent beta variables.
    b = eta + (SIZE - 1 - np.arange(1, SIZE)) / 2
    expected = np.prod(b / (b + np.arange(1, SIZE) / 2))
    assert np.linalg.det(matrices).mean() == pytest.approx(expected, rel=0.1)


def test_t_density_matches_scipy(job, rng):
    curves, shape = curves_of(5, 3, rng), np.eye(3) + 0.5
    distance2 = (curves * np.linalg.solve(shape, curves.T).T).sum(axis=1)
    ours = harness(job, curves, Priors(), 1, distance2, np.linalg.slogdet(shape)[1] / 2)
    theirs = stats.multivariate_t(np.zeros(3), shape, df=3).logpdf(curves).sum()
    assert ours["log_density"][0] == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize(
    "priors",
    [Priors(), Priors(df=6, eta=2, mean_scale=0.5, sd_scale=0.5)],
    ids=["default", "tight"],
)
def test_both_programs_give_the_posterior_of_stans_own_model(job, rng, priors):
    curves = curves_of(9, 11, rng)
    reference = harness(job, curves, priors, 6000)
    upper = np.triu_indices(11, 1)
    correlations = reference["R"][None, :, upper[0], upper[1]]
    fits = []
    for program in ("published_onion", "published_collapsed"):
        plan = replace(plan_for(9, 11, priors, program), draws=1500)
        fit = fit_published(curves, priors, rng, job, plan)
        assert fit.diagnostics.program == program
        assert_same_means(fit.mu, reference["mu"][None])
        assert_same_means(fit.sigma, reference["sigma"][None])
        centre = reference["mu"].mean(axis=0)
        assert_same_means(np.abs(fit.mu - centre), np.abs(reference["mu"][None] - centre))
        gap = fit.matrices.correlation[upper] - correlations.mean(axis=(0, 1))
        assert np.abs(gap / error_of(correlations)).max() < 4 * np.sqrt(2)
        fits.append(fit)
    onion, collapsed = fits
    assert_same_means(onion.mu, collapsed.mu)
    assert_same_means(onion.sigma, collapsed.sigma)
    assert onion.matrices.correlation == pytest.approx(collapsed.matrices.correlation, abs=0.02)
