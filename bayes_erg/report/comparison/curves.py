"""Figures of a comparison's curves: means, differences, exclusions and checks of the fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import PANEL, Labels, in_words, rows_with, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.style import AMPLITUDE, COLOURS, FAINT, HIGHLIGHT, INK, TIME, styled
from bayes_erg.erg.design.cells import POOLED
from bayes_erg.erg.draws import cell_of, excluded_curve
from bayes_erg.results.result import Result
from bayes_erg.results.summaries import quantiles

MOST_PANELS, MOST_TRACE_PANELS = 8, 12
MOST_CURVES = 100


def pooled_eyes(table: pd.DataFrame) -> pd.DataFrame:
    """Both eyes, where there is such an estimate; the saved tables have each eye too."""
    if "eye" in table and table["eye"].isin(POOLED).any():
        return table[~table["eye"].isin(["right", "left"])]
    return table


def main_panels(table: pd.DataFrame) -> pd.DataFrame:
    """The first few panels of both eyes."""
    return pd.concat([rows for _, rows in split_by(pooled_eyes(table), PANEL)][:MOST_PANELS])


def by_group(result: Result, table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each group that a table has: its name, its colour, and its rows."""
    for group, colour in zip(result.summary["groups"], COLOURS, strict=False):
        if len(rows := table[table["group"] == group]):
            yield group, colour, rows


def _observed(result: Result, labels: Labels) -> tuple[Array, Array]:
    time_ms, curves = cell_of(result.draws, "observed_data", "amplitude_uv", labels)
    return time_ms, curves[np.isfinite(curves[:, 0])]


def _band(axes: Axes, rows: pd.DataFrame, colour: str) -> None:
    axes.fill_between(
        rows["time_ms"], rows["lower_uv"], rows["upper_uv"], color=colour, alpha=0.3, lw=0
    )
    axes.plot(rows["time_ms"], rows["mean_uv"], color=colour)


def _shade(axes: Axes, result: Result, labels: Labels, time_ms: pd.Series) -> None:
    half_step = np.diff(time_ms.unique()).min() / 2
    for region in rows_with(result.regions, labels).itertuples() if len(result.regions) else ():
        span = (region.start_ms - half_step, region.end_ms + half_step)
        axes.axvspan(*span, color=HIGHLIGHT, alpha=0.3, lw=0, zorder=0)


@styled()
def mean_curves(result: Result) -> Figure:
    """The paper's Figure 1: each group's mean and 95% interval over its subjects' curves."""
    panels = list(split_by(result.curves, PANEL))
    figure, grid = style.panel_grid(len(panels), TIME, AMPLITUDE)
    for axes, (labels, table) in zip(grid, panels, strict=True):
        seen = []
        for group, colour, rows in by_group(result, table):
            time_ms, curves = _observed(result, labels | {"group": group})
            style.many_lines(
                axes, time_ms, curves[:MOST_CURVES], color=colour, lw=0.4, alpha=0.15, zorder=1
            )
            _band(axes, rows, colour)
            seen.append(curves)
        # One wild trace must not flatten the means.
        low, high = quantiles(np.vstack(seen), (0.05, 0.95))
        low, high = (
            min(low.min(), table["lower_uv"].min()),
            max(high.max(), table["upper_uv"].max()),
        )
        axes.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))
        _shade(axes, result, labels, table["time_ms"])
        style.mark_flash(axes)
        style.title(axes, in_words(labels))
    style.legend(figure, list(result.summary["groups"]))
    return figure


@styled()
def differences(result: Result) -> Figure:
    """Each contrast with its simultaneous band."""
    panels = list(split_by(result.difference, ("contrast", *PANEL)))
    figure, grid = style.panel_grid(len(panels), TIME, "Difference (µV)")
    threshold = result.provenance["settings"]["threshold_uv"]
    for axes, (labels, rows) in zip(grid, panels, strict=True):
        axes.axhline(0, color=FAINT, lw=0.8)
        for level in (-threshold, threshold) if threshold else ():
            axes.axhline(level, color=FAINT, lw=0.8, ls="--")
        _band(axes, rows, INK)
        _shade(axes, result, labels, rows["time_ms"])
        style.mark_flash(axes)
        style.title(axes, ": ".join(filter(None, (in_words(labels), labels["contrast"]))))
    return figure


