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


def level_study(rows, heights):
    noise = np.random.default_rng(0).normal(0, 1e-3, (len(rows), 20))
    return Waveforms(rows, (np.arange(20.0),) * len(rows), tuple(heights[:, None] + noise))


def test_a_change_between_visits_is_planned_within_subjects(rng):
    rows = pd.DataFrame(
        {"subject": f"S{k}", "group": "AB"[k % 2], "visit": visit}
        for k in range(60)
        for visit in "12"
    )
    pilot = level_study(rows, np.repeat(rng.normal(0, 10, 60), 2) + rng.normal(0, 0.3, 120))
    options = {"sizes": [12], "simulations": 40, "origin": "zero", "seed": 1, "progress": False}
    over_visits = plan_study(pilot, effect=lambda time_ms: 1, **options).power
    assert over_visits.power[0] > 0.95
    assert over_visits.error_rate[0] < 0.15
    assert plan_study(pilot, effect=lambda time_ms: 1, visits=["2"], **options).power.power[0] < 0.2


def test_a_slope_is_planned_for_each_unit(pilot, rng):
    rows = pilot.traces.assign(age_years=rng.uniform(20, 70, 200))
    pilot = level_study(rows, np.array(pilot.amplitude_uv)[:, 0])
    options = {"sizes": [40], "simulations": 100, "origin": "zero", "seed": 1, "progress": False}
    power = plan_study(pilot, formula="age", effect=lambda time_ms: 0.03, **options).power
    shift = 0.03 * rows.age_years.std() * np.sqrt(40)
    best, worst = (stats.nct.sf(stats.t.isf(p / 2, 38), 38, shift) for p in (0.05, 0.01))
    assert worst - 0.1 < power.power[0] < best + 0.1
