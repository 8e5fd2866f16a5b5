"""Mixtures of von Mises distributions, for any circular data."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayes_erg.core.errors import ConvergenceError, InputError, check_choice
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, paths_in, read_table, refuse_doubled_rows
from bayes_erg.models import von_mises
from bayes_erg.models.von_mises import Angles, Mixture
from bayes_erg.results.kinds import AngleMixture
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.results.summaries import INTERVAL, pooled, records
from bayes_erg.stan.sampling import Diagnostics, sampling

METHODS = ("bayes", "em", "dictionary", "published")
MOST_COMPONENTS = 8
TRIED = (1, 2, 3, 4)


@dataclass(frozen=True)
class Density:
    """A fitted density: the maximum, any posterior draws, and the BIC of each size tried."""

    best: Mixture
    draws: Mixture | None = None
    diagnostics: Diagnostics | None = None
    selection: pd.DataFrame | None = None


def fit_angles(
    data: Source | ArrayLike,
    column: str = "angle",
    *,
    unit: str,
    components: int | None = None,
    method: str = "bayes",
    block: str | None = None,
    count: str | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> AngleMixture:
    """Describe angles as a mixture of von Mises distributions, the circle's bell curves.

    Parameters
    ----------
    data : array, path or DataFrame
        The angles, or a table that holds them.
    column : str
        The table's column of angles. Blank cells are left out.
    unit : {"degrees", "radians"}
        The unit of the angles. The results are always in degrees.
    components : int, optional
        How many components to fit, up to 8. By default BIC chooses from 1 to 4.
    method : {"bayes", "em", "dictionary", "published"}
        "bayes" samples the posterior in Stan, and "em" stops at the maximum likelihood.
        "dictionary" fits only the weights of fixed shapes. "published" uses the paper's own
        shapes, and takes every angle to be independent.
    block : str, optional
        A column whose groups hold angles that may be dependent, such as a minute of recording.
        Such angles count for less. By default the column `block`, if there is one.
    count : str, optional
        A column of how many angles each row stands for. By default `count`, if there is one.
    seed : int, optional
        Makes the result repeatable. By default a new one is drawn, and recorded in the result.
    cores : int, optional
        How many processor cores to use; by default all.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    AngleMixture
        Its `components` has each component's mean direction, concentration and weight.

    Examples
    --------
    >>> import numpy as np
    >>> import bayes_erg
    >>> rng = np.random.default_rng(1)
    >>> angles = np.r_[rng.vonmises(1, 8, 700), rng.vonmises(3, 8, 300)]
    >>> fit = bayes_erg.fit_angles(angles, unit="radians", method="em", seed=1, progress=False)
    >>> fit.components.round({"mean_deg": 0, "kappa": 0, "weight": 1})
       component  mean_deg  kappa  weight
    0          1      58.0    8.0     0.7
    1          2     173.0    9.0     0.3
    """
    check_choice("method", method, METHODS)
    if components is not None and not (
        1 <= components <= MOST_COMPONENTS and method in METHODS[:2]
    ):
        raise InputError(
            f"Ask for 1 to {MOST_COMPONENTS} components; a dictionary chooses its own."
        )
    needed = [column, *filter(None, [block, count])]
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        refuse_doubled_rows(table := read_table(data, needed))
    else:
        table = read_table(pd.DataFrame({column: np.ravel(data)}), needed)
    rows = read_angles(table, column, unit, block, count)
    angles, seed = angles_of(rows), seed_or_new(seed)
    with (
        Job(cores=cores, progress=progress) as job,
        sampling([von_mises.PLAN] * (method == "bayes"), job),
    ):
        density = fit_density(angles, method, components, np.random.default_rng(seed), job)

    tables = {"components": _components(density), "density": density_table(angles, density)}
    tree = xr.DataTree()
    if density.selection is not None:
        tables["selection"] = density.selection
    if density.draws and density.diagnostics:
        tables["diagnostics"] = pd.DataFrame([asdict(density.diagnostics)])
        values = {
            n: (("chain", "draw", "component"), v)
            for n, v in _mean_kappa_weight(density.draws, density.best).items()
        }
        posterior = xr.Dataset(values, {"component": tables["components"]["component"].to_numpy()})
        tree["posterior"] = posterior.assign_coords(chain=posterior.chain, draw=posterior.draw)
    blank = len(table.cells) - len(rows)
    summary = {
        "method": method,
        "components": records(tables["components"]),
        "log_likelihood": float(angles.count @ density.best.log_density(angles.vectors)),
        "angles": float(angles.count.sum()),
        "effective_angles": angles.effective,
        "warnings": [],
        "notes": [f"Rows with no angle were left out: {blank}."] if blank else [],
    }
    settings = {"column": column, "unit": unit, "components": components, "method": method}
    made = provenance(settings | {"block": block, "count": count}, fingerprint(rows), seed=seed)
    return AngleMixture("angles", tables, tree, summary, made, paths_in(data))


def read_angles(
    table: Table, column: str, unit: str, block: str | None = None, count: str | None = None
) -> pd.DataFrame:
    """The `angle_deg`, `count` and any `block` of the rows that have an angle."""
    check_choice("unit", unit, ("degrees", "radians"))
    values = table.numbers(column)
    block, count = (
        name or (usual if usual in table.cells else None)
        for name, usual in ((block, "block"), (count, "count"))
    )
    rows = pd.DataFrame(
        {"angle_deg": values if unit == "degrees" else np.degrees(values)}, table.cells.index
    )
    rows["count"] = table.numbers(count) if count else 1.0
    if block:
        rows["block"] = table.names(block)
    if not (rows["count"] >= 0).all():
        raise table.error(f"{count!r} must be 0 or more.", (rows["count"] >= 0).idxmin())
    rows = rows[rows["angle_deg"].notna() & (rows["count"] > 0)]
    if rows["count"].sum() < 2:
        raise table.error(f"{column!r} has under two angles.")
    largest = np.nanmax(np.abs(values))
    if unit == "radians" and largest > 2 * np.pi + 0.01:
        raise table.error(
            f"{column!r} reaches {largest:g}, over one turn in radians. If these are degrees, give "
            "--unit degrees; if not, reduce them to one turn."
        )
    if (
        unit == "degrees"
        and largest < 2 * np.pi + 0.01
        and rows["angle_deg"].std() > 0.5
        and len(rows) >= 10
    ):
        raise table.error(
            f"{column!r} stays within 2π, as radians do. If so, give --unit radians; if these "
            "really are degrees, add 360 to them."
        )
    return rows


def angles_of(rows: pd.DataFrame) -> Angles:
    """The angles of such rows, with their dependence measured."""
    block = pd.factorize(rows["block"])[0] if "block" in rows else None
    if block is not None and block.max() < 1:
        raise InputError("All the angles are in one block, so their dependence is unknown.")
    return Angles.of(np.radians(rows["angle_deg"].to_numpy()), rows["count"].to_numpy(float), block)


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
    for k in selection.sort_values("bic")["components"]:
        chosen = selection.assign(chosen=selection["components"] == k)
        if method == "em":
            return Density(fits[k], selection=chosen)
        try:
            return Density(fits[k], *von_mises.sample_mixture(binned, fits[k], rng, job), chosen)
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


def _mean_kappa_weight(mixture: Mixture, centre: Mixture) -> dict[str, np.ndarray]:
    """Means are unwrapped about those of `centre`, so that an interval may pass 0 or 360."""
    middle = np.degrees(np.angle(centre.point)) % 360
    turn = np.degrees(np.angle(mixture.point * np.exp(-1j * np.angle(centre.point))))
    return {"mean_deg": middle + turn, "kappa": np.abs(mixture.point), "weight": mixture.weight}


def _components(density: Density) -> pd.DataFrame:
    table = {"component": np.arange(len(density.best.weight)) + 1}
    for name, values in _mean_kappa_weight(some_draws(density, 10**6), density.best).items():
        table[name] = values.mean(axis=0) if name == "weight" else np.median(values, axis=0)
        if density.draws:
            table[f"{name}_lower"], table[f"{name}_upper"] = np.quantile(values, INTERVAL, axis=0)
    return pd.DataFrame(table).assign(mean_deg=table["mean_deg"] % 360)
