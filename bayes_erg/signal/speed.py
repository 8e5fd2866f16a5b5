"""The speed of a wave over an array, free of the bias that noise gives a gradient's size.

Noise adds to the size of any one gradient, and so slows the wave. It adds nothing, on average, to
the product of two gradients from different stretches of time.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.signal.phase import Mesh

# The agreement of phases from one stretch to the next: what stretches are lengthened to reach, and
# what shows that one wave lasts through both.
CLEAR, PRESENT = 0.85, 0.7
REACHES, GAIN = (0.7, 1.2, 2), 0.85  # in spacings; and the most noise that each step may leave
FEWEST_PAIRS, MOST_BATCHES = 3, 12
# Shares of the speed: the standard error that ends the pooling, the widest interval that has an
# estimate, and the error that filters and a finite grid leave in any.
PRECISE, WIDEST, RESOLUTION = 0.01, 0.07, 0.005


@dataclass(frozen=True)
class Speed:
    """A speed and its 95% interval, in the mesh's units a sample. What is unknown is NaN."""

    estimate: float
    lower: float
    upper: float
    by_electrode: Array


def wave_speed(analytic: np.ndarray, mesh: Mesh, cycle: float, memory: float) -> Speed:
    """From signals shaped (electrode, time), whose noise lasts for `memory` samples."""
    length = round(cycle * max(1, round(memory / cycle)))
    while True:
        amplitudes, agreement = _stretches(analytic, cycle, length)
        sizes = np.abs(agreement)
        if len(sizes) < 4 * FEWEST_PAIRS or np.quantile(sizes, 0.75) >= CLEAR:
            break
        length *= 2
    # Adjoining stretches share a little noise, so one is skipped unless there are very few.
    lag = 1 + (len(agreement) >= 4 * FEWEST_PAIRS)
    present = (
        sliding_window_view(np.abs(agreement) >= PRESENT, lag).all(axis=1)
        if len(agreement)
        else sizes > 0
    )
    if present.sum() < FEWEST_PAIRS:
        return Speed(np.nan, np.nan, np.nan, np.full(len(analytic), np.nan))
    turning = 2 * np.pi / cycle + np.angle(agreement[lag - 1 :][present]) / length
    gradient = mesh.gradient(amplitudes)

    def squares_at(reach: float) -> Array:
        pooled = mesh.pooling(reach * mesh.spacing) @ np.nan_to_num(gradient)
        known = np.where(np.isfinite(gradient), pooled, np.nan)
        return (known[:, lag:] * known[:, :-lag].conj()).real[:, present] / turning**2

    # Pooling neighbours quietens noise, but flattens a curved front, so it must earn its place.
    squares = squares_at(0.1)
    for reach in REACHES:
        series, wider = _mean(squares, axis=0), squares_at(reach)
        is_precise = np.std(series) < 2 * PRECISE * np.mean(series) * np.sqrt(len(series))
        if is_precise or np.std(_mean(wider, axis=0)) > GAIN * np.std(series):
            break
        squares = wider
    estimate, lower, upper = _speed(_mean(squares, axis=0))
    each = np.array([_speed(row) for row in squares])
    by_electrode = np.where(each[:, 2] < 2 * each[:, 1], each[:, 0], np.nan)
    is_known = upper - lower < 2 * WIDEST * estimate
    return Speed(estimate if is_known else np.nan, lower, upper, by_electrode)


def _stretches(analytic: np.ndarray, cycle: float, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The rhythm's complex amplitude in each stretch, and its agreement with the next one's."""
    count = analytic.shape[1] // length
    carrier = np.exp(-2j * np.pi * np.arange(count * length) / cycle).astype(np.complex64)
    amplitudes = (analytic[:, : count * length] * carrier).reshape(-1, count, length).mean(axis=2)
    turns = amplitudes[:, 1:] * amplitudes[:, :-1].conj()
    units = np.nan_to_num(turns) / (np.nan_to_num(np.abs(turns)) + 1e-30)
    return amplitudes, units.sum(axis=0) / np.isfinite(turns).sum(axis=0).clip(len(turns) / 2)


def _mean(values: Array, axis: int) -> Array:
    counts = np.isfinite(values).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(counts, counts, np.nan)


def _speed(slowness_squared: Array) -> tuple[float, float, float]:
    """The speed and its limits, from estimates of 1 / speed² in order of time."""
    values = slowness_squared[np.isfinite(slowness_squared)].astype(float)
    if len(values) < FEWEST_PAIRS:
        return np.nan, np.nan, np.nan
    count = int(np.clip(len(values) // 3, FEWEST_PAIRS, MOST_BATCHES))
    batches, mean = (
        np.array([batch.mean() for batch in np.array_split(values, count)]),
        values.mean(),
    )
    # Values two apart share a stretch, and so half their noise. Batches miss that where they meet.
    error = batches.std(ddof=1) / np.sqrt(count * max(1 - count / len(values), 0.5))
    reach = np.hypot(stdtrit(count - 1, 0.975) * error, 4 * RESOLUTION * mean)
    estimate, lower, upper = (
        v**-0.5 if v > 0 else np.nan for v in (mean, mean + reach, mean - reach)
    )
    return estimate, lower, upper
