"""What the report of an assessment, and each person's page, say and show."""

import base64
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.waveforms import in_words, split_by
from bayes_erg.drawing.style import to_svg
from bayes_erg.erg.prepare.grids import STIMULUS
from bayes_erg.models.reference.traits import TRAITS
from bayes_erg.report.assessment.figures import overview, person
from bayes_erg.report.render import Figures, p_text, template
from bayes_erg.results.result import Result

MOST_ROWS = 22  # in all of a person's tables, so that the page fits one sheet


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {"overview": overview} if result.summary["assessed"] else {}


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    first = result.subjects.sort_values("p_value", kind="stable").drop_duplicates("subject")
    files = _files(result) if result.summary["pages"] else {}
    return {"links": [(name, files[name]) for name in first["subject"] if name in files]}


def headline(result: Result) -> str:
    """The result in a sentence or two."""
    summary, rows = result.summary, result.subjects
    if "verified" in summary:
        count = "{outside:.0f} of {people:.0f}".format(**result.verification.iloc[0])
        fits = "fits" if summary["verified"] else "does not fit"
        return f"The reference {fits} these healthy people, of whom it flags {count}."
    if len(rows) == 1:
        return _verdict(rows.iloc[0])
    what = "people" if len(rows) == summary["subjects"] else "visits"
    lacking = len(rows) - summary["assessed"]
    return (
        f"Outside the reference: {summary['outside']} of {summary['assessed']} {what}. If all were "
        f"healthy, about {summary['level'] * summary['assessed']:.1f} would be."
        + f" {lacking} more have no verdict."
        * bool(lacking)
    )


def pages(result: Result) -> dict[str, Callable[[], bytes]]:
    """Each person's file name and page."""
    if not result.summary["pages"]:
        return {}
    page, files = template("assessment", "person.html"), _files(result)
    centiles, changes = (
        dict(list(result.tables[name].groupby("subject"))) if name in result.tables else {}
        for name in ("centiles", "changes")
    )
    nodes = result.draws.children.values()
    recorded = {
        row
        for node in nodes
        for row in np.nonzero(node["amplitude_uv"].notnull().any("time_ms").to_numpy())[0]
    }

    def render(subject: Any, rows: pd.DataFrame) -> bytes:
        last, own = rows.iloc[-1], centiles.get(subject)
        if own is not None and "visit" in own:
            own = own[own["visit"] == last["visit"]]
        is_drawn = not recorded.isdisjoint(rows.index)
        return page.render(
            summary=result.summary,
            provenance=result.provenance,
            person=last,
            about=last.drop(
                ["subject", "p_value", "outside", "reason", "changed"], errors="ignore"
            ),
            verdict=_verdict(last),
            since=rows["visit"].iloc[0] if len(rows) > 1 else None,
            changed=None if pd.isna(last.get("changed")) else bool(last["changed"]),
            picture=base64.b64encode(to_svg(person(result, list(rows.index)))).decode()
            if is_drawn
            else None,
            **_tables(own, changes.get(subject)),
        ).encode()

    people = result.subjects.groupby("subject", sort=False)
    return {files[str(subject)]: partial(render, subject, rows) for subject, rows in people}


def _files(result: Result) -> dict[str, str]:
    """A safe name for each subject's page. The number keeps apart names that become alike."""
    return {
        name: f"people/{k}-{re.sub(r'[^A-Za-z0-9-]+', '_', name)[:40]}.html"
        for k, name in enumerate(result.subjects["subject"].unique(), 1)
    }


def _verdict(row: pd.Series) -> str:
    if pd.isna(row["outside"]):
        return f"No verdict, since {row['reason']}."
    place = "Outside" if row["outside"] else "Within"
    return f"{place} the reference ({p_text(row['p_value'])})."


def _tables(centiles: pd.DataFrame | None, changes: pd.DataFrame | None) -> dict[str, Any]:
    """The traits of each stimulus; and as many measures and changes as fit, most unusual first."""
    if centiles is None or centiles.empty:
        return {"traits": [], "measures": [], "changes": [], "more": 0}
    centiles = centiles.assign(
        stimulus=[
            in_words(row) for row in centiles.filter(STIMULUS).assign(all=0).to_dict("records")
        ],
        is_outside=~centiles["value"].between(centiles["lower"], centiles["upper"])
        & centiles["lower"].notna(),
    )
    is_trait = centiles["quantity"].isin(TRAITS)
    traits = [
        (own["stimulus"], [rows.set_index("quantity").T.get(name) for name in TRAITS])
        for own, rows in split_by(centiles[is_trait], ["stimulus"])
    ]
    traits, unlisted = traits[: MOST_ROWS - 6], len(traits[MOST_ROWS - 6 :]) * len(TRAITS)
    moved = []
    if changes is not None:
        exceeding = changes[changes["exceeds"]].nsmallest(
            min(5, MOST_ROWS - len(traits) - 3), "p_value"
        )
        moved = [
            row | {"stimulus": in_words({n: row.get(n) for n in STIMULUS})}
            for row in exceeding.to_dict("records")
        ]
    measures = centiles[~is_trait].dropna(subset="score")
    kept = measures["score"].abs().nlargest(MOST_ROWS - len(traits) - len(moved)).index
    shown = measures.loc[kept.sort_values()].to_dict("records")
    return {
        "traits": traits,
        "measures": shown,
        "changes": moved,
        "more": len(measures) - len(shown) + unlisted,
    }
