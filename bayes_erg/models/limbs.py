"""Two questions to settle before a flash series is fitted. Arrays have a row a subject."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, fdtrc
from scipy.stats import rankdata

from bayes_erg.core.arrays import Array

PERMUTATIONS = 1999
LIMBS_APART = 1.5  # log units; nearer limbs are one shallow one
SECOND_LIMB_SHARE = 0.03  # of the first limb's height: more than this, and a flash is left out
FEWEST_FOR_TWO = 7


def dependence(amplitudes: Array, rng: np.random.Generator) -> float:
    """The p-value for amplitude depending on the flash, by shuffling each subject's flashes.

    The statistic is the better of a rising trend and any pattern that the subjects share.
    """
    seen = np.isfinite(amplitudes)
    ranks = rankdata(amplitudes, axis=1, nan_policy="omit")
    ranks = np.nan_to_num(ranks - (seen.sum(axis=1, keepdims=True) + 1) / 2)
    totals = np.zeros((PERMUTATIONS + 1, amplitudes.shape[1]))
    for row, where in zip(ranks, seen, strict=True):
        totals[0, where] += row[where]
        totals[1:, where] += rng.permuted(np.tile(row[where], (PERMUTATIONS, 1)), axis=1)
    statistics = np.array([totals @ np.arange(totals.shape[1]), (totals**2).sum(axis=1)])
    least = rankdata(-statistics, "max", axis=1).min(axis=0)
    return float((least <= least[0]).mean())


def end_of_first_limb(flash: Array, amplitudes: Array) -> float:
    """The strongest flash at which a second rise, or a fall, has not yet set in.

    It is the strongest of all unless two limbs fit clearly better than one.
    """
    seen = np.isfinite(amplitudes)
    if seen.any(axis=0).sum() < FEWEST_FOR_TWO:
        return float(flash.max())
    x = np.broadcast_to(flash, amplitudes.shape)[seen]
    y = (amplitudes / np.nanmean(np.abs(amplitudes), axis=1, keepdims=True).clip(1e-9))[seen]
    low, high = float(flash.min()), float(flash.max())

    def limb(at: Array | float, height: float, middle: float, exponent: float = 1) -> Array:
        return height * expit(np.log(10) * exponent * (at - middle))

    def two(p: Array) -> Array:
        return limb(x, *p[:3]) + limb(x, p[3], p[1] + p[4]) - y

    bounds = np.array(
        [(0, np.inf), (low - 1, high + 1), (0.4, 2.5), (-np.inf, np.inf), (LIMBS_APART, 8)]
    ).T
    one = least_squares(lambda p: limb(x, *p) - y, [1.5, (low + high) / 2, 1], bounds=bounds[:, :3])
    starts = (
        [1, low + share * (high - low), 1, rise, 2.5]
        for share in (0.25, 0.5)
        for rise in (0.5, -0.3)
    )
    best = min(
        (least_squares(two, start, bounds=bounds) for start in starts), key=lambda fit: fit.cost
    )
    freedom = len(y) - len(best.x)
    ratio = (one.cost - best.cost) / 2 / (best.cost / freedom + 1e-9)
    height, middle, _, rise, apart = best.x
    clear = flash[np.abs(limb(flash, rise, middle + apart)) <= SECOND_LIMB_SHARE * height]
    # The first limb must be a real one, which is seen to level off.
    is_first = height > abs(limb(high, rise, middle + apart)) / 3 and (clear > middle + 0.5).any()
    return float(
        clear.max() if fdtrc(2, freedom, ratio) < 0.01 and is_first and len(clear) >= 4 else high
    )
