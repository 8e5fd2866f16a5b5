"""Compare groups of ERG waveforms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError, check_choice, listing
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg import audit
from bayes_erg.erg.covariance import covariance_test
from bayes_erg.erg.design.questions import Study, make_study
from bayes_erg.erg.draws import draws_tree
from bayes_erg.erg.measure_contrasts import measure_contrasts
from bayes_erg.erg.measures.protocols import Windows
from bayes_erg.erg.procedures import calibrated, published
from bayes_erg.erg.reference.outliers import outside_controls
from bayes_erg.erg.settings import Settings
from bayes_erg.erg.tables import estimate_tables
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.models.priors import Priors
from bayes_erg.results.kinds import Comparison
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import records
from bayes_erg.stan.toolchain import find_toolchain

PROCEDURES = {"calibrated": calibrated, "published": published}


def compare(
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    formula: str | None = None,
    covariates: Sequence[str] = (),
    only: Mapping[str, Sequence[object]] | None = None,
    eyes: Sequence[str] | None = None,
    visits: Sequence[str] | None = None,
    paired: bool | None = None,
    level: float = 0.05,
    model: Literal["calibrated", "published"] = "calibrated",
    posterior: bool = True,
    priors: Priors | None = None,
    sensitivity: bool = True,
    repeats: Literal["average", "cleanest"] = "average",
    screen: bool | None = None,
    window_ms: Sequence[float] | None = None,
    points: int | None = None,
    threshold_uv: float | None = None,
    rows_ms: Sequence[float] | None = None,
    protocol: str | None = None,
    search_ms: Windows | None = None,
    origin: str | None = None,
    flicker_hz: float | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Find whether whole curves differ, how, and where.

    With no formula, each pair of groups is compared at each visit, and so is each change from the
    first visit. Cells that hold the same subjects are compared within them.

    Parameters
    ----------
    waveforms : Waveforms, path or DataFrame
        From `read_waveforms`, or anything that it reads.
    groups : list of str, optional
        The groups, reference first. A difference is a later group less an earlier one. By default
        all, with any control group first.
    formula : str, optional
        Terms to ask about instead, such as ``"age"`` or ``"genotype * treatment"``.
    covariates : list of str
        Columns to adjust for.
    only : dict, optional
        Labels to keep, such as ``{"flash": [1.2]}``.
    eyes : list of {"both", "right", "left"}, optional
        Which to estimate. By default all that the model can.
    visits : list of str, optional
        The visits, baseline first. By default all, in order.
    paired : bool, optional
        Whether an identifier in two groups is one person. Needed only if the data leave a doubt.
    level : float
        The chance that a report claims anything when nothing differs.
    model : {"calibrated", "published"}
        The first holds its error rate; the second reproduces the paper's procedure.
    posterior : bool
        Whether to sample it. The findings are the same without it, and then need no Stan.
    priors : Priors, optional
        The priors.
    sensitivity : bool
        Whether to repeat the findings with other tails, and with the dropped traces.
    repeats : {"average", "cleanest"}
        Average an eye's repeats, or take the one with least drift and noise.
    screen : bool, optional
        Whether to drop artefacts. By default only the calibrated model does.
    window_ms : (float, float), optional
        The first and last time. By default, the span that all traces cover.
    points : int, optional
        Times in the grid. By default 100 if published, and otherwise the recording's own.
    threshold_uv : float, optional
        A difference that matters. Results then give the probability of exceeding it.
    rows_ms : list of float, optional
        Times whose rows of the correlation matrix are reported. By default, the protocol's.
    protocol, search_ms, origin, flicker_hz
        As for `measure`. The published model's default origin is "zero".
    seed : int, optional
        Makes the result repeatable. By default one is drawn, and recorded.
    cores : int, optional
        How many to use. By default all.
    progress : bool
        Whether to show progress bars.

    Returns
    -------
    Comparison
        `findings` has each contrast's verdict, size, delay and shape, `difference` its band, and
        `regions` where that excludes zero. `draws` is the posterior, for ArviZ.

    Examples
    --------
    >>> import bayes_erg
    >>> ill = bayes_erg.Cohort(12, effect=bayes_erg.bump(-9, 30, 9))
    >>> study = bayes_erg.simulate_study({"Control": bayes_erg.Cohort(12), "Ill": ill}, seed=1)
    >>> result = bayes_erg.compare(study, posterior=False, seed=1)
    >>> result.findings.query("aspect == 'curve'")[["contrast", "found"]].values.tolist()
    [['Ill - Control', True]]
    """
    check_choice("model", model, tuple(PROCEDURES))
    procedure = PROCEDURES[model]
    chosen = {
        name: value for name, value in (("origin", origin), ("screen", screen)) if value is not None
    }
    settings = Settings(
        groups=groups,
        formula=formula,
        covariates=covariates,
        only=only or {},
        eyes=eyes,
        visits=visits,
        paired=paired,
        level=level,
        model=model,
        posterior=posterior,
        priors=priors or Priors(),
        sensitivity=sensitivity,
        repeats=repeats,
        window_ms=window_ms,
        points=points,
        threshold_uv=threshold_uv,
        rows_ms=rows_ms,
        protocol=protocol,
        search_ms=search_ms or {},
        flicker_hz=flicker_hz,
        **procedure.DEFAULTS | chosen,
    )
    procedure.check(settings)
    waveforms, seed = as_waveforms(waveforms), seed_or_new(seed)
    for_model, for_test = np.random.default_rng(seed).spawn(2)
    facts: dict[str, Any] = {"seed": seed}
    with Job(cores=cores, progress=progress) as job:
        study = make_study(waveforms, settings)
        _check(study, settings)
        asked = study.questions
        estimates = procedure.estimate(study, settings, for_model, job)
        tables = estimate_tables(asked.panels, estimates, settings, job)
        tables["measures"] = measure_contrasts(asked.contrasts, level)
        if "findings" in tables and (outside := outside_controls(study, level)) is not None:
            tables["outside"] = outside
        if estimates.groups:
            tables["covariance_test"] = covariance_test(asked.modelled, for_test, job)
            facts["cmdstan"] = ".".join(map(str, find_toolchain(job).version))

    design = study.design
    tables["exclusions"], excluded = audit.exclusions(study.blocks, asked.panels, estimates.fits)
    tables["counts"] = audit.counts(asked.panels, tables["exclusions"])
    tables["balance"] = audit.balance(design, design.waveforms.traces[design.waveforms.covariates])
    made = provenance(asdict(settings), waveforms.fingerprint(), **facts)
    draws, summary = (
        draws_tree(study, estimates, excluded),
        _summary(study, settings, tables, estimates.notes),
    )
    return Comparison("comparison", tables, draws, summary, made, waveforms.inputs)


