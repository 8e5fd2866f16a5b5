"""Figures of a classification of gastric states."""

import numpy as np
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.style import COLOURS, FAINT, INK, styled
from bayes_erg.drawing.windows import features_over_time
from bayes_erg.results.result import Result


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


@styled()
def window_features(result: Result) -> Figure:
    """The chosen signal's features over time, by state, with misclassified windows ringed."""
    rows = result.windows
    wrong = rows["predicted"].notna() & (rows["predicted"] != rows["state"])
    return features_over_time(rows, "state", ringed=rows[wrong])
