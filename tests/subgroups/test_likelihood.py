"""The likelihood against direct calculation, and Stan against Python."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime

from bayes_erg.core.convergence import Convergence
from bayes_erg.models.experts.em import Maximum, Mixture, expect
from bayes_erg.models.experts.layout import Layout, Parameters
from bayes_erg.models.experts.likelihood import Gaussian, Logistic, Rows
from bayes_erg.models.experts.posterior import plan_for, sample_posterior
from bayes_erg.stan import sampling
from bayes_erg.stan.chain import run_chain
from bayes_erg.subgroups.simulate import LINES, SHARES

KINDS = [("shared", 1), ("residual", 0), ("residual", 2), ("class", 4), (None, 0)]


def mixture_of(variances, random, rng, subjects=60):
    subject = rng.permutation(np.repeat(np.arange(subjects), rng.integers(1, 9, subjects)))
    x = np.column_stack([np.ones(len(subject)), rng.standard_normal((len(subject), 3))])
    gate = np.column_stack([np.ones(subjects), rng.standard_normal(subjects)])
    y = rng.normal(2 * (subject % 2) - 1, 0.6)
    rows = Rows(y, x[:, :3], x[:, :random], gate, subject)
    experts = Gaussian(rows) if variances else Logistic(replace(rows, y=(y > 0) * 1.0))
    mixture = Mixture(experts, Layout.of(2, 2, 1, 2, random, variances))
    return mixture, rng.normal(0, 0.3, mixture.layout.size)


def test_known_answers_at_the_papers_estimates():
    x = np.tile([[1, 0], [1, 1], [1, 2.0]], (2, 1))
    y = np.array([2.5, 2.1, 1.7, 3.4, 2.9, 2.1])
    experts = Gaussian(Rows(y, x, x[:, :1], np.ones((2, 1)), np.repeat([0, 1], 3)))
    p = Parameters(LINES, np.log(SHARES)[:, None], np.full(2, 0.35), np.full((2, 1, 1), 0.3))
    log_likelihood, h, _, at = expect(experts, p)
    assert log_likelihood == pytest.approx([-2.141893, -1.618630], abs=1e-6)
    assert h[0] == pytest.approx([0.168690, 0.999346], abs=1e-6)
    assert at.effects[0, 0, 0] == pytest.approx(-0.479259, abs=1e-6)


def test_densities_are_multivariate_normal(rng):
    mixture, theta = mixture_of("class", 3, rng, subjects=8)
    rows, p = mixture.experts.rows, mixture.layout.unpack(theta)
    for (k, i), ours in np.ndenumerate(mixture.experts.given(p).log_density):
        own = rows.subject == i
        z = rows.random[own] @ p.factor[k]
        covariance = z @ z.T + p.sigma[k] ** 2 * np.eye(own.sum())
        normal = stats.multivariate_normal(rows.fixed[own] @ p.beta[k], covariance)
        assert ours == pytest.approx(normal.logpdf(rows.y[own]))


@pytest.mark.parametrize(("variances", "random"), KINDS)
def test_gradient_ascent_and_symmetry(rng, variances, random):
    mixture, theta = mixture_of(variances, random, rng)
    value, slope = mixture.objective(theta)
    assert slope == pytest.approx(approx_fprime(theta, lambda t: mixture.objective(t)[0]), abs=1e-3)
    swapped = mixture.layout.reordered(theta[None], np.array([[1, 0]]))[0]
    assert mixture.objective(swapped)[0] == pytest.approx(value)
    for _ in range(25):
        theta = mixture.step(theta)
        assert value - 1e-8 <= (value := mixture.objective(theta)[0])


@pytest.mark.parametrize(("variances", "random"), KINDS)
def test_stan_has_the_same_log_likelihood(rng, job, monkeypatch, variances, random):
    def short(program, data, start, draws, *rest):
        values, state = run_chain(program, data, replace(start, depth=3), 10, *rest)
        return values | {"divergent__": np.zeros(10)}, state

    # Any point will do, so the chains need not converge.
    monkeypatch.setattr(sampling, "run_chain", short)
    monkeypatch.setattr(Convergence, "holds", lambda *_: True)
    mixture, theta = mixture_of(variances, random, rng)
    for _ in range(60):
        theta = mixture.step(theta)
    plan = plan_for(mixture, "log_likelihood")
    draws, _ = sample_posterior(mixture, [Maximum(theta[None], 0, None, "")], plan, rng, job)
    for theta, stans in zip(draws["theta"][0, :5], draws["log_likelihood"][0], strict=False):
        ours = expect(mixture.experts, mixture.layout.unpack(theta))[0].sum()
        assert ours == pytest.approx(stans, abs=1e-4)
