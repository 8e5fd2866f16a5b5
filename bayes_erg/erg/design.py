"""Who is compared with whom: groups, visits, pairing and covariates, checked against the data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_erg.erg.settings import Settings
from bayes_erg.errors import InputError, listing
from bayes_erg.io.cells import key_of, parse_numbers
from bayes_erg.io.labels import REFERENCE
from bayes_erg.waveforms import LABELS, Array, Waveforms, describe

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


def make_design(waveforms: Waveforms, settings: Settings) -> Design:
    """Select and check the traces that the settings ask for."""
    for name, values in settings.only.items():
        column = _match("label", [name], [n for n in LABELS if n in waveforms.traces])[0]
        waveforms = _keep(waveforms, column, values)[0]
    if "group" not in waveforms.traces and not settings.groups:
        waveforms = replace(waveforms, traces=waveforms.traces.assign(group="all"))
    waveforms, groups = _keep(waveforms, "group", settings.groups)
    visits: tuple[str, ...] = ()
    if "visit" in waveforms.traces or settings.visits:
        waveforms, visits = _keep(waveforms, "visit", settings.visits)
    _check_size(waveforms.traces, groups, visits)
    _check_labels(waveforms.traces)

    # A fixed order makes results independent of the order of the rows.
    labels = [name for name in LABELS if name in waveforms.traces]
    waveforms = waveforms.select(waveforms.traces.sort_values(labels).index)
    paired = _is_paired(waveforms.traces, groups, settings.paired)
    if settings.paired is False:
        traces = waveforms.traces
        shared = traces.groupby("subject")["group"].transform("nunique") > 1
        subject = traces["subject"].mask(shared, traces["subject"] + " (" + traces["group"] + ")")
        waveforms = replace(waveforms, traces=traces.assign(subject=subject))
    adjusted = _match(
        "covariate", [_spelt_out(n, waveforms) for n in settings.covariates], waveforms.covariates
    )
    return Design(
        waveforms, groups, visits, paired, adjusted, _covariates(waveforms.traces, adjusted)
    )


def _match[T](kind: str, wanted: Iterable[object], present: Sequence[T]) -> tuple[T, ...]:
    """The data's own spelling of each wanted name."""
    exact = {str(value): value for value in present}
    loose = {_loosely(value): value for value in present}
    found = []
    for name in wanted:
        if str(name) not in exact and _loosely(name) not in loose:
            raise InputError(
                f"There is no {kind} {str(name)!r}. The data have {listing(present, 60) or 'none'}."
            )
        found.append(exact[str(name)] if str(name) in exact else loose[_loosely(name)])
    if len(set(found)) < len(found):
        raise InputError(f"A {kind} is named twice in {listing(found)}. Name each once.")
    return tuple(found)


def _loosely(name: object) -> object:
    try:
        return float(str(name))
    except ValueError:
        return str(name).strip().casefold()


def _spelt_out(covariate: str, waveforms: Waveforms) -> str:
    """Let `age` mean `age_years`."""
    key = key_of(covariate)
    with_unit = [name for name in waveforms.covariates if name.rpartition("_")[0] == key]
    return with_unit[0] if key not in waveforms.covariates and len(with_unit) == 1 else key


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
        values = tuple(sorted(present, key=_natural_order))
    else:
        values = _match(label, [wanted] if np.isscalar(wanted) else wanted, present)
    return waveforms.select(column.isin(values)), values


def _natural_order(name: str) -> tuple[bool, list[str]]:
    """Controls and baselines first; then alphabetical, with week 2 before week 10."""
    parts = re.findall(r"\d+|\D+", name.casefold())
    return not REFERENCE.match(name), [part.zfill(12) if part.isdigit() else part for part in parts]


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
                    f"The trace of {describe(traces[stray].iloc[0])} has no {name}. Fill it in."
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
