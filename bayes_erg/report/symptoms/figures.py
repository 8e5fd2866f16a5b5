"""Figures of symptom scores, and of the directions that may explain them."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.circular import circle_and_line, draw_density, polar_axes
from bayes_erg.drawing.style import COLOURS, FAINT, INK, WIDTH_INCHES, styled
from bayes_erg.results.result import Result

MOST_DENSITIES = 64


@styled()
def barycenter(result: Result) -> Figure:
    """The controls' densities, and their barycenter."""
    figure, polar, flat = circle_and_line()
    controls = result.subjects.query("is_control and not excluded")["subject"]
    for axes in (polar, flat):
        for _, rows in result.densities[result.densities["subject"].isin(controls)].groupby(
            "subject"
        ):
            draw_density(axes, rows[["angle_deg", "density"]], FAINT, polar=axes is polar, lw=0.7)
        draw_density(axes, result.barycenter, COLOURS[0], polar=axes is polar, lw=2.2)
    return figure


@styled()
def subject_densities(result: Result) -> Figure:
    """Each subject's histogram and fitted density."""
    subjects = result.subjects.head(MOST_DENSITIES)
    palette, lines = style.colours_by_name(subjects["group"]), -(-len(subjects) // 8)
    figure = Figure(figsize=(WIDTH_INCHES, 0.4 + 1.35 * lines))
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.55 / figure.get_figheight(), 0.12, 0.3)
    for k, subject in enumerate(subjects.itertuples(), 1):
        axes = polar_axes(figure, lines, 8, k, labelled=False)
        rows = result.densities[result.densities["subject"] == subject.subject]
        draw_density(axes, rows, palette.get(subject.group, INK), lw=1)
        axes.set_title(subject.subject[:14], y=1, pad=3)
    style.legend(figure, list(palette))
    return figure


def _mark_subjects(axes: Axes, result: Result, column: str) -> list[str]:
    """A marker a subject, in its group's colour, and an arrow to any follow-up score."""
    data = (
        result.subjects if "group" in result.subjects else result.subjects.assign(group="subjects")
    )
    palette = style.colours_by_name(data["group"])
    colours = data["group"].map(palette).fillna(INK)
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
    return list(palette)


@styled()
def symptom_regression(result: Result) -> Figure:
    """Scores against the line's prediction, with the offset line above it."""
    figure, (axes,) = style.panel_grid(
        1, "Score that the features predict", result.summary["score"]
    )
    style.legend(figure, _mark_subjects(axes, result, "fitted"))
    ends = result.subjects["fitted"].agg(["min", "max"]).to_numpy()
    axes.plot(ends, ends, color=INK)
    axes.plot(ends, ends + result.summary["offset"], color=FAINT, ls="--")
    return figure


@styled()
def abnormal_fraction(result: Result) -> Figure:
    """The older regression, on the share of waves that do not head for the duodenum."""
    figure, (axes,) = style.panel_grid(1, "Abnormal fraction", result.summary["score"])
    style.legend(figure, _mark_subjects(axes, result, "abnormal_fraction"))
    line, ends = (
        result.summary["abnormal_fraction"],
        result.subjects["abnormal_fraction"].agg(["min", "max"]),
    )
    axes.plot(ends, line["intercept"] + line["slope"] * ends, color=INK)
    return figure
