"""Figures of a reference."""

import pandas as pd
from matplotlib.figure import Figure

from bayes_erg.core.waveforms import Labels, in_words, rows_with, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.style import AMPLITUDE, TIME, styled
from bayes_erg.drawing.words import measure_name
from bayes_erg.erg.prepare.grids import STIMULUS
from bayes_erg.results.result import Result


def covariates(result: Result) -> tuple[str | None, list[str]]:
    """The number along which the ranges are tabulated, and the factors."""
    about = result.summary["covariates"]
    numbers = (own["name"] for own in about if not own["levels"] and own["sd"])
    return next(numbers, None), [own["name"] for own in about if own["levels"]]


def fullest(result: Result, labels: Labels) -> pd.DataFrame:
    """A stimulus's limits for the most repeats, and for each quantity the most eyes."""
    rows = rows_with(result.limits, labels)
    rows = rows[rows["repeats"] == rows["repeats"].max()]
    return rows[rows["eyes"] == rows.groupby("quantity")["eyes"].transform("max")]


@styled()
def curve_ranges(result: Result) -> Figure:
    """Each stimulus's median curve and range, at both ends of the first covariate."""
    panels, (number, factors) = list(split_by(result.curves, STIMULUS)), covariates(result)
    figure, grid = style.panel_grid(len(panels), TIME, AMPLITUDE)
    for axes, (labels, rows) in zip(grid, panels, strict=True):
        levels, rows = next(split_by(rows, factors))
        parts = list(split_by(rows, [number] if number else []))[::2]
        for (_, own), colour in zip(parts, style.COLOURS, strict=False):
            axes.fill_between(
                own["time_ms"], own["lower_uv"], own["upper_uv"], color=colour, alpha=0.2, lw=0
            )
            axes.plot(own["time_ms"], own["median_uv"], color=colour)
        style.mark_flash(axes)
        style.title(axes, ", ".join(filter(None, (in_words(labels), *levels.values()))))
    if number:
        style.legend(figure, [f"{number} {at[number]:g}" for at, _ in parts])
    return figure


@styled()
def quantity_ranges(result: Result, labels: Labels) -> Figure:
    """Each quantity's median and limits against the first covariate, with the limits' intervals."""
    (number, factors), panels = (
        covariates(result),
        list(split_by(fullest(result, labels), ["quantity"])),
    )
    figure, grid = style.panel_grid(len(panels), str(number), "", columns=4, height=1.7)
    for axes, (quantity, rows) in zip(grid, panels, strict=True):
        parts = list(split_by(rows, factors))
        for (_, own), colour in zip(parts, style.COLOURS, strict=False):
            axes.plot(own[number], own["median"], color=colour)
            for side in ("lower", "upper"):
                axes.plot(own[number], own[side], color=colour, lw=0.8, ls="--")
                axes.fill_between(
                    own[number],
                    own[f"{side}_from"],
                    own[f"{side}_to"],
                    color=colour,
                    alpha=0.2,
                    lw=0,
                )
        style.title(axes, measure_name(quantity["quantity"]))
    if factors:
        style.legend(figure, [", ".join(levels.values()) for levels, _ in parts])
    return figure
