"""What the report of a flash series says and shows."""

from typing import Any

from bayes_erg.plots.series import series_curves
from bayes_erg.report.render import Figures
from bayes_erg.results import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"series": series_curves}


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    return {"hill": result.summary["curve"] == "photopic-hill"}


def headline(result: Result) -> str:
    """The result in one sentence."""
    rows = result.parameters.query("parameter == 'vmax_uv'").itertuples()
    each = [
        f"{row.median:.0f} µV ({row.lower:.0f} to {row.upper:.0f}) in {row.group}" for row in rows
    ]
    return f"The saturated amplitude, with its 95% interval, is {'; '.join(each)}."
