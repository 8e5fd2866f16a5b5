"""The one type that every reader returns and every ERG analysis takes."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing

type Labels = dict[str, Any]

BATCH_SAMPLES = 200_000

LABELS = ("subject", "group", "test", "channel", "visit", "eye", "flash", "repeat")
"""The columns that identify a trace. Any other column is a covariate."""

PANEL = ("test", "channel", "visit", "eye", "flash")
"""The labels that tell one panel of a result from another."""

REFERENCE = re.compile(r"control|ctrl|normal|healthy|wt|wild|placebo|vehicle|before|pre|base", re.I)
WAVES = {
    "a_wave": "a-wave",
    "b_wave": "b-wave",
    "c_wave": "c-wave",
    "phnr": "PhNR",
    "n35": "N35",
    "p50": "P50",
    "n95": "N95",
    "n1": "N1",
    "p1": "P1",
}
"""The waves that can have a cursor, and what they are called."""

CLEARED = -np.inf  # the time of a cursor that the user has cleared
UNALIGNED, POOLED = "unaligned", "pooled"
FLASH_TOLERANCE = 0.0051  # devices' flashes are rounded to two decimals


@dataclass(frozen=True, eq=False, repr=False)
class Waveforms:
    """Traces, each on its own time axis.

    Attributes
    ----------
    traces : DataFrame
        A row a trace: those of `LABELS` that the data have, then the covariates that outputs show.
    time_ms, amplitude_uv : tuple of arrays
        Each trace's sample times, increasing, and its samples, all finite.
    notes : tuple of str
        What a reader of the results should know about the data.
    withheld : DataFrame
        Each trace's other covariates. They reach no output unless they are asked for.
    origins : DataFrame
        For traces that were read: the `file` and its `part`; `flash_known`, whether time 0 is the
        stimulus; and `doubt`, which is `unaligned` if the visit may not be the same as other
        subjects', or `pooled` if what count as its repeats may be other visits.
    stored : DataFrame
        The cursors that each trace's device stored, in columns such as `a_wave_ms`.
    placed : DataFrame
        For each wave, the time of a cursor that overrules ours, or `CLEARED`. A cleared `response`
        says that there is none.
    corrections : DataFrame
        The rows of the sheet of corrections that was read, if any.
    inputs : tuple of Path
        The files that were read, which a result will never displace.
    """

    traces: pd.DataFrame
    time_ms: tuple[Array, ...]
    amplitude_uv: tuple[Array, ...]
    notes: tuple[str, ...] = ()
    withheld: pd.DataFrame = field(default_factory=pd.DataFrame)
    origins: pd.DataFrame = field(default_factory=pd.DataFrame)
    stored: pd.DataFrame = field(default_factory=pd.DataFrame)
    placed: pd.DataFrame = field(default_factory=pd.DataFrame)
    corrections: pd.DataFrame = field(default_factory=pd.DataFrame)
    inputs: tuple[Path, ...] = ()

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
        tables: dict[str, Any] = {
            name: table.iloc[positions].reset_index(drop=True)
            for name in ("traces", "withheld", "origins", "stored", "placed")
            if (table := getattr(self, name)).shape[1]
        }
        return replace(
            self,
            time_ms=tuple(self.time_ms[i] for i in positions),
            amplitude_uv=tuple(self.amplitude_uv[i] for i in positions),
            **tables,
        )

    def where(self, only: Mapping[str, Any]) -> "Waveforms":
        """The traces with these labels or days, as in ``{"flash": [0.48], "eye": ["left"]}``."""
        kept = self
        for name, wanted in only.items():
            (label,) = spelt("label", [name], [n for n in (*LABELS, "day") if n in self.traces])
            column, wanted = kept.traces[label], [wanted] if np.isscalar(wanted) else wanted
            kept = kept.select(column.isin(spelt(label, wanted, list(column.dropna().unique()))))
        return kept

    def covariate_named(self, name: str) -> str:
        """A covariate's own name, shown or withheld. `age` can mean `age_years`."""
        names = [*self.covariates, *self.withheld, *self.origins.filter(["file"])]
        key = re.sub(r"[\W_]+", "_", name.casefold()).strip("_")
        with_unit = [other for other in names if other.rpartition("_")[0] == key]
        loose = with_unit[0] if key not in names and len(with_unit) == 1 else key
        return spelt("covariate", [name if name in names else loose], list(dict.fromkeys(names)))[0]

    def showing(self, covariates: Sequence[str]) -> "Waveforms":
        """The same traces, with these withheld columns, or their `file`, among those shown."""
        names = [self.covariate_named(name) for name in np.atleast_1d(covariates).tolist()]
        shown = {
            name: (self.withheld if name in self.withheld else self.origins)[name]
            for name in names
            if name not in self.traces
        }
        withheld = self.withheld.drop(columns=names, errors="ignore")
        return replace(self, traces=self.traces.assign(**shown), withheld=withheld)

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


def in_words(labels: Mapping[Any, Any] | pd.Series) -> str:
    """Name a trace or a set of traces, as in "subject S01, right eye, flash 1.2"."""
    eyes = {"both": "both eyes"} | {eye: f"{eye} eye" for eye in ("right", "left", "either")}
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


def spelt[T](kind: str, wanted: Iterable[object], present: Sequence[T]) -> tuple[T, ...]:
    """The data's own spelling of each wanted name."""
    exact = {str(value): value for value in present}
    loose = {_loosely(value): value for value in present}
    found = []
    for name in wanted:
        key = _loosely(name)
        if kind == "flash" and isinstance(key, float) and key not in loose:
            near = (k for k in loose if isinstance(k, float) and abs(k - key) < FLASH_TOLERANCE)
            key = next(near, key)
        if str(name) not in exact and key not in loose:
            raise InputError(
                f"There is no {kind} {str(name)!r}. The data have {listing(present, 60) or 'none'}."
            )
        found.append(exact[str(name)] if str(name) in exact else loose[key])
    if len(set(found)) < len(found):
        raise InputError(f"A {kind} is named twice in {listing(found)}. Name each once.")
    return tuple(found)


def _loosely(name: object) -> object:
    try:
        return float(str(name).replace("−", "-"))
    except ValueError:
        return str(name).strip().casefold()


def natural_order(name: str) -> tuple[bool, list[str]]:
    """Controls and baselines first; then alphabetical, with week 2 before week 10."""
    parts = re.findall(r"\d+|\D+", name.casefold())
    return not REFERENCE.match(name), [part.zfill(12) if part.isdigit() else part for part in parts]
