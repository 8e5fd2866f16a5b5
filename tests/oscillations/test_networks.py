import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import ElasticNet

from bayes_erg import InputError, group_scalograms, pulse_rates, write_report
from bayes_erg import oscillations as tf
from bayes_erg.cli import main
from bayes_erg.oscillations.coupling import modulation_index
from bayes_erg.oscillations.networks import above_background
from bayes_erg.signal.filters import zero_phase

FEATURES = ["signal", "noise"]


def test_network_events():
    spikes = np.repeat([5, 5.5, 10, 20], [100, 90, 70, 85])
    assert tf.network_events(spikes).time_s.tolist() == [5, 20]


def test_power_above_the_background(rng):
    hz = np.arange(1, 41) / 2
    table = above_background(hz, hz**-2 * (1 + 9 * np.exp(-2 * (hz - 3) ** 2))).set_index(
        "frequency_hz"
    )
    assert (table.exponent[3], table.excess[3]) == pytest.approx((2, 1), abs=0.01)
    walk = rng.standard_normal(60_000).cumsum() + 5 * np.sin(
        2 * np.pi * 7 * np.arange(60_000) / 200
    )
    table = tf.oscillatory_power(walk, 200).set_index("frequency_hz")
    assert (table.excess.idxmax(), table.exponent[7]) == (7, pytest.approx(2, abs=0.15))


def test_coupling_in_a_simulation(rng):
    edges = np.linspace(-np.pi, np.pi, 19)
    assert modulation_index(1 + 0.5 * np.diff(np.sin(edges)) / np.diff(edges)) == pytest.approx(
        0.02213, abs=1e-5
    )
    slow, fast = (
        zero_phase(rng.standard_normal(60_000), 1000, (1, 3), "bandpass"),
        rng.standard_normal(60_000),
    )
    coupled = tf.phase_amplitude_coupling(
        100 * slow + fast * (1 + 0.5 * np.sign(slow)), 1000, seed=1
    )
    assert (coupled.p_value, coupled.preferred_phase) == (0.001, pytest.approx(0, abs=0.15))
    assert tf.phase_amplitude_coupling(100 * slow + fast, 1000, seed=1).p_value > 0.05


def test_coupling_in_the_textbook_recording(shared, rng):
    lfp = pd.read_csv(shared / "lfp_kramer/lfp.csv").lfp.to_numpy()
    options = {"phase_hz": (5, 7), "amplitude_hz": (80, 120), "seed": 1}
    found = tf.phase_amplitude_coupling(lfp, 1000, **options)
    assert (found.p_value, found.preferred_phase) == (0.001, pytest.approx(1.9, abs=0.3))
    assert (
        tf.phase_amplitude_coupling(
            lfp, 1000, amplitude_samples=np.roll(lfp, 33_333), **options
        ).p_value
        > 0.05
    )
    assert tf.phase_amplitude_coupling(rng.standard_normal(100_000), 1000, **options).p_value > 0.05


def test_a_band_that_cuts_the_sidebands_is_refused(rng):
    with pytest.raises(InputError, match="71 to 89 Hz"):
        tf.phase_amplitude_coupling(rng.random(9000), 500, phase_hz=(7, 9), amplitude_hz=(78, 82))


def test_a_comodulogram_of_noise_seldom_finds_anything(rng):
    grid = {"phase_hz": (3, 6, 9), "amplitude_hz": (40, 60, 80), "surrogates": 99}
    least = [
        tf.comodulogram(rng.standard_normal(6000).cumsum(), 200, seed=k, **grid).p_value.min()
        for k in range(60)
    ]
    assert np.mean(np.array(least) <= 0.05) <= 0.12


def test_the_comodulogram_of_the_textbook_recording(shared):
    grid = tf.comodulogram(pd.read_csv(shared / "lfp_kramer/lfp.csv").lfp, 1000, seed=1)
    top = grid.isel(grid["index"].argmax(...))
    assert (top.phase_hz, top.amplitude_hz) == (pytest.approx(6, abs=1), pytest.approx(100, abs=20))
    assert top.p_value < 0.05


def test_burst_features(rng):
    time_s = np.arange(30_000) / 100
    samples = (time_s % 10 < 2) * 20 * np.sin(2 * np.pi * 5 * time_s) + rng.standard_normal(30_000)
    features = tf.burst_features(samples, 100)
    assert len(features) == 12
    expected = {"bursts_per_hour": 360, "duration_p50_s": 2, "interval_rms_s": 8, "theta_share": 1}
    assert features[list(expected)].to_dict() == pytest.approx(expected, rel=0.16)


