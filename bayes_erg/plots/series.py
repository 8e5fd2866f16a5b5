"""The figure of a flash series."""

from matplotlib.figure import Figure

from bayes_erg.plots import style
from bayes_erg.plots.curves import by_group
from bayes_erg.plots.style import styled
from bayes_erg.results import Result


@styled()
def series_curves(result: Result) -> Figure:
    """Each group's typical curve and its 95% interval, over its subjects' amplitudes."""
    wave = result.summary["wave"].replace("_", "-")
    figure, (axes,) = style.panel_grid(1, "Flash strength (log cd·s/m²)", f"{wave} amplitude (µV)")
    for _, colour, rows in by_group(result, result.amplitudes):
        table = rows.pivot(index="flash", columns="subject", values="amplitude_uv")
        axes.plot(table, color=colour, lw=0.4, marker=".", ms=3, alpha=0.3, rasterized=True)
    for _, colour, rows in by_group(result, result.curves):
        axes.fill_between(
            rows["flash"], rows["lower"], rows["upper"], color=colour, alpha=0.3, lw=0
        )
        axes.plot(rows["flash"], rows["median"], color=colour, lw=2)
    style.legend(figure, list(result.summary["groups"]))
    return figure
