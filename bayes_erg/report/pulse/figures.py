"""Figures of time against frequency."""

from matplotlib.figure import Figure

from bayes_erg.core.waveforms import PANEL, in_words, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.images import image_of, log_frequency
from bayes_erg.drawing.style import COLOURS, TIME, styled
from bayes_erg.results.result import Result

MOST_PANELS = 24


@styled()
def pulse_ridges(result: Result) -> Figure:
    """Each rate over the spectrogram that it was read from, and their qualities."""
    figure, grid = style.panel_grid(3, "Time (s)", "", columns=1, height=2)
    rates = result.rates
    for axes, name, colour in zip(grid, ("heart", "breathing"), COLOURS[1:], strict=False):
        plane = result.draws["spectrograms"][name]
        image_of(
            axes, plane["time_s"].to_numpy(), 60 * plane[f"{name}_hz"].to_numpy(), plane.to_numpy()
        )
        axes.plot(rates["time_s"], rates[f"{name}_rate_per_min"], color=COLOURS[1], lw=0.9)
        axes.set(ylabel="A minute", title=f"{name.capitalize()} rate")
        grid[2].plot(
            rates["time_s"],
            rates[f"{name}_quality"],
            color=colour,
            lw=0.9,
            label=name,
            ls="-" if name == "heart" else "--",
        )
    grid[2].set(ylim=(0, 1.02), xlim=grid[0].get_xlim(), ylabel="Share of power", title="Quality")
    grid[2].legend(ncols=2, loc="lower right")
    return figure


@styled()
def scalograms(result: Result) -> Figure:
    """A row of groups for each stimulus, on one colour scale."""
    groups = result.summary["groups"]
    stimuli = list(split_by(result.scalograms, PANEL))[: MOST_PANELS // len(groups)]
    figure, grid = style.panel_grid(
        len(stimuli) * len(groups), TIME, "Frequency (Hz)", columns=len(groups)
    )
    for row, (labels, cells) in enumerate(stimuli):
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
                cells["amplitude_uv"].max(),
            )
            log_frequency(axes)
            style.title(axes, in_words({"group": group} | labels))
        figure.colorbar(image, ax=own, label="Amplitude (µV)", pad=0.01)
    return figure
