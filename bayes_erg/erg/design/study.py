"""A study's subjects, groups, visits and covariates, checked against the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import Waveforms, spelt
from bayes_erg.erg.design.terms import Terms, check_covariate, read_terms
from bayes_erg.erg.prepare.selection import select, without_gaps
from bayes_erg.erg.settings import Settings

MOST = {"groups": 8, "visits": 12}
MOST_SUBJECTS = 20_000
SURELY_PAIRED = 0.75  # of two groups' identifiers are in both


@dataclass(frozen=True)
class Design:
    """The traces to compare, in a fixed order, and how they are related.

    Attributes
    ----------
    paired
        Whether any subject is in more than one group.
    covariates
        A row a trace, and a column for each number or level of those `adjusted` for.
    terms
        The formula's, if there is one.
    """

    waveforms: Waveforms
    groups: tuple[str, ...]
    visits: tuple[str, ...]
    paired: bool
    adjusted: tuple[str, ...]
    covariates: pd.DataFrame
    terms: Terms


def make_design(waveforms: Waveforms, settings: Settings) -> Design:
    """Select and check the traces that the settings ask for."""
    selection = select(waveforms, settings)
    groups, visits = selection.groups, selection.visits
    waveforms = without_gaps(selection.waveforms, settings.window_ms)
    _check_size(waveforms.traces, groups, visits)
    paired = _is_paired(waveforms.traces, settings.paired)
    if settings.paired is False:
        traces = waveforms.traces
        shared = traces.groupby("subject")["group"].transform("nunique") > 1
        subject = traces["subject"].mask(shared, traces["subject"] + " (" + traces["group"] + ")")
        waveforms = replace(waveforms, traces=traces.assign(subject=subject))
    waveforms, terms = read_terms(waveforms, settings.formula, {"group": groups, "visit": visits})
    waveforms = waveforms.showing(settings.covariates)
    adjusted = spelt(
        "covariate", map(waveforms.covariate_named, settings.covariates), waveforms.covariates
    )
    covariates = _covariates(waveforms.traces, adjusted)
    return Design(waveforms, groups, visits, paired, adjusted, covariates, terms)


def _check_size(traces: pd.DataFrame, groups: Sequence[str], visits: Sequence[str]) -> None:
    for kind, values in (("groups", groups), ("visits", visits)):
        if len(values) > MOST[kind]:
            raise InputError(
                f"There are {len(values)} {kind}, and the limit is {MOST[kind]}. Name those to "
                f"compare with --{kind} ({kind}= in Python), from {listing(values, 60)}."
            )
    if traces["subject"].nunique() > MOST_SUBJECTS:
        raise InputError(f"The limit is {MOST_SUBJECTS:,} subjects. Compare a sample of them.")


def _is_paired(traces: pd.DataFrame, paired: bool | None) -> bool:
    """Whether an identifier in two groups is one person. Each pair of groups is judged alone."""
    members = {group: set(ids) for group, ids in traces.groupby("group")["subject"]}
    shared = {
        (a, b): both for a, b in combinations(members, 2) if (both := members[a] & members[b])
    }
    if paired and not shared:
        raise InputError("The design was given as paired, but no subject is in two groups.")
    if paired is not None or not shared:
        return bool(paired)
    changes_sex = "sex" in traces and (traces.groupby("subject")["sex"].nunique() > 1).any()
    for (a, b), both in shared.items():
        if changes_sex or len(both) < SURELY_PAIRED * len(members[a] | members[b]):
            raise InputError(
                f"The subjects {listing(sorted(both))} are in more than one of {listing([a, b])}. "
                "If each is one person, give --paired (paired=True in Python). If the groups only "
                "reuse identifiers, give --no-paired (paired=False)."
            )
    return True


def _covariates(traces: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    for name in names:
        if traces[name].isna().any():
            subjects = traces["subject"][traces[name].isna()].unique()
            raise InputError(
                f"The covariate {name!r} is missing for {listing(subjects)}. Fill it in, or leave "
                "out those subjects or the covariate."
            )
        check_covariate(traces, name)
    if not names:
        return traces[[]]
    return pd.get_dummies(traces[list(names)], prefix_sep=": ", drop_first=True).astype(float)
