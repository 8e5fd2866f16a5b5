"""A signal under sliding Gaussian windows: what the STFT and its relatives share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.hermite import Hermite
from numpy.typing import ArrayLike
from scipy import fft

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
