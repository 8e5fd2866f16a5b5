"""What the report of group scalograms says and shows."""

from bayes_erg.report.render import Figures
from bayes_erg.report.scalograms.figures import scalograms
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"scalograms": scalograms}


def headline(result: Result) -> str:
    """The result in one sentence."""
    groups = ", ".join(result.summary["groups"])
    return f"Mean scalograms of {groups}. They describe, and test nothing."
