"""New studies of a pilot's design, drawn from its subjects, with an effect and without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.linalg import orth

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.erg.design.cells import Cells
from bayes_erg.erg.design.formula import term_columns
from bayes_erg.erg.design.questions import contrasts_of
from bayes_erg.erg.design.study import Design
from bayes_erg.erg.procedures.findings import Flips, verdicts

FEWEST_PILOT = 10
ARMS = ("reference", "affected")  # what a lone group becomes


@dataclass(frozen=True)
class Effect:
    """A change of size and of time, and a curve that is added. With none, it is the pilot's own."""

    percent: float
    delay_ms: float
    added: Callable[[Array], Array] | None

    def __bool__(self) -> bool:
        return bool(self.percent or self.delay_ms or self.added)


@dataclass(frozen=True)
class Pool:
    """The pilot's curves of one stimulus and eye. Every array has the rows of `cells`.

    Attributes
    ----------
    unaffected
        Each curve, moved to the reference's mean.
    change
        What the whole effect would add to that curve.
    exposure
        How much of the effect a row of this group, visit or term gets.
    own
        The pilot's own effect at that row, if no other is given.
    rows_of
        Each subject's rows.
    """

    cells: Cells
    unaffected: Array
    change: Array
    exposure: Array
    own: Array
    rows_of: dict[str, np.ndarray]

    @property
    def effect_uv(self) -> Array:
        """The mean effect where it is greatest, less where it is least."""
        most, least = self.own[self.exposure.argmax()], self.own[self.exposure.argmin()]
        return self.change.mean(axis=0) + (most - least) / (np.ptp(self.exposure) or 1)


