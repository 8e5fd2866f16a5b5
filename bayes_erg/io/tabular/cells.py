"""Cells as names, text and numbers."""

import re
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."})
NO_NUMBER = MISSING | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = r"['=+\-@\t\r]"
GUARD = re.compile(f"^'(?={FORMULA_START})")

DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
DECIMAL_COMMA = re.compile(r"[-+]?(\d+,\d*|,\d+)([eE][-+]?\d+)?")
EITHER_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Thousands, marked in a way that cannot be taken for decimals.
COMMA_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,})")
POINT_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,})")
SPACED_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?")

type Column = pd.Series | np.ndarray


@lru_cache(maxsize=4096, typed=True)
def key_of(name: Any) -> str:
    """A name without its case and punctuation: "Time (ms)" is `time_ms`."""
    folded = normalize("NFKC", str(name)).casefold().replace("μ", "u")
    return re.sub(r"[\W_]+", "_", folded).strip("_")


def text_of(cell: object) -> str:
    """One cell as trimmed text."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return unguard(" ".join(normalize("NFC", text).split()))


def parse_text(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """A column's different texts, with "" for blanks, and which of them each cell holds."""
    if isinstance(column, pd.Series) and isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(np.asarray(column))
    merged, texts = pd.factorize(np.array([*map(text_of, values), ""], dtype=object))
    return texts, merged.astype(np.int32)[codes]


def parse_numbers(column: Column) -> tuple[Array, np.ndarray]:
    """A column's numbers (NaN where missing), and a mask of the cells that are neither."""
    try:
        cells = np.asarray(column)
        if cells.dtype == object:  # most cells under a device's longest trace are blank
            values, filled = np.full(len(cells), np.nan), cells != ""
            values[filled] = cells[filled]
        else:
            values = np.asarray(cells, dtype=float)
        return values, np.isinf(values)
    except (ValueError, TypeError):
        texts, codes = parse_text(column)
    plain = _with_decimal_points([normalize("NFKC", text).replace("−", "-") for text in texts])
    values = np.array(list(map(_float, plain)))
    missing = np.array([text.casefold() in NO_NUMBER for text in plain])
    return values[codes], (np.isnan(values) & ~missing)[codes]


def _with_decimal_points(texts: list[str]) -> list[str]:
    """A comma is a decimal mark unless the column also uses points, or all could be thousands."""
    texts = [re.sub("[ '’]", "", t) if SPACED_GROUPS.fullmatch(t) else t for t in texts]
    if any(map(COMMA_GROUPS.fullmatch, texts)):
        grouped = [COMMA_GROUPS.fullmatch(t) or EITHER_COMMA.fullmatch(t) for t in texts]
        return [t.replace(",", "") if is_so else t for t, is_so in zip(texts, grouped, strict=True)]
    commas = list(filter(DECIMAL_COMMA.fullmatch, texts))
    if any(map(POINT_GROUPS.fullmatch, texts)) and any("," in text for text in texts):
        texts = [re.sub(r"(?<=\d)\.(?=\d{3}(\D|$))", "", text) for text in texts]
    elif all(map(EITHER_COMMA.fullmatch, commas)):
        return texts
    if any(map(DECIMAL_POINT.fullmatch, texts)):
        return texts
    return [text.replace(",", ".") for text in texts]


def _float(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        return np.nan
    return value if abs(value) < np.inf else np.nan


def number_in(cell: object) -> float:
    """One heading or setting as a number, with either decimal mark; NaN if it is not one."""
    return _float(str(cell).replace(",", ".").replace("−", "-"))


def not_a_number(cell: object, column: object) -> str:
    """What to say of a cell that `parse_numbers` could not read."""
    return (
        f"{str(cell)!r} in column {column!r} is not a finite number, or its comma could mean "
        "either decimals or thousands. Write it like 1234.5."
    )


def unguard(text: str) -> str:
    """Undo what `write_table` does to text that looks like a formula."""
    return GUARD.sub("", text)
