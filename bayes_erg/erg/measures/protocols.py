"""The named troughs and peaks of each kind of ERG, and when they usually come."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.core.waveforms import WAVES, Labels

type Window = tuple[float, float]
type Windows = Mapping[str, Sequence[float]]

COMPONENTS = (*WAVES, "op", "flicker")


@dataclass(frozen=True)
class Protocol:
    """A kind of recording.

    Attributes:
        windows_ms: When each component usually comes. One outside its window can still be found.
        pair: The first trough, and the peak that is measured from it.
        rows_ms: The times whose correlation with all others a comparison shows.
        flicker_hz: The rate of a flicker, if it is known.
    """

    windows_ms: Mapping[str, Window]
    pair: tuple[str, ...] = ()
    rows_ms: tuple[float, ...] = (11.9, 29.6, 71.7, 125.0)
    flicker_hz: float | None = None

    def searching(self, windows_ms: Windows) -> "Protocol":
        """The protocol with the user's windows in place of those that it has."""
        for name, window in windows_ms.items():
            check_choice("a search window", name, COMPONENTS)
            if not (len(window) == 2 and window[0] < window[1] and window[1] > 0):
                raise InputError(
                    f"The window of {name} must be a start and a later end, not {window}."
                )
        own = {name: (w[0], w[1]) for name, w in windows_ms.items() if name in self.windows_ms}
        return replace(self, windows_ms={**self.windows_ms, **own})


FLASH_PAIR, C_WAVE_MS, PHNR_MS = ("a_wave", "b_wave"), (400, 3000), (55, 95)
PROTOCOLS = {
    "flash": Protocol(
        {
            "a_wave": (3, 40),
            "b_wave": (18, 150),
            "op": (10, 50),
            "phnr": PHNR_MS,
            "c_wave": C_WAVE_MS,
        },
        FLASH_PAIR,
    ),
    "light-adapted": Protocol(
        {"a_wave": (5, 22), "b_wave": (18, 50), "op": (10, 45), "phnr": PHNR_MS}, FLASH_PAIR
    ),
    "dark-adapted": Protocol(
        {"a_wave": (3, 40), "b_wave": (25, 150), "op": (12, 55), "c_wave": C_WAVE_MS},
        FLASH_PAIR,
        (15, 50, 90, 125),
    ),
    "flicker": Protocol({"flicker": (0, float("inf"))}),
    "pattern": Protocol(
        {"n35": (20, 42), "p50": (42, 68), "n95": (80, 120)}, ("n35", "p50"), (35, 50, 95, 125)
    ),
    "multifocal": Protocol({"n1": (8, 32), "p1": (22, 65)}, ("n1", "p1"), (15, 30, 45, 60)),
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


def protocol_for(labels: Labels, protocol: str | None, search_ms: Windows) -> Protocol:
    """The protocol of traces with these labels, after the user's choices."""
    name = protocol or protocol_of(labels.get("test"))
    check_choice("protocol", name, PROTOCOLS)
    chosen = PROTOCOLS[name].searching(search_ms)
    kind = f"{labels.get('channel')} {labels.get('test')}"
    if re.search(r"\bVEP\b", kind, re.I):
        return replace(chosen, windows_ms={}, pair=())
    if re.search("^OP|oscillatory", kind, re.I) and "op" in chosen.windows_ms:  # already filtered
        return replace(chosen, windows_ms={"op": chosen.windows_ms["op"]}, pair=())
    stated = re.search(r"(\d+(\.\d+)?)\s*Hz", kind, re.I)
    return replace(chosen, flicker_hz=float(stated[1]) or None) if stated else chosen
