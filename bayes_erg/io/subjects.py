"""The subject sheet, which gives recordings their groups and covariates."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayes_erg.errors import InputError, listing
from bayes_erg.io.labels import ALIASES, clean_traces, with_standard_names
from bayes_erg.io.sheets import Sheet, read_sheets, sheet_of_frame
from bayes_erg.waveforms import Waveforms


def join_subjects(waveforms: Waveforms, source: str | os.PathLike[str] | pd.DataFrame) -> Waveforms:
    """Add the sheet's columns to each trace. It may have a row for each eye or visit."""
    sheet = with_standard_names(_table(source))
    if "subject" not in sheet.cells or sheet.cells.empty:
        raise sheet.error("a subject sheet needs a column named subject, and rows.")
    table, traces = clean_traces(sheet).drop_duplicates(), waveforms.traces
    table["subject"] = table["subject"].map(spellings(table["subject"], traces["subject"]))
    keys = [name for name in ("subject", "eye", "visit") if name in table and name in traces]
    if (twice := table.duplicated(keys)).any():
        raise sheet.error(
            f"{listing(table['subject'][twice].unique())} has rows that disagree. Keep one."
        )
    joined = traces[keys].merge(table, how="left", on=keys, indicator="_found")
    unused = table["subject"][~table["subject"].isin(traces["subject"])].unique()
    if (absent := joined.pop("_found") != "both").any():
        spare = f" It has rows with no recording for {listing(unused, 20)}." if len(unused) else ""
        names = listing(traces["subject"][absent].unique(), 20)
        raise sheet.error(
            f"there is no row for the recordings of {names}. Add one, or remove them.{spare}"
        )
    if "group" in traces and "group" in joined:
        ours, theirs = (side["group"].str.casefold() for side in (traces, joined))
        if (clash := (ours != theirs) & ours.notna() & theirs.notna()).any():
            subjects = listing(traces["subject"][clash].unique())
            raise sheet.error(
                f"the group of {subjects} is not the one in their recordings. Correct one."
            )
    merged = {name: joined[name].where(joined[name].notna(), traces.get(name)) for name in joined}
    notes = (
        (f"The subject sheet has no recording for {listing(unused, 100)}.",) if len(unused) else ()
    )
    return replace(waveforms, traces=traces.assign(**merged), notes=waveforms.notes + notes)


def _is_header(keys: Collection[str]) -> bool:
    return "subject" in {ALIASES.get(key, key) for key in keys} and sum(map(bool, keys)) > 1


def _table(source: str | os.PathLike[str] | pd.DataFrame) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return sheet_of_frame(source, "The subject sheet")
    tables = [t for sheet in read_sheets(Path(source)) if (t := sheet.under_header(_is_header))]
    if len(tables) != 1:
        raise InputError(
            f"{source} needs one table with a subject column and others such as group; it has "
            f"{len(tables)}."
        )
    return tables[0]


def spellings(listed: pd.Series, recorded: pd.Series) -> dict[str, str]:
    """The recordings' spelling of each listed subject: a spreadsheet turns 007 into 7."""

    def loosely(name: str) -> str:
        return name.lstrip("0") if name.isdigit() else name.casefold()

    exact = set(listed) & set(recorded)
    others = pd.Series(sorted(set(recorded) - exact), dtype=str)
    others.index = others.map(loosely)
    unique = others[~others.index.duplicated(keep=False)]
    return {name: name if name in exact else unique.get(loosely(name), name) for name in listed}
