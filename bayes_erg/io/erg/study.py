"""From what the user points at to one study: every file, and every trace with its labels."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.core.waveforms import LABELS, natural_order
from bayes_erg.io.erg import checks
from bayes_erg.io.erg.dates import Choices, read_dates
from bayes_erg.io.erg.folders import CONVERTED, files_below
from bayes_erg.io.erg.labels import label_of
from bayes_erg.io.erg.labels_sheet import OF_THE_FILE, LabelsSheet
from bayes_erg.io.erg.perg_ioba import read_perg_ioba
from bayes_erg.io.erg.privacy import replace_names
from bayes_erg.io.erg.readers import NO_RECORDINGS, read_file
from bayes_erg.io.erg.subjects import join_subjects
from bayes_erg.io.erg.tidy import read_tidy_table
from bayes_erg.io.erg.trace import File, Trace
from bayes_erg.io.erg.visits import assign_visits
from bayes_erg.io.tabular.dates import ORDERS
from bayes_erg.io.tabular.files import NotATable
from bayes_erg.io.tabular.labels import one_spelling
from bayes_erg.io.tabular.table import numbered, table_of
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.io.tabular.units import Units

SKIPPED = "the labels sheet skips it"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `read_waveforms`. If `forgiving`, a problem is recorded and not raised."""

    subjects: Source | None = None
    labels: Source | None = None
    dates: str | None = None
    flash_at_ms: float | None = None
    units: Units = field(default_factory=Units)
    forgiving: bool = False


