"""One picture of a comparison with many verdicts and stimuli."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_erg.core.waveforms import in_words, split_by
from bayes_erg.drawing.style import INK, WIDTH_INCHES, styled
from bayes_erg.erg.sentences import place
from bayes_erg.results.result import Result

FEWEST_CELLS, MOST_COLUMNS = 7, 12


def is_wanted(result: Result) -> bool:
    """Whether there are more sizes than a reader can take in from sentences."""
    sizes = result.tables.get("findings", pd.DataFrame(columns=["aspect", "estimate"]))
    return sizes.query("aspect == 'size'")["estimate"].count() >= FEWEST_CELLS


@styled()
def sizes(result: Result) -> Figure:
    """Each difference of size, with a row for each stimulus and a column for each verdict."""
    cells = pd.DataFrame(
        {"verdict": place(verdict), "stimulus": in_words(stimulus)} | own.iloc[0].to_dict()
        for verdict, rows in split_by(
            result.findings.query("aspect == 'size'"), ("contrast", "visit")
        )
        for stimulus, own in split_by(rows, ("test", "channel", "flash", "eye"))
    )
    (row, stimuli), (column, verdicts) = cells["stimulus"].factorize(), cells["verdict"].factorize()
    percent = np.full((len(stimuli), len(verdicts)), np.nan)
    percent[row, column] = cells["estimate"]
    width, count = min(len(verdicts), MOST_COLUMNS), -(-len(verdicts) // MOST_COLUMNS)
    height = count * (1 + 0.22 * len(stimuli))
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    grid = figure.subplots(count, squeeze=False)[:, 0]
    for k, axes in enumerate(grid):
        shown = slice(k * width, (k + 1) * width)
        axes.pcolormesh(percent[:, shown], cmap="RdBu", vmin=-180, vmax=180, ec="white", lw=1)
        names = [textwrap.fill(name, 80 // width + 4) for name in verdicts[shown]]
        axes.set_xticks(np.arange(len(names)) + 0.5, names, fontsize=8)
        axes.set_yticks(np.arange(len(stimuli)) + 0.5, stimuli, fontsize=8)
        axes.set(xlim=(0, width), ylim=(len(stimuli), 0), frame_on=False)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
    for i, j, value, found in zip(row, column, cells["estimate"], cells["found"], strict=True):
        text = "" if np.isnan(value) else f"{value:+z.0f}%".replace("-", "−") + "*" * bool(found)
        grid[j // width].text(
            j % width + 0.5,
            i + 0.5,
            text,
            ha="center",
            va="center",
            color="white" if abs(value) > 120 else INK,
            weight="bold" if found else "normal",
            fontsize=8,
            in_layout=False,
        )
    return figure
