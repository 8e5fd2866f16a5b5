"""When a file's samples were taken: their rate, and any gaps between them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayes_erg.core.arrays import Array

type Read = Callable[[int, int], np.ndarray]

RARE = 0.005  # long steps that are commoner than this may only be rounding
LEAST_RECORDED = 0.01  # of a recording's span; with less, a time is surely mistyped


class UnevenError(ValueError):
    """Times that neither an even rate nor gaps explain."""

    def __init__(self, position: int) -> None:
        super().__init__(f"its times do not rise evenly at sample {position + 1}")
        self.position = position


@dataclass(frozen=True)
class Clock:
    """`length` stored samples. Each of `gaps` is a position, and the samples missing before it."""

    rate_hz: float | None
    length: int
    gaps: tuple[tuple[int, int], ...] = ()

    def __str__(self) -> str:
        return f"{self.length} samples" + (f" at {self.rate_hz:g} Hz" if self.rate_hz else "")

    @classmethod
    def of_times(cls, times: Array, unit_s: float | None) -> "Clock":
        """From each sample's time, which may be rounded. Without a unit there is no rate."""
        step = np.diff(times)
        # Rounded times step unevenly, but never far from the straight line.
        usual = max(np.median(step), step[step > 0].min(initial=np.inf))
        jumps, none = step > 1.5 * usual, np.zeros(len(step), bool)
        for is_gap in (jumps, none) if jumps.mean() < RARE else (none, jumps):
            typical = step[~is_gap].mean()
            off = np.abs(np.where(is_gap, 0, step - typical).cumsum())
            missing = np.rint(step[is_gap] / typical).astype(int) - 1
            is_even = step.min() >= 0 and off.max() <= 0.75 * max(typical, usual)
            if is_even and len(times) > LEAST_RECORDED * missing.sum():
                gaps = zip((np.flatnonzero(is_gap) + 1).tolist(), missing.tolist(), strict=True)
                rate_hz = float(1 / (unit_s * typical)) if unit_s and typical else None
                return cls(rate_hz, len(times), tuple(gaps))
        raise UnevenError(int(np.abs(step - usual).argmax()) + 1)

    @property
    def span(self) -> int:
        """The samples that there would be with no gap."""
        return self.length + sum(missing for _, missing in self.gaps)

    def with_gaps(self, read: Read) -> Read:
        """A reader by position in time, which gives NaN in the gaps."""
        if not self.gaps:
            return read
        stretches = list(pairwise([0, *(at for at, _ in self.gaps), self.length]))
        shifts, width = np.cumsum([0, *(missing for _, missing in self.gaps)]), read(0, 1).shape[1]

        def placed(start: int, stop: int) -> np.ndarray:
            values = np.full((stop - start, width), np.nan)
            for (first, last), shift in zip(stretches, shifts.tolist(), strict=True):
                first, last = max(first, start - shift), min(last, stop - shift)
                if first < last:
                    values[first + shift - start : last + shift - start] = read(first, last)
            return values

        return placed

    def gaps_in_words(self, rate_hz: float) -> list[str]:
        """A sentence, if there are any."""
        if not self.gaps:
            return []
        count, seconds = len(self.gaps), (self.span - self.length) / rate_hz
        some = "a gap" if count == 1 else f"{count} gaps"
        return [
            f"Nothing was recorded for {seconds:g} s, in {some} from {self.gaps[0][0] / rate_hz:g} "
            "s on. That time is left out."
        ]
