"""Figures of wave directions, of their densities, and of symptoms against them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.style import COLOURS, FAINT, HIGHLIGHT, INK, WIDTH_INCHES, styled
from bayes_erg.results.result import Result

MOST_DENSITIES = 64


def _polar(figure: Figure, *place: int, labelled: bool = True) -> Axes:
    axes = figure.add_subplot(*place, projection="polar")
    axes.set_xticks(np.arange(4) * np.pi / 2, None if labelled else [""] * 4)
    axes.set_yticks([])
    axes.spines["polar"].set_color("#DDDDDD")
    axes.grid(color="#DDDDDD")
    return axes


def _density(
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


def _two_views() -> tuple[Figure, Axes, Axes]:
    figure = Figure(figsize=(WIDTH_INCHES, 3.6), layout="constrained")
    return figure, _polar(figure, 1, 3, 1), figure.add_subplot(1, 3, (2, 3))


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
    rose, rows = _polar(figure, 1, 2, 2), result.directions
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


@styled()
def fitted_density(result: Result) -> Figure:
    """The histogram and the fitted density, on the circle and unrolled."""
    figure, polar, flat = _two_views()
    rows = result.density
    if result.summary["effective_angles"] < 1000:  # wider bars for fewer angles
        rows = rows.assign(observed=rows["observed"].groupby(rows.index // 5).transform("mean"))
    _density(polar, rows, COLOURS[0])
    _density(flat, rows, COLOURS[0], polar=False)
    return figure


@styled()
def component_chains(result: Result) -> Figure:
    """Each chain's draws of each component's mean."""
    means = np.moveaxis(result.draws["posterior"]["mean_deg"].to_numpy(), 2, 0)
    return style.chain_panels({f"Component {k}": v for k, v in enumerate(means, 1)}, "Mean (°)")


@styled()
def barycenter(result: Result) -> Figure:
    """The controls' densities, and their barycenter."""
    figure, polar, flat = _two_views()
    controls = result.subjects.query("is_control and not excluded")["subject"]
    for axes in (polar, flat):
        for _, rows in result.densities[result.densities["subject"].isin(controls)].groupby(
            "subject"
        ):
            _density(axes, rows[["angle_deg", "density"]], FAINT, polar=axes is polar, lw=0.7)
        _density(axes, result.barycenter, COLOURS[0], polar=axes is polar, lw=2.2)
    return figure


@styled()
def subject_densities(result: Result) -> Figure:
    """Each subject's histogram and fitted density."""
    subjects = result.subjects.head(MOST_DENSITIES)
    groups, lines = list(subjects["group"].unique()), -(-len(subjects) // 8)
    figure = Figure(figsize=(WIDTH_INCHES, 0.4 + 1.35 * lines))
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.55 / figure.get_figheight(), 0.12, 0.3)
    for k, subject in enumerate(subjects.itertuples(), 1):
        axes = _polar(figure, lines, 8, k, labelled=False)
        rows = result.densities[result.densities["subject"] == subject.subject]
        _density(axes, rows, COLOURS[groups.index(subject.group) % len(COLOURS)], lw=1)
        axes.set_title(subject.subject[:14], y=1, pad=3)
    style.legend(figure, groups[: len(COLOURS)])
    return figure


def _subjects(axes: Axes, result: Result, column: str) -> list[str]:
    """A marker a subject, in its group's colour, and an arrow to any follow-up score."""
    data = (
        result.subjects if "group" in result.subjects else result.subjects.assign(group="subjects")
    )
    groups = list(data["group"].unique())[: len(COLOURS)]
    colours = data["group"].map(dict(zip(groups, COLOURS, strict=False))).fillna(INK)
    for marker, chosen in (("o", ~data["anomalous"]), ("^", data["anomalous"])):
        rows, edges = data[chosen], colours[chosen]
        faces = list(edges.mask(rows["excluded"], "white"))
        axes.scatter(
            rows[column],
            rows["score"],
            34,
            marker=marker,
            facecolors=faces,
            edgecolors=list(edges),
            zorder=3,
        )
    for _, row in (
        data.dropna(subset=data.filter(["follow_up"]).columns).iterrows()
        if "follow_up" in data
        else ()
    ):
        ends = (row[column], row["follow_up"]), (row[column], row["score"])
        axes.annotate("", *ends, arrowprops={"arrowstyle": "->", "color": INK, "lw": 0.8})
        axes.update_datalim(ends)
    axes.margins(0.04)
    return groups


@styled()
def symptom_regression(result: Result) -> Figure:
    """Scores against the line's prediction, with the offset line above it."""
    figure, (axes,) = style.panel_grid(
        1, "Score that the features predict", result.summary["score"]
    )
    style.legend(figure, _subjects(axes, result, "fitted"))
    ends = result.subjects["fitted"].agg(["min", "max"]).to_numpy()
    axes.plot(ends, ends, color=INK)
    axes.plot(ends, ends + result.summary["offset"], color=FAINT, ls="--")
    return figure


@styled()
def abnormal_fraction(result: Result) -> Figure:
    """The older regression, on the share of waves that do not head for the duodenum."""
    figure, (axes,) = style.panel_grid(1, "Abnormal fraction", result.summary["score"])
    style.legend(figure, _subjects(axes, result, "abnormal_fraction"))
    line, ends = (
        result.summary["abnormal_fraction"],
        result.subjects["abnormal_fraction"].agg(["min", "max"]),
    )
    axes.plot(ends, line["intercept"] + line["slope"] * ends, color=INK)
    return figure
