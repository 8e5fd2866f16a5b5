import arviz_stats
import numpy as np
import pandas as pd
import pytest

from bayes_erg import ConvergenceError
from bayes_erg.particles import (
    field_basis,
    pcn,
    pmmh,
    sequential_substitutions,
    smc2,
    track_oscillation,
)
from tests.particles.arviz_checks import assert_arviz_reads
from tests.state_spaces import AUTOREGRESSION, SINE, UNIFORM, VOLATILITY, VOLATILITY_PRIORS


@pytest.mark.parametrize(
    ("sampler", "options"), [(smc2, {"draws": 3000}), (pmmh, {}), (pmmh, {"particles": 15})]
)
def test_the_posterior_by_quadrature(sampler, options):
    tree = sampler(AUTOREGRESSION, SINE, UNIFORM, seed=1, **options)
    row = arviz_stats.summary(tree, kind="stats", round_to="none").loc["rho"]
    assert (row["mean"], row["sd"]) == pytest.approx((0.7031, 0.1624), abs=0.02)
    assert_arviz_reads(tree)
    if sampler is smc2:
        assert tree["posterior"].attrs["log_evidence"] == pytest.approx(-39.8429, abs=0.1)


def test_the_published_volatility_of_the_euro(shared):
    returns = np.diff(np.log(pd.read_csv(shared / "sv_eur_usd/eur_usd.csv").USD))
    draws = pmmh(VOLATILITY, (returns - returns.mean())[:200], VOLATILITY_PRIORS, seed=1)[
        "posterior"
    ]
    means = np.array([draws["mu"].mean(), draws["phi"].mean(), np.sqrt(draws["variance"]).mean()])
    assert (
        np.abs(means - [-9.6176, 0.8404, 0.2144]) < 0.5 * np.array([0.18467, 0.10287, 0.10086])
    ).all()


def test_pcn_keeps_the_prior_and_finds_a_posterior():
    assert (
        pcn(lambda u: np.zeros(len(u)), np.ones(50), thin=1, seed=1)["posterior"].attrs[
            "acceptance"
        ]
        == 1
    )
    tree = pcn(lambda u: 2 * (u[:, 0] - 1) ** 2, [1], seed=1)
    assert_arviz_reads(tree)
    draws = tree["posterior"]["coefficients"]
    assert (draws.mean(), draws.var()) == pytest.approx((0.8, 0.2), abs=0.02)


def test_pcn_on_a_field_is_gaussian_process_regression_at_any_truncation():
    x, y, steps = np.array([0.1, 0.5, 0.8]), np.array([1, -0.5, 0.3]), []
    for terms in (10, 100):
        cosines, sd = field_basis(x, terms)
        posterior = pcn(
            lambda u, c=cosines: 2 * ((u @ c - y) ** 2).sum(axis=1), sd, draws=200, seed=1
        )["posterior"]
        prior = (cosines.T * sd**2) @ cosines
        exact = prior @ np.linalg.solve(prior + np.eye(3) / 4, y)
        assert posterior["coefficients"].to_numpy().mean(axis=(0, 1)) @ cosines == pytest.approx(
            exact, abs=0.05
        )
        steps.append(posterior.attrs["step"])
    assert steps[1] == pytest.approx(steps[0], rel=0.2)


def test_chains_that_cannot_mix_are_refused():
    with pytest.raises(ConvergenceError, match="thin"):
        pcn(lambda u: 1e8 * u[:, 0] ** 2, [1, 1], draws=20, thin=1, seed=1)


@pytest.mark.parametrize(
    ("log_density", "truth"),
    [
        (lambda x: -(x[:, 0] ** 2) / 2, (0, 1)),
        (lambda x: 3 * x[:, 0] - np.exp(x[:, 0].clip(max=99)), (0.9228, 1.2465)),
    ],
)
def test_sequential_substitutions_and_the_papers_standard_error(log_density, truth):
    options = {"statistic": lambda x: np.hstack([x, x**2]), "burn_in": 200, "stages": 500}
    trees = [sequential_substitutions(log_density, 0, seed=seed, **options) for seed in range(20)]
    assert_arviz_reads(trees[0])
    runs = [tree["estimates"].to_dataset().to_dataframe() for tree in trees]
    table = pd.concat(runs).assign(truth=np.tile(truth, 20))
    assert table.eval("lower < truth < upper").mean() >= 0.85
    assert table.eval("abs(mean - truth) < 1.96 * published_se").mean() < 0.6
    assert table["mean"].groupby("statistic").mean().to_numpy() == pytest.approx(truth, abs=0.025)


def test_an_oscillation_is_tracked(rng):
    time_s = np.arange(150) / 10
    hz, amplitude = 1 + 0.02 * time_s, 3 - 0.08 * time_s
    samples = rng.normal(amplitude * np.cos(2 * np.pi * hz.cumsum() / 10), 0.5)
    samples[70:73] = np.nan
    tree = track_oscillation(samples, 10, (0.7, 1.5), seed=1)
    assert_arviz_reads(tree, coords={"time_s": [2.0, 10.0]})
    means = tree["posterior"].mean(("chain", "draw"))
    assert means["frequency_hz"].to_numpy() == pytest.approx(hz, abs=0.08)
    assert means["amplitude"].to_numpy()[20:] == pytest.approx(amplitude[20:], abs=0.7)
    assert means["noise"].item() == pytest.approx(0.5, abs=0.1)
