"""The labels of a trace, in the one form in which a study holds them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import LABELS
from bayes_erg.io.erg.privacy import is_plain
from bayes_erg.io.erg.trace import Trace
from bayes_erg.io.tabular.cells import MISSING, key_of, number_in, parse_numbers, text_of
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import EYES, levels_of

STIMULUS = re.compile(
    r"^(da|la)(\b|\d|_)|flicker|scotopic|photopic|adapted|pattern|perg|phnr|oscillatory"
    r"|(maximum|rod|cone|combined).*(erg|response)",
    re.I,
)
EYE_SUFFIX = re.compile(r"(.+?)[\s_-]+(od|os|re|le|r|l|right|left)([\s_]eye)?$", re.I)
UNTITLED = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad|data)_?\d*|")


def label_of(name: str, cell: Any, place: str) -> Any:
    """A label as text, or as a number if it is a flash or a day. A blank one is ""."""
    text = "" if cell != cell else text_of(cell)
    if name == "eye":
        if key_of(text) not in EYES and text.casefold() not in MISSING:
            raise InputError(
                f"{place}: the eye {text!r} is unknown. Use right or left, OD or OS, RE or LE."
            )
        return EYES.get(key_of(text), "")
    if name in ("flash", "day"):
        number = number_in(text)
        return number + 0.0 if number == number else "" if text.casefold() in MISSING else text
    if name == "subject" and not text:
        raise InputError(f"{place}: 'subject' is blank. Fill it in.")
    return text


def column_of(name: str, cells: Sequence[Any]) -> pd.Series:
    """One label or covariate of every trace: numbers if all can be, and NaN where it is blank."""
    texts = np.array(["" if cell != cell else text_of(cell) for cell in cells], dtype=object)
    if name not in LABELS or name == "flash":
        values, unreadable = parse_numbers(texts)
        if not unreadable.any():
            return pd.Series(values)
    if name in LABELS:
        return pd.Series(texts, dtype=str).mask(texts == "")
    return levels_of(texts, name)


def add_implied_labels(grid: Grid, traces: Sequence[Trace]) -> None:
    """Take the eye from names such as S01_OD, and a label from the name of a workbook's sheet."""
    traces = [trace for trace in traces if trace.labels]
    parts = [EYE_SUFFIX.fullmatch(trace.labels["subject"]) for trace in traces]
    for trace, part in zip(traces, parts, strict=True) if all(parts) else ():
        if part and "eye" not in trace.labels:
            trace.labels |= {"subject": part[1], "eye": part[2]}
    if UNTITLED.fullmatch(key_of(grid.title)):
        return
    label = (
        "eye" if key_of(grid.title) in EYES else "test" if STIMULUS.search(grid.title) else "group"
    )
    subjects = {trace.labels["subject"] for trace in traces}
    for trace in traces:
        if label == "group" and trace.named_by == "file":  # a sheet for each subject
            trace.labels["subject"], trace.named_by = grid.title, "field"
        elif label != "group" or len(subjects) > 1 or is_plain(grid.title):
            trace.labels.setdefault(label, grid.title)
