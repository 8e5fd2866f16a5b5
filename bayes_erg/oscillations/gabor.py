"""A sparse decomposition into Gabor atoms."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft
from scipy.signal import get_window

from bayes_erg.core.arrays import Array
from bayes_erg.oscillations.plane import TimeFrequency, check_size, checked


def sparse_coefficients(
    x: Array,
    analyse: Callable[[Array], np.ndarray],
    synthesise: Callable[[np.ndarray], Array],
    penalty: float,
) -> np.ndarray:
    """Minimise ½|x - Dc|² + penalty·|c|₁ over a tight frame D, by accelerated soft thresholding."""
    current = ahead = np.zeros_like(analyse(x))
    for k in range(1, 500):
        moved = ahead + analyse(x - synthesise(ahead))
        last, current = current, moved * (1 - penalty / np.maximum(np.abs(moved), penalty))
        ahead = current + (k - 1) / (k + 2) * (current - last)
        if np.linalg.norm(current - last) <= 1e-4 * np.linalg.norm(current):
            break
    return current


def sparse_gabor(
    samples: ArrayLike,
    rate_hz: float | None = None,
    *,
    length_s: float | None = None,
    penalty: float = 0.1,
) -> TimeFrequency:
    """Find the few Gabor atoms, which are short windowed tones, that best make up a signal.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    length_s : float, optional
        The length of an atom. By default 4√n samples for a record of n.
    penalty : float
        How small a coefficient is dropped, as a share of the largest. At 1, no atom is left.

    Returns
    -------
    TimeFrequency
        Each atom's complex coefficient. Most are zero.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import sparse_gabor
    >>> time_s = np.arange(1000) / 100
    >>> samples = np.cos(2 * np.pi * 5 * time_s)
    >>> plane = sparse_gabor(samples, 100, length_s=2)
    >>> strongest = np.abs(plane.values).mean(axis=0).argmax()
    >>> print(f"{plane.frequency_hz[strongest]:.1f} Hz")
    5.0 Hz
    """
    x, rate = checked(samples, rate_hz), rate_hz or 1.0
    check_size(len(x), 20, "Analyse it in parts.")
    hop = max(2, round((length_s * rate if length_s else 4 * np.sqrt(len(x))) / 4))
    x, window = (
        np.pad(x, (2 * hop, 2 * hop + -len(x) % hop)),
        np.sqrt(get_window("hann", 4 * hop) / 2),
    )

    def analyse(values: Array) -> np.ndarray:
        return fft.rfft(sliding_window_view(values, 4 * hop)[::hop] * window, norm="ortho")

    def synthesise(coefficients: np.ndarray) -> Array:
        quarters = (fft.irfft(coefficients, norm="ortho") * window).reshape(-1, 4, hop)
        return np.sum(
            [np.pad(quarters[:, k], ((k, 3 - k), (0, 0))) for k in range(4)], axis=0
        ).ravel()

    values = sparse_coefficients(
        x, analyse, synthesise, penalty * np.abs(analyse(x)).max() + 1e-300
    )
    return TimeFrequency(
        values, np.arange(len(values)) * hop / rate, fft.rfftfreq(4 * hop, 1 / rate), "Sparse Gabor"
    )
