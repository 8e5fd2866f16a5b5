"""When chains count as converged, whichever sampler made them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayes_erg.core.arrays import Array

RHAT_MAX = 1.01
TAIL_ESS_MIN = 400  # what the ends of a 95% interval need


class Convergence(NamedTuple):
    """The largest R-hat, and the least effective sample sizes for the centre and for the tails."""

    rhat_max: float
    ess_bulk_min: float
    ess_tail_min: float

    def __str__(self) -> str:
        return f"R-hat {self.rhat_max:.3f}, effective sample size {min(self[1:]):.0f}"

    def holds(self, ess_min: float) -> bool:
        """Whether the chains agree, and have this many effective draws."""
        enough = self.ess_bulk_min >= ess_min and self.ess_tail_min >= min(ess_min, TAIL_ESS_MIN)
        return self.rhat_max <= RHAT_MAX and enough


def convergence(variables: Iterable[Array]) -> Convergence:
    """The worst case over arrays shaped (chain, draw, ...)."""
    from arviz_stats.base import array_stats  # slow to import, and many runs draw no chains

    flat = np.concatenate([v.reshape(*v.shape[:2], -1) for v in variables], axis=2)
    flat = flat[:, :, np.ptp(flat, axis=(0, 1)) != 0]
    if not flat.size:
        return Convergence(np.inf, 0.0, 0.0)
    axes = {"chain_axis": 0, "draw_axis": 1}
    return Convergence(
        float(np.max(array_stats.rhat(flat, **axes))),
        float(np.min(array_stats.ess(flat, **axes, method="bulk"))),
        float(np.nanmin(array_stats.ess(flat, **axes, method="tail", prob=(0.05, 0.95)))),
    )
