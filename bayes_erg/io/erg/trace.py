"""What a reader gives: traces with whatever their file says of them, none of it yet checked."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bayes_erg.core.arrays import Array

EMPTY = "it has no samples"


@dataclass(slots=True, eq=False)
class Trace:
    """One trace of one file.

    Attributes:
        labels: Labels and covariates by key, as text or numbers.
        part: Where it is in its file, such as "step 2 channel 1".
        row: The row that gives its labels, for messages.
        named_by: Whether its subject is a user's own label, or is from a field or a file's name,
            where it could be a person's name.
        tested, born: Dates, as written.
        background: The light behind the stimulus, in words.
        flash_known: Whether time 0 is the stimulus.
        cursors: Those that the device stored, such as `a_wave_ms` and `a_wave_uv`.
        left_out: Why it is not used, if it is not.
        note: What a reader of the results should know about it.
        name: The subject as the file has it, once a code has taken its place.
        moment: When it was recorded, once the dates are read.
        doubt: Why its visit cannot be trusted, if it cannot.
    """

    time_ms: Array
    amplitude_uv: Array
    labels: dict[str, Any]
    part: str = ""
    row: int | None = None
    named_by: Literal["label", "field", "file"] = "label"
    tested: str = ""
    born: str = ""
    background: str = ""
    flash_known: bool = True
    cursors: dict[str, float] = field(default_factory=dict)
    left_out: str = ""
    note: str = ""
    name: str = ""
    moment: datetime | None = None
    doubt: str = ""

    def key(self, *names: str) -> tuple[Any, ...]:
        """Its values of these labels."""
        return tuple(self.labels.get(name, "") for name in names)


@dataclass(slots=True, eq=False)
class File:
    """One input, and what came of it.

    Attributes:
        path: Where it is; None for a DataFrame.
        below: Its path below its input folder, which a labels sheet's patterns are set against.
        relative: The same; or, with several inputs, its path below the folder that holds them all.
        number: Its row in the list that `inspect` gives.
        skipped: What of it holds no recordings, and why: all of it, or a sheet.
        problem: Why it could not be read.
        given: What a labels sheet said of how to read it.
    """

    path: Path | None
    below: str
    relative: str
    number: int = 0
    format: str = ""
    traces: list[Trace] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    problem: str = ""
    given: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.path or "The table")


def left_out(part: str, reason: str) -> Trace:
    """A part of a file that is not a recording of its own."""
    return Trace(np.empty(0), np.empty(0), {}, part, left_out=reason)


def timed(time_ms: Array, amplitude_uv: Array) -> tuple[Array, Array]:
    """A pair of columns, without the rows that belong to longer traces beside them."""
    present = np.isfinite(time_ms)
    return time_ms[present], amplitude_uv[present]
