"""What the report of a comparison says and shows."""

from functools import partial
from typing import Any

import numpy as np

from bayes_erg.core.waveforms import PANEL, in_words, rows_with, split_by
from bayes_erg.report.comparison import covariance, curves
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result

MOST_SPANS = 6


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {
        "mean_curves": curves.mean_curves,
        "difference": curves.differences,
        "correlation_rows": covariance.correlation_rows,
        "eigenvalues": covariance.eigenvalues,
        "correlation": covariance.matrices,
        "covariance": partial(covariance.matrices, quantity="covariance_uv2"),
        "predictive": curves.predictive_curves,
        "chains": curves.chain_traces,
        **({"exclusions": curves.excluded_curves} if len(result.exclusions) else {}),
    }


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    tests = result.covariance_test
    return {
        "published": result.summary["model"] == "published",
        "settings": result.provenance["settings"],
        "main_rows": covariance.main_panels,
        "findings": findings(result),
        "covariance_findings": tests[tests["p_value"] <= 0.05].to_dict("records"),
        "dropped": int((result.exclusions["action"] == "dropped").sum()),
        "down_weighted": result.exclusions.query("action != 'dropped'")["subject"].nunique(),
    }


def headline(result: Result) -> str:
    """The result in one sentence."""
    asked = findings(result)
    count = f"{sum(found for found, _ in asked)} of {len(asked)} comparisons"
    if result.summary["model"] == "published":
        return (
            f"The groups' intervals part somewhere in {count}. With the published procedure that "
            "also happens by chance, so it is not evidence of a difference."
        )
    if len(result.regions):
        return f"The curves differ in {count}."
    return "No difference was found. The band shows how large a difference could still be."


def findings(result: Result) -> list[tuple[bool, str]]:
    """For each contrast in each panel, whether it has regions, and a sentence on them."""
    sentences = []
    for labels, rows in split_by(result.difference, ("contrast", *PANEL)):
        regions = rows_with(result.regions, labels)
        place = ", ".join(filter(None, (labels["contrast"], in_words(labels))))
        spans = [_span(region, result) for region in regions.to_dict("records")]
        if len(spans) > MOST_SPANS:
            spans[MOST_SPANS:] = [f"and in {len(spans) - MOST_SPANS} more regions"]
        if result.summary["model"] == "published":
            text = (
                f"the intervals part {'; '.join(spans)}"
                if spans
                else "the intervals overlap throughout"
            )
        else:
            bound = rows[["lower_uv", "upper_uv"]].abs().to_numpy().max()
            text = (
                "; ".join(spans)
                or f"no difference found; any is under {figures_2(bound)} µV at every time"
            )
        sentences.append((bool(spans), f"{place}: {text}."))
    return sentences


def figures_2(value: float) -> str:
    """A number to two significant figures, and never as 1.3e+02."""
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def _span(region: dict[Any, Any], result: Result) -> str:
    start, end = (f"{region[name]:.1f}" for name in ("start_ms", "end_ms"))
    when = f"at {start} ms" if start == end else f"from {start} to {end} ms"
    if result.summary["model"] == "published":
        return f"{when} ({region['mean_uv']:+.2f} µV)"
    direction = "more positive" if region["mean_uv"] > 0 else "more negative"
    text = f"{figures_2(abs(region['mean_uv']))} µV {direction} {when}"
    if "probability_exceeds" in region:
        threshold = result.provenance["settings"]["threshold_uv"]
        text += (
            f" (probability {region['probability_exceeds']:.2f} that it exceeds {threshold:g} µV)"
        )
    return text
