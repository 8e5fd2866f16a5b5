"""What the report of a mixture of experts says and shows."""

from typing import Any

from bayes_erg.report.experts import figures as experts
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    drawn = {"trajectories": experts.trajectories, "path": experts.em_path}
    if result.summary["classes"] > 1:
        drawn["memberships"] = experts.membership_bars
    if "residuals" in result.tables and result.summary["model"]["family"] == "gaussian":
        drawn["residuals"] = experts.residuals
    if result.summary["method"] == "bayes":
        drawn["chains"] = experts.chains
    return drawn


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    return {"model": result.summary["model"], "bayes": result.summary["method"] == "bayes"}


def headline(result: Result) -> str:
    """The result in one sentence."""
    sizes, tried = result.summary["class_sizes"], result.selection["classes"]
    found = f"{len(sizes)} classes, of {', '.join(map(str, sizes[:-1]))} and {sizes[-1]} subjects"
    found = found if len(sizes) > 1 else f"one class, of all {sizes[0]} subjects"
    if len(tried) == 1:
        return f"The fit has {found}. That number of classes was given, and was not tested."
    criterion = {"bic": "BIC", "loo": "leave-one-out"}[result.summary["criterion"]]
    failed = " and ".join(map(str, tried[result.selection["flaw"].notna()]))
    text = f"Of {tried.min()} to {tried.max()} classes, {criterion} chooses {found}."
    return text + f" The fit of {failed} failed." * bool(failed)
