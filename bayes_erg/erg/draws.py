"""A comparison's draws and curves as an ArviZ DataTree, and the way back to one cell of it.

Stimuli on any time grid but the first have variables and dimensions that end in their test's name.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.design.questions import Study
from bayes_erg.erg.prepare.grids import STIMULUS, Block
from bayes_erg.erg.procedures.estimates import Curves, Estimates
from bayes_erg.stan.sampling import thinned_alike

PREDICTED_CURVES = 40  # kept for each cell, for figures
SHARED = ("chain", "draw", "subject")  # dimensions that all grids have in common
LEADING = {"posterior": ("chain", "draw"), "observed_data": ("subject",), "predictions": ("curve",)}


def draws_tree(
    study: Study, estimates: Estimates, excluded: Sequence[tuple[int, Array]]
) -> xr.DataTree:
    """Arrays with a dimension for each label; a cell that the study lacks is NaN."""
    subjects = pd.Index(study.design.waveforms.traces["subject"].unique())
    if fitted := estimates.nodes.get("observed_data"):
        subjects = fitted.indexes["subject"].union(subjects, sort=False)
    gathered = defaultdict(list)
    for node, curves in _every_curve(study, estimates, subjects):
        gathered[node, curves.name, curves.block].append(curves)
    arrays = {
        key: _cells(
            pd.DataFrame([c.labels for c in own]), [c.values for c in own], *LEADING[key[0]]
        )
        for key, own in gathered.items()
    }
    for number in dict.fromkeys(home for home, _ in excluded):
        rows = [row for row, (home, _) in enumerate(excluded) if home == number]
        values = [excluded[row][1] for row in rows]
        arrays["constant_data", "excluded_uv", number] = xr.DataArray(
            values, {"row": rows}, ("row", "time_ms")
        )

    nodes: dict[str, dict[str, xr.DataArray]] = defaultdict(dict)
    suffixes = [_suffix(study.blocks, number) for number in range(len(study.blocks))]
    for (node, name, number), array in arrays.items():
        suffix = suffixes[number]
        # The visits of a contrast include changes, so they are not those of the groups' curves.
        dims = {"visit": "contrast_visit"} if name == "difference" else {}
        renamed = {
            dim: f"{dims.get(str(dim), dim)}{suffix}" for dim in array.dims if dim not in SHARED
        }
        coords = {"time_ms": study.blocks[number].time_ms, "subject": subjects.tolist()}
        labelled = array.assign_coords({dim: coords[dim] for dim in coords if dim in array.dims})
        nodes[node][name + suffix] = labelled.rename(renamed)
    for node, more in estimates.nodes.items():
        nodes[node] |= {str(name): array for name, array in more.data_vars.items()}
    return xr.DataTree.from_dict({node: _together(arrays) for node, arrays in nodes.items()})


def _together(arrays: dict[str, xr.DataArray]) -> xr.Dataset:
    """One data set, whose labels keep the order in which they first appear."""
    order: dict[object, dict[object, None]] = defaultdict(dict)
    for array in arrays.values():
        for dim, index in array.indexes.items():
            order[dim] |= dict.fromkeys(index)
    return xr.Dataset(
        {
            name: a.reindex({d: list(order[d]) for d in a.indexes}, copy=False)
            for name, a in arrays.items()
        }
    )


def _every_curve(
    study: Study, estimates: Estimates, subjects: pd.Index
) -> Iterator[tuple[str, Curves]]:
    groups = estimates.groups
    for name in groups[0].draws if groups else ():
        for group, draws in zip(
            groups, thinned_alike([g.draws[name] for g in groups]), strict=True
        ):
            yield "posterior", Curves(name, group.labels, group.panel.block, draws)
    yield from (("posterior", curves) for curves in estimates.coefficients)
    for group in groups:
        yield (
            "predictions",
            Curves(
                "amplitude_uv", group.labels, group.panel.block, group.predicted[:PREDICTED_CURVES]
            ),
        )
    for panel, fit in zip(study.questions.panels, estimates.fits, strict=True):
        for g, rows in enumerate(panel.problem.groups):
            curves = np.full((len(subjects), len(panel.time_ms)), np.nan, dtype=np.float32)
            curves[subjects.get_indexer(pd.Index(panel.rows["subject"][rows]))] = (
                fit.residuals[rows] + fit.coefficients[g]
            )
            yield (
                "observed_data",
                Curves(
                    "amplitude_uv", {"group": panel.groups[g], **panel.labels}, panel.block, curves
                ),
            )


def _suffix(blocks: Sequence[Block], number: int) -> str:
    """Nothing for the first grid, and for another the labels that set it apart."""
    firsts = pd.DataFrame([block.traces.filter(STIMULUS).iloc[0] for block in blocks]).reset_index(
        drop=True
    )
    for count in range(1, firsts.shape[1] + 1):
        names = [
            re.sub(
                r"\W+", "_", " ".join(map(str, row.dropna().iloc[:count])).replace(" -", " minus ")
            )
            for _, row in firsts.iterrows()
        ]
        if number and names.count(names[number]) == 1:
            return f"_{names[number]}"
    return f"_{number + 1}" if number else ""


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
