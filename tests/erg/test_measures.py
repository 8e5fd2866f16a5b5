import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import (
    Cohort,
    InputError,
    Waveforms,
    bump,
    compare,
    correct,
    measure,
    read_waveforms,
    simulate_study,
)
from bayes_erg.io.tabular.files import read_grids
from benchmarks.measures import rabbits
from tests.conftest import CASES
from tests.noises import PROTOCOL_TIMES, noises

TIME_MS = np.arange(-20, 160, 0.5)


def trace(values, test="light-adapted", time_ms=TIME_MS):
    return Waveforms(pd.DataFrame({"subject": ["S"], "test": [test]}), (time_ms,), (values,))


def bells(*shapes):
    return sum(bump(*shape)(TIME_MS) for shape in shapes)


def assert_measures(waveforms, expected, tolerance=0.01, **options):
    row = measure(waveforms, **options).iloc[0]
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize("test", ["light-adapted", "unnamed"])
def test_a_flash_response_of_known_shape(test):
    response = trace(bells((-8, 12, 5), (20, 30, 5), (-9, 39, 4), (-5, 72, 15)), test)
    waves = {"a_wave_uv": 8, "a_wave_ms": 12, "b_wave_uv": 28, "b_wave_ms": 30}
    assert_measures(
        response, waves | {"phnr_uv": -5, "phnr_ms": 72, "p_ratio": 5 / 20, "w_ratio": 25 / 28}
    )


def test_a_pattern_response_of_known_shape():
    response = trace(bells((-1, 30, 8), (3, 52, 10), (-4, 98, 20)), "PERG")
    assert_measures(response, {"n35_uv": 1, "p50_uv": 4, "p50_ms": 52, "n95_uv": 7, "n95_ms": 98})


def test_oscillatory_potentials_ride_on_the_b_wave():
    ripple = 5 * np.cos(2 * np.pi * 0.15 * (TIME_MS - 16)) * np.exp(-(((TIME_MS - 26) / 16) ** 8))
    found = {"op2_uv": 10, "op2_ms": 22.7, "op3_uv": 10, "op3_ms": 29.3}
    assert_measures(trace(bells((100, 50, 40)) + ripple, "dark-adapted"), found, 0.5)


@pytest.mark.parametrize("test", ["flicker 30 Hz", "flicker"])
def test_flicker_with_a_harmonic_and_drift(test):
    angle = 2 * np.pi * 0.03 * (TIME_MS - 27)
    values = 10 * np.cos(angle) + 2 * np.cos(2 * angle) + 0.03 * TIME_MS
    expected = {
        "flicker_hz": 30,
        "flicker_uv": 20,
        "flicker_ms": 27,
        "fundamental_uv": 20,
        "fundamental_ms": 27,
    }
    assert_measures(trace(values, test), expected, 0.2)


def test_an_absent_wave_is_not_zero(rng):
    assert_measures(trace(bells((100, 70, 30)), "DA 0.01"), {"a_wave_uv": np.nan, "b_wave_uv": 100})
    noise = [measure(trace(rng.standard_normal(len(TIME_MS)))).iloc[0] for _ in range(20)]
    assert all(row.response == "not measurable" and np.isnan(row.b_wave_uv) for row in noise)


def test_a_window_is_a_prior_that_can_be_changed():
    twins = trace(bells((20, 35, 10), (20, 90, 10)))
    assert_measures(twins, {"b_wave_ms": 35})
    assert_measures(twins, {"b_wave_ms": 90}, search_ms={"b_wave": (70, 120), "a_wave": (5, 70)})
    assert "outside its usual window" in measure(trace(bells((20, 60, 10)))).doubts[0]
    with pytest.raises(InputError, match="'b_wave'"):
        measure(twins, search_ms={"b": (20, 80)})


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("slow_a_wave", {"a_wave_uv": 90.6, "a_wave_ms": 139, "b_wave_uv": np.nan}, 1.1),
        ("late_b_wave", {"b_wave_uv": 45, "b_wave_ms": 58}, 0.1),
        ("phnr_edge", {"phnr_uv": np.nan, "phnr_72ms_uv": np.nan}, 0),
        ("flicker_one_cycle", {"flicker_uv": 17.5, "flicker_hz": np.nan}, 0.1),
    ],
)
def test_cases(name, expected, tolerance):
    assert_measures(CASES / f"measures/{name}.csv", expected, tolerance)


