"""Flicker: a response that repeats with its stimulus."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar

from bayes_erg.core.arrays import Array
from bayes_erg.erg.measures.presence import STRONG, flicker_evidence
from bayes_erg.erg.measures.protocols import Protocol
from bayes_erg.erg.measures.shapes import within
from bayes_erg.erg.measures.waves import Found

RATES_HZ = (7, 47)  # a faster one must be stated, since it could be mains hum
FEWEST_CYCLES = 1.9  # to tell a rate, or to see that a response does not repeat
EARLIEST_PEAK_MS = 15  # a peak sooner than this answers the flash before
COLUMNS = ("flicker_hz", "flicker_uv", "flicker_ms", "fundamental_uv", "fundamental_ms")
NO_RATE = "the trace is too short to show its rate: give --flicker-hz"
TOO_SHORT = "one cycle is too little to test for a response"


def measure_flicker(time_ms: Array, curves: Array, protocol: Protocol) -> tuple[Found, Array]:
    """The measures, and the log Bayes factor for a response: NaN if it cannot be told."""
    keep = within(time_ms, protocol.windows_ms["flicker"])
    pairs = [(t[own], y[own]) for t, y, own in zip(time_ms, curves, keep, strict=True)]
    span_s = np.array([np.ptp(t) / 1e3 if len(t) >= 10 else np.nan for t, _ in pairs])
    rates = np.array([protocol.flicker_hz or _rate_of(*pair) for pair in pairs])
    evidence = np.full(len(curves), np.nan)
    # A detector serves every rate that the trace's length cannot tell from its own.
    tested = rates if protocol.flicker_hz else np.round(rates * span_s * 16) / (span_s * 16)
    for hz in np.unique(tested[np.isfinite(tested)]):
        evidence[tested == hz] = flicker_evidence(time_ms[tested == hz], curves[tested == hz], hz)
    if not protocol.flicker_hz:  # it was the best of this many rates
        evidence -= np.log(8 * np.ptp(RATES_HZ) * span_s)
    short = ~(rates * span_s >= FEWEST_CYCLES) & ~(evidence > STRONG)
    values = np.array([_measures(*pair, hz) for pair, hz in zip(pairs, rates, strict=True)])
    doubts = [(NO_RATE, np.isnan(rates)), (TOO_SHORT, short & np.isfinite(rates))]
    found = Found(dict(zip(COLUMNS, values.T, strict=True)), doubts=doubts)
    return found, np.where(short, np.nan, evidence)


def _rate_of(time_ms: Array, values: Array) -> float:
    """The rate whose cycle fits best, if the trace holds enough cycles of it."""
    if len(values) < 10:
        return np.nan
    span_s, centred = np.ptp(time_ms) / 1e3, (time_ms - time_ms.mean()) / np.ptp(time_ms)
    trend = np.vander(centred, 2 + int(span_s * RATES_HZ[0]))

    def misfit(hz: float, harmonics: int = 3) -> float:
        phases = 2e-3 * np.pi * hz * np.outer(time_ms, np.arange(1, harmonics + 1))
        design = np.hstack([trend, np.cos(phases), np.sin(phases)])
        return float(((values - design @ np.linalg.lstsq(design, values)[0]) ** 2).sum())

    steady = values - trend @ np.linalg.lstsq(trend, values)[0]
    hz = np.fft.rfftfreq(8 * len(values), span_s / (len(values) - 1))
    # Drift is strongest at the slowest rates.
    power = np.abs(np.fft.rfft(steady, 8 * len(values))) ** 2 * np.sqrt(hz)
    rough = hz[(power * within(hz, RATES_HZ)).argmax()]
    if rough * span_s < FEWEST_CYCLES:
        return np.nan
    bounds = rough - 0.3 / span_s, rough + 0.3 / span_s
    return float(minimize_scalar(misfit, bounds=bounds, options={"xatol": 0.01}).x)


def _measures(time_ms: Array, values: Array, hz: float) -> tuple[float, ...]:
    """The rate; the mean cycle's peak-to-peak amplitude and peak time; and the fundamental's."""
    if len(values) < 10:
        return hz, *(np.nan,) * 4
    if np.isnan(hz):
        return hz, float(np.ptp(values)), *(np.nan,) * 3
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
    fundamental = 2 * np.mean(cycle * np.exp(2j * np.pi * phases / period))
    delays = np.array([phases[cycle.argmax()], np.angle(fundamental) / (2 * np.pi) * period])
    peak_ms, fundamental_ms = (delays - EARLIEST_PEAK_MS) % period + EARLIEST_PEAK_MS
    return hz, np.ptp(cycle), peak_ms, 2 * abs(fundamental), fundamental_ms
