"""How the envelope of a fast band follows the phase of a slow one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import fft
from scipy.special import xlogy

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.oscillations.plane import checked, checked_band
from bayes_erg.signal.filters import analytic_signal, zero_phase

PHASE_BINS = 18
FEWEST_CYCLES = 20
MOST_PAIRS = 2500


@dataclass(frozen=True)
class Coupling:
    """How a fast band's envelope follows a slow band's phase.

    Attributes
    ----------
    index : float
        The modulation index, from 0 for no coupling to 1.
    p_value : float
        How often shifting one signal in time gave an index as large.
    preferred_phase : float
        The slow phase at which the fast band is strongest, in radians. 0 is the slow wave's crest.
    phase, envelope : array
        The centre of each bin of phase, and the fast band's mean envelope there.
    """

    index: float
    p_value: float
    preferred_phase: float
    phase: Array
    envelope: Array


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
    """Test whether a fast band's envelope follows a slow band's phase.

    The test shifts one against the other in time. A strictly periodic slow wave defeats it, and a
    sharp one can fake coupling.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    phase_hz : (float, float)
        The slow band. The record needs 20 of its cycles or more.
    amplitude_hz : (float, float)
        The fast band. Coupling puts sidebands a slow frequency away on each side of a fast one, so
        this must be at least twice as wide as the slow band's centre is high.
    amplitude_samples : array, optional
        Another channel of the same length, from which to take the fast band.
    surrogates : int
        How many random shifts the test uses.
    seed : int, optional
        Makes the result repeatable.

    Returns
    -------
    Coupling
        The modulation `index`, its `p_value`, the `preferred_phase` in radians, and the mean
        `envelope` at each `phase`.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import phase_amplitude_coupling
    >>> rng = np.random.default_rng(1)
    >>> slow = np.cos(rng.normal(2 * np.pi * 2 / 500, 0.05, 30_000).cumsum())
    >>> samples = slow + 0.2 * (1 + slow) * rng.standard_normal(30_000)
    >>> phase_amplitude_coupling(samples, 500, seed=1).p_value
    0.001
    """
    rate = rate_hz or 1.0
    x, other, shifts = _prepared(samples, amplitude_samples, rate_hz, phase_hz, surrogates, seed)
    checked_band(amplitude_hz, rate * (1 - 1e-9))
    if np.ptp(amplitude_hz) < sum(phase_hz):
        low, high = np.mean(amplitude_hz) + np.array([-1, 1]) * phase_hz[1]
        raise InputError(
            "So narrow an amplitude band would hide any coupling, since it cuts off the "
            f"sidebands. Widen it to about {low:g} to {high:g} Hz."
        )
    envelope = _envelope(other, rate, amplitude_hz)
    means = _by_phase(_phase_bins(x, rate, phase_hz), fft.rfft(envelope), shifts)
    index = modulation_index(means)
    centres = (np.arange(PHASE_BINS) + 0.5) * 2 * np.pi / PHASE_BINS - np.pi
    preferred = float(np.angle(means[0] @ np.exp(1j * centres)))
    return Coupling(
        float(index[0]), float((index >= index[0]).mean()), preferred, centres, means[0]
    )


def comodulogram(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    phase_hz: ArrayLike = tuple(range(2, 13)),
    amplitude_hz: ArrayLike = tuple(range(30, 201, 10)),
    amplitude_samples: ArrayLike | None = None,
    surrogates: int = 199,
    seed: int | None = None,
) -> xr.Dataset:
    """Measure phase-amplitude coupling for every pair of a slow and a fast frequency.

    Each slow band reaches a fifth of its frequency to either side. Each fast band reaches far
    enough to hold the sidebands of the fastest slow one.

    Parameters
    ----------
    samples, rate_hz, amplitude_samples, surrogates, seed
        As for `phase_amplitude_coupling`.
    phase_hz, amplitude_hz : list of float
        The centres of the slow bands, and of the fast ones.

    Returns
    -------
    xarray.Dataset
        The modulation `index` and its `p_value`, over `amplitude_hz` and `phase_hz`. The p-values
        hold for the whole grid together. ``result["index"].plot()`` draws it.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import comodulogram
    >>> rng = np.random.default_rng(1)
    >>> slow = np.cos(rng.normal(2 * np.pi * 6 / 500, 0.05, 30_000).cumsum())
    >>> fast = 0.2 * (1 + slow) * np.cos(2 * np.pi * 80 * np.arange(30_000) / 500)
    >>> grid = comodulogram(rng.normal(slow + fast), 500, seed=1)
    >>> grid.stack(pair=("phase_hz", "amplitude_hz"))["index"].idxmax().item()
    (6.0, 80.0)
    """
    slow, fast = (np.unique(np.asarray(hz, dtype=float)) for hz in (phase_hz, amplitude_hz))
    if not 0 < slow.size * fast.size <= MOST_PAIRS or fast[0] <= 2.4 * slow[-1]:
        raise InputError(
            f"Give up to {MOST_PAIRS} pairs of frequencies, with every fast one over 2.4 times the "
            "fastest slow one."
        )
    bands, rate, reach = np.outer(slow, [0.8, 1.2]), rate_hz or 1.0, 1.2 * slow[-1]
    x, other, shifts = _prepared(samples, amplitude_samples, rate_hz, bands[0], surrogates, seed)
    checked_band((fast[0] - reach, fast[-1] + reach), rate * (1 - 1e-9))
    # Phases and envelopes are slow, so about one sample for each bin of phase is enough.
    thin = max(1, int(rate / (PHASE_BINS * reach)))
    kept = slice(0, thin * fft.prev_fast_len(len(x) // thin, real=True), thin)
    envelopes = fft.rfft([_envelope(other, rate, (hz - reach, hz + reach))[kept] for hz in fast])
    index = np.stack(
        [
            modulation_index(_by_phase(_phase_bins(x, rate, band)[kept], envelopes, shifts // thin))
            for band in bands
        ],
        axis=1,
    )
    # The real value is one among the shifted ones, so all are scaled alike.
    roots = np.sqrt(index.clip(0))
    scores = (roots - roots.mean(axis=2, keepdims=True)) / (
        roots.std(axis=2, keepdims=True) + 1e-30
    )
    p_values = (scores.max(axis=(0, 1)) >= scores[..., :1]).mean(axis=2)
    dims = ("amplitude_hz", "phase_hz")
    return xr.Dataset(
        {"index": (dims, index[..., 0]), "p_value": (dims, p_values)},
        {"amplitude_hz": fast, "phase_hz": slow},
    )


def _prepared(
    samples: ArrayLike,
    amplitude_samples: ArrayLike | None,
    rate_hz: float | None,
    phase_hz: Sequence[float],
    surrogates: int,
    seed: int | None,
) -> tuple[Array, Array, np.ndarray]:
    """Both channels, and the shifts between them, of which the first is none."""
    x, rate = checked(samples, rate_hz), rate_hz or 1.0
    other = x if amplitude_samples is None else checked(amplitude_samples)
    checked_band(phase_hz, rate * (1 - 1e-9))
    is_long = len(x) * np.mean(phase_hz) >= FEWEST_CYCLES * rate
    if not (len(other) == len(x) and is_long and phase_hz[0] and np.ptp(x) and np.ptp(other)):
        raise InputError(
            f"Coupling needs varying signals of one length, with {FEWEST_CYCLES} slow cycles or "
            "more, and bands above 0 Hz."
        )
    length = fft.prev_fast_len(len(x), real=True)  # the shifts are circular, so it cannot be padded
    shifts = np.random.default_rng(seed).integers(length // 20, length - length // 20, surrogates)
    return x[:length], other[:length], np.r_[0, shifts]


def _phase_bins(x: Array, rate_hz: float, band_hz: Sequence[float]) -> np.ndarray:
    phase = np.angle(analytic_signal(zero_phase(x, rate_hz, band_hz, "bandpass", 2)))
    return ((phase + np.pi) * PHASE_BINS / (2 * np.pi)).astype(int) % PHASE_BINS


def _envelope(x: Array, rate_hz: float, band_hz: Sequence[float]) -> Array:
    return np.abs(analytic_signal(zero_phase(x, rate_hz, band_hz, "bandpass")))


def _by_phase(bins: np.ndarray, envelope_spectra: np.ndarray, shifts: np.ndarray) -> Array:
    """Mean envelopes shaped (..., shift, bin). A bin's, at every shift, is one correlation."""
    sums = [
        fft.irfft(envelope_spectra * fft.rfft(bins == k).conj(), len(bins))[..., shifts % len(bins)]
        for k in range(PHASE_BINS)
    ]
    return np.stack(sums, axis=-1).clip(0) / np.bincount(bins, minlength=PHASE_BINS).clip(1)
