"""Figures of heart and breathing rates."""

from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.images import image_of
from bayes_erg.drawing.style import COLOURS, styled
from bayes_erg.results.result import Result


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
