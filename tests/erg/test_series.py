from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, Waveforms, bump, flash_series, load, write_report
from tests.conftest import CASES

TIME_MS = np.arange(-10.0, 100)


def naka_rushton(flash, gain):
    return gain * 300 * 10 ** (0.9 * flash) / (10 ** (0.9 * flash) + 10 ** (0.9 * -2))


def hill(flash, gain):
    return gain * (20 * np.exp(-(((flash - 0.3) / 0.4) ** 2) / 2) + 15 / (1 + 10 ** (0.5 - flash)))


def series(curve, flashes, test, rng):
    rows, values = [], []
    for group, gain in (("Control", 1), ("Treated", 0.6)):
        for k in range(8):
            own = gain * np.exp(0.02 * (k - 3.5))
            for flash in flashes:
                rows.append(
                    {"subject": f"{group}{k}", "group": group, "test": test, "flash": flash}
                )
                values.append(bump(curve(flash, own) * rng.normal(1, 0.03), 40, 15)(TIME_MS))
    return Waveforms(pd.DataFrame(rows), (TIME_MS,) * len(rows), tuple(values))


@pytest.mark.parametrize(
    ("curve", "flashes", "test", "truth"),
    [
        (
            naka_rushton,
            np.arange(-3.5, 0.6, 0.5),
            "dark-adapted",
            {"vmax_uv": 300, "semi_saturation_log": -2, "exponent": 0.9},
        ),
        (
            hill,
            np.arange(-0.8, 2.5, 0.4),
            "light-adapted",
            {"vmax_uv": 15, "bell_uv": 20, "bell_centre_log": 0.3, "bell_width_log": 0.4},
        ),
    ],
)
def test_parameters_are_recovered(rng, tmp_path, curve, flashes, test, truth):
    result = flash_series(series(curve, flashes, test, rng), seed=1, progress=False)
    control = result.parameters.query("group == 'Control'").set_index("parameter")["median"]
    assert control[list(truth)].to_dict() == pytest.approx(truth, rel=0.1)
    contrast = result.contrasts.set_index("parameter").loc["vmax_uv"]
    assert contrast.lower < -0.4 * truth["vmax_uv"] < contrast.upper < 0
    assert "in Treated" in write_report(result, tmp_path).read_text()
    pd.testing.assert_frame_equal(load(tmp_path).parameters, result.parameters)


def test_unfit_series_are_refused(rng):
    data = series(hill, [0, 0.5, 1, 1.5], "light-adapted", rng)
    with pytest.raises(InputError, match=r"needs 5 flash strengths.*has 4"):
        flash_series(data)
    with pytest.raises(InputError, match="log cd"):
        flash_series(replace(data, traces=data.traces.assign(flash=10**data.traces.flash)))
    with pytest.raises(InputError, match="--curve"):
        flash_series(replace(data, traces=data.traces.drop(columns="test")))


def test_noise_does_not_depend_on_the_flash(tmp_path):
    result = flash_series(CASES / "measures/noise_series.csv", seed=1, progress=False)
    assert result.parameters.empty
    assert "does not depend on the flash in blind" in write_report(result, tmp_path).read_text()


def test_only_the_first_limb_is_fitted_and_each_animal_has_parameters(rng):
    def two_limbs(flash, gain):
        return gain * (400 / (1 + 10 ** (-2.5 - flash)) + 200 / (1 + 10 ** (0.5 - flash)))

    data = series(two_limbs, np.arange(-4, 1.1, 0.5), "dark-adapted", rng)
    result = flash_series(data, seed=1, progress=False)
    control = result.parameters.query("group == 'Control'").set_index("parameter")["median"]
    assert control["vmax_uv"] == pytest.approx(400, rel=0.04)
    assert control["semi_saturation_log"] == pytest.approx(-2.5, abs=0.06)
    own = result.subjects.query("parameter == 'vmax_uv' and group == 'Control'")["median"]
    assert own.to_numpy() == pytest.approx(400 * np.exp(0.02 * (np.arange(8) - 3.5)), rel=0.06)


def a_waves(labels, rng):
    """Eight eyes, of which the last four have half the Rmax."""
    time_ms, rows, values = np.arange(-20, 150, 0.25), [], []
    for k, flash in product(range(8), (0.0, 0.7, 1.4, 2)):
        rmax = 300 if k < 4 else 150
        rods = -rmax * (1 - np.exp(-(10**flash) * 1000 * ((time_ms - 3.5).clip(0) / 1e3) ** 2))
        b_wave = bump(2 * rmax, 60, 40)(time_ms) * (time_ms > 24 - 5 * flash)
        rows.append(labels(k) | {"test": "DA", "flash": flash})
        values.append(rods + b_wave + rng.normal(0, 1, len(time_ms)))
    return Waveforms(pd.DataFrame(rows), (time_ms,) * len(rows), tuple(values))


def test_the_photoreceptor_model_follows_subjects_over_visits(rng):
    data = a_waves(lambda k: {"subject": f"M{k % 4}", "visit": str(1 + k // 4)}, rng)
    change = flash_series(data, curve="photoreceptor").contrasts.set_index("parameter")
    assert change.visit.tolist() == ["2 - 1"] * 3
    assert change.estimate["rmax_uv"] == pytest.approx(-150, rel=0.03)


def test_the_photoreceptor_model(rng, tmp_path):
    data = a_waves(lambda k: {"subject": f"M{k}", "group": "AB"[k // 4]}, rng)
    result = flash_series(data, curve="photoreceptor")
    assert result.parameters.estimate.tolist() == pytest.approx(
        [300, 3, 3.5, 150, 3, 3.5], rel=0.02
    )
    assert "Hood and Birch" in write_report(result, tmp_path).read_text()


def test_a_change_between_visits_is_taken_within_subjects(rng):
    rows, values = [], []
    for k, visit, flash in product(range(6), ("before", "after"), np.arange(-4, 1, 0.7)):
        rows.append({"subject": f"S{k}", "visit": visit, "test": "dark-adapted", "flash": flash})
        height = naka_rushton(flash, 0.5 + 0.2 * k - 0.1 * (visit == "after"))
        values.append(bump(height, 45, 25)(TIME_MS) + rng.normal(0, 0.3, len(TIME_MS)))
    data = Waveforms(pd.DataFrame(rows), (TIME_MS,) * len(rows), tuple(values))
    change = (
        flash_series(data, seed=1, progress=False).contrasts.set_index("parameter").loc["vmax_uv"]
    )
    assert (change.contrast, change.visit) == ("change in all", "after - before")
    assert -40 < change.lower < -30 < change.upper < -20


def test_a_formula_gives_the_slope_of_each_parameter(rng, tmp_path):
    rows, values = [], []
    for age, flash in product(range(20, 70, 3), np.arange(-4, 1, 0.7)):
        rows.append({"subject": f"S{age}", "age_years": age, "test": "DA", "flash": flash})
        height = naka_rushton(flash, 1 - (age - 45) / 150) * rng.normal(1, 0.08)
        values.append(bump(height, 45, 25)(TIME_MS) + rng.normal(0, 0.3, len(TIME_MS)))
    data = Waveforms(pd.DataFrame(rows), (TIME_MS,) * len(rows), tuple(values))
    result = flash_series(data, formula="age", seed=1, progress=False)
    slope = result.contrasts.set_index("parameter").loc["vmax_uv"]
    assert slope.lower < -2 < slope.upper < 0
    assert slope.estimate == pytest.approx(-2, rel=0.25)
    assert "own parameters" in write_report(result, tmp_path).read_text()
