"""Spreadsheets with a column a trace (wide, or in time and amplitude pairs) or a row a trace."""

import re
from collections.abc import Collection
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayes_erg.errors import listing
from bayes_erg.io.cells import key_of, number_in, parse_numbers
from bayes_erg.io.labels import (
    ALIASES,
    EYES,
    clean_traces,
    is_summary,
    numbered_repeats,
    with_standard_names,
)
from bayes_erg.io.sheets import HEADER_SEARCH_ROWS, Sheet
from bayes_erg.io.units import TO_MS, TO_UV, Units, unit_in
from bayes_erg.waveforms import LABELS, Array, Waveforms

TIME_HEADING = re.compile(rf"(time|t)(_in)?(_({'|'.join(TO_MS)}))?|ms|msec|s|sec")
STIMULUS = re.compile(
    r"^(da|la)(\b|\d|_)|flicker|scotopic|photopic|adapted|pattern|perg|phnr", re.I
)
UNIT_SUFFIX = re.compile(r"\s*[(\[\uff08][µμunm]?V[)\]\uff09]$|(^|[\s_]+)[µμunm]V$|(^|_)V$", re.I)
EYE_SUFFIX = re.compile(r"(.+?)[\s_-]+(od|os|re|le|r|l|right|left)([\s_]eye)?$", re.I)
TIME_IN_HEADING = re.compile(r"(?:t|time)?[_ ]?([-−]?\d[\d.,]*(?:e[-+]?\d+)?)[_ ]?(ms|s)?", re.I)
SPOILT_TIME = re.compile(r"^#\w|^(?:nan|n/a|-?inf\w*)$|\d\.\d+$", re.I)
UNTITLED = re.compile(r"(sheet|tabelle|feuil|hoja|data)_?\d*|")


def is_time_axis(values: Array) -> bool:
    """Whether numbers mostly rise in equal steps. A damaged axis counts, to be refused later."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 8:
        return False
    usual = np.median(steps)
    return bool(usual > 0 and (np.abs(steps / usual - 1) < 0.3).mean() > 0.7)


def read_columns(sheet: Sheet, units: Units, fallback_subject: str) -> Waveforms | None:
    """Read time columns, each followed by its traces; or None if the sheet has no time column."""
    cells = sheet.cells
    top = cells.head(HEADER_SEARCH_ROWS)
    headed = {
        c for c in cells if any(TIME_HEADING.fullmatch(key_of(cell)) for cell in top[c] if cell)
    }
    numbers = {c: parse_numbers(cells[c])[0] for c in headed or cells}
    time_columns = [c for c in sorted(numbers) if is_time_axis(numbers[c])]
    if not time_columns:
        return None
    start = max(_first_sample(sheet, c, numbers[c]) for c in time_columns)
    head, body = cells.iloc[:start].map(str.strip), replace(sheet, cells=cells.iloc[start:])
    body = _without_summary_rows(body, time_columns[0])
    lone = (head != "").sum(axis=1) == 1
    titles = head[lone & (head.iloc[:, 0] != "")]
    units = units.or_stated_in(" ".join(titles.iloc[:, 0]))

    headings, times, amplitudes, empty = {}, [], [], []
    for column, beside in _columns_beside(body, time_columns).items():
        time_ms = body.numbers(column) * units.to_ms(_heading(head[column], TO_MS), sheet)
        traces = dict(zip(beside, body.numbers(beside).T, strict=True))
        empty += [" ".join(head[c]).strip() for c in traces if np.isnan(traces[c]).all()]
        traces = {c: values for c, values in traces.items() if np.isfinite(values).any()}
        for c, values in traces.items():
            if (untimed := np.isfinite(values) & np.isnan(time_ms)).any():
                raise sheet.error(
                    f"column {c} has a value but no time.", body.cells.index[untimed.argmax()]
                )
            times.append(time_ms[np.isfinite(time_ms)])
            amplitudes.append(
                values[np.isfinite(time_ms)] * units.to_uv(_heading(head[c], TO_UV), sheet)
            )
            # A pair's heading may stand over either of its columns.
            borrow = len(traces) == 1 and len(time_columns) > 1
            headings[c] = head[c].mask(head[c] == "", head[column]) if borrow else head[c]
    if not headings:
        return None
    rows = pd.DataFrame(headings).drop(titles.index)
    labels = _labels(sheet, rows, head[time_columns[0]], fallback_subject)
    named = [name for name in empty if name]
    notes = (f"In {sheet.name}, these columns are empty: {listing(named)}.",) if named else ()
    waveforms = Waveforms(numbered_repeats(labels), tuple(times), tuple(amplitudes), notes)
    return _without_summaries(sheet, waveforms)


def _first_sample(sheet: Sheet, column: int, numbers: Array) -> int:
    """The position of the first number under a time column's heading."""
    top = sheet.cells.head(HEADER_SEARCH_ROWS)
    headings = [i for i, cell in enumerate(top[column]) if TIME_HEADING.fullmatch(key_of(cell))]
    below = headings[-1] + 1 if headings else 0
    first = below + int(np.append(np.isfinite(numbers[below:]), True).argmax())
    for number, row in top.iloc[below:first].iterrows() if headings else ():
        name, others = key_of(row[column]), row.drop(column)
        is_label = ALIASES.get(name, name) in LABELS or name.startswith("age")
        if not is_label and others[others != ""].map(number_in).notna().mean() > 0.5:
            raise sheet.error(f"the time {row[column]!r} is not a number. Fill it in.", number)
    return first