def _check(study: Study, settings: Settings) -> None:
    if not (study.questions.contrasts or study.questions.unasked):
        raise InputError(
            f"A comparison needs two groups, two visits or a formula. There is only "
            f"{listing(study.design.groups)}: add groups, or a subject sheet."
        )
    first, last = min(b.time_ms[0] for b in study.blocks), max(b.time_ms[-1] for b in study.blocks)
    if outside := [t for t in settings.rows_ms or () if not first <= t <= last]:
        raise InputError(f"rows_ms has {listing(outside)}, outside {first:g} to {last:g} ms.")


def _summary(
    study: Study, settings: Settings, tables: dict[str, pd.DataFrame], notes: list[str]
) -> dict[str, Any]:
    design = study.design
    subjects = design.waveforms.traces.groupby("group")["subject"].nunique()
    balances = (tables["balance"], audit.balance(design, design.waveforms.withheld))
    verdicts = {}
    if "findings" in tables:
        whole = (
            tables["findings"]
            .query("aspect == 'curve'")
            .filter(["contrast", "visit", "p_value", "found"])
        )
        verdicts = {"differs": bool(whole["found"].any()), "verdicts": records(whole)}
    return {
        "model": settings.model,
        "groups": {group: int(subjects[group]) for group in design.groups},
        "visits": list(design.visits),
        "paired": design.paired,
        "covariates": list(design.adjusted),
        "screened": settings.screen,
        "grids": [
            {"start_ms": float(t[0]), "end_ms": float(t[-1]), "points": len(t)}
            for t in (block.time_ms for block in study.blocks)
        ],
        **verdicts,
        "regions": records(tables["regions"]),
        "warnings": [
            *study.questions.unasked,
            *(
                f"The groups differ in {name}, which was not adjusted for and could explain a "
                "difference or hide one. The calibrated model adjusts for it if it is named as a "
                "covariate."
                for table in balances
                for name in audit.confounders(table)
            ),
        ],
        "notes": [*design.waveforms.notes, *_notes(study), *notes],
    }


def _notes(study: Study) -> list[str]:
    notes = [
        f"At {len(block.constant_ms)} of the grid's times, the first at {block.constant_ms[0]:g} "
        "ms, all of a group's traces are equal. The model leaves those times out."
        for block in study.blocks
        if len(block.constant_ms)
    ]
    traces = study.design.waveforms.traces
    if not traces["subject"].duplicated().any():
        notes.append("Each subject has one curve, so there is no subject effect.")
    if study.design.paired:
        notes.append("Groups that have the same subjects are compared within those subjects.")
    lacking: dict[str, set[str]] = defaultdict(set)
    for contrast in study.questions.contrasts:
        lacking[", ".join(filter(None, (contrast.name, contrast.visit)))] |= contrast.left_out()
    notes += [
        f"{name} leaves out {listing(sorted(subjects), 100)} wherever a recording for it is "
        "missing or was dropped."
        for name, subjects in lacking.items()
        if subjects
    ]
    return list(dict.fromkeys(notes))
