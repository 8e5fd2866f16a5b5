"""A question, as weights on each subject's cells and a contrast between subjects.

Cells that hold the same subjects are differenced within them, and others are compared between
them. So pairs, changes from baseline and their differences are all one operation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.design.cells import FEWEST_SUBJECTS, Cells, standardised
from bayes_erg.models.robust import Regression, is_estimable

type Weights = dict[tuple[str, str], float]  # by group and visit


@dataclass(frozen=True)
class Contrast:
    """One question, for one stimulus and eye.

    Attributes
    ----------
    within
        Weights that make each subject's curve, a row, from the rows of `cells`.
    reference
        Likewise, the curve of which a change of size is a percentage.
    problem, between
        The regression of the subjects' curves, and the contrast of its coefficients.
    """

    name: str
    visit: str
    cells: Cells
    subjects: np.ndarray
    within: sparse.csr_array
    reference: sparse.csr_array
    problem: Regression
    between: Array

    @property
    def labels(self) -> Labels:
        return {"contrast": self.name, **self.cells.at(self.visit)}

    @cached_property
    def usual(self) -> Array:
        """The mean of each subject's curves."""
        return averaging(self.within) @ self.cells.curves

    def about(self, cells: Cells) -> "Contrast":
        """The same question about other curves with the same labels."""
        problem = replace(self.problem, curves=self.within @ cells.curves)
        return replace(self, cells=cells, problem=problem)

    def left_out(self) -> set[str]:
        """The subjects who have some of its cells, but too few."""
        cells = list(zip(self.cells.rows["group"], self.cells.rows["visit"], strict=True))
        used = {cells[row] for row in self.within.indices}
        return set(self.cells.rows["subject"][[cell in used for cell in cells]]) - set(
            self.subjects
        )


@dataclass(frozen=True)
class Unasked:
    """A question that the data cannot answer."""

    name: str
    visit: str
    cells: Cells
    reason: str


def implied_questions(
    groups: Sequence[str], visits: Sequence[str]
) -> Iterator[tuple[str, str, Weights]]:
    """Each pair of groups at each visit; then changes from the first, and their differences."""
    for visit in visits or [""]:
        for a, b in combinations(groups, 2):
            yield f"{b} - {a}", visit, {(a, visit): -1, (b, visit): 1}
    for visit in visits[1:]:
        first, change = visits[0], f"{visit} - {visits[0]}"
        for a, b in combinations(groups, 2):
            yield (
                f"{b} - {a}",
                change,
                {(a, first): 1, (a, visit): -1, (b, first): -1, (b, visit): 1},
            )
        for group in groups:
            yield f"change in {group}", change, {(group, first): -1, (group, visit): 1}


def implied_contrasts(
    cells: Cells, groups: Sequence[str], visits: Sequence[str]
) -> Iterator[Contrast | Unasked]:
    """What a design asks when no formula is given."""
    members = {
        key: pd.Series(rows.index, rows["subject"])
        for key, rows in cells.rows.groupby(["group", "visit"])
    }
    for name, visit, weights in implied_questions(groups, visits):
        if absent := [key for key in weights if key not in members]:
            if cells.role == "main":
                yield Unasked(name, visit, cells, f"{_in_words(absent[:1])} has no recordings")
            continue
        arms = [
            pd.concat({key: members[key] for key in arm}, axis=1, join="inner")
            for arm in arms_of({key: set(members[key].index) for key in weights})
        ]
        if len(least := min(arms, key=len)) < FEWEST_SUBJECTS:
            count = f"{len(least)} subject{'s' * (len(least) != 1)}"
            have = "has" if least.shape[1] == 1 else "share"
            reason = f"{_in_words(list(least))} {have} {count}, and a test needs {FEWEST_SUBJECTS}"
            yield Unasked(name, visit, cells, reason)
            continue
        signs = np.array([weights[arm.columns[-1]] for arm in arms], dtype=float)
        own = [
            np.array([weights[key] for key in arm]) / sign
            for arm, sign in zip(arms, signs, strict=True)
        ]
        sizes = tuple(map(len, arms))
        yield asked(
            name,
            visit,
            cells,
            within=_spread(arms, own, len(cells.rows)),
            reference=_spread(arms, [np.eye(len(w))[0] for w in own], len(cells.rows)),
            terms=np.repeat(np.eye(len(arms)), sizes, axis=0),
            sizes=sizes,
            between=signs,
        )


def asked(
    name: str,
    visit: str,
    cells: Cells,
    *,
    within: sparse.csr_array,
    reference: sparse.csr_array,
    terms: Array,
    sizes: tuple[int, ...],
    between: Array,
) -> Contrast | Unasked:
    """A contrast, adjusted for the covariates, if it can be estimated."""
    covariates = standardised(reference @ cells.covariates)
    problem = Regression(within @ cells.curves, np.column_stack([terms, covariates]), sizes)
    if not is_estimable(problem):
        reason = f"its terms and covariates cannot be told apart with {len(terms)} subjects"
        return Unasked(name, visit, cells, reason)
    if np.ptp(problem.curves, axis=0).max() <= 1e-9 * np.abs(cells.curves).max():
        return Unasked(name, visit, cells, "it is the same in every subject, as copies would be")
    subjects = cells.rows["subject"].to_numpy()[within.indices[within.indptr[:-1]]]
    between = np.pad(between, (0, covariates.shape[1]))
    return Contrast(name, visit, cells, subjects, within, reference, problem, between)


def averaging(weights: sparse.csr_array) -> sparse.csr_array:
    """Equal weights, with a sum of 1, for the cells that each row uses."""
    used = (weights != 0).astype(float)
    return sparse.diags_array(1 / used.sum(axis=1)) @ used


def same_subjects(first: set[str], second: set[str]) -> bool:
    """Whether two cells are compared within subjects: half of the smaller is in the other."""
    return 2 * len(first & second) >= min(len(first), len(second))


def arms_of[K](members: dict[K, set[str]]) -> list[list[K]]:
    """The cells, gathered by the subjects that they hold."""
    linked = [[same_subjects(a, b) for a in members.values()] for b in members.values()]
    count, arm = connected_components(np.array(linked))
    return [[key for key, own in zip(members, arm, strict=True) if own == k] for k in range(count)]


def _spread(arms: Sequence[pd.DataFrame], weights: Sequence[Array], width: int) -> sparse.csr_array:
    """A row for each subject of each arm, with the arm's weights at that subject's cells."""
    blocks = [
        sparse.csr_array(
            (np.tile(own, len(arm)), arm.to_numpy().ravel(), np.arange(0, arm.size + 1, len(own))),
            shape=(len(arm), width),
        )
        for arm, own in zip(arms, weights, strict=True)
    ]
    return sparse.vstack(blocks, format="csr")


def _in_words(keys: Sequence[tuple[str, str]]) -> str:
    return " and ".join(f"{group} at {visit}" if visit else group for group, visit in keys)
