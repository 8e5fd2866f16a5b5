"""The Morlet wavelet transform, and the scattering transform that is built on it."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import fft

from bayes_erg.core.arrays import Array
from bayes_erg.oscillations.plane import TimeFrequency, check_size, checked, checked_band, hop_of


def cwt(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    band_hz: Sequence[float] | None = None,
    voices: int = 16,
    step_s: float | None = None,
) -> TimeFrequency:
    """Take the Morlet wavelet transform, whose window shortens as the frequency rises.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    band_hz : (float, float), optional
        The lowest and highest frequency. By default from six cycles in the whole record to 0.4 of
        the sampling rate.
    voices : int
        How many frequencies to take in each octave.
    step_s : float, optional
        The interval between the result's times; by default one sample.

    Returns
    -------
    TimeFrequency
        Complex coefficients. A cosine of amplitude 1 has modulus 1.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import cwt
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * 5 * time_s)
    >>> plane = cwt(samples, 100, band_hz=(2.5, 20))
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    5.0 Hz
    """
    x, rate = checked(samples, rate_hz), rate_hz or 1.0
    low, high = checked_band(band_hz or (min(6 / len(x), 0.1) * rate, 0.4 * rate), rate)
    low, hop = max(low, rate / len(x)), hop_of(step_s, rate)
    frequency_hz = low * 2 ** (np.arange(int(voices * np.log2(high / low) + 1e-9) + 1) / voices)
    check_size(len(x) / hop, len(frequency_hz), "Raise step_s, lower voices, or narrow band_hz.")
    length = fft.next_fast_len(len(x) + int(4 * rate / low))  # so that the ends do not meet
    spectrum, hz = fft.rfft(x - x.mean(), length), fft.rfftfreq(length, 1 / rate)
    values = np.empty((len(frequency_hz), len(x[::hop])), dtype=np.complex64)
    for row, centre in zip(values, frequency_hz, strict=True):
        near = slice(np.searchsorted(hz, 2 * centre))
        row[:] = fft.ifft(
            spectrum[near] * 2 * np.exp(-((6 * hz[near] / centre - 6) ** 2) / 2), length
        )[: len(x) : hop]
    return TimeFrequency(values.T, np.arange(0, len(x), hop) / rate, frequency_hz, "CWT")


def scattering(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    average_s: float = 1.0,
    band_hz: Sequence[float] | None = None,
) -> xr.Dataset:
    """Find a signal's carrier frequencies and their modulations, by the scattering transform.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    average_s : float
        The length of time over which the moduli are averaged.
    band_hz : (float, float), optional
        The lowest and highest carrier frequency. The default is that of `cwt`.

    Returns
    -------
    xarray.Dataset
        `first` is the amplitude at each `time_s` and `frequency_hz`. `second` is how much that
        amplitude itself oscillates at each `modulation_hz`.

    Examples
    --------
    A tone of 20 Hz swells and fades twice a second:

    >>> import numpy as np
    >>> from bayes_erg.oscillations import scattering
    >>> time_s = np.arange(1000) / 100
    >>> samples = (1 + np.cos(2 * np.pi * 2 * time_s)) * np.cos(2 * np.pi * 20 * time_s)
    >>> mean = scattering(samples, 100, band_hz=(10, 40)).mean("time_s")
    >>> carrier = mean["first"].idxmax()
    >>> modulation = mean["second"].sel(frequency_hz=carrier).idxmax()
    >>> print(f"{carrier.item():.0f} Hz, modulated at {modulation.item():.0f} Hz")
    20 Hz, modulated at 2 Hz
    """
    carriers, rate = cwt(samples, rate_hz, band_hz=band_hz, voices=8), rate_hz or 1.0
    width = int(np.clip(average_s * rate, 1, len(carriers.time_s)))
    slower = (min(1 / average_s, carriers.frequency_hz[-1] / 4), carriers.frequency_hz[-1] / 2)

    def averaged(values: np.ndarray) -> Array:
        return (
            np.abs(values[: len(values) // width * width])
            .reshape(-1, width, values.shape[1])
            .mean(axis=1)
        )

    second = []
    for envelope in np.abs(carriers.values).T:
        modulations = cwt(envelope, rate, band_hz=slower, voices=4)
        second.append(averaged(modulations.values))
    first = averaged(carriers.values)
    return xr.Dataset(
        {
            "first": (("time_s", "frequency_hz"), first),
            "second": (("time_s", "frequency_hz", "modulation_hz"), np.stack(second, axis=1)),
        },
        {
            "time_s": (np.arange(len(first)) + 0.5) * width / rate,
            "frequency_hz": carriers.frequency_hz,
            "modulation_hz": modulations.frequency_hz,
        },
    )