def _columns_beside(body: Sheet, time_columns: list[int]) -> dict[int, list[int]]:
    """The columns of traces that each time column serves. Columns of remarks are not traces."""
    top, width = body.cells.head(HEADER_SEARCH_ROWS), body.cells.shape[1]
    parsed = {c: parse_numbers(top[c]) for c in top if c not in time_columns}
    remarks = {c for c, (values, words) in parsed.items() if words.any() and np.isnan(values).all()}
    before = [c for c in range(1, time_columns[0]) if np.isfinite(parsed[c][0]).any()]
    before = [c for c in before if not is_time_axis(parsed[c][0])]  # such as a sample's number
    if before and len(time_columns) > 1:
        raise body.error(f"column {before[0]} has no time column on its left. Move one there.")
    ends = [*time_columns[1:], width + 1]
    return {
        column: before + [c for c in range(column + 1, end) if c not in remarks]
        for column, end in zip(time_columns, ends, strict=True)
    }


def _without_summary_rows(body: Sheet, time_column: int) -> Sheet:
    last = body.cells[time_column].tail(5)
    return replace(body, cells=body.cells.drop(last.index[is_summary(last)]))


def _without_summaries(sheet: Sheet, waveforms: Waveforms) -> Waveforms:
    """A lab's own mean or SD, beside its subjects, is not one more subject."""
    names = waveforms.traces["subject"]
    summary = is_summary(names)
    if summary.all() or not summary.any():
        return waveforms
    note = f"In {sheet.name}, {listing(names[summary].unique())} was left out as a summary."
    return replace(waveforms.select(~summary), notes=(*waveforms.notes, note))


def _heading(cells: pd.Series, known: dict[str, float]) -> str:
    """The lowest heading that states a unit."""
    return next((cell for cell in cells[::-1] if unit_in(cell, known)), "")


