"""A comparison's draws and curves as an ArviZ DataTree, and the way back to one cell of it.

Stimuli on a second time grid have variables and dimensions whose names end in `_2`, and so on.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.estimates import GroupEstimate
from bayes_erg.erg.grids import Block
from bayes_erg.stan.sampling import thinned_alike

MOST_CURVES = 100  # observed and predicted curves kept for each cell, for figures


def draws_tree(
    blocks: Sequence[Block], groups: Sequence[GroupEstimate], excluded: Sequence[tuple[int, Array]]
) -> xr.DataTree:
    """Arrays with a dimension for each label; a cell that the study lacks is NaN."""
    nodes: dict[str, dict[str, xr.DataArray]] = defaultdict(dict)
    draws = {name: thinned_alike([g.draws[name] for g in groups]) for name in groups[0].draws}
    for number, block in enumerate(blocks):
        members = [i for i, group in enumerate(groups) if group.panel.block == number]
        labels = pd.DataFrame([groups[i].labels for i in members])
        arrays = {}
        if members:
            for name, values in draws.items():
                arrays["posterior", name] = _cells(
                    labels, [values[i] for i in members], "chain", "draw"
                )
            for node, field in (("observed_data", "observed"), ("predictions", "predicted")):
                curves = [getattr(groups[i], field)[:MOST_CURVES] for i in members]
                arrays[node, "amplitude_uv"] = _cells(labels, curves, "curve")
        if rows := [row for row, (home, _) in enumerate(excluded) if home == number]:
            curves = [excluded[row][1] for row in rows]
            arrays["constant_data", "excluded_uv"] = xr.DataArray(
                curves, {"row": rows}, ("row", "time_ms")
            )
        suffix = f"_{number + 1}" if number else ""
        for (node, name), array in arrays.items():
            renamed = {dim: f"{dim}{suffix}" for dim in array.dims if dim not in ("chain", "draw")}
            nodes[node][name + suffix] = array.assign_coords(time_ms=block.time_ms).rename(renamed)
    return xr.DataTree.from_dict({node: xr.Dataset(arrays) for node, arrays in nodes.items()})


def _cells(labels: pd.DataFrame, values: Sequence[Array], *leading: str) -> xr.DataArray:
    levels = {name: column.drop_duplicates().tolist() for name, column in labels.items()}
    shape = np.max([value.shape for value in values], axis=0)
    whole = np.full((*map(len, levels.values()), *shape), np.nan, dtype=np.float32)
    for cell, value in zip(labels.itertuples(index=False), values, strict=True):
        where = tuple(
            level.index(label) for level, label in zip(levels.values(), cell, strict=True)
        )
        whole[where][: len(value)] = value
    coords = levels | {name: np.arange(size) for name, size in zip(leading, shape, strict=False)}
    array = xr.DataArray(whole, coords, (*levels, *leading, "time_ms"))
    return array.transpose(*leading, ...)


def cell_of(tree: xr.DataTree, node: str, name: str, labels: Labels) -> tuple[Array, Array]:
    """The times and the values of one variable for these labels, on whichever grid they lie."""
    for variable, array in tree[node].data_vars.items():
        suffix = str(variable).removeprefix(name)
        where = {f"{label}{suffix}": value for label, value in labels.items()}
        if str(variable).startswith(name) and all(
            dim in array.dims and value in array.indexes[dim] for dim, value in where.items()
        ):
            return array[f"time_ms{suffix}"].to_numpy(), array.sel(where).to_numpy()
    raise KeyError(f"{node}/{name} has no cell {labels}")


def excluded_curve(tree: xr.DataTree, row: int) -> tuple[Array, Array]:
    """The times and the values of the curve in one row of the `exclusions` table."""
    return cell_of(tree, "constant_data", "excluded_uv", {"row": row})
