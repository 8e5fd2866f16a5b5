import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter1d
from statsmodels.stats.multitest import multipletests

from bayes_erg.models.flips import Multipliers, Null, adjusted_p_values
from bayes_erg.models.intervals import Linear
from bayes_erg.models.robust import Regression
from bayes_erg.models.verdict import pool, weigh
from bayes_erg.results.summaries import holm

TIME_MS = np.arange(0.0, 120, 2)
WAVE = 10 * np.exp(-(((TIME_MS - 40) / 9) ** 2))
CONTRAST = np.array([-1.0, 1.0])


def curves(count, rng):
    noise = 3 * gaussian_filter1d(rng.standard_normal((count, len(TIME_MS))), 3)
    return rng.lognormal(0, 0.25, (count, 1)) * WAVE + noise


def regression(values, sizes):
    return Regression(values, np.repeat(np.eye(2), sizes, axis=0), sizes)


def p_value(stimuli, sizes, rng):
    multipliers, evidence = Multipliers(399, sum(sizes), rng), []
    for values in stimuli:
        null = Null.of(regression(values, sizes), CONTRAST, multipliers, np.arange(sum(sizes)))
        evidence.append(weigh(TIME_MS, values, values, null))
    return adjusted_p_values(pool(evidence, [])[:, None])[0]


@pytest.mark.parametrize(("sizes", "spread"), [((5, 5), 1), ((10, 30), 2), ((30, 10), 2)])
def test_false_verdicts_are_rare_whatever_the_spreads(rng, sizes, spread):
    scale = np.repeat([spread, 1], sizes)[:, None]
    mean = WAVE * np.exp(0.25**2 / 2)
    found = [
        p_value([mean + scale * (curves(sum(sizes), rng) - mean)], sizes, rng) <= 0.05
        for _ in range(300)
    ]
    assert np.mean(found) < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 300)


@pytest.mark.parametrize("sizes", [(4, 4), (6, 6), (5, 30)])
def test_a_lost_response_is_found_in_a_few_animals(rng, sizes):
    scale = np.repeat([1, 0.05], sizes)[:, None]
    found = [p_value([scale * curves(sum(sizes), rng)], sizes, rng) <= 0.05 for _ in range(40)]
    assert np.mean(found) > 0.8


def test_a_change_in_every_stimulus_is_found_more_often_than_in_one(rng):
    scale, alone, pooled = np.repeat([1, 0.87], 15)[:, None], [], []
    for _ in range(40):
        stimuli = [scale * curves(30, rng) for _ in range(6)]
        alone.append(p_value(stimuli[:1], (15, 15), rng) <= 0.05)
        pooled.append(p_value(stimuli, (15, 15), rng) <= 0.05)
    assert np.mean(pooled) > np.mean(alone) + 0.3


def test_a_trace_in_another_unit_does_not_hide_a_difference_even_unscreened(rng):
    values = curves(40, rng) * np.repeat([1, 0.5], 20)[:, None]
    values[-1] *= 1000
    assert p_value([values], (20, 20), rng) < 0.05


def test_an_interval_is_welchs(rng):
    values = rng.standard_normal(19) * np.repeat([3, 1], (7, 12))
    ours = Linear.of(regression(values[:, None], (7, 12)), CONTRAST, values).interval(0.1)
    welch = stats.ttest_ind(values[7:], values[:7], equal_var=False)
    assert ours[1:] == pytest.approx([*welch.confidence_interval(0.9), welch.pvalue])


def test_a_percents_limits_are_where_welchs_test_of_the_rescaled_groups_turns(rng):
    values = rng.normal(10, 2, 400) * np.repeat([1, 0.7], 200)
    problem = regression(values[:, None], (200, 200))
    change, whole = (
        Linear.of(problem, weights, values) for weights in (CONTRAST, np.array([1.0, 0]))
    )
    for limit in change.percent_of(whole, 0.05)[1:3]:
        test = stats.ttest_ind(values[200:], values[:200] * (1 + limit / 100), equal_var=False)
        assert test.pvalue == pytest.approx(0.05, rel=0.01)


def test_holms_p_values_are_statsmodels(rng):
    p_values = rng.random(9) ** 3
    assert holm([*p_values, np.nan])[:-1] == pytest.approx(
        multipletests(p_values, method="holm")[1]
    )
