"""A density of angles, by any method, with the number of its components chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_erg.core.errors import ConvergenceError
from bayes_erg.core.jobs import Job
from bayes_erg.models import von_mises
from bayes_erg.models.von_mises import Angles, Mixture
from bayes_erg.results.summaries import INTERVAL, pooled
from bayes_erg.stan.sampling import Diagnostics

TRIED = (1, 2, 3, 4)


@dataclass(frozen=True)
class Density:
    """A fitted density: the maximum, any posterior draws, and the BIC of each size tried.

    `passed_over` has the numbers of components whose BIC was better, but which did not converge.
    """

    best: Mixture
    draws: Mixture | None = None
    diagnostics: Diagnostics | None = None
    selection: pd.DataFrame | None = None
    passed_over: tuple[int, ...] = ()

    @property
    def warnings(self) -> list[str]:
        return [
            f"{k} components fit best, but their posterior did not converge. The "
            f"{len(self.best.weight)} shown may be too few or too many."
            for k in self.passed_over[:1]
        ]


def fit_density(
    angles: Angles, method: str, components: int | None, rng: np.random.Generator, job: Job
) -> Density:
    """Fit by any method. Left to choose, Stan takes the best BIC among fits that converge."""
    if method in ("dictionary", "published"):
        published = method == "published"
        counted = replace(angles, effective=float(angles.count.sum())) if published else angles
        return Density(
            von_mises.fit_dictionary(counted, von_mises.dictionary(published=published), rng)
        )
    binned, fits = angles.binned(3600), {}
    for k in [components] if components else TRIED:
        if fit := von_mises.fit_em(binned, k, rng, 1e-12 if method == "em" else 1e-6):
            fits[k] = fit
        # Evenly spaced modes can hide from one added component, but seldom from two.
        if fits and k >= 2 + _selection(binned, fits).set_index("components")["bic"].idxmin():
            break
    if not fits:
        raise ConvergenceError(
            f"The angles do not support {components} components: in every start one emptied or "
            "collapsed onto a point. Ask for fewer."
        )
    selection = _selection(binned, fits)
    ranked = selection.sort_values("bic")["components"].tolist()
    for rank, k in enumerate(ranked):
        chosen = selection.assign(chosen=selection["components"] == k)
        if method == "em":
            return Density(fits[k], selection=chosen)
        try:
            return Density(
                fits[k],
                *von_mises.sample_mixture(binned, fits[k], rng, job),
                chosen,
                tuple(ranked[:rank]),
            )
        except ConvergenceError as error:
            failure = error
    raise failure


def density_table(angles: Angles, density: Density, bins: int = 180) -> pd.DataFrame:
    """The histogram and the fitted density, per radian, with any pointwise 95% interval."""
    per_radian = bins / (2 * np.pi)
    observed = angles.histogram(bins) / angles.count.sum()
    table = {"angle_deg": np.arange(bins) * 360 / bins, "observed": observed * per_radian}
    if density.draws is None:
        return pd.DataFrame(table | {"density": density.best.masses(bins) * per_radian})
    draws = some_draws(density, 400).masses(bins) * per_radian
    lower, upper = np.quantile(draws, INTERVAL, axis=0)
    return pd.DataFrame(table | {"density": draws.mean(axis=0), "lower": lower, "upper": upper})


def some_draws(density: Density, count: int) -> Mixture:
    """This many draws along one axis; a fit with no posterior gives its one estimate."""
    if density.draws is None:
        return Mixture(density.best.point[None], density.best.weight[None])
    return Mixture(pooled(density.draws.point, count), pooled(density.draws.weight, count))


def _selection(angles: Angles, fits: dict[int, Mixture]) -> pd.DataFrame:
    sizes: Sequence[int] = list(fits)
    heights = np.array(
        [angles.discounted @ fit.log_density(angles.vectors) for fit in fits.values()]
    )
    bic = (3 * np.array(sizes) - 1) * np.log(angles.effective) - 2 * heights
    return pd.DataFrame({"components": sizes, "log_likelihood": heights, "bic": bic})
