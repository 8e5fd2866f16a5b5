from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import InputError
from bayes_erg.particles import StateSpace, normal_log_density, particle_filter
from bayes_erg.particles.swarm import offspring
from tests.state_spaces import AUTOREGRESSION, NOISY, SINE, guided, kalman, surprise

RHO = {"rho": 0.9}


def test_the_known_answers():
    result = particle_filter(AUTOREGRESSION, SINE, RHO, particles=50_000, smooth=True, seed=1)
    assert result.filters == 1
    assert result.log_likelihood == pytest.approx(-38.73842, abs=3 * result.log_likelihood_se)
    assert (np.abs(result.mean[[0, -1]] - [0.77933, -0.52721]) < 3 * result.se[[0, -1]]).all()
    assert result.sd == pytest.approx(np.sqrt(kalman(SINE).smoothed_state_cov[0, 0]), abs=0.06)


def test_a_missing_observation_is_skipped():
    data = np.where(np.isin(np.arange(25), [0, 7, 8]), np.nan, SINE)
    result, exact = (
        particle_filter(AUTOREGRESSION, data, RHO, particles=20_000, seed=1),
        kalman(data),
    )
    assert (np.abs(result.mean - exact.filtered_state[0]) < 4 * result.se).all()
    assert result.log_likelihood == pytest.approx(exact.llf, abs=3 * result.log_likelihood_se)


@pytest.mark.parametrize(("particles", "steps", "filters"), [(2000, 25, 1), (100, 100, 8)])
def test_intervals_cover_even_when_the_ancestors_die_out(particles, steps, filters):
    data = 2 * np.sin(np.arange(1, steps + 1) / 2)
    exact = kalman(data).filtered_state[0, -1]
    runs = [
        particle_filter(AUTOREGRESSION, data, RHO, particles=particles, seed=seed)
        for seed in range(100)
    ]
    assert np.median([run.filters for run in runs]) == filters
    assert np.mean([run.lower[-1] < exact < run.upper[-1] for run in runs]) >= 0.88
    assert np.mean([run.se[-1] for run in runs]) == pytest.approx(
        np.std([run.mean[-1] for run in runs]), rel=0.25
    )


def test_a_guide_helps_in_several_dimensions():
    data, model = np.tile(SINE[:, None], 5), guided(5)
    with_guide, without = (
        particle_filter(m, data, RHO, seed=1) for m in (model, replace(model, guide=None))
    )
    assert with_guide.mean[-1] == pytest.approx(-0.52721, abs=4 * with_guide.se[-1].max())
    assert with_guide.se[5:].mean() < 0.7 * without.se[5:].mean()


def test_the_nile(shared):
    flow = pd.read_csv(shared / "nile/nile.csv").volume.to_numpy(float)
    level = StateSpace(
        initial=lambda rng, shape, p: rng.normal(flow[0], 15099**0.5, shape),
        step=lambda rng, x, t, p: rng.normal(x, 1469.1**0.5),
        observe=lambda y, x, t, p: normal_log_density(y, x, 15099**0.5),
    )
    result = particle_filter(level, np.r_[np.nan, flow[1:]], particles=20_000, seed=1)
    assert result.log_likelihood_se < 0.1
    assert result.log_likelihood == pytest.approx(-632.546, abs=2.5 * result.log_likelihood_se)


@pytest.mark.parametrize("systematic", [True, False])
def test_offspring_are_in_proportion_and_keep_to_their_row(rng, systematic):
    weight = np.array([[0, 1, 3, 0.0], [2, 0, 0, 2]])
    counts = np.bincount(offspring(np.tile(weight, (4000, 1)), rng, systematic) % 8, minlength=8)
    assert counts / 4000 == pytest.approx(weight.ravel(), abs=0.05)


def test_impossible_data_are_refused():
    with pytest.raises(InputError, match=r"row 0 .* density of zero"):
        particle_filter(
            replace(AUTOREGRESSION, observe=lambda y, x, t, p: np.where(x > 50, 0, -np.inf)),
            SINE,
            RHO,
        )


def test_a_surprise_that_no_particle_explains_is_blank_and_named():
    data, exact = surprise(5)
    assert exact[10] == pytest.approx(3.25, abs=0.01)
    with pytest.warns(UserWarning, match="At step 10"):
        result = particle_filter(NOISY, data, {"rho": 0.8, "noise": 0.5}, seed=1)
    assert result.collapsed.tolist() == [10]
    assert np.isnan([result.mean[10], *result.lower[10:14], result.log_likelihood_se]).all()
    assert np.isfinite(result.se[:10]).all()
    assert not (np.abs(result.mean - exact) > 5 * result.se).any()


def test_a_lesser_surprise_gets_more_particles():
    data, exact = surprise(3.5)
    runs = [particle_filter(NOISY, data, {"rho": 0.8, "noise": 0.5}, seed=k) for k in range(30)]
    assert min(run.particles for run in runs) > 2000
    assert np.mean([(run.lower < exact) & (exact < run.upper) for run in runs], axis=0).min() >= 0.8


def test_a_lesser_surprise_gets_enough_particles_for_its_interval():
    data, exact = (values[:11] for values in surprise(2.6))
    runs = [particle_filter(NOISY, data, {"rho": 0.8, "noise": 0.5}, seed=k) for k in range(150)]
    assert min(run.particles for run in runs) > 2000
    assert np.mean([run.lower[10] < exact[10] < run.upper[10] for run in runs]) >= 0.9


def test_a_filter_that_lost_every_particle_is_not_averaged_in():
    """Independent normal states, seen to within 0.5. One in 2,000 explains the second."""
    boxed = StateSpace(
        initial=AUTOREGRESSION.initial,
        step=AUTOREGRESSION.step,
        observe=lambda y, x, t, p: np.where(np.abs(y - x) < 0.5, 0, -np.inf),
    )
    data = np.array([0, 3.8, 1, 1, 1])
    for seed in range(3):
        result = particle_filter(boxed, data, {"rho": 0}, seed=seed)
        assert result.mean == pytest.approx(stats.truncnorm.mean(data - 0.5, data + 0.5), abs=0.03)


@pytest.mark.parametrize("smooth", [False, True])
def test_quantiles_and_any_statistic(smooth):
    exact, options = kalman(SINE), {"particles": 50_000, "smooth": smooth, "seed": 1}
    state = stats.norm(
        (exact.smoothed_state if smooth else exact.filtered_state)[0],
        np.sqrt((exact.smoothed_state_cov if smooth else exact.filtered_state_cov)[0, 0]),
    )
    found = particle_filter(AUTOREGRESSION, SINE, RHO, quantiles=(0.1, 0.9), **options)
    assert pytest.approx(state.ppf([[0.1], [0.9]]), abs=0.1) == found.quantiles.T
    above = particle_filter(AUTOREGRESSION, SINE, RHO, statistic=lambda x: x > 0.5, **options)
    assert above.mean == pytest.approx(state.sf(0.5), abs=0.03)


def test_a_row_that_is_partly_missing_is_named():
    data = np.tile(SINE[:, None], 2)
    data[7, 1] = np.nan
    with pytest.raises(InputError, match=r"Row 7 .* partly NaN"):
        particle_filter(guided(2), data, RHO)
