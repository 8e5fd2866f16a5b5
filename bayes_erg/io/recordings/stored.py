"""What every format's reader gives, and the one way from that to a recording."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.recordings import Recording, check_rate
from bayes_erg.io.recordings.clocks import Clock, Read
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.units import TO_UV

RATE_TOLERANCE = 0.01
NOT_A_SIGNAL = re.compile(r"(sample|index|unnamed|trigger|marker|event|status)s?(_\w+)?")


class Channel(NamedTuple):
    """A channel as its file describes it. One that is not `wanted` is read only if it is named."""

    name: str
    clock: Clock
    unit: str = ""
    wanted: bool = True


@dataclass(frozen=True)
class Stored:
    """A file's channels. `open` gives a reader of some that share a clock, by position."""

    name: str
    channels: Sequence[Channel]
    open: Callable[[list[int]], Read]
    notes: tuple[str, ...] = ()

    @classmethod
    def of_columns(
        cls, name: str, channels: Sequence[Channel], columns: Sequence[np.ndarray]
    ) -> "Stored":
        """For a file that its library reads whole."""
        return cls(
            name,
            channels,
            lambda chosen: lambda a, b: np.column_stack([columns[i][a:b] for i in chosen]),
        )

    def recording(self, rate_hz: float | None, wanted: Sequence[str] | None) -> Recording:
        """The named channels, or else the signals. Voltages are in µV, and a gap is NaN."""
        names, notes = _distinct([channel.name for channel in self.channels]), list(self.notes)
        if wanted is None:
            chosen = self._signals()
            if others := [name for i, name in enumerate(names) if i not in chosen]:
                notes.append(
                    "Left out, as not signals, marked bad or at another rate: "
                    f"{listing(others, 30)}."
                )
        else:
            chosen = positions_of(wanted, names, self.name)
        if len(clocks := {self.channels[i].clock for i in chosen}) != 1:
            each = [f"{names[i]} ({self.channels[i].clock})" for i in chosen]
            raise InputError(
                f"{self.name} needs signals of one rate and length, and has "
                f"{listing(each, 30) or 'none'}. Choose with --channels, or --column."
            )
        clock, stored = clocks.pop(), self.open(chosen)
        rate_hz = agreed(clock.rate_hz, rate_hz, self.name)
        scales = np.array([TO_UV.get(key_of(self.channels[i].unit), 1) for i in chosen])
        read = clock.with_gaps(
            stored if (scales == 1).all() else lambda a, b: stored(a, b) * scales
        )
        notes += clock.gaps_in_words(rate_hz)
        kept = tuple(names[i] for i in chosen)
        return Recording(read, clock.span, rate_hz, kept, self.name, tuple(notes))

    def _signals(self) -> list[int]:
        """Of channels at several rates, those that most share, if they are over half."""
        signals = [
            i
            for i, channel in enumerate(self.channels)
            if channel.wanted and not NOT_A_SIGNAL.fullmatch(key_of(channel.name))
        ]
        for clock, count in Counter(self.channels[i].clock for i in signals).items():
            if 2 * count > len(signals):
                return [i for i in signals if self.channels[i].clock == clock]
        return signals


def positions_of(wanted: Sequence[str], present: Sequence[str], name: str) -> list[int]:
    """Each name's channel: as it is spelt, or else in any case, or else without punctuation."""
    found = []
    for channel in [wanted] if isinstance(wanted, str) else wanted:
        for fold in (str, lambda text: str(text).casefold(), key_of):
            if same := [i for i, own in enumerate(present) if fold(own) == fold(channel)]:
                break
        if len(same) != 1:
            raise InputError(
                f"{name} has {'more than one' if same else 'no'} channel {str(channel)!r}. It has "
                f"{listing(present, 30)}."
            )
        found += same
    return found


def agreed(stated: float | None, given: float | None, name: str) -> float:
    """The sampling rate, from the file or the user, who must not contradict it."""
    if stated and given and abs(given / stated - 1) > RATE_TOLERANCE:
        raise InputError(f"{name} was sampled at {stated:g} Hz, not {given:g}. Correct the rate.")
    return check_rate(stated if given is None else given)


def _distinct(names: Sequence[str]) -> list[str]:
    """Channels with the same name, or none, are told apart by their positions."""
    counts = Counter(names)
    return [n if n and counts[n] == 1 else f"{n} {k}".strip() for k, n in enumerate(names, 1)]
