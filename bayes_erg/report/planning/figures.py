"""The figure of a study plan."""

from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.style import COLOURS, FAINT, styled
from bayes_erg.results.result import Result


@styled()
def power_curve(result: Result) -> Figure:
    """Power and error rate against sample size, with two Monte Carlo standard errors."""
    figure, (axes,) = style.panel_grid(1, "Subjects in each group", "Share of studies (%)")
    table, level = result.power, 100 * result.provenance["settings"].get("level", 0.05)
    for name, colour, target in zip(("power", "error_rate"), COLOURS, (80, level), strict=False):
        axes.axhline(target, color=FAINT, lw=0.8, ls="--")
        rate, error = 100 * table[name], 200 * table[f"{name}_se"]
        axes.errorbar(table["subjects_per_group"], rate, error, color=colour, marker="o", ms=4)
    axes.set(ylim=(0, 102), xticks=table["subjects_per_group"], xmargin=0.03)
    style.legend(figure, ["Finds the effect", "Finds one when there is none"])
    return figure
