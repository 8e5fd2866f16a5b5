"""The look that all figures share, and how they become files."""

import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C00")
INK, FAINT, HIGHLIGHT = "#222222", "#9A9A9A", "#F0E442"
TIME, AMPLITUDE = "Time (ms)", "Amplitude (µV)"
WIDTH_INCHES = 9.5

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-9, 12),  # so that no multiplier stands in a title's way
    "axes.formatter.useoffset": False,
    "axes.xmargin": 0.01,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "text.parse_math": False,  # a user's "$" is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "bayes-erg",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the house style without changing the user's own settings."""
    with mpl.rc_context(STYLE):
        yield


def panel_grid(
    count: int, xlabel: str, ylabel: str, *, columns: int | None = None, height: float = 2.5
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels in rows, and one label for each direction."""
    columns = columns or (3 if count % 3 == 0 or count > 8 else min(count, 2))
    rows = -(-count // columns)
    height = 3.4 if count == 1 else height
    figure = Figure(figsize=(WIDTH_INCHES, 0.7 + height * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    if columns > 1:
        for panel in axes:
            panel.locator_params(nbins=5)
    figure.supxlabel(xlabel, fontsize=9)
    figure.supylabel(ylabel, fontsize=9)
    return figure, axes


def colours(count: int) -> list[str]:
    """A colour for each of so many groups."""
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    return [mpl.colors.to_hex(shade) for shade in mpl.colormaps["turbo"](np.linspace(0, 1, count))]


def colours_by_name(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name, in order of first appearance. Names after the eighth get none."""
    return dict(zip(dict.fromkeys(names), COLOURS, strict=False))


def legend(figure: Figure, names: Sequence[str], shades: Sequence[str] = ()) -> None:
    """Name each colour, above the panels."""
    handles = [Line2D([], [], color=colour, lw=2) for colour in shades or colours(len(names))]
    figure.legend(
        handles,
        names,
        loc="outside upper right",
        ncols=min(len(names), 6 if max(map(len, names)) < 12 else 3),
    )


def title(axes: Axes, text: str) -> None:
    """A panel's title, wrapped to its width."""
    geometry = axes.get_subplotspec()
    columns = geometry.get_gridspec().ncols if geometry else 1
    phrases = " ".join(phrase.replace(" ", "\xa0") for phrase in re.split("(?<=[,:]) ", text))
    wrapped = textwrap.fill(phrases, 112 // columns).replace("\xa0", " ")
    # Finding a title's height takes a quarter of all drawing, and only a circle's labels need it.
    axes.set_title(wrapped, y=None if axes.name == "polar" else 1)


def many_lines(axes: Axes, x: np.ndarray, curves: np.ndarray, **style: Any) -> None:
    """Faint curves, a row each, as one picture inside a vector figure."""
    lines = np.stack(np.broadcast_arrays(x, curves), axis=-1)
    axes.add_collection(LineCollection(list(lines), rasterized=True, **style))
    axes.autoscale_view()


def mark_flash(axes: Axes) -> None:
    """A line at the stimulus, if it is in view."""
    if axes.get_xlim()[0] < 0:
        axes.axvline(0, color=FAINT, lw=0.7, ls=":")


def to_svg(figure: Figure) -> bytes:
    """A vector file of the figure."""
    buffer = io.BytesIO()
    with styled():
        if engine := figure.get_layout_engine():  # or saving would draw everything twice
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format="svg", dpi=110, metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def chain_panels(draws: Mapping[str, np.ndarray], ylabel: str = "") -> Figure:
    """A panel for each named array of draws, shaped (chain, draw), with a colour a chain."""
    figure, grid = panel_grid(len(draws), "Draw", ylabel, columns=min(4, len(draws)), height=1.5)
    for axes, (name, values) in zip(grid, draws.items(), strict=True):
        many_lines(axes, np.arange(values.shape[1]), values, colors=COLOURS, lw=0.4, alpha=0.6)
        title(axes, name)
    return figure
