"""Compare groups of ERG waveforms."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg import audit
from bayes_erg.erg.calibrated import estimate_calibrated, prior_variants
from bayes_erg.erg.covariance import covariance_test
from bayes_erg.erg.design import Design, make_design
from bayes_erg.erg.draws import draws_tree
from bayes_erg.erg.estimates import Estimates
from bayes_erg.erg.grids import Block, make_blocks
from bayes_erg.erg.measure_contrasts import measure_contrasts
from bayes_erg.erg.panels import Panel, make_panels
from bayes_erg.erg.published import estimate_published
from bayes_erg.erg.settings import Settings
from bayes_erg.erg.tables import estimate_tables
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.results.kinds import Comparison
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import records
from bayes_erg.stan.toolchain import find_toolchain


def compare(
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Comparison:
    """Compare groups' whole curves, and find where they differ.

    Args:
        waveforms: From `read_waveforms`, or anything that it reads.
        groups: The groups, reference first. A difference is a later group less an earlier one.
        seed: Makes the result repeatable. If None, one is drawn and recorded.
        cores: How many to use; by default all.
        progress: Whether to show progress bars.
        options: `model`, `covariates`, `priors` and the other fields of `Settings`.
    """
    settings = Settings(groups=groups, **options)
    waveforms, seed = as_waveforms(waveforms), seed_or_new(seed)
    for_model, for_test, for_measures = np.random.default_rng(seed).spawn(3)
    with Job(cores=cores, progress=progress) as job:
        design = make_design(waveforms, settings)
        blocks = make_blocks(design, settings)
        _check_rows(blocks, settings)
        panels, left_out = make_panels(design, blocks, settings)
        if not any(panel.contrasts for panel in panels):
            alone = f"There is only {listing(design.groups)}: add groups, or a subject sheet."
            raise InputError(f"A comparison needs two groups. {' '.join(left_out[:3]) or alone}")
        estimates = _estimate(design, blocks, panels, settings, for_model, job)
        tables = estimate_tables(estimates, settings)
        tables["covariance_test"] = covariance_test(panels, design.paired, for_test, job)
        tables["measures"] = measure_contrasts(panels, for_measures)
        cmdstan = ".".join(map(str, find_toolchain(job).version))

    tables["exclusions"], excluded = audit.exclusions(blocks, panels, estimates.weights)
    tables["counts"] = audit.counts(panels, tables["exclusions"])
    tables["balance"] = audit.balance(design, design.waveforms.traces[design.waveforms.covariates])
    unshown = audit.balance(design, design.waveforms.withheld)
    subjects = design.waveforms.traces.groupby("group")["subject"].nunique()
    summary = {
        "model": settings.model,
        "groups": {group: int(subjects[group]) for group in design.groups},
        "visits": list(design.visits),
        "paired": design.paired,
        "covariates": list(design.adjusted),
        "screened": settings.screens,
        "grids": [
            {"start_ms": float(t[0]), "end_ms": float(t[-1]), "points": len(t)}
            for t in (block.time_ms for block in blocks)
        ],
        "regions": records(tables["regions"]),
        "warnings": [
            *left_out,
            *_warnings(tables["balance"], settings),
            *_warnings(unshown, settings),
        ],
        "notes": [*design.waveforms.notes, *_notes(design, blocks, panels)],
    }
    made = provenance(
        seed=seed, settings=asdict(settings), cmdstan=cmdstan, data_sha256=waveforms.fingerprint()
    )
    return Comparison(
        "comparison",
        tables,
        draws_tree(blocks, estimates.groups, excluded),
        summary,
        made,
        waveforms.inputs,
    )


def _check_rows(blocks: Sequence[Block], settings: Settings) -> None:
    first, last = min(b.time_ms[0] for b in blocks), max(b.time_ms[-1] for b in blocks)
    if outside := [t for t in settings.rows_ms or () if not first <= t <= last]:
        raise InputError(f"rows_ms has {listing(outside)}, outside {first:g} to {last:g} ms.")


def _estimate(
    design: Design,
    blocks: Sequence[Block],
    panels: Sequence[Panel],
    settings: Settings,
    rng: np.random.Generator,
    job: Job,
) -> Estimates:
    if settings.published:
        return estimate_published(panels, settings.priors, rng, job)
    variants = prior_variants(panels, settings.priors) if settings.sensitivity else {}
    if variants and any(block.traces["artefact"].any() for block in blocks):
        with_all, _ = make_panels(design, blocks, settings, keep_artefacts=True)
        variants["dropped traces put back"] = (with_all, settings.priors)
    return estimate_calibrated(panels, settings.priors, variants, rng, job)


def _warnings(balance: pd.DataFrame, settings: Settings) -> list[str]:
    remedy = "with the calibrated model, by" if settings.published else "by"
    return [
        f"The groups differ in {name}, which was not adjusted for and could explain a difference "
        f"or hide one. Adjust for it {remedy} naming it as a covariate."
        for name in audit.confounders(balance)
    ]


def _notes(design: Design, blocks: Sequence[Block], panels: Sequence[Panel]) -> list[str]:
    notes = [
        f"At {len(block.constant_ms)} of the grid's times, the first at {block.constant_ms[0]:g} "
        "ms, all of a group's traces are equal. The model leaves those times out."
        for block in blocks
        if len(block.constant_ms)
    ]
    if not design.waveforms.traces["subject"].duplicated().any():
        notes.append("Each subject has one curve, so there is no subject effect.")
    if design.paired:
        notes.append("The same subjects are in more than one group, so the groups are paired.")
    everyone = design.waveforms.traces["subject"].nunique()
    if any(panel.is_change and len(panel.rows) < everyone for panel in panels):
        notes.append("A change is estimated only from the subjects who have both recordings.")
    return list(dict.fromkeys(notes))
