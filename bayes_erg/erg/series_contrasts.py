"""A design's questions, asked of the parameters of flash series."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.design.cells import KEYS, make_cells
from bayes_erg.erg.design.contrasts import Contrast, Unasked, arms_of, implied_questions
from bayes_erg.erg.design.questions import ask
from bayes_erg.erg.design.study import MOST, Design
from bayes_erg.erg.measure_contrasts import measure_contrasts
from bayes_erg.erg.prepare.grids import Block
from bayes_erg.erg.settings import Settings
from bayes_erg.results.summaries import interval
from bayes_erg.stan.sampling import Draws

FEWEST_SHARED = 3
LEAST_OWN = 0.3  # of the variance between subjects, that their own flashes must account for

type Weighted = tuple[Labels, dict[str, float]]  # a question's labels, and each series' weight


def series_cells(
    traces: pd.DataFrame, design: Design
) -> tuple[pd.DataFrame, list[str], list[Weighted]]:
    """The traces, with a `group` for each group and visit; those groups; and the questions."""
    visits = design.visits if len(design.visits) > 1 else ()
    keys = list(
        zip(traces["group"], traces["visit"] if visits else [""] * len(traces), strict=True)
    )
    every = [(group, visit) for group in design.groups for visit in visits or [""]]
    names = {key: ", ".join(filter(None, key)) for key in every if key in set(keys)}
    if len(names) > MOST["groups"]:
        raise InputError(
            f"The limit is {MOST['groups']} series. Choose groups and visits with --only (only= in "
            f"Python), from {listing(names.values(), 60)}."
        )
    questions = [
        (
            {"contrast": name} | ({"visit": visit} if visit else {}),
            {names[key]: w for key, w in weights.items()},
        )
        for name, visit, weights in implied_questions(design.groups, visits)
        if weights.keys() <= names.keys()
    ]
    return traces.assign(group=[names[key] for key in keys]), list(names.values()), questions


def subject_contrasts(
    design: Design, traces: pd.DataFrame, values: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """The design's questions of each subject's own parameters, and why any were not asked.

    `values` has a column for each parameter, and is indexed by the `group` and `subject` of
    `traces`, as `series_cells` gives them.
    """
    own = traces[["group", "subject"]].join(values, ["group", "subject"], how="inner")
    own, rows = own[list(values)].reset_index(drop=True), own.index.to_numpy()
    labels = design.waveforms.traces.iloc[rows].filter(KEYS).reset_index(drop=True)
    numbers, nothing = own.fillna(0).to_numpy(), np.empty(0)
    block = Block(labels.assign(chosen=True, artefact=False), nothing, numbers, rows, own, nothing)
    answers = [a for cells in make_cells(design, [block], Settings()) for a in ask(design, cells)]
    table = measure_contrasts([a for a in answers if isinstance(a, Contrast)], 0.05)
    table = table.rename(columns={"measure": "parameter", "difference": "estimate"})
    reasons = [
        f"{a.name}{f' ({a.visit})' * bool(a.visit)} could not be asked: {a.reason}."
        for a in answers
        if isinstance(a, Unasked)
    ]
    return table.drop(columns=["subjects", "not_measurable"]), reasons


def unshrunk(own: Draws, rows: pd.Index) -> pd.DataFrame:
    """Each subject's parameters as its own flashes have them, for a regression on other terms.

    The posterior draws a subject towards its group, which would flatten any slope. A parameter
    that is mostly the group's is blank.
    """
    group, found = pd.factorize(rows.get_level_values("group"))[0], {}
    for name, draws in own.items():
        values, found[name] = draws.reshape(-1, len(rows)), np.empty(len(rows))
        for members in (group == g for g in np.unique(group)):
            away = values[:, members] - values[:, members].mean(axis=1, keepdims=True)
            kept = (away.mean(axis=0) ** 2).mean() / (away**2).mean()
            centre = values[:, members].mean()
            found[name][members] = centre + away.mean(axis=0) / kept if kept > LEAST_OWN else np.nan
    return pd.DataFrame(found, rows)


def series_contrasts(
    questions: Sequence[Weighted],
    typical: Draws,
    own: Draws,
    rows: pd.Index,
    rng: np.random.Generator,
) -> Iterator[tuple[Labels, dict[str, Any]]]:
    """Each question's posterior. `rows` has the group and subject of each of the `own` draws.

    Series with the same subjects are compared by the mean of those subjects' own differences.
    """
    table = rows.to_frame(index=False)
    members = {
        name: pd.Series(part.index, part["subject"])
        for name, part in table.groupby("group", sort=False)
    }
    of_groups, of_subjects = (
        np.stack([draws[name] for name in own], axis=-1) for draws in (typical, own)
    )
    for labels, weights in questions:
        if not weights.keys() <= members.keys():
            continue
        total = np.zeros_like(of_groups[:, :, 0])
        for arm in arms_of({name: set(members[name].index) for name in weights}):
            shared = pd.concat([members[name] for name in arm], axis=1, join="inner").to_numpy()
            if len(arm) == 1 or len(shared) < FEWEST_SHARED:
                total += sum(
                    weights[name] * of_groups[:, :, list(members).index(name)] for name in arm
                )
                continue
            changes = np.array([weights[name] for name in arm]) @ of_subjects[:, :, shared]
            error = changes.std(axis=2, ddof=1) / np.sqrt(len(shared))
            total += changes.mean(axis=2) + error * rng.standard_t(len(shared) - 1, error.shape)
        yield labels, {"parameter": list(own), **interval(total)}
