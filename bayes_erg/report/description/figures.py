"""The figures that every ERG paper has: stacked traces, and measures against flash and day.

Colour tells the groups apart; or, if there are visits, the visits, with a column for each group.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayes_erg.core.waveforms import Labels, rows_with, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.style import INK, TIME, styled
from bayes_erg.drawing.words import FLASH, flash_name, measure_name
from bayes_erg.results.result import Result

MAIN = (
    *("a_wave_uv", "b_wave_uv", "c_wave_uv", "p50_uv", "n95_uv", "n1_uv", "p1_uv", "flicker_uv"),
    *("a_wave_ms", "b_wave_ms", "p50_ms", "n95_ms", "n1_ms", "p1_ms", "flicker_ms"),
)
ROW_INCHES = 2.1
SLANTED = {"rotation": 30, "ha": "right"}


def values_of(result: Result, table: str, labels: Labels) -> pd.DataFrame:
    """A test's rows of `means` or `subjects`, with each subject once."""
    rows = rows_with(result.tables[table], labels)
    return rows[rows["eye"] == "both"] if "both" in set(rows.get("eye", ())) else rows


def measures_of(result: Result, labels: Labels, unit: str = "") -> list[str]:
    """The measures of a test that are drawn."""
    has = set(values_of(result, "means", labels).query("n > 0")["measure"])
    main = [name for name in MAIN if name in has] or sorted(has)
    return [name for name in main if name.endswith(unit)]


def _colours(result: Result, by: str) -> dict[str, str]:
    if by == "group":
        return dict(
            zip(result.summary["groups"], style.colours(len(result.summary["groups"])), strict=True)
        )
    first, *later = result.summary["visits"]
    shades = mpl.colormaps["turbo"](np.linspace(0.9, 0.08, len(later)))
    return {first: INK} | dict(
        zip(later, map(mpl.colors.to_hex, shades * [0.9, 0.9, 0.9, 1]), strict=True)
    )


def _layout(result: Result) -> tuple[str, list[Labels]]:
    """What colour stands for, and what each column of panels holds."""
    if len(result.summary["visits"]) < 2:
        return "group", [{}]
    return "visit", [{"group": group} for group in result.summary["groups"]]


