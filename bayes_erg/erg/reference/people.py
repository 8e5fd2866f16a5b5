"""Recordings gathered by session, which is one person at one visit, and by stimulus and eye."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels, split_by
from bayes_erg.erg.prepare.grids import STIMULUS, Block

EYES = ("right", "left")


@dataclass(frozen=True)
class Sessions:
    """A row for each subject and visit, with its covariates; and the row of each trace."""

    rows: pd.DataFrame
    of_trace: np.ndarray

    @classmethod
    def of(
        cls, traces: pd.DataFrame, visits: Sequence[str], covariates: pd.DataFrame
    ) -> "Sessions":
        """A subject's visits are in order, and a number is the mean of its traces'."""
        keys = traces[["subject"]]
        if visits:
            keys = keys.assign(visit=pd.Categorical(traces["visit"], visits))
        columns = traces[["group"]].join(covariates)
        grouped = keys.join(columns).groupby(list(keys), observed=True)
        how = {
            n: "mean" if pd.api.types.is_numeric_dtype(c) else "first" for n, c in columns.items()
        }
        rows = grouped.agg(how).reset_index().astype(dict.fromkeys(keys, str))
        return cls(rows, grouped.ngroup().to_numpy())

    def pairs(self, later: int) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each subject who has several, and their second (1) or last (-1)."""
        own = [rows for rows in self.rows.groupby("subject").indices.values() if len(rows) > 1]
        first, second = (np.array([rows[k] for rows in own], int) for k in (0, later))
        return first, second


@dataclass(frozen=True)
class Responses:
    """One stimulus's traces. `values` has each one's curve, and then its `measures`."""

    labels: Labels
    time_ms: Array
    measures: list[str]
    values: Array
    place: np.ndarray  # twice each trace's session, plus 1 for a left eye
    sessions: int

    @classmethod
    def of(
        cls,
        labels: Labels,
        time_ms: Array,
        traces: pd.DataFrame,
        curves: Array,
        measures: pd.DataFrame,
        sessions: Sessions,
    ) -> "Responses":
        """`traces` is indexed by the traces' positions among those of `sessions`."""
        is_left = traces["eye"].eq("left").to_numpy(bool) if "eye" in traces else 0
        place = 2 * sessions.of_trace[traces.index] + is_left
        values = np.column_stack([curves, measures.to_numpy(float)])
        return cls(labels, time_ms, list(measures), values, place, len(sessions.rows))

    @property
    def counts(self) -> np.ndarray:
        """Traces, shaped (session, eye)."""
        return np.bincount(self.place, minlength=2 * self.sessions).reshape(-1, 2)

    @property
    def repeats(self) -> np.ndarray:
        """In each session, those of the recorded eye that has fewer."""
        return np.where(self.counts.all(axis=1), self.counts.min(axis=1), self.counts.max(axis=1))

    def by_eye(self, repeats: slice = slice(None)) -> Array:
        """The means of these repeats, shaped (session, eye, value), with NaN for none."""
        number = pd.Series(self.place).groupby(self.place).cumcount().to_numpy()
        kept = np.isin(number, np.arange(number.max() + 1)[repeats])
        means = pd.DataFrame(self.values[kept]).groupby(self.place[kept]).mean()
        return means.reindex(range(2 * self.sessions)).to_numpy().reshape(self.sessions, 2, -1)


def responses_in(blocks: Sequence[Block], sessions: Sessions) -> Iterator[Responses]:
    """Each stimulus's traces that were not set aside."""
    for block in blocks:
        usable = block.traces[block.traces["chosen"] & ~block.traces["artefact"]]
        order = [name for name in STIMULUS if name in usable]
        for labels, traces in split_by(usable.sort_values(order, kind="stable"), STIMULUS):
            own, measures = (
                traces.set_axis(block.rows[traces.index]),
                block.measures.loc[traces.index],
            )
            curves = block.curves[traces.index]
            yield Responses.of(
                labels, block.time_ms, own, curves, measures.dropna(axis=1, how="all"), sessions
            )
