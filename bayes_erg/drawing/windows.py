"""The features of a gastric recording's windows, over time."""

import pandas as pd
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.style import FAINT, INK

MINUTES = "Time (minutes)"
NAMES = {
    "df_cpm": "Dominant frequency (cpm)",
    "dp": "Its share of the power",
    "p_brady": "Share in the slow band",
    "p_norm": "Share in the normal band",
    "p_tachy": "Share in the fast band",
    "line_length": "Line length",
    "zero_crossings": "Zero crossings",
    "power": "Power in the band",
}


def features_over_time(rows: pd.DataFrame, by: str, ringed: pd.DataFrame | None = None) -> Figure:
    """A panel a feature and a dot a window, coloured `by` a column. Some rows may be ringed."""
    columns = rows.columns.intersection(list(NAMES))
    figure, grid = style.panel_grid(len(columns), MINUTES, "", height=1.4)
    palette = style.colours_by_name(rows[by])
    colours = list(rows[by].map(palette).fillna(FAINT))
    for axes, column in zip(grid, columns, strict=True):
        axes.scatter(rows["start_s"] / 60, rows[column], 14, colours)
        if ringed is not None:
            axes.plot(
                ringed["start_s"] / 60, ringed[column], "o", color=INK, ms=8, mfc="none", mew=0.7
            )
        axes.margins(0.03, 0.12)
        style.title(axes, NAMES[column])
    style.legend(figure, list(palette))
    return figure
