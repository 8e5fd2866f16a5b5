"""What each file of a study held, as a sheet that can be edited and given back."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayes_erg.io.erg.labels_sheet import ABOUT, OF_THE_FILE
from bayes_erg.io.erg.study import Reading, read_study
from bayes_erg.io.erg.trace import File, Trace
from bayes_erg.io.tabular.cells import text_of
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.io.tabular.units import Units

EDITABLE = ("subject", "group", "visit", "day", "eye", "flash", "test")


def inspect(
    source: Source | Sequence[Source],
    subjects: Source | None = None,
    *,
    labels: Source | None = None,
    dates: str | None = None,
    time_unit: str | None = None,
    amplitude_unit: str | None = None,
) -> pd.DataFrame:
    """List what was read from each file, and what was left out and why.

    A file that cannot be read is listed with its problem, and stops nothing. The list holds the
    files' real paths beside their subjects' codes, so keep it as private as the files.

    Parameters
    ----------
    source, subjects, labels, dates, time_unit, amplitude_unit
        As for `read_waveforms`.

    Returns
    -------
    DataFrame
        A row a file, in the form of a labels sheet. A label is filled in where all the file's
        traces share it; `holds` lists those that differ. A visit that the dates do not settle is
        blank. ``attrs["notes"]`` has what concerns the study as a whole.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.inspect("data/simulated_study.csv")[["format", "traces"]]
           format  traces
    0  tidy table     252
    """
    units = Units(time_unit, amplitude_unit)
    reading = Reading(subjects=subjects, labels=labels, dates=dates, units=units, forgiving=True)
    study = read_study(source, reading)
    columns = [
        "file",
        *EDITABLE,
        "flash_at_ms",
        "skip",
    ]
    columns += [name for name in OF_THE_FILE[1:] if any(name in f.given for f in study.files)]
    sheet = pd.DataFrame(list(map(_row, study.files)), columns=[*columns, *ABOUT])
    notes = [*study.problems, *(trace.note for _, trace in study.traces), *study.notes]
    sheet.attrs["notes"] = tuple(filter(None, dict.fromkeys(notes)))
    read = [file.path for file in study.files if file.traces or file.problem]
    sheet.attrs["inputs"] = paths_in(subjects, labels, *read)
    return sheet


def _row(file: File) -> dict[str, Any]:
    used = [trace for trace in file.traces if not trace.left_out]
    values = {
        name: list(dict.fromkeys(text_of(trace.labels.get(name, "")) for trace in used))
        for name in (*EDITABLE, "channel")
    }
    shared = {name: own[0] for name, own in values.items() if len(own) == 1 and own[0]}
    if any(trace.doubt for trace in used):
        shared.pop("visit", None)
    holds = [
        f"{name} {', '.join(filter(None, own))}"
        for name, own in values.items()
        if len(own) > 1 or (name == "channel" and own and own[0])
    ]
    holds += [f"parts {used[0].part} to {used[-1].part}"] if len(used) > 1 and used[0].part else []
    reasons = [": ".join(filter(None, skip)) for skip in file.skipped]
    return shared | {
        "file": file.relative,
        **file.given,
        "number": file.number,
        "format": file.format,
        "traces": len(used),
        "holds": "; ".join(holds),
        "left_out": "; ".join(filter(None, [file.problem, *reasons, *_left_out(file.traces)])),
    }


def _left_out(traces: Sequence[Trace]) -> list[str]:
    parts = defaultdict(list)
    for trace in (trace for trace in traces if trace.left_out):
        parts[trace.left_out].append(trace.part or f"the trace from row {trace.row or 1}")
    return [f"{', '.join(own)}: {reason}" for reason, own in parts.items()]
