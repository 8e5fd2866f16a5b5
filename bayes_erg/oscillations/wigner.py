"""The Wigner-Ville distribution."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft
from scipy.signal import hilbert

from bayes_erg.oscillations.frames import BATCH_VALUES
from bayes_erg.oscillations.plane import TimeFrequency, check_size, checked, hop_of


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
