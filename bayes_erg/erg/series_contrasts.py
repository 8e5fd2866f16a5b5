"""A design's questions, asked of the parameters of flash series."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.design.contrasts import arms_of, implied_questions
from bayes_erg.erg.design.study import MOST, Design
from bayes_erg.results.summaries import interval
from bayes_erg.stan.sampling import Draws

FEWEST_SHARED = 3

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
