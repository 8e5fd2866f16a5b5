"""Figures of a von Mises mixture."""

import numpy as np
from matplotlib.figure import Figure

from bayes_erg.drawing import style
from bayes_erg.drawing.circular import circle_and_line, draw_density
from bayes_erg.drawing.style import COLOURS, styled
from bayes_erg.results.result import Result


@styled()
def fitted_density(result: Result) -> Figure:
    """The histogram and the fitted density, on the circle and unrolled."""
    figure, polar, flat = circle_and_line()
    rows = result.density
    if result.summary["effective_angles"] < 1000:  # wider bars for fewer angles
        rows = rows.assign(observed=rows["observed"].groupby(rows.index // 5).transform("mean"))
    draw_density(polar, rows, COLOURS[0])
    draw_density(flat, rows, COLOURS[0], polar=False)
    if result.summary.get("compass"):
        polar.set(theta_direction=-1, theta_offset=np.pi / 2, xticklabels="NESW")
        flat.set_xticks(range(-180, 181, 90), ["S", "W", "N", "E", "S"])
        flat.set_xlabel("Bearing")
    return figure


@styled()
def component_chains(result: Result) -> Figure:
    """Each chain's draws of each component's mean."""
    means = np.moveaxis(result.draws["posterior"]["mean_deg"].to_numpy(), 2, 0)
    return style.chain_panels({f"Component {k}": v for k, v in enumerate(means, 1)}, "Mean (°)")
