"""The short-time Fourier transform, and those that sharpen it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from bayes_erg.oscillations.frames import Frames, centres_of_gravity
from bayes_erg.oscillations.plane import TimeFrequency

FINER = 4  # the cepstrum is interpolated to this many points a sample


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
    samples, rate_hz, window_s, band_hz, step_s, step_hz
        As for `stft`.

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
    samples, rate_hz, window_s, band_hz, step_s, step_hz
        As for `stft`.
    windows : int
        How many Hermite windows to blend.
    combinations : int
        How many random blends to average.
    seed : int, optional
        Makes the result repeatable.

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
    samples, rate_hz, window_s, band_hz, step_s, step_hz
        As for `stft`.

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
    frames = Frames(
        samples, rate_hz, window_s=window_s, band_hz=band_hz, step_s=step_s, step_hz=step_hz
    )
    # A period that the cepstrum cannot hold gets its last value, which is next to nothing.
    period = (FINER * frames.rate_hz / frames.frequency_hz.clip(1e-12)).clip(
        max=FINER * frames.length / 2 - 1
    )
    below, part = period.astype(int), period % 1

    def masked(spectrum: np.ndarray) -> np.ndarray:
        size = np.abs(spectrum)
        cepstrum = FINER * fft.irfft(size**0.3, FINER * frames.length)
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
    samples, rate_hz, window_s, band_hz, step_s, step_hz
        As for `stft`.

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
