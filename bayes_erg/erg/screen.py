"""Find traces spoilt by blinks or drift."""

import numpy as np
from scipy.optimize import nnls
from scipy.stats import median_abs_deviation

from bayes_erg.waveforms import Array

LIMIT = 3.0


def artefact_scores(curves: Array, group: np.ndarray) -> Array:
    """How unlike a response each trace is, in robust standard deviations above its group's usual.

    A trace is measured by what is left once the best non-negative mix of the groups' median
    curves is taken away. A response that is merely small, flat or large leaves little.
    """
    names, group = np.unique(group, return_inverse=True)
    medians = np.array([np.median(curves[group == g], axis=0) for g in range(len(names))])
    distance = np.array([nnls(medians.T, curve)[1] for curve in curves])
    log_distance = np.log(np.maximum(distance, 1e-6 * distance.max()) + np.finfo(float).tiny)
    usual = np.array([np.median(log_distance[group == g]) for g in range(len(names))])
    excess = log_distance - usual[group]
    return excess / max(median_abs_deviation(excess, scale="normal"), 0.1)
