"""Figures of a mixture of experts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bayes_erg.core.waveforms import rows_with
from bayes_erg.drawing import style
from bayes_erg.drawing.style import COLOURS, INK, styled
from bayes_erg.results.result import Result

MOST_SUBJECTS = 300  # of each class, drawn singly


def _class_names(result: Result) -> list[str]:
    return [f"Class {k} (n = {n})" for k, n in enumerate(result.summary["class_sizes"], 1)]


@styled()
def trajectories(result: Result) -> Figure:
    """Each class's mean and its 95% interval, over the subjects most likely to be in it."""
    axis_name = result.summary["model"]["time"] or ""
    figure, (axes,) = style.panel_grid(1, axis_name, result.summary["outcome"])
    curves, points = result.trajectories, result.outcomes
    if not pd.api.types.is_numeric_dtype(curves["time"]):
        places = {name: float(k) for k, name in enumerate(curves["time"].unique())}
        curves, points = (t.assign(time=t["time"].map(places)) for t in (curves, points))
        axes.set_xticks(list(places.values()), list(places))
    elif curves["time"].nunique() <= 12:
        axes.set_xticks(curves["time"].unique())
    for (name, curve), colour in zip(curves.groupby("class"), COLOURS, strict=False):
        members = rows_with(result.memberships, {"class": name})["subject"].head(MOST_SUBJECTS)
        own = points[points["subject"].isin(members)].sort_values("time")
        faint: dict[str, Any] = {
            "color": colour,
            "alpha": min(0.5, 0.1 + 8 / (1 + len(members))),
            "rasterized": True,
        }
        lines = [rows.to_numpy() for _, rows in own.groupby("subject")[["time", "y"]]]
        axes.add_collection(LineCollection(lines, lw=0.5, **faint))
        axes.plot(own["time"], own["y"], ".", ms=3 if len(own) > len(members) else 7, **faint)
        axes.fill_between(
            curve["time"], curve["lower"], curve["upper"], color=colour, alpha=0.3, lw=0
        )
        axes.plot(curve["time"], curve["mean"], color=colour, lw=2.2, zorder=3)
    style.legend(figure, _class_names(result))
    return figure


@styled()
def membership_bars(result: Result) -> Figure:
    """Each subject's probabilities, in order of its likeliest class and of how sure that is."""
    figure, (axes,) = style.panel_grid(1, "Subjects", "Probability of each class")
    figure.set_figheight(2.6)
    h = result.memberships.filter(like="probability_").to_numpy()
    h = h[np.lexsort((-h.max(axis=1), h.argmax(axis=1)))]
    axes.stackplot(
        np.arange(len(h) + 1), np.vstack([h, h[-1]]).T, colors=COLOURS, step="post", rasterized=True
    )
    axes.margins(0)
    style.legend(figure, _class_names(result))
    return figure


@styled()
def residuals(result: Result) -> Figure:
    """Each row's residual against its fitted value, coloured by its subject's likeliest class."""
    figure, (axes,) = style.panel_grid(1, f"Fitted {result.summary['outcome']}", "Residual")
    figure.set_figheight(3)
    rows = result.residuals.merge(result.memberships[["subject", "class"]])
    for name, own in rows.groupby("class"):
        colour = COLOURS[int(str(name)) - 1]
        axes.plot(own["fitted"], own["residual"], ".", color=colour, alpha=0.5, rasterized=True)
    axes.axhline(0, color=INK, lw=0.8)
    style.legend(figure, _class_names(result))
    return figure


@styled()
def em_path(result: Result) -> Figure:
    """The log-likelihood and the class-specific effects at each step of the best start."""
    terms = list(result.path.groupby("term", sort=False))[:5]
    figure, grid = style.panel_grid(1 + len(terms), "Step", "", height=1.9)
    steps = result.path.drop_duplicates("step")
    grid[0].plot(steps["step"], steps["log_likelihood"], color=INK)
    grid[0].ticklabel_format(useOffset=False)
    style.title(grid[0], "Log-likelihood")
    for axes, (term, rows) in zip(grid[1:], terms, strict=True):
        for (_, own), colour in zip(rows.groupby("class"), COLOURS, strict=False):
            axes.plot(own["step"], own["estimate"], color=colour)
        style.title(axes, str(term))
    style.legend(figure, _class_names(result))
    return figure


@styled()
def chains(result: Result) -> Figure:
    """Each chain's draws of each class's first effect, after relabelling."""
    beta = result.draws["posterior"]["beta"].isel(term=0)
    names = [f"Class {k}: {beta['term'].item()}" for k in beta["class"].to_numpy()]
    return style.chain_panels(dict(zip(names, np.moveaxis(beta.to_numpy(), 2, 0), strict=True)))
