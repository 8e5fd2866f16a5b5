"""What the report of a flash series says and shows."""

from typing import Any

from bayes_erg.report.render import Figures
from bayes_erg.report.series.figures import leading_edges, series_curves
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"series": leading_edges if "edges" in result.tables else series_curves}


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    return {"hill": result.summary["curve"] == "photopic-hill"}


def headline(result: Result) -> str:
    """The result in one sentence."""
    rows = result.parameters.query("parameter in ('vmax_uv', 'rmax_uv')").rename(
        columns={"estimate": "median"}
    )
    each = [
        f"{row.median:.0f} µV{f' ({row.lower:.0f} to {row.upper:.0f})' * (row.lower < row.upper)} "
        f"in {row.group}"
        for row in rows.itertuples()
    ]
    flat = result.summary.get("no_dependence")
    sentences = [f"The saturated amplitude, with its 95% interval, is {'; '.join(each)}."] * bool(
        each
    )
    sentences += (
        [f"The amplitude does not depend on the flash in {', '.join(flat)}."] if flat else []
    )
    return " ".join(sentences)
