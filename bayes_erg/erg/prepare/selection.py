"""Choose the traces to analyse, and check their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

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


def without_gaps(waveforms: Waveforms, window_ms: Sequence[float] | None) -> Waveforms:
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
