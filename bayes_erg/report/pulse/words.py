"""What the report of heart and breathing rates says and shows."""

from bayes_erg.report.pulse.figures import pulse_ridges
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"rates": pulse_ridges}


def headline(result: Result) -> str:
    """The result in one sentence."""
    heart, breathing = (_in_words(result, name) for name in ("heart", "breathing"))
    return f"The median heart rate is {heart}, and the breathing rate {breathing}."


def _in_words(result: Result, name: str) -> str:
    if (rate := result.summary[f"{name}_rate_per_min"]) is None:
        return "outside the range that was searched"
    return f"{rate:.1f} a minute" + " (unreliable)" * (not result.summary[f"{name}_reliable"])
