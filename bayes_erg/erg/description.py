"""A study described: each group's measures and mean traces, with no test and no least size."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.waveforms import Waveforms, split_by
from bayes_erg.erg.measures.comparable import comparable_measures
from bayes_erg.erg.measures.origins import from_origin
from bayes_erg.erg.measures.protocols import Windows
from bayes_erg.erg.measures.traces import ABSENT, measure_traces
from bayes_erg.erg.prepare.selection import select
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.results.kinds import Description
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import stacked

CELL = ("group", "test", "channel", "visit", "flash")
MOST_TIMES = 500
LONGEST_MS = 1000  # of a mean trace; a longer one is drawn at a coarser step


def describe(
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    visits: Sequence[str] | None = None,
    only: Mapping[str, Sequence[object]] | None = None,
    protocol: str | None = None,
    search_ms: Windows | None = None,
    origin: str = "baseline",
    flicker_hz: float | None = None,
) -> Description:
    """Tabulate every measure by group, flash and visit, for any number of subjects.

    Repeats are averaged and then eyes, so that a subject counts once. A trace with no response has
    no times, and its amplitudes are read when the other traces have their waves.

    Parameters
    ----------
    waveforms : Waveforms, path or DataFrame
        From `read_waveforms`, or anything that it reads.
    groups, visits : list of str, optional
        Which to describe, with the reference group and the baseline first. By default all.
    only : dict, optional
        Labels to keep, such as ``{"test": ["dark-adapted"]}``.
    protocol, search_ms, origin, flicker_hz
        As for `measure`.

    Returns
    -------
    Description
        With the tables `means` (mean, SD and n), `subjects` (each one's values), `traces` (each
        one's measures) and `curves` (mean traces). `write_report` draws its figures.

    Examples
    --------
    >>> import bayes_erg
    >>> means = bayes_erg.describe(bayes_erg.simulate_study(seed=1)).means
    >>> means.query("measure == 'b_wave_uv' and eye == 'both'")["n"].tolist()
    [38, 38, 25, 25]
    """
    waveforms = as_waveforms(waveforms)
    settings = Settings(
        groups=groups,
        visits=visits,
        only=only or {},
        protocol=protocol,
        search_ms=search_ms or {},
        origin=origin,
        flicker_hz=flicker_hz,
    )
    selection = select(waveforms, settings)
    chosen = selection.waveforms
    measured = measure_traces(chosen, settings.measuring)
    order = {"group": selection.groups, "visit": selection.visits}
    subjects = _with_percents(
        _subjects(chosen.traces, comparable_measures(chosen, measured), measured.about), order
    )
    tables = {
        "means": _means(subjects),
        "subjects": subjects,
        "traces": pd.concat(
            [chosen.traces, measured.about.drop(columns="noise_uv"), measured.values], axis=1
        ),
        "curves": _curves(from_origin(chosen, origin)),
    }
    sizes = chosen.traces.groupby("group")["subject"].nunique()
    summary = {
        "groups": {group: int(sizes[group]) for group in selection.groups},
        "visits": list(selection.visits),
        "traces": len(chosen),
        "without_response": int((measured.about["response"] == ABSENT).sum()),
        "doubtful": int((measured.about["doubts"] != "").sum()),
        "warnings": [],
        "notes": list(chosen.notes),
    }
    tables = {name: _in_order(table, order) for name, table in tables.items()}
    made = provenance(settings=asdict(settings.measuring), data_sha256=waveforms.fingerprint())
    return Description("description", tables, xr.DataTree(), summary, made, waveforms.inputs)


def _keys(table: pd.DataFrame, *more: str) -> list[str]:
    return [name for name in (*CELL, *more) if name in table]


def _subjects(traces: pd.DataFrame, values: pd.DataFrame, about: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject, cell, eye and measure; `responds` is a share of its traces."""
    days = traces.filter(["day"])
    wide = pd.concat([values, days, (about["response"] != ABSENT).rename("responds")], axis=1)
    eyes = wide.groupby(
        [traces[name] for name in _keys(traces, "subject", "eye")], dropna=False
    ).mean()
    parts = [eyes.reset_index()]
    if "eye" in traces and traces["eye"].nunique() > 1:
        both = eyes.groupby(_keys(traces, "subject"), dropna=False).mean()
        parts = [both.reset_index().assign(eye="both"), parts[0].dropna(subset="eye")]
    table = pd.concat(parts, ignore_index=True)
    long = table.melt([*_keys(table, "subject", "eye"), *days, "responds"], var_name="measure")
    # A measure of another test is not missing here: it does not apply.
    applies = long.groupby(
        [long[name] for name in ("test", "channel", "measure") if name in long], dropna=False
    )
    return long[applies["value"].transform("count") > 0].reset_index(drop=True)


def _with_percents(subjects: pd.DataFrame, order: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Amplitudes as a share of the same subject's at the first visit, and of its fellow eye's."""
    is_size = subjects["measure"].str.endswith("_uv") & ~subjects["measure"].str.startswith("phnr")
    everything = _keys(subjects, "subject", "eye", "measure")

    def percent_of(reference: pd.DataFrame, keys: list[str]) -> pd.Series:
        theirs = (
            reference[reference["responds"] == 1]
            .groupby(keys, dropna=False, as_index=False)["value"]
            .mean()
        )
        whole = subjects[keys].merge(theirs, "left")["value"]
        return (100 * subjects["value"] / whole).where(is_size & (whole > 0))

    percents = {}
    if len(order["visit"]) > 1:
        first = subjects[subjects["visit"] == order["visit"][0]]
        # An eye may be given its group only once it has been treated.
        keys = [key for key in everything if key != "visit"]
        apart = percent_of(first, [key for key in keys if key != "group"])
        percents["percent_of_baseline"] = percent_of(first, keys).fillna(apart)
    if "eye" in subjects and {"right", "left"} <= set(subjects["eye"]):
        eyes = subjects[subjects["eye"] != "both"]
        fellows = eyes.assign(eye=eyes["eye"].map({"right": "left", "left": "right"}))
        keys = [key for key in everything if key != "group"]
        fellow = percent_of(fellows, keys)
        # A subject with one eye in a group has that eye's share there.
        single = subjects.assign(share=fellow)[subjects["eye"] != "both"]
        single = single.drop_duplicates([key for key in everything if key != "eye"], keep=False)
        lone = subjects[everything].merge(single.assign(eye="both")[[*everything, "share"]], "left")
        percents["percent_of_fellow"] = fellow.fillna(lone["share"])
    return subjects.assign(**percents)


def _means(subjects: pd.DataFrame) -> pd.DataFrame:
    cells = subjects.groupby(_keys(subjects, "eye", "measure"), dropna=False, sort=False)
    columns = {name: cells[name].median() for name in subjects.filter(["day"])}
    columns |= {"n": cells["value"].count(), "responding": cells["responds"].agg(np.count_nonzero)}
    columns |= {"mean": cells["value"].mean(), "sd": cells["value"].std()}
    for name in subjects.filter(like="percent_"):
        columns |= {
            name: cells[name].mean(),
            f"{name}_sd": cells[name].std(),
            f"{name}_n": cells[name].count(),
        }
    return pd.DataFrame(columns).reset_index()


def _curves(waveforms: Waveforms) -> pd.DataFrame:
    """Each cell's mean trace over its subjects, wherever all of its traces reach."""
    parts = []
    for labels, traces in split_by(waveforms.traces, CELL):
        times = [waveforms.time_ms[i] for i in traces.index]
        start, end = max(t[0] for t in times), min(t[-1] for t in times)
        if end <= start:
            continue
        step = max(np.median(np.diff(times[0])), min(end - start, LONGEST_MS) / MOST_TIMES)
        time_ms = np.arange(start, end + step / 100, step)
        curves = pd.DataFrame(
            [
                np.interp(time_ms, waveforms.time_ms[i], waveforms.amplitude_uv[i])
                for i in traces.index
            ]
        )
        eyes = curves.groupby(
            [traces[name].to_numpy() for name in traces.filter(["subject", "eye"])], dropna=False
        ).mean()
        own = eyes.groupby(level=0).mean()
        columns = {"mean_uv": own.mean(), "sd_uv": own.std()}
        parts.append(
            (
                labels,
                {
                    "time_ms": time_ms.round(4),
                    **{n: c.round(4) for n, c in columns.items()},
                    "n": len(own),
                },
            )
        )
    return stacked(parts)


def _in_order(table: pd.DataFrame, order: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    def rank(column: pd.Series) -> pd.Series:
        levels = order.get(str(column.name))
        return column.map({level: k for k, level in enumerate(levels)}) if levels else column

    keys = [name for name in ("test", "channel", "group", "visit", "flash") if name in table]
    return table.sort_values(keys, key=rank, kind="stable", ignore_index=True)
