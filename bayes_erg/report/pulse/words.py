"""What the report of heart and breathing rates says and shows."""

from bayes_erg.report.pulse.figures import pulse_ridges
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"rates": pulse_ridges}


def headline(result: Result) -> str:
    """The result in one sentence."""
    heart, breathing = (
        f"{result.summary[f'{name}_rate_per_min']:.1f} a minute"
        + ("" if result.summary[f"{name}_reliable"] else " (unreliable)")
        for name in ("heart", "breathing")
    )
    return f"The median heart rate is {heart}, and the breathing rate {breathing}."