@dataclass(frozen=True)
class Pilot:
    """What new studies are drawn from.

    Attributes
    ----------
    arms
        The subjects of each group, or set of paired groups, whose places new subjects take.
    layouts
        For each complete subject, a number that is shared by those with as many curves.
    """

    design: Design
    pools: list[Pool]
    arms: list[list[str]]
    layouts: pd.Series

    @classmethod
    def of(cls, design: Design, cells: Sequence[Cells], effect: Effect) -> "Pilot":
        """Without a formula, the first two groups are planned for; a lone one is taken twice."""
        asks_terms = bool(design.terms.products)
        pools = [_pool(design, each, effect) for each in cells]
        rows = pd.concat([each.rows for each in cells], keys=range(len(cells)), names=["cells"])
        counts = pd.crosstab(rows["subject"].to_numpy(), rows.index.get_level_values("cells"))
        layouts = counts.groupby(list(counts)).ngroup()
        places = rows["group"] + rows["level"].astype(str)
        kinds = places.groupby(rows["subject"].to_numpy()).agg(frozenset)
        # A subject who missed some of an arm's cells is no arm of its own.
        whole = kinds[[not any(kind < other for other in set(kinds)) for kind in kinds]]
        usual = layouts[whole.index].groupby(whole, sort=False).transform(lambda s: s.mode()[0])
        layouts = usual[usual == layouts[usual.index]]
        if len(layouts) < FEWEST_PILOT:
            raise InputError(
                f"The pilot has {len(layouts)} subjects with every eye, flash and visit, and needs "
                f"{FEWEST_PILOT}. Add subjects, or plan for fewer of those."
            )
        planned = rows["subject"][rows["group"].isin(design.groups[:2]) | asks_terms]
        members = whole[layouts.index.intersection(planned.unique().tolist())]
        arms = [list(arm.index) for _, arm in members.groupby(members, sort=False)]
        return cls(design, pools, arms * (1 + _is_lone(design)), layouts)

    @property
    def largest_size(self) -> int:
        """The most subjects in each arm for which none of the pilot's is used twice."""
        wanted = self.layouts[[arm[0] for arm in self.arms]].value_counts()
        return int((self.layouts.value_counts() // wanted).min())

    def claims(self, size: int, level: float, rng: np.random.Generator) -> list[bool]:
        """Whether a new study claims a difference without the effect, and with it."""
        places = np.concatenate([np.resize(rng.permutation(arm), size) for arm in self.arms])
        donors, wanted = places.astype(object), self.layouts[places].to_numpy()
        for layout in np.unique(wanted):
            alike = rng.permutation(self.layouts.index[self.layouts == layout])
            donors[wanted == layout] = rng.permutation(np.resize(alike, (wanted == layout).sum()))
        flips = Flips.of(np.arange(len(places)), level, rng)
        design = replace(self.design, groups=ARMS if _is_lone(self.design) else self._groups)
        without, affected = [], []
        for before, after in (self._drawn(pool, places, donors) for pool in self.pools):
            asked = contrasts_of(design, [before])
            without += asked
            affected += [contrast.about(after) for contrast in asked]
        p_values = (verdicts(asked, flips).values() for asked in (without, affected))
        return [min(own, default=1) <= level for own in p_values]

    @property
    def _groups(self) -> tuple[str, ...]:
        return self.design.groups if self.design.terms.products else self.design.groups[:2]

    def _drawn(self, pool: Pool, places: np.ndarray, donors: np.ndarray) -> tuple[Cells, Cells]:
        """Each donor's curves under the labels of a place: without the effect, and with it."""
        rows = [pool.rows_of.get(subject, np.empty(0, int)) for subject in places]
        at, subject = np.concatenate(rows), np.repeat(range(len(rows)), list(map(len, rows)))
        taken = np.concatenate([pool.rows_of.get(subject, np.empty(0, int)) for subject in donors])
        labels = pool.cells.rows.iloc[at].reset_index(drop=True).assign(subject=subject)
        exposure = pool.exposure[at]
        if _is_lone(self.design):
            exposure = 1.0 * (2 * subject >= len(places))
            labels["group"] = np.array(ARMS)[exposure.astype(int)]
        without = replace(
            pool.cells,
            rows=labels,
            curves=pool.unaffected[taken],
            covariates=np.empty((len(at), 0)),
            factors={k: v.iloc[at].reset_index(drop=True) for k, v in pool.cells.factors.items()},
        )
        effects = exposure[:, None] * pool.change[taken] + pool.own[at]
        return without, replace(without, curves=without.curves + effects)


def _is_lone(design: Design) -> bool:
    return len(design.groups) == 1 and len(design.visits) < 2 and not design.terms.products


def _pool(design: Design, cells: Cells, effect: Effect) -> Pool:
    rows, time_ms, terms = cells.rows, cells.time_ms, term_columns(design, cells)
    first = (rows["group"] == design.groups[0], rows["visit"] == (*design.visits, "")[0])
    places = pd.get_dummies(rows.groupby(["group", "visit", "level"]).ngroup())
    covariates = cells.covariates - cells.covariates.mean(axis=0)
    matrix = np.column_stack([places, terms, covariates]).astype(float)
    slopes, leverage = np.linalg.lstsq(matrix, cells.curves)[0], (orth(matrix) ** 2).sum(axis=1)
    spread = (cells.curves - matrix @ slopes) / np.sqrt((1 - leverage).clip(0.01))[:, None]
    means = matrix @ slopes - covariates @ slopes[len(slopes) - covariates.shape[1] :]
    if terms.size:
        exposure, reference = terms[:, -1], means.mean(axis=0)
    else:
        exposure = 1.0 * np.all([~own | own.all() for own in first], axis=0)
        reference = means[np.all(first, axis=0).argmax()]
    unaffected, own = reference + spread, means - reference
    change = np.zeros_like(own)
    if effect:
        # Both are interpolated, and each by half, so that only the delay sets them apart.
        spline = CubicSpline(time_ms, unaffected, axis=1)
        unaffected, later = (
            spline((time_ms + side * effect.delay_ms / 2).clip(*time_ms[[0, -1]]))
            for side in (1, -1)
        )
        added = effect.added(time_ms) if effect.added else 0
        change, own = later * (1 + effect.percent / 100) + added - unaffected, change
    elif _is_lone(design):
        raise InputError(
            "With one pilot group, give the effect to find: --percent, --delay or --effect."
        )
    if not 1e-6 < np.abs(change + own).max() < np.inf and cells.role == "main":
        raise InputError(
            f"The effect is zero or not finite between {time_ms[0]:g} and {time_ms[-1]:g} ms."
        )
    return Pool(cells, unaffected, change, exposure, own, rows.groupby("subject").indices)
