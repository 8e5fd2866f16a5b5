"""Values over time and frequency, as pictures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_erg.core.arrays import Array
from bayes_erg.drawing import style
from bayes_erg.drawing.style import COLOURS, styled

MOST_PIXELS = (1000, 500)


def image_of(axes: Axes, x: Array, y: Array, values: Array, top: float | None = None) -> Any:
    """Values shaped (x, y). Where there are more than pixels, each block shows its largest."""
    starts = [
        np.arange(0, n, -(-n // most)) for n, most in zip(values.shape, MOST_PIXELS, strict=True)
    ]
    values = np.maximum.reduceat(np.maximum.reduceat(values, starts[0]), starts[1], axis=1)
    top = top or float(np.quantile(values, 0.999)) or None
    return axes.pcolormesh(
        x[starts[0]], y[starts[1]], values.T, cmap="Blues", vmin=0, vmax=top, rasterized=True
    )


def log_frequency(axes: Axes) -> None:
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")


@styled()
def plot_time_frequency(
    time_s: Array,
    frequency_hz: Array,
    values: Array,
    ridges_hz: Sequence[Array],
    *,
    log: bool,
    title: str,
) -> Figure:
    """A transform's magnitude, with any ridges drawn over it."""
    figure, (axes,) = style.panel_grid(1, "Time (s)", "Frequency (Hz)")
    image = image_of(axes, time_s, frequency_hz, np.abs(values))
    figure.colorbar(image, label="Magnitude", pad=0.01)
    for ridge_hz in ridges_hz:
        axes.plot(time_s, ridge_hz, color=COLOURS[1], lw=0.9, ls="--")
    if log:
        log_frequency(axes)
    style.title(axes, title)
    return figure
