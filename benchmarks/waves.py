"""Wave directions and symptoms. Usage: python -m benchmarks.waves [PART...]

`peers` needs pycircstat2 and POT. `cohorts` takes about 15 minutes, and the others 3 or less.
"""

import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from bayes_erg import (
    circular_barycenter,
    circular_distance,
    fit_angles,
    fit_symptoms,
    grid_positions,
    simulate_array,
    simulate_cohort,
    wave_directions,
)
from bayes_erg.models.von_mises import Mixture
from benchmarks.commands import run_command
from benchmarks.common import rate, timed

ONE_CORE = {"cores": 1, "progress": False}


def peers():
    import ot
    from pycircstat2.clustering import MovM

    rng = np.random.default_rng(1)
    angles = rng.vonmises(*np.array([[0.5, 3.5], [3, 8]])[:, (rng.random(100_000) < 0.3) * 1])
    fit_angles(angles[:50], unit="radians", method="em", **ONE_CORE)  # imports
    ours, seconds = timed(fit_angles, angles, unit="radians", components=2, method="em", **ONE_CORE)
    peer = MovM(n_clusters=2, unit="radian", random_seed=1)
    _, theirs = timed(peer.fit, angles % (2 * np.pi))
    fitted = Mixture(peer.kappa_ * np.exp(1j * peer.m_), peer.p_).log_density(np.exp(1j * angles))
    print(
        f"EM: {ours.summary['log_likelihood']:.2f} in {seconds:.3f} s; "
        f"pycircstat2 {fitted.sum():.2f} in {theirs:.2f} s"
    )

    points = rng.uniform(0, 10, (1000, 2)) * np.exp(1j * rng.normal(0, 1.5, (1000, 2)))
    masses, turns = Mixture(points, rng.dirichlet([2, 2], 1000)).masses(72), np.arange(72) / 72
    ours, seconds = timed(circular_distance, masses, masses[::-1])
    grid = np.tile(turns[:, None], 1000)
    pots, theirs = timed(ot.wasserstein_circle, grid, grid, masses.T, masses[::-1].T, p=2)
    print(
        f"distances: {theirs / seconds:.0f} times POT, "
        f"within {np.abs(ours - 4 * np.pi**2 * pots).max():.0e}"
    )

    cost, times = np.angle(np.exp(2j * np.pi * (turns - turns[:, None]))) ** 2, []
    for seven in masses[:70].reshape(10, 7, 72):
        ours, seconds = timed(circular_barycenter, seven)
        plain, theirs = timed(ot.lp.barycenter, seven.T, cost, solver="highs")
        gap = np.subtract(*(circular_distance(c.clip(0), seven).mean() for c in (ours, plain)))
        times.append((seconds, theirs, abs(gap)))
    seconds, theirs, gap = np.sum(times, axis=0)
    print(f"barycenter: {theirs / seconds:.1f} times the plain linear program, within {gap:.0e}")


def noise():
    kinds = {
        "independent": (0, (0.015, 0.25)),
        "narrow band": (0, (0.04, 0.06)),
        "smooth": (1, (0.015, 0.25)),
    }
    kinds["smooth along one axis, narrow band"] = ((0.5, 2), (0.04, 0.06))
    for name, (smoothing, band_hz) in kinds.items():
        rows = []
        for seed in range(200):
            samples = np.random.default_rng(seed).standard_normal((1800, 5, 5))
            samples = gaussian_filter(samples, smoothing, axes=(1, 2)).reshape(-1, 25)
            positions = grid_positions().assign(electrode=range(1, 26))
            rows.append(
                wave_directions(samples, positions, 0.6, band_hz=band_hz, seed=seed).summary
            )
        table = pd.DataFrame(rows)
        shares = table[["sustained_share", "noise_share"]].mean().round(3).to_dict()
        print(name, "propagation claimed in", rate(table["propagation_found"]), shares, flush=True)


def plane_wave(layout, noise, rng):
    """The arguments of `wave_directions` for a wave of height 1, and its speed."""
    if layout == "cortex":
        positions, towards = grid_positions(10, 0.4), rng.uniform(0, 2 * np.pi)
        along = positions[["x_mm", "y_mm"]].to_numpy() @ [np.cos(towards), np.sin(towards)]
        phase = 2 * np.pi * rng.uniform(5, 9) * (np.arange(600)[:, None] / 100 - along / 200)
        samples = np.cos(phase) + rng.normal(0, noise, phase.shape)
        return (pd.DataFrame(samples, columns=positions["electrode"]), positions, 100), (1, 13), 200
    towards = rng.uniform(0, 360) + rng.uniform(-70, 70, 1 if layout == "stomach" else 15)
    samples = simulate_array(towards, minutes=20, rate_hz=1, noise=noise, seed=rng.integers(2**31))
    return (samples, grid_positions(), 1), (0.015, 0.25), 4


def speed(count=200, seed=17):
    for layout, noise in product(("cortex", "stomach", "turning"), (0.1, 0.5, 1, 2)):
        rows = []
        for rng in np.random.default_rng(seed).spawn(count):
            arguments, band_hz, truth = plane_wave(layout, noise, rng)
            found = wave_directions(*arguments, band_hz=band_hz, seed=1).summary
            names = ("median_speed", "speed_lower", "speed_upper")
            rows.append([(found[f"{name}_mm_s"] or np.nan) / truth for name in names])
        ratio, lower, upper = np.transpose(rows)
        given = np.isfinite(lower)
        print(
            f"{layout}, noise {noise}: blank {rate(np.isnan(ratio))}; worst error "
            f"{np.nanmax(np.abs(ratio - 1), initial=0):.1%}; {given.sum()} intervals cover "
            f"{rate((lower[given] <= 1) & ~(upper[given] < 1)) if given.any() else ''}",
            flush=True,
        )


def cohorts(count=100):
    rows = []
    for seed in range(count):
        scores, directions = simulate_cohort(seed=seed)
        result = fit_symptoms(scores, directions=directions, seed=seed, **ONE_CORE)
        found, planted = result.subjects["anomalous"], scores["planted"]
        # The same subjects with nobody planted, on the features already found.
        features = result.summary["features"]
        level = result.subjects[features].assign(score=scores["score"] - 0.8 * planted)
        single = fit_symptoms(level, features=features, seed=seed, **ONE_CORE).summary
        rows.append(
            {
                "sensitivity": found[planted].mean(),
                "specificity": 1 - found[~planted].mean(),
                "second population found": result.summary["second_population_found"],
                "claimed with one population": single["second_population_found"],
            }
        )
    print("; ".join(f"{name} {rate(values)}" for name, values in pd.DataFrame(rows).items()))


def recordings():
    """From 32 raw recordings of 90 minutes and 25 channels to the report."""
    scores, directions = simulate_cohort(seed=7)
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "raw").mkdir()
        for seed, (subject, rows) in enumerate(directions.groupby("subject")):
            samples = simulate_array(rows["angle_deg"] + 200, rate_hz=10, seed=seed)
            samples.round(4).to_csv(folder / "raw" / f"{subject}.csv", index=False)
        scores.to_csv(folder / "scores.csv", index=False)
        grid_positions().to_csv(folder / "positions.csv", index=False)
        options = ["--recordings", folder / "raw", "--positions", folder / "positions.csv"]
        options += ["--rate", "10", "--duodenum", "200"]
        run_command("32 recordings", ["symptoms", folder / "scores.csv", *options], folder)
        print(pd.crosstab(scores["planted"], pd.read_csv(folder / "out/subjects.csv")["anomalous"]))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("peers", "noise", "speed", "cohorts", "recordings"):
        globals()[part]()
