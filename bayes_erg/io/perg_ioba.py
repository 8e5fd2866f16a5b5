"""The PERG-IOBA data set (Fernández and others, PhysioNet, 2024), as it is published."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from bayes_erg.errors import InputError
from bayes_erg.io.labels import clean_traces
from bayes_erg.io.sheets import Sheet, read_sheets
from bayes_erg.waveforms import Array, Waveforms

INDEX = "participants_info.csv"
INDEX_COLUMNS = {"id_record", "date", "age_years", "sex", "diagnosis1", "rep_record"}


def perg_ioba_folder(path: Path) -> Path | None:
    """The folder of records, if `path` is it or the download that holds it."""
    return next((folder for folder in (path, path / "csv") if (folder / INDEX).is_file()), None)


def read_perg_ioba(folder: Path) -> Waveforms:
    """Each person's first visit, grouped by their first diagnosis."""
    index = _table(folder / INDEX, INDEX_COLUMNS)
    records = _first_visits(index)
    rows, times, amplitudes = [], [], []
    for record in records.itertuples():
        sheet = _table(folder / f"{record.id_record}.csv", {"time_1", "re_1", "le_1"})
        for repeat in [name[5:] for name in sheet.cells if name.startswith("time_")]:
            time_ms = _elapsed_ms(sheet, f"time_{repeat}")
            for eye in ("re", "le"):
                if f"{eye}_{repeat}" not in sheet.cells:
                    raise sheet.error(f"the column {eye.upper()}_{repeat} is missing.")
                times.append(time_ms)
                amplitudes.append(sheet.numbers(f"{eye}_{repeat}"))
                person = (record.id_record, record.diagnosis1, record.age_years, record.sex)
                rows.append((*person, "pattern", eye, repeat))
    columns = ["subject", "group", "age_years", "sex", "test", "eye", "repeat"]
    traces = clean_traces(Sheet(index.name, pd.DataFrame(rows, columns=columns)))
    note = (
        "PERG-IOBA (Fernández, Cuadrado Asensio, Larriba, Rueda and Coco-Martín, PhysioNet 2024, "
        "ODC-By). Each person counts once, at their first visit: "
        f"{len(index.cells) - len(records)} later visits were left out."
    )
    return Waveforms(traces, tuple(times), tuple(amplitudes), (note,))


def _table(path: Path, columns: set[str]) -> Sheet:
    table = next((sheet.under_header(columns.issubset) for sheet in read_sheets(path)), None)
    if table is None or table.cells.empty:
        raise InputError(f"{path} needs the columns {', '.join(sorted(columns))}, and rows.")
    return table


def _first_visits(index: Sheet) -> pd.DataFrame:
    """One record a person: `rep_record` lists the other visits of the same person."""
    # A spreadsheet saves 0007 as 7.
    records = index.cells.assign(id_record=index.cells["id_record"].str.strip().str.zfill(4))
    people = DisjointSet(records["id_record"])
    for record, others in zip(records["id_record"], records["rep_record"], strict=True):
        for other in re.findall(r"\d+", others):
            people.add(other.zfill(4))
            people.merge(record, other.zfill(4))
    records["date"] = _clock(index, "date")
    records["person"] = [people[record] for record in records["id_record"]]
    return records.sort_values(["date", "id_record"]).drop_duplicates("person").sort_index()


def _clock(sheet: Sheet, column: str) -> pd.Series:
    stamps = pd.to_datetime(sheet.cells[column].str.strip(), format="ISO8601", errors="coerce")
    if stamps.isna().any():
        row = stamps.isna().idxmax()
        problem = f"{column} is not written year first, as it is published. Use the original file."
        raise sheet.error(problem, row)
    return stamps


def _elapsed_ms(sheet: Sheet, column: str) -> Array:
    stamps = _clock(sheet, column).to_numpy()
    return (stamps - stamps[0]) / np.timedelta64(1, "ms")
