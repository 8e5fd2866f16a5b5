"""The ridges of the heart and of breathing, in the spectrograms of a pulse wave."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from bayes_erg.core.arrays import Array
from bayes_erg.oscillations.plane import TimeFrequency
from bayes_erg.oscillations.ridges import ridge
from bayes_erg.oscillations.transforms import deshape, stft
from bayes_erg.signal.filters import zero_phase

MARGIN = 1.2  # the search reaches so far beyond a range, so that a rate outside it shows as such
CLIP = 2.5 / 0.6745  # the most that a movement counts for: 2.5 SDs, in median sizes
FAINTEST = 0.003  # a modulation under about a thousandth of the pulse is no sign of breathing

type Band = tuple[float, float]


@dataclass(frozen=True)
class Track:
    """A rate in each second, and the spectrogram in which it is the ridge.

    `shares` has, for each trace that went into that, the share of its power near the ridge;
    `even_share` is what any frequency would have in noise.
    """

    hz: Array
    plane: TimeFrequency
    shares: dict[str, Array]
    alone_hz: dict[str, float]
    even_share: float = 0


def track_heart(x: Array, rate_hz: float, band_hz: Band) -> Track:
    """The ridge of the de-shaped and plain spectrograms together."""
    low, high = band_hz[0] / MARGIN, min(band_hz[1] * MARGIN, rate_hz / 2)
    window_s = 1 / band_hz[0]
    options: dict[str, Any] = {"window_s": window_s, "step_hz": band_hz[0] / 40, "step_s": 1.0}
    fast = zero_phase(x, rate_hz, 1.5 * band_hz[0], "highpass", 2, mirror=True)
    # Power above the band counts against the ridge, since the heart may be there.
    whole = _by_frame(stft(fast, rate_hz, band_hz=(low, rate_hz / 2), **options))
    shaped = _by_frame(deshape(fast, rate_hz, band_hz=(low, high), **options))
    plain = whole.values[:, : len(shaped.frequency_hz)]
    # Irregular beats leave holes in the cepstrum, which the plain spectrogram fills.
    plane = replace(shaped, values=plain + 2 * shaped.values)
    # The ridge picks the peak, and the plain spectrum's centre of gravity there gives the rate.
    peak = plain * _near(plane, ridge(plane, 0.05))
    hz = peak @ plane.frequency_hz / peak.sum(axis=1)
    harmonics = np.any([_near(whole, k * hz) for k in (1, 2, 3)], axis=0)
    return Track(hz, plane, {"pulse": (whole.values * harmonics).sum(axis=1, dtype=float)}, {})


def track_breathing(
    x: Array, recorded: np.ndarray, rate_hz: float, heart: Track, band_hz: Band
) -> Track:
    """The ridge of the mean spectrogram of the baseline, and of the pulse's height and rate."""
    usual_hz = float(np.median(heart.hz))
    thin = max(1, int(rate_hz / max(4 * band_hz[1], 2 * usual_hz)))
    while round(rate_hz) % thin:  # so that frames still fall on the seconds
        thin -= 1
    rate, sources = rate_hz / thin, {}
    searched = (band_hz[0] / MARGIN, min(band_hz[1] * MARGIN, rate / 2))
    for name, trace in _modulations(x, rate_hz, heart).items():
        swing = trace[::thin] - median_filter(
            trace[::thin], int(0.8 * rate / band_hz[0]) | 1, mode="mirror"
        )
        limit = CLIP * np.median(np.abs(swing[recorded[::thin]]))
        swing = zero_phase(swing.clip(-limit, limit), rate, band_hz[0], "highpass", 2, mirror=True)
        plane = stft(
            swing,
            rate,
            band_hz=searched,
            window_s=min(0.47 / band_hz[0], len(swing) / rate / 4),
            step_hz=band_hz[0] / 16,
            step_s=1.0,
        )
        below_pulse = plane.frequency_hz < max(0.75 * usual_hz, plane.frequency_hz[0])
        sources[name] = _by_frame(replace(plane, values=plane.values * below_pulse), FAINTEST)
    plane = replace(plane, values=np.mean([s.values for s in sources.values()], axis=0))
    hz = ridge(plane, 0.3)
    shares = {
        name: (s.values * _near(s, hz)).sum(axis=1, dtype=float) for name, s in sources.items()
    }
    alone = {name: float(np.median(ridge(s, 0.3))) for name, s in sources.items()}
    width_hz = max(min(usual_hz / 2, searched[1]) - band_hz[0], band_hz[0])
    return Track(hz, plane, shares, alone, 4 * (plane.resolution_hz or 0) / width_hz)


def _by_frame(transform: TimeFrequency, floor: float = 1e-9) -> TimeFrequency:
    """Shares of each time's power, so that a loud artefact counts for no more than its length."""
    power = np.abs(transform.values) ** 2 + floor**2
    return replace(transform, values=power / power.sum(axis=1, keepdims=True))


def _near(transform: TimeFrequency, ridge_hz: Array) -> np.ndarray:
    return np.abs(transform.frequency_hz - ridge_hz[:, None]) <= 2 * (transform.resolution_hz or 0)


def _modulations(x: Array, rate_hz: float, heart: Track) -> dict[str, Array]:
    """The three traces of breathing. The pulse's come from shifting its fundamental to zero."""
    usual = float(np.median(heart.hz))
    slow_hz = np.interp(
        np.arange(len(x)) / rate_hz, heart.plane.time_s, gaussian_filter1d(heart.hz, 4)
    )
    baseline = zero_phase(x, rate_hz, 0.55 * usual, "lowpass", mirror=True)
    pulse = (x - baseline) * np.exp(-2j * np.pi * slow_hz.cumsum() / rate_hz)
    pulse = zero_phase(pulse, rate_hz, 0.45 * usual, "lowpass", mirror=True)
    turning = np.angle(pulse[1:] * pulse[:-1].conj())
    return {
        "baseline": baseline,
        "height": np.abs(pulse),
        "rate": np.r_[turning[0], turning] * rate_hz / (2 * np.pi * usual),
    }
