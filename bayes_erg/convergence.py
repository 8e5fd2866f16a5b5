"""When chains count as converged, whichever sampler made them."""

from collections.abc import Iterable

import numpy as np

from bayes_erg.waveforms import Array

RHAT_MAX = 1.01


def convergence(variables: Iterable[Array]) -> tuple[float, float]:
    """The largest R-hat and least bulk ESS over arrays shaped (chain, draw, ...)."""
    from arviz_stats.base import array_stats  # slow to import, and many runs draw no chains

    flat = np.concatenate([v.reshape(*v.shape[:2], -1) for v in variables], axis=2)
    flat = flat[:, :, np.ptp(flat, axis=(0, 1)) != 0]
    if not flat.size:
        return np.inf, 0.0
    rhat = array_stats.rhat(flat, chain_axis=0, draw_axis=1)
    ess = array_stats.ess(flat, chain_axis=0, draw_axis=1, method="bulk")
    return float(np.max(rhat)), float(np.min(ess))
