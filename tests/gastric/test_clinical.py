import gastropy
import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, classify_states, gastric_rhythm, read_recording, write_report
from tests.conftest import CASES

MEAL = pd.DataFrame({"event": ["meal"], "time_s": [1800]})


def stomach(cpm, rng, seconds=3600, size=1):
    cycles = np.cumsum(np.broadcast_to(cpm, 2 * seconds)) / 120
    return size * np.sin(2 * np.pi * cycles) + rng.normal(0, 0.2, 2 * seconds)


def human(samples, **options):
    return gastric_rhythm(samples, 2, species="human", seed=1, **options)


def test_three_a_minute_is_normal_whatever_follows():
    windows = human(CASES / "others/egg_3cpm_then_tachy.csv").windows
    slow = windows[windows.df_cpm < 4]
    assert slow.df_cpm.to_numpy() == pytest.approx(3, abs=0.1)
    assert (slow.p_norm > 0.9).all()
    assert set(slow.rhythm) == {"normal"}
    assert set(windows.rhythm) == {"normal", "tachygastria"}


def test_a_meal_that_doubles_the_amplitude_gives_four_times_the_power(rng, tmp_path):
    result = human(stomach(3, rng, size=np.repeat([1, 2], 3600)), events=MEAL)
    table = result.clinical.set_index("period")
    assert table.power_ratio["meal"] == pytest.approx(4, rel=0.05)
    assert table.normal_percent.tolist() == [100, 100]
    assert "Instability coefficient" in write_report(result, tmp_path).read_text()


def test_windows_may_be_resized_and_overlap(rng):
    windows = human(stomach(3, rng), window_s=240, overlap=0.75).windows
    assert windows.start_s.tolist() == list(range(0, 3361, 60))
    narrow = human(stomach(2.2, rng), normal_cpm=(2.5, 3.75)).clinical
    assert narrow.bradygastria_percent.item() == 100
    with pytest.raises(InputError, match="60 s or more"):
        human(stomach(3, rng), window_s=20)


def test_a_wandering_rhythm_is_as_unstable_as_gastropy_finds_it(rng):
    samples = stomach(3 + 0.5 * np.sin(2 * np.pi * np.arange(7200) / 3600), rng)
    ours, theirs = human(samples).clinical.iloc[0], gastropy.egg_process(samples, 2)[1]
    assert ours.instability_coefficient == pytest.approx(
        theirs["instability_coefficient"], rel=0.15
    )
    assert ours.normal_percent == pytest.approx(100 * theirs["proportion_normogastric"], abs=2)


def test_a_real_recording_is_as_gastropy_finds_it(shared):
    recording = read_recording(shared / "egg_popovic_id18/ID18_postprandial.csv", 2)
    for ours, samples in zip(
        human(recording).clinical.itertuples(), recording.to_array().T, strict=True
    ):
        theirs = gastropy.egg_process(samples, 2)[1]
        assert ours.dominant_cpm == pytest.approx(60 * theirs["peak_freq_hz"], abs=0.15)
        assert ours.normal_percent == pytest.approx(100 * theirs["proportion_normogastric"], abs=10)


def test_a_rhythm_beyond_the_band_is_not_reported_at_its_edge(rng):
    samples = stomach(9.3, rng, 1200)
    summary = human(samples).summary
    assert (summary["rhythm_found"], summary["dominant_frequency_cpm"]) == (False, None)
    assert "--band" in summary["warnings"][0]
    wider = human(samples, band_cpm=(1, 12)).summary
    assert wider["dominant_frequency_cpm"] == pytest.approx(9.3, abs=0.05)


def test_drift_is_not_bradygastria(rng):
    drift = 6 * np.sin(2 * np.pi * 0.8 * np.arange(7200) / 120)
    assert human(stomach(3, rng) + drift).clinical.bradygastria_percent.item() == 0


def test_a_long_gap_costs_only_its_own_windows(rng):
    samples = stomach(3, rng, 7200)
    samples[2160:12240] = np.nan
    result = human(samples)
    assert result.summary["dominant_frequency_cpm"] == pytest.approx(3, abs=0.05)
    assert result.clinical.windows.item() >= 10


@pytest.mark.parametrize("gastric", [0, 1])
def test_a_persons_breathing_is_not_taken_for_a_ferrets_stomach(rng, gastric):
    samples = stomach(3, rng, size=gastric) + stomach(13, rng)
    with pytest.raises(InputError, match="--species human"):
        classify_states(samples, MEAL, 2, seed=1)
