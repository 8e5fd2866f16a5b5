"""Activity of neural networks, in organoids or infants: events, bursts, power and coupling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import find_peaks, welch
from scipy.special import xlogy

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.oscillations.plane import checked, checked_band
from bayes_erg.signal.filters import analytic_signal, zero_phase

PHASE_BINS = 18
BURST_BANDS_HZ = {"delta": (0, 3), "theta": (3, 8), "alpha": (8, 15)}
LONGEST_S = 100_000


@dataclass(frozen=True)
class Coupling:
    """The modulation index, from 0 to 1; its p-value; and the mean envelope by phase."""

    index: float
    p_value: float
    preferred_phase: float
    phase: Array
    envelope: Array


def network_events(
    spike_times_s: ArrayLike, *, share: float = 0.8, apart_s: float = 1.0
) -> pd.DataFrame:
    """Peaks of the pooled firing rate that reach this share of the highest, and are this far apart.

    One artefact can therefore hide every event: look at `rate_hz`.
    """
    times = np.ravel(spike_times_s).astype(float)
    if not (len(times) and ((times >= 0) & (times < LONGEST_S)).all()):
        raise InputError(f"Spike times must be seconds from 0 to {LONGEST_S:,}, with no NaN.")
    counts = np.pad(np.bincount(np.rint(times * 1e3).astype(int)), 100)
    rate = gaussian_filter1d(1e3 * counts, 20, radius=50)
    peaks = find_peaks(rate, share * rate.max(), distance=max(1, apart_s * 1e3))[0]
    return pd.DataFrame({"time_s": (peaks - 100) / 1e3, "rate_hz": rate[peaks]})


def oscillatory_power(
    samples: ArrayLike, rate_hz: float | None = None, *, band_hz: Sequence[float] = (0.5, 20)
) -> pd.DataFrame:
    """Welch's spectrum in 2 s windows, with its `background` and its `excess` in log₁₀."""
    x, rate = checked(samples, rate_hz), rate_hz or 1.0
    low, high = checked_band(band_hz, rate)
    hz, power = welch(x, rate, nperseg=min(len(x), round(2 * rate)))
    inside = (hz >= max(low, hz[1])) & (hz <= high)
    return above_background(hz[inside], power[inside])


def above_background(frequency_hz: Array, power: Array) -> pd.DataFrame:
    """Fit a power law, leaving out the peaks above it until none is left."""
    if len(power) < 6 or not (power > 0).all():
        raise InputError("The band needs six frequencies or more, and power at each.")
    x, y, kept = np.log10(frequency_hz), np.log10(power), np.ones(len(power), dtype=bool)
    for _ in range(20):
        slope, level = np.polyfit(x[kept], y[kept], 1)
        excess = y - level - slope * x
        # Peaks only add power, so the points below the line show the noise.
        kept = excess <= max(
            2 * np.sqrt(np.mean(np.minimum(excess[kept], 0) ** 2) * 2), np.median(excess)
        )
    table = {"frequency_hz": frequency_hz, "power": power, "background": 10 ** (y - excess)}
    return pd.DataFrame(table | {"excess": excess, "exponent": -slope})


def modulation_index(envelope_by_phase: Array) -> Array:
    """One less the entropy of the mean envelope over phase bins, as a share of its maximum."""
    shares = envelope_by_phase / envelope_by_phase.sum(axis=-1, keepdims=True)
    return 1 + xlogy(shares, shares).sum(axis=-1) / np.log(shares.shape[-1])


