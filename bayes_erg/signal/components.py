"""Clinical measures of many traces at once, on their own samples. Arrays have a row a trace."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, lombscargle, sosfiltfilt

from bayes_erg.signal.baseline import fitted_line
from bayes_erg.signal.waves import Protocol, Window, find_waves, peaks_of, within
from bayes_erg.waveforms import Array

OP_BAND_HZ = (75, 300)
OP_COUNT = 4
PHNR_FIXED_MS = 72
FLICKER_HZ = np.geomspace(7, 70, 1200)
EARLIEST_PEAK_MS = 15  # a flicker peak sooner than this answers the flash before
RESPONSE_TO_NOISE = 2

type Measures = dict[str, Array]


def measure_all(
    time_ms: Array, curves: Array, protocol: Protocol, flicker_hz: float | None
) -> Measures:
    """Every measure that the protocol has."""
    windows = protocol.windows_ms
    measures: Measures = {}
    for name, (amplitude, when) in find_waves(time_ms, curves, protocol).items():
        measures |= {f"{name}_uv": amplitude, f"{name}_ms": when}
    if "op" in windows:
        measures |= oscillatory_potentials(time_ms, curves, windows["op"])
    if "phnr" in windows:
        measures |= phnr(
            time_ms, curves, windows["phnr"], measures["a_wave_uv"], measures["b_wave_uv"]
        )
    if "flicker" in windows:
        each = [
            flicker(t, y, windows["flicker"], flicker_hz)
            for t, y in zip(time_ms, curves, strict=True)
        ]
        names = ("flicker_hz", "flicker_uv", "flicker_ms", "fundamental_uv", "fundamental_ms")
        measures |= dict(zip(names, np.transpose(each), strict=True))
    return measures


def responds(time_ms: Array, curves: Array, protocol: Protocol) -> np.ndarray:
    """Whether a trace swings further after the flash than its noise did before, if known."""
    if "flicker" in protocol.windows_ms:
        return np.ptp(curves, axis=1) > 0
    before = within(time_ms, (-25, 0))
    after = within(
        time_ms, (0, max((end for _, end in protocol.windows_ms.values()), default=np.inf))
    )
    noise = _swing(curves - fitted_line(time_ms, curves, before), before)
    return _swing(curves, after) > RESPONSE_TO_NOISE * np.where(before.sum(axis=1) >= 10, noise, 0)


def _swing(curves: Array, where: np.ndarray) -> Array:
    return curves.max(1, where=where, initial=-1e300) - curves.min(1, where=where, initial=1e300)


def op_band(time_ms: Array, curves: Array) -> Array:
    """The traces filtered to the oscillatory potentials' band; NaN if sampled too slowly for it."""
    rates_hz = np.round(1e3 * (time_ms.shape[1] - 1) / np.ptp(time_ms, axis=1))
    filtered = np.full(curves.shape, np.nan)
    for rate in np.unique(rates_hz[rates_hz > 2.5 * OP_BAND_HZ[1]]):
        sections = butter(2, OP_BAND_HZ, "bandpass", fs=rate, output="sos")
        padding = min(curves.shape[1] - 1, round(rate / OP_BAND_HZ[0]))
        filtered[rates_hz == rate] = sosfiltfilt(sections, curves[rates_hz == rate], padlen=padding)
    return filtered


