"""Labels and covariates as people spell them."""

import re

import numpy as np
import pandas as pd

from bayes_erg.io.sheets import MISSING, Sheet, key_of, parse_numbers, parse_text
from bayes_erg.waveforms import LABELS

ALIASES = {
    **dict.fromkeys(["subject_id", "participant", "participant_id", "patient", "id"], "subject"),
    **dict.fromkeys(["patient_id", "animal", "animal_id"], "subject"),
    "replicate": "repeat",
    "flash_strength": "flash",
}
EYES = {
    **dict.fromkeys(["right", "righteye", "right_eye", "r", "re", "od"], "right"),
    **dict.fromkeys(["left", "lefteye", "left_eye", "l", "le", "os"], "left"),
    "": "",
}
SEXES = {"m": "male", "male": "male", "f": "female", "female": "female"}
BIRTH = re.compile(r"(^|_)(dob|d_o_b|born|birth$|birth_?(date|day|year))|of_?birth")
DATE = re.compile(r"\b\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{1,2}[- ][A-Za-z]{3,9}[- ,]+\d{2,4}\b")


def with_standard_names(sheet: Sheet) -> Sheet:
    """Rename columns such as `participant` to the label that they mean, if it is absent."""
    cells = sheet.cells
    for alias, label in ALIASES.items():
        if label not in cells:
            cells = cells.rename(columns={alias: label})
    return Sheet(sheet.name, cells)


def clean_traces(sheet: Sheet) -> pd.DataFrame:
    """Typed labels and covariates from a sheet with a row a trace, without any dates."""
    columns = {name: _label(sheet, name) for name in LABELS if name in sheet.cells}
    for name in sheet.cells.columns.difference(LABELS, sort=False):
        text = pd.Series(parse_text(sheet.cells[name]), dtype=str)
        # Any date could be a birth date, and no analysis has a use for one.
        if not (BIRTH.search(name) or any(map(DATE.search, text.unique()))):
            columns[name] = _covariate(text, is_sex=name in ("sex", "gender"))
    filled = {name: column for name, column in columns.items() if column.notna().any()}
    return pd.DataFrame(filled, index=range(len(sheet.cells)))


def _label(sheet: Sheet, name: str) -> pd.Series:
    text = pd.Series(parse_text(sheet.cells[name]), dtype=str)
    if name == "eye":
        eyes = text.map(key_of).map(EYES)
        if eyes.isna().any():
            first = int(eyes.isna().argmax())
            problem = f"the eye {text[first]!r} is unknown. Use right or left, OD or OS, RE or LE."
            raise sheet.error(problem, sheet.cells.index[first])
        text = eyes
    if name == "flash":
        values, unreadable = parse_numbers(text)
        if not unreadable.any():
            return pd.Series(values)
    return _one_spelling(text).replace("", np.nan)


def _covariate(text: pd.Series, *, is_sex: bool) -> pd.Series:
    values, unreadable = parse_numbers(text)
    if not unreadable.any():
        return pd.Series(values)
    folded = text.str.casefold()
    text = folded.map(SEXES).fillna(text) if is_sex else text
    # "None" is a real answer to a question such as which medication.
    return _one_spelling(text).mask(folded.isin(MISSING - {"none"}))


def _one_spelling(text: pd.Series) -> pd.Series:
    """Ignore letter case, except in genotypes: Rd1/rd1 is not rd1/rd1."""
    return text.groupby(text.where(text.str.contains("/"), text.str.casefold())).transform("first")
