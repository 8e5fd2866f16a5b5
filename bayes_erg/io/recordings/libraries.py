"""Recordings that the field's own libraries read. Each library is an extra."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayes_erg.core.errors import listing, needs_extra
from bayes_erg.io.recordings.clocks import Clock, Read
from bayes_erg.io.recordings.stored import Channel, Stored


def open_raw(raw: Any, name: str = "The Raw") -> Stored:
    """An MNE `Raw`. Stretches that are annotated as bad are gaps."""
    from mne.io.constants import FIFF

    clock = Clock(float(raw.info["sfreq"]), int(raw.n_times))
    channels = [
        Channel(
            about["ch_name"],
            clock,
            "V" if about["unit"] == FIFF.FIFF_UNIT_V else "",
            kind != "stim" and about["ch_name"] not in raw.info["bads"],
        )
        for about, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True)
    ]

    def open_(chosen: list[int]) -> Read:
        return lambda a, b: raw.get_data(chosen, a, b, "NaN", verbose="error").T

    return Stored(name, channels, open_)


def open_with_mne(path: Path) -> Stored:
    """BrainVision from its header, or MNE's own FIF."""
    with needs_extra("mne"):
        from mne.io import read_raw
    return open_raw(read_raw(path, verbose="error"), str(path))


def open_wfdb(path: Path) -> Stored:
    """A PhysioNet record, from its header."""
    with needs_extra("wfdb"):
        import wfdb
    read = partial(wfdb.read_record, path.resolve(), layout="uniform")
    # A header need not state its length, and one of several segments names no channel.
    length = wfdb.read_header(path.resolve()).n_frames
    first = read(stop=1 if length else None)
    clock = Clock(float(first.metadata.fs), length or first.metadata.n_frames)
    channels = [Channel(s.name or "", clock, s.units or "") for s in first.metadata.signals]
    if not length:
        return Stored.of_columns(str(path), channels, list(first.signals.values.T))
    read(start=clock.length - 1)  # a cut file fails here, and not in mid-analysis
    return Stored(
        str(path),
        channels,
        lambda chosen: lambda a, b: read(start=a, stop=b, channels=chosen).signals.values,
    )


def open_biopac(path: Path) -> Stored:
    """An AcqKnowledge file, in which each channel may have its own rate."""
    with needs_extra("biopac"):
        import bioread
    found = bioread.read_file(str(path)).channels
    channels = [
        Channel(c.name, Clock(float(c.samples_per_second), len(c.data)), c.units) for c in found
    ]
    return Stored.of_columns(str(path), channels, [c.data for c in found])


def open_nwb(path: Path) -> Stored:
    """Every time series of numbers that was acquired or processed. The subject is never read."""
    with needs_extra("nwb"):
        import h5py
        import pynwb
    channels, places, uneven = [], [], []
    with pynwb.NWBHDF5IO(path, "r") as file:
        for series in sorted(file.read().objects.values(), key=lambda own: own.name):
            if not isinstance(series, pynwb.TimeSeries) or not _is_samples(series.data):
                continue
            try:
                clock = _nwb_clock(series)
            except ValueError:  # events, such as spikes, have times of their own
                uneven.append(series.name)
                continue
            count = int(np.prod(series.data.shape[1:]))
            own = getattr(series, "channel_conversion", None)
            gains = series.conversion * (np.ones(count) if own is None else own[:])
            for k, gain in enumerate(gains):
                name = f"{series.name} {k + 1}" if count > 1 else series.name
                channels.append(Channel(name, clock, series.unit))
                places.append((series.data.name, k, gain, series.offset))

    def open_(chosen: list[int]) -> Read:
        def read(start: int, stop: int) -> np.ndarray:
            own = [places[i] for i in chosen]
            with h5py.File(path) as file:
                data = {name: file[name][start:stop] for name in {place[0] for place in own}}
            return np.column_stack(
                [data[name].reshape(stop - start, -1)[:, k] * a + b for name, k, a, b in own]
            )

        return read

    notes = [f"These series are not evenly sampled, and were left out: {listing(uneven, 30)}."]
    return Stored(str(path), channels, open_, tuple(notes * bool(uneven)))


def _is_samples(data: Any) -> bool:
    return data.dtype.kind in "fiu" and data.ndim in (1, 2) and len(data) > 2


def _nwb_clock(series: Any) -> Clock:
    if series.rate:
        return Clock(float(series.rate), len(series.data))
    return Clock.of_times(series.timestamps[:], 1)
