"""What the report of a symptom regression says and shows."""

from bayes_erg.report.render import Figures, p_text
from bayes_erg.report.symptoms import figures as symptoms
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    drawn = {"regression": symptoms.symptom_regression}
    if "densities" in result.tables:
        drawn["densities"], drawn["barycenter"] = (
            symptoms.subject_densities,
            symptoms.barycenter,
        )
        drawn["abnormal_fraction"] = symptoms.abnormal_fraction
    return drawn


def headline(result: Result) -> str:
    """The result in two sentences."""
    summary, count = result.summary, result.subjects["anomalous"].sum()
    if summary["method"] == "published":
        shown = "shows" if summary["second_population_found"] else "does not show"
        return (
            f"The paper's procedure puts the offset at {summary['offset']:.1f}, and leaves out "
            f"{count} of the subjects. A calibrated test {shown} a second population "
            f"({p_text(summary['p_value'])})."
        )
    if summary["second_population_found"]:
        return (
            f"A second population lies above the line, by {summary['offset']:.2g} "
            f"({p_text(summary['p_value'])}). It is taken to hold {count} of the subjects."
        )
    return (
        f"The scores do not show a second population ({p_text(summary['p_value'])}). If there is "
        f"one, it is taken to hold {count} of the subjects."
    )
