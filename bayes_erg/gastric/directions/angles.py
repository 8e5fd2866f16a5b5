"""Mixtures of von Mises distributions, for any circular data."""

import os
from dataclasses import asdict

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.gastric.directions.densities import Density, density_table, fit_density, some_draws
from bayes_erg.gastric.directions.reading import angles_of, read_angles
from bayes_erg.io.tabular.tables import Source, paths_in, read_table, refuse_doubled_rows
from bayes_erg.models import von_mises
from bayes_erg.models.von_mises import Mixture
from bayes_erg.results.kinds import AngleMixture
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.results.summaries import INTERVAL, records
from bayes_erg.stan.sampling import sampling

METHODS = ("bayes", "em", "dictionary", "published")
MOST_COMPONENTS = 8
LEVEL = 0.05


def fit_angles(
    data: Source | ArrayLike,
    column: str = "angle",
    *,
    unit: str,
    axial: bool = False,
    compass: bool = False,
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
    axial : bool
        Whether the angles are orientations, so that 10° and 190° are the same. The concentrations
        are then those of the doubled angles.
    compass : bool
        Whether they are bearings, clockwise from north, or points such as "NNE".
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
        Its `components` has each component's mean direction, concentration and weight. Angles
        that could be uniform have no mean, and ``summary["direction_found"]`` is then false.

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
    rows = read_angles(table, column, unit, block, count, compass=compass)
    angles, seed = angles_of(rows, axial=axial), seed_or_new(seed)
    p_value = angles.uniformity_p_value()
    found = p_value <= LEVEL or method == "published"
    with (
        Job(cores=cores, progress=progress) as job,
        sampling([von_mises.PLAN] * (method == "bayes"), job),
    ):
        density = fit_density(
            angles, method, components or (None if found else 1), np.random.default_rng(seed), job
        )

    tables = {"components": _components(density, axial), "density": density_table(angles, density)}
    if not found:
        tables["components"].loc[:, tables["components"].columns.str.startswith("mean")] = np.nan
    if axial:
        half = tables["density"].assign(angle_deg=tables["density"]["angle_deg"] / 2)
        both = [half, half.assign(angle_deg=half["angle_deg"] + 180)]
        tables["density"] = pd.concat(both, ignore_index=True)
    tree = xr.DataTree()
    if density.selection is not None:
        tables["selection"] = density.selection
    if density.draws and density.diagnostics:
        tables["diagnostics"] = pd.DataFrame([asdict(density.diagnostics)])
        values = {
            n: (("chain", "draw", "component"), v)
            for n, v in _mean_kappa_weight(density.draws, density.best, axial).items()
        }
        posterior = xr.Dataset(values, {"component": tables["components"]["component"].to_numpy()})
        tree["posterior"] = posterior.assign_coords(chain=posterior.chain, draw=posterior.draw)
    blank = len(table.cells) - len(rows)
    summary = {
        "method": method,
        "direction_found": found,
        "uniformity_p_value": p_value,
        "axial": axial,
        "compass": compass,
        "components": records(tables["components"]),
        "log_likelihood": float(angles.count @ density.best.log_density(angles.vectors)),
        "angles": float(angles.count.sum()),
        "effective_angles": angles.effective,
        "warnings": density.warnings,
        "notes": [f"Rows with no angle were left out: {blank}."] if blank else [],
    }
    settings = {"column": column, "unit": unit, "components": components, "method": method}
    made = provenance(
        settings | {"block": block, "count": count, "axial": axial, "compass": compass},
        fingerprint(rows),
        seed=seed,
    )
    return AngleMixture("angles", tables, tree, summary, made, paths_in(data))


def _mean_kappa_weight(mixture: Mixture, centre: Mixture, axial: bool) -> dict[str, np.ndarray]:
    """Means are unwrapped about those of `centre`, so that an interval may pass 0 or 360."""
    middle = np.degrees(np.angle(centre.point)) % 360
    turn = np.degrees(np.angle(mixture.point * np.exp(-1j * np.angle(centre.point))))
    return {
        "mean_deg": (middle + turn) / (1 + axial),
        "kappa": np.abs(mixture.point),
        "weight": mixture.weight,
    }


def _components(density: Density, axial: bool) -> pd.DataFrame:
    table = {"component": np.arange(len(density.best.weight)) + 1}
    for name, values in _mean_kappa_weight(some_draws(density, 10**6), density.best, axial).items():
        table[name] = values.mean(axis=0) if name == "weight" else np.median(values, axis=0)
        if density.draws:
            table[f"{name}_lower"], table[f"{name}_upper"] = np.quantile(values, INTERVAL, axis=0)
    return pd.DataFrame(table).assign(mean_deg=table["mean_deg"] % (360 / (1 + axial)))
