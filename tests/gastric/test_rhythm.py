import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, sosfiltfilt

from bayes_erg import InputError, gastric_rhythm, load, read_recording, simulate_trial
from bayes_erg.cli import main
from bayes_erg.gastric.state.windows import (
    FEATURES,
    SPECIES,
    cut_windows,
    gastric_signals,
    windows_of,
)
from bayes_erg.signal.filters import Signals, zero_phase

FERRET = SPECIES["ferret"]


def tone(cpm, seconds=60, rate_hz=10):
    return np.sin(2 * np.pi * cpm / 60 * np.arange(seconds * rate_hz) / rate_hz + 1)


def features_of(samples):
    windows = windows_of(samples[None, None], 10, FERRET, np.zeros(1))
    assert len(windows.cpm) == 31
    return dict(zip(FEATURES, windows.features(np.array([9.6]))[0, 0], strict=True))


def test_known_features():
    expected = [9.6, 0.22, 0.02, 0.96, 0.02, 38.14, 19]
    assert list(features_of(tone(9.6)).values()) == pytest.approx(expected, abs=0.006)
    fast = features_of(tone(12))
    assert (fast["df_cpm"], fast["p_tachy"], fast["p_norm"]) == pytest.approx(
        (12, 0.8, 0.003), abs=0.005
    )
    assert np.isnan(list(features_of(np.zeros(600)).values())).all()


@pytest.mark.parametrize(("cpm", "gain"), [(9.6, 0.926), (15, 0.675), (18, 0.5)])
def test_the_low_pass_has_the_known_gain(cpm, gain):
    samples = tone(cpm, 300)[:, None]
    windows = cut_windows(Signals(samples, samples > 2, 10, ("a",)), FERRET, np.array([120.0]))
    assert windows.line_length.item() / np.abs(
        np.diff(samples[1200:1800, 0])
    ).sum() == pytest.approx(gain, abs=2e-3)


def test_the_chain_agrees_with_filtering_at_the_full_rate(rng, monkeypatch):
    monkeypatch.setattr("bayes_erg.core.recordings.PIECE_VALUES", 50_000)
    samples = tone(9.6, 240, 3000) + 5 * tone(3600, 240, 3000) + rng.standard_normal(720_000)
    ours = gastric_signals(read_recording(samples, 3000), FERRET).values[:, 0]
    plain = sosfiltfilt(butter(4, 2.5, fs=3000, output="sos"), samples)[::300]
    a, b = (zero_phase(values, 10, (0.1, 0.25), "bandpass")[600:-600] for values in (ours, plain))
    assert np.std(a - b) < 0.002 * np.std(b)


@pytest.mark.parametrize("test", ["calibrated", "published"])
def test_a_noisy_tone_is_found(rng, test):
    summary = gastric_rhythm(
        0.5 * tone(9.6, 1200) + rng.standard_normal(12000), 10, species="ferret", test=test, seed=1
    ).summary
    assert summary["rhythm_found"]
    assert summary["dominant_frequency_cpm"] == pytest.approx(9.6, abs=0.1)


def test_noise_fools_only_the_published_test(rng):
    walks = rng.standard_normal((2400, 40)).cumsum(axis=0)
    ours, theirs = (
        gastric_rhythm(walks, 2, species="ferret", test=test, seed=1).signals.head(40)
        for test in ("calibrated", "published")
    )
    assert (ours.p_value <= 0.05).sum() <= 5
    assert (theirs.p_value <= 0.05).sum() >= 10


def test_a_rhythm_under_common_noise_is_found_in_a_bipolar_pair(rng):
    common = 100 * rng.standard_normal((6000, 1))
    samples = common + tone(9, 600)[:, None] * [1, -1] + rng.standard_normal((6000, 2))
    summary = gastric_rhythm(samples, 10, species="ferret", seed=1).summary
    assert (summary["rhythm_found"], summary["best_signal"]) == (True, "1 - 2")


def test_real_human_recordings(shared):
    popovic = gastric_rhythm(
        shared / "egg_popovic_id18/ID18_postprandial.csv", 2, species="human", seed=1
    )
    assert popovic.signals.rhythm_found.all()
    assert popovic.summary["dominant_frequency_cpm"] == pytest.approx(2.87, abs=0.15)
    scanner = gastric_rhythm(
        shared / "egg_gastropy_fmri/ses-0001.csv", 10, species="human", channels=["EGG1"], seed=1
    )
    assert scanner.summary["dominant_frequency_cpm"] == pytest.approx(2.76, abs=0.15)


def test_a_trial_with_paddles_a_dead_contact_and_an_artefact(tmp_path):
    samples, _ = simulate_trial((9.5, 7.7), (6, 6), paddles=2, rate_hz=10, seed=1)
    samples["p1c2"] = np.nan
    samples.loc[5000:5010] += 400
    samples.to_csv(tmp_path / "trial.csv", index=False)
    (tmp_path / "events.csv").write_text("Event;Time (s)\nDistension;360,0\n")
    options = [
        "--rate",
        10,
        "--species",
        "ferret",
        "--contacts",
        4,
        "--events",
        tmp_path / "events.csv",
    ]
    assert (
        main(
            list(map(str, ["rhythm", tmp_path / "trial.csv", *options, "--out", tmp_path / "out"]))
        )
        == 0
    )
    assert json.loads((tmp_path / "out/summary.json").read_text())["rhythm_found"]
    result = load(tmp_path / "out")
    row = result.periods.query(
        "signal == 'paddle 1' and period == 'distension' and feature == 'df_cpm'"
    )
    assert (row.windows.item(), row.change.item()) == (4, pytest.approx(-1.8, abs=0.3))
    assert "p1c2" in result.summary["notes"][0]


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="flat, or mostly missing"):
        gastric_rhythm(
            np.column_stack([np.zeros(6000), np.full(6000, np.nan)]), 10, species="ferret"
        )
    with pytest.raises(InputError, match=r"row 1: the event 'meal'.*outside the recording"):
        gastric_rhythm(
            tone(9, 600),
            10,
            species="ferret",
            events=pd.DataFrame({"event": ["meal"], "time_s": [700]}),
        )
