"""Figures of how a comparison's curves vary: correlation rows, eigenvalues and matrices."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_erg.core.waveforms import PANEL, in_words, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.style import TIME, styled
from bayes_erg.report.comparison.curves import by_group, main_panels
from bayes_erg.results.result import Result


def _against_null(axes: Axes, rows: pd.DataFrame, x: str, y: str, colour: str) -> None:
    axes.fill_between(rows[x], rows["lower"], rows["upper"], color=colour, alpha=0.18, lw=0)
    axes.plot(rows[x], rows[["null_lower", "null_upper"]], color=colour, lw=0.6, ls=(0, (3, 2)))
    axes.plot(rows[x], rows[y], color=colour)


@styled()
def correlation_rows(result: Result) -> Figure:
    """The paper's Figure 2, with intervals and with what shuffled groups give."""
    table = main_panels(result.correlation_rows)
    panels = list(split_by(table, (*PANEL, "time_ms")))
    columns = min(4, max(rows["time_ms"].nunique() for _, rows in split_by(table, PANEL)))
    figure, grid = style.panel_grid(len(panels), TIME, "Correlation", columns=columns, height=2.0)
    for axes, (labels, of_panel) in zip(grid, panels, strict=True):
        axes.axhline(0, color=style.FAINT, lw=0.6)
        for _, colour, rows in by_group(result, of_panel):
            _against_null(axes, rows, "other_time_ms", "correlation", colour)
        axes.set_ylim(min(-0.2, table["lower"].quantile(0.002)), 1.02)
        style.title(
            axes, ", ".join(filter(None, (in_words(labels), f"{labels['time_ms']:.1f} ms")))
        )
    style.legend(figure, list(result.summary["groups"]))
    return figure


@styled()
def eigenvalues(result: Result) -> Figure:
    """The paper's Figure 3, likewise."""
    table = main_panels(result.eigenvalues)
    if result.summary["model"] != "published":
        # Past the number of subjects, an eigenvalue is zero but for Monte Carlo error.
        table = table[table["rank"] < min(30, *result.summary["groups"].values())]
    panels = list(split_by(table, PANEL))
    figure, grid = style.panel_grid(len(panels), "Rank", "Eigenvalue")
    for axes, (labels, of_panel) in zip(grid, panels, strict=True):
        for _, colour, rows in by_group(result, of_panel):
            _against_null(axes, rows, "rank", "eigenvalue", colour)
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        style.title(axes, in_words(labels))
    style.legend(figure, list(result.summary["groups"]))
    return figure


@styled()
def matrices(result: Result, quantity: str = "correlation") -> Figure:
    """Heat maps of the posterior mean `correlation` or `covariance_uv2`."""
    table = main_panels(result.correlation)
    cells = list(split_by(table, ("group", *PANEL)))
    figure, grid = style.panel_grid(len(cells), TIME, TIME, columns=min(4, len(cells)), height=2.3)
    limit = float(table[quantity].abs().quantile(0.999))
    for axes, (labels, rows) in zip(grid, cells, strict=True):
        time_ms = rows["time_ms"].unique()
        image = axes.imshow(
            np.reshape(rows[quantity].to_numpy(), (len(time_ms), -1)),
            cmap="RdBu_r",
            vmin=-limit,
            vmax=limit,
            origin="lower",
            interpolation="none",
            extent=(time_ms[0], time_ms[-1], time_ms[0], time_ms[-1]),
        )
        style.title(axes, in_words(labels))
    name = "Correlation" if quantity == "correlation" else "Covariance (µV²)"
    figure.colorbar(image, ax=grid, label=name, shrink=0.8, aspect=30)
    return figure
