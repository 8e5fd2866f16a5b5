"""How curves differ, in a clinician's terms: by so many percent, so many ms, or in shape."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg.erg.design.cells import FEWEST_SUBJECTS
from bayes_erg.erg.design.contrasts import Contrast
from bayes_erg.erg.procedures.findings import Flips, Verdicts
from bayes_erg.models.features import REMNANT, Template, bells_on
from bayes_erg.models.flips import adjusted_p_values
from bayes_erg.models.intervals import Interval, Linear
from bayes_erg.results.summaries import holm, stacked

COLUMNS = ["aspect", "estimate", "lower", "upper", "unit", "p_value", "found", "reason"]
RESOLUTION = 0.05  # of a step: the error that smoothing and interpolation can put in a delay
CLEAR_RESPONSE = 3  # standard errors above zero, for a mean curve to have a time


def findings_table(
    contrasts: Sequence[Contrast], p_values: Verdicts, flips: Flips, level: float
) -> pd.DataFrame:
    """For each question its verdict, and then the size, delay and shape of each stimulus."""
    parts = []
    for (name, visit), p_value in p_values.items():
        found = p_value <= level
        labels = {"contrast": name} | ({"visit": visit} if visit else {})
        own = [c for c in contrasts if (c.name, c.visit) == (name, visit)]
        main = [c for c in own if c.cells.role == "main"] or own
        rows = pd.DataFrame(
            [c.labels | row for c in main for row in _aspects(c, flips, level, shape=found)]
        )
        rows["p_value"] = holm(rows["p_value"])
        parts.append((labels, [{"aspect": "curve", "p_value": p_value, "found": found}]))
        parts.append((labels, rows.assign(found=found & (rows["p_value"] <= level))))
    if not parts:
        return pd.DataFrame(columns=["contrast", *COLUMNS]).astype(
            {"found": bool, "p_value": float}
        )
    table = stacked(parts)
    return table.reindex(columns=[*table.columns.difference(COLUMNS, sort=False), *COLUMNS])


def _aspects(
    contrast: Contrast, flips: Flips, level: float, *, shape: bool
) -> Iterator[dict[str, object]]:
    problem, cells = contrast.problem, contrast.cells
    template = Template(cells.time_ms, contrast.usual.mean(axis=0))
    sizes, delays_ms = np.zeros((2, len(cells.curves)))
    rest = np.zeros_like(cells.curves)
    timed, means = True, []
    for rows in _recorded_alike(contrast):
        sizes[rows], delays_ms[rows], rest[rows] = template.align(cells.curves[rows])
        means.append(sizes[rows].mean())
        timed &= bool(sizes[rows].mean() * np.sqrt(len(rows)) > CLEAR_RESPONSE * sizes[rows].std())
        timed &= bool(np.abs(delays_ms[rows].mean()) < template.reach_ms - template.step_ms)
    timed &= min(means) > REMNANT * max(means)

    whole = Linear.of(problem, np.eye(len(contrast.between))[0], contrast.reference @ sizes)
    size = Linear.of(problem, contrast.between, contrast.within @ sizes).percent_of(whole, level)
    yield _row("size", "%", size, "the reference has no clear response")
    delay = Linear.of(problem, contrast.between, contrast.within @ delays_ms)
    delay = replace(delay, terms=np.append(delay.terms, RESOLUTION * template.step_ms))
    yield _row(
        "delay",
        "ms",
        delay.interval(level) if timed else None,
        "a mean curve has no clear wave",
    )
    if shape:
        bells = bells_on(cells.time_ms[0], cells.time_ms[-1], len(cells.time_ms))
        squares = np.square(flips.null(contrast).scores(contrast.within @ rest @ bells.T))
        p_value = adjusted_p_values(squares.max(axis=1, keepdims=True))[0]
        where_ms = cells.time_ms[bells[squares[0].argmax()].argmax()]
        yield {"aspect": "shape", "estimate": where_ms, "unit": "ms", "p_value": p_value}


def _recorded_alike(contrast: Contrast) -> Iterator[np.ndarray]:
    """The sets of curves that are aligned together: a group at a visit, if there are enough."""
    used = contrast.cells.rows.iloc[np.unique(contrast.within.indices)]
    sets = [rows.index.to_numpy() for _, rows in used.groupby(["group", "visit", "level"])]
    yield from sets if min(map(len, sets)) >= FEWEST_SUBJECTS else [used.index.to_numpy()]


def _row(aspect: str, unit: str, interval: Interval | None, reason: str) -> dict[str, object]:
    known = {"p_value": np.nan, "reason": reason} if interval is None else interval._asdict()
    return {"aspect": aspect, "unit": unit, **known}
