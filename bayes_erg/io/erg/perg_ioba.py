"""The PERG-IOBA data set (Fernández and others, PhysioNet, 2024), as it is published."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from bayes_erg.io.erg.trace import Trace
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import read_table

INDEX = "participants_info.csv"
INDEX_COLUMNS = ("id_record", "date", "age_years", "sex", "diagnosis1", "rep_record")


def perg_ioba_folder(path: Path) -> Path | None:
    """The folder of records, if `path` is it or the download that holds it."""
    return next((folder for folder in (path, path / "csv") if (folder / INDEX).is_file()), None)


def read_perg_ioba(folder: Path) -> dict[Path, list[Trace]]:
    """The traces of each person's first visit, by file, grouped by their first diagnosis."""
    index = read_table(folder / INDEX, INDEX_COLUMNS)
    records = _first_visits(index)
    note = (
        "PERG-IOBA (Fernández, Cuadrado Asensio, Larriba, Rueda and Coco-Martín, PhysioNet 2024, "
        "ODC-By). Each person counts once, at their first visit: "
        f"{len(index.cells) - len(records)} later visits were left out."
    )
    files: dict[Path, list[Trace]] = {}
    for record in records.to_dict("records"):
        path = folder / f"{record['id_record']}.csv"
        table = read_table(path, ("time_1", "re_1", "le_1"))
        person = {"subject": record["id_record"], "group": record["diagnosis1"], "test": "pattern"}
        person |= {name: record[name] for name in ("age_years", "sex")}
        for repeat in [name[5:] for name in table.cells if name.startswith("time_")]:
            stamps = _clock(table, f"time_{repeat}")
            time_ms = (stamps - stamps[0]) / np.timedelta64(1, "ms")
            for eye in ("re", "le"):
                if f"{eye}_{repeat}" not in table.cells:
                    raise table.error(f"the column {eye.upper()}_{repeat} is missing.")
                labels = person | {"eye": eye, "repeat": repeat}
                labels["acuity_logmar"] = record.get(f"va_{eye}_logmar", "")
                trace = Trace(time_ms, table.numbers(f"{eye}_{repeat}"), labels, note=note)
                files.setdefault(path, []).append(trace)
    return files


def _first_visits(index: Table) -> pd.DataFrame:
    """One record a person: `rep_record` lists the other visits of the same person."""
    # A spreadsheet saves 0007 as 7.
    records = index.cells.assign(id_record=index.names("id_record").str.zfill(4))
    people = DisjointSet(records["id_record"])
    for record, others in zip(records["id_record"], records["rep_record"], strict=True):
        for other in re.findall(r"\d+", str(others)):
            people.add(other.zfill(4))
            people.merge(record, other.zfill(4))
    records["date"] = _clock(index, "date")
    records["person"] = [people[record] for record in records["id_record"]]
    return records.sort_values(["date", "id_record"]).drop_duplicates("person").sort_index()


def _clock(table: Table, column: str) -> np.ndarray:
    stamps = pd.to_datetime(table.cells[column].to_numpy(), format="ISO8601", errors="coerce")
    if stamps.isna().any():
        problem = f"{column} is not written year first, as it is published. Use the original file."
        raise table.error(problem, table.cells.index[stamps.isna().argmax()])
    return stamps.to_numpy()
