import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from bayes_erg import Priors
from bayes_erg.models.band import QUANTILE, Question, _bootstrap, half_widths
from bayes_erg.models.calibrated import fit_calibrated
from bayes_erg.models.robust import Regression, find_mode, weighted_fit


def two_groups(curves, sizes, covariate=None):
    design = np.repeat(np.eye(2), sizes, axis=0)
    if covariate is not None:
        design = np.column_stack([design, covariate - covariate.mean()])
    return Regression(curves, design, sizes)


def question(problem, df=None):
    mode = find_mode(problem, df)
    contrast = np.pad([-1.0, 1.0], (0, problem.design.shape[1] - 2))
    rows, times = problem.curves.shape
    return Question(problem, mode, mode.fit, contrast, np.arange(rows), np.ones(times))


def smooth_noise(n, rng):
    return 4 * gaussian_filter1d(rng.standard_normal((n, 60)), 4, mode="wrap")


def test_one_time_point_gives_welchs_interval(rng):
    values = rng.standard_normal((150, 1)) * np.repeat([3, 1], (60, 90))[:, None]
    welch = stats.ttest_ind(values[60:, 0], values[:60, 0], equal_var=False)
    expected = np.ptp(welch.confidence_interval(QUANTILE)) / 2
    (width,) = half_widths([question(two_groups(values, (60, 90)), df=1e9)], rng, 20_000)
    assert width[0] == pytest.approx(expected, rel=0.02)


def test_the_bootstrap_equals_refitting_each_replicate(rng):
    asked = question(two_groups(smooth_noise(20, rng), (8, 12), rng.standard_normal(20)), df=1e9)
    signs = rng.choice(np.float32([-1, 1]), (5, 20))
    fit, design = asked.fit, asked.problem.design
    effect, expected = asked.contrast @ fit.operator, []
    for flips in signs:
        curves = flips[:, None] * fit.residuals / np.sqrt(1 - fit.leverage)[:, None]
        residuals = curves - design @ fit.operator @ curves
        error = np.sqrt((effect**2 / (1 - fit.leverage)) @ residuals**2)
        expected.append(np.abs(effect @ curves / error).max())
    assert _bootstrap(asked, signs)[1] == pytest.approx(expected, rel=1e-3)


def test_a_copy_of_a_panel_costs_nothing_and_an_independent_one_does(rng):
    first, second = (question(two_groups(smooth_noise(40, rng), (20, 20))) for _ in range(2))
    alone, copied, both = (
        half_widths(family, np.random.default_rng(1))[0]
        for family in ([first], [first, first], [first, second])
    )
    assert copied == pytest.approx(alone)
    assert (both > 1.03 * alone).all()


@pytest.mark.parametrize(("sizes", "spread"), [((8, 8), 1), ((10, 30), 2)])
def test_false_regions_are_rare(rng, sizes, spread):
    false = []
    for _ in range(400):
        curves = smooth_noise(sum(sizes), rng) * np.repeat([spread, 1], sizes)[:, None]
        asked = question(two_groups(curves, sizes))
        (width,) = half_widths([asked], rng, 300)
        false.append((np.abs(asked.contrast @ asked.fit.coefficients) > width).any())
    assert 0.01 < np.mean(false) < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)


def test_the_posterior_with_normal_errors_is_least_squares(rng, job):
    age = rng.standard_normal(200)
    problem = two_groups(smooth_noise(200, rng) + age[:, None], (90, 110), age)
    fit = fit_calibrated(problem, Priors(df=1000), rng, job)
    classical = weighted_fit(problem, np.ones(200))
    error = np.array([stats.sem(classical.residuals[rows]) for rows in problem.groups])
    assert np.abs((fit.mu.mean(axis=(0, 1)) - classical.coefficients[:2]) / error).max() < 0.35
    assert fit.mu.std(axis=(0, 1)) == pytest.approx(error, rel=0.15)


def test_heavy_tails_are_found_and_down_weighted(rng, job):
    scale = np.sqrt(3 / rng.chisquare(3, 200))
    problem = two_groups(smooth_noise(200, rng) * scale[:, None], (100, 100))
    fit = fit_calibrated(problem, Priors(), rng, job)
    assert 2 < np.median(fit.df) < 4.5
    assert stats.spearmanr(fit.fit.weight, scale).statistic < -0.7