@dataclass
class Study:
    """The files in the order of their paths, and their traces in an order of their own."""

    files: list[File]
    traces: list[tuple[File, Trace]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    missing: dict[Trace, int] = field(default_factory=dict)


def read_study(source: Source | Sequence[Source], reading: Reading) -> Study:
    """Read every file, and settle each trace's labels."""
    if reading.dates is not None:
        check_choice("dates", reading.dates, ORDERS)
    if reading.flash_at_ms is not None and not np.isfinite(reading.flash_at_ms):
        raise InputError(f"flash_at_ms must be a number, not {reading.flash_at_ms}.")
    sources = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    if not sources:
        raise InputError("No input was given.")
    inputs = [_files_of(one, sources, reading) for one in sources]
    study = Study(list({file.path or file: file for files in inputs for file in files}.values()))
    sheet = LabelsSheet(reading.labels, study.files)

    @contextmanager
    def step(file: File | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if file and file.path and len(study.files) > 1 and not reading.forgiving:
                raise InputError(f"{error} A labels sheet can also skip the file.") from error
            if not reading.forgiving:
                raise
            if file:
                file.traces, file.problem = [], str(error)
            else:
                study.problems.append(str(error))

    named = set(paths_in(*sources))
    for number, file in enumerate(study.files, 1):
        file.number = number
        with step(file):
            file.given = sheet.of_file(file)
            _read(file, reading.units, named)
    for one, files in zip(sources, inputs, strict=True):
        if not any(file.traces for file in files):
            for file in (file for file in files if file.skipped == [("", CONVERTED)]):
                file.skipped = []
                with step(file):
                    _read(file, reading.units, named)
        if not reading.forgiving and not any(file.traces for file in files or study.files):
            _refuse_empty(one, files, study)

    files = [file for file in study.files if file.traces]
    choices: Choices = {}
    with step():
        choices, notes = read_dates(files, reading.dates)
        study.notes += notes
    coded = replace_names(trace for file in files for trace in file.traces if trace.labels)
    for file in files:
        with step():
            for trace, given in zip(file.traces, sheet.of_traces(file), strict=True):
                _label(trace, {"flash_at_ms": reading.flash_at_ms} | given)
                if missing := checks.check_trace(trace):
                    study.missing[trace] = missing
    files = sorted((file for file in files if file.traces), key=_order)
    study.traces = [(file, trace) for file in files for trace in file.traces]
    traces = [trace for _, trace in study.traces if trace.labels]
    _spell_alike(traces)
    _name_backgrounds(traces)
    checks.leave_out_other_units([trace for trace in traces if not trace.left_out])
    for settle in (
        checks.refuse_copies,
        checks.refuse_lost_zeros,
        lambda f: assign_visits(f, choices),
    ):
        with step():
            study.notes += settle(files)
    if reading.subjects is not None:
        with step():
            study.notes += join_subjects(traces, reading.subjects)
        _spell_alike(traces)
    _number_repeats([trace for trace in traces if not trace.left_out])
    is_coded = any(t.named_by != "label" and t.name != t.labels["subject"] for t in traces)
    study.notes += sheet.notes + coded * is_coded
    return study


def _files_of(source: Source, sources: Sequence[Source], reading: Reading) -> list[File]:
    if isinstance(source, pd.DataFrame):
        frame = numbered(source)
        table = table_of(frame, list(frame.columns), "The table")
        return [
            File(None, "", "", format="tidy table", traces=read_tidy_table(table, reading.units))
        ]
    root = Path(source)
    paths = [Path(s).absolute() for s in sources if not isinstance(s, pd.DataFrame)]
    common = Path(
        os.path.commonpath([p if p.is_dir() and len(paths) == 1 else p.parent for p in paths])
    )
    if not root.is_dir():
        return [File(root, root.name, root.absolute().relative_to(common).as_posix())]
    prefix = "".join(f"{part}/" for part in root.absolute().relative_to(common).parts)

    def file_at(path: Path, **known: Any) -> File:
        below = "/".join(path.parts[len(root.parts) :])
        return File(path, below, prefix + below, **known)

    files = []
    for path, reason in files_below(root, paths_in(reading.subjects, reading.labels)):
        if path.is_dir():
            records = read_perg_ioba(path).items()
            files += [file_at(record, format="PERG-IOBA", traces=own) for record, own in records]
        else:
            files.append(file_at(path, skipped=[("", reason)] if reason else []))
    return files


def _read(file: File, units: Units, named: set[Path]) -> None:
    given = file.given
    if "skip" in given:
        file.traces, file.skipped = [], [("", SKIPPED)]
    elif file.path and not file.traces and not file.skipped:
        own = Units(
            given.get("time_unit", units.time), given.get("amplitude_unit", units.amplitude)
        )
        try:
            read_file(file, file.path, own)
        except NotATable:
            if file.path.resolve() in named:
                raise
            file.skipped = [("", NO_RECORDINGS)]
    for trace in (trace for trace in file.traces if trace.labels):
        place = f"{file}, row {trace.row}" if trace.row else f"{file}, {trace.part}".rstrip(", ")
        for name in trace.labels.keys() & {*LABELS, "day"}:
            trace.labels[name] = label_of(name, trace.labels[name], place)


def _refuse_empty(source: Source, files: Sequence[File], study: Study) -> None:
    """Refuse an input with no recordings, unless it is one file among many that have them."""
    if Path(str(source)).is_file() and any(file.traces for file in study.files):
        return
    hidden = " A hidden sheet is not read." * any(
        "hidden" in why for f in files for _, why in f.skipped
    )
    raise InputError(
        f"{source}: no recordings were found. Give device exports, a table with subject, time_ms "
        f"and amplitude_uv, or a sheet with a time column and a column a trace.{hidden}"
    )


def _label(trace: Trace, given: dict[str, Any]) -> None:
    if (flash_at_ms := given.pop("flash_at_ms")) is not None:
        trace.time_ms = trace.time_ms - flash_at_ms
        trace.cursors = {n: v - flash_at_ms * n.endswith("_ms") for n, v in trace.cursors.items()}
        trace.note, trace.flash_known = trace.note * trace.flash_known, True
    if "skip" in given:
        trace.left_out = SKIPPED
    if trace.labels:
        trace.labels |= {name: value for name, value in given.items() if name not in OF_THE_FILE}
        trace.named_by = "label" if "subject" in given else trace.named_by


def _order(file: File) -> tuple[Any, ...]:
    trace = next((trace for trace in file.traces if trace.labels), file.traces[0])
    subject, *stimulus = trace.key("subject", "visit", "test", "channel", "flash", "eye", "repeat")
    return (
        natural_order(subject),
        trace.moment or datetime.min,
        [
            (0, label, []) if isinstance(label, float) else (1, 0, natural_order(label))
            for label in stimulus
        ],
        trace.amplitude_uv[:20].round(4).tolist(),
    )


def _spell_alike(traces: Sequence[Trace]) -> None:
    for name in LABELS:
        own = [trace for trace in traces if isinstance(trace.labels.get(name), str)]
        for trace, text in zip(own, one_spelling(t.labels[name] for t in own), strict=True):
            trace.labels[name] = text
    if any(trace.labels.get("channel") for trace in traces):
        for trace in traces:
            trace.labels["channel"] = trace.labels.get("channel") or "ERG"


def _name_backgrounds(traces: Sequence[Trace]) -> None:
    """A test that was run on more than one background is named after each."""
    backgrounds = defaultdict(set)
    for trace in (trace for trace in traces if trace.background):
        backgrounds[trace.labels["test"]].add(trace.background)
    for trace in (trace for trace in traces if trace.background):
        if len(backgrounds[trace.labels["test"]]) > 1:
            trace.labels["test"] += f" {trace.background}"


def _number_repeats(traces: Sequence[Trace]) -> None:
    """Number the traces that nothing else tells apart."""
    if len({trace.key(*LABELS) for trace in traces}) < len(traces):
        seen = Counter[tuple[Any, ...]]()
        for trace in traces:
            seen[key := trace.key(*LABELS[:-1])] += 1
            trace.labels["repeat"] = str(seen[key])
