"""A cohort's table of scores, and its directions: from a table, or from a recording a subject."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import circmean

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.jobs import Job
from bayes_erg.core.shipping import TravellingFile
from bayes_erg.core.waveforms import REFERENCE
from bayes_erg.gastric.directions.propagation import turned_to_duodenum, wave_directions
from bayes_erg.gastric.directions.reading import read_angles
from bayes_erg.io.recordings.sources import RecordingSource, header_of
from bayes_erg.io.recordings.tables import read_positions
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.labels import spellings
from bayes_erg.io.tabular.tables import Source, read_table, refuse_doubled_rows
from bayes_erg.results.provenance import fingerprint

type Recordings = str | os.PathLike[str] | Mapping[str, RecordingSource]

PROPAGATION_FACTS = ("sustained_share", "noise_share", "noise_share_max", "peak_shift_deg")


@dataclass(frozen=True)
class ArraySettings:
    """The settings of `wave_directions` that every subject's recording shares."""

    rate_hz: float | None
    band_hz: Sequence[float]
    window_s: Sequence[float] | None
    duodenum_deg: float | None


@dataclass(frozen=True)
class Directions:
    """A table of directions for each subject, and a hash of the data that they came from.

    Recordings also give `propagation`, a row a subject on how it compares with noise, and notes.
    """

    by_subject: list[pd.DataFrame]
    sha256: str
    propagation: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)


def read_scores(
    source: Source, score: str, features: Sequence[str], follow_up: str | None, controls: str | None
) -> pd.DataFrame:
    """A row a subject: `subject`, `is_control`, `score`, the features, and what else is known."""
    table = read_table(source, [score, *features, *filter(None, [follow_up])])
    named = table.subject_column
    rows = table.cells.index.to_series().astype(str)
    data = pd.DataFrame({"subject": table.names(named) if named else rows})
    if (twice := data["subject"].duplicated()).any():
        raise table.error(
            f"{data['subject'][twice].iloc[0]!r} has two rows. Keep one.", twice.idxmax()
        )
    data["is_control"] = False
    if "group" in table.cells or controls:
        data["group"] = table.names("group") if "group" in table.cells else ""
        is_named = data["group"].str.casefold() == str(controls).casefold()
        data["is_control"] = is_named if controls else data["group"].map(REFERENCE.match).notna()
        if controls and not is_named.any():
            raise table.error(f"no subject has the group {controls!r}.")
    for name, column in {"score": score, **{name: name for name in features}}.items():
        data[name] = table.numbers(column)
        if data[name].isna().any():
            raise table.error(
                f"{column!r} is blank. Fill it in, or remove the row.", data[name].isna().idxmax()
            )
    for name, key in {
        "follow_up": key_of(follow_up or "follow_up"),
        "duodenum_deg": "duodenum_deg",
    }.items():
        if key in table.cells:
            data[name] = table.numbers(key)
    return data.reset_index(drop=True)


def duodenum_of(data: pd.DataFrame, given: float | None) -> float | None:
    """The angle given, or else the circular mean of the cohort's, as in the paper."""
    if given is None and "duodenum_deg" in data and data["duodenum_deg"].notna().any():
        return float(circmean(data["duodenum_deg"].dropna(), 360))
    return given


def directions_in_table(
    source: Source, subjects: pd.Series, duodenum_deg: float | None
) -> Directions:
    """Each subject's rows of a table of `subject`, `angle_deg`, and any `block` and `count`."""
    table = read_table(source, ["angle_deg"])
    refuse_doubled_rows(table)
    rows = read_angles(table, "angle_deg", "degrees")
    if not (named := table.subject_column):
        raise table.error("it needs a column named subject.")
    by_subject = dict(list(rows.groupby(table.names(named))))
    own = _in_subjects_order(subjects, by_subject, table.name)
    sha256 = fingerprint(*own, np.array([len(part) for part in own]))
    if duodenum_deg is not None:
        own = [turned_to_duodenum(part, duodenum_deg)[1] for part in own]
    return Directions(own, sha256)


def directions_in_recordings(
    recordings: Recordings,
    subjects: pd.Series,
    positions: Source | None,
    settings: ArraySettings,
    rng: np.random.Generator,
    job: Job,
) -> Directions:
    """Each subject's sustained directions.

    A folder has a file named after each subject. A worker holds one recording at a time.
    """
    if settings.duodenum_deg is None or positions is None:
        raise InputError(
            "Recordings need --positions, and the duodenum's direction: give --duodenum, or a "
            "column duodenum_deg beside the scores."
        )
    places = read_positions(positions).reset_index()
    sources: Sequence[RecordingSource | TravellingFile]
    if isinstance(recordings, Mapping):
        sources = _in_subjects_order(subjects, recordings, "The recordings")
    else:
        files = sorted({header_of(path) for path in Path(recordings).glob("*") if path.is_file()})
        stems = pd.Series([path.stem for path in files], dtype=str)
        if len(twice := stems[stems.duplicated() & stems.isin(subjects)]):
            raise InputError(f"{recordings} has two files for {listing(twice)}. Keep one.")
        sources = _in_subjects_order(
            subjects, dict(zip(stems, map(TravellingFile, files), strict=True)), str(recordings)
        )

    def analyse(task: tuple[Any, int]) -> tuple[pd.DataFrame, Mapping[str, Any], str]:
        source, seed = task
        with (
            source.local()
            if isinstance(source, TravellingFile)
            else nullcontext(source) as recording
        ):
            result = wave_directions(recording, places, **vars(settings), seed=seed)
        return result.directions, result.summary, result.provenance["data_sha256"]

    with job.stage("Finding directions", len(sources)):
        found = job.map(
            analyse, zip(sources, rng.integers(2**31, size=len(sources)), strict=True), work=1
        )
    tables, summaries, hashes = zip(*found, strict=True)
    facts = pd.DataFrame(summaries)
    notes = [
        f"{name}: {' '.join(own)}"
        for name, own in zip(subjects, facts["notes"] + facts["warnings"], strict=True)
        if own
    ]
    sha256 = fingerprint(*map(str.encode, hashes))
    return Directions(list(tables), sha256, facts[list(PROPAGATION_FACTS)], notes)


def _in_subjects_order[T](subjects: pd.Series, present: Mapping[str, T], place: str) -> list[T]:
    names = spellings(subjects, present)
    if absent := [subject for subject in subjects if names[subject] not in present]:
        raise InputError(
            f"{place} has nothing for {listing(absent, 20)}. Add it, or remove the score."
        )
    return [present[names[subject]] for subject in subjects]
