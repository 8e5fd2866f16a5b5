"""Cells as names, text and numbers; and tables written so that text stays text."""

import re
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayes_erg.waveforms import Array

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."})
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = r"['=+\-@\t\r]"


def key_of(name: object) -> str:
    """A name without its case and punctuation: "Time (ms)" is `time_ms`."""
    return re.sub(r"[\W_]+", "_", normalize("NFKC", str(name)).casefold().replace("μ", "u")).strip(
        "_"
    )


def parse_text(column: pd.Series) -> pd.Categorical:
    """A column as trimmed text, with "" for blanks."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(np.asarray(column))
    text = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    trimmed = [unguard(" ".join(normalize("NFC", value).split())) for value in text]
    merged, names = pd.factorize(np.array([*trimmed, ""], dtype=object))
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], names, validate=False)


def parse_numbers(column: pd.Series) -> tuple[Array, np.ndarray]:
    """A column's numbers (NaN where missing), and a mask of the cells that are neither."""
    try:
        values = np.asarray(column.to_numpy(), dtype=float)
        return values, np.isinf(values)
    except (ValueError, TypeError):
        labels = parse_text(column)
    text = pd.Series(labels.categories, dtype=str).str.normalize("NFKC").str.replace("−", "-")
    commas = text[text.str.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?")]
    # A comma is a decimal mark unless the column also uses points, or all could be thousands.
    thousands = commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all()
    if not (thousands or text.str.fullmatch(r"[-+]?\d*\.\d+").any()):
        text[commas.index] = commas.str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").to_numpy(float)
    unreadable = ~np.isfinite(values) & ~text.str.casefold().isin(MISSING).to_numpy()
    return values[labels.codes], unreadable[labels.codes]


def number_in(cell: object) -> float:
    """One heading or setting as a number, with either decimal mark; NaN if it is not one."""
    try:
        value = float(str(cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan


def unguard(text: str) -> str:
    """Undo what `write_table` does to text that looks like a formula."""
    return re.sub(f"^'(?={FORMULA_START})", "", text)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which no text can run as a spreadsheet formula."""

    def guard(text: object) -> object:
        return f"'{text}" if isinstance(text, str) and re.match(FORMULA_START, text) else text

    guarded = {
        name: table[name].astype("category").map(guard, na_action="ignore")
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    table.assign(**guarded).rename(columns=guard).to_csv(path, index=False)
