"""What the report of a classification of states says and shows."""

from bayes_erg.report.render import Figures, p_text
from bayes_erg.report.states.figures import validation, window_features
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return (
        {"validation": validation, "features": window_features}
        if "windows" in result.tables
        else {}
    )


def headline(result: Result) -> str:
    """The result in a sentence or two."""
    summary = result.summary
    if not summary["rhythm_found"]:
        return "No signal has a rhythm, so the states were not classified."
    text = f"the balanced accuracy is {summary['balanced_accuracy']:.0%}"
    if summary["least_p_value"] > 0.05:
        least = f"p could not be under {summary['least_p_value']:.2f}"
        return f"The record is too short to show detection, though {text}: {least}."
    text += (
        f", against {summary['chance_level']:.0%} with false labels ({p_text(summary['p_value'])})."
    )
    if summary["protocol"] == "published":
        return f"By the paper's protocol, {text}"
    return f"State {'is' if summary['state_detected'] else 'is not'} detected: {text}"
