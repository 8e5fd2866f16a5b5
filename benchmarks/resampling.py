"""Resampling against a loop of pygam grid searches, and against mgcv. Takes about 2 minutes."""

import numpy as np
import pandas as pd
from pygam import LinearGAM, s

from bayes_erg import simulate_study
from bayes_erg.core.jobs import Job
from bayes_erg.signal.gam import resample
from benchmarks.common import PAPER_GRID_MS, SHARED, timed


def with_pygam(time_ms, amplitude_uv):
    search = {"lam": np.logspace(-5, 3, 9), "progress": False}
    return [
        LinearGAM(s(0, n_splines=150)).gridsearch(x[:, None], y, **search).predict(PAPER_GRID_MS)
        for x, y in zip(time_ms, amplitude_uv, strict=True)
    ]


def main():
    study, rng = simulate_study(seed=9), np.random.default_rng(9)
    jittered = [t + rng.uniform(-0.01, 0.01, len(t)) for t in study.time_ms]
    _, theirs = timed(with_pygam, study.time_ms, study.amplitude_uv)
    print(f"pygam, {len(study)} traces: {theirs:.1f} s")
    for name, time_ms in (("shifted axes", study.time_ms), ("jittered axes", jittered)):
        _, ours = timed(resample, time_ms, study.amplitude_uv, PAPER_GRID_MS)
        print(f"{name}: {ours:.3f} s, {theirs / ours:.0f} times as fast")

    folder = SHARED / "data/mgcv_reference"
    traces = pd.read_csv(folder / "traces.csv").groupby("trace")
    for name, expected in pd.read_csv(folder / "resampled.csv").groupby("trace"):
        x, y = traces.get_group(name)[["time_ms", "amplitude_uv"]].to_numpy().T
        gap = resample([x], [y], expected["time_ms"].to_numpy())[0] - expected["amplitude_uv"]
        print(f"{name}: within {np.abs(gap).max() / np.ptp(y):.2%} of its range of mgcv")


if __name__ == "__main__":
    with Job():
        main()
