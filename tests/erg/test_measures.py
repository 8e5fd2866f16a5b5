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
from bayes_erg.io.erg.espion_tables import espion_tables
from bayes_erg.io.tabular.files import read_grids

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
    assert_measures(trace(bells((100, 70, 40)), "DA 0.01"), {"a_wave_uv": np.nan, "b_wave_uv": 100})
    noise = [measure(trace(rng.standard_normal(len(TIME_MS)))).iloc[0] for _ in range(20)]
    assert all(row.response == "not measurable" and np.isnan(row.b_wave_uv) for row in noise)


def test_windows_can_be_changed():
    late = trace(bells((20, 60, 10)))
    assert_measures(late, {"b_wave_ms": np.nan})
    assert_measures(late, {"b_wave_ms": 60}, search_ms={"b_wave": (20, 80)})
    with pytest.raises(InputError, match="'b_wave'"):
        measure(late, search_ms={"b": (20, 80)})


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


def test_the_retevals_own_cursors(shared):
    path = shared / "devices/reteval/export.csv"
    cursors = pd.DataFrame(read_grids(path)[0].cells).set_index(0)[[2, 6, 10]].replace("", np.nan)
    ours = measure(path).assign(a_wave_uv=lambda table: -table.a_wave_uv)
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


def test_the_espions_own_cursors_where_the_waves_are_clear(shared):
    path = shared / "devices/espion/rabbit_DA.esp6"
    markers = pd.DataFrame(espion_tables(read_grids(path)[0])["marker"].records())[[6, 10, 11, 12]]
    markers.columns = ["s", "name", "uv", "ms"]
    markers = markers[markers.s.isin(list("56789"))]
    ours = measure(read_waveforms(path)).query(
        "channel == 'ERG' and test == 'dark-adapted' and flash >= -1"
    )
    for wave in "ab":
        theirs = markers[markers.name == wave][["uv", "ms"]].to_numpy(float)
        assert ours[[f"{wave}_wave_uv", f"{wave}_wave_ms"]].to_numpy() == pytest.approx(
            theirs, abs=0.1
        )
