"""Time-frequency transforms. Those built on the STFT share its options."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.hermite import Hermite
from numpy.typing import ArrayLike
from scipy import fft
from scipy.signal import hilbert

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.oscillations.plane import TimeFrequency, check_size, checked, checked_band, hop_of

BATCH_VALUES = 100_000
REACH = 6  # standard deviations of the window on each side


class Frames:
    """A signal under Gaussian windows, in batches of times, with phases taken at their centres.

    The options are those of `stft`.
    """

    def __init__(
        self,
        samples: ArrayLike,
        rate_hz: float | None = None,
        *,
        window_s: float | None = None,
        band_hz: Sequence[float] | None = None,
        step_s: float | None = None,
        step_hz: float | None = None,
    ) -> None:
        x, rate = checked(samples, rate_hz), rate_hz or 1.0
        self.rate_hz, self.hop = rate, hop_of(step_s, rate)
        self.window_s = window_s or min(np.sqrt(len(x) / (2 * np.pi)), 64) / rate
        if not 1 <= self.window_s * rate <= len(x):
            raise InputError(
                f"window_s must be from one sample to the record's {len(x) / rate:g} s."
            )
        self.resolution_hz, reach = (
            1 / (2 * np.pi * self.window_s),
            int(REACH * self.window_s * rate),
        )
        low, high = checked_band(band_hz or (0, rate / 2), rate)
        length = max(2 * reach + 1, int(rate / abs(step_hz or self.resolution_hz / 4) - 1e-9) + 1)
        remedy = "Raise step_s or step_hz, or narrow band_hz."
        check_size(max(len(x) / self.hop, 20), length * max((high - low) / rate, 0.02), remedy)
        self.length = fft.next_fast_len(length, real=True)
        self.step_hz = rate / self.length
        self.bins = slice(
            int(np.ceil(low / self.step_hz - 1e-9)), int(high / self.step_hz + 1e-9) + 1
        )
        self.frequency_hz = np.arange(self.bins.start, self.bins.stop) * self.step_hz
        if len(self.frequency_hz) < 2:
            raise InputError("The band holds under two frequencies. Lower step_hz.")
        self.time_s, self.lag = (
            np.arange(0, len(x), self.hop) / rate,
            np.arange(-reach, reach + 1) / rate,
        )
        self.unit = np.abs(x).max() or 1.0
        self._pieces = sliding_window_view(
            np.pad(x / self.unit, reach).astype(np.float32), len(self.lag)
        )[:: self.hop]

    def hermite(self, order: int = 0) -> tuple[Array, Array]:
        """A Hermite window and its derivative. The first is the Gaussian, with a height of 1."""
        u, polynomial = self.lag / self.window_s, Hermite.basis(order)
        gaussian = np.exp(-(u**2) / 2) / np.sqrt(2**order * np.prod(np.arange(1, order + 1)))
        return polynomial(u) * gaussian, (
            polynomial.deriv()(u) - u * polynomial(u)
        ) * gaussian / self.window_s

    def spectra(self, *windows: Array) -> Iterator[tuple[slice, np.ndarray]]:
        """Batches of times, each with its transforms shaped (window, time, every frequency)."""
        tapers, reach = (
            (np.array(windows) / self.rate_hz).astype(np.float32)[:, None],
            len(self.lag) // 2,
        )
        size = 1 + BATCH_VALUES // self.length
        buffer = np.zeros((len(windows), size, self.length), dtype=np.float32)
        for start in range(0, len(self.time_s), size):
            pieces = self._pieces[start : start + size]
            own = buffer[:, : len(pieces)]
            np.multiply(pieces[:, reach:], tapers[..., reach:], out=own[..., : reach + 1])
            np.multiply(pieces[:, :reach], tapers[..., :reach], out=own[..., -reach:])
            yield slice(start, start + size), fft.rfft(own)

    def bin_shift(self, plain: np.ndarray, derived: np.ndarray) -> Array:
        """How many bins from its own each coefficient's instantaneous frequency lies."""
        power = plain.real**2 + plain.imag**2 + 1e-30
        return (
            (derived.real * plain.imag - derived.imag * plain.real)
            / power
            * np.float32(1 / (2 * np.pi * self.step_hz))
        )

    def squeezed(self, plain: np.ndarray, derived: np.ndarray) -> np.ndarray:
        """Coefficients summed into the bins of their instantaneous frequencies, within the band."""
        (times, count), width = plain.shape, len(self.frequency_hz) + 2
        place = self.bin_shift(plain, derived) + (
            np.arange(count, dtype=np.float32) + np.float32(1.5 - self.bins.start)
        )
        index = place.clip(0, width - 1).astype(np.intp) + width * np.arange(times)[:, None]
        sums = np.zeros(times * width, dtype=plain.dtype)
        np.add.at(sums, index.ravel(), plain.ravel())
        return sums.reshape(times, width)[:, 1:-1]

    def collect(
        self, method: str, windows: Sequence[Array], reduce: Callable[..., np.ndarray], dtype: Any
    ) -> TimeFrequency:
        """What `reduce` makes of the windows' spectra. It must scale as they do."""
        values = np.empty((len(self.time_s), len(self.frequency_hz)), dtype)
        for rows, spectra in self.spectra(*windows):
            np.multiply(reduce(*spectra), np.float32(self.unit), out=values[rows])
        return TimeFrequency(values, self.time_s, self.frequency_hz, method, self.resolution_hz)


