"""OcuScience HMsERG exports: one trace a file, in ms and µV, with its labels in the file's name."""

import re

import numpy as np

from bayes_erg.io.erg.trace import Trace
from bayes_erg.io.tabular.cells import parse_numbers
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.units import Units

NAME = re.compile(r"(?P<subject>.*P\d+)(?P<session>S\d+)(?P<flash>T\d+)(?P<channel>[A-Z]?)", re.I)
DEVICES_OWN = re.compile(r"\d{6}_P\d+", re.I)  # the day of the test, and a number
LOOKED_AT = 30


def is_hmserg(grid: Grid) -> bool:
    """Whether it is two bare columns whose times step by 0.111 ms, rounded to 0.1."""
    body = _body(grid)
    if grid.width != 2 or len(body) < LOOKED_AT:
        return False
    steps = np.diff(parse_numbers(body.cells[:LOOKED_AT, 0])[0]).round(6)
    steps = steps[np.isfinite(steps)]
    return set(steps) - {0.0} == {0.1, 0.2} and bool(0.105 < steps.mean() < 0.118)


def read_hmserg(grid: Grid, units: Units) -> list[Trace]:
    """The trace, on the even time axis that the rounded one stands for."""
    body = _body(grid)
    rounded, values = body.numbers([0, 1])
    if np.isnan(rounded).any():
        raise body.error("the time is blank. Export it again.", np.isnan(rounded).argmax())
    time_ms = np.linspace(rounded[0], rounded[-1], len(rounded))
    # The steps are looked at too, so that a lost or repeated row is not smoothed over.
    wrong = ~(np.abs(time_ms - rounded) < 0.2) | (np.diff(rounded, prepend=-np.inf) <= 0)
    if wrong.any():
        problem = "the times are uneven: samples are missing or duplicated. Export it again."
        raise body.error(problem, wrong.argmax())
    labels = {"subject": grid.path.stem}
    if name := NAME.fullmatch(grid.path.stem):
        labels = {key: name[key].upper() for key in ("channel", "flash")}
        labels |= {"subject": name["subject"], "test": f"HMsERG {name['session'].upper()}"}
    is_code = DEVICES_OWN.fullmatch(labels["subject"])
    return [Trace(time_ms, values, labels, named_by="label" if is_code else "file")]


def _body(grid: Grid) -> Grid:
    """The rows under any title. A header, which fills both columns, is another format's."""
    return grid[next((at for at, row in enumerate(grid.top) if row[-1]), 0) :]
