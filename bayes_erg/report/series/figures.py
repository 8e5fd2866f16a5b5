"""The figures of a flash series."""

from matplotlib.figure import Figure

from bayes_erg.core.waveforms import in_words, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.style import AMPLITUDE, TIME, styled
from bayes_erg.report.comparison.curves import by_group
from bayes_erg.results.result import Result

MOST_EYES = 24


@styled()
def series_curves(result: Result) -> Figure:
    """Each group's typical curve and its 95% interval, over its subjects' amplitudes."""
    wave = result.summary["wave"].replace("_", "-")
    figure, (axes,) = style.panel_grid(1, "Flash strength (log cd·s/m²)", f"{wave} amplitude (µV)")
    for _, colour, rows in by_group(result, result.amplitudes):
        table = rows.pivot(index="flash", columns="subject", values="amplitude_uv")
        axes.plot(table, color=colour, lw=0.4, marker=".", ms=3, alpha=0.3, rasterized=True)
    for _, colour, rows in by_group(result, result.curves) if "curves" in result.tables else ():
        axes.fill_between(
            rows["flash"], rows["lower"], rows["upper"], color=colour, alpha=0.3, lw=0
        )
        axes.plot(rows["flash"], rows["median"], color=colour, lw=2)
    style.legend(figure, list(result.summary["groups"]))
    return figure


@styled()
def leading_edges(result: Result) -> Figure:
    """Each eye's a-waves as far as they were fitted, under the photoreceptor model."""
    eyes = list(split_by(result.edges, ("group", "subject", "eye")))[:MOST_EYES]
    figure, grid = style.panel_grid(
        len(eyes), TIME, AMPLITUDE, columns=min(4, len(eyes)), height=1.8
    )
    for axes, (labels, table) in zip(grid, eyes, strict=True):
        _, colour, _ = next(by_group(result, table))
        for _, rows in table.groupby("flash"):
            axes.plot(rows["time_ms"], rows["amplitude_uv"], ".", color=style.FAINT, ms=2)
            axes.plot(rows.groupby("time_ms")["fitted_uv"].first(), color=colour, lw=1)
        axes.sharex(grid[0])
        axes.sharey(grid[0])
        style.title(axes, in_words(labels))
    grid[0].autoscale()
    return figure
