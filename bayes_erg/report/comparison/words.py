"""What the report of a comparison says and shows."""

from functools import partial
from typing import Any

import pandas as pd

from bayes_erg.core.waveforms import PANEL, Labels, in_words, rows_with, split_by
from bayes_erg.erg.sentences import Finding, figures_2, in_sentences, place
from bayes_erg.report.comparison import covariance, curves, overview, visits
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result

MOST_SPANS, MOST_UNFOLDED = 6, 40


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    over_visits = len(result.summary["visits"]) > 1
    shown = {"mean_curves": visits.mean_curves if over_visits else curves.mean_curves}
    if overview.is_wanted(result):
        shown["overview"] = overview.sizes
    if len(result.difference):
        shown["difference"] = visits.differences if over_visits else curves.differences
    if len(result.exclusions):
        shown["exclusions"] = curves.excluded_curves
    if "outside" in result.tables and result.outside["outside"].any():
        shown["outside"] = curves.outside_controls
    if "diagnostics" not in result.tables:
        return shown
    return shown | {
        "correlation_rows": covariance.correlation_rows,
        "eigenvalues": covariance.eigenvalues,
        "correlation": covariance.matrices,
        "covariance": partial(covariance.matrices, quantity="covariance_uv2"),
        "predictive": curves.predictive_curves,
        "chains": curves.chain_traces,
    }


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    settings = result.provenance["settings"]
    return {
        "published": result.summary["model"] == "published",
        "sampled": "diagnostics" in result.tables,
        "decided": "findings" in result.tables,
        "over_visits": len(result.summary["visits"]) > 1,
        "settings": settings,
        "percent": f"{100 * _level(result):g}%",
        "confidence": f"{100 - 100 * _level(result):g}%",
        "parts": _parts,
        "findings": findings(result),
        "outside": _outside(result),
        "dropped": int((result.exclusions["action"] == "dropped").sum()),
        "down_weighted": result.exclusions.query("action != 'dropped'")["subject"].nunique(),
    }


def _parts(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """A table's main rows: whole if they are few, and else under a title for each question."""
    table = (
        curves.pooled_eyes(table) if "aspect" not in table and "start_ms" not in table else table
    )
    if len(table) <= MOST_UNFOLDED:
        return [("", table)]
    return [
        (place(labels), rows.drop(columns=list(labels)))
        for labels, rows in split_by(table, ("contrast", "group", "visit"))
    ]


def _outside(result: Result) -> list[str]:
    """For each other group, how many lie outside the first's range, beside chance."""
    sentences = []
    for labels, rows in (
        split_by(result.outside, ("group", "visit")) if "outside" in result.tables else ()
    ):
        judged = rows["outside"].count()
        sentences.append(
            f"{in_words(labels)}: {rows['outside'].sum()} of {judged}, where chance would give "
            f"about {figures_2(_level(result) * judged)}."
            + f" {len(rows) - judged} more could not be judged."
            * bool(judged < len(rows))
        )
    return sentences


def _level(result: Result) -> float:
    return float(result.provenance["settings"].get("level", 0.05))


def headline(result: Result) -> str:
    """The result in one sentence."""
    asked = findings(result)
    found = sum(finding.found for finding in asked)
    count = f"{found} of {len(asked)} comparisons"
    if result.summary["model"] == "published":
        return (
            f"The groups' intervals part somewhere in {count}. With the published procedure that "
            "also happens by chance, so it is not evidence of a difference."
        )
    if not asked:
        return "Nothing could be tested, so the groups are only described."
    if found:
        return f"The curves differ in {count}." if len(asked) > 1 else "The curves differ."
    return "No difference was found. The intervals show how large a difference could still be."


def findings(result: Result) -> list[Finding]:
    """A sentence for each verdict. A result with no verdicts has one for each band."""
    if "findings" not in result.tables:
        bands = split_by(result.difference, ("contrast", *PANEL))
        return [_band(result, labels, rows) for labels, rows in bands]
    return in_sentences(result.findings, partial(_spans, result))


def _spans(result: Result, labels: Labels) -> list[str]:
    spans = [
        _span(region, result) for region in rows_with(result.regions, labels).to_dict("records")
    ]
    if len(spans) > MOST_SPANS:
        spans[MOST_SPANS:] = [f"and in {len(spans) - MOST_SPANS} more regions"]
    return spans


def _band(result: Result, labels: Labels, rows: pd.DataFrame) -> Finding:
    text = "; ".join(spans := _spans(result, labels))
    if result.summary["model"] == "published":
        text = f"the intervals part {text}" if spans else "the intervals overlap throughout"
    elif not spans:
        bound = rows[["lower_uv", "upper_uv"]].abs().to_numpy().max()
        text = f"no difference found; any is under {figures_2(bound)} µV at every time"
    return Finding(bool(spans), f"{place(labels)}: {text}.", [])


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
