"""What the samplers share: a Student proposal, sampling on until convergence, and the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.convergence import convergence
from bayes_erg.core.errors import ConvergenceError

DF = 5
WARY_DF = 2  # for draws that may lack a tail, because the filter was noisy there
ESS_MIN = 400
EXTENSIONS = 20


@dataclass(frozen=True)
class Student:
    """A multivariate t, for points along the last axis."""

    mean: Array
    factor: Array
    df: float

    @classmethod
    def of(cls, points: Array, weight: Array | None = None, df: float = DF) -> "Student":
        """With the mean of these points as its centre, and their covariance as its scale."""
        covariance = np.atleast_2d(np.cov(points.T, aweights=weight, ddof=0))
        covariance += np.diag(1e-6 * covariance.diagonal() + 1e-20)
        return cls(np.average(points, axis=0, weights=weight), np.linalg.cholesky(covariance), df)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.factor)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return self.mean + student_noise((*shape, len(self.mean)), rng, self.df) @ self.factor.T

    def log_density(self, points: Array) -> Array:
        """Up to a constant."""
        squares = (((points - self.mean) @ self._inverse.T) ** 2).sum(axis=-1)
        return -(self.df + len(self.mean)) / 2 * np.log1p(squares / self.df)


def student_noise(shape: tuple[int, ...], rng: np.random.Generator, df: float = DF) -> Array:
    """Standard multivariate t vectors along the last axis."""
    return rng.standard_normal(shape) * np.sqrt(df / rng.chisquare(df, (*shape[:-1], 1)))


def until_converged(
    more: Callable[[], Array], advice: str, is_spoilt: Callable[[Array], bool] = lambda _: False
) -> tuple[Array, dict[str, float]]:
    """Join runs shaped (chain, draw, ...) until they have converged or are spoilt, or refuse."""
    runs = []
    for _ in range(EXTENSIONS):
        runs.append(more())
        draws = np.concatenate(runs, axis=1)
        if (reached := convergence([draws])).holds(ESS_MIN) | is_spoilt(draws):
            return draws, reached._asdict()
    raise ConvergenceError(
        f"The chains did not converge ({reached}), so no result is given. {advice}"
    )


def as_tree(draws: Mapping[str, Array], **facts: Any) -> xr.DataTree:
    """An ArviZ tree, whose `posterior` has the facts of the run as attributes."""
    arrays = {name: (("chain", "draw", f"{name}_dim")[: v.ndim], v) for name, v in draws.items()}
    posterior = xr.Dataset(arrays, attrs=facts)
    numbered = {name: np.arange(size) for name, size in posterior.sizes.items()}
    return xr.DataTree.from_dict({"posterior": posterior.assign_coords(numbered)})