def test_a_late_trough_does_not_halve_the_b_wave():
    table = measure(CASES / "measures/late_a_wave.csv")
    assert table.b_wave_uv.tolist() == pytest.approx([64.6, 64.6], abs=0.1)
    assert table.b_a_ratio.tolist() == pytest.approx([1.63, 1.63], abs=0.01)


def test_one_cycle_asks_for_its_rate():
    path = CASES / "measures/flicker_one_cycle.csv"
    assert measure(path).doubts.str.contains("--flicker-hz").all()
    assert measure(path, flicker_hz=30).flicker_uv.tolist() == pytest.approx([17.5] * 4, abs=0.1)


def test_the_flashs_time_and_the_baseline():
    waveforms = read_waveforms(CASES / "measures/flash_at_16ms.csv", flash_at_ms=16)
    assert_measures(
        waveforms, {"a_wave_uv": 40, "a_wave_ms": 20, "b_wave_uv": 100, "b_wave_ms": 44}, 0.1
    )
    assert_measures(waveforms, {"a_wave_uv": 30}, 0.1, origin="zero")
    assert measure(waveforms).measured_from[0] == "baseline"


def test_a_steady_offset_is_no_difference():
    assert compare(CASES / "measures/offset.csv", seed=1, progress=False).regions.empty


def test_a_lost_response_has_no_times_and_counts_as_a_loss():
    result = compare(CASES / "measures/flat_group.csv", seed=1, progress=False)
    rows = result.measures.set_index("measure")
    assert np.isnan(rows.difference["b_wave_ms"])
    assert abs(rows.difference["b_wave_uv"]) == pytest.approx(235, rel=0.1)


@pytest.mark.parametrize("test", PROTOCOL_TIMES)
def test_noise_is_seldom_a_response(test, rng):
    time_ms = PROTOCOL_TIMES[test]
    curves = np.vstack(list(noises(time_ms, 12, rng).values()))
    traces = pd.DataFrame({"subject": np.arange(len(curves)).astype(str), "test": test})
    table = measure(Waveforms(traces, (time_ms,) * len(curves), tuple(curves)))
    assert (table.response == "present").mean() <= 0.05


def test_a_c_wave(rng):
    time_ms = np.arange(-50.0, 4000)
    values = sum(bump(*shape)(time_ms) for shape in [(300, 60, 40), (150, 1500, 1200)])
    assert_measures(
        trace(values + rng.normal(0, 2, len(values)), "DA", time_ms), {"c_wave_uv": 147}, 3
    )


def test_other_flashes_settle_between_two_peaks():
    single, double = (
        bells((-20, 15, 10), (100, 50, 25)),
        bells((-20, 15, 10), (100, 50, 25), (110, 110, 25)),
    )
    traces = pd.DataFrame({"subject": "S", "test": "DA", "flash": [-1.0, 0, 1]})
    series = Waveforms(traces, (TIME_MS,) * 3, (single, double, single))
    assert measure(series).b_wave_ms.tolist() == [50, 50, 50]
    assert measure(series.select([1])).b_wave_ms[0] == 110


def test_hum_ripple_and_polarity_are_corrected():
    response = bells((-8, 12, 10), (20, 35, 15))
    spoilt = {
        "notch_hz": (50, response + 3 * np.sin(0.1 * np.pi * TIME_MS + 1)),
        "low_pass_hz": (150, response + np.sin(1.4 * np.pi * TIME_MS) * np.hanning(len(TIME_MS))),
        "invert": (True, -response),
    }
    for name, (value, values) in spoilt.items():
        assert correct(trace(values), **{name: value}).amplitude_uv[0] == pytest.approx(
            response, abs=0.1
        )


