"""Labels and covariates as people spell them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from dateutil.parser import parse as parse_date

from bayes_erg.io.cells import MISSING, key_of, parse_numbers, parse_text
from bayes_erg.io.sheets import Sheet
from bayes_erg.waveforms import LABELS

ALIASES = {
    **dict.fromkeys(["subject_id", "participant", "participant_id", "patient", "id"], "subject"),
    **dict.fromkeys(["patient_id", "animal", "animal_id"], "subject"),
    **dict.fromkeys(["patientid", "subjectid", "mouse", "mouse_id"], "subject"),
    "replicate": "repeat",
    "flash_strength": "flash",
}
EYES = {
    **dict.fromkeys(["right", "righteye", "right_eye", "r", "re", "od"], "right"),
    **dict.fromkeys(["left", "lefteye", "left_eye", "l", "le", "os"], "left"),
    "": "",
}
SEXES = {"m": "male", "male": "male", "f": "female", "female": "female"}
SUMMARY = re.compile(r"(grand_|group_)?(mean|average|avg|median|total|sum|sd|stdev|std|sem)")
REFERENCE = re.compile(r"control|ctrl|normal|healthy|wt|wild|placebo|vehicle|before|pre|base", re.I)
BIRTH = re.compile(r"(^|_)(dob|d_o_b|born|birth$|birth_?(date|day|year))|of_?birth")
DATE = re.compile(r"\b\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{1,2}[- ][A-Za-z]{3,9}[- ,]+\d{2,4}\b")


def with_standard_names(sheet: Sheet) -> Sheet:
    """Rename columns such as `participant` to the label that they mean, if it is absent."""
    cells = sheet.cells
    for alias, label in ALIASES.items():
        if label not in cells:
            cells = cells.rename(columns={alias: label})
    return replace(sheet, cells=cells)


def clean_traces(sheet: Sheet) -> pd.DataFrame:
    """Typed labels and covariates from a sheet with a row a trace, without any dates."""
    columns = {name: _label(sheet, name) for name in LABELS if name in sheet.cells}
    if (blank := columns["subject"].isna()).any():
        raise sheet.error("'subject' is blank. Fill it in.", sheet.cells.index[blank.argmax()])
    for name in sheet.cells.columns.difference(LABELS, sort=False):
        text = pd.Series(parse_text(sheet.cells[name]), dtype=str)
        # Any date could be a birth date, and no analysis has a use for one.
        if not (BIRTH.search(name) or any(map(DATE.search, text.unique()))):
            columns[name] = _covariate(text, is_sex=name in ("sex", "gender"))
    filled = {name: column for name, column in columns.items() if column.notna().any()}
    return pd.DataFrame(filled, index=range(len(sheet.cells)))


def is_summary(names: pd.Series) -> np.ndarray:
    """Which names are of a spreadsheet's own totals or averages."""
    return np.array([bool(SUMMARY.fullmatch(key_of(name))) for name in names], dtype=bool)


def numbered_repeats(traces: pd.DataFrame) -> pd.DataFrame:
    """Number the traces that nothing else tells apart."""
    labels = [name for name in LABELS if name in traces and name != "repeat"]
    if not traces.duplicated([name for name in LABELS if name in traces]).any():
        return traces
    return traces.assign(repeat=(traces.groupby(labels, dropna=False).cumcount() + 1).astype(str))


def age_years(born: str, tested: str) -> float:
    """Age to a tenth of a year; NaN if a date is unset, or it matters which is day and month."""
    # A date such as 15/06 settles the order for both.
    starts = re.findall(r"^\s*(\d\d?)\D(\d\d?)\D", f"{born}\n{tested}", re.MULTILINE)
    orders = [False, True]
    if any(int(first) > 12 for first, _ in starts):
        orders = [True]
    elif any(int(second) > 12 for _, second in starts):
        orders = [False]
    ages = set()
    for day_first in orders:
        birth, test = (date_of(text, day_first=day_first) for text in (born, tested))
        known = birth and test and birth.year > 1900 and birth <= test
        ages.add(round((test - birth).days / 365.25, 1) if known else np.nan)
    return ages.pop() if len(ages) == 1 else np.nan


def date_of(text: str, *, day_first: bool) -> Any:
    """The day that a text names, or None."""
    try:
        year_first = bool(re.match(r"\s*\d{4}", text))
        return parse_date(text, dayfirst=day_first and not year_first, ignoretz=True).date()
    except (ValueError, OverflowError):
        return None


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
    return one_spelling(text).replace("", np.nan)


def _covariate(text: pd.Series, *, is_sex: bool) -> pd.Series:
    values, unreadable = parse_numbers(text)
    if not unreadable.any():
        return pd.Series(values)
    folded = text.str.casefold()
    text = folded.map(SEXES).fillna(text) if is_sex else text
    # "None" is a real answer to a question such as which medication.
    return one_spelling(text).mask(folded.isin(MISSING - {"none"}))


def one_spelling(text: pd.Series) -> pd.Series:
    """Ignore letter case, except in genotypes: Rd1/rd1 is not rd1/rd1."""
    return text.groupby(text.where(text.str.contains("/"), text.str.casefold())).transform("first")
