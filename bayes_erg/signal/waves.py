"""The named troughs and peaks of an ERG, and where to look for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes_erg.waveforms import Array


@dataclass(frozen=True)
class Wave:
    """A trough (sign -1) or a peak (+1), measured from the wave `after`, or else from zero."""

    name: str
    sign: int
    window_ms: tuple[float, float]
    after: str | None = None


@dataclass(frozen=True)
class Protocol:
    """A kind of recording: its waves, and the times whose correlation rows are of interest."""

    waves: tuple[Wave, ...]
    rows_ms: tuple[float, ...]


PROTOCOLS = {
    "light-adapted": Protocol(
        (Wave("a_wave", -1, (5, 22)), Wave("b_wave", 1, (18, 50), after="a_wave")),
        rows_ms=(11.9, 29.6, 71.7, 125.0),
    ),
    "dark-adapted": Protocol(
        (Wave("a_wave", -1, (3, 40)), Wave("b_wave", 1, (25, 150), after="a_wave")),
        rows_ms=(15.0, 50.0, 90.0, 125.0),
    ),
    "pattern": Protocol(
        (
            Wave("n35", -1, (15, 45)),
            Wave("p50", 1, (35, 75), after="n35"),
            Wave("n95", -1, (75, 135), after="p50"),
        ),
        rows_ms=(35.0, 50.0, 95.0, 125.0),
    ),
}


def protocol_of(test: object) -> str:
    """The protocol that a test's name suggests."""
    name = str(test).casefold()
    if "pattern" in name or "perg" in name:
        return "pattern"
    return "dark-adapted" if "dark" in name or "scotopic" in name else "light-adapted"


def find_waves(
    time_ms: Array, curves: Array, waves: Sequence[Wave]
) -> dict[str, tuple[Array, Array]]:
    """Each wave's amplitude and time in each curve; NaN where the curve has no such turn."""
    found: dict[str, tuple[Array, Array]] = {}
    levels = {}
    for wave in waves:
        start, end = wave.window_ms
        earlier = found[wave.after][1][:, None] if wave.after else -np.inf
        allowed = (time_ms >= start) & (time_ms <= end) & ~(time_ms <= earlier)
        height = wave.sign * curves
        turns = np.zeros(curves.shape, dtype=bool)
        turns[:, 1:-1] = (height[:, 1:-1] > height[:, :-2]) & (height[:, 1:-1] >= height[:, 2:])
        at = np.where(turns & allowed, height, -np.inf).argmax(axis=1)
        rows = np.arange(len(curves))
        present = (turns & allowed)[rows, at]
        levels[wave.name] = np.where(present, curves[rows, at], np.nan)
        origin = np.nan_to_num(levels[wave.after]) if wave.after else 0
        found[wave.name] = (
            wave.sign * (levels[wave.name] - origin),
            np.where(present, time_ms[at], np.nan),
        )
    return found
