"""What the rows above a sheet's traces say of them: by each row's name, or by what it holds."""

import re
from collections.abc import Sequence

import numpy as np

from bayes_erg.core.errors import listing
from bayes_erg.core.waveforms import LABELS
from bayes_erg.io.erg.labels import STIMULUS
from bayes_erg.io.erg.privacy import is_plain
from bayes_erg.io.erg.tidy import DATES
from bayes_erg.io.erg.trace import Trace
from bayes_erg.io.tabular.cells import key_of, number_in, text_of
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import ALIASES, EYES, HAS_SUMMARY, is_summary
from bayes_erg.io.tabular.units import TIME_COLUMN

UNIT_SUFFIX = re.compile(r"\s*[(\[\uff08][µμunm]?V[)\]\uff09]$|(^|[\s_,]+)[µμunm]V$|(^|_)V$", re.I)
SAYS_NOTHING = {"", "amplitude", "voltage", "value", "signal", "response", "result", "erg"}
NUMBERED = ("#", "№", "no", "no.", "nr", "nr.", "number")
STORED = {
    f"{wave}_{quantity}_{unit}": f"{wave}_{unit}"
    for wave in ("a_wave", "b_wave")
    for quantity, unit in (("amplitude", "uv"), ("latency", "ms"))
}
SUMMARY = "it is a summary of other columns"

type Rows = dict[str, list[str]]


def label_columns(
    grid: Grid, traces: Sequence[Trace], names: Sequence[str], rows: Sequence[list[str]]
) -> None:
    """Label each trace from the heading rows, which have a name each and a cell for each trace."""
    keys = [
        "subject" if n.lower() in NUMBERED else ALIASES.get(key_of(n), key_of(n)) for n in names
    ]
    if "subject" not in keys and "name" in keys:
        keys[keys.index("name")] = "subject"
    found, unnamed = _by_name(
        keys, [[UNIT_SUFFIX.sub("", text_of(c)) for c in row] for row in rows]
    )
    # Where rows of other facts are named too, as a clinic does, the unnamed ones are its legends.
    if sum(name not in LABELS for name in found) < 2:
        found |= _by_content(grid, unnamed, found)
    if not found and len(traces) > 1:
        raise grid.error("the traces have no names. Add a row that gives each one's subject.")
    if "eye" in found and "subject" in found:
        found["subject"] = _merged(found["subject"])
    subjects = found.get("subject", [grid.path.stem] * len(traces))
    summaries = _summaries(subjects) if "subject" in found else [False] * len(traces)
    for k, trace in enumerate(traces):
        if summaries[k]:
            trace.left_out = SUMMARY
            trace.part += f", {subjects[k]!r}" * is_plain(subjects[k])
        elif not subjects[k]:
            trace.left_out = "it has no subject"
        else:
            trace.labels = {name: row[k] for name, row in found.items()} | {"subject": subjects[k]}
            trace.cursors = {
                STORED[n]: number_in(trace.labels.pop(n)) for n in found if n in STORED
            }
            trace.named_by = "field" if "subject" in found else "file"
            trace.tested = next((trace.labels.pop(name) for name in DATES if name in found), "")


def _by_name(keys: Sequence[str], rows: Sequence[list[str]]) -> tuple[Rows, list[list[str]]]:
    """The rows whose names say what they hold, and the others."""
    found: Rows = {}
    unnamed = []
    for key, row in zip(keys, rows, strict=True):
        if set(map(key_of, row)) <= SAYS_NOTHING:
            continue
        if key == "type" and all(map(STIMULUS.search, filter(None, row))):
            key = "test"
        if key in LABELS or (key and "subject" in keys and not TIME_COLUMN.fullmatch(key)):
            # A second block of the same names may fill in the first, but does not overrule it.
            found[key] = [a or b for a, b in zip(found.get(key, row), row, strict=True)]
        else:
            unnamed.append(row)
    merged = {name: _merged(found[name]) for name in LABELS[1:] if name in found}
    return found | merged, unnamed


def _by_content(grid: Grid, rows: Sequence[list[str]], named: Rows) -> Rows:
    found: Rows = {}
    others: list[list[str]] = []
    for row in map(_merged, rows):
        if set(map(key_of, row)) <= EYES.keys():
            found["eye"] = row
        elif all(map(STIMULUS.search, row)):
            found["test"] = row
        elif (others or "subject" in named) and _is_flash(row):
            found["flash"] = row
        else:
            others.append(row)
    # Of two rows of names, the one with more different names holds the subjects.
    free = [name for name in ("subject", "group") if name not in named]
    others.sort(key=lambda row: -len(set(row)))
    if len(others) > len(free) or any(all(map(str.isdigit, row)) for row in others[1:]):
        raise grid.error(
            "it is not clear what the heading rows hold. Name each in the first column, from "
            f"{listing(LABELS)}."
        )
    found |= zip(free, others, strict=False)
    # A row with a name for each subject is no row of groups.
    groups, subjects = (set((found | named).get(name, ())) for name in ("group", "subject"))
    if "group" in found and len(groups) >= len(subjects) and not all(map(is_plain, groups)):
        found["heading"] = found.pop("group")
    return {name: row for name, row in found.items() if name not in named}


def _merged(row: list[str]) -> list[str]:
    """A merged cell holds its text in the first of its columns."""
    last = ""
    return [last := cell or last for cell in row]


def _is_flash(row: list[str]) -> bool:
    """Whether a row holds numbers that could not be subjects' numbers."""
    counted = all(re.fullmatch(r"0*[1-9]\d*", cell) for cell in row)
    return bool(np.isfinite(list(map(number_in, row))).all() and not counted)


def _summaries(names: Sequence[str]) -> list[bool]:
    """A laboratory's own mean or SD is not one more subject; but every subject's may be a mean."""
    worded = [bool(HAS_SUMMARY.search(key_of(name))) and not _is_code(name) for name in names]
    summaries = list(map(is_summary, names)) if all(worded) else worded
    return [False] * len(names) if all(summaries) else summaries


def _is_code(name: str) -> bool:
    """SD-12 is a Sprague-Dawley rat."""
    return bool(re.fullmatch(r"(sd|se|ci|min|max)_\d+(_\w+)?", key_of(name)))
