import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

from bayes_erg import InputError, grid_positions, simulate_array, wave_directions, write_report
from bayes_erg.signal.phase import sustained
from tests.conftest import CASES

GRID = grid_positions()


def plane_wave(positions, towards_deg=30, seconds=1500):
    along = positions[["x_mm", "y_mm"]] @ [
        np.cos(np.radians(towards_deg)),
        np.sin(np.radians(towards_deg)),
    ]
    phase = 2 * np.pi * 0.05 * (np.arange(seconds)[:, None] - along.to_numpy() / 4)
    return pd.DataFrame(np.cos(phase), columns=positions.electrode.tolist())


@pytest.mark.parametrize("layout", ["grid", "gaps", "irregular"])
@pytest.mark.parametrize("towards_deg", [30, 210])
def test_a_plane_wave(rng, layout, towards_deg):
    positions = {
        "grid": GRID,
        "gaps": GRID.drop([0, 7, 12]),
        "irregular": GRID.assign(
            x_mm=GRID.x_mm + rng.uniform(-5, 5, 25), y_mm=GRID.y_mm + rng.uniform(-5, 5, 25)
        ),
    }[layout]
    summary = wave_directions(plane_wave(positions, towards_deg), positions, 1, seed=1).summary
    assert summary["propagation_found"]
    assert summary["mean_direction_deg"] == pytest.approx(towards_deg, abs=0.5)
    assert summary["median_speed_mm_s"] == pytest.approx(4, rel=0.01)
    assert summary["median_directionality"] == pytest.approx(1, abs=0.01)


def test_dead_channels_artefacts_and_the_duodenum(tmp_path):
    samples = simulate_array(100, minutes=30, seed=1)
    samples["e3"], samples["e9"] = 0, np.nan
    samples.loc[3000:3020, ["e12", "e20"]] += 500
    result = wave_directions(samples, GRID, 4, duodenum_deg=80, seed=1)
    assert result.summary["mean_direction_deg"] == pytest.approx(100, abs=1)
    assert result.summary["peak_shift_deg"] == pytest.approx(20, abs=2)
    assert result.summary["sustained_share"] > 0.95 > 0.5 > result.summary["noise_share_max"]
    assert "e3" in result.summary["notes"][0]
    assert "Waves travel towards 100°" in write_report(result, tmp_path).read_text()


def test_smooth_noise_is_not_propagation(rng):
    results = []
    for seed in range(6):
        samples = gaussian_filter(rng.standard_normal((1500, 5, 5)), (0, 1, 1)).reshape(-1, 25)
        results.append(
            wave_directions(
                pd.DataFrame(samples, columns=GRID.electrode), GRID, 1, seed=seed
            ).summary
        )
    table = pd.DataFrame(results)
    assert not table.propagation_found.any()
    assert table.mean_direction_deg.isna().all()
    assert table.sustained_share.mean() == pytest.approx(table.noise_share.mean(), abs=0.06)


@pytest.mark.parametrize("samples", [2, 3])
def test_only_long_runs_are_sustained(samples):
    lengths = np.arange(1, 7).repeat(2)
    coherent = np.repeat(np.arange(12) % 2, lengths)
    assert np.array_equal(
        sustained(coherent * 1.0, samples), coherent & (np.repeat(lengths, lengths) > samples)
    )


def test_the_paced_heart(shared, tmp_path):
    rows = [(f"r{r}c{c}", c * 7 / 16, -r * 7 / 16) for r in range(1, 17) for c in range(1, 17)]
    positions = pd.DataFrame(rows, columns=["electrode", "x_mm", "y_mm"])
    result = wave_directions(
        shared / "grid_cardiac_optical/controlV.csv", positions, 1000, band_hz=(4, 10), seed=1
    )
    above_the_pacing = result.field.set_index("electrode").loc[[f"r{r}c2" for r in range(1, 11)]]
    assert above_the_pacing.direction_deg.between(45, 135).all()
    assert "Directionality is low" in write_report(result, tmp_path).read_text()
    assert (tmp_path / "figures/field.svg").exists()


@pytest.mark.parametrize(
    ("positions", "options", "message"),
    [
        (GRID.head(12), {}, "no position for 'e13'"),
        (GRID.assign(electrode=[f"c{k}" for k in range(25)]), {}, "no position for 'e1'"),
        (GRID.assign(y_mm=0), {}, "position of another"),
        (GRID.assign(x_mm=range(25), y_mm=range(25)), {}, "along a line"),
        (GRID.drop(columns="y_mm"), {}, "no column 'y_mm'"),
        (GRID, {"band_hz": (0.1, 0.6)}, "Nyquist"),
        (GRID, {"rate_hz": 100}, "too short"),
        (GRID, {"rate_hz": None}, "--rate"),
    ],
)
def test_bad_input_is_refused(positions, options, message):
    with pytest.raises(InputError, match=message):
        wave_directions(plane_wave(GRID), positions, **{"rate_hz": 1} | options)


@pytest.mark.parametrize("noise", [0, 0.3, 0.6, 1])
def test_noise_does_not_slow_the_wave(rng, noise):
    samples = np.load(CASES / "others/plane_200mm_s.npy")
    samples = samples + rng.normal(0, noise, samples.shape)
    positions = CASES / "others/plane_positions.csv"
    summary = wave_directions(samples, positions, 100, band_hz=(1, 13), seed=1).summary
    assert summary["speed_lower_mm_s"] < 200 < summary["speed_upper_mm_s"]
    if noise == 0 or not summary["warnings"]:
        assert summary["median_speed_mm_s"] == pytest.approx(200, rel=0.1)


def test_a_wave_that_comes_and_goes_or_spreads_keeps_its_speed(rng):
    positions = grid_positions(8, 10)
    distance = np.hypot(positions.x_mm + 5, positions.y_mm - 35).to_numpy()
    time_s = np.arange(3000)[:, None]
    wave = np.cos(2 * np.pi * 0.05 * (time_s - distance / 4)) * (time_s % 1000 < 500)
    samples = pd.DataFrame(wave + rng.normal(0, 0.5, wave.shape), columns=positions.electrode)
    result = wave_directions(samples, positions, 1, seed=1)
    assert result.summary["median_speed_mm_s"] == pytest.approx(4, rel=0.04)
    assert result.field.speed_mm_s.median() == pytest.approx(4, rel=0.04)
