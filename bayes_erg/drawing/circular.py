"""Densities of directions, on the circle and unrolled."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_erg.drawing.style import WIDTH_INCHES


def polar_axes(figure: Figure, *place: int, labelled: bool = True) -> Axes:
    """A circle of directions at this place in the figure's grid."""
    axes = figure.add_subplot(*place, projection="polar")
    axes.set_xticks(np.arange(4) * np.pi / 2, None if labelled else [""] * 4)
    axes.set_yticks([])
    axes.spines["polar"].set_color("#DDDDDD")
    axes.grid(color="#DDDDDD")
    return axes


def draw_density(
    axes: Axes, rows: pd.DataFrame, colour: str, *, polar: bool = True, **line: Any
) -> None:
    """Whichever of a histogram, a fitted density and its interval the rows have."""
    rows = rows.assign(angle_deg=(rows["angle_deg"] + 180) % 360 - 180).sort_values("angle_deg")
    rows = pd.concat([rows, rows.head(1).assign(angle_deg=rows["angle_deg"].min() + 360)])
    x = np.radians(rows["angle_deg"]) if polar else rows["angle_deg"]
    if "observed" in rows:
        axes.fill_between(x, 0, rows["observed"], step="mid", color="#CCCCCC", lw=0)
    if "lower" in rows:
        axes.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.25, lw=0)
    if "density" in rows:
        axes.plot(x, rows["density"], color=colour, **line)
    if not polar:
        axes.set(xlabel="Direction (°)", ylabel="Density (per radian)", xticks=range(-180, 181, 90))


def circle_and_line() -> tuple[Figure, Axes, Axes]:
    """A figure with one panel for the circle, and one for the circle unrolled."""
    figure = Figure(figsize=(WIDTH_INCHES, 3.6), layout="constrained")
    return figure, polar_axes(figure, 1, 3, 1), figure.add_subplot(1, 3, (2, 3))
