"""What the report of a von Mises mixture says and shows."""

from bayes_erg.report.angles.figures import component_chains, fitted_density
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"density": fitted_density} | (
        {"chains": component_chains} if result.draws.children else {}
    )


def headline(result: Result) -> str:
    """The result in one sentence."""
    each = [
        f"{row.mean_deg:.0f}° (κ {row.kappa:.3g}, {row.weight:.0%})"
        for row in result.components.itertuples()
    ]
    return f"{len(each)} component{'s' * (len(each) > 1)}: {', '.join(each)}."