def oscillatory_potentials(time_ms: Array, curves: Array, window_ms: Window) -> Measures:
    """The four tallest peaks in the band, in order of time, each from the trough before it."""
    band, rows = op_band(time_ms, curves), np.arange(len(curves))[:, None]
    trough = np.maximum.accumulate(peaks_of(-band) * np.arange(band.shape[1]), axis=1)
    rise = np.where(peaks_of(band) & within(time_ms, window_ms), band - band[rows, trough], -np.inf)
    tallest = np.argpartition(rise, -OP_COUNT, axis=1)[:, -OP_COUNT:]
    when = np.where(np.isfinite(rise[rows, tallest]), time_ms[rows, tallest], np.nan)
    order = np.argsort(when, axis=1)
    when = when[rows, order]
    amplitude = np.where(np.isnan(when), np.nan, rise[rows, tallest][rows, order])
    measures: Measures = {}
    for k in range(OP_COUNT):
        measures |= {f"op{k + 1}_uv": amplitude[:, k], f"op{k + 1}_ms": when[:, k]}
    return measures | {
        "op_sum_uv": np.where(np.isnan(when[:, 0]), np.nan, np.nansum(amplitude, axis=1))
    }


def phnr(
    time_ms: Array, curves: Array, window_ms: Window, a_wave_uv: Array, b_wave_uv: Array
) -> Measures:
    """The photopic negative response as signed voltages, and the P- and W-ratios."""
    rows = np.arange(len(curves))
    at = np.where(within(time_ms, window_ms), curves, np.inf).argmin(axis=1)
    covered = (time_ms[:, 0] <= window_ms[0]) & (time_ms[:, -1] >= window_ms[1])
    least = np.where(covered, curves[rows, at], np.nan)
    nearest = np.abs(time_ms - PHNR_FIXED_MS).argmin(axis=1)
    fixed = np.where(time_ms[:, -1] >= PHNR_FIXED_MS, curves[rows, nearest], np.nan)
    peak = b_wave_uv - np.nan_to_num(a_wave_uv)
    return {
        "phnr_uv": least,
        "phnr_ms": np.where(covered, time_ms[rows, at], np.nan),
        "phnr_72ms_uv": fixed,
        "p_ratio": -fixed / np.where(peak > 0, peak, np.nan),
        "w_ratio": (peak - least) / b_wave_uv,
    }


def flicker(
    time_ms: Array, values: Array, window_ms: Window, hz: float | None
) -> tuple[float, ...]:
    """Frequency; the mean cycle's peak-to-peak amplitude and peak time; the fundamental's.

    Unless it is given, the frequency is that of the sinusoid that fits best.
    """
    keep = within(time_ms, window_ms)
    time_ms, values = time_ms[keep], values[keep]
    if len(values) < 10:
        return (np.nan,) * 5
    if hz is None:
        steady = (
            values - fitted_line(time_ms[None], values[None], np.ones((1, len(values)), bool))[0]
        )
        hz = float(
            FLICKER_HZ[
                lombscargle(time_ms, steady, 2e-3 * np.pi * FLICKER_HZ, floating_mean=True).argmax()
            ]
        )
    period = 1e3 / hz
    cycles = int((np.ptp(time_ms) + 2 * np.diff(time_ms).mean()) / period)
    if cycles < 1:
        return hz, *(np.nan,) * 4
    # Samples fall at different phases in each cycle, so the cycles are read from a spline.
    phases = time_ms[0] + np.linspace(0, period, 512, endpoint=False)
    folded = CubicSpline(time_ms, values)(
        (phases + period * np.arange(cycles)[:, None]).clip(max=time_ms[-1])
    )
    drift = np.polyfit(np.arange(cycles), folded.mean(axis=1), 1)[0] if cycles > 1 else 0
    cycle = folded.mean(axis=0) - drift * (phases - phases[0]) / period
    angle = 2 * np.pi * phases / period
    (cosine, sine, _), *_ = np.linalg.lstsq(
        np.column_stack([np.cos(angle), np.sin(angle), np.ones_like(angle)]), cycle
    )
    delays = np.array([phases[cycle.argmax()], np.arctan2(sine, cosine) / (2 * np.pi) * period])
    peak_ms, fundamental_ms = (delays - EARLIEST_PEAK_MS) % period + EARLIEST_PEAK_MS
    return hz, np.ptp(cycle), peak_ms, 2 * np.hypot(cosine, sine), fundamental_ms
