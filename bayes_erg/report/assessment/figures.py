"""Figures of an assessment."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from bayes_erg.core.waveforms import in_words
from bayes_erg.drawing import style
from bayes_erg.drawing.style import AMPLITUDE, COLOURS, FAINT, TIME, styled
from bayes_erg.results.result import Result

MOST_HEIGHT_INCHES = 4.2  # so that a person's page fits one sheet
RANGE = "#DDDDDD"


@styled()
def overview(result: Result) -> Figure:
    """Each person's size against the range for them, with those who are flagged marked."""
    keys = list(result.subjects.filter(["subject", "visit"]))
    sizes = (
        result.centiles.query("quantity == 'size'").groupby(keys, as_index=False)["score"].mean()
    )
    rows = result.subjects.merge(sizes).dropna(subset="outside")
    numbers = [
        own["name"] for own in result.summary["reference"]["covariates"] if not own["levels"]
    ]
    x = rows[numbers[0]] if numbers else np.arange(1, len(rows) + 1)
    figure, (axes,) = style.panel_grid(
        1, numbers[0] if numbers else "Person", "Size (SDs from the median)"
    )
    axes.axhspan(-2, 2, color=RANGE, lw=0)
    axes.scatter(
        x, rows["score"], 18, np.where(rows["outside"], COLOURS[1], COLOURS[0]), rasterized=True
    )
    axes.margins(x=0.03)
    style.legend(figure, ["Within the reference", "Outside it"])
    return figure


@styled()
def person(result: Result, rows: Sequence[int]) -> Figure:
    """One person's traces over their range, at the last of these rows of `subjects`."""
    every = [
        (labels, result.draws[f"stimulus_{k}"].to_dataset().isel(row=list(rows)))
        for k, labels in enumerate(result.summary["stimuli"], 1)
    ]
    panels = [(labels, own) for labels, own in every if own["amplitude_uv"].notnull().any()]
    columns = min(len(panels), 3 if len(panels) <= 6 else 4 if len(panels) <= 12 else 6)
    figure, grid = style.panel_grid(len(panels), TIME, AMPLITUDE, columns=columns)
    figure.set_figheight(min(MOST_HEIGHT_INCHES, figure.get_figheight()))
    for axes, (labels, own) in zip(grid, panels, strict=True):
        time_ms, curves = own["time_ms"].to_numpy(), own["amplitude_uv"].to_numpy()
        axes.fill_between(time_ms, own["lower_uv"][-1], own["upper_uv"][-1], color=RANGE, lw=0)
        axes.plot(time_ms, own["median_uv"][-1], color=FAINT, lw=1)
        for eye, colour in enumerate(COLOURS[:2]):
            axes.plot(time_ms, curves[-1, eye], color=colour)
            if len(rows) > 1:
                axes.plot(time_ms, curves[0, eye], color=colour, lw=0.7, ls=":")
        style.title(axes, in_words(labels))
    style.legend(figure, ["Right eye", "Left eye", "Healthy median"], [*COLOURS[:2], FAINT])
    return figure
