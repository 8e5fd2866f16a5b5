import numpy as np
import pandas as pd
import pytest

from bayes_erg import Waveforms, bump, describe, figure, load, write_report

TIME_MS = np.arange(-20, 160, 0.5)


@pytest.fixture
def fellow_eyes():
    """Three animals with b-waves of 100, 200 and 300 µV, whose right eye falls to a quarter."""
    rows, values = [], []
    for k in (1, 2, 3):
        for day in (0, 14):
            for eye, group in (("right", "Treated"), ("left", "Control")):
                for flash in (-1.0, 0.48):
                    labels = {"subject": f"M{k}", "group": group, "visit": f"day {day}", "eye": eye}
                    rows.append(labels | {"flash": flash, "day": day})
                    values.append(
                        bump(100 * k / (4 if day and eye == "right" else 1), 50, 30)(TIME_MS)
                    )
    return Waveforms(pd.DataFrame(rows), (TIME_MS,) * len(rows), tuple(values))


def test_means_and_percents(fellow_eyes):
    means = describe(fellow_eyes).means.query(
        "measure == 'b_wave_uv' and eye == 'both' and flash > 0"
    )
    columns = ["n", "mean", "sd", "percent_of_baseline", "percent_of_fellow"]
    expected = [
        [3, 200, 100, 100, 100],
        [3, 200, 100, 100, 400],
        [3, 200, 100, 100, 100],
        [3, 50, 25, 25, 25],
    ]
    assert means[columns].to_numpy(float) == pytest.approx(np.array(expected), rel=0.005)


@pytest.mark.parametrize(
    "only",
    [
        {},
        {"subject": "M1"},
        {"visit": "day 0"},
        {"subject": "M1", "visit": "day 0", "flash": -1, "eye": "left"},
    ],
)
def test_any_number_of_animals_gets_figures_in_words(fellow_eyes, tmp_path, only):
    write_report(describe(fellow_eyes, only=only), tmp_path)
    drawn = "".join(path.read_text() for path in (tmp_path / "figures").iterdir())
    assert "b-wave amplitude (µV)" in drawn
    assert "_uv" not in drawn
    assert figure(load(tmp_path), "1_erg_traces").axes
