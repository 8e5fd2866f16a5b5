"""Open a saved result, of any format that has been released."""

import csv
import io
import json
import os
from pathlib import Path

import pandas as pd
import xarray as xr

from bayes_erg.core.errors import InputError
from bayes_erg.io.saving import DRAWS, SUMMARY
from bayes_erg.io.tabular.cells import unguard
from bayes_erg.results.kinds import KINDS
from bayes_erg.results.result import FORMAT_VERSION, Result


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a saved result. This needs no CmdStan.

    Parameters
    ----------
    folder : path
        Where `Result.save`, `write_report` or a command wrote it.

    Returns
    -------
    Result
        Of the kind that its analysis gives.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.describe(bayes_erg.simulate_study(seed=1)).save("out/described")
    >>> bayes_erg.load("out/described").summary["groups"]
    {'Control': 38, 'ADHD': 25}
    """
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
            for node in draws.leaves:  # format 1 did not always number them, and ArviZ needs it
                for name in {"chain", "draw"} & set(node.dims) - set(node.coords):
                    node.coords[name] = range(node.sizes[name])
        analysis, provenance = summary.pop("analysis"), summary.pop("provenance")
        if not os.path.samestat(opened, (folder / SUMMARY).stat()):
            raise ValueError("another was saved there while it was read")
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder} does not hold a whole saved result ({error}).") from error
    return KINDS.get(analysis, Result)(analysis, tables, draws, summary, provenance)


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
