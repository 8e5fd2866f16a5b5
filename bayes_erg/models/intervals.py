"""Intervals for a contrast of one number a subject, with each subject's own variance."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.models.robust import Regression, plain_fit


class Interval(NamedTuple):
    """An estimate, its limits, and the p-value of no difference."""

    estimate: float
    lower: float
    upper: float
    p_value: float


@dataclass(frozen=True)
class Linear:
    """An estimate, and terms whose squares add up to its variance. For two groups it is Welch's."""

    estimate: float
    terms: Array
    freedom: float

    @classmethod
    def of(cls, problem: Regression, contrast: Array, values: Array) -> "Linear":
        """The contrast, when `values` take the place of the problem's curves."""
        fit = plain_fit(replace(problem, curves=values[:, None]))
        spare = (1 - fit.leverage).clip(0.01)
        effect = contrast @ fit.operator
        terms = effect * fit.residuals[:, 0] / np.sqrt(spare) + 1e-30
        return cls(float(effect @ values), terms, satterthwaite(problem, effect, terms**2, spare))

    def interval(self, level: float) -> Interval:
        """Student's interval."""
        error = float(np.linalg.norm(self.terms))
        reach = stdtrit(self.freedom, 1 - level / 2) * error
        p_value = 2 * stdtr(self.freedom, -abs(self.estimate) / error)
        return Interval(self.estimate, self.estimate - reach, self.estimate + reach, p_value)

    def percent_of(self, whole: "Linear", level: float) -> Interval | None:
        """Fieller's interval for a ratio, which exists only if `whole` is clearly above zero."""
        t2 = stdtrit(self.freedom, 1 - level / 2) ** 2
        a = whole.estimate**2 - t2 * whole.terms @ whole.terms
        b = self.estimate * whole.estimate - t2 * self.terms @ whole.terms
        c = self.estimate**2 - t2 * self.terms @ self.terms
        if a <= 0 or whole.estimate <= 0:
            return None
        root = np.sqrt(max(b**2 - a * c, 0))
        ratios = 100 * np.array([self.estimate / whole.estimate, (b - root) / a, (b + root) / a])
        return Interval(ratios[0], ratios[1], ratios[2], self.interval(level).p_value)


def satterthwaite(problem: Regression, effect: Array, variances: Array, spare: Array) -> float:
    """The degrees of freedom of a sum of subjects' variances.

    A group counts for fewer if the estimate rests on a few of its subjects, as a slope does.
    """
    squares = effect**2 + 1e-30 * np.abs(effect).max() ** 2
    inverse = sum(
        variances[g].sum() ** 2 * (squares[g] ** 2).sum() / squares[g].sum() ** 2 / spare[g].mean()
        for g in problem.groups
    )
    return max(1.0, float(variances.sum() ** 2 / inverse))
