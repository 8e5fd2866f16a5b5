"""The subject sheet, which gives recordings their groups and covariates."""

from collections.abc import Collection, Sequence
from typing import Any

from bayes_erg.core.errors import listing
from bayes_erg.core.waveforms import LABELS
from bayes_erg.io.erg.labels import label_of
from bayes_erg.io.erg.privacy import is_plain
from bayes_erg.io.erg.trace import Trace
from bayes_erg.io.tabular.cells import parse_text
from bayes_erg.io.tabular.labels import SUBJECT_KEYS, folded, spellings, standard_names
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, read_table


def join_subjects(traces: Sequence[Trace], source: Source) -> list[str]:
    """Add the sheet's columns to each trace, and return notes.

    It may have a row for each eye or visit, and may know a subject by name or by code.
    """
    table = read_table(source, (), _is_header)
    rows = _rows(table)
    known = spellings(
        (row["subject"] for row in rows), {n for t in traces for n in (t.labels["subject"], t.name)}
    )
    keys = [n for n in ("eye", "visit") if n in rows[0] and any(t.labels.get(n) for t in traces)]
    by_key: dict[tuple[str, ...], dict[str, Any]] = {}
    for row in rows:
        subject = known[row.pop("subject")]
        key = (subject, *(folded(row.pop(name)) for name in keys))
        if by_key.setdefault(key, row) != row:
            raise table.error(f"{subject!r} has rows that disagree. Keep one.")

    used: set[str] = set()
    absent: dict[str, None] = {}
    for trace in traces:
        rest = [folded(label) for label in trace.key(*keys)]
        # A row with no eye or visit serves for all.
        tried = [
            (n, *r) for n in (trace.labels["subject"], trace.name) for r in (rest, [""] * len(rest))
        ]
        if key := next((key for key in tried if key in by_key), ()):
            used.add(key[0])
            _add(table, trace, by_key[key])
        elif not trace.left_out:
            absent[trace.name or trace.labels["subject"]] = None
    unused = sorted({key[0] for key in by_key} - used)
    if absent:
        spare = f" It has rows with no recording for {listing(unused, 20)}." if unused else ""
        raise table.error(
            f"there is no row for the recordings of {listing(absent, 20)}. Add one, or "
            f"remove them.{spare}"
        )
    plain = list(filter(is_plain, unused))
    others = len(unused) - len(plain)
    parts = [
        listing(plain, len(plain)),
        f"{others} whose identifiers could be names" * bool(others),
    ]
    return [f"The subject sheet has no recording for {' and '.join(filter(None, parts))}."] * bool(
        unused
    )


def _is_header(keys: Collection[str]) -> bool:
    return not set(keys).isdisjoint(SUBJECT_KEYS) and sum(map(bool, keys)) > 1


def _rows(table: Table) -> list[dict[str, Any]]:
    if not table.subject_column:
        raise table.error("a subject sheet needs a column named subject.")
    names = standard_names(table.cells.columns)
    columns = [texts[codes] for texts, codes in (parse_text(c) for _, c in table.cells.items())]
    return [
        {
            name: label_of(name, cell, f"{table.name}, row {row}") if name in LABELS else cell
            for name, cell in zip(names, cells, strict=True)
        }
        for row, *cells in zip(table.cells.index, *columns, strict=True)
    ]


def _add(table: Table, trace: Trace, row: dict[str, Any]) -> None:
    ours, theirs = trace.labels.get("group"), row.get("group")
    if ours and theirs and ours.casefold() != theirs.casefold():
        subject = trace.name or trace.labels["subject"]
        raise table.error(
            f"the group of {subject!r} is not the one in their recordings. Correct one."
        )
    # What a recording says of its own stimulus and day is not for a sheet of subjects to overrule.
    own = [name for name in (*LABELS[2:], "day") if trace.labels.get(name, "") != ""]
    trace.labels |= {name: value for name, value in row.items() if value != "" and name not in own}
