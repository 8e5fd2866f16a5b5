from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, Waveforms, bump, flash_series, load, write_report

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
