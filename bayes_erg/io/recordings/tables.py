"""Recordings in tables and arrays; and electrode positions."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError
from bayes_erg.io.recordings.clocks import Clock, Read, UnevenError
from bayes_erg.io.recordings.stored import Channel, Stored
from bayes_erg.io.tabular.cells import key_of, parse_numbers
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, read_samples, read_table
from bayes_erg.io.tabular.units import TIME_COLUMN, TO_MS


def open_array(opened: Callable[[], np.ndarray], name: str) -> Stored:
    """A file is mapped anew for each piece, so that pieces already read leave memory."""
    try:
        values = opened()
    except ValueError as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from error
    if values.ndim not in (1, 2) or values.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers, shaped (time, channel).")
    width, clock = values.shape[1] if values.ndim == 2 else 1, Clock(None, len(values))

    def open_(chosen: list[int]) -> Read:
        columns = slice(None) if chosen == list(range(width)) else chosen
        return lambda a, b: opened()[a:b].reshape(-1, width)[:, columns]

    return Stored(name, [Channel(str(k + 1), clock) for k in range(width)], open_)


def open_table(source: Source) -> Stored:
    """A column a channel, and perhaps one of times."""
    table = read_samples(source)
    times = [c for c in map(TIME_COLUMN.fullmatch, table.cells.columns) if c and c.string != "s"]
    names = [name for name in table.cells if name not in [time.string for time in times]]
    clocks = [c for t in times if (c := _clock_of(table, t.string, t["unit"] or t["bare"]))]
    clock = max(clocks, key=lambda c: bool(c.rate_hz), default=Clock(None, len(table.cells)))
    empty = np.diff(table.cells.index) - 1
    if table.cells.shape[1] == 1 and 0 < np.count_nonzero(empty) < len(empty) / 2:
        # In a table of one column, an empty row is a missing sample, and takes its time.
        gaps = tuple((int(at) + 1, int(empty[at])) for at in np.flatnonzero(empty))
        clock = Clock(None, clock.length, gaps)

    def open_(chosen: list[int]) -> Read:
        values = np.array([table.numbers(names[i]) for i in chosen]).T
        return lambda a, b: values[a:b]

    channels = [Channel(name, clock, wanted=_has_numbers(table.cells[name])) for name in names]
    return Stored(table.name, channels, open_)


def read_positions(source: Source) -> pd.DataFrame:
    """Each electrode's `x_mm` and `y_mm`, indexed by its name."""
    table = read_table(source, ("electrode", "x_mm", "y_mm"))
    names = table.names("electrode")
    places = pd.DataFrame({name: table.numbers(name) for name in ("x_mm", "y_mm")}, names.index)
    faults = {
        "has no position": places.isna().any(axis=1),
        "is listed twice": names.map(key_of).duplicated(),
        "has the position of another": places.duplicated(),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise table.error(f"the electrode {names[rows.idxmax()]!r} {fault}.", rows.idxmax())
    return places.set_index(names.rename("electrode"))


def _clock_of(table: Table, column: str, unit: str | None) -> Clock | None:
    """What a column of times implies, if it is of numbers."""
    times, words = parse_numbers(table.cells[column])
    if len(times) < 3 or words.mean() > 0.5 or np.isnan(times).all():  # as times of day are
        return None
    if np.isnan(table.numbers(column)).any():
        row = table.cells.index[np.isnan(times).argmax()]
        raise table.error(f"{column!r} is blank. Fill it in, or remove the row.", row)
    try:
        return Clock.of_times(times, TO_MS[unit] / 1e3 if unit else None)
    except UnevenError as error:
        row = table.cells.index[error.position]
        raise table.error("the times do not rise evenly. Correct them.", row) from error


def _has_numbers(column: pd.Series) -> bool:
    values, words = parse_numbers(column.dropna().head(100))
    return not (column.dtype.kind == "M" or (words.any() and np.isnan(values).all()))
