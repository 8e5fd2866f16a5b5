"""Activity of neural networks, in organoids or infants: events, bursts and power."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import find_peaks, welch

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.oscillations.plane import checked, checked_band
from bayes_erg.signal.filters import analytic_signal, zero_phase

BURST_BANDS_HZ = {"delta": (0, 3), "theta": (3, 8), "alpha": (8, 15)}
LONGEST_S = 100_000


def network_events(
    spike_times_s: ArrayLike, *, share: float = 0.8, apart_s: float = 1.0
) -> pd.DataFrame:
    """Find the moments at which a whole network fires, as peaks of the pooled firing rate.

    Peaks are judged against the highest, so one artefact can hide every event: look at `rate_hz`.

    Parameters
    ----------
    spike_times_s : array
        The times of the spikes of all electrodes together.
    share : float
        How high a peak must be, as a share of the highest.
    apart_s : float
        The least time between two events.

    Returns
    -------
    DataFrame
        Each event's `time_s`, and the pooled firing rate then, `rate_hz`.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import network_events
    >>> rng = np.random.default_rng(1)
    >>> bursts = rng.normal(np.repeat([10, 20], 300), 0.02)
    >>> spikes = np.r_[bursts, rng.uniform(0, 30, 200)]
    >>> network_events(spikes)["time_s"].round(1).tolist()
    [10.0, 20.0]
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
    """Measure how far the spectrum rises above its aperiodic background.

    The spectrum is Welch's, in 2 s windows. The background is a power law, fitted without peaks.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    band_hz : (float, float)
        The frequencies over which the background is fitted.

    Returns
    -------
    DataFrame
        At each `frequency_hz`: the `power`, the `background`, and the `excess`, which is the log₁₀
        of their ratio. The background falls as frequency to the power of minus `exponent`.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import oscillatory_power
    >>> rng = np.random.default_rng(1)
    >>> samples = np.cos(2 * np.pi * 3 * np.arange(6000) / 100) + rng.standard_normal(6000)
    >>> print(oscillatory_power(samples, 100).set_index("frequency_hz")["excess"].idxmax())
    3.0
    """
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


def burst_features(
    samples: ArrayLike, rate_hz: float | None = None, *, bursts_s: ArrayLike | None = None
) -> pd.Series:
    """Describe a recording by its bursts and its slow power, as features for `predict_age`.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    bursts_s : array, optional
        A row for each burst, with its start and end. By default a burst is at least 0.3 s in which
        the power, smoothed over 0.2 s, is four times its lower quartile.

    Returns
    -------
    Series
        Twelve features: bursts an hour; the root mean square and the 5th, 50th and 95th percentiles
        of their durations and of the intervals between them; and the shares of power in the delta,
        theta and alpha bands.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import burst_features
    >>> time_s = np.arange(6000) / 100
    >>> samples = np.where(abs(time_s % 10 - 5) < 1, 10, 1) * np.sin(2 * np.pi * 5 * time_s)
    >>> features = burst_features(samples, 100)
    >>> features[["bursts_per_hour", "duration_p50_s"]].round().to_dict()
    {'bursts_per_hour': 360.0, 'duration_p50_s': 2.0}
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
