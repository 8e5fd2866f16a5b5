"""Units of time and amplitude."""

import re
from dataclasses import dataclass

from bayes_erg.errors import InputError, listing
from bayes_erg.io.cells import key_of
from bayes_erg.io.sheets import Sheet

TO_MS = {"ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3, "seconds": 1e3, "us": 1e-3}
TO_UV = {"uv": 1.0, "microvolts": 1.0, "nv": 1e-3, "mv": 1e3, "v": 1e6}


@dataclass(frozen=True)
class Units:
    """What the user says that the units are, for files that do not say."""

    time: str | None = None
    amplitude: str | None = None

    def __post_init__(self) -> None:
        for unit, known in ((self.time, TO_MS), (self.amplitude, TO_UV)):
            if unit is not None and key_of(unit) not in known:
                raise InputError(f"The unit {unit!r} is unknown. Choose from {listing(known)}.")

    def or_stated_in(self, title: str) -> "Units":
        """Prefer units that a sheet's title states, as in "time in ms, amplitude in µV"."""
        words = set(key_of(title).split("_")) - {"s", "us", "v"}  # these are also ordinary words
        time, amplitude = sorted(words & set(TO_MS)), sorted(words & set(TO_UV))
        return Units(
            time[0] if len(time) == 1 else self.time,
            amplitude[0] if len(amplitude) == 1 else self.amplitude,
        )

    def to_ms(self, heading: str, sheet: Sheet) -> float:
        """The factor for times under this heading."""
        return _factor(heading, self.time, TO_MS, "time", sheet)

    def to_uv(self, heading: str, sheet: Sheet) -> float:
        """The factor for amplitudes under this heading."""
        return _factor(heading, self.amplitude, TO_UV, "amplitude", sheet)


def unit_in(heading: str, known: dict[str, float]) -> str | None:
    """The unit that a heading ends with."""
    name, _, unit = key_of(heading).rpartition("_")
    # "Mouse V" is a name, and "Mouse (V)" has a unit.
    is_name = unit == "v" and name and not re.search(r"[(\[_]v\W*$", heading, re.I)
    return unit if unit in known and not is_name else None


def _factor(
    heading: str, given: str | None, known: dict[str, float], quantity: str, sheet: Sheet
) -> float:
    unit = unit_in(heading, known) or given
    if unit is None:
        raise sheet.error(
            f"the unit of {quantity} is not stated. Put it in the heading, or give "
            f"--{quantity}-unit ({quantity}_unit= in Python): one of {listing(known)}."
        )
    return known[key_of(unit)]
