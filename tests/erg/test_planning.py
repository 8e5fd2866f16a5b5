from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import (
    Cohort,
    InputError,
    Waveforms,
    bump,
    describe,
    load,
    plan_study,
    simulate_study,
    write_report,
)


@pytest.fixture(scope="module")
def pilot():
    """Curves that are level, at normal heights: the comparison is then a t test."""
    heights = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    noise = np.random.default_rng(0).normal(0, 1e-3, (200, 20))
    traces = pd.DataFrame({"subject": [f"S{k}" for k in range(200)]})
    return Waveforms(traces, (np.arange(20.0),) * 200, tuple(heights[:, None] + noise))


def test_power_is_near_that_of_a_t_test(pilot, tmp_path):
    options = {"sizes": (12, 40), "simulations": 200, "seed": 1, "progress": False}
    result = plan_study(pilot, effect=lambda time_ms: 0.8, origin="zero", **options)
    size = result.power.subjects_per_group.to_numpy()
    # The verdict shares its level between five sets of features, so it lies between two t tests.
    best, worst = (
        stats.nct.sf(stats.t.isf(level / 2, 2 * size - 2), 2 * size - 2, 0.8 * np.sqrt(size / 2))
        for level in (0.05, 0.01)
    )
    margin = 2 * result.power.power_se
    assert result.power.power.between(worst - margin, best + margin).all()
    assert (result.power.error_rate < 0.05 + 2 * result.power.error_rate_se).all()
    assert "40 subjects in each group" in write_report(result, tmp_path).read_text()
    pd.testing.assert_frame_equal(load(tmp_path).power, result.power)


def test_an_effect_may_be_a_percent_or_a_delay():
    pilot = simulate_study({"A": Cohort(30)}, eyes=("right",), flashes=(1.2,), seed=2)
    options = {"sizes": [15], "simulations": 10, "points": 120, "seed": 1, "progress": False}
    smaller, later = (
        plan_study(pilot, percent=-50, **options),
        plan_study(pilot, delay_ms=3, **options),
    )
    assert smaller.power.power[0] == later.power.power[0] == 1
    mean = describe(pilot).curves
    expected = np.interp(smaller.effect.time_ms, mean.time_ms, mean.mean_uv) / -2
    assert smaller.effect.effect_uv.to_numpy() == pytest.approx(expected, abs=0.5)


def test_a_paired_pilot_plans_a_paired_study():
    path = Path(__file__).parents[1] / "cases/designs/paired_visits.csv"
    table = pd.read_csv(path).query("visit == 1")
    table = pd.concat(
        [table, table.assign(subject=table.subject + "b", amplitude_uv=0.7 * table.amplitude_uv)]
    )
    options = {"percent": -3, "sizes": [8], "simulations": 10, "seed": 1, "progress": False}
    assert plan_study(table, **options).power.power[0] == 1
    assert plan_study(table, paired=False, **options).power.power[0] < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "give the effect"), ({"effect": bump(1, 900, 5)}, "zero"), ({"sizes": [2]}, "from 4")],
)
def test_impossible_plans_are_refused(pilot, options, message):
    with pytest.raises(InputError, match=message):
        plan_study(pilot, **options)
