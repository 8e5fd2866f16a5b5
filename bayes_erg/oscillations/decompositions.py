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
    """Empirical mode decomposition, with ten sifts a mode, fastest first."""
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
    """Each mode is what survives subtracting a triangular average `passes` times.

    Unless it is given, the triangle's half-width follows the local period, read from the extrema.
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
    """The analytic signal's unwinding series, slowest first. The real parts sum to the signal."""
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
    """The few Gabor atoms of this length that best make the signal.

    `penalty` is a share of the largest coefficient: at 1, no atom is left.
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
    """Wavelet moduli averaged over time: `first` finds carriers, and `second` their modulations."""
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
    """Coordinates for aligned cycles, a row each, and the eigenvalues, led by 1.

    The kernel is exp(-d² / epsilon). By default, a tenth of the squared distances are under it.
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
