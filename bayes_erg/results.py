"""The result of any analysis, and the one way in which it is saved and opened."""

import json
import os
import platform
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.errors import InputError
from bayes_erg.io.sheets import unguard, write_table

FORMAT_VERSION = 1
SUMMARY = "summary.json"
DRAWS = "draws.nc"
LIBRARIES = ("bayes-erg", "cmdstanpy", "arviz", "numpy", "scipy", "pandas", "pygam")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Tables, which are also attributes (`result.curves`), posterior draws and a summary."""

    analysis: str
    tables: Mapping[str, pd.DataFrame]
    draws: xr.DataTree
    summary: Mapping[str, Any]
    provenance: Mapping[str, Any]

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"This result has no {name!r}. Its tables: {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<Result of {self.analysis}, with tables {', '.join(self.tables)}>"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write each table as CSV, the draws as netCDF, and `summary.json`.

        The folder gets all of the result or none of it. Whatever would be overwritten there is
        moved into a subfolder named `replaced-...`.
        """
        with staged(Path(folder)) as stage:
            self.write_files(stage)

    def write_files(self, folder: Path) -> None:
        """Write straight into a folder that is known to be empty."""
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.csv")
        if self.draws.children:
            self.draws.to_netcdf(folder / DRAWS, engine="h5netcdf")
        contents = {
            "format_version": FORMAT_VERSION,
            "analysis": self.analysis,
            **self.summary,
            "provenance": self.provenance,
            "has_draws": bool(self.draws.children),
            "tables": {name: t.dtypes.astype(str).to_dict() for name, t in self.tables.items()},
        }
        text = json.dumps(contents, indent=2, ensure_ascii=False, allow_nan=False)
        (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a saved result. This needs no CmdStan."""
    folder = Path(folder)
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        saved_as = summary.pop("format_version")
        if saved_as > FORMAT_VERSION:
            raise InputError(f"{folder} has format {saved_as}. Upgrade bayes-erg to open it.")
        schemas = summary.pop("tables")
        tables = {name: _read_table(folder / f"{name}.csv", schemas[name]) for name in schemas}
        draws = xr.DataTree()
        if summary.pop("has_draws"):
            draws = xr.load_datatree(folder / DRAWS, engine="h5netcdf")
        analysis, provenance = summary.pop("analysis"), summary.pop("provenance")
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


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a folder that could not be written."""
    existing = _nearest_existing(folder)
    if not existing.is_dir():
        raise InputError(f"{existing} is a file. Choose a folder for the results.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} cannot be written to. Choose another folder for the results.")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """An empty folder whose contents move into `folder` if the block ends without an error."""
    check_destination(folder)
    with TemporaryDirectory(prefix=".bayes-erg-", dir=_nearest_existing(folder)) as scratch:
        stage = Path(scratch, "result")
        stage.mkdir()
        yield stage
        # An interrupt reaches only the main thread, which then waits for the move to finish.
        with ThreadPoolExecutor(1) as mover:
            mover.submit(_move_into, stage, folder).result()


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())


def _move_into(stage: Path, folder: Path) -> None:
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        stage.rename(folder)
        return
    # The summary marks a whole result, so it is the first to go and the last to come.
    new = sorted((path.name for path in stage.iterdir()), key=lambda name: name == SUMMARY)
    old = [
        name
        for name in {**dict.fromkeys(new[::-1]), **dict.fromkeys(_files_of_result(folder))}
        if (folder / name).exists()
    ]
    if old:
        aside = mkdtemp(prefix=f"replaced-{datetime.now():%Y%m%d-%H%M%S}-", dir=folder)
        for name in old:
            shutil.move(folder / name, aside)
    for name in new:
        (stage / name).rename(folder / name)


def _files_of_result(folder: Path) -> list[str]:
    """The files of a result saved here before, which must not be left beside a newer one."""
    try:
        tables = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))["tables"]
        return [DRAWS, "report.html", "figures", *(f"{Path(name).name}.csv" for name in tables)]
    except (OSError, KeyError, TypeError, ValueError):
        return []


def _read_table(path: Path, dtypes: dict[str, str]) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        header=0,
        names=list(dtypes),
        dtype=dtypes,
        keep_default_na=False,
        na_values=[""],
    )
    for name in table.select_dtypes("str"):
        table[name] = (
            table[name]
            .map({text: unguard(text) for text in table[name].dropna().unique()})
            .astype("str")
        )
    return table
