"""Tables written so that text stays text, and so that we know our own when we meet them."""

import re
from pathlib import Path

import pandas as pd

from bayes_erg.io.tabular.cells import FORMULA_START

# No other program quotes just this one heading, and no reader of CSV minds that we do.
SIGNATURE = ',time_ms,"amplitude_uv"'


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which no text can run as a spreadsheet formula."""

    def guard(text: object) -> object:
        return f"'{text}" if isinstance(text, str) and re.match(FORMULA_START, text) else text

    guarded = {
        name: table[name].astype("category").map(guard, na_action="ignore")
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    table = table.assign(**guarded).rename(columns=guard)
    header = table[:0].to_csv(index=False, lineterminator="\n")
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header.replace(SIGNATURE.replace('"', ""), SIGNATURE))
        table.to_csv(file, index=False, header=False, lineterminator="\n")


def is_converted(path: Path) -> bool:
    """Whether a file is a tidy table that `convert` wrote."""
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.readline(1000)