def test_corrections_are_applied_and_recorded():
    response = bells((-8, 12, 5), (20, 30, 5))
    assert correct(trace(response + 3), baseline=True).amplitude_uv[0] == pytest.approx(
        response, abs=1e-4
    )
    straightened = correct(trace(response + 3 - 0.1 * TIME_MS), detrend="pre-stimulus")
    assert straightened.amplitude_uv[0] == pytest.approx(response, abs=1e-3)
    assert "straight line" in straightened.notes[0]
    assert correct(trace(3 - TIME_MS), detrend="whole").amplitude_uv[0] == pytest.approx(
        0, abs=1e-9
    )
    with pytest.raises(InputError, match="no baseline"):
        correct(trace(response, time_ms=TIME_MS + 20), baseline=True)


def test_group_differences_are_welchs_on_the_subjects_means():
    study = simulate_study({"A": Cohort(20), "B": Cohort(30)}, flashes=(1.2,), seed=2)
    result = compare(
        study, eyes="both", screen=False, sensitivity=False, points=40, seed=1, progress=False
    )
    subjects = measure(study).groupby(["group", "subject"]).b_wave_uv.mean()
    welch = stats.ttest_ind(subjects["B"], subjects["A"], equal_var=False).confidence_interval()
    row = result.measures.set_index("measure").loc["b_wave_uv"]
    assert (row.subjects, row.difference) == (50, pytest.approx(np.mean(welch)))
    assert [row.lower, row.upper] == pytest.approx(welch, abs=0.04 * np.ptp(welch))


def test_the_retevals_own_cursors_under_its_convention(shared):
    path = shared / "devices/reteval/export.csv"
    cursors = pd.DataFrame(read_grids(path)[0].cells).set_index(0)[[2, 6, 10]].replace("", np.nan)
    ours = measure(path, origin="zero").assign(a_wave_uv=lambda table: -table.a_wave_uv)
    names = {
        "AWaveAmplitude": "a_wave_uv",
        "AWaveTime": "a_wave_ms",
        "BWaveAmplitude": "b_wave_uv",
        "BWaveTime": "b_wave_ms",
        "PhNRAt72msVolts": "phnr_72ms_uv",
        "PhNRAtMinVolts": "phnr_uv",
        "PhNRAtMinTime": "phnr_ms",
        "PhNRAt72msPRatio": "p_ratio",
        "PhNRAtMinWRatio": "w_ratio",
        "WaveformAmplitude": "flicker_uv",
        "WaveformImplicitTime": "flicker_ms",
        "FundamentalAmplitude": "fundamental_uv",
        "FundamentalImplicitTime": "fundamental_ms",
    }
    for key, column in names.items():
        theirs = cursors.loc[key].to_numpy(float)
        tolerance = {"uv": 0.1, "ms": 0.512, "ratio": 0.005}[column.rpartition("_")[2]]
        assert ours[column][np.isfinite(theirs)].tolist() == pytest.approx(
            theirs[np.isfinite(theirs)], abs=tolerance
        )


def test_an_espions_cursors_can_be_shown_or_used(shared):
    path = shared / "devices/espion/rabbit_DA.esp6"
    only = {"channel": ["ERG"], "test": ["dark-adapted"], "flash": [-1, -0.52, 0, 0.48, 1]}
    shown = measure(read_waveforms(path, only=only), show_device=True)
    assert shown.b_wave_uv.to_numpy() == pytest.approx(shown.device_b_wave_uv, rel=0.15)
    used = measure(read_waveforms(path, only=only, use_device_cursors=True), origin="zero")
    for name in ("a_wave_uv", "a_wave_ms", "b_wave_uv", "b_wave_ms"):
        assert used[name].to_numpy() == pytest.approx(shown[f"device_{name}"], abs=0.1)


def test_real_rabbits_lose_their_response(shared):
    table = measure(rabbits())
    found = table.response == "present"
    assert found[table.visit != "Baseline"].mean() <= 0.08
    assert found[(table.visit == "Baseline") & (table.flash >= -1)].mean() >= 0.95
