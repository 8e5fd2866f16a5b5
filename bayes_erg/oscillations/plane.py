"""The one result of every transform, and the checks that all of them make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.recordings import check_rate

MOST_CELLS = 200_000_000


@dataclass(frozen=True, eq=False, repr=False)
class TimeFrequency:
    """A signal spread over time and frequency, as every transform gives it. `plot` draws it.

    Attributes
    ----------
    values : array
        Real or complex values, shaped (time, frequency).
    time_s, frequency_hz : array
        The time of each row, and the frequency of each column.
    method : str
        The transform's name.
    resolution_hz : float or None
        The standard deviation of the Gaussian window's spectrum, where there is such a window.
    """

    values: np.ndarray
    time_s: Array
    frequency_hz: Array
    method: str
    resolution_hz: float | None = None

    def __repr__(self) -> str:
        hz = self.frequency_hz
        return f"<{self.method}: {self.values.shape}, from {hz[0]:.3g} to {hz[-1]:.3g} Hz>"

    def plot(self, *ridges_hz: Array) -> Any:
        """A matplotlib figure of the magnitudes, with any ridges drawn over them."""
        from bayes_erg.drawing.images import plot_time_frequency

        return plot_time_frequency(
            self.time_s,
            self.frequency_hz,
            self.values,
            ridges_hz,
            log=self.method == "CWT",
            title=self.method,
        )


def checked(samples: ArrayLike, rate_hz: float | None = 1.0) -> Array:
    """One channel's samples, refusing any that are missing, and a missing rate."""
    check_rate(rate_hz)
    values = np.squeeze(np.asarray(samples))
    if values.ndim != 1 or len(values) < 8 or values.dtype.kind not in "fiu":
        raise InputError(f"This needs one channel of 8 real samples or more, not {values.shape}.")
    if (bad := ~np.isfinite(values)).any():
        raise InputError(
            f"{bad.sum()} samples are NaN or infinite, the first at position {bad.argmax()}. Fill "
            "the gaps, or analyse the pieces between them."
        )
    return values.astype(float)


def checked_band(band_hz: Sequence[float], rate_hz: float) -> Sequence[float]:
    """Refuse a band that the rate cannot hold."""
    if not (len(band_hz) == 2 and 0 <= band_hz[0] < band_hz[1] <= rate_hz / 2):
        raise InputError(
            f"The band {tuple(band_hz)} must rise, and end by {rate_hz / 2:g} Hz (Nyquist)."
        )
    return band_hz


def check_size(times: float, frequencies: float, remedy: str) -> None:
    """Refuse a transform that is too large, before any of it is made."""
    if times * frequencies > MOST_CELLS:
        raise InputError(
            f"{times:,.0f} times by {frequencies:,.0f} frequencies is over the limit of "
            f"{MOST_CELLS:,} values. {remedy}"
        )


def hop_of(step_s: float | None, rate_hz: float) -> int:
    """Samples from one time of a transform to the next; by default every one."""
    return max(1, round((step_s or 0) * rate_hz))