@pytest.fixture
def infants(rng):
    table = pd.DataFrame({"infant": np.arange(120) // 4, "age": rng.uniform(24, 38, 30).repeat(4)})
    return table.assign(signal=rng.normal(table.age, 1), noise=rng.standard_normal(30).repeat(4))


def test_age_is_predicted_and_extrapolation_flagged(infants):
    model = tf.predict_age(infants, "age", "infant", FEATURES)
    assert model.error < 1.1 < 2.5 < model.baseline_error
    new = model.predict(pd.DataFrame({"signal": [30, 50], "noise": 0}))
    assert (new.predicted[0], new.extrapolated.tolist()) == (
        pytest.approx(30, abs=0.5),
        [False, True],
    )
    unit = np.array([[1.0], [-1.0]] * 5)
    single = clone(model.estimator[-1]).set_params(alphas=[0.5], l1_ratio=0.5, cv=2)
    assert [
        net.fit(unit, unit[:, 0]).coef_[0] for net in (single, ElasticNet(0.5, l1_ratio=0.5))
    ] == pytest.approx([0.6] * 2)


def test_features_that_only_identify_the_infant_predict_nothing(infants, rng):
    marks = pd.DataFrame(rng.standard_normal((30, 25)).repeat(4, axis=0)).add_prefix("m")
    model = tf.predict_age(infants.join(marks), "age", "infant", list(marks))
    assert model.error > 0.8 * model.baseline_error


def test_correlations_resample_infants(infants):
    table = tf.age_correlations(infants, "age", "infant", FEATURES, seed=1).set_index("feature")
    assert table.correlation.to_numpy() == pytest.approx(
        infants[FEATURES].corrwith(infants.age).to_numpy()
    )
    assert (
        table.upper["noise"] - table.lower["noise"] > 0.55
    )  # 120 independent rows would give 0.36


def test_real_preterm_features(shared):
    table = pd.read_csv(shared / "preterm_eeg_otoole/subset_features_v3.csv").dropna(axis=1)
    model = tf.predict_age(table, "GA", "c_code", list(table.columns[4:-1]))
    assert model.held_out.subject.nunique() == 28
    assert model.error < 1.1 * model.baseline_error


def test_two_populations_as_welch_has_them(rng):
    first, second = rng.normal(0, 1, 40), rng.normal(1, 3, 30)
    ours = tf.compare_feature(first, second, seed=1)
    assert (ours.lower, ours.upper) == pytest.approx(
        stats.ttest_ind(second, first, equal_var=False).confidence_interval(), abs=0.03
    )


@pytest.mark.parametrize(
    ("record", "heart", "breathing"), [("01", 91, 21.3), ("05", 98, 6.0), ("17", 77, 17.1)]
)
def test_real_pulses(shared, record, heart, breathing):
    summary = pulse_rates(shared / f"ppg_bidmc/{record}_signals.csv", 125, column="PLETH").summary
    assert summary["heart_rate_per_min"] == pytest.approx(heart, abs=2)
    close = abs(summary["breathing_rate_per_min"] - breathing) <= 2
    assert close or (record == "17" and not summary["breathing_reliable"])


def test_a_simulated_pulse_and_noise(tmp_path, rng):
    time_s = np.arange(6000) / 50
    wave = sum(
        a * np.cos(2 * np.pi * hz * time_s)
        for hz, a in {1.2: 0.5, 2.4: 1, 3.6: 0.6, 4.8: 0.3, 0.25: 0.5}.items()
    )
    pd.DataFrame({"ppg": wave, "ecg": 0}).to_csv(tmp_path / "p.csv", index=False)
    assert (
        main(
            [
                "pulse",
                str(tmp_path / "p.csv"),
                "--column",
                "PPG",
                "--rate",
                "50",
                "--out",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["heart_rate_per_min"], summary["breathing_rate_per_min"]) == pytest.approx(
        (72, 15), abs=0.3
    )
    assert not summary["warnings"]
    assert len(pulse_rates(rng.standard_normal(6000), 50).summary["warnings"]) == 2


def test_scalograms_show_the_oscillatory_potentials_of_one_group(study, tmp_path):
    table = study.to_frame()
    burst = (
        5
        * np.cos(2 * np.pi * 0.16 * (table.time_ms - 120))
        * np.exp(-(((table.time_ms - 120) / 15) ** 2))
    )
    result = group_scalograms(
        table.assign(amplitude_uv=table.amplitude_uv + burst * (table.group == "Patient"))
    )
    sizes = result.scalograms.pivot(
        index=["time_ms", "frequency_hz"], columns="group", values="amplitude_uv"
    )
    assert (sizes.Patient - sizes.Control).idxmax() == pytest.approx((120, 160), rel=0.05)
    assert "Patient" in write_report(result, tmp_path).read_text()
