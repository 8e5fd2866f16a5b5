"""The one type for continuous recordings of one or many channels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError

PIECE_VALUES = 4_000_000
MOST_CHANNELS = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Evenly spaced samples, which may stay on disk until they are needed.

    Attributes:
        read: Gives the samples from one position up to another, shaped (time, channel).
        length: Samples a channel.
        rate_hz: Samples a second.
        channels: Their names.
        name: What to call it in a message.
        notes: What a reader of the results should know about the data.
    """

    read: Callable[[int, int], np.ndarray]
    length: int
    rate_hz: float
    channels: tuple[str, ...]
    name: str = "The recording"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_rate(self.rate_hz)
        if not (self.length and 0 < len(self.channels) <= MOST_CHANNELS):
            raise self.error(
                f"it has {self.length} samples of {len(self.channels)} channels. Give a row a "
                f"sample, and a column for each of 1 to {MOST_CHANNELS} channels."
            )

    def __repr__(self) -> str:
        return (
            f"<Recording: {len(self.channels)} channels, {self.seconds:g} s at {self.rate_hz:g} Hz>"
        )

    @property
    def seconds(self) -> float:
        return self.length / self.rate_hz

    def error(self, problem: str) -> InputError:
        """An error that says where."""
        return InputError(f"{self.name}: {problem}")

    def to_array(self) -> Array:
        """All the samples, shaped (time, channel)."""
        return np.asarray(self.read(0, self.length), dtype=float)

    def pieces(self, multiple: int) -> Iterator[np.ndarray]:
        """The samples in pieces that fit in memory, each a whole multiple of this length."""
        step = multiple * max(1, PIECE_VALUES // (multiple * len(self.channels)))
        end = self.length - self.length % multiple
        return (self.read(start, min(start + step, end)) for start in range(0, end, step))


def check_rate(rate_hz: float | None) -> float:
    """Refuse a missing or impossible sampling rate."""
    if rate_hz is None or not 0 < rate_hz < np.inf:
        raise InputError(
            f"The sampling rate is {'missing' if rate_hz is None else rate_hz}. Give the samples a "
            "second with --rate (rate_hz= in Python)."
        )
    return float(rate_hz)
