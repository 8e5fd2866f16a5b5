"""The groups side by side, at one stimulus, eye and visit: what is described and modelled."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing, located
from bayes_erg.core.waveforms import Labels, in_words
from bayes_erg.erg.design.cells import FEWEST_SUBJECTS, Cells, standardised, varies
from bayes_erg.erg.design.study import Design
from bayes_erg.models.robust import Regression, is_estimable


@dataclass(frozen=True)
class Panel:
    """A regression of subjects' curves on group and covariates.

    Attributes
    ----------
    role
        As for `Cells`.
    rows
        For each curve, its `subject`, `group`, and how many `eyes` and `traces` it averages.
    slopes
        The name of each of the regression's covariates, and its SD, which is its unit there.
    """

    labels: Labels
    role: str
    block: int
    time_ms: Array
    groups: tuple[str, ...]
    rows: pd.DataFrame
    problem: Regression
    slopes: dict[str, float]

    @property
    def modelled(self) -> bool:
        """A group that is too small for a model has a panel to itself, and is only described."""
        return min(self.problem.sizes) >= FEWEST_SUBJECTS


def make_panels(design: Design, cells: Cells) -> Iterator[Panel]:
    """For each visit, a panel of the groups that are large enough, and one for each other group."""
    for visit in design.visits or [""]:
        here = cells.rows[cells.rows["visit"] == visit]
        sizes = here.groupby("group")["subject"].nunique().reindex(design.groups).dropna()
        large = tuple(sizes.index[sizes >= FEWEST_SUBJECTS])
        for groups in filter(None, [large, *((g,) for g in sizes.index if g not in large)]):
            with located(in_words(cells.at(visit))):
                yield _panel(design, cells, visit, groups, here[here["group"].isin(groups)])


def _panel(
    design: Design, cells: Cells, visit: str, groups: tuple[str, ...], here: pd.DataFrame
) -> Panel:
    # A subject has several rows only if a formula's factor varies within it.
    keys = [pd.Categorical(here["group"], groups), here["subject"].to_numpy()]
    rows = here[["eyes", "traces"]].groupby(keys, observed=True).sum()
    rows = rows.rename_axis(["group", "subject"]).reset_index().astype({"group": str})
    curves, covariates = (
        pd.DataFrame(values[here.index]).groupby(keys, observed=True).mean().to_numpy()
        for values in (cells.curves, cells.covariates)
    )
    sizes = tuple(rows.groupby("group", sort=False).size().tolist())
    matrix = np.repeat(np.eye(len(groups)), sizes, axis=0)
    slopes = {}
    if min(sizes) >= FEWEST_SUBJECTS:
        matrix = np.column_stack([matrix, standardised(covariates)])
        spreads = pd.Series(covariates.std(axis=0), design.covariates.columns)
        slopes = spreads[varies(covariates)].to_dict()
        _check(Regression(curves, matrix, sizes), groups, design)
    problem = Regression(curves, matrix, sizes)
    return Panel(
        cells.at(visit), cells.role, cells.block, cells.time_ms, groups, rows, problem, slopes
    )


def _check(problem: Regression, groups: tuple[str, ...], design: Design) -> None:
    if not is_estimable(problem):
        raise InputError(
            f"The covariates {listing(design.adjusted)} cannot be told apart from the groups or "
            f"from each other with these {len(problem.curves)} subjects. Adjust for fewer."
        )
    for group, rows in zip(groups, problem.groups, strict=True):
        if np.ptp(problem.curves[rows], axis=0).max() <= 1e-9 * np.abs(problem.curves).max():
            raise InputError(f"The curves of {group} are all the same. Check for copies.")
