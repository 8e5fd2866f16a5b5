"""Recordings from tables, EDF and BDF files, NumPy files and arrays; and electrode positions."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.recordings import Recording, check_rate
from bayes_erg.io.tabular.cells import key_of, parse_numbers
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, read_samples, read_table
from bayes_erg.io.tabular.units import TIME_COLUMN, TO_MS, TO_UV

type RecordingSource = Recording | Source | np.ndarray | pd.Series

NOT_A_SIGNAL = re.compile(r"(sample|index|unnamed|trigger|marker|event|status)s?(_\w+)?")
RATE_TOLERANCE = 0.01


def read_recording(
    source: RecordingSource, rate_hz: float | None = None, channels: Sequence[str] | None = None
) -> Recording:
    """Read a continuous recording of one or many channels.

    Parameters
    ----------
    source : path, DataFrame, Series, array or Recording
        A table with a column a channel; an EDF, BDF or .npy file; or an array shaped
        (time, channel). EDF and .npy files are read a piece at a time, and so may be of any length.
    rate_hz : float, optional
        Samples a second. EDF states it, and a column such as `time_s` implies it.
    channels : list of str, optional
        Which channels to keep; by default all. Unnamed ones are called 1, 2 and so on.

    Returns
    -------
    Recording
        The samples, with their rate and the channels' names. `to_array` gives them all at once.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_erg
    >>> table = pd.DataFrame({"time_s": [0, 0.5, 1, 1.5], "a": [1, 2, 3, 4], "b": [0, 1, 0, 1]})
    >>> bayes_erg.read_recording(table)
    <Recording: 2 channels, 2 s at 2 Hz>
    """
    if isinstance(source, Recording):
        recording = replace(source, rate_hz=_agreed(source.rate_hz, rate_hz, source.name))
    elif isinstance(source, pd.DataFrame):
        return _from_table(source, rate_hz, channels)
    elif not isinstance(source, str | os.PathLike):
        recording = _from_array(lambda: np.asarray(source), rate_hz, "The array")
    else:
        path = Path(source)
        try:
            with path.open("rb") as file:
                start = file.read(8)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
        if start in (b"0       ", b"\xffBIOSEMI"):
            return _from_edf(path, rate_hz, channels, wide=start[0] == 0xFF)
        if not start.startswith(b"\x93NUMPY"):
            return _from_table(path, rate_hz, channels)
        recording = _from_array(lambda: np.load(path, mmap_mode="r"), rate_hz, str(path))
    if channels is None:
        return recording
    chosen = _positions_of(channels, recording.channels, recording.name)
    names = tuple(recording.channels[i] for i in chosen)
    return replace(recording, read=lambda a, b: recording.read(a, b)[:, chosen], channels=names)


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


def _positions_of(wanted: Sequence[str], present: Sequence[str], name: str) -> list[int]:
    wanted, keys = [wanted] if isinstance(wanted, str) else wanted, list(map(key_of, present))
    if absent := [channel for channel in wanted if key_of(channel) not in keys]:
        raise InputError(f"{name} has no channel {listing(absent)}. It has {listing(present, 30)}.")
    return [keys.index(key_of(channel)) for channel in wanted]


def _agreed(stated: float | None, given: float | None, name: str) -> float:
    if stated and given and abs(given / stated - 1) > RATE_TOLERANCE:
        raise InputError(f"{name} was sampled at {stated:g} Hz, not {given:g}. Correct the rate.")
    return check_rate(stated if given is None else given)


def _from_array(opened: Callable[[], np.ndarray], rate_hz: float | None, name: str) -> Recording:
    """A file is mapped anew for each piece, so that pieces already read leave memory."""
    try:
        values = opened()
    except ValueError as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from error
    if values.ndim not in (1, 2) or values.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers, shaped (time, channel).")
    width = values.shape[1] if values.ndim == 2 else 1
    names = tuple(str(k + 1) for k in range(width))
    return Recording(
        lambda a, b: opened()[a:b].reshape(-1, width), len(values), check_rate(rate_hz), names, name
    )


def _from_table(source: Source, rate_hz: float | None, channels: Sequence[str] | None) -> Recording:
    table = read_samples(source)
    clocks = [c for c in map(TIME_COLUMN.fullmatch, table.cells.columns) if c and c.string != "s"]
    columns = [name for name in table.cells if name not in [clock.string for clock in clocks]]
    rates = [_rate_of(table, clock.string, clock["unit"] or clock["bare"]) for clock in clocks]
    stated = next(filter(None, rates), None)
    others = [n for n in columns if channels is None and not _is_signal(n, table.cells[n])]
    if channels is not None:
        columns = [columns[i] for i in _positions_of(channels, columns, table.name)]
    columns = [name for name in columns if name not in others]
    values = np.array([table.numbers(name) for name in columns]).T
    gaps = np.diff(table.cells.index) - 1
    if table.cells.shape[1] == 1 and 0 < np.count_nonzero(gaps) < len(gaps) / 2:
        # In a table of one column, an empty row is a missing sample, and takes its time.
        values = np.insert(values, np.repeat(np.arange(len(gaps)) + 1, gaps), np.nan, axis=0)
    notes = (
        (f"These columns are not signals, and were left out: {listing(others)}.",) if others else ()
    )
    rate_hz = _agreed(stated, rate_hz, table.name)
    return Recording(
        lambda a, b: values[a:b], len(values), rate_hz, tuple(columns), table.name, notes
    )


def _rate_of(table: Table, column: str, unit: str | None) -> float | None:
    """The rate that a column of times implies, if it is of numbers in a known unit."""
    times, words = parse_numbers(table.cells[column])
    if len(times) < 3 or words.mean() > 0.5 or np.isnan(times).all():  # as a clock's times are
        return None
    if np.isnan(table.numbers(column)).any():
        row = table.cells.index[np.isnan(times).argmax()]
        raise table.error(f"{column!r} is blank. Fill it in, or remove the row.", row)
    step, typical = np.diff(times), np.ptp(times) / (len(times) - 1)
    # Rounded times step unevenly, but never far from the straight line.
    off = np.abs(times - times[0] - typical * np.arange(len(times)))
    if step.min() < 0 or off.max() > 0.75 * max(typical, step[step > 0].min(initial=np.inf)):
        row = table.cells.index[np.abs(step - typical).argmax() + 1]
        raise table.error("the times do not rise evenly. Fill the gap, or split it.", row)
    return float(1e3 / TO_MS[unit] / typical) if unit and typical else None


def _is_signal(name: str, column: pd.Series) -> bool:
    """Whether a column is neither a counter or marker by its name, nor all words or dates."""
    values, words = parse_numbers(column.dropna().head(100))
    return not (
        NOT_A_SIGNAL.fullmatch(name)
        or column.dtype.kind == "M"
        or (words.any() and np.isnan(values).all())
    )


def _from_edf(
    path: Path, rate_hz: float | None, channels: Sequence[str] | None, *, wide: bool
) -> Recording:
    """Only signals are read: the header's patient fields, which hold a birth date, never are."""
    import edfio

    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # as for a cut file
            whole = (edfio.read_bdf if wide else edfio.read_edf)(path, header_encoding="latin-1")
        labels, rates = whole.labels, [signal.sampling_frequency for signal in whole.signals]
        is_continuous = whole.is_continuous
    except Exception as error:  # the library has no errors of its own
        raise InputError(f"{path} is truncated, or is not EDF or BDF ({error}).") from error
    chosen = [i for i, label in enumerate(labels) if not NOT_A_SIGNAL.fullmatch(key_of(label))]
    chosen = chosen if channels is None else _positions_of(channels, labels, str(path))
    if len({rates[i] for i in chosen}) != 1 or not is_continuous:
        raise InputError(f"{path} has gaps, or channels at several rates. Choose with --channels.")
    rate = rates[chosen[0]]

    def read(start: int, stop: int) -> Array:
        signals = (whole if wide else edfio.read_edf(path, header_encoding="latin-1")).signals
        scales = [TO_UV.get(key_of(signals[i].physical_dimension), 1) for i in chosen]
        return (
            np.array([signals[i].get_data_slice(start / rate, stop / rate) for i in chosen]).T
            * scales
        )

    names = tuple(labels[i] for i in chosen)
    return Recording(
        read, round(whole.duration * rate), _agreed(rate, rate_hz, str(path)), names, str(path)
    )
