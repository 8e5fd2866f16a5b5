"""Traces with their ripples smoothed away, and the turning points that remain."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks, peak_prominences

from bayes_erg.core.arrays import Array
from bayes_erg.erg.measures.protocols import Window
from bayes_erg.signal.smoothing import Smoother, robust_sd

FINE_MS, COARSE_MS = 1.0, 6.0  # what smoothing by these takes away is hiss, and ripple
SMOOTHING, MOST_SMOOTHING_MS = 0.5, 4.0
LONGEST_BRIDGE_MS = 3
PRIOR_WIDTH = 0.45  # in log time: this far outside its window, a wave counts for half
WALL = 1e30


@dataclass(frozen=True)
class Turns:
    """Local maxima: each one's row and column, and how far the trace falls on either side of it."""

    row: np.ndarray
    at: np.ndarray
    rise: Array
    fall: Array

    def best(self, scores: Array, rows: int) -> np.ndarray:
        """The column of each row's highest positive score, or -1."""
        order = np.argsort(scores, kind="stable")
        order = order[scores[order] > 0]
        best = np.full(rows, -1)
        best[self.row[order]] = self.at[order]  # the last to be written is the highest
        return best


class Shapes:
    """Traces of one length, a row each, with their origins at zero.

    Attributes:
        smooth: The traces, each smoothed as far as its own noise calls for.
        coarse: The same, smoothed enough for the slowest waves.
        size: Each one's range, until a while after `peak_ms`, when its main peak usually comes.
        ripple: The SD of the quick noise that is left in it.
    """

    def __init__(
        self, time_ms: Array, curves: Array, peak_ms: Window, *, raw: bool = False
    ) -> None:
        self.time_ms, self.curves, self.rows = time_ms, curves, np.arange(len(curves))
        self.smoother = smoother = Smoother(time_ms, curves)
        fine, coarse = smoother(FINE_MS), smoother(COARSE_MS)
        early = (time_ms >= 0) & (time_ms <= 1.5 * peak_ms[1])
        self.size = (
            fine.max(1, where=early, initial=-WALL) - fine.min(1, where=early, initial=WALL)
        ).clip(1e-12)
        hiss, ripple = robust_sd(curves - fine), robust_sd(fine - coarse)
        # Smoothing costs a peak little until it nears the peak's width, which grows with its time,
        # and gains more the noisier the trace.
        self.sd_ms = np.minimum(
            SMOOTHING
            * max(peak_ms[0], 18)
            * np.sqrt(np.sqrt(hiss * np.hypot(hiss, ripple)) / self.size),
            MOST_SMOOTHING_MS,
        )
        self.smooth = smoother(self.sd_ms)
        self.coarse = coarse
        self.ripple = robust_sd(self.smooth - coarse)
        self.read = curves if raw else self.smooth
        self.gaps = gaps_in(time_ms)

    def least_wave(self) -> Array:
        """How far a trace must turn for that to be a wave, and not a ripple."""
        return np.clip(3 * self.ripple, 0.03 * self.size, 0.2 * self.size)

    def nearest(self, when_ms: Array) -> np.ndarray:
        """The column at each row's time."""
        return np.abs(self.time_ms - np.nan_to_num(when_ms)[:, None]).argmin(axis=1)

    def polished(self, at: np.ndarray, sign: int) -> np.ndarray:
        """Columns moved to the extreme, close by, of the samples that are read."""
        if self.read is self.smooth:
            return at
        near = (
            np.abs(self.time_ms - self.time_ms[self.rows, at, None]) <= 2 + 2 * self.sd_ms[:, None]
        )
        return np.where(at < 0, -1, np.where(near, sign * self.read, -np.inf).argmax(axis=1))

    def hidden(self, at: np.ndarray) -> np.ndarray:
        """Whether samples are missing at these columns, or on the way up to them."""
        if not self.gaps.any():
            return np.zeros(len(at), dtype=bool)
        before = np.arange(self.gaps.shape[1]) <= at[:, None] + 1
        late = self.time_ms[:, 1:] > self.time_ms[self.rows, at, None] / 2
        return (self.gaps & before & late).any(axis=1)


def turns_of(curves: Array) -> Turns:
    """The peaks of all rows at once. The end of a row is never one."""
    width = curves.shape[1] + 1
    flat = np.pad(curves.astype(float), ((0, 0), (1, 0)), constant_values=WALL).ravel()
    flat = np.append(flat, WALL)
    peaks = find_peaks(flat, height=(None, WALL / 2))[0]
    _, left, right = peak_prominences(flat, peaks)
    return Turns(
        peaks // width, peaks % width - 1, flat[peaks] - flat[left], flat[peaks] - flat[right]
    )


def plausibility(
    time_ms: Array, window_ms: Window | tuple[Array, Array], width: float = PRIOR_WIDTH
) -> Array:
    """1 within a window, and less the further outside it."""
    time_ms = time_ms.clip(1e-3)
    outside = np.log(np.maximum(np.maximum(window_ms[0] / time_ms, time_ms / window_ms[1]), 1))
    return 1 / (1 + (outside / width) ** 4)


def within(time_ms: Array, window_ms: Window) -> np.ndarray:
    """Which times lie in a window."""
    return (time_ms >= window_ms[0]) & (time_ms <= window_ms[1])


def gaps_in(time_ms: Array) -> np.ndarray:
    """Which steps of each row are too long to bridge: a peak could lie within them."""
    steps = np.diff(time_ms)
    long = steps > LONGEST_BRIDGE_MS
    return long & (steps > 2.5 * np.median(steps, axis=-1, keepdims=True)) if long.any() else long
