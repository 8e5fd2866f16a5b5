"""Sheets with a column a trace: one time column for all, or one for each."""

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import LABELS
from bayes_erg.io.erg.headings import label_columns
from bayes_erg.io.erg.labels import add_implied_labels
from bayes_erg.io.erg.trace import Trace, timed
from bayes_erg.io.tabular.cells import key_of, number_in, parse_numbers
from bayes_erg.io.tabular.grids import HEADER_SEARCH_ROWS, Grid
from bayes_erg.io.tabular.labels import ALIASES, is_summary
from bayes_erg.io.tabular.units import TIME_COLUMN, TO_MS, TO_UV, Units, unit_in

DEEPEST_HEADING = 200  # rows; a clinic's sheet has dozens above its times


def is_time_axis(values: Array) -> bool:
    """Whether numbers mostly rise in equal steps. A damaged axis counts, to be refused later."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 8:
        return False
    usual = np.median(steps)
    return bool(usual > 0 and (np.abs(steps / usual - 1) < 0.3).mean() > 0.7)


def read_wide(grid: Grid, units: Units) -> list[Trace]:
    """Read time columns, each followed by its traces; or nothing if there is no time column."""
    starts = _time_columns(grid)
    if not starts:
        return []
    head, body = grid[: max(starts.values())], grid[max(starts.values()) :]
    first = min(starts)
    body = body[
        np.array([not is_summary(c) if c[:1].isalpha() else True for c in body.cells[:, first]])
    ]
    is_title = (head.cells[:, 0] != "") & (head.cells[:, 1:] == "").all(axis=1)
    units = units.or_stated_in(" ".join(head.cells[is_title, 0]))
    head = head[~is_title | (grid.width <= 2 and np.arange(len(head)) == len(head) - 1)]

    traces, headings = [], []
    for clock, beside in _columns_beside(head, body, list(starts)).items():
        time_ms = body.numbers([clock])[0] * units.to_ms(_unit(head, clock, TO_MS), grid.name)
        for column, values in zip(beside, body.numbers(beside), strict=True):
            if (untimed := np.isfinite(values) & np.isnan(time_ms)).any():
                raise body.error(f"column {column + 1} has a value but no time.", untimed.argmax())
            if np.isfinite(values).any():
                values = values * units.to_uv(_unit(head, column, TO_UV), grid.name)
            part = f"sheet {grid.position} " * bool(grid.position) + f"column {column + 1}"
            traces.append(Trace(*timed(time_ms, values), {}, part))
            # A pair's heading may stand over either of its columns.
            own, borrow = head.cells[:, column], len(beside) == 1 and len(starts) > 1
            headings.append(np.where(borrow & (own == ""), head.cells[:, clock], own))
    if not any(np.isfinite(trace.amplitude_uv).any() for trace in traces):
        return []
    names = [next(filter(None, row), "") for row in head.cells[:, : first + 1].tolist()]
    if any(column < first for column in _columns_beside(head, body, [first])[first]):
        names = list(head.cells[:, first])
    label_columns(grid, traces, names, np.transpose(headings).tolist())
    add_implied_labels(grid, traces)
    return traces


def _time_columns(grid: Grid) -> dict[int, int]:
    """Each column of times, and the position of its first sample."""
    headed = {
        column: at
        for at, row in enumerate(grid.cells[:DEEPEST_HEADING].tolist())
        for column, cell in enumerate(row)
        if cell[:1].isalpha() or cell[:1] in ("(", "[")
        if TIME_COLUMN.fullmatch(key_of(cell))
    }
    starts = {}
    for column in sorted(headed) or range(grid.width):
        below = headed.get(column, -1) + 1
        numbers = parse_numbers(grid.cells[below:, column])[0]
        if is_time_axis(numbers):
            starts[column] = below + int(np.isfinite(numbers).argmax())
            if below:
                _refuse_untimed(grid[below : starts[column]], column)
    return starts


def _refuse_untimed(between: Grid, column: int) -> None:
    """Rows between a time column's heading and its first time may be labels, but not samples."""
    for at, row in enumerate(between.cells.tolist()):
        name, others = key_of(row[column]), [c for k, c in enumerate(row) if c and k != column]
        is_label = ALIASES.get(name, name) in LABELS or name.startswith("age")
        if not is_label and np.isfinite(list(map(number_in, others))).sum() > len(others) / 2:
            raise between.error(f"the time {row[column]!r} is not a number. Fill it in.", at)


def _columns_beside(head: Grid, body: Grid, clocks: list[int]) -> dict[int, list[int]]:
    """The columns of traces that each time column serves. Columns of remarks are not traces."""
    traces = []
    for column in (column for column in range(body.width) if column not in clocks):
        cells = body.cells[:, column]
        filled = cells[cells != ""][:HEADER_SEARCH_ROWS]
        values, words = parse_numbers(filled)
        if column < clocks[0]:  # a sample's number is no trace
            is_trace = np.isfinite(values).any() and not is_time_axis(values)
        elif np.isfinite(values).any():
            is_trace = np.isfinite(values).sum() > 1 or any(head.cells[:, column])
        else:  # an empty trace has a heading, down to the last row of them
            is_trace = not words.any() and (head.cells[-1:, column] != "").any()
        traces += [column] * bool(is_trace)
    before = [column for column in traces if column < clocks[0]]
    if before and len(clocks) > 1:
        raise body.error(f"column {before[0] + 1} has no time column on its left. Move one there.")
    return {
        clock: before + [column for column in traces if clock < column < end]
        for clock, end in zip(clocks, [*clocks[1:], body.width], strict=True)
    }


def _unit(head: Grid, column: int, known: dict[str, float]) -> str:
    """The lowest heading of a column that states a unit."""
    return next((cell for cell in head.cells[::-1, column] if unit_in(cell, known)), "")
