"""Figures of time against frequency."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_erg.oscillations.plane import TimeFrequency
from bayes_erg.plots import style
from bayes_erg.plots.style import COLOURS, TIME, styled
from bayes_erg.results import Result
from bayes_erg.waveforms import PANEL, Array, in_words, split_by

MOST_PIXELS = (1000, 500)
MOST_PANELS = 24


def _image(axes: Axes, x: Array, y: Array, values: Array, top: float | None = None) -> Any:
    """Values shaped (x, y). Where there are more than pixels, each block shows its largest."""
    starts = [
        np.arange(0, n, -(-n // most)) for n, most in zip(values.shape, MOST_PIXELS, strict=True)
    ]
    values = np.maximum.reduceat(np.maximum.reduceat(values, starts[0]), starts[1], axis=1)
    top = top or float(np.quantile(values, 0.999)) or None
    return axes.pcolormesh(
        x[starts[0]], y[starts[1]], values.T, cmap="Blues", vmin=0, vmax=top, rasterized=True
    )


def _log_frequency(axes: Axes) -> None:
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")


@styled()
def plot_time_frequency(transform: TimeFrequency, *ridges_hz: Array) -> Figure:
    """A transform's magnitude, with any ridges drawn over it."""
    figure, (axes,) = style.panel_grid(1, "Time (s)", "Frequency (Hz)")
    image = _image(axes, transform.time_s, transform.frequency_hz, np.abs(transform.values))
    figure.colorbar(image, label="Magnitude", pad=0.01)
    for ridge_hz in ridges_hz:
        axes.plot(transform.time_s, ridge_hz, color=COLOURS[1], lw=0.9, ls="--")
    if transform.method == "CWT":
        _log_frequency(axes)
    style.title(axes, transform.method)
    return figure


@styled()
def pulse_ridges(result: Result) -> Figure:
    """Each rate over the spectrogram that it was read from, and their qualities."""
    figure, grid = style.panel_grid(3, "Time (s)", "", columns=1, height=2)
    rates = result.rates
    for axes, name, colour in zip(grid, ("heart", "breathing"), COLOURS[1:], strict=False):
        plane = result.draws["spectrograms"][name]
        _image(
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
            image = _image(
                axes,
                table.index.to_numpy(),
                table.columns.to_numpy(),
                table.to_numpy(),
                cells["amplitude_uv"].max(),
            )
            _log_frequency(axes)
            style.title(axes, in_words({"group": group} | labels))
        figure.colorbar(image, ax=own, label="Amplitude (µV)", pad=0.01)
    return figure
