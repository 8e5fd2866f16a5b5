import numpy as np
import pandas as pd
import pytest
from pygam import LinearGAM, s

from bayes_erg import InputError
from bayes_erg.signal import gam


def test_matches_pygam_at_a_given_smoothness(monkeypatch, rng):
    monkeypatch.setattr(gam, "SMOOTHNESS", np.array([0.3]))
    time_ms = np.sort(rng.uniform(-20, 100, 200))
    values = np.sin(time_ms / 7) + rng.normal(0, 0.2, 200)
    grid = np.linspace(time_ms[0], time_ms[-1], 77)
    theirs = LinearGAM(s(0, n_splines=40, lam=0.3)).fit(time_ms, values).predict(grid)
    assert gam.resample([time_ms], [values], grid, rank=40)[0] == pytest.approx(theirs, abs=1e-5)


def test_matches_mgcv_on_real_traces(shared):
    traces = pd.read_csv(shared / "mgcv_reference/traces.csv").groupby("trace")
    for name, expected in pd.read_csv(shared / "mgcv_reference/resampled.csv").groupby("trace"):
        time_ms, values = traces.get_group(name)[["time_ms", "amplitude_uv"]].to_numpy().T
        ours = gam.resample([time_ms], [values], expected["time_ms"].to_numpy())[0]
        assert np.abs(ours - expected["amplitude_uv"]).max() < 0.015 * np.ptp(values)


def test_smoothness_is_chosen_for_each_trace(rng):
    time_ms = np.linspace(0, 100, 400)
    sharp, slow = np.exp(-((time_ms - 30) ** 2) / 4), np.sin(time_ms / 30)
    noisy = slow + rng.normal(0, 0.3, 400)
    curves = gam.resample([time_ms] * 2, [sharp, noisy], time_ms)
    assert curves[0] == pytest.approx(sharp, abs=0.005)
    assert (curves[1] - slow).std() < 0.1


def test_a_trace_does_not_depend_on_its_company_or_its_units(study):
    grid = np.linspace(-50, 169, 100)
    together = gam.resample(study.time_ms, study.amplitude_uv, grid)
    alone = gam.resample(study.time_ms[5:6], [study.amplitude_uv[5] * 1e-6], grid)
    assert alone[0] * 1e6 == pytest.approx(together[5], abs=1e-5)


@pytest.mark.parametrize("samples", [12, 150, 3000])
def test_a_line_is_kept_exactly(samples):
    time_ms, grid = np.linspace(0, 50, samples), np.linspace(0, 50, 31)
    assert gam.resample([time_ms], [2 - time_ms], grid)[0] == pytest.approx(2 - grid, abs=1e-4)


def test_never_extrapolates():
    with pytest.raises(InputError, match="never extrapolated"):
        gam.resample([np.arange(50.0)], [np.arange(50.0)], np.array([0, 49.1]))