def stft(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    window_s: float | None = None,
    band_hz: Sequence[float] | None = None,
    step_s: float | None = None,
    step_hz: float | None = None,
) -> TimeFrequency:
    """Take the short-time Fourier transform: the spectrum under a window that slides in time.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    window_s : float, optional
        The Gaussian window's standard deviation. A longer window separates frequencies better, and
        times worse. By default √(n / 2π) samples for a record of n, up to 64.
    band_hz : (float, float), optional
        The lowest and highest frequency to keep; by default all.
    step_s : float, optional
        The interval between the result's times; by default one sample.
    step_hz : float, optional
        The largest gap between frequencies; by default a quarter of the window's resolution.

    Returns
    -------
    TimeFrequency
        Complex coefficients, scaled as an integral over seconds.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import stft
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * 5 * time_s)
    >>> plane = stft(samples, 100, window_s=0.5)
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    5.0 Hz
    """
    frames = Frames(
        samples, rate_hz, window_s=window_s, band_hz=band_hz, step_s=step_s, step_hz=step_hz
    )
    return frames.collect("STFT", frames.hermite()[:1], lambda v: v[:, frames.bins], np.complex64)


def synchrosqueeze(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    window_s: float | None = None,
    band_hz: Sequence[float] | None = None,
    step_s: float | None = None,
    step_hz: float | None = None,
) -> TimeFrequency:
    """Sharpen the STFT by moving each coefficient to its instantaneous frequency.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    window_s : float, optional
        The Gaussian window's standard deviation. A longer window separates frequencies better, and
        times worse. By default √(n / 2π) samples for a record of n, up to 64.
    band_hz : (float, float), optional
        The lowest and highest frequency to keep; by default all.
    step_s : float, optional
        The interval between the result's times; by default one sample.
    step_hz : float, optional
        The largest gap between frequencies; by default a quarter of the window's resolution.

    Returns
    -------
    TimeFrequency
        Complex coefficients, which `components` can turn back into signals.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import synchrosqueeze
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * 5 * time_s)
    >>> plane = synchrosqueeze(samples, 100, window_s=0.5)
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    5.0 Hz
    """
    frames = Frames(
        samples, rate_hz, window_s=window_s, band_hz=band_hz, step_s=step_s, step_hz=step_hz
    )
    return frames.collect("Synchrosqueezing", frames.hermite(), frames.squeezed, np.complex64)


