import numpy as np
import pytest

from bayes_erg import InputError, pulse_rates, write_report
from benchmarks.pulse import halves, scores
from tests.conftest import CASES


def pulse(heart, breathing, seconds, rng, rate_hz=25):
    minutes = np.arange(seconds * rate_hz) / rate_hz / 60
    beat, breath = (2 * np.pi * (rate * minutes + rng.random()) for rate in (heart, breathing))
    return (
        np.cos(beat)
        + 0.4 * np.cos(2 * beat)
        + 0.1 * np.cos(breath)
        + rng.normal(0, 0.05, len(beat))
    )


def rates(summary):
    return summary["heart_rate_per_min"], summary["breathing_rate_per_min"]


@pytest.mark.parametrize(("case", "heart"), [("60s_hr45_rr15", 45), ("hr34", 34), ("hr230", 230)])
def test_the_cases(case, heart):
    summary = pulse_rates(CASES / f"others/ppg_{case}.csv", 25).summary
    assert rates(summary) == pytest.approx((heart, 15), abs=0.3)
    assert not summary["warnings"]


def test_where_a_minute_is_cut_does_not_matter(rng):
    found = [rates(pulse_rates(pulse(70, 18, 60, rng), 25).summary) for _ in range(10)]
    assert np.abs(np.subtract(found, (70, 18))).max() < 0.5


def test_a_rate_beyond_the_range_is_blank_until_the_range_is_widened(rng, tmp_path):
    result = pulse_rates(pulse(265, 46, 60, rng, 50), 50)
    assert rates(result.summary) == (None, None)
    assert "--heart" in write_report(result, tmp_path).read_text()
    mouse = pulse(600, 150, 60, rng, 200)
    assert not pulse_rates(mouse, 200).summary["heart_reliable"]
    summary = pulse_rates(mouse, 200, heart_per_min=(300, 900), breathing_per_min=(60, 250)).summary
    assert rates(summary) == pytest.approx((600, 150), rel=0.02)
    assert not summary["warnings"]


def test_a_pulse_with_no_breathing_is_seldom_said_to_have_any(rng):
    beats = np.cos(2 * np.pi * np.arange(1500) / 25)
    found = [pulse_rates(beats + rng.normal(0, 0.3, 1500), 25).summary for _ in range(40)]
    assert sum(summary["breathing_reliable"] for summary in found) <= 5


def test_a_gap_costs_only_its_own_seconds(rng):
    samples = pulse(70, 18, 300, rng)
    samples[1500:6000] = np.nan
    result = pulse_rates(samples, 25)
    assert rates(result.summary) == pytest.approx((70, 18), abs=0.3)
    assert result.rates.dropna().time_s.diff().max() == pytest.approx(180, abs=6)
    with pytest.raises(InputError, match="30 s of samples"):
        pulse_rates(samples[1000:6000], 25)


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("half", ["settling", "held out"])
def test_real_minutes(half):
    found = scores(halves()[half], 60)
    assert found["mean error"] <= 3
    assert found["reliable"] >= 0.4 * found["pieces"]
    assert found["of those, off by over 5"] <= 0.05 * found["reliable"]
