"""Angles from a table, in degrees."""

import re

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.table import Table
from bayes_erg.models.von_mises import Angles

POINTS = [
    *("n", "nne", "ne", "ene", "e", "ese", "se", "sse"),
    *("s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"),
]
CODE = re.compile(r"-1|-9+|-?(\d)\1{2,}")  # as people write for a missing value


def read_angles(
    table: Table,
    column: str,
    unit: str,
    block: str | None = None,
    count: str | None = None,
    *,
    compass: bool = False,
) -> pd.DataFrame:
    """The `angle_deg`, `count` and any `block` of the rows that have an angle."""
    check_choice("unit", unit, ("degrees", "radians"))
    values = _bearings(table, column) if compass else table.numbers(column)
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
    _refuse_codes(table, column, rows["angle_deg"])
    return rows


def angles_of(rows: pd.DataFrame, *, axial: bool = False) -> Angles:
    """The angles of such rows, with their dependence measured. Axes are doubled."""
    block = pd.factorize(rows["block"])[0] if "block" in rows else None
    if block is not None and block.max() < 1:
        raise InputError("All the angles are in one block, so their dependence is unknown.")
    return Angles.of(
        np.radians(rows["angle_deg"].to_numpy()) * (1 + axial), rows["count"].to_numpy(float), block
    )


def _bearings(table: Table, column: str) -> Array:
    """Degrees from north, of a column of numbers or of the compass's points."""
    names = table.cells[key_of(column)].dropna().map(key_of)
    if not names.isin([*POINTS, ""]).all():
        return table.numbers(column)
    points = names.map({name: k * 360 / len(POINTS) for k, name in enumerate(POINTS)})
    return points.reindex(table.cells.index).to_numpy(float)


def _refuse_codes(table: Table, column: str, degrees: pd.Series) -> None:
    """A code for a missing value lies beyond two turns, or alone outside the first."""
    odd, outside = degrees[~degrees.between(-360, 720)], degrees[~degrees.between(0, 360)]
    if outside.nunique() == 1 and CODE.fullmatch(f"{outside.iloc[0]:g}") and degrees.max() > 180:
        odd = outside
    if len(odd):
        raise table.error(
            f"{column!r} is {odd.iloc[0]:g}, which may be a code for a missing value. If so, leave "
            "it blank; if not, write it as an angle from 0 to 360.",
            odd.index[0],
        )
