"""The result of any analysis, and the one way in which it is saved and opened."""

import csv
import io
import json
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.errors import InputError
from bayes_erg.io.saving import DRAWS, SUMMARY, staged
from bayes_erg.io.tabular.cells import unguard
from bayes_erg.io.tabular.writing import write_table

FORMAT_VERSION = 2
LIBRARIES = ("bayes-erg", "cmdstanpy", "arviz", "numpy", "scipy", "pandas", "pygam")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Tables, which are also attributes (`result.curves`), posterior draws and a summary.

    `inputs` are the files that it was made from, which saving it will not displace. They are not
    saved, since a path can hold a name.
    """

    analysis: str
    tables: Mapping[str, pd.DataFrame]
    draws: xr.DataTree
    summary: Mapping[str, Any]
    provenance: Mapping[str, Any]
    inputs: tuple[Path, ...] = ()

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"This result has no {name!r}. Its tables: {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<Result of {self.analysis}, with tables {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        """For Jupyter: the summary's plain values and its caveats, then each table, folded."""
        plain = {k: v for k, v in self.summary.items() if isinstance(v, str | int | float)}
        caveats = [*self.summary.get("warnings", ()), *self.summary.get("notes", ())]
        parts = [f"<b>Result of {escape(self.analysis)}</b>"]
        parts += [
            pd.DataFrame([plain]).to_html(index=False),
            *(f"<p>{escape(c)}</p>" for c in caveats),
        ]
        for name, table in self.tables.items():
            rows = table.to_html(index=False, max_rows=12)
            parts.append(
                f"<details><summary>{escape(name)} ({len(table)} rows)</summary>{rows}</details>"
            )
        return "".join(parts)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write each table as CSV, the draws as netCDF, and `summary.json`.

        The folder gets all of the result or none of it. Whatever would be overwritten there is
        moved into a subfolder named `replaced-...`.
        """
        with staged(Path(folder), self.inputs) as stage:
            self.write_files(stage)

    def write_files(self, folder: Path) -> None:
        """Write straight into a folder that is known to be empty."""
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.csv")
        if self.draws.children:
            # HDF5 crashes if the disk fills while it writes, so it writes to memory.
            (folder / DRAWS).write_bytes(self.draws.to_netcdf(engine="h5netcdf"))
        contents = {
            "format_version": FORMAT_VERSION,
            "analysis": self.analysis,
            **self.summary,
            "provenance": self.provenance,
            "has_draws": bool(self.draws.children),
            "tables": {name: t.dtypes.astype(str).to_dict() for name, t in self.tables.items()},
            "table_rows": {name: len(table) for name, table in self.tables.items()},
        }
        text = json.dumps(contents, indent=2, ensure_ascii=False, allow_nan=False)
        (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a saved result. This needs no CmdStan."""
    folder = Path(folder)
    try:
        opened = (folder / SUMMARY).stat()
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        saved_as = summary.pop("format_version")
        if saved_as > FORMAT_VERSION:
            raise InputError(f"{folder} has format {saved_as}. Upgrade bayes-erg to open it.")
        schemas, rows = summary.pop("tables"), summary.pop("table_rows", {})
        tables = {n: _read_table(folder / f"{n}.csv", schemas[n], rows.get(n)) for n in schemas}
        draws = xr.DataTree()
        if summary.pop("has_draws"):
            draws = xr.load_datatree(folder / DRAWS, engine="h5netcdf")
        analysis, provenance = summary.pop("analysis"), summary.pop("provenance")
        if not os.path.samestat(opened, (folder / SUMMARY).stat()):
            raise ValueError("another was saved there while it was read")
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder} does not hold a whole saved result ({error}).") from error
    return Result(analysis, tables, draws, summary, provenance)


def provenance(**facts: Any) -> dict[str, Any]:
    """When a result was made and with what, and any other facts needed to make it again."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    plain = json.loads(json.dumps(facts, default=lambda value: np.asarray(value).tolist()))
    return {"created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", "versions": versions, **plain}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table as plain values for a summary."""
    return json.loads(table.to_json(orient="records"))


def _read_table(path: Path, dtypes: dict[str, str], rows: int | None) -> pd.DataFrame:
    """A table, if it is whole and its columns are as they were saved. Format 1 has no `rows`."""
    content = path.read_bytes()
    header = next(csv.reader(io.StringIO(content[:100_000].decode("utf-8-sig", "ignore"))), [])
    if list(map(unguard, header)) != list(dtypes):
        raise ValueError(f"the columns of {path.name} are not those saved, in their order")
    if not content.endswith(b"\n"):
        raise ValueError(f"{path.name} is cut short")
    table = pd.read_csv(
        io.BytesIO(content),
        header=0,
        names=list(dtypes),
        dtype=dtypes,
        keep_default_na=False,
        na_values=[""],
    )
    if rows not in (None, len(table)):
        raise ValueError(f"{path.name} has {len(table)} rows, and was saved with {rows}")
    for name in table.select_dtypes("str"):
        plain = {text: unguard(text) for text in table[name].dropna().unique()}
        table[name] = table[name].map(plain).astype("str")
    return table
