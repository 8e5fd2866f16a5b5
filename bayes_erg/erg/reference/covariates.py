"""The covariates of a reference: how they enter its regressions, and how far they reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing


@dataclass(frozen=True)
class Covariate:
    """A number with its centre, spread and reach; or else a factor with its `levels`."""

    name: str
    centre: float = 0
    sd: float = 1
    lowest: float = 0
    highest: float = 0
    levels: Sequence[str] = ()

    @classmethod
    def of(cls, column: pd.Series) -> "Covariate":
        """The reach is rounded outwards, so that it is nobody's own value."""
        if not pd.api.types.is_numeric_dtype(column):
            return cls(str(column.name), levels=sorted(column.unique()))
        step = 10 ** np.floor(np.log10(np.ptp(column.to_numpy(float)) / 5 or 1))
        step = min(step, 1) if "age" in str(column.name) else step
        reach = (np.floor(column.min() / step) * step, np.ceil(column.max() / step) * step)
        return cls(str(column.name), column.mean(), column.std(), *np.round(reach, 9).tolist())

    def columns(self, values: pd.Series) -> Array:
        if self.levels:
            return 1.0 * (values.to_numpy(object)[:, None] == np.array(self.levels[1:], object))
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
        standard = np.nan_to_num(numbers - self.centre)[:, None] / (self.sd or 1)
        return standard if self.lowest < self.highest and self.sd > 1e-12 else standard[:, :0]

    def doubts(self, values: pd.Series) -> pd.Series:
        """For each value, why the reference does not hold for it, or else nothing."""
        if self.levels:
            outside, has = ~values.isin(self.levels), f"only {listing(self.levels)}"
        else:
            outside = ~pd.to_numeric(values, errors="coerce").between(self.lowest, self.highest)
            has = f"only {self.lowest:g} to {self.highest:g}"
        words = pd.Series(f"the reference has {has} for {self.name}", values.index)
        return words.mask(values.isna(), f"{self.name} is missing").where(outside)


def design_of(covariates: Sequence[Covariate], rows: pd.DataFrame) -> Array:
    """Ones, and then each covariate's columns."""
    return np.column_stack([np.ones(len(rows)), *(c.columns(rows[c.name]) for c in covariates)])


def doubts_of(covariates: Sequence[Covariate], rows: pd.DataFrame) -> pd.Series:
    """For each row, the first reason why the reference does not hold for it."""
    doubts = pd.Series(np.nan, rows.index, str)
    for covariate in covariates:
        doubts = doubts.fillna(covariate.doubts(rows[covariate.name]))
    return doubts


def grid_of(covariates: Sequence[Covariate], steps: int) -> pd.DataFrame:
    """Rows along the first number, for every set of levels. Other numbers are at their centres."""
    first = next((c for c in covariates if not c.levels and c.sd), None)
    values: list[Sequence[object]] = [
        np.linspace(c.lowest, c.highest, steps).tolist() if c is first else c.levels or [c.centre]
        for c in covariates
    ]
    return pd.DataFrame(list(product(*values)), columns=[c.name for c in covariates])


def fewest_people(design: Array, level: float) -> int:
    """A new person must be able to rank in the outer `level`, with one more for each term."""
    return int(np.ceil(1 / level - 1e-9)) - 1 + design.shape[1]


def check_design(covariates: Sequence[Covariate], design: Array) -> None:
    """Refuse covariates that follow from one another."""
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError(
            f"The covariates {listing(c.name for c in covariates)} cannot be told apart in these "
            "people. Give fewer."
        )
