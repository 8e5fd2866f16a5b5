"""A laboratory's reference ranges, from its healthy people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import REFERENCE, Labels, Waveforms, in_words
from bayes_erg.erg.design.study import make_design
from bayes_erg.erg.measures.protocols import Windows
from bayes_erg.erg.prepare.grids import make_blocks
from bayes_erg.erg.reference.covariates import (
    Covariate,
    check_design,
    design_of,
    fewest_people,
    grid_of,
)
from bayes_erg.erg.reference.people import Sessions, responses_in
from bayes_erg.erg.reference.standard import Standard
from bayes_erg.erg.settings import Settings
from bayes_erg.erg.simulate import SIMULATED
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.models.reference.traits import TRAITS
from bayes_erg.results.kinds import Reference
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import stacked

MOST_POINTS = 600
LIMIT_STEPS, CURVE_STEPS = 11, 3
SPARE_SAMPLES = 1  # left off each end, since another trace's samples may start a little later


def fit_reference(
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    covariates: Sequence[str] | None = None,
    level: float = 0.05,
    only: Mapping[str, Sequence[object]] | None = None,
    window_ms: Sequence[float] | None = None,
    protocol: str | None = None,
    search_ms: Windows | None = None,
    origin: str = "baseline",
    flicker_hz: float | None = None,
) -> Reference:
    """Find the range of healthy ERGs against age, for `assess` to set new people against.

    The result holds no identifier and nobody's curve, so it can be given to another laboratory.

    Parameters
    ----------
    waveforms : Waveforms, path or DataFrame
        Recordings of 21 healthy people or more; 80 is far better. Each counts once, at their first
        visit. Later visits, or else repeats, show how much a recording varies.
    groups : list of str, optional
        The healthy groups. By default the only one, or the one named like "control" or "normal".
    covariates : list of str, optional
        The columns that the ranges follow. By default age, if the data have it.
    level : float
        The share of healthy people who may be flagged, and who lie outside each range.
    only, window_ms, protocol, search_ms, origin, flicker_hz
        As for `compare`.

    Returns
    -------
    Reference
        Its `limits` has the range of each measure, and each limit's own 95% interval.

    Examples
    --------
    >>> import bayes_erg
    >>> healthy = bayes_erg.simulate_study({"Healthy": bayes_erg.Cohort(40)}, seed=1)
    >>> bayes_erg.fit_reference(healthy, covariates=["age"]).summary["subjects"]
    40
    """
    waveforms = as_waveforms(waveforms)
    if covariates is None:
        covariates = [name for name in waveforms.covariates if name.partition("_")[0] == "age"][:1]
    settings = Settings(
        groups=groups or _healthy_group(waveforms.where(only or {})),
        covariates=covariates,
        level=level,
        only=only or {},
        window_ms=window_ms,
        protocol=protocol,
        search_ms=search_ms or {},
        origin=origin,
        flicker_hz=flicker_hz,
        screen=False,  # a lone patient cannot be screened, so the healthy must not be
        most_points=MOST_POINTS,
    )
    study = make_design(waveforms, settings)
    traces = study.waveforms.traces
    sessions = Sessions.of(traces, study.visits, traces[list(study.adjusted)])
    first = np.flatnonzero(~sessions.rows["subject"].duplicated())
    terms = [Covariate.of(sessions.rows[name].iloc[first]) for name in study.adjusted]
    design = design_of(terms, sessions.rows.iloc[first])
    fewest, standards, rare = fewest_people(design, level), [], []
    _check_size(len(first), fewest, level)
    check_design(terms, design)

    blocks = make_blocks(study.waveforms, settings)
    if window_ms is None:
        inner = slice(SPARE_SAMPLES, -SPARE_SAMPLES)
        blocks = [replace(b, time_ms=b.time_ms[inner], curves=b.curves[:, inner]) for b in blocks]
    data_sha256 = study.waveforms.fingerprint()
    order = np.random.default_rng(int(data_sha256[::2], 16)).permutation(len(first))
    for responses in responses_in(blocks, sessions):
        if (count := int((responses.repeats[first] > 0).sum())) < fewest:
            rare.append((count, in_words(responses.labels)))
        else:
            standards.append(
                Standard.of(responses, first, sessions.pairs(1), design).shuffled(order)
            )
    if not standards:
        _check_size(max(rare)[0], fewest, level)

    notes = [
        f"{name} has no range: {count} people had it, and it needs {fewest}."
        for count, name in rare
    ]
    notes += [SIMULATED] * (SIMULATED in study.waveforms.notes)
    if set(study.waveforms.notes) - {SIMULATED}:
        notes.append("The notes on reading the recordings can name people, and are not kept here.")
    summary = {
        "subjects": len(first),
        "groups": list(study.groups),
        "level": level,
        "fewest_subjects": fewest,
        "covariates": list(map(asdict, terms)),
        "stimuli": [standard.about() for standard in standards],
        "warnings": [],
        "notes": notes,
    }
    tables = {
        "limits": stacked(p for s in standards for p in _limits(s, terms, level)).dropna(
            subset="lower"
        ),
        "curves": stacked(p for s in standards for p in _curves(s, terms, level)),
    }
    tables["limits"] = tables["limits"].reset_index(drop=True)
    tree = xr.DataTree.from_dict({f"stimulus_{k}": s.arrays() for k, s in enumerate(standards, 1)})
    kept = {name: value for name, value in settings.only.items() if name.casefold() != "subject"}
    made = provenance(asdict(settings) | {"only": kept}, data_sha256[:16])
    return Reference("reference", tables, tree, summary, made, waveforms.inputs)


def _healthy_group(waveforms: Waveforms) -> list[str] | None:
    present = list(waveforms.traces.get("group", pd.Series()).dropna().unique())
    healthy = present if len(present) < 2 else [name for name in present if REFERENCE.match(name)]
    if len(present) > 1 and len(healthy) != 1:
        raise InputError(
            "Say which groups are healthy with --groups (groups= in Python), from "
            f"{listing(present)}."
        )
    return healthy or None


def _check_size(count: int, fewest: int, level: float) -> None:
    if count < fewest:
        raise InputError(
            f"A reference of {count} people is too small for a {100 * level:g}% limit. With these "
            f"covariates it needs {fewest} people who had the same test, and {4 * fewest} is far "
            "better."
        )


def _limits(
    standard: Standard, terms: Sequence[Covariate], level: float
) -> Iterator[tuple[Labels, pd.DataFrame]]:
    grid = grid_of(terms, LIMIT_STEPS)
    design, times = design_of(terms, grid), len(standard.time_ms)
    for repeats, norms in standard.norms.items():
        parts: list[tuple[int, Any, Sequence[str], int]] = [
            (1, norms.traits.one_eye, TRAITS, 0),
            (1, norms.eye, standard.measures, times),
        ]
        if not np.array_equal(norms.traits.two_eyes.sd, norms.traits.one_eye.sd, equal_nan=True):
            parts.insert(0, (2, norms.traits.two_eyes, TRAITS, 0))
        for eyes, ranges, names, start in parts:
            limits = ranges.limits(design, level, intervals=True)
            for k, name in enumerate(names, start):
                labels = standard.labels | {"quantity": name, "eyes": eyes, "repeats": repeats}
                yield labels, grid.assign(**{side: v[:, k] for side, v in limits.items()})


def _curves(
    standard: Standard, terms: Sequence[Covariate], level: float
) -> Iterator[tuple[Labels, dict[str, Any]]]:
    grid, times = grid_of(terms, CURVE_STEPS), len(standard.time_ms)
    ranges = standard.norms[max(standard.norms)].eye
    limits = ranges.limits(design_of(terms, grid), level, intervals=True)
    for k in range(len(grid)):
        values = {f"{side}_uv": v[k, :times] for side, v in limits.items()}
        where = {name: grid[name][k] for name in grid}
        yield standard.labels | where, {"time_ms": standard.time_ms, **values}
