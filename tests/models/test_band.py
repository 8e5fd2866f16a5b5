import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from bayes_erg import Priors
from bayes_erg.models.band import Band
from bayes_erg.models.calibrated import fit_calibrated
from bayes_erg.models.flips import Multipliers
from bayes_erg.models.joint import Joint, JointRegression
from bayes_erg.models.robust import Regression, find_mode, weighted_fit


def two_groups(curves, sizes, covariate=None):
    design = np.repeat(np.eye(2), sizes, axis=0)
    if covariate is not None:
        design = np.column_stack([design, covariate - covariate.mean()])
    return Regression(curves, design, sizes)


def band(problem, df=None):
    return Band(
        problem, find_mode(problem, df), np.pad([-1.0, 1.0], (0, problem.design.shape[1] - 2))
    )


def half_width(bands, count, rng, replicates=2000):
    multipliers = Multipliers(replicates, count, rng)
    least = np.min([each.least_p_values(multipliers, np.arange(count)) for each in bands], axis=0)
    return bands[0].half_width(np.quantile(least, 0.05))


def smooth_noise(n, rng):
    return 4 * gaussian_filter1d(rng.standard_normal((n, 60)), 4, mode="wrap")


def test_one_time_point_gives_welchs_interval(rng):
    values = rng.standard_normal((150, 1)) * np.repeat([3, 1], (60, 90))[:, None]
    welch = stats.ttest_ind(values[60:, 0], values[:60, 0], equal_var=False)
    width = half_width([band(two_groups(values, (60, 90)), df=1e9)], 150, rng, 20_000)
    assert width[0] == pytest.approx(np.ptp(welch.confidence_interval(0.95)) / 2, rel=0.02)


def test_the_bootstrap_equals_refitting_each_replicate(rng):
    problem = two_groups(smooth_noise(20, rng), (8, 12), rng.standard_normal(20))
    asked, fit, multipliers = (
        band(problem, 1e9),
        find_mode(problem, 1e9).fit,
        Multipliers(5, 20, rng),
    )
    effect, expected = np.array([-1, 1, 0]) @ fit.operator, []
    for flips in multipliers.signs(np.arange(20)):
        curves = flips[:, None] * fit.residuals / np.sqrt(1 - fit.leverage)[:, None]
        residuals = curves - problem.design @ fit.operator @ curves
        error = np.sqrt((effect**2 / (1 - fit.leverage)) @ residuals**2)
        expected.append(2 * stats.t.sf(np.abs(effect @ curves / error).max(), asked.freedom))
    assert asked.least_p_values(multipliers, np.arange(20)) == pytest.approx(expected, rel=1e-2)


def test_a_copy_of_a_panel_costs_nothing_and_an_independent_one_does(rng):
    first, second = (band(two_groups(smooth_noise(40, rng), (20, 20))) for _ in range(2))
    alone, copied, both = (
        half_width(family, 40, np.random.default_rng(1))
        for family in ([first], [first, first], [first, second])
    )
    assert copied == pytest.approx(alone)
    assert (both > 1.03 * alone).all()


@pytest.mark.parametrize(("sizes", "spread"), [((8, 8), 1), ((10, 30), 2)])
def test_the_band_rarely_misses(rng, sizes, spread):
    false = []
    for _ in range(400):
        curves = smooth_noise(sum(sizes), rng) * np.repeat([spread, 1], sizes)[:, None]
        asked = band(two_groups(curves, sizes))
        false.append((np.abs(asked.estimate) > half_width([asked], sum(sizes), rng, 300)).any())
    assert 0.01 < np.mean(false) < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)


def test_the_posterior_with_normal_errors_is_least_squares(rng, job):
    age = rng.standard_normal(200)
    problem = two_groups(smooth_noise(200, rng) + age[:, None], (90, 110), age)
    joint = Joint(fit_calibrated(problem, Priors(df=1000), 8, rng, job), rng, rounded=False)
    regression = JointRegression(joint, problem, np.arange(200))
    mu = np.stack([regression.draws(unit) for unit in np.eye(3)[:2]], axis=2)
    classical = weighted_fit(problem, np.ones(200))
    error = np.array([stats.sem(classical.residuals[rows]) for rows in problem.groups])
    assert np.abs((mu.mean(axis=(0, 1)) - classical.coefficients[:2]) / error).max() < 0.35
    assert mu.std(axis=(0, 1)) == pytest.approx(error, rel=0.15)


def test_heavy_tails_are_found_and_down_weighted(rng, job):
    scale = np.sqrt(3 / rng.chisquare(3, 200))
    problem = two_groups(smooth_noise(200, rng) * scale[:, None], (100, 100))
    fit = fit_calibrated(problem, Priors(), 8, rng, job)
    assert 2 < np.median(fit.draws["df"]) < 4.5
    assert stats.spearmanr(fit.weight, scale).statistic < -0.7