@styled()
def excluded_curves(result: Result) -> Figure:
    """Every trace that was dropped or down-weighted, over the groups' means."""
    panels = list(split_by(result.exclusions, ("test", "channel", "flash", "action")))
    figure, grid = style.panel_grid(len(panels), TIME, AMPLITUDE)
    for axes, (labels, table) in zip(grid, panels, strict=True):
        action = labels.pop("action")
        _, means = next(split_by(rows_with(result.curves, labels), PANEL), ({}, result.curves[:0]))
        for _, colour, rows in by_group(result, means):
            axes.plot(rows["time_ms"], rows["mean_uv"], color=colour, lw=4, alpha=0.3)
        for _, colour, rows in (
            by_group(result, table) if not result.summary["paired"] else [("", INK, table)]
        ):
            time_ms, curves = zip(
                *(excluded_curve(result.draws, row) for row in rows.index), strict=True
            )
            style.many_lines(axes, time_ms[0], np.array(curves), color=colour, lw=0.8)
        style.mark_flash(axes)
        style.title(axes, ", ".join(filter(None, (f"{action} ({len(table)})", in_words(labels)))))
    style.legend(figure, list(result.summary["groups"]))
    return figure


@styled()
def outside_controls(result: Result) -> Figure:
    """The curves of the subjects who lie outside the first group's range, over that group's."""
    controls, flagged = (
        next(iter(result.summary["groups"])),
        result.outside.query("outside == True"),
    )
    table = main_panels(rows_with(result.curves, {"group": controls}))
    panels = [labels for labels, _ in split_by(table, PANEL)]
    subjects = result.draws["observed_data"].indexes["subject"]
    figure, grid = style.panel_grid(len(panels), TIME, AMPLITUDE)
    for axes, labels in zip(grid, panels, strict=True):
        time_ms, curves = _observed(result, labels | {"group": controls})
        axes.fill_between(
            time_ms, *np.quantile(curves, (0.025, 0.975), axis=0), color="#DDDDDD", lw=0
        )
        here = rows_with(flagged, {"visit": labels["visit"]}) if "visit" in labels else flagged
        for group, colour, rows in by_group(result, here):
            curves = cell_of(
                result.draws, "observed_data", "amplitude_uv", labels | {"group": group}
            )[1]
            own = curves[subjects.get_indexer(rows["subject"][:MOST_CURVES])]
            axes.plot(time_ms, own.T, color=colour, lw=0.8, alpha=0.8)
        style.mark_flash(axes)
        style.title(axes, in_words(labels))
    groups = list(result.summary["groups"])
    style.legend(figure, groups, ["#BBBBBB", *COLOURS[1 : len(groups)]])
    return figure


def _cells(result: Result) -> list[tuple[Labels, str, pd.DataFrame]]:
    colours = dict(zip(result.summary["groups"], COLOURS, strict=False))
    modelled = [labels for labels, _ in split_by(main_panels(result.predictive), ("group", *PANEL))]
    return [
        (labels, colours[labels["group"]], rows_with(result.curves, labels))
        for labels in modelled[:MOST_TRACE_PANELS]
    ]


@styled()
def predictive_curves(result: Result) -> Figure:
    """Curves that the fitted model invents, beside the real ones."""
    cells = _cells(result)
    figure, grid = style.panel_grid(
        len(cells), TIME, AMPLITUDE, columns=min(4, len(cells)), height=1.9
    )
    for axes, (labels, colour, _) in zip(grid, cells, strict=True):
        time_ms, observed = _observed(result, labels)
        _, predicted = cell_of(result.draws, "predictions", "amplitude_uv", labels)
        style.many_lines(axes, time_ms, observed[:20], color=INK, lw=0.5, alpha=0.45)
        style.many_lines(axes, time_ms, predicted[:12], color=colour, lw=0.5, alpha=0.8)
        style.title(axes, in_words(labels))
    return figure


@styled()
def chain_traces(result: Result) -> Figure:
    """Each chain's draws of a mean curve, at the time when it is least certain."""
    draws = {}
    for labels, _, rows in _cells(result):
        time_ms, mu = cell_of(result.draws, "posterior", "mu", labels)
        at = int(np.argmax(rows["upper_uv"] - rows["lower_uv"]))
        draws[f"{in_words(labels)}, at {time_ms[at]:.0f} ms"] = mu[..., at]
    return style.chain_panels(draws, "Mean (µV)")
