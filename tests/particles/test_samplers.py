import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import ConvergenceError
from bayes_erg.particles import (
    field_basis,
    mcmc_ss,
    pcn,
    pmmh,
    sequential_substitutions,
    smc2,
    track_oscillation,
)
from tests.arviz_checks import assert_arviz_reads
from tests.state_spaces import (
    AUTOREGRESSION,
    NOISY,
    NOISY_PRIORS,
    SINE,
    UNIFORM,
    VOLATILITY,
    VOLATILITY_PRIORS,
    noisy_data,
    sampled_shares,
)


@pytest.mark.parametrize(
    ("sampler", "options"),
    [(smc2, {"draws": 3000}), (pmmh, {}), (mcmc_ss, {}), (pmmh, {"particles": 15})],
)
def test_the_posterior_by_quadrature(sampler, options):
    tree = sampler(AUTOREGRESSION, SINE, UNIFORM, seed=1, **options)
    row = arviz_stats.summary(tree, kind="stats", round_to="none").loc["rho"]
    assert (row["mean"], row["sd"]) == pytest.approx((0.7031, 0.1624), abs=0.02)
    assert_arviz_reads(tree)
    if sampler is smc2:
        assert tree["posterior"].attrs["log_evidence"] == pytest.approx(-39.8429, abs=0.1)


@pytest.mark.parametrize("sampler", [smc2, pmmh, mcmc_ss])
def test_states_and_parameters_are_exact_out_to_their_tails(sampler):
    """The noise's posterior reaches to zero, where a filter's likelihood is at its noisiest."""
    data = noisy_data(np.random.default_rng(2), 50)
    shares = sampled_shares(sampler(NOISY, data, NOISY_PRIORS, seed=1), data)
    # Three standard errors, with the 400 effective draws that a sampler must reach.
    for found in (shares["rho"], shares["noise"], shares["x"].mean(axis=1)):
        assert (np.abs(found - [0.025, 0.5, 0.975]) < [0.024, 0.075, 0.024]).all()
    assert np.abs(shares["x"].T - [0.025, 0.5, 0.975]).max() < 0.1


def test_the_number_of_a_fields_terms_has_its_exact_posterior(rng):
    x = np.linspace(0, 1, 20)
    cosines, sd = field_basis(x, 12, decay=0.5)
    y, prior = rng.normal(cosines[1] - 0.5 * cosines[3], 0.7), np.exp(-0.3 * np.arange(12))
    tree = pcn(lambda u: ((u @ cosines - y) ** 2).sum(axis=1), sd, truncation=prior, seed=1)
    exact = prior * [
        stats.multivariate_normal.pdf(
            y, cov=(cosines[:k].T * sd[:k] ** 2) @ cosines[:k] + np.eye(20) / 2
        )
        for k in range(1, 13)
    ]
    terms, coefficients = (tree["posterior"][name].to_numpy() for name in ("terms", "coefficients"))
    assert np.bincount(terms.ravel(), minlength=13)[1:] / terms.size == pytest.approx(
        exact / exact.sum(), abs=0.04
    )
    assert ((coefficients != 0).sum(axis=-1) == terms).all()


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


def test_the_effective_size_of_substitutions_matches_their_real_error():
    def two_modes(x):
        return np.logaddexp(-((x[:, 0] - 1) ** 2) / 0.02, -((x[:, 0] + 1) ** 2) / 0.02)

    runs = [sequential_substitutions(two_modes, 0, seed=seed)["posterior"] for seed in range(30)]
    errors = [run["theta"].mean() * np.sqrt(run.attrs["ess_bulk_min"]) for run in runs]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(1, abs=0.4)
