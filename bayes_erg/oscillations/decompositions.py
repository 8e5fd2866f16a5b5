"""Decompositions of an oscillating signal. Modes come a row each, with the remainder last."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import hilbert

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import needs_extra
from bayes_erg.oscillations.plane import checked


def emd(samples: ArrayLike, modes: int | None = None) -> Array:
    """Split a signal by empirical mode decomposition, with ten sifts a mode.

    This needs the package's extra `emd`.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    modes : int, optional
        The most modes to take; by default all that there are.

    Returns
    -------
    array
        A row for each mode, fastest first, and then the remainder. The rows sum to the samples.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import emd
    >>> time_s = np.arange(1000) / 100
    >>> fast, slow = np.cos(2 * np.pi * 8 * time_s), np.cos(2 * np.pi * time_s)
    >>> first, rest = emd(fast + slow, modes=1)
    >>> print(f"{np.corrcoef(first, fast)[0, 1]:.1f}")
    1.0
    """
    x = checked(samples)
    with needs_extra("emd"):
        from PyEMD import EMD
    unit = x.std() or 1.0  # its thresholds are absolute
    found = EMD(FIXE=10)
    found.emd(x / unit, max_imf=modes or -1)
    return unit * np.vstack(found.get_imfs_and_residue())


def iterative_filtering(
    samples: ArrayLike,
    rate_hz: float | None = None,
    modes: int = 1,
    *,
    half_width_s: float | None = None,
    passes: int | None = None,
) -> Array:
    """Split a signal into modes: what is left when a triangular average is repeatedly subtracted.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    rate_hz : float
        Samples a second. It must be given.
    modes : int
        The most modes to take. It stops sooner if the remainder no longer oscillates.
    half_width_s : float, optional
        The triangle's half-width. By default it follows the local period, read from the extrema.
    passes : int, optional
        How many times the average is subtracted for each mode. By default 12, which leaves next to
        nothing of a tone an octave lower; or 3, if the half-width is given.

    Returns
    -------
    array
        A row for each mode, fastest first, and then the remainder. The rows sum to the samples.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import iterative_filtering
    >>> time_s = np.arange(1000) / 100
    >>> fast, slow = np.cos(2 * np.pi * 8 * time_s), np.cos(2 * np.pi * time_s)
    >>> first, rest = iterative_filtering(fast + slow, 100)
    >>> print(f"{np.corrcoef(first, fast)[0, 1]:.1f}")
    1.0
    """
    rest, found = checked(samples, rate_hz), []
    index = np.arange(len(rest))
    for _ in range(modes):
        turns = np.flatnonzero(np.diff(np.diff(rest) > 0)) + 1
        if half_width_s:
            width = np.full(len(rest), half_width_s * (rate_hz or 1))
        elif len(turns) >= 4:
            periods = median_filter(turns[2:] - turns[:-2], 9, mode="nearest")
            width = np.interp(
                index, turns[1:-1], uniform_filter1d(periods * 1.0, 9, mode="nearest")
            )
        else:
            break
        mode, pad = rest - rest.mean(), int(width.max()) + 2
        for _ in range(passes or (3 if half_width_s else 12)):
            # A triangular average is a second difference of the signal summed twice.
            twice = np.pad(mode, pad, "reflect", reflect_type="odd").cumsum().cumsum()
            ahead, here, behind = (
                np.interp(index + pad - 1 + k * width, np.arange(len(twice)), twice)
                for k in (1, 0, -1)
            )
            mode = mode - (ahead - 2 * here + behind) / (width**2 + width % 1 * (1 - width % 1))
        found.append(mode)
        rest = rest - mode
    return np.array([*found, rest])


def blaschke_factors(analytic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split into B, which has modulus 1 and all the winding, times G, which has no winding."""
    size = np.abs(analytic)
    outer = np.exp(hilbert(np.log(np.maximum(size, 1e-6 * size.max() + 1e-300))))
    return analytic / outer, outer


def blaschke(samples: ArrayLike, modes: int = 3) -> np.ndarray:
    """Split a signal by unwinding the phase of its analytic signal, as a Blaschke series.

    Parameters
    ----------
    samples : array
        One channel's evenly spaced samples, with none missing.
    modes : int
        How many terms of the series to take.

    Returns
    -------
    complex array
        A row for each mode, slowest first, and then the remainder. The real parts of the rows sum
        to the samples.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import blaschke
    >>> time_s = np.arange(1000) / 100
    >>> fast, slow = np.cos(2 * np.pi * 8 * time_s), np.cos(2 * np.pi * time_s)
    >>> modes = blaschke(slow + 0.3 * fast, modes=2)
    >>> np.abs(modes).mean(axis=1).round(2).tolist()
    [1.0, 0.3, 0.0]
    """
    whole = hilbert(checked(samples))
    rest, carrier, found = whole - whole.mean(), np.ones(len(whole)), []
    for _ in range(modes):
        inner, outer = blaschke_factors(rest)
        carrier, rest = carrier * inner, outer - outer.mean()
        found.append(outer.mean() * carrier)
    return np.array([*found, whole - np.sum(found, axis=0)])
