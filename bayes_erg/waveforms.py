"""The one type that every reader returns and every ERG analysis takes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[np.floating[Any]]
type Labels = dict[str, Any]

BATCH_SAMPLES = 100_000

LABELS = ("subject", "group", "test", "channel", "visit", "eye", "flash", "repeat")
"""The columns that identify a trace. Any other column is a covariate."""

PANEL = ("test", "channel", "visit", "eye", "flash")
"""The labels that tell one panel of a result from another."""


@dataclass(frozen=True, eq=False, repr=False)
class Waveforms:
    """Traces, each on its own time axis.

    Attributes:
        traces: A row a trace: those of `LABELS` that the data have, then covariates.
        time_ms: Each trace's sample times, increasing.
        amplitude_uv: Each trace's samples, all finite.
        notes: What a reader of the results should know about the data.
    """

    traces: pd.DataFrame
    time_ms: tuple[Array, ...]
    amplitude_uv: tuple[Array, ...]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.traces)

    def __repr__(self) -> str:
        return f"<Waveforms: {len(self)} traces from {self.traces['subject'].nunique()} subjects>"

    @property
    def covariates(self) -> list[str]:
        """The names of the columns that describe a trace without identifying it."""
        return [name for name in self.traces if name not in LABELS]

    def select(self, keep: ArrayLike) -> "Waveforms":
        """The traces that a boolean mask or a list of positions picks."""
        positions = np.arange(len(self))[np.asarray(keep)]
        return Waveforms(
            self.traces.iloc[positions].reset_index(drop=True),
            tuple(self.time_ms[i] for i in positions),
            tuple(self.amplitude_uv[i] for i in positions),
            self.notes,
        )

    def batches(
        self, positions: Iterable[int] | None = None
    ) -> Iterator[tuple[list[int], Array, Array]]:
        """Traces of one length at a time: their positions, times and amplitudes, a row each."""
        by_length = defaultdict(list)
        for i in range(len(self)) if positions is None else positions:
            by_length[len(self.time_ms[i])].append(i)
        for length, members in by_length.items():
            for batch in map(list, batched(members, 1 + BATCH_SAMPLES // max(length, 1))):
                times, amplitudes = (
                    [part[i] for i in batch] for part in (self.time_ms, self.amplitude_uv)
                )
                yield batch, np.array(times), np.array(amplitudes)

    def fingerprint(self) -> str:
        """A hash of the samples, by which to tell whether two results came from the same data."""
        digest = hashlib.sha256()
        for values in (*self.time_ms, *self.amplitude_uv):
            digest.update(values.tobytes())
        return digest.hexdigest()

    def to_frame(self) -> pd.DataFrame:
        """The tidy table: a row a sample."""
        lengths = [len(time_ms) for time_ms in self.time_ms]
        rows = self.traces.iloc[np.repeat(np.arange(len(self)), lengths)].reset_index(drop=True)
        rows["time_ms"] = np.concatenate(self.time_ms)
        rows["amplitude_uv"] = np.concatenate(self.amplitude_uv)
        labels = [name for name in LABELS if name in rows]
        return rows[[*labels, "time_ms", "amplitude_uv", *self.covariates]]


def describe(labels: Mapping[Any, Any] | pd.Series) -> str:
    """Name a trace or a set of traces, as in "subject S01, right eye, flash 1.2"."""
    eyes = {"both": "both eyes", "right": "right eye", "left": "left eye"}
    return ", ".join(
        eyes[labels[name]] if name == "eye" else f"{name} {labels[name]}".removeprefix("group ")
        for name in LABELS
        if name in labels and pd.notna(labels[name])
    )


def split_by(table: pd.DataFrame, names: Sequence[str]) -> Iterator[tuple[Labels, pd.DataFrame]]:
    """The parts of a table that share those of the named labels that it has, in its own order."""
    present = [name for name in names if name in table]
    if not present:
        yield {}, table
        return
    for values, rows in table.groupby(present, dropna=False, sort=False):
        yield {n: v for n, v in zip(present, values, strict=True) if pd.notna(v)}, rows


def rows_with(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """The rows of a table that have these labels."""
    keep = np.ones(len(table), dtype=bool)
    for name, value in labels.items():
        keep &= (table[name] == value).to_numpy()
    return table[keep]
