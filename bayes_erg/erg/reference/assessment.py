"""New people, each set against a reference of healthy ones."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import Waveforms, in_words
from bayes_erg.erg.prepare.selection import select, without_gaps
from bayes_erg.erg.reference.covariates import Covariate, design_of, doubts_of
from bayes_erg.erg.reference.matching import matched
from bayes_erg.erg.reference.people import Sessions
from bayes_erg.erg.reference.standard import Standard
from bayes_erg.erg.reference.tables import FOLLOWED, Assessed, by_session
from bayes_erg.erg.reference.verdicts import verdicts
from bayes_erg.erg.reference.verification import verification
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.saving import SUMMARY
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.results.kinds import Assessment
from bayes_erg.results.provenance import provenance
from bayes_erg.results.result import Result
from bayes_erg.results.storage import load
from bayes_erg.results.summaries import stacked

MEASURING = ("protocol", "search_ms", "origin", "flicker_hz")
MOST_PAGES = 500


def assess(
    reference: Result | str | os.PathLike[str],
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    only: Mapping[str, Sequence[object]] | None = None,
    visits: Sequence[str] | None = None,
    verify: bool = False,
    pages: bool = True,
) -> Assessment:
    """Say whether each person's ERG lies outside the healthy range for their age.

    Each gets one verdict over all their tests and eyes, which flags at most the reference's level
    of healthy people. It is not a diagnosis. Stan is not needed.

    Parameters
    ----------
    reference : Reference or path
        What `fit_reference` gave, or the folder in which that was saved.
    waveforms : Waveforms, path or DataFrame
        Recordings of one person or more, with the reference's covariates.
    groups, only, visits
        Which traces to take, as for `compare`. Each visit gets a verdict, and the change from a
        person's first to their last is set against the reference's repeat variation.
    verify : bool
        Whether these are 20 or more of your own healthy people, on whom to check a borrowed
        reference.
    pages : bool
        Whether `write_report` also writes a page for each person, for up to 500 people.

    Returns
    -------
    Assessment
        Its `subjects` has each verdict, or the reason for none; its `centiles` has each measure.

    Examples
    --------
    >>> import bayes_erg
    >>> healthy = bayes_erg.simulate_study({"Healthy": bayes_erg.Cohort(60)}, seed=1)
    >>> ill = bayes_erg.Cohort(1, effect=bayes_erg.bump(-35, 30, 10))  # no b-wave
    >>> patient = bayes_erg.simulate_study({"Patient": ill}, seed=2)
    >>> bayes_erg.assess(bayes_erg.fit_reference(healthy), patient).subjects["outside"].tolist()
    [True]
    """
    inputs = [path / SUMMARY for path in paths_in(reference)]
    reference = reference if isinstance(reference, Result) else load(reference)
    if reference.analysis != "reference":
        raise InputError("That result is not a reference. Make one with `bayes-erg reference`.")
    about, made = reference.summary, reference.provenance
    level, terms = about["level"], [Covariate(**own) for own in about["covariates"]]
    standards = [
        Standard.restored(own, reference.draws[f"stimulus_{k}"].to_dataset())
        for k, own in enumerate(about["stimuli"], 1)
    ]
    measuring = {name: made["settings"][name] for name in MEASURING}
    settings = Settings(groups=groups, only=only or {}, visits=visits, level=level, **measuring)
    given = as_waveforms(waveforms)
    chosen = select(given, settings)
    waveforms = without_gaps(chosen.waveforms, None)
    sessions = Sessions.of(waveforms.traces, chosen.visits, _covariates(waveforms, terms))
    reasons, design = doubts_of(terms, sessions.rows), design_of(terms, sessions.rows)
    responses, unmatched = matched(waveforms, sessions, standards, settings)
    holds = reasons.isna().to_numpy()
    stimuli = [Assessed.of(standards[k], own, holds, design, level) for k, own in responses.items()]

    p_values, dropped = np.full(len(holds), np.nan), set[int]()
    if stimuli:
        p_values, dropped = verdicts([each.scored for each in stimuli], about["fewest_subjects"])
    left_out = unmatched.groupby(sessions.of_trace).first()
    subjects = sessions.rows.assign(
        p_value=p_values,
        outside=pd.array(p_values <= level + 1e-12, "boolean"),
        reason=reasons.fillna(left_out).where(np.isnan(p_values)).astype(str),
    )
    subjects["outside"] = subjects["outside"].mask(np.isnan(p_values))
    tables = {"subjects": subjects}
    if parts := [part for each in stimuli for part in each.centiles()]:
        tables["centiles"] = by_session(stacked(parts), sessions.rows)
    notes = [*waveforms.notes, *_left_out(unmatched, waveforms.traces["subject"])]
    notes += [
        f"Too few of the reference had {in_words(stimuli[k].standard.labels)} with their other "
        "tests, so it has centiles but is not in every verdict."
        for k in sorted(dropped)
    ]
    if len(sessions.pairs(-1)[0]) and stimuli:
        notes += _add_changes(tables, stimuli, sessions, level)
    summary: dict[str, Any] = {
        "subjects": int(subjects["subject"].nunique()),
        "assessed": int(subjects["outside"].count()),
        "outside": int(subjects["outside"].sum()),
        "level": level,
        "reference": {name: about[name] for name in ("subjects", "covariates")},
        "stimuli": [each.standard.labels for each in stimuli],
        "pages": pages and subjects["subject"].nunique() <= MOST_PAGES,
        "warnings": [],
        "notes": notes,
    }
    if pages and not summary["pages"]:
        notes.append(f"Pages are written for up to {MOST_PAGES} people. Choose some with --only.")
    if verify:
        tables["verification"] = verification(subjects, tables.get("centiles", subjects), level)
        summary["verified"] = bool(tables["verification"]["fits"].all())
    tree = xr.DataTree.from_dict({f"stimulus_{k}": s.curves() for k, s in enumerate(stimuli, 1)})
    options = {"groups": groups, "only": settings.only, "visits": visits, "verify": verify}
    made = provenance(options | measuring, given.fingerprint(), reference=made["data_sha256"])
    return Assessment("assessment", tables, tree, summary, made, (*inputs, *given.inputs))


def _covariates(waveforms: Waveforms, terms: Sequence[Covariate]) -> pd.DataFrame:
    """Each trace's, under the reference's names."""
    try:
        shown = (
            waveforms.showing([term.name for term in terms]).traces if terms else waveforms.traces
        )
    except InputError as error:
        raise InputError(
            f"The reference needs {listing(t.name for t in terms)} for each person. {error} Add it "
            "with a subject sheet (--subjects)."
        ) from error
    return pd.DataFrame(
        {t.name: shown[waveforms.covariate_named(t.name)] for t in terms}, shown.index
    )


def _left_out(reasons: pd.Series, subjects: pd.Series) -> list[str]:
    return [
        f"Traces of {listing(own.unique(), 30)} were left out, since {reason}."
        for reason, own in subjects.groupby(reasons)
    ]


def _add_changes(
    tables: dict[str, pd.DataFrame], stimuli: Sequence[Assessed], sessions: Sessions, level: float
) -> list[str]:
    """Add the table of changes and each person's `changed`, and say what they are set against."""
    bases = {each.standard.varies_between for each in stimuli} - {None}
    parts = [part for each in stimuli for part in each.changes(*sessions.pairs(-1))]
    if not (bases and parts):
        return ["No change is judged, for want of repeats in the reference or of tests in common."]
    changes = stacked(parts).dropna(subset="p_value")
    followed = changes[changes["quantity"].isin(FOLLOWED)].groupby("row")["p_value"]
    changed = (followed.min() * followed.size() <= level).astype("boolean")
    tables["subjects"] = tables["subjects"].assign(changed=changed)
    tables["changes"] = by_session(
        changes.assign(exceeds=changes["p_value"] <= level), sessions.rows
    )
    return [
        "Changes are set against the reference's repeats within one session. Recordings on "
        "different days usually vary more, so a change that exceeds these may still be chance."
    ] * ("repeats" in bases)
