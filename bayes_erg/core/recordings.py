"""The one type for continuous recordings of one or many channels."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from threading import Thread

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError

PIECE_VALUES = 4_000_000
MOST_CHANNELS = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Evenly spaced samples, which may stay on disk until they are needed.

    Attributes
    ----------
    read : callable
        ``read(start, stop)`` gives the samples between two positions, shaped (time, channel).
    length : int
        How many samples each channel has.
    rate_hz : float
        Samples a second.
    channels : tuple of str
        The channels' names.
    name : str
        What to call the recording in a message.
    notes : tuple of str
        What a reader of the results should know about the data.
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
        """An error that says where, and what was left out, which may be its cause."""
        return InputError(" ".join((f"{self.name}: {problem}", *self.notes)))

    def to_array(self) -> Array:
        """All the samples, shaped (time, channel)."""
        return np.asarray(self.read(0, self.length), dtype=float)

    def pieces(self, multiple: int) -> Iterator[np.ndarray]:
        """The samples in pieces that fit in memory, each a whole multiple of this length."""
        step = multiple * max(1, PIECE_VALUES // (multiple * len(self.channels)))
        end = self.length - self.length % multiple
        return (self.read(start, min(start + step, end)) for start in range(0, end, step))


class RecordingHash:
    """Hashes a recording while an analysis reads it, so that a long file is read only once.

    The analysis must read `recording`, and must not change the pieces that it is given. The hash
    covers the rate, the channels' names and the samples, and not the name of the file.
    """

    def __init__(self, source: Recording) -> None:
        self.recording = replace(source, read=self._read)
        self._source, self._hashed = source, 0
        self._hash = hashlib.sha256(repr((float(source.rate_hz), source.channels)).encode())
        self._worker: Thread | None = None

    def digest(self) -> bytes:
        """The hash of the whole recording. Whatever the analysis did not read is read now."""
        length, step = self._source.length, max(1, PIECE_VALUES // len(self._source.channels))
        for start in range(self._hashed, length, step):
            self._read(start, min(start + step, length))
        self._wait()
        return self._hash.digest()

    def _read(self, start: int, stop: int) -> np.ndarray:
        piece = self._source.read(start, stop)
        if start == self._hashed:
            self._wait()
            # Hashing takes about as long as the analysis's own pass, so the two run side by side.
            self._worker = Thread(target=self._hash.update, args=(np.ascontiguousarray(piece),))
            self._worker.start()
            self._hashed += len(piece)
        return piece

    def _wait(self) -> None:
        if self._worker:
            self._worker.join()


def check_rate(rate_hz: float | None) -> float:
    """Refuse a missing or impossible sampling rate."""
    if rate_hz is None or not 0 < rate_hz < np.inf:
        raise InputError(
            f"The sampling rate is {'missing' if rate_hz is None else rate_hz}. Give the samples a "
            "second with --rate (rate_hz= in Python)."
        )
    return float(rate_hz)
