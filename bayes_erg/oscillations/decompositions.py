"""Decompositions of an oscillating signal. Modes come a row each, with the remainder last."""

from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import get_window, hilbert
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, needs_extra
from bayes_erg.oscillations.plane import TimeFrequency, check_size, checked
from bayes_erg.oscillations.transforms import cwt

MOST_CYCLES = 5000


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
    passes: int = 3,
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
    passes : int
        How many times the average is subtracted for each mode.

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
        for _ in range(passes):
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


def diffusion_map(
    cycles: ArrayLike, dimensions: int = 2, epsilon: float | None = None
) -> tuple[Array, Array]:
    """Give each cycle a few coordinates, so that cycles of like shape lie close together.

    Parameters
    ----------
    cycles : array
        A row for each cycle, all aligned and of one length.
    dimensions : int
        How many coordinates to give each cycle.
    epsilon : float, optional
        Two cycles a distance d apart have the likeness exp(-d² / epsilon). By default, a tenth of
        the squared distances are under `epsilon`.

    Returns
    -------
    coordinates : array
        Shaped (cycle, dimension). Their signs are arbitrary.
    eigenvalues : array
        A leading 1, and then one for each dimension. Those near 1 mark the main changes of shape.

    Examples
    --------
    The first coordinate recovers how far a second harmonic has grown:

    >>> import numpy as np
    >>> from bayes_erg.oscillations import diffusion_map
    >>> phase, growth = np.linspace(0, 2 * np.pi, 50), np.linspace(0, 1, 80)
    >>> cycles = np.sin(phase) + growth[:, None] * np.sin(2 * phase)
    >>> coordinates, eigenvalues = diffusion_map(cycles)
    >>> print(f"{abs(np.corrcoef(coordinates[:, 0], growth)[0, 1]):.1f}")
    1.0
    """
    points = np.asarray(cycles, dtype=float)
    if (
        points.ndim != 2
        or not dimensions + 1 < len(points) <= MOST_CYCLES
        or not np.isfinite(points).all()
    ):
        raise InputError(
            f"This needs {dimensions + 2} to {MOST_CYCLES} cycles, a row each, with no NaN."
        )
    squares = pdist(points, "sqeuclidean")
    kernel = np.exp(-squareform(squares) / (epsilon or np.quantile(squares, 0.1) or 1))
    kernel /= np.outer(*[kernel.sum(axis=1)] * 2)  # so that how densely cycles lie does not matter
    root = np.sqrt(kernel.sum(axis=1))
    start = np.random.default_rng(0).standard_normal(len(points))  # fixed, so that signs repeat
    values, vectors = (
        part[..., ::-1]
        for part in eigsh(kernel / np.outer(root, root), dimensions + 1, which="LA", v0=start)
    )
    return (vectors * np.linalg.norm(root) / root[:, None] * values)[:, 1:], values