def _coloured(result: Result, table: pd.DataFrame, by: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, colour in _colours(result, by).items():
        if len(rows := table[table[by] == name]):
            yield colour, rows


def _finish(figure: Figure, result: Result, by: str) -> Figure:
    if len(colours := _colours(result, by)) > 1:
        style.legend(figure, list(colours), list(colours.values()))
    return figure


def _grid(rows: int, columns: int, height: float, *, sharey: str) -> tuple[Figure, np.ndarray]:
    width = min(style.WIDTH_INCHES, max(1.2 + 3.4 * columns, 6))
    figure = Figure(figsize=(width, 0.9 + height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, sharex=True, sharey=sharey, squeeze=False)  # type: ignore[call-overload]


def _group_title(result: Result, column: Labels) -> str:
    return column.get("group", "") if len(result.summary["groups"]) > 1 else ""


@styled()
def stacked_traces(result: Result, labels: Labels) -> Figure:
    """Mean traces, a flash under a flash and all on one scale.

    Groups are overlaid. Visits lie side by side, each over the baseline's traces in grey.
    """
    curves, visits = rows_with(result.curves, labels), result.summary["visits"]
    if "flash" not in curves or curves["flash"].isna().all():
        curves = curves.assign(flash="")
    flashes = sorted(curves["flash"].unique())
    columns = [visit for visit in visits if visit in set(curves["visit"])] or [None]
    sizes = curves.groupby("flash")["mean_uv"].agg(["min", "max"]).loc[flashes]
    span = max(float((sizes["max"] - sizes["min"]).max()), 1e-9)
    # Each flash gets the room that it needs, and at least enough for its label.
    gaps = np.maximum(sizes["max"].to_numpy()[1:] - sizes["min"].to_numpy()[:-1], 0.3 * span)
    offsets = -np.r_[0, np.cumsum(0.85 * gaps)]
    height = float(np.clip(1.3 + 0.75 * len(flashes), 2.2, 8.5))
    figure, (row,) = _grid(1, len(columns), height - 0.9, sharey="all")
    for axes, visit in zip(row, columns, strict=True):
        for flash, offset in zip(flashes, offsets, strict=True):
            here = curves[curves["flash"] == flash]
            if visit not in (None, columns[0]):
                for _, rows in split_by(here[here["visit"] == columns[0]], ["group"]):
                    axes.plot(rows["time_ms"], rows["mean_uv"] + offset, color="#CCCCCC", lw=0.7)
            for colour, rows in _coloured(
                result, here if visit is None else here[here["visit"] == visit], "group"
            ):
                axes.plot(rows["time_ms"], rows["mean_uv"] + offset, color=colour, lw=1)
        style.mark_flash(axes)
        style.title(axes, visit or "")
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(3 if len(columns) > 3 else 6, steps=[1, 2, 5]))
    row[0].set_yticks(offsets, [flash_name(flash) for flash in flashes])
    _scale_bar(row[-1], span)
    figure.supxlabel(TIME, fontsize=9)
    return _finish(figure, result, "group")


def _scale_bar(axes: Axes, span: float) -> None:
    size = max(s for s in np.outer(10.0 ** np.arange(-10, 7), [1, 2, 5]).flat if s <= 0.8 * span)
    place, bottom = axes.get_yaxis_transform(), axes.get_ylim()[0] + 0.1 * span
    axes.plot([1.04] * 2, [bottom, bottom + size], color=INK, transform=place, clip_on=False)
    axes.text(1.08, bottom + size / 2, f"{size:g} µV", transform=place, va="center", rotation=90)


def _points(
    axes: Axes,
    means: pd.DataFrame,
    subjects: pd.DataFrame,
    x: str,
    y: tuple[str, str, str],
    colour: str,
    nudge: float = 0,
) -> None:
    """Means and SDs, over each subject's own points."""
    own, mean, sd = y
    axes.plot(
        subjects[x] + nudge,
        subjects[own],
        "o",
        ms=2.5,
        mew=0,
        color=colour,
        alpha=0.4,
        rasterized=len(subjects) > 2000,
    )
    means = means.sort_values(x)
    axes.errorbar(
        means[x] + nudge,
        means[mean],
        means[sd],
        color=colour,
        marker="o",
        ms=3.5,
        lw=1.2,
        elinewidth=0.7,
    )


@styled()
def against_flash(result: Result, labels: Labels) -> Figure:
    """Each measure against the flash's strength; with one flash, against the group."""
    by, columns = _layout(result)
    means, subjects = (values_of(result, name, labels) for name in ("means", "subjects"))
    measures = measures_of(result, labels)
    x, ticks = _axis(means, "flash", [])
    side_by_side = x is not None
    if not side_by_side:
        by, columns = "group", [{}]
        x, ticks = _axis(means, "group", list(result.summary["groups"]))
    if len(columns) == 1:
        across = min(len(measures), 3 if len(measures) in (5, 6) else 2)
        figure, grid = _grid(-(-len(measures) // across), across, ROW_INCHES + 0.4, sharey="none")
        panels = [(axes, m, columns[0]) for axes, m in zip(grid.flat, measures, strict=False)]
        for axes in grid.flat[len(measures) :]:
            axes.set_visible(False)
        for axes in grid.flat[max(len(measures) - across, 0) : len(measures)]:
            axes.tick_params(labelbottom=True)
    else:
        figure, grid = _grid(len(measures), len(columns), ROW_INCHES, sharey="row")
        panels = [(grid[i, j], m, c) for i, m in enumerate(measures) for j, c in enumerate(columns)]
    names = list(_colours(result, by))
    step = np.diff(np.unique(x(means))).min(initial=1) * 0.5 / len(names) * side_by_side
    for axes, measure, column in panels:
        where = column | {"measure": measure}
        for colour, rows in _coloured(result, rows_with(means, where), by):
            own = rows_with(subjects, where | {by: rows[by].iloc[0]})
            nudge = step * (names.index(rows[by].iloc[0]) - (len(names) - 1) / 2)
            _points(
                axes,
                rows.assign(x=x(rows)),
                own.assign(x=x(own) + (0 if side_by_side else _scattered(len(own)))),
                "x",
                ("value", "mean", "sd"),
                colour,
                nudge,
            )
        axes.set_ylabel(measure_name(measure) if column == columns[0] else "")
        style.title(axes, _group_title(result, column) * (measure == measures[0]))
        axes.margins(x=0.04 if ticks is None else 0.3)
        if ticks:
            axes.set_xticks(
                range(len(ticks)), ticks, **(SLANTED if len("".join(ticks)) > 30 else {})
            )
    if ticks is None:
        figure.supxlabel(FLASH, fontsize=9)
    return _finish(figure, result, by) if side_by_side else figure


def _scattered(count: int) -> np.ndarray:
    """Sideways shifts that keep points beside a mean, and off each other."""
    return 0.1 + 0.2 * (np.arange(count) * 0.618 % 1)


def _axis(table: pd.DataFrame, name: str, order: Sequence[str]) -> tuple[Any, list[str] | None]:
    """A function that gives rows their places along an axis, and its tick labels unless numbers."""
    if name not in table or (table[name].nunique() < 2 and not order):
        return None, None
    if pd.api.types.is_numeric_dtype(table[name]):
        return lambda rows: rows[name], None
    levels = list(order) or sorted(table[name].dropna().unique())
    return lambda rows: rows[name].map({level: k for k, level in enumerate(levels)}), levels


@styled()
def against_day(result: Result, labels: Labels, measure: str, scale: str = "value") -> Figure:
    """An amplitude over the visits, with a line for each subject and a panel for each flash.

    `scale` is the column of `subjects` to draw, such as `percent_of_baseline`.
    """
    means, subjects = (
        values_of(result, name, labels | {"measure": measure}) for name in ("means", "subjects")
    )
    y = ("value", "mean", "sd") if scale == "value" else (scale, scale, f"{scale}_sd")
    dated = "day" in subjects and subjects["day"].notna().all()
    x, ticks = (
        _axis(means, "day", [])
        if dated and means["day"].nunique() > 1
        else _axis(means, "visit", result.summary["visits"])
    )
    panels = sorted(
        (panel for panel in split_by(means, ["flash"]) if panel[1][y[1]].notna().any()),
        key=lambda panel: panel[0].get("flash", 0),
    )
    across = min(len(panels), 3 if len(panels) != 4 else 2)
    figure, grid = _grid(
        -(-len(panels) // across), across, ROW_INCHES + 0.7 * (len(panels) == 1), sharey="all"
    )
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    for k, (axes, (flash, table)) in enumerate(zip(grid.flat, panels, strict=False)):
        if scale != "value":
            axes.axhline(100, color=style.FAINT, lw=0.7, ls=":")
        for colour, rows in _coloured(result, table, "group"):
            own = rows_with(subjects, flash | {"group": rows["group"].iloc[0]})
            own = own.assign(x=x(own)).sort_values("x")
            lines = [line[["x", y[0]]].to_numpy(float) for _, line in own.groupby("subject")]
            axes.add_collection(LineCollection(lines, color=colour, lw=0.5, alpha=0.3))
            _points(axes, rows.assign(x=x(rows)), own, "x", y, colour)
        style.title(axes, flash_name(flash["flash"]) if flash else "")
        axes.margins(x=0.05)
        axes.tick_params(labelbottom=k + across >= len(panels))
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks, **SLANTED)
    name = measure_name(measure)
    unit = {
        "value": "µV",
        "percent_of_baseline": "% of baseline",
        "percent_of_fellow": "% of fellow eye",
    }
    figure.supylabel(name.replace("µV", unit[scale]), fontsize=9)
    if not ticks:
        figure.supxlabel("Days since the first session", fontsize=9)
    return _finish(figure, result, "group")
