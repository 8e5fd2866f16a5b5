"""Units of time and amplitude."""

import re
from dataclasses import dataclass

from bayes_erg.core.errors import InputError, listing
from bayes_erg.io.tabular.cells import key_of

TO_MS = {
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1.0),
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1e3),
    **dict.fromkeys(["us", "usec", "microseconds"], 1e-3),
    **dict.fromkeys(["min", "mins", "minutes"], 6e4),
    **dict.fromkeys(["h", "hr", "hours"], 3.6e6),
}
TO_UV = {
    **dict.fromkeys(["uv", "microvolts"], 1.0),
    **dict.fromkeys(["nv", "nanovolts"], 1e-3),
    **dict.fromkeys(["mv", "millivolts"], 1e3),
    **dict.fromkeys(["v", "volts"], 1e6),
}
USUAL = {"time": "ms or s", "amplitude": "uV, nV, mV or V"}
TIME_COLUMN = re.compile(
    rf"(elapsed_)?(time|t|timestamp)(_in)?(_(?P<unit>{'|'.join(TO_MS)}))?"
    r"|(?P<bare>ms|msec|s|sec|seconds|minutes)"
)


@dataclass(frozen=True)
class Units:
    """What the user says that the units are, for files that do not say."""

    time: str | None = None
    amplitude: str | None = None

    def __post_init__(self) -> None:
        for unit, known in ((self.time, TO_MS), (self.amplitude, TO_UV)):
            if unit is not None and key_of(unit) not in known:
                raise InputError(f"The unit {unit!r} is unknown. Choose from {listing(known, 20)}.")

    def or_stated_in(self, title: str) -> "Units":
        """Prefer units that a sheet's title states, as in "time in ms, amplitude in µV"."""
        # These are also ordinary words, or tell of something else, such as time in the dark.
        words = set(key_of(title).split("_")) - {"s", "us", "v"}
        words -= {word for word, ms in TO_MS.items() if ms > TO_MS["s"]}
        time, amplitude = sorted(words & set(TO_MS)), sorted(words & set(TO_UV))
        return Units(
            time[0] if len(time) == 1 else self.time,
            amplitude[0] if len(amplitude) == 1 else self.amplitude,
        )

    def to_ms(self, heading: str, place: str) -> float:
        """The factor for times under this heading."""
        return _factor(heading, self.time, TO_MS, "time", place)

    def to_uv(self, heading: str, place: str) -> float:
        """The factor for amplitudes under this heading."""
        return _factor(heading, self.amplitude, TO_UV, "amplitude", place)


def unit_in(heading: str, known: dict[str, float]) -> str | None:
    """The unit that a heading ends with."""
    name, _, unit = key_of(heading).rpartition("_")
    # "Mouse V" is a name, and "Mouse (V)" has a unit.
    is_name = unit == "v" and name and not re.search(r"[(\[_]v\W*$", heading, re.I)
    return unit if unit in known and not is_name else None


def _factor(
    heading: str, given: str | None, known: dict[str, float], quantity: str, place: str
) -> float:
    unit = unit_in(heading, known) or given
    if unit is None:
        raise InputError(
            f"{place}: the unit of {quantity} is not stated. Put it in the heading, or give "
            f"--{quantity}-unit ({quantity}_unit= in Python): {USUAL[quantity]}."
        )
    return known[key_of(unit)]
