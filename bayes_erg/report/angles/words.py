"""What the report of a von Mises mixture says and shows."""

from bayes_erg.report.angles.figures import component_chains, fitted_density
from bayes_erg.report.render import Figures, p_text
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"density": fitted_density} | (
        {"chains": component_chains} if result.draws.children else {}
    )


def headline(result: Result) -> str:
    """The result in one sentence."""
    summary = result.summary
    if not summary.get("direction_found", True):
        test = p_text(summary["uniformity_p_value"])
        return f"No direction was found: these angles could be uniform ({test})."
    each = [
        f"{row.mean_deg:.0f}° (κ {row.kappa:.3g}, {row.weight:.0%})"
        for row in result.components.itertuples()
    ]
    kind = ("axis", "axes") if summary.get("axial") else ("component", "components")
    bearings = ", clockwise from north" * summary.get("compass", False)
    return f"{len(each)} {kind[len(each) > 1]}{bearings}: {', '.join(each)}."
