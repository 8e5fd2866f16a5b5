import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import InputError, Waveforms, bump, load, plan_study, write_report


@pytest.fixture(scope="module")
def pilot():
    """Curves that are level, at normal heights: the comparison is then a t test."""
    heights = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    noise = np.random.default_rng(0).normal(0, 1e-3, (200, 20))
    traces = pd.DataFrame({"subject": [f"S{k}" for k in range(200)]})
    return Waveforms(traces, (np.arange(20.0),) * 200, tuple(heights[:, None] + noise))


def test_power_is_that_of_a_t_test(pilot, tmp_path):
    options = {"sizes": (12, 40), "simulations": 400, "seed": 1, "progress": False}
    result = plan_study(pilot, effect=lambda time_ms: 0.8, origin="zero", **options)
    size = result.power.subjects_per_group.to_numpy()
    exact = stats.nct.sf(stats.t.isf(0.02, 2 * size - 2), 2 * size - 2, 0.8 * np.sqrt(size / 2))
    assert (np.abs(result.power.power - exact) < 3 * result.power.power_se).all()
    assert (result.power.error_rate < 0.05 + 2 * result.power.error_rate_se).all()
    assert "40 subjects in each group" in write_report(result, tmp_path).read_text()
    pd.testing.assert_frame_equal(load(tmp_path).power, result.power)


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "give the effect"), ({"effect": bump(1, 900, 5)}, "zero"), ({"sizes": [2]}, "from 4")],
)
def test_impossible_plans_are_refused(pilot, options, message):
    with pytest.raises(InputError, match=message):
        plan_study(pilot, **options)
