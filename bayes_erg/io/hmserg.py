"""OcuScience HMsERG exports: one trace a file, in ms and µV, with its labels in the file's name."""

import re

import numpy as np
import pandas as pd

from bayes_erg.io.cells import number_in
from bayes_erg.io.sheets import Sheet
from bayes_erg.waveforms import Waveforms

NAME = re.compile(r"(?P<subject>.*P\d+)(?P<session>S\d+)(?P<flash>T\d+)(?P<channel>[A-Z]?)")


def is_hmserg(sheet: Sheet) -> bool:
    """Whether it is two bare columns whose times step by 0.111 ms, rounded to 0.1."""
    if sheet.cells.shape[1] != 2 or len(sheet.cells) < 30:
        return False
    steps = np.diff(sheet.cells[1].head(30).map(number_in)).round(6)
    return set(steps) - {0.0} == {0.1, 0.2} and 0.105 < steps.mean() < 0.118


def read_hmserg(sheet: Sheet, stem: str) -> Waveforms:
    """The trace, on the even time axis that the rounded one stands for."""
    rounded, values = sheet.numbers(1), sheet.numbers(2)
    time_ms = np.linspace(rounded[0], rounded[-1], len(rounded))
    # The steps are looked at too, so that a lost or repeated row is not smoothed over.
    wrong = ~(np.abs(time_ms - rounded) < 0.2) | (np.diff(rounded, prepend=-np.inf) <= 0)
    if wrong.any():
        problem = "the times are uneven: samples are missing or duplicated. Export it again."
        raise sheet.error(problem, sheet.cells.index[wrong.argmax()])
    labels = {"subject": stem}
    if name := NAME.fullmatch(stem):
        labels = {key: name[key] for key in ("subject", "channel", "flash") if name[key]}
        labels["test"] = f"HMsERG {name['session']}"
    return Waveforms(pd.DataFrame([labels]), (time_ms,), (values,))
