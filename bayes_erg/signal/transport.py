"""Optimal transport between distributions on equal bins around a circle.

Unroll the cumulative sums F and G, so that they rise by 1 a turn. With n bins and m = n // 2, the
least squared distance, in bins, is the least over a shift s of

    sum over bins j and offsets |d| <= m of |G[j] - F[j + d] - s|,   less m (m + 1).

So a distance is a sum of deviations from a median, and a barycenter is a two-way fit by least
absolute deviations. With m = 0 the same sum is the distance of order 1.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from scipy.sparse import csc_array

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError

MOST_BINS = 720
BATCH_VALUES = 100_000


def circular_distance(first: ArrayLike, second: ArrayLike, *, order: int = 2) -> Array:
    """Measure how far mass must move around a circle to turn one distribution into another.

    Parameters
    ----------
    first, second : array
        The masses in equal bins around the circle, along the last axis. They need not sum to 1.
        The other axes are broadcast.
    order : {2, 1}
        With 2, moving mass costs the square of the angle. With 1, it costs the angle.

    Returns
    -------
    float or array
        The least mean cost: the squared Wasserstein distance in radians², or with ``order=1`` the
        plain one in radians.

    Examples
    --------
    All the mass moves a quarter of a turn, the short way round:

    >>> import bayes_erg
    >>> print(f"{bayes_erg.circular_distance([1, 0, 0, 0], [0, 0, 0, 1], order=1):.4f}")
    1.5708
    """
    if order not in (1, 2) or np.shape(first)[-1:] != np.shape(second)[-1:]:
        raise InputError("A distance needs an order of 1 or 2, and the same bins on both sides.")
    one, other = np.broadcast_arrays(_cumulative(first), _cumulative(second))
    shape, bins = one.shape[:-1], one.shape[-1]
    reach = bins // 2 if order == 2 else 0
    windows, other = _windows(one.reshape(-1, bins), reach), other.reshape(-1, bins, 1)
    step, middle, sums = 1 + BATCH_VALUES // windows[0].size, windows[0].size // 2, []
    for start in range(0, len(other), step):
        gaps = (other[start : start + step] - windows[start : start + step]).reshape(
            -1, windows[0].size
        )
        gaps.partition(middle)
        sums.append(gaps[:, gaps.shape[1] - middle :].sum(axis=1) - gaps[:, :middle].sum(axis=1))
    costs = np.maximum(np.concatenate(sums) - reach * (reach + 1), 0)
    return (costs * (2 * np.pi / bins) ** order).reshape(shape)[()]


def circular_barycenter(densities: ArrayLike) -> Array:
    """Average distributions on a circle by moving their mass, so that their shape is kept.

    Parameters
    ----------
    densities : array
        A row for each distribution, of its masses in equal bins around the circle.

    Returns
    -------
    array
        The masses, summing to 1, with the least mean `circular_distance` to the rows.

    Examples
    --------
    Two peaks average to one peak between them:

    >>> import bayes_erg
    >>> peaks = [[1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0]]
    >>> bayes_erg.circular_barycenter(peaks).round(2).tolist()
    [0.0, 1.0, 0.0, 0.0, 0.0, 0.0]
    """
    cumulative = np.atleast_2d(_cumulative(densities))
    count, bins = cumulative.shape
    windows = _windows(cumulative, bins // 2)
    shifts = np.zeros((count, 1, 1))
    for _ in range(6):
        centre = np.median(windows + shifts, axis=(0, 2), keepdims=True)
        shifts = np.median(centre - windows, axis=(1, 2), keepdims=True)
    # Alternating medians can stall just short, so a linear program settles the close calls.
    gaps = windows + shifts - centre
    free = 8
    while (moves := _settled(gaps, free)) is None:
        free *= 3
    centre = np.median(windows + shifts + moves, axis=(0, 2))
    return np.diff(centre, prepend=centre[-1] - 1).clip(0)


def _settled(gaps: Array, free: float) -> Array | None:
    """The best change to each shift, if only the `free` smallest gaps of a window change sign."""
    count, bins, _ = gaps.shape
    close = (
        np.abs(np.arange(gaps.shape[2]) + 0.5 - (gaps < 0).sum(axis=2, keepdims=True)) < free / 2
    )
    signs = np.where(close, 0, np.where(gaps < 0, -1, 1))
    row, column, _ = np.nonzero(close)
    entries = np.column_stack([row, count + column]).ravel()
    sums = csc_array(
        (np.ones(len(entries)), entries, np.arange(0, len(entries) + 1, 2)),
        (count + bins, len(row)),
    )
    totals = -np.r_[signs.sum(axis=(1, 2)), signs.sum(axis=(0, 2))]
    dual = linprog(
        -gaps[close], A_eq=sums, b_eq=totals, bounds=(-1, 1), options={"presolve": False}
    )
    if not dual.success and not close.all():
        return None
    moves, levels = np.split(dual.eqlin.marginals, [count])
    holds = (signs * (gaps + moves[:, None, None] + levels[:, None]) > -1e-7).all()
    return moves[:, None, None] if holds else None


def _cumulative(masses: ArrayLike) -> Array:
    values = np.atleast_1d(np.asarray(masses, dtype=float))
    valid = np.isfinite(values).all() and (values >= 0).all() and (values.sum(axis=-1) > 0).all()
    if not (valid and 2 <= values.shape[-1] <= MOST_BINS):
        raise InputError(f"A density needs 2 to {MOST_BINS} bins, with masses of 0 or more.")
    return values.cumsum(axis=-1) / values.sum(axis=-1, keepdims=True)


def _windows(cumulative: Array, reach: int) -> Array:
    """F[j + d], shaped (row, j, d)."""
    turns, bins = np.divmod(np.arange(-reach, cumulative.shape[1] + reach), cumulative.shape[1])
    return sliding_window_view(cumulative[:, bins] + turns, 2 * reach + 1, axis=1)