def phase_amplitude_coupling(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    phase_hz: Sequence[float] = (0.5, 4),
    amplitude_hz: Sequence[float] = (100, 200),
    amplitude_samples: ArrayLike | None = None,
    surrogates: int = 999,
    seed: int | None = None,
) -> Coupling:
    """Whether a fast band's envelope follows a slow band's phase, tested by shifting one in time.

    The envelope may come from another channel. A strictly periodic slow wave defeats the test,
    and a sharp one can fake coupling.
    """
    x, rate = checked(samples, rate_hz), rate_hz or 1.0
    other = x if amplitude_samples is None else checked(amplitude_samples)
    for band in (phase_hz, amplitude_hz):
        checked_band(band, rate * (1 - 1e-9))
    if (
        len(other) != len(x)
        or len(x) * np.mean(phase_hz) < 20 * rate
        or not (phase_hz[0] and np.ptp(x) and np.ptp(other))
    ):
        raise InputError(
            "Coupling needs varying signals of one length, with 20 slow cycles or more, and "
            "bands above 0 Hz."
        )
    length = fft.prev_fast_len(len(x), real=True)  # the shifts are circular, so it cannot be padded
    x, other = x[:length], other[:length]
    phase = np.angle(analytic_signal(zero_phase(x, rate, phase_hz, "bandpass", 2)))
    envelope = np.abs(analytic_signal(zero_phase(other, rate, amplitude_hz, "bandpass")))
    bins = ((phase + np.pi) * PHASE_BINS / (2 * np.pi)).astype(int) % PHASE_BINS
    shifts = np.r_[
        0, np.random.default_rng(seed).integers(len(x) // 20, len(x) - len(x) // 20, surrogates)
    ]
    # A bin's mean envelope at every shift is one circular correlation.
    spectrum = fft.rfft(envelope)
    sums = [
        fft.irfft(spectrum * fft.rfft(bins == k).conj(), len(x))[shifts] for k in range(PHASE_BINS)
    ]
    means = np.transpose(sums).clip(0) / np.bincount(bins, minlength=PHASE_BINS).clip(1)
    index, centres = (
        modulation_index(means),
        (np.arange(PHASE_BINS) + 0.5) * 2 * np.pi / PHASE_BINS - np.pi,
    )
    preferred = float(np.angle(means[0] @ np.exp(1j * centres)))
    return Coupling(
        float(index[0]), float((index >= index[0]).mean()), preferred, centres, means[0]
    )


def burst_features(
    samples: ArrayLike, rate_hz: float | None = None, *, bursts_s: ArrayLike | None = None
) -> pd.Series:
    """Twelve features: the bursts' rate, durations and intervals, and the shares of slow power.

    `bursts_s` has a start and an end in each row. By default a burst is at least 0.3 s in which
    the power, smoothed over 0.2 s, is four times its lower quartile.
    """
    x, rate = checked(samples, rate_hz), rate_hz or 1.0
    checked_band((0, 15), rate)
    if bursts_s is None:
        power = uniform_filter1d(
            np.abs(analytic_signal(zero_phase(x, rate, 0.5, "highpass", 2))) ** 2, round(0.2 * rate)
        )
        bursts = (
            np.flatnonzero(
                np.diff(power > 4 * np.quantile(power, 0.25), prepend=False, append=False)
            ).reshape(-1, 2)
            / rate
        )
        bursts = bursts[bursts[:, 1] - bursts[:, 0] >= 0.3]
    else:
        bursts = np.reshape(bursts_s, (-1, 2))
    features = {"bursts_per_hour": 3600 * len(bursts) * rate / len(x)}
    for name, lengths in (
        ("duration", bursts[:, 1] - bursts[:, 0]),
        ("interval", bursts[1:, 0] - bursts[:-1, 1]),
    ):
        known = pd.Series(lengths, dtype=float)
        features[f"{name}_rms_s"] = np.sqrt((known**2).mean())
        features |= {f"{name}_p{q}_s": known.quantile(q / 100) for q in (5, 50, 95)}
    hz, power = welch(x, rate, nperseg=min(len(x), round(2 * rate)))
    for name, (low, high) in BURST_BANDS_HZ.items():
        features[f"{name}_share"] = power[(hz >= low) & (hz < high)].sum() / power[hz < 30].sum()
    return pd.Series(features)
