"""The one type that every reader returns and every ERG analysis takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[np.float64]

LABELS = ("subject", "group", "test", "channel", "visit", "eye", "flash", "repeat")
"""The columns that identify a trace. Any other column is a covariate."""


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
        eyes[labels[name]] if name == "eye" else f"{name} {labels[name]}"
        for name in LABELS
        if name in labels and pd.notna(labels[name])
    )
