"""What the benchmarks share."""

import time
from pathlib import Path

import numpy as np

from bayes_erg import Cohort, simulate_study
from bayes_erg.signal.gam import resample

SHARED = Path(__file__).resolve().parents[2] / "shared"
PEERS = Path(__file__).with_name("peers")
PAPER_GRID_MS = np.linspace(-50.24, 169.34, 100)


def simulated_curves(n, seed):
    """One group's simulated traces on the paper's grid."""
    study = simulate_study({"group": Cohort(n)}, eyes=("right",), flashes=(1.2,), seed=seed)
    return resample(study.time_ms, study.amplitude_uv, PAPER_GRID_MS)


def timed(function, *arguments, **options):
    """The function's result, and the seconds that it took."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def rate(hits):
    """A share, with its Monte Carlo standard error."""
    hits = np.asarray(hits, dtype=float)
    return f"{100 * hits.mean():.1f} ± {100 * hits.std() / np.sqrt(len(hits)):.1f}%"
