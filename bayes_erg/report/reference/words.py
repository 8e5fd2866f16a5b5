"""What the report of a reference says and shows."""

from functools import partial
from typing import Any

from bayes_erg.core.waveforms import in_words
from bayes_erg.report.reference.figures import covariates, curve_ranges, fullest, quantity_ranges
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    stimuli = result.summary["stimuli"] if covariates(result)[0] else ()
    return {"curves": curve_ranges} | {
        f"limits_{k}": partial(quantity_ranges, labels=own["labels"])
        for k, own in enumerate(stimuli, 1)
    }


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    number, stimuli = covariates(result)[0], []
    for own in result.summary["stimuli"]:
        rows = fullest(result, own["labels"]).drop(columns=list(own["labels"]))
        middle = rows[rows[number] == rows[number].median()] if number else rows
        stimuli.append(own | {"name": in_words(own["labels"]) or "The ERG", "rows": middle})
    return {"stimuli": stimuli, "share": f"{100 - 100 * result.summary['level']:g}%"}


def headline(result: Result) -> str:
    """The result in one sentence."""
    reach = [
        f"{own['name']} "
        + (" or ".join(own["levels"]) or f"from {own['lowest']:g} to {own['highest']:g}")
        for own in result.summary["covariates"]
    ]
    count = result.summary["subjects"]
    return f"A reference of {count} people" + f", for {' and '.join(reach)}" * bool(reach) + "."
