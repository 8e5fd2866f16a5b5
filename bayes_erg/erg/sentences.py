"""A comparison's verdicts in words."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_erg.core.waveforms import PANEL, Labels, in_words, split_by

type More = Callable[[Labels], list[str]]

MOST_IN_FULL = 6


class Finding(NamedTuple):
    """A verdict in words, and what more can be said of each stimulus."""

    found: bool
    sentence: str
    details: list[str]


def in_sentences(findings: pd.DataFrame, more: More = lambda _: []) -> list[Finding]:
    """Each verdict of the table. `more` gives further phrases about one contrast's stimulus."""
    verdicts = split_by(findings, ("contrast", "visit"))
    return [_verdict(labels, rows, more) for labels, rows in verdicts if len(rows)]


def place(labels: Labels) -> str:
    """A contrast, and where it was asked."""
    return ", ".join(filter(None, (labels.get("contrast"), in_words(labels))))


def _verdict(labels: Labels, rows: pd.DataFrame, more: More) -> Finding:
    whole, details = rows.iloc[0], []
    stimuli = list(split_by(rows.iloc[1:], PANEL))
    # Among many stimuli, intervals that claim nothing are given for each test's most precise one.
    sizes = rows[rows["aspect"] == "size"].assign(width=rows["upper"] - rows["lower"])
    best = [own.index[0] for _, own in split_by(sizes.sort_values("width"), ("test", "channel"))]
    for stimulus, aspects in stimuli:
        in_full = len(stimuli) <= MOST_IN_FULL or aspects.index.isin(best).any()
        said = [
            _aspect(row)
            for row in aspects.sort_values("found", ascending=False, kind="stable").to_dict(
                "records"
            )
            if row["found"] or (in_full and row["aspect"] != "shape")
        ]
        said += more(labels | stimulus)
        if said:
            name = in_words({key: value for key, value in stimulus.items() if key != "visit"})
            details.append(f"{name[:1].upper()}{name[1:]}{': ' * bool(name)}{'; '.join(said)}.")
    verdict = "the curves differ" if whole["found"] else "no difference found"
    name = re.sub("^change in ", "Change in ", place(labels))
    text = f"{name}: {verdict} (p = {figures_2(whole['p_value'])})."
    return Finding(bool(whole["found"]), text, details)


def _aspect(row: dict[Any, Any]) -> str:
    if row["aspect"] == "shape":
        return f"of another shape, most clearly near {row['estimate']:.0f} ms"
    if pd.isna(row["estimate"]):
        return f"no {row['aspect']} can be given, as {row['reason']}"
    unit, (less, more) = {
        "size": ("%", ("smaller", "larger")),
        "delay": (" ms", ("earlier", "later")),
    }[row["aspect"]]
    estimate, lower, upper = (row[name] for name in ("estimate", "lower", "upper"))
    if not row["found"]:
        return f"{row['aspect']} between {figures_2(lower)} and {figures_2(upper)}{unit}"
    low, high = sorted(np.abs([lower, upper]))
    change = f"{figures_2(abs(estimate))}{unit} {less if estimate < 0 else more}"
    return f"{change} ({figures_2(low)} to {figures_2(high)})"


def figures_2(value: float) -> str:
    """A number to two significant figures, and never as 1.3e+02."""
    return np.format_float_positional(value, 2, fractional=False, trim="-")
