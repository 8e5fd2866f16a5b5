"""What the report of a gastric rhythm says and shows."""

from bayes_erg.report.render import Figures, p_text
from bayes_erg.report.rhythm.figures import spectra, waterfall, window_features
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"spectra": spectra, "waterfall": waterfall, "features": window_features}


def headline(result: Result) -> str:
    """The result in one sentence."""
    summary = result.summary
    if not summary["rhythm_found"]:
        return "No rhythm was found: no signal has a peak in the band that noise would not give."
    return (
        f"There is a rhythm at {summary['dominant_frequency_cpm']:.2f} cpm, clearest in "
        f"{summary['best_signal']} ({p_text(summary['p_value'])})."
    )
