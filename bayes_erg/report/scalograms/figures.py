"""Figures of groups' mean scalograms."""

from matplotlib.figure import Figure

from bayes_erg.core.waveforms import PANEL, in_words, rows_with, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.images import image_of, log_frequency
from bayes_erg.drawing.style import TIME, styled
from bayes_erg.results.result import Result

MOST_PANELS = 24


@styled()
def scalograms(result: Result) -> Figure:
    """A row of groups for each stimulus, on one colour scale for all its visits."""
    groups = result.summary["groups"]
    stimuli = list(split_by(result.scalograms, PANEL))[: MOST_PANELS // len(groups)]
    figure, grid = style.panel_grid(
        len(stimuli) * len(groups), TIME, "Frequency (Hz)", columns=len(groups)
    )
    for row, (labels, cells) in enumerate(stimuli):
        stimulus = {name: label for name, label in labels.items() if name != "visit"}
        top = rows_with(result.scalograms, stimulus)["amplitude_uv"].max()
        own = grid[row * len(groups) :][: len(groups)]
        for group, rows in cells.groupby("group"):
            axes, table = (
                own[groups.index(group)],
                rows.pivot(index="time_ms", columns="frequency_hz", values="amplitude_uv"),
            )
            image = image_of(
                axes,
                table.index.to_numpy(),
                table.columns.to_numpy(),
                table.to_numpy(),
                top,
            )
            log_frequency(axes)
            style.title(axes, in_words({"group": group} | labels))
        figure.colorbar(image, ax=own, label="Amplitude (µV)", pad=0.01)
    return figure
