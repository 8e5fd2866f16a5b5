"""The result of any analysis, and the one way in which it is saved."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bayes_erg.io.saving import DRAWS, SUMMARY, staged
from bayes_erg.io.tabular.writing import write_table

FORMAT_VERSION = 2
CURVES = ("posterior", "observed_data", "predictions")  # the groups of draws that compress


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
            (folder / DRAWS).write_bytes(
                self.draws.to_netcdf(engine="h5netcdf", encoding=_compression(self.draws))
            )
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


def _compression(tree: xr.DataTree) -> dict[str, Any]:
    """For each large array. Draws at neighbouring times are alike, so a chunk holds those."""

    def chunk(array: xr.DataArray) -> tuple[int, ...]:
        cells = [n if dim in ("chain", "draw") else 1 for dim, n in array.sizes.items()]
        return (array.shape[0], *cells[1:-1], min(array.shape[-1], 64))

    return {
        node.path: {
            name: {"zlib": True, "complevel": 4, "shuffle": True, "chunksizes": chunk(array)}
            for name, array in node.data_vars.items()
            if array.size > 50_000 and array.ndim > 2 and node.name in CURVES
        }
        for node in tree.leaves
    }
