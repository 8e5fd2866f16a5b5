"""Figures of the directions in which slow waves travel."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.circular import polar_axes
from bayes_erg.drawing.style import COLOURS, FAINT, HIGHLIGHT, INK, WIDTH_INCHES, styled
from bayes_erg.results.result import Result


@styled()
def direction_field(result: Result) -> Figure:
    """Each electrode's mean heading, and the histogram of sustained headings."""
    figure = Figure(figsize=(WIDTH_INCHES, 4.6), layout="constrained")
    axes, field = figure.add_subplot(1, 2, 1, aspect="equal"), result.field
    places = field[["x_mm", "y_mm"]].to_numpy() @ [1, 1j]
    spacing = np.median(np.sort(np.abs(places - places[:, None]))[:, 1])
    arrows = 0.85 * spacing * field["steadiness"] * np.exp(1j * np.radians(field["direction_deg"]))
    axes.plot(places.real, places.imag, ".", color=FAINT, ms=3)
    scaled: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "pivot": "middle"}
    axes.quiver(
        places.real, places.imag, np.real(arrows), np.imag(arrows), color=COLOURS[0], **scaled
    )
    axes.set(xlabel="x (mm)", ylabel="y (mm)", title="Mean heading at each electrode")
    axes.margins(0.12)
    rose, rows = polar_axes(figure, 1, 2, 2), result.directions
    counts = np.bincount(np.rint(rows["angle_deg"] / 5).astype(int) % 72, rows["count"], 72)
    rose.bar(np.radians(np.arange(72) * 5), counts, np.radians(5), color=COLOURS[0])
    origin = "+x" if result.summary["duodenum_deg"] is None else "the duodenum"
    rose.set_title(f"Sustained waves, anticlockwise from {origin}")
    return figure


@styled()
def directionality(result: Result) -> Figure:
    """Phase gradient directionality over time, with sustained waves marked."""
    figure, (axes,) = style.panel_grid(1, "Time (s)", "Directionality")
    figure.set_figheight(2.4)
    rows = result.directionality
    axes.fill_between(
        rows["time_s"],
        0,
        rows["sustained"],
        step="mid",
        color=HIGHLIGHT,
        alpha=0.4,
        lw=0,
        rasterized=True,
    )
    axes.plot(rows["time_s"], rows["pgd"], color=INK, lw=0.5, rasterized=True)
    axes.axhline(0.5, color=FAINT, ls=":")
    axes.set_ylim(0, 1.02)
    return figure
