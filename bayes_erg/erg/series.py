"""Flash series: how a wave grows with the strength of the flash, by group."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.erg.design import Design, make_design
from bayes_erg.erg.measures import Windows, comparable_measures
from bayes_erg.erg.settings import Settings
from bayes_erg.errors import InputError, check_choice, listing
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.models.flash_series import FEWEST_FLASHES, fit_series, plan_for
from bayes_erg.parallel import Job, seed_or_new
from bayes_erg.results import Result, provenance, records
from bayes_erg.signal.waves import protocol_of
from bayes_erg.stan.sampling import sampling
from bayes_erg.summaries import interval, stacked
from bayes_erg.waveforms import Array, Waveforms, describe, split_by

FEWEST_SUBJECTS = 3
LOG_FLASH_RANGE = (-8, 4)
CURVES = {"dark-adapted": "naka-rushton", "light-adapted": "photopic-hill"}


def flash_series(
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    curve: str | None = None,
    wave: str = "b_wave",
    only: Mapping[str, Sequence[object]] | None = None,
    protocol: str | None = None,
    search_ms: Windows | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Result:
    """Fit each group's amplitude against flash strength, and compare the groups' parameters.

    Args:
        waveforms: Recordings whose `flash` is in log cd·s/m².
        groups: The groups, reference first.
        curve: "naka-rushton" or "photopic-hill". By default, as the test's adaptation implies.
        wave: "b_wave" or "a_wave".
        only: Labels to keep, such as {"test": ["dark-adapted"]}.
        protocol: As for `measure`.
        search_ms: As for `measure`.
    """
    check_choice("wave", wave, ("b_wave", "a_wave"))
    settings = Settings(
        groups=groups, only=only or {}, protocol=protocol, search_ms=search_ms or {}
    )
    waveforms, seed = as_waveforms(waveforms), seed_or_new(seed)
    design = make_design(waveforms, settings)
    labels, traces = _the_series(design, settings, f"{wave}_uv")
    curve = curve or CURVES.get(protocol or protocol_of(labels.get("test")))
    if curve is None:
        raise InputError(
            f"The data do not say which curve to fit. Give --curve: {listing(FEWEST_FLASHES)}."
        )
    check_choice("curve", curve, FEWEST_FLASHES)
    table = _by_subject(traces, design, curve)

    flash, amplitude_uv = table.columns.to_numpy(float), table.to_numpy()
    group = pd.Index(design.groups).get_indexer(table.index.get_level_values("group"))
    rng = np.random.default_rng(seed)
    with Job(cores=cores, progress=progress) as job, sampling([plan_for(amplitude_uv)], job):
        draws, diagnostics = fit_series(curve, flash, amplitude_uv, group, rng, job)

    fine = np.linspace(flash.min(), flash.max(), draws["curve_uv"].shape[-1])
    tables = _tables(draws, design.groups, fine)
    tables["amplitudes"] = table.stack().dropna().rename("amplitude_uv").reset_index()
    tables["diagnostics"] = pd.DataFrame([asdict(diagnostics)])
    dimensions = ("chain", "draw", "group", "flash")
    posterior = xr.Dataset(
        {name: (dimensions[: values.ndim], values) for name, values in draws.items()},
        {"group": list(design.groups), "flash": fine},
    )
    summary = {
        "curve": curve,
        "wave": wave,
        "stimulus": describe(labels),
        "groups": dict(zip(design.groups, np.bincount(group).tolist(), strict=True)),
        "parameters": records(tables["parameters"]),
        "warnings": _warnings(tables["parameters"], flash),
        "notes": list(design.waveforms.notes),
    }
    made = provenance(seed=seed, settings=asdict(settings), data_sha256=waveforms.fingerprint())
    return Result(
        "series",
        tables,
        xr.DataTree.from_dict({"posterior": posterior}),
        summary,
        made,
        waveforms.inputs,
    )


def _the_series(
    design: Design, settings: Settings, column: str
) -> tuple[dict[str, Any], pd.DataFrame]:
    """The one test that has the wave at several flashes, and its traces with their amplitudes."""
    measures = comparable_measures(design.waveforms, settings.protocol, settings.search_ms)
    traces = design.waveforms.traces.assign(amplitude_uv=measures.get(column, np.nan))
    traces = traces.dropna(subset="amplitude_uv")
    flash = pd.to_numeric(traces.get("flash", pd.Series(np.nan, traces.index)), errors="coerce")
    if not len(traces) or flash.isna().all() or not flash.dropna().between(*LOG_FLASH_RANGE).all():
        raise InputError(
            f"A flash series needs a {column[:-3]} and each flash as a number, in log cd·s/m²."
        )
    tests = list(
        split_by(traces.assign(flash=flash).dropna(subset="flash"), ("test", "channel", "visit"))
    )
    series = [test for test in tests if test[1]["flash"].nunique() > 2] or tests[:1]
    if len(series) > 1 or design.paired:
        choices = design.groups if design.paired else [describe(labels) for labels, _ in series]
        raise InputError(
            "Fit one series of independent groups at a time: choose with --only (only= in Python) "
            f"from {listing(choices)}."
        )
    return series[0]


def _by_subject(traces: pd.DataFrame, design: Design, curve: str) -> pd.DataFrame:
    """A row a subject and a column a flash: repeats are averaged, and then eyes."""
    keys = ["group", "subject", "flash"]
    eyes = traces.groupby([*keys, *traces.filter(["eye"])], dropna=False)["amplitude_uv"].mean()
    table = eyes.groupby(keys).mean().unstack("flash")
    for group in design.groups:
        rows = table[table.index.get_level_values("group") == group]
        flashes = int(rows.notna().any().sum())
        if flashes < FEWEST_FLASHES[curve]:
            raise InputError(
                f"A {curve} fit needs {FEWEST_FLASHES[curve]} flash strengths or more, and {group} "
                f"has {flashes}. Use `compare` for so few."
            )
        if len(rows) < FEWEST_SUBJECTS:
            raise InputError(
                f"{group} has {len(rows)} subjects, and a flash series needs {FEWEST_SUBJECTS}."
            )
    return table


def _tables(
    draws: dict[str, Array], groups: Sequence[str], flash: Array
) -> dict[str, pd.DataFrame]:
    names = [name for name in draws if name != "curve_uv"]
    values = np.stack([draws[name] for name in names], axis=-1)
    pairs = [
        (
            {"contrast": f"{groups[b]} - {groups[a]}"},
            {"parameter": names, **interval(values[:, :, b] - values[:, :, a])},
        )
        for a, b in combinations(range(len(groups)), 2)
    ]
    return {
        "parameters": stacked(
            ({"group": group}, {"parameter": names, **interval(values[:, :, g])})
            for g, group in enumerate(groups)
        ),
        **({"contrasts": stacked(pairs)} if pairs else {}),
        "curves": stacked(
            ({"group": group}, {"flash": flash, **interval(draws["curve_uv"][:, :, g])})
            for g, group in enumerate(groups)
        ),
    }


def _warnings(parameters: pd.DataFrame, flash: Array) -> list[str]:
    middle = parameters[parameters["parameter"] == "semi_saturation_log"]
    return [
        f"The series of {group} does not clearly saturate, so its Vmax rests partly on the prior."
        for group in middle["group"][middle["upper"] > flash.max()]
    ]
