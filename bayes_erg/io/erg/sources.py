"""Read a study as waveforms."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import LABELS, Waveforms
from bayes_erg.io.erg.corrections import with_corrections, with_device_cursors
from bayes_erg.io.erg.labels import column_of
from bayes_erg.io.erg.omissions import omissions
from bayes_erg.io.erg.privacy import is_public
from bayes_erg.io.erg.study import Reading, read_study
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.io.tabular.units import Units


def read_waveforms(
    source: Source | Sequence[Source],
    subjects: Source | None = None,
    *,
    labels: Source | None = None,
    dates: str | None = None,
    flash_at_ms: float | None = None,
    corrections: Source | None = None,
    use_device_cursors: bool = False,
    covariates: Sequence[str] = (),
    only: Mapping[str, Sequence[object]] | None = None,
    time_unit: str | None = None,
    amplitude_unit: str | None = None,
) -> Waveforms:
    """Read ERG recordings from files, folders or a DataFrame.

    Parameters
    ----------
    source : path, DataFrame, or a list of them
        Device exports, spreadsheets or tidy tables. Folders are searched to any depth.
    subjects : path or DataFrame, optional
        A sheet with a row a subject, whose groups and covariates are joined on.
    labels : path or DataFrame, optional
        A sheet with a column `file` of patterns, and labels for the files that match. `inspect`
        writes one to start from.
    dates : {"day-first", "month-first"}, optional
        The order of dates such as 03/04/2024, if the study's other dates do not show it.
    flash_at_ms : float, optional
        When the flash came, on the files' own time axis. It becomes time 0.
    corrections : path or DataFrame, optional
        Cursors to move or clear and traces to reject, as the page from `write_review` saves them.
    use_device_cursors : bool
        Whether to measure where the device put its cursors, in the traces that have them.
    covariates : list of str
        Columns to show in outputs, besides labels, age and sex. Others are withheld until an
        analysis names them, since they could hold names or birth dates.
    only : dict, optional
        Labels to keep, such as ``{"flash": [0.48]}``.
    time_unit, amplitude_unit : str, optional
        For files that do not state them: ms or s; and uV, nV, mV or V.

    Returns
    -------
    Waveforms
        The usable traces. Its `notes` name whatever was left out.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.read_waveforms("data/simulated_study.csv", only={"eye": ["right"]})
    <Waveforms: 126 traces from 63 subjects>
    """
    units = Units(time_unit, amplitude_unit)
    reading = Reading(
        subjects=subjects, labels=labels, dates=dates, flash_at_ms=flash_at_ms, units=units
    )
    study = read_study(source, reading)
    used = [(file, trace) for file, trace in study.traces if not trace.left_out]
    if not used:
        file, trace = study.traces[0]
        raise InputError(f"{file}: no trace can be used. Of the first, {trace.left_out}.")
    traces = [trace for _, trace in used]
    names = dict.fromkeys([*LABELS, *(name for trace in traces for name in trace.labels)])
    columns = {
        name: column_of(name, [trace.labels.get(name, "") for trace in traces]) for name in names
    }
    table = pd.DataFrame({name: column for name, column in columns.items() if column.notna().any()})
    public = [name for name, column in table.items() if is_public(str(name), column)]
    notes = [*(trace.note for trace in traces), *omissions(study), *study.notes]
    waveforms = Waveforms(
        table[public],
        tuple(trace.time_ms for trace in traces),
        tuple(trace.amplitude_uv for trace in traces),
        tuple(filter(None, dict.fromkeys(notes))),
        withheld=table.drop(columns=public),
        origins=pd.DataFrame(
            [(file.relative, t.part, t.flash_known, t.doubt) for file, t in used],
            columns=["file", "part", "flash_known", "doubt"],
        ),
        stored=pd.DataFrame([trace.cursors for trace in traces]).dropna(axis=1, how="all"),
        inputs=paths_in(
            subjects, labels, corrections, *(file.path for file in study.files if file.traces)
        ),
    )
    waveforms = with_device_cursors(waveforms) if use_device_cursors else waveforms
    waveforms = waveforms if corrections is None else with_corrections(waveforms, corrections)
    return waveforms.where(only or {}).showing(covariates)


def as_waveforms(source: Waveforms | Source) -> Waveforms:
    """Let an analysis take either waveforms or something to read them from."""
    return source if isinstance(source, Waveforms) else read_waveforms(source)
