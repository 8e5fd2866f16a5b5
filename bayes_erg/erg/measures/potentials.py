"""Oscillatory potentials: the quick wavelets on a b-wave's rising limb."""

from functools import lru_cache

import numpy as np
from scipy.signal import butter, sosfiltfilt
from scipy.special import fdtrc

from bayes_erg.core.arrays import Array
from bayes_erg.erg.measures.protocols import Window
from bayes_erg.erg.measures.shapes import within

BAND_HZ = (75, 300)
COUNT = 4
FALSE_ALARMS = 0.01
EDGE_MS = 8  # the filter rings for this long
LAGS = 12


def oscillatory_potentials(
    time_ms: Array, curves: Array, window_ms: Window, *, is_filtered: bool
) -> tuple[dict[str, Array], Array]:
    """The four tallest peaks in the band, in order of time, each from the trough before it.

    Also 1 where the band is louder in the window than outside it, 0 where it is not, and NaN where
    that cannot be told. A trace with only noise in the band has no peaks.
    """
    band = curves - curves.mean(axis=1, keepdims=True) if is_filtered else _band(time_ms, curves)
    louder = _is_louder(time_ms, band, window_ms)
    # Nothing after the window matters from here on.
    end = max(int((time_ms <= window_ms[1]).sum(axis=1).max()) + 1, COUNT)
    time_ms, band, rows = time_ms[:, :end], band[:, :end], np.arange(len(curves))[:, None]
    trough = np.maximum.accumulate(_peaks_of(-band) * np.arange(band.shape[1]), axis=1)
    sought = _peaks_of(band) & within(time_ms, window_ms) & (louder != 0)[:, None]
    rise = np.where(sought, band - band[rows, trough], -np.inf)
    tallest = np.argpartition(rise, -COUNT, axis=1)[:, -COUNT:]
    when = np.where(np.isfinite(rise[rows, tallest]), time_ms[rows, tallest], np.nan)
    order = np.argsort(when, axis=1)
    when = when[rows, order]
    amplitude = np.where(np.isnan(when), np.nan, rise[rows, tallest][rows, order])
    measures: dict[str, Array] = {}
    for k in range(COUNT):
        measures |= {f"op{k + 1}_uv": amplitude[:, k], f"op{k + 1}_ms": when[:, k]}
    total = np.where(np.isnan(when[:, 0]), np.nan, np.nansum(amplitude, axis=1))
    return measures | {"op_sum_uv": total}, louder


@lru_cache
def _sections(rate_hz: float) -> Array:
    return butter(2, BAND_HZ, "bandpass", fs=rate_hz, output="sos")


def _band(time_ms: Array, curves: Array) -> Array:
    """The traces filtered to the band; NaN if they were sampled too slowly for it."""
    rates_hz = np.round(1e3 * (time_ms.shape[1] - 1) / (time_ms[:, -1] - time_ms[:, 0]))
    filtered = np.full(curves.shape, np.nan)
    for rate in np.unique(rates_hz[rates_hz > 2.5 * BAND_HZ[1]]):
        padding = min(curves.shape[1] - 1, round(rate / BAND_HZ[0]))
        filtered[rates_hz == rate] = sosfiltfilt(
            _sections(rate), curves[rates_hz == rate], padlen=padding
        )
    return filtered


def _is_louder(time_ms: Array, band: Array, window_ms: Window) -> Array:
    """An F test, in which samples count for as much as the noise's own correlation leaves them."""
    thinned = slice(None, None, max(1, round(1 / np.median(np.diff(time_ms[0, :30])))))
    time_ms, band = time_ms[:, thinned], band[:, thinned]
    inside = within(time_ms, window_ms)
    outside = ~within(time_ms, (0, window_ms[1] + EDGE_MS))
    noise = band * outside
    power = np.vecdot(noise, noise) + 1e-300
    lags = range(1, min(LAGS, band.shape[1]))
    worth = 1 + 2 * sum((np.vecdot(noise[:, k:], noise[:, :-k]) / power) ** 2 for k in lags)
    counts = inside.sum(axis=1).clip(1), outside.sum(axis=1).clip(1)
    ratio = np.vecdot(band * inside, band) / counts[0] / np.maximum(power / counts[1], 1e-200)
    p_value = fdtrc(counts[0] / worth, counts[1] / worth, ratio)
    return np.where((counts[1] < 20) | np.isnan(p_value), np.nan, p_value < FALSE_ALARMS)


def _peaks_of(curves: Array) -> np.ndarray:
    peaks = np.zeros(curves.shape, dtype=bool)
    peaks[:, 1:-1] = (curves[:, 1:-1] > curves[:, :-2]) & (curves[:, 1:-1] >= curves[:, 2:])
    return peaks
