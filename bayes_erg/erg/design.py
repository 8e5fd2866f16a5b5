"""Who is compared with whom: groups, visits, pairing and covariates, checked against the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import (
    LABELS,
    POOLED,
    UNALIGNED,
    Waveforms,
    in_words,
    natural_order,
    spelt,
)
from bayes_erg.erg.measures.shapes import gaps_in
from bayes_erg.erg.settings import Settings
from bayes_erg.io.tabular.cells import parse_numbers

MOST_GROUPS = 8
MOST_SUBJECTS = 20_000


@dataclass(frozen=True)
class Design:
    """The traces to compare, in a fixed order, and how they are related.

    `covariates` has a row a trace and a column for each number or level adjusted for.
    """

    waveforms: Waveforms
    groups: tuple[str, ...]
    visits: tuple[str, ...]
    paired: bool
    adjusted: tuple[str, ...]
    covariates: Array


@dataclass(frozen=True)
class Selection:
    """The traces that the settings ask for, in a fixed order, with their groups and visits."""

    waveforms: Waveforms
    groups: tuple[str, ...]
    visits: tuple[str, ...]


def select(waveforms: Waveforms, settings: Settings) -> Selection:
    """Keep the chosen groups and visits, and check their labels."""
    waveforms = waveforms.where(settings.only)
    if "group" not in waveforms.traces and not settings.groups:
        waveforms = replace(waveforms, traces=waveforms.traces.assign(group="all"))
    waveforms, groups = _keep(waveforms, "group", settings.groups)
    visits: tuple[str, ...] = ()
    if "visit" in waveforms.traces or settings.visits:
        waveforms, visits = _keep(waveforms, "visit", settings.visits)
    _check_visits(waveforms, visits, chosen=bool(settings.visits) or "visit" in settings.only)
    _check_labels(waveforms.traces)
    # A fixed order makes results independent of the order of the rows.
    labels = [name for name in LABELS if name in waveforms.traces]
    return Selection(waveforms.select(waveforms.traces.sort_values(labels).index), groups, visits)


def make_design(waveforms: Waveforms, settings: Settings) -> Design:
    """Select and check the traces that the settings ask for."""
    selection = select(waveforms, settings)
    groups, visits = selection.groups, selection.visits
    waveforms = _without_gaps(selection.waveforms, settings.window_ms)
    _check_size(waveforms.traces, groups, visits)
    paired = _is_paired(waveforms.traces, groups, settings.paired)
    if settings.paired is False:
        traces = waveforms.traces
        shared = traces.groupby("subject")["group"].transform("nunique") > 1
        subject = traces["subject"].mask(shared, traces["subject"] + " (" + traces["group"] + ")")
        waveforms = replace(waveforms, traces=traces.assign(subject=subject))
    waveforms = waveforms.showing(settings.covariates)
    adjusted = spelt(
        "covariate", map(waveforms.covariate_named, settings.covariates), waveforms.covariates
    )
    return Design(
        waveforms, groups, visits, paired, adjusted, _covariates(waveforms.traces, adjusted)
    )


def _keep(
    waveforms: Waveforms, label: str, wanted: Iterable[object] | None
) -> tuple[Waveforms, tuple[str, ...]]:
    """The traces with the wanted values of a label, and those values in order."""
    column = waveforms.traces.get(label, pd.Series(index=waveforms.traces.index, dtype=str))
    if column.isna().any() and (wanted is None or label == "group"):
        subjects = waveforms.traces["subject"][column.isna()].unique()
        raise InputError(
            f"These subjects have traces with no {label}: {listing(subjects)}. Fill it in."
        )
    present = list(column.dropna().unique())
    if wanted is None:
        values = tuple(sorted(present, key=natural_order))
        if label == "visit" and "day" in waveforms.traces:
            days = waveforms.traces["day"].groupby(column).median()
            values = values if days.isna().any() else tuple(sorted(values, key=days.__getitem__))
    else:
        values = spelt(label, [wanted] if np.isscalar(wanted) else wanted, present)
    return waveforms.select(column.isin(values)), values


def _check_visits(waveforms: Waveforms, visits: Sequence[str], *, chosen: bool) -> None:
    """Refuse to pool sessions that may not be the same visit, unless the user chose them by day."""
    doubts = waveforms.origins.get("doubt", pd.Series("", waveforms.traces.index))
    remedy = "Name each file's visit in a labels sheet (--labels), which `bayes-erg inspect` starts"
    if len(subjects := waveforms.traces["subject"][doubts == POOLED].unique()):
        raise InputError(
            f"The subjects {listing(subjects, 30)} have one stimulus in different folders or on "
            f"different days, with nothing to say whether these are visits. {remedy}, "
            "or number its repeat there."
        )
    subjects = waveforms.traces["subject"][doubts == UNALIGNED].unique()
    if len(subjects) and len(visits) > 1 and not chosen:
        raise InputError(
            f"The dates do not settle which sessions of {listing(subjects, 30)} are the same "
            f"visit. {remedy}; or choose with --visits from {listing(visits, 30)}."
        )


def _without_gaps(waveforms: Waveforms, window_ms: Sequence[float] | None) -> Waveforms:
    """Leave out a trace whose curve would have to be guessed across missing samples."""
    first, last = window_ms or (-np.inf, np.inf)
    gapped = np.zeros(len(waveforms), dtype=bool)
    for batch, time_ms, _ in waveforms.batches():
        inside = (time_ms[:, 1:] > first) & (time_ms[:, :-1] < last)
        gapped[batch] = (gaps_in(time_ms) & inside).any(axis=1)
    if not gapped.any():
        return waveforms
    names = "; ".join(in_words(row) for _, row in waveforms.traces[gapped].iterrows())
    if gapped.all():
        raise InputError("Every trace has a gap in its samples. Choose a --window that has none.")
    note = f"Left out, because too many samples in a row are missing: {names}."
    return replace(waveforms.select(~gapped), notes=(*waveforms.notes, note))


def _check_size(traces: pd.DataFrame, groups: Sequence[str], visits: Sequence[str]) -> None:
    for kind, values in (("groups", groups), ("visits", visits)):
        if len(values) > MOST_GROUPS:
            raise InputError(
                f"There are {len(values)} {kind}, and the limit is {MOST_GROUPS}. Name those to "
                f"compare with --{kind} ({kind}= in Python), from {listing(values, 60)}."
            )
    if traces["subject"].nunique() > MOST_SUBJECTS:
        raise InputError(f"The limit is {MOST_SUBJECTS:,} subjects. Compare a sample of them.")


def _check_labels(traces: pd.DataFrame) -> None:
    """A label may be blank only for a whole test, as the flash is for a pattern ERG."""
    test = traces.get("test", pd.Series("", index=traces.index))
    for name in ("test", "channel", "eye", "flash"):
        if name in traces:
            blank = traces[name].isna()
            stray = blank if name == "test" else blank & ~blank.groupby(test).transform("all")
            if stray.any():
                raise InputError(
                    f"The trace of {in_words(traces[stray].iloc[0])} has no {name}. Fill it in."
                )


def _is_paired(traces: pd.DataFrame, groups: Sequence[str], paired: bool | None) -> bool:
    by_subject = traces.groupby("subject")
    shared = by_subject["group"].nunique() > 1
    if paired and not shared.any():
        raise InputError("The design was given as paired, but no subject is in two groups.")
    if paired is not None or not shared.any():
        return bool(paired)
    changes_sex = "sex" in traces and (by_subject["sex"].nunique() > 1).any()
    if shared.mean() >= 0.75 and not changes_sex:
        return True
    raise InputError(
        f"The subjects {listing(shared.index[shared])} are in more than one of {listing(groups)}. "
        "If each is one person, give --paired (paired=True in Python). If the groups only reuse "
        "identifiers, give --no-paired (paired=False)."
    )


def _covariates(traces: pd.DataFrame, names: Sequence[str]) -> Array:
    for name in names:
        if traces[name].isna().any():
            subjects = traces["subject"][traces[name].isna()].unique()
            raise InputError(
                f"The covariate {name!r} is missing for {listing(subjects)}. Fill it in, or leave "
                "out those subjects or the covariate."
            )
        if pd.api.types.is_numeric_dtype(traces[name]):
            continue
        words = parse_numbers(traces[name])[1]
        if words.mean() < 0.5:
            raise InputError(
                f"The covariate {name!r} is mostly numbers, but is "
                f"{listing(traces[name][words].unique())} for "
                f"{listing(traces['subject'][words].unique())}. Write a number there."
            )
        if traces[name].nunique() > 12:
            raise InputError(
                f"The covariate {name!r} is text with {traces[name].nunique()} levels, such as "
                f"{listing(traces[name].unique(), 4)}. Make it all numbers, or merge levels."
            )
    if not names:
        return np.empty((len(traces), 0))
    return pd.get_dummies(traces[list(names)], drop_first=True).to_numpy(float)