def conceft(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    windows: int = 3,
    combinations: int = 30,
    seed: int | None = None,
    window_s: float | None = None,
    band_hz: Sequence[float] | None = None,
    step_s: float | None = None,
    step_hz: float | None = None,
) -> TimeFrequency:
    """Quieten noise by averaging synchrosqueezed transforms over random blends of windows.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    windows : int
        How many Hermite windows to blend.
    combinations : int
        How many random blends to average.
    seed : int, optional
        Makes the result repeatable.
    window_s : float, optional
        The Gaussian window's standard deviation. A longer window separates frequencies better, and
        times worse. By default √(n / 2π) samples for a record of n, up to 64.
    band_hz : (float, float), optional
        The lowest and highest frequency to keep; by default all.
    step_s : float, optional
        The interval between the result's times; by default one sample.
    step_hz : float, optional
        The largest gap between frequencies; by default a quarter of the window's resolution.

    Returns
    -------
    TimeFrequency
        The mean magnitude over the blends.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import conceft
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * 5 * time_s)
    >>> plane = conceft(samples, 100, window_s=0.5, step_s=0.1, seed=1)
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    5.0 Hz
    """
    frames = Frames(
        samples, rate_hz, window_s=window_s, band_hz=band_hz, step_s=step_s, step_hz=step_hz
    )
    blends = np.random.default_rng(seed).standard_normal((combinations, 2 * windows)).view(complex)
    blends = (blends / np.linalg.norm(blends, axis=1, keepdims=True)).astype(np.complex64)

    def mean(*spectra: np.ndarray) -> np.ndarray:
        pairs = np.reshape(spectra, (windows, 2, *spectra[0].shape))
        return np.mean(
            [np.abs(frames.squeezed(*np.tensordot(b, pairs, 1))) for b in blends], axis=0
        )

    return frames.collect(
        "ConceFT", [w for k in range(windows) for w in frames.hermite(k)], mean, np.float32
    )


def deshape(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    window_s: float | None = None,
    band_hz: Sequence[float] | None = None,
    step_s: float | None = None,
    step_hz: float | None = None,
) -> TimeFrequency:
    """Remove the harmonics from the STFT, so that only fundamental frequencies remain.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    window_s : float, optional
        The Gaussian window's standard deviation. A longer window separates frequencies better, and
        times worse. By default √(n / 2π) samples for a record of n, up to 64.
    band_hz : (float, float), optional
        The lowest and highest frequency to keep; by default all.
    step_s : float, optional
        The interval between the result's times; by default one sample.
    step_hz : float, optional
        The largest gap between frequencies; by default a quarter of the window's resolution.

    Returns
    -------
    TimeFrequency
        The STFT's magnitude, weighted by its cepstrum.

    Examples
    --------
    A train of pulses has many harmonics, but one rate:

    >>> import numpy as np
    >>> from bayes_erg.oscillations import deshape
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * time_s) ** 20
    >>> samples -= samples.mean()
    >>> plane = deshape(samples, 100, window_s=1, band_hz=(1, 20))
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    2.0 Hz
    """
    frames, finer = (
        Frames(
            samples, rate_hz, window_s=window_s, band_hz=band_hz, step_s=step_s, step_hz=step_hz
        ),
        4,
    )
    # A period that the cepstrum cannot hold gets its last value, which is next to nothing.
    period = (finer * frames.rate_hz / frames.frequency_hz.clip(1e-12)).clip(
        max=finer * frames.length / 2 - 1
    )
    below, part = period.astype(int), period % 1

    def masked(spectrum: np.ndarray) -> np.ndarray:
        size = np.abs(spectrum)
        cepstrum = finer * fft.irfft(size**0.3, finer * frames.length)
        return size[:, frames.bins] * (
            cepstrum[:, below] * (1 - part) + cepstrum[:, below + 1] * part
        ).clip(0)

    return frames.collect("De-shape", frames.hermite()[:1], masked, np.float32)


