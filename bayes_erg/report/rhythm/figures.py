"""Figures of a gastric rhythm, and of its states."""

import numpy as np
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.style import COLOURS, FAINT, INK, styled
from bayes_erg.results.result import Result

FREQUENCY, MINUTES = "Frequency (cycles a minute)", "Time (minutes)"
MOST_SIGNALS = 12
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
    names, step = list(period.unique())[: len(COLOURS)], np.diff(table.index).min() / 60
    colours = dict(zip(names, COLOURS, strict=False))
    for start_s, power in table.dropna()[::-1].iterrows():
        top = start_s / 60 + 2.5 * step * power / power.max()
        axes.fill_between(
            table.columns, start_s / 60, top, facecolor="white", edgecolor="none", zorder=2
        )
        axes.plot(table.columns, top, color=colours.get(period[start_s], FAINT), lw=1, zorder=2)
    style.legend(figure, names)
    return figure


@styled()
def window_features(result: Result) -> Figure:
    """The best signal's features over time, by period, with misclassified windows ringed."""
    rows = result.windows
    rows = rows[rows["signal"] == result.summary["best_signal"]] if "signal" in rows else rows
    period, columns = (
        rows["period" if "period" in rows else "state"],
        rows.columns.intersection(list(NAMES)),
    )
    figure, grid = style.panel_grid(len(columns), MINUTES, "", height=1.4)
    names = list(period.unique())[: len(COLOURS)]
    colours = list(period.map(dict(zip(names, COLOURS, strict=False))).fillna(FAINT))
    wrong = rows[rows.get("predicted", period).fillna(period) != period]
    for axes, column in zip(grid, columns, strict=True):
        axes.scatter(rows["start_s"] / 60, rows[column], 14, colours)
        axes.plot(wrong["start_s"] / 60, wrong[column], "o", color=INK, ms=8, mfc="none", mew=0.7)
        axes.margins(0.03, 0.12)
        style.title(axes, NAMES[column])
    style.legend(figure, names)
    return figure


@styled()
def validation(result: Result) -> Figure:
    """The confusion matrix, and the accuracy against those of the nulls."""
    figure, (matrix, chance) = style.panel_grid(2, "", "", height=2.8)
    states = list(result.metrics["state"])
    counts = result.confusion["windows"].to_numpy().reshape(len(states), -1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else INK
        matrix.text(column, row, str(count), ha="center", va="center", color=colour)
    matrix.set_xticks(range(len(states)), states)
    matrix.set_yticks(range(len(states)), states)
    matrix.set(xlabel="Predicted", ylabel="True", title="Held-out windows")
    chance.hist(result.nulls["balanced_accuracy"], np.linspace(0, 1, 26).tolist(), color=FAINT)
    chance.axvline(result.summary["balanced_accuracy"], color=COLOURS[1], lw=2)
    chance.set(
        xlabel="Balanced accuracy", ylabel="Nulls", title="The true labels, against false ones"
    )
    return figure
