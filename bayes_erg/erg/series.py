"""Flash series: how a wave grows with the strength of the flash, by group."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice, listing
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.core.waveforms import Waveforms, in_words, split_by
from bayes_erg.erg.design.study import Design, make_design
from bayes_erg.erg.measures.comparable import comparable_measures
from bayes_erg.erg.measures.protocols import Windows, protocol_of
from bayes_erg.erg.measures.traces import measure_traces
from bayes_erg.erg.photoreceptors import PARAMETERS, fit_photoreceptors
from bayes_erg.erg.series_contrasts import (
    Weighted,
    series_cells,
    series_contrasts,
    subject_contrasts,
    unshrunk,
)
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.models.flash_series import FEWEST_FLASHES, fit_series, plan_for
from bayes_erg.models.limbs import dependence, end_of_first_limb
from bayes_erg.results.kinds import FlashSeries
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import interval, records, stacked
from bayes_erg.stan.sampling import sampling

FEWEST_SUBJECTS = 3
LOG_FLASH_RANGE = (-8, 4)
PHOTORECEPTOR = "photoreceptor"
ALL_CURVES = (*FEWEST_FLASHES, PHOTORECEPTOR)
CURVES = {"dark-adapted": "naka-rushton", "light-adapted": "photopic-hill"}


def flash_series(
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    curve: str | None = None,
    wave: str = "b_wave",
    formula: str | None = None,
    covariates: Sequence[str] = (),
    only: Mapping[str, Sequence[object]] | None = None,
    visits: Sequence[str] | None = None,
    paired: bool | None = None,
    protocol: str | None = None,
    search_ms: Windows | None = None,
    origin: str = "baseline",
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> FlashSeries:
    """Fit how a response grows with the flash, in each group and subject, and compare the groups.

    Parameters
    ----------
    waveforms : Waveforms, path or DataFrame
        Recordings whose `flash` is in log cd·s/m².
    groups : list of str, optional
        The groups, reference first.
    curve : {"naka-rushton", "photopic-hill", "photoreceptor"}, optional
        By default, one of the first two, as the test's adaptation implies. Naka-Rushton is fitted
        to the first limb alone. "photoreceptor" fits the a-wave's leading edge.
    wave : {"b_wave", "a_wave"}
        Whose amplitude is fitted.
    only : dict, optional
        Labels to keep, such as ``{"test": ["dark-adapted"]}``.
    protocol, search_ms, origin
        As for `measure`.
    formula, covariates, visits, paired, seed, cores, progress
        As for `compare`.

    Returns
    -------
    FlashSeries
        With the tables `parameters`, `subjects` and `contrasts`. A group whose amplitude does not
        depend on the flash has no parameters, and is named in ``summary["no_dependence"]``.

    Examples
    --------
    >>> import bayes_erg
    >>> study = bayes_erg.simulate_study(flashes=(-0.3, 0.2, 0.7, 1.2), seed=1)
    >>> result = bayes_erg.flash_series(study, ["ADHD"], curve="naka-rushton", progress=False)
    >>> result.parameters["parameter"].tolist()
    ['semi_saturation_log', 'vmax_uv', 'exponent']
    """
    check_choice("wave", wave, ("b_wave", "a_wave"))
    wave = "a_wave" if curve == PHOTORECEPTOR else wave
    settings = Settings(
        groups=groups,
        formula=formula,
        covariates=covariates,
        visits=visits,
        paired=paired,
        only=only or {},
        protocol=protocol,
        search_ms=search_ms or {},
        origin=origin,
    )
    waveforms, seed = as_waveforms(waveforms), seed_or_new(seed)
    design = make_design(waveforms, settings)
    labels, traces = _the_series(design, settings, f"{wave}_uv")
    curve = curve or CURVES.get(protocol or protocol_of(labels.get("test")))
    if curve is None:
        raise InputError(
            f"The data do not say which curve to fit. Give --curve: {listing(ALL_CURVES)}."
        )
    check_choice("curve", curve, ALL_CURVES)
    traces, names, questions = series_cells(traces, design)
    sizes = traces.groupby("group")["subject"].nunique()
    summary: dict[str, Any] = {
        "curve": curve,
        "wave": wave,
        "stimulus": in_words(labels),
        "groups": {name: int(sizes[name]) for name in names},
        "no_dependence": [],
        "warnings": [],
        "notes": list(design.waveforms.notes),
    }
    tree = xr.DataTree()
    if curve == PHOTORECEPTOR:
        series = replace(
            design.waveforms.select(traces.index), traces=traces.reset_index(drop=True)
        )
        tables, summary["warnings"] = fit_photoreceptors(series, names, settings.measuring)
        own = tables["subjects"].pivot(
            index=["group", "subject"], columns="parameter", values="estimate"
        )[PARAMETERS]
    else:
        with Job(cores=cores, progress=progress) as job:
            table = _by_subject(traces, summary, curve)
            tables, tree, own = _fit_amplitudes(
                table, questions, curve, summary, np.random.default_rng(seed), job
            )
    separate = not (design.paired or len(design.visits) > 1)
    if len(own) and (formula or covariates or (curve == PHOTORECEPTOR and not separate)):
        tables["contrasts"], unasked = subject_contrasts(design, traces, own)
        summary["warnings"] += unasked
        summary["contrasts_by_subject"] = True
    summary["parameters"] = records(tables["parameters"])
    made = provenance(seed=seed, settings=asdict(settings), data_sha256=waveforms.fingerprint())
    return FlashSeries("series", tables, tree, summary, made, waveforms.inputs)


def _fit_amplitudes(
    table: pd.DataFrame,
    questions: Sequence[Weighted],
    curve: str,
    summary: dict[str, Any],
    rng: np.random.Generator,
    job: Job,
) -> tuple[dict[str, pd.DataFrame], xr.DataTree, pd.DataFrame]:
    """The tables, the draws and each subject's own parameters, in groups that respond to the flash.

    What is found on the way is added to the summary.
    """
    flash, fitted = table.columns.to_numpy(float), {}
    for name in summary["groups"]:
        own = table.loc[[name]]
        if (p_value := dependence(own.to_numpy(), rng)) > 0.05:
            summary["no_dependence"].append(name)
            summary["warnings"].append(
                f"In {name} the amplitude does not depend on the flash (p = {p_value:.2f}), so no "
                "curve was fitted."
            )
            continue
        end = end_of_first_limb(flash, own.to_numpy()) if curve == "naka-rushton" else np.inf
        fitted[name] = own.loc[:, flash <= end]
        if end < flash.max():
            summary["notes"].append(
                f"In {name} a second limb follows the first, so flashes above {end:g} log cd·s/m² "
                "were not fitted."
            )
    amplitudes = table.stack().dropna().rename("amplitude_uv")
    if not fitted:
        parameters = pd.DataFrame(columns=["group", "parameter", "median", "lower", "upper"])
        unfitted = amplitudes.reset_index().assign(fitted=False)
        return {"parameters": parameters, "amplitudes": unfitted}, xr.DataTree(), pd.DataFrame()

    used = pd.concat(fitted.values()).sort_index(axis=1)
    groups, flash = list(fitted), used.columns.to_numpy(float)
    group = pd.Index(groups).get_indexer(used.index.get_level_values("group"))
    with sampling([plan_for(used.to_numpy())], job):
        draws, own_draws, diagnostics = fit_series(curve, flash, used.to_numpy(), group, rng, job)
    fine = np.linspace(flash.min(), flash.max(), draws["curve_uv"].shape[-1])
    tables = _tables(draws, groups, fine)
    if contrasts := list(series_contrasts(questions, draws, own_draws, used.index, rng)):
        tables["contrasts"] = stacked(contrasts)
    tables["subjects"] = stacked(
        ({"parameter": name}, used.index.to_frame(index=False).assign(**interval(values)))
        for name, values in own_draws.items()
    )
    was_fitted = amplitudes.index.isin(used.stack().dropna().index)
    tables["amplitudes"] = amplitudes.reset_index().assign(fitted=was_fitted)
    tables["diagnostics"] = pd.DataFrame([asdict(diagnostics)])
    summary["warnings"] += _warnings(tables["parameters"], flash)
    dimensions = ("chain", "draw", "group", "flash")
    posterior = xr.Dataset(
        {name: (dimensions[: values.ndim], values) for name, values in draws.items()},
        {"group": groups, "flash": fine},
    )
    return tables, xr.DataTree.from_dict({"posterior": posterior}), unshrunk(own_draws, used.index)


def _the_series(
    design: Design, settings: Settings, column: str
) -> tuple[dict[str, Any], pd.DataFrame]:
    """The one test that has the wave at several flashes, and its traces with their amplitudes."""
    measures = comparable_measures(
        design.waveforms, measure_traces(design.waveforms, settings.measuring)
    )
    traces = design.waveforms.traces.assign(amplitude_uv=measures.get(column, np.nan))
    traces = traces.dropna(subset="amplitude_uv")
    flash = pd.to_numeric(traces.get("flash", pd.Series(np.nan, traces.index)), errors="coerce")
    if not len(traces) or flash.isna().all() or not flash.dropna().between(*LOG_FLASH_RANGE).all():
        raise InputError(
            f"A flash series needs a {column[:-3]} and each flash as a number, in log cd·s/m²."
        )
    tests = list(split_by(traces.assign(flash=flash).dropna(subset="flash"), ("test", "channel")))
    series = [test for test in tests if test[1]["flash"].nunique() > 3] or tests[:1]
    if len(series) > 1:
        choices = [in_words(labels) for labels, _ in series]
        raise InputError(
            "Fit one series at a time: choose with --only (only= in Python) from "
            f"{listing(choices)}."
        )
    return series[0]


def _by_subject(traces: pd.DataFrame, summary: dict[str, Any], curve: str) -> pd.DataFrame:
    """A row a subject and a column a flash: repeats are averaged, and then eyes."""
    keys = ["group", "subject", "flash"]
    eyes = traces.groupby([*keys, *traces.filter(["eye"])], dropna=False)["amplitude_uv"].mean()
    table = eyes.groupby(keys).mean().unstack("flash")
    for group in list(summary["groups"]):
        rows = table[table.index.get_level_values("group") == group]
        flashes = int(rows.notna().any().sum())
        if flashes < FEWEST_FLASHES[curve]:
            raise InputError(
                f"A {curve} fit needs {FEWEST_FLASHES[curve]} flash strengths or more, and {group} "
                f"has {flashes}. Use `compare` for so few."
            )
        if len(rows) < FEWEST_SUBJECTS:
            few = f"{group} has {len(rows)} subjects, and a flash series needs {FEWEST_SUBJECTS}."
            if len(summary["groups"]) == 1:
                raise InputError(few)
            summary["warnings"].append(f"{few} It was left out.")
            del summary["groups"][group]
    return table


def _tables(
    draws: dict[str, Array], groups: Sequence[str], flash: Array
) -> dict[str, pd.DataFrame]:
    names = [name for name in draws if name != "curve_uv"]
    values = np.stack([draws[name] for name in names], axis=-1)
    return {
        "parameters": stacked(
            ({"group": group}, {"parameter": names, **interval(values[:, :, g])})
            for g, group in enumerate(groups)
        ),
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
