"""What the report of a study plan says and shows."""

from typing import Any

from bayes_erg.report.planning.figures import power_curve
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"power": power_curve}


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    return {"peak": result.effect.loc[result.effect["effect_uv"].abs().idxmax()]}


def headline(result: Result) -> str:
    """The result in one sentence."""
    if size := result.summary["subjects_for_80_percent"]:
        return f"Of the sizes tried, {size} subjects in each group is the least with 80% power."
    size, power = result.power[["subjects_per_group", "power"]].iloc[-1]
    return f"No size tried reaches 80% power: {size:.0f} subjects in each group give {power:.0%}."