def reassigned(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    window_s: float | None = None,
    band_hz: Sequence[float] | None = None,
    step_s: float | None = None,
    step_hz: float | None = None,
) -> TimeFrequency:
    """Sharpen the spectrogram by moving each cell's power to its centre of gravity.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    window_s : float, optional
        The Gaussian window's standard deviation. A longer window separates frequencies better, and
        times worse. By default √(n / 2π) samples for a record of n, up to 64.
    band_hz : (float, float), optional
        The lowest and highest frequency to keep; by default all.
    step_s : float, optional
        The interval between the result's times; by default one sample.
    step_hz : float, optional
        The largest gap between frequencies; by default a quarter of the window's resolution.

    Returns
    -------
    TimeFrequency
        Power, which cannot be turned back into a signal.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import reassigned
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * 5 * time_s)
    >>> plane = reassigned(samples, 100, window_s=0.5)
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    5.0 Hz
    """
    frames = Frames(
        samples, rate_hz, window_s=window_s, band_hz=band_hz, step_s=step_s, step_hz=step_hz
    )
    values = np.zeros((len(frames.time_s), len(frames.frequency_hz)))
    for power, time_s, hz in centres_of_gravity(frames):
        row = np.rint(time_s * frames.rate_hz / frames.hop).astype(int)
        column = np.rint(hz / frames.step_hz).astype(int) - frames.bins.start
        inside = (row >= 0) & (row < len(values)) & (column >= 0) & (column < values.shape[1])
        np.add.at(values.ravel(), row[inside] * values.shape[1] + column[inside], power[inside])
    return TimeFrequency(
        values, frames.time_s, frames.frequency_hz, "Reassignment", frames.resolution_hz
    )


def centres_of_gravity(frames: Frames, floor: float = 1e-4) -> Iterator[tuple[Array, Array, Array]]:
    """The power, time and frequency of the cells above this share of their frame's peak."""
    for rows, (plain, derived) in frames.spectra(*frames.hermite()):
        size = np.abs(plain)
        row, column = np.nonzero(size > floor * size.max(axis=1, keepdims=True) + 1e-12)
        plain, derived = plain[row, column], derived[row, column]
        # For a Gaussian, t·g(t) is a multiple of the derivative, and needs no transform of its own.
        time_s = frames.time_s[rows][row] - frames.window_s**2 * (derived / plain).real
        hz = (column + frames.bin_shift(plain, derived)) * frames.step_hz
        yield (frames.unit * size[row, column].astype(float)) ** 2, time_s, hz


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


def wigner_ville(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    frequencies: int | None = None,
    step_s: float | None = None,
) -> TimeFrequency:
    """Take the Wigner-Ville distribution, which is the sharpest of the transforms.

    The price is a false component midway between any two real ones.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    frequencies : int, optional
        How many frequencies to give; by default as many as there are samples. Fewer shortens the
        lags, and so smooths in frequency.
    step_s : float, optional
        The interval between the result's times; by default one sample.

    Returns
    -------
    TimeFrequency
        A real density of energy, which can be negative.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import wigner_ville
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * 5 * time_s)
    >>> plane = wigner_ville(samples, 100)
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    5.0 Hz
    """
    x, rate = checked(samples, rate_hz), rate_hz or 1.0
    count, hop = frequencies or len(x), hop_of(step_s, rate)
    check_size(len(x) / hop, count, "Raise step_s, or lower frequencies.")
    reach = (count - 1) // 2
    around = sliding_window_view(np.pad(hilbert(x), reach), 2 * reach + 1)[::hop]
    values, size = np.empty((len(around), count), dtype=np.float32), 1 + BATCH_VALUES // count
    for start in range(0, len(around), size):
        own = around[start : start + size]
        values[start : start + size] = (
            fft.hfft(own[:, reach:] * own[:, reach::-1].conj(), count) * 2 / rate
        )
    return TimeFrequency(
        values,
        np.arange(0, len(x), hop) / rate,
        np.arange(count) * rate / (2 * count),
        "Wigner-Ville",
    )
