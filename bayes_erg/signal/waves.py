"""The named troughs and peaks of an ERG, and where to look for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_erg.errors import InputError, check_choice
from bayes_erg.waveforms import Array

type Window = tuple[float, float]

LONGEST_BRIDGE_MS = 3


@dataclass(frozen=True)
class Wave:
    """A trough (sign -1) or a peak (+1), measured from the wave `after`, or else from zero."""

    name: str
    sign: int
    after: str | None = None


@dataclass(frozen=True)
class Protocol:
    """A kind of recording: where its components are sought, and its usual correlation rows."""

    windows_ms: Mapping[str, Window]
    rows_ms: tuple[float, ...] = (11.9, 29.6, 71.7, 125.0)

    def searching(self, windows_ms: Mapping[str, Sequence[float]]) -> "Protocol":
        """The protocol with the user's windows in place of those that it has."""
        for name, window in windows_ms.items():
            check_choice("a search window", name, COMPONENTS)
            if not (len(window) == 2 and window[0] < window[1]):
                raise InputError(
                    f"The window of {name} must be a start and a later end, not {window}."
                )
        own = {name: (w[0], w[1]) for name, w in windows_ms.items() if name in self.windows_ms}
        return replace(self, windows_ms={**self.windows_ms, **own})


WAVES = (
    Wave("a_wave", -1),
    Wave("b_wave", 1, after="a_wave"),
    Wave("n35", -1),
    Wave("p50", 1, after="n35"),
    Wave("n95", -1, after="p50"),
    Wave("n1", -1),
    Wave("p1", 1, after="n1"),
)
COMPONENTS = (*(wave.name for wave in WAVES), "op", "phnr", "flicker")
PROTOCOLS = {
    "flash": Protocol({"a_wave": (3, 40), "b_wave": (18, 150), "op": (10, 50), "phnr": (55, 95)}),
    "light-adapted": Protocol(
        {"a_wave": (5, 22), "b_wave": (18, 50), "op": (10, 45), "phnr": (55, 95)}
    ),
    "dark-adapted": Protocol(
        {"a_wave": (3, 40), "b_wave": (25, 150), "op": (12, 55)}, (15, 50, 90, 125)
    ),
    "flicker": Protocol({"flicker": (0, np.inf)}),
    "pattern": Protocol({"n35": (15, 45), "p50": (35, 75), "n95": (75, 135)}, (35, 50, 95, 125)),
    "multifocal": Protocol({"n1": (8, 32), "p1": (22, 65)}, (15, 30, 45, 60)),
}
NAMED_BY = {
    "flicker": r"flicker",
    "multifocal": r"multifocal|mferg",
    "pattern": r"pattern|perg",
    "dark-adapted": r"dark|scotopic|^da(\b|\d|_)",
    "light-adapted": r"light|photopic|phnr|^la(\b|\d|_)",
}


def protocol_of(test: object) -> str:
    """The protocol that a test's name suggests; `flash` has windows wide enough for any flash."""
    return next(
        (name for name, word in NAMED_BY.items() if re.search(word, str(test), re.I)), "flash"
    )


def within(time_ms: Array, window_ms: Window) -> np.ndarray:
    """Which times lie in a window."""
    return (time_ms >= window_ms[0]) & (time_ms <= window_ms[1])


def gaps_in(time_ms: Array) -> np.ndarray:
    """Which steps of each row are too long to bridge: a peak could lie within them."""
    steps = np.diff(time_ms)
    return steps > np.maximum(2.5 * np.median(steps, axis=-1, keepdims=True), LONGEST_BRIDGE_MS)


def peaks_of(curves: Array) -> np.ndarray:
    """Which samples are local maxima."""
    peaks = np.zeros(curves.shape, dtype=bool)
    peaks[:, 1:-1] = (curves[:, 1:-1] > curves[:, :-2]) & (curves[:, 1:-1] >= curves[:, 2:])
    return peaks


def find_waves(time_ms: Array, curves: Array, protocol: Protocol) -> dict[str, tuple[Array, Array]]:
    """Each wave's amplitude and time in each curve, a row each; NaN where it has no such wave."""
    time_ms, rows = np.broadcast_to(time_ms, curves.shape), np.arange(len(curves))
    found: dict[str, tuple[Array, Array]] = {}
    levels: dict[str, Array] = {}
    for wave in (wave for wave in WAVES if wave.name in protocol.windows_ms):
        allowed = within(time_ms, protocol.windows_ms[wave.name])
        if wave.after:
            allowed &= ~(time_ms <= found[wave.after][1][:, None])
        elif wave.name == "a_wave":
            # The trough after an early b-wave can be deeper than the a-wave.
            later = within(time_ms, protocol.windows_ms["b_wave"]) & peaks_of(curves)
            b_wave = np.where(later, curves, -np.inf).argmax(axis=1)
            allowed &= (time_ms < time_ms[rows, b_wave, None]) | ~later.any(axis=1, keepdims=True)
        height = wave.sign * curves
        turns = np.where(peaks_of(height) & allowed, height, -np.inf)
        at = turns.argmax(axis=1)
        # A ripple on a slope that runs on past the window is not the wave.
        top, bottom = (
            height.max(1, where=allowed, initial=-1e300),
            height.min(1, where=allowed, initial=1e300),
        )
        present = turns[rows, at] >= top - 0.25 * np.abs(top - bottom)
        gaps = np.pad(gaps_in(time_ms), ((0, 0), (1, 1)))
        present &= ~(gaps[rows, at] | gaps[rows, at + 1])
        origin = np.nan_to_num(levels[wave.after]) if wave.after else 0
        if wave.name != "n35":  # which often stays above zero
            present &= wave.sign * (curves[rows, at] - origin) > 0
        levels[wave.name] = np.where(present, curves[rows, at], np.nan)
        found[wave.name] = (
            wave.sign * (levels[wave.name] - origin),
            np.where(present, time_ms[rows, at], np.nan),
        )
    return found
