"""Find traces spoilt by blinks or drift, and the cleanest of a set of repeats."""

import numpy as np
from scipy.optimize import nnls
from scipy.stats import median_abs_deviation, t

from bayes_erg.waveforms import Array

FALSE_ALARMS = 0.005
MAD_EFFICIENCY = 0.37


def find_artefacts(curves: Array, cell: np.ndarray) -> np.ndarray:
    """Mark the traces that are far less like a response than is usual in their cell.

    A trace is measured by what is left once the best non-negative mix of the cells' median curves
    is taken away. A response that is merely small, flat or large leaves little, and is kept.
    """
    names, cell = np.unique(cell, return_inverse=True)
    medians = np.array([np.median(curves[cell == c], axis=0) for c in range(len(names))])
    distance = np.array([nnls(medians.T, curve)[1] for curve in curves])
    log_distance = np.log(np.maximum(distance, 1e-3 * np.median(distance)) + np.finfo(float).tiny)
    usual = np.array([np.median(log_distance[cell == c]) for c in range(len(names))])
    excess = log_distance - usual[cell]
    # The limit rises when there are few traces, since their spread is then poorly known.
    limit = t.isf(FALSE_ALARMS, MAD_EFFICIENCY * len(curves))
    return excess > limit * max(median_abs_deviation(excess, scale="normal"), 0.1)


def unsteadiness(time_ms: Array, amplitude_uv: Array) -> float:
    """Drift and noise where a trace should be flat: before the flash, or else at its two ends."""
    quiet = amplitude_uv[time_ms < 0]
    if len(quiet) < 10:
        end = max(2, len(time_ms) // 20)
        quiet = np.r_[amplitude_uv[:end], amplitude_uv[-end:]]
    return float(quiet.std())
