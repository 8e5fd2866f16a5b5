"""MATLAB files, whose layout is the laboratory's own: the longest arrays are the samples."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_erg.core.errors import listing, needs_extra
from bayes_erg.core.recordings import MOST_CHANNELS
from bayes_erg.core.waveforms import natural_order
from bayes_erg.io.recordings.clocks import Clock
from bayes_erg.io.recordings.stored import Channel, Stored
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.units import TIME_COLUMN, TO_MS

RATE = re.compile(r"fs|sr|srate|sfreq|fsample|(sampl(e|ing)_?)?(rate|freq(uency)?)(_hz)?")
LABELS = re.compile(r"(chan(nel)?_?)?(label|name)s?|ch_names|channels")


def open_matlab(path: Path) -> Stored:
    """The rate comes from a number such as `fs`, or from times with a unit, such as `time_s`."""
    with needs_extra("matlab"):
        from pymatreader import read_mat
    leaves = list(_leaves(read_mat(path)))
    arrays = [(name, v) for name, v in leaves if v.dtype.kind in "fiu" and v.ndim in (1, 2)]
    if not arrays:
        raise ValueError("it has no vector or matrix of numbers")
    length = max(max(values.shape) for _, values in arrays)
    longest = [(name, values) for name, values in arrays if length in values.shape]
    rates = {float(v) for name, v in leaves if RATE.fullmatch(key_of(name)) and _is_number(v)}
    clock, names, columns = Clock(rates.pop() if len(rates) == 1 else None, length), [], []
    for name, values in longest:
        if time := TIME_COLUMN.fullmatch(key_of(name).replace("times", "time", 1)):
            unit = time["unit"] or time["bare"]
            timed = Clock.of_times(values.ravel() * 1.0, TO_MS[unit] / 1e3 if unit else None)
            clock = replace(timed, rate_hz=clock.rate_hz or timed.rate_hz)
        elif values.size <= length * MOST_CHANNELS:
            rows = list(np.atleast_2d(values if values.shape[-1] == length else values.T))
            names += [name] if len(rows) == 1 else _labels(name, len(rows), leaves)
            columns += rows
    stored = Stored.of_columns(str(path), [Channel(name, clock) for name in names], columns)
    shorter = [name for name, values in arrays if length > max(values.shape) > length / 100]
    notes = [f"These shorter arrays were left out: {listing(shorter)}."] * bool(shorter)
    return replace(stored, notes=tuple(notes))


def _leaves(struct: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Every field that is a plain array, however deep."""
    for name in sorted(struct, key=natural_order):
        if isinstance(value := struct[name], dict):
            yield from _leaves(value)
        elif not name.startswith("__") and not (
            isinstance(value, list) and len(set(map(np.shape, value))) > 1
        ):
            yield name, np.asarray(value)


def _is_number(value: np.ndarray) -> bool:
    return value.shape == () and value.dtype.kind in "fiu"


def _labels(matrix: str, count: int, leaves: list[tuple[str, np.ndarray]]) -> list[str]:
    """The names that the file gives for so many channels, or else their numbers."""
    for name, values in leaves:
        if LABELS.fullmatch(key_of(name)) and values.shape == (count,) and values.dtype.kind == "U":
            return [label.strip() for label in values.tolist()]
    several = sum(values.ndim == 2 and values.size > 10 * count for _, values in leaves) > 1
    return [f"{matrix} " * several + str(k + 1) for k in range(count)]
