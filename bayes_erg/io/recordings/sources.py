"""Continuous recordings, from any format that is known."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from bayes_erg.core.errors import BayesErgError, InputError
from bayes_erg.core.recordings import Recording
from bayes_erg.io.recordings import libraries
from bayes_erg.io.recordings.bids import open_bids
from bayes_erg.io.recordings.edf import open_edf
from bayes_erg.io.recordings.matlab import open_matlab
from bayes_erg.io.recordings.stored import Stored, agreed, positions_of
from bayes_erg.io.recordings.tables import open_array, open_table
from bayes_erg.io.tabular.tables import Source


@runtime_checkable
class Raw(Protocol):
    """What marks an object as MNE's, with no need to import that."""

    info: Any
    annotations: Any


type RecordingSource = Recording | Source | np.ndarray | pd.Series | Raw
type Format = tuple[str, Callable[[Path], Stored]]

BY_START: dict[bytes, Format] = {
    b"0       ": ("EDF", partial(open_edf, wide=False)),
    b"\xffBIOSEMI": ("BDF", partial(open_edf, wide=True)),
}
BY_ENDING: dict[str, Format] = {
    ".vhdr": ("BrainVision", libraries.open_with_mne),
    ".fif": ("FIF", libraries.open_with_mne),
    ".hea": ("WFDB", libraries.open_wfdb),
    ".acq": ("Biopac", libraries.open_biopac),
    ".nwb": ("NWB", libraries.open_nwb),
    ".mat": ("MATLAB", open_matlab),
    **dict.fromkeys((".tsv.gz", "_physio.tsv", "_physio.json"), ("BIDS physio", open_bids)),
}
HEADER_OF = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".dat": ".hea", ".json": ".tsv.gz"}


def read_recording(
    source: RecordingSource, rate_hz: float | None = None, channels: Sequence[str] | None = None
) -> Recording:
    """Read a continuous recording of one or many channels.

    Parameters
    ----------
    source : path, DataFrame, Series, array, mne.io.Raw or Recording
        A table with a column a channel; an array or .npy file shaped (time, channel); or an EDF,
        BDF, BIDS physio, BrainVision, FIF, WFDB, Biopac, MATLAB or NWB file.
    rate_hz : float, optional
        Samples a second. Most formats state it, and a column such as `time_s` implies it.
    channels : list of str, optional
        Which channels to keep; by default all. Unnamed ones are called 1, 2 and so on.

    Returns
    -------
    Recording
        The samples, with their rate and the channels' names. `to_array` gives them all at once.
        Voltages of a known unit are in µV, and a gap is NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_erg
    >>> table = pd.DataFrame({"time_s": [0, 0.5, 1, 1.5], "a": [1, 2, 3, 4], "b": [0, 1, 0, 1]})
    >>> bayes_erg.read_recording(table)
    <Recording: 2 channels, 2 s at 2 Hz>
    """
    if not isinstance(source, Recording):
        return _open(source).recording(rate_hz, channels)
    source = replace(source, rate_hz=agreed(source.rate_hz, rate_hz, source.name))
    if channels is None:
        return source
    chosen, read = positions_of(channels, source.channels, source.name), source.read
    names = tuple(source.channels[i] for i in chosen)
    return replace(source, read=lambda a, b: read(a, b)[:, chosen], channels=names)


def header_of(path: Path) -> Path:
    """The file that stands for a recording, if this is one of its companions."""
    header = path.with_suffix(HEADER_OF.get(path.suffix.lower(), path.suffix))
    return header if header.exists() else path


def _open(source: Source | np.ndarray | pd.Series | Raw) -> Stored:
    if isinstance(source, pd.DataFrame):
        return open_table(source)
    if isinstance(source, Raw):
        return libraries.open_raw(source)
    if not isinstance(source, str | os.PathLike):
        return open_array(lambda: np.asarray(source), "The array")
    try:
        with (path := header_of(Path(source))).open("rb") as file:
            start = file.read(8)
    except (OSError, ValueError) as error:
        raise InputError(f"{source} cannot be read. Check the path.") from error
    if start.startswith(b"\x93NUMPY"):
        return open_array(lambda: np.load(path, mmap_mode="r"), str(path))
    by_ending = (known for end, known in BY_ENDING.items() if path.name.lower().endswith(end))
    if not (known := BY_START.get(start) or next(by_ending, None)):
        return open_table(path)
    try:
        return known[1](path)
    except BayesErgError:
        raise
    except Exception as error:  # these libraries have no errors of their own
        raise InputError(f"{path} is damaged, or is not {known[0]}: {error}.") from error
