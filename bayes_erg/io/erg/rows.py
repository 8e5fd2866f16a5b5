"""Sheets with a row a trace, under a header of labels and times."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.io.erg.checks import refuse_truncation
from bayes_erg.io.erg.headings import SUMMARY
from bayes_erg.io.erg.labels import add_implied_labels
from bayes_erg.io.erg.tidy import DATES
from bayes_erg.io.erg.trace import Trace, left_out
from bayes_erg.io.erg.wide import is_time_axis
from bayes_erg.io.tabular.cells import key_of, number_in
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import SUBJECT_KEYS, is_summary, standard_names
from bayes_erg.io.tabular.units import TIME_COLUMN, Units

TIME_IN_HEADING = re.compile(r"(?:t|time)?[_ ]?([-−]?\d[\d.,]*(?:e[-+]?\d+)?)[_ ]?(ms|s)?", re.I)
SPOILT_TIME = re.compile(r"^#\w|^(?:nan|n/a|-?inf\w*)$|\d\.\d+$", re.I)


def has_rows(grid: Grid) -> bool:
    """Whether it has a header of a subject and times."""
    # Subjects numbered 1, 2, 3 across a wide sheet look like times, but it has a time heading.
    return _header(grid) is not None and not any(TIME_COLUMN.fullmatch(r[0]) for r in grid.top)


def read_rows(grid: Grid, units: Units) -> list[Trace]:
    """Read each row under that header."""
    at = _header(grid) or 0
    header = grid.cells[at]
    body = grid[at + 1 :]
    body = body[(body.cells != header).any(axis=1)]
    if not len(body):
        raise grid.error("the table has a header but no rows.")
    times = _times_in(header)
    columns = np.flatnonzero(np.isfinite(times)).tolist()
    others = [column for column in range(grid.width) if np.isnan(times[column])]
    for column in others:
        if columns[0] < column < columns[-1] or SPOILT_TIME.search(header[column]):
            raise grid.error(f"the heading {header[column]!r} among the times is not a time.", at)
        if not header[column] and column > columns[-1]:
            raise grid.error(
                f"column {column + 1} has values but no time or name. Give it one.", at
            )
    units = units.or_stated_in(" ".join(grid.cells[:at].ravel()))
    time_ms = times[columns] * units.to_ms(re.sub("[^a-zA-Z]+", "_", header[columns[0]]), grid.name)
    values = body.numbers(columns).T * units.to_uv("", grid.name)
    names = standard_names(map(key_of, header[others]))
    traces = []
    for row, cells, amplitude_uv in zip(body.rows.tolist(), body.cells, values, strict=True):
        labels = {name: cell for name, cell in zip(names, cells[others], strict=True) if name}
        if is_summary(labels["subject"]) or (not labels["subject"] and is_summary(cells[0])):
            traces.append(left_out(f"row {row}", SUMMARY.replace("columns", "rows")))
        else:
            tested = next((labels.pop(name) for name in DATES if name in labels), "")
            traces.append(Trace(time_ms, amplitude_uv, labels, f"row {row}", row, tested=tested))
    refuse_truncation(grid.name, traces)
    add_implied_labels(grid, traces)
    return traces


def _header(grid: Grid) -> int | None:
    named = (at for at, keys in enumerate(grid.top) if not set(keys).isdisjoint(SUBJECT_KEYS))
    return next((at for at in named if is_time_axis(_times_in(grid.cells[at]))), None)


def _times_in(headings: Sequence[str] | np.ndarray) -> Array:
    found = [TIME_IN_HEADING.fullmatch(normalize("NFKC", heading)) for heading in headings]
    return np.array([number_in(match[1]) if match else np.nan for match in found])
