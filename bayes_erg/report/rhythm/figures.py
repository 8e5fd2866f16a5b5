"""Figures of a gastric rhythm."""

import numpy as np
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.style import COLOURS, FAINT, INK, styled
from bayes_erg.drawing.windows import MINUTES, features_over_time
from bayes_erg.results.result import Result

FREQUENCY = "Frequency (cycles a minute)"
MOST_SIGNALS = 12


@styled()
def spectra(result: Result) -> Figure:
    """Each signal's spectrum over its fitted background, with any rhythm marked."""
    tests = result.signals[result.signals["signal"].isin(result.spectra["signal"])]
    tests = tests.nsmallest(MOST_SIGNALS, "p_value").sort_index()
    figure, grid = style.panel_grid(len(tests), FREQUENCY, "Power", height=2)
    for axes, test in zip(grid, tests.itertuples(), strict=True):
        rows = result.spectra[result.spectra["signal"] == test.signal]
        smooth = rows["power"].rolling(3, center=True, min_periods=1).mean()
        axes.semilogy(rows["frequency_cpm"], smooth, color=COLOURS[0], lw=0.9)
        axes.plot(rows["frequency_cpm"], rows["background"], color=INK, lw=1)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        if test.rhythm_found:
            axes.axvline(test.peak_cpm, color=COLOURS[1], lw=1, ls="--", zorder=0)
        style.title(
            axes,
            f"{test.signal}: " + (f"{test.peak_cpm:.2f} cpm" if test.rhythm_found else "no rhythm"),
        )
    return figure


@styled()
def waterfall(result: Result) -> Figure:
    """The best signal's spectrum in each window, scaled to its peak, with time running upwards."""
    figure, (axes,) = style.panel_grid(1, FREQUENCY, MINUTES)
    figure.set_figheight(5)
    table = result.waterfall.pivot(index="start_s", columns="frequency_cpm", values="power")
    table = table.iloc[:: 1 + len(table) // 100]
    period = result.windows.drop_duplicates("start_s").set_index("start_s")["period"]
    palette, step = style.colours_by_name(period), np.diff(table.index).min() / 60
    for start_s, power in table.dropna()[::-1].iterrows():
        top = start_s / 60 + 2.5 * step * power / power.max()
        axes.fill_between(
            table.columns, start_s / 60, top, facecolor="white", edgecolor="none", zorder=2
        )
        axes.plot(table.columns, top, color=palette.get(period[start_s], FAINT), lw=1, zorder=2)
    style.legend(figure, list(palette))
    return figure


@styled()
def window_features(result: Result) -> Figure:
    """The best signal's features over time, by period."""
    rows = result.windows
    return features_over_time(rows[rows["signal"] == result.summary["best_signal"]], "period")
