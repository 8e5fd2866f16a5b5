"""Find traces spoilt by blinks or drift, and the cleanest of a set of repeats."""

import numpy as np
from scipy.stats import median_abs_deviation, t

from bayes_erg.core.arrays import Array

FALSE_ALARMS = 0.01
MAD_EFFICIENCY = 0.37


def find_artefacts(curves: Array, cell: np.ndarray) -> np.ndarray:
    """Mark the traces that would be outliers in every cell, such as a group's right eyes.

    A trace is measured by what is left once the best non-negative multiple of a cell's median
    curve is taken away. So a response that is small, flat, or like another group's is kept.
    """
    names, cell = np.unique(cell, return_inverse=True)
    medians = np.array([np.median(curves[cell == c], axis=0) for c in range(len(names))])
    tiny = np.finfo(float).tiny
    along = (curves @ medians.T).clip(0) ** 2 / ((medians**2).sum(axis=1) + tiny)
    power = (curves**2).sum(axis=1, keepdims=True)
    log_distance = np.log(np.maximum(power - along, 1e-9 * np.median(power) + tiny)) / 2
    usual = np.array([np.median(log_distance[cell == c, c]) for c in range(len(names))])
    excess = log_distance - usual
    spread = median_abs_deviation(excess[np.arange(len(cell)), cell], scale="normal")
    # The limit rises when there are few traces, since their spread is then poorly known.
    limit = t.isf(FALSE_ALARMS, MAD_EFFICIENCY * len(curves))
    return excess.min(axis=1) > limit * max(spread, 0.1)


def unsteadiness(time_ms: Array, amplitude_uv: Array) -> float:
    """Drift and noise where a trace should be flat: before the flash, or else at its two ends."""
    quiet = amplitude_uv[time_ms < 0]
    if len(quiet) < 10:
        end = max(2, len(time_ms) // 20)
        quiet = np.r_[amplitude_uv[:end], amplitude_uv[-end:]]
    return float(quiet.std())