def _labels(
    sheet: Sheet, rows: pd.DataFrame, row_names: pd.Series, fallback_subject: str
) -> pd.DataFrame:
    """What the heading rows say about each trace: by the row's name, or else by what it holds."""
    found: dict[str, pd.Series] = {}
    unnamed: list[pd.Series] = []
    for number, row in rows.iterrows():
        row = row.str.replace(UNIT_SUFFIX, "", regex=True)
        name = key_of(row_names[number])
        name = ALIASES.get(name, name)
        if row.map(key_of).isin(["", "amplitude", "voltage", "value"]).all():
            continue
        if name in ("", *LABELS):  # merged cells
            row = row.replace("", np.nan).ffill().fillna("")
        if name and not TIME_HEADING.fullmatch(name) and (name in LABELS or "subject" in found):
            found[name] = row
        elif row.map(key_of).isin(EYES).all():
            found["eye"] = row
        elif row.map(STIMULUS.search).notna().all():
            found["test"] = row
        elif (unnamed or "subject" in found) and _is_flash(row):
            found["flash"] = row
        else:
            unnamed.append(row)
    # Of two rows of names, the one with more different names holds the subjects.
    free = [name for name in ("subject", "group") if name not in found]
    unnamed.sort(key=lambda row: -row.nunique())
    if len(unnamed) > len(free) or any(row.str.isdigit().all() for row in unnamed[1:]):
        raise sheet.error(
            "it is not clear what the heading rows hold. Name each in the first column, from "
            f"{listing(LABELS)}."
        )
    found |= zip(free, unnamed, strict=False)
    if "subject" not in found and rows.shape[1] > 1 and not found:
        raise sheet.error("the traces have no names. Add a row that gives each one's subject.")
    table = pd.DataFrame(found, index=rows.columns).reindex(columns=list({"subject": None} | found))
    return _with_implied_labels(sheet, table.astype(object).fillna({"subject": fallback_subject}))


def _is_flash(row: pd.Series) -> bool:
    """Whether a row holds numbers that could not be subjects' numbers."""
    return bool(row.map(number_in).notna().all() and not row.str.fullmatch(r"0*[1-9]\d*").all())


def _with_implied_labels(sheet: Sheet, table: pd.DataFrame) -> pd.DataFrame:
    """Take the eye from names such as S01_OD, and the group or the eye from the sheet's name."""
    parts = table["subject"].astype(str).str.extract(EYE_SUFFIX)
    if "eye" not in table and (parts[0].notna() | is_summary(table["subject"])).all():
        table = table.assign(subject=parts[0].fillna(table["subject"]), eye=parts[1])
    if not UNTITLED.fullmatch(key_of(sheet.title)):
        label = "test" if STIMULUS.search(sheet.title) else "group"
        label = "eye" if key_of(sheet.title) in EYES else label
        table = table if label in table else table.assign(**{label: sheet.title})
    return clean_traces(replace(sheet, cells=table))


def _times_in(headings: Collection[object]) -> Array:
    found = [
        TIME_IN_HEADING.fullmatch(normalize("NFKC", str(heading)).strip()) for heading in headings
    ]
    return np.array([number_in(match[1]) if match else np.nan for match in found])


def read_rows(sheet: Sheet, units: Units) -> Waveforms | None:
    """Read a row a trace under a header of labels and times; or None if there is no such header."""
    top = sheet.cells.head(HEADER_SEARCH_ROWS)
    # Subjects numbered 1, 2, 3 across a wide sheet look like times, but it has a time heading.
    if any(TIME_HEADING.fullmatch(key_of(cell)) for cell in top.iloc[:, :1].to_numpy().ravel()):
        return None
    for number, header in top.iterrows():
        keys = {ALIASES.get(key, key) for key in map(key_of, header)}
        if "subject" in keys and is_time_axis(times := _times_in(header)):
            body = replace(sheet, cells=sheet.cells.loc[number + 1 :])
            break
    else:
        return None
    if body.cells.empty:
        raise sheet.error("the table has a header but no rows.")
    timed = np.isfinite(times)
    first, last = np.flatnonzero(timed)[[0, -1]]
    inside = (np.arange(len(header)) >= first) & (np.arange(len(header)) <= last)
    for heading in header[~timed & (inside | header.str.contains(SPOILT_TIME))]:
        raise sheet.error(f"the heading {heading!r} among the times is not a time.", number)
    units = units.or_stated_in(" ".join(top.loc[: number - 1].to_numpy().ravel()))
    time_ms = times[timed] * units.to_ms(re.sub(r"[^a-zA-Z]+", "_", header.iloc[first]), sheet)
    values = body.numbers(list(body.cells.columns[timed])) * units.to_uv("", sheet)
    labels = with_standard_names(
        replace(body, cells=body.cells.loc[:, ~timed]).named(header[~timed])
    )
    traces = numbered_repeats(_with_implied_labels(labels, labels.cells))
    return _without_summaries(sheet, Waveforms(traces, (time_ms,) * len(values), tuple(values)))
