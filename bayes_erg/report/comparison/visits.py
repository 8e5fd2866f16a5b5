"""Figures of a study with several visits: each test's visits overlaid, on one scale."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayes_erg.core.waveforms import in_words, split_by
from bayes_erg.drawing import style
from bayes_erg.drawing.style import AMPLITUDE, FAINT, TIME, styled
from bayes_erg.erg.design.cells import POOLED
from bayes_erg.results.result import Result

MOST_BANDS = 2  # in one panel; more would hide the curves
STIMULUS = ("test", "channel", "flash", "eye")


@styled()
def mean_curves(result: Result) -> Figure:
    """Each group's mean at each visit."""
    return _overlaid(result, result.curves, "group", AMPLITUDE)


@styled()
def differences(result: Result) -> Figure:
    """Each contrast at each visit, thick where its band excludes zero."""
    table = result.difference.reindex(
        columns=[*result.difference.columns.drop("visit", errors="ignore"), "visit"]
    )
    visit = table["visit"].astype(object).fillna("all visits")
    # A change and the visit that it ends at share a colour, and so need panels of their own.
    first = f" - {result.summary['visits'][0]}"
    is_change = visit.str.endswith(first) & ~visit.isin(result.summary["visits"])
    marked = is_change & ~table["contrast"].str.startswith("change in ")
    table["contrast"] = table["contrast"].mask(marked, "change in " + table["contrast"])
    table["visit"] = visit.mask(is_change, visit.str.removesuffix(first))
    regions = np.zeros(len(table), dtype=bool)
    keys = [name for name in ("contrast", "visit", *STIMULUS) if name in result.regions]
    pairs = result.difference.reset_index().merge(
        result.regions[[*keys, "start_ms", "end_ms"]], on=keys
    )
    regions[pairs["index"][pairs["time_ms"].between(pairs["start_ms"], pairs["end_ms"])]] = True
    return _overlaid(result, table.assign(region=regions), "contrast", "Difference (µV)")


def _overlaid(result: Result, table: pd.DataFrame, across: str, quantity: str) -> Figure:
    """A column for each group or contrast, and a row for each stimulus."""
    if "eye" in table and table["eye"].isin(POOLED).any():
        pooled = (
            table["eye"]
            .isin(POOLED)
            .groupby([table[n] for n in (across, *STIMULUS[:3]) if n in table], dropna=False)
            .transform("any")
        )
        table = table[table["eye"].isin(POOLED) | ~pooled]
    visits = list(dict.fromkeys([*result.summary["visits"], *table["visit"].unique()]))
    colours = dict(
        zip(visits, mpl.colormaps["viridis"](np.linspace(0, 0.88, len(visits))), strict=True)
    )
    panels = [
        part
        for _, rows in split_by(table, STIMULUS)
        for part in split_by(rows, (across, *STIMULUS))
    ]
    count = table[across].nunique()
    columns = min(len(panels), count if count in (3, 5) else 4)
    figure, grid = style.panel_grid(len(panels), TIME, quantity, columns=columns, height=1.9)
    tests = table.groupby(
        [table.get(name, pd.Series("", table.index)) for name in STIMULUS[:2]], dropna=False
    )
    common = {
        name
        for name in (across, *STIMULUS)
        if name in table and table[name].nunique(dropna=False) == 1
    }
    low, high = tests["mean_uv"].transform("min"), tests["mean_uv"].transform("max")
    for axes, (labels, of_panel) in zip(grid, panels, strict=True):
        axes.axhline(0, color=FAINT, lw=0.6)
        for at, rows in split_by(of_panel, ("visit",)):
            time_ms, colour = rows["time_ms"], colours[at["visit"]]
            if of_panel["visit"].nunique() <= MOST_BANDS:
                limits = rows["lower_uv"], rows["upper_uv"]
                axes.fill_between(time_ms, *limits, color=colour, alpha=0.15, lw=0)
            axes.plot(time_ms, rows["mean_uv"], color=colour, lw=0.9)
            if "region" in rows:
                axes.plot(time_ms, rows["mean_uv"].where(rows["region"]), color=colour, lw=2.5)
        bottom, top = low[of_panel.index[0]], high[of_panel.index[0]]
        axes.set_ylim(bottom - 0.25 * (top - bottom), top + 0.25 * (top - bottom))
        style.mark_flash(axes)
        own = {name: value for name, value in labels.items() if name not in common}
        style.title(axes, ", ".join(filter(None, (own.get("contrast"), in_words(own)))))
    shared = {name: table[name].iloc[0] for name in common}
    heading = ", ".join(filter(None, (shared.get("contrast"), in_words(shared))))
    lines = [Line2D([], [], color=colour) for colour in colours.values()]
    figure.legend(
        lines,
        visits,
        loc="outside upper center",
        ncols=min(6, len(visits)),
        frameon=False,
        title=heading,
    )
    return figure
