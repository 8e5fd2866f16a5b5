"""EDF and BDF files. The header's patient fields, which hold a birth date, are never used."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from bayes_erg.io.recordings.clocks import Clock, Read
from bayes_erg.io.recordings.stored import Channel, Stored


def open_edf(path: Path, *, wide: bool) -> Stored:
    """A BDF file is `wide`, with 24 bits a sample, and its library reads it whole."""

    import edfio

    def opened() -> Any:
        with warnings.catch_warnings(action="error", category=UserWarning):  # as for a cut file
            # A count of -1 is the specification's way to say that the length was not yet known.
            warnings.filterwarnings("ignore", ".* indicates -1 data records")
            return (edfio.read_bdf if wide else edfio.read_edf)(path, header_encoding="latin-1")

    whole = opened()
    pauses, channels = _pauses(whole), []
    for signal in whole.signals:
        rate, each = signal.sampling_frequency, signal.samples_per_data_record
        gaps = tuple((at * each, round(s * rate)) for at, s in pauses if round(s * rate))
        clock = Clock(rate, each * whole.num_data_records, gaps)
        channels.append(Channel(signal.label, clock, signal.physical_dimension))

    def open_(chosen: list[int]) -> Read:
        rate = whole.signals[chosen[0]].sampling_frequency

        def read(start: int, stop: int) -> np.ndarray:
            signals = (whole if wide else opened()).signals
            return np.array(
                [signals[i].get_data_slice(start / rate, stop / rate) for i in chosen]
            ).T

        return read

    return Stored(str(path), channels, open_)


def _pauses(whole: Any) -> list[tuple[int, float]]:
    """Each record that starts late, and by how many seconds. Only a file marked +D may have any."""
    if not whole.reserved.endswith("+D"):
        return []
    # edfio says whether there are gaps, but not where. Each record's annotations open
    # with its time.
    records = whole._timekeeping_signal.digital.reshape(whole.num_data_records, -1)
    onsets = [float(record.tobytes().partition(b"\x14")[0]) for record in records]
    late = np.diff(onsets) - whole.data_record_duration
    if (late < -whole.data_record_duration / 2).any():
        raise ValueError("its records overlap in time")
    return [(int(at) + 1, float(late[at])) for at in np.flatnonzero(late > 1e-6)]
