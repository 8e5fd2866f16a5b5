"""CSO Retimax exports: a file for each test and eye, with the test in the file's name."""

import re

import numpy as np

from bayes_erg.io.erg.stimuli import log_flash, stimulus_in
from bayes_erg.io.erg.trace import Trace, timed
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import EYES
from bayes_erg.io.tabular.units import Units

EYE = re.compile(r"(?<![a-z])(right|left|od|os)(?![a-z])", re.I)
OCCASION = re.compile(
    r"(day|week|month|visit|session)[\W_]*\d+|baseline|pre|post|[\d\W_]{8,}", re.I
)
AVERAGES = (
    "Retimax files give their grand average (GAV); the averages that make it up are not read."
)
OTHER_EYE = "A Retimax file's name gives another eye than its contents. The contents were believed."


def is_retimax(grid: Grid) -> bool:
    """Whether it has the start of an exam, above a grand average."""
    keys = [key for row in grid.top[:10] for key in row[:3]]
    return all(any(key.startswith(start) for key in keys) for start in ("exam_start", "gav"))


def read_retimax(grid: Grid, units: Units) -> list[Trace]:
    """The grand average. The subject is the nearest folder that is not named for an occasion."""
    at, keys = next((at, r) for at, r in enumerate(grid.top) if any(k.startswith("gav") for k in r))
    column = next(c for c, key in enumerate(keys) if key.startswith("gav"))
    time_ms, values = timed(*grid[at + 1 :].numbers([column - 1, column]))
    lines = [" ".join(row).strip() for row in grid.cells[:at].tolist()]
    started = next((k for k, line in enumerate(lines) if key_of(line).startswith("exam_start")), 0)
    eye, named_eye = (_eye(text) for text in (" ".join(lines[started + 1 :]), grid.path.stem))
    stimulus = stimulus_in(EYE.sub(" ", grid.path.stem))
    folders = [folder.name for folder in grid.path.resolve().parents]
    labels = {
        "subject": next(n for n in folders if not (OCCASION.fullmatch(n) or _is_test(n))),
        "test": stimulus.test(),
        "channel": "VEP"
        if "vep" in grid.path.stem.lower()
        else "OP"
        if stimulus.only_op
        else "ERG",
        "eye": eye or named_eye,
        "flash": log_flash(stimulus.strength) if stimulus.adaptation else np.nan,
    }
    notes = [OTHER_EYE] * bool(eye and named_eye and eye != named_eye)
    notes += [AVERAGES] * (sum(key.startswith("av") for key in keys) > 1)
    trace = Trace(
        time_ms * units.to_ms(grid.cells[at, column - 1], grid.name),
        values * units.to_uv(grid.cells[at, column], grid.name),
        labels,
        named_by="file",
        tested=re.sub(r"(?i)^\W*exam start\W*", "", lines[started]) if lines else "",
        note=" ".join(notes),
    )
    return [trace]


def _eye(text: str) -> str:
    eyes = {EYES[word.lower()] for word in EYE.findall(text)}
    return eyes.pop() if len(eyes) == 1 else ""


def _is_test(folder: str) -> bool:
    return bool(
        re.fullmatch(
            r"(?i)erg|od|os|right|left|da|la|scotopic|photopic|(dark|light).adapted", folder
        )
    )
