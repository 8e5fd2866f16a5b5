"""Labels and levels as people spell them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayes_erg.io.tabular.cells import MISSING, key_of

SUBJECT_KEYS = (
    *(
        f"{word}{ending}"
        for word in ("subject", "participant", "patient", "animal", "mouse", "rat", "rabbit")
        for ending in ("", "_id", "id", "_no", "_number", "_code")
    ),
    "id",
)
ALIASES = {
    **dict.fromkeys(SUBJECT_KEYS[1:], "subject"),
    "replicate": "repeat",
    "flash_strength": "flash",
}
EYES = {
    **dict.fromkeys(["right", "righteye", "right_eye", "r", "re", "od", "right_od"], "right"),
    **dict.fromkeys(["left", "lefteye", "left_eye", "l", "le", "os", "left_os"], "left"),
    "": "",
}
SEX_KEYS = ("sex", "gender")
SEXES = {
    **dict.fromkeys(["m", "male", "man"], "male"),
    **dict.fromkeys(["f", "female", "w", "woman"], "female"),
}
STATISTIC = (
    r"means?|averages?|avg|median|total|sum|sd|st_?dev|std(_dev)?|standard_(deviation|error)|sem?"
    r"|s_d|s_e(_m)?|std_?err(or)?|ci|min|max|mittelwert|moyenne|promedio|stabw"
)
SUMMARY = re.compile(rf"(grand_|group_)?({STATISTIC})(_n_\d+)?")
HAS_SUMMARY = re.compile(rf"(^|_)({STATISTIC})(_|$)")


def standard_names(keys: Iterable[str]) -> list[str]:
    """Keys such as `participant` as the label that they mean, unless it is there already."""
    names = list(keys)
    for alias, label in ALIASES.items():
        if alias in names and label not in names:
            names[names.index(alias)] = label
    return names


def is_summary(name: object) -> bool:
    """Whether a row's name is that of a spreadsheet's own total or average."""
    return bool(SUMMARY.fullmatch(key_of(name)))


def folded(text: str) -> str:
    """Text without its letter case, except a genotype: Rd1/rd1 is not rd1/rd1."""
    return text if "/" in text else text.casefold()


def one_spelling(texts: Iterable[str]) -> list[str]:
    """Each text as it was first spelt."""
    first: dict[str, str] = {}
    return [first.setdefault(folded(text), text) for text in texts]


def levels_of(texts: Iterable[str], key: str) -> pd.Series:
    """The levels of the column with this key, each in one spelling, and NaN where missing."""
    if key in SEX_KEYS:
        texts = [SEXES.get(text.casefold(), text) for text in texts]
    # "None" is a real answer to a question such as which medication.
    blank = MISSING - {"none"}
    return pd.Series(
        [np.nan if t.casefold() in blank else t for t in one_spelling(texts)], dtype=str
    )


def without_zeros(name: str) -> str:
    """A name as a spreadsheet would save it: 007 becomes 7."""
    return name.lstrip("0") if name.isdigit() else name.casefold()


def spellings(listed: Iterable[str], recorded: Iterable[str]) -> dict[str, str]:
    """The recordings' spelling of each listed subject."""
    listed, recorded = set(listed), set(recorded)
    alike: dict[str, list[str]] = {}
    for name in recorded - listed:
        alike.setdefault(without_zeros(name), []).append(name)
    unique = {key: names[0] for key, names in alike.items() if len(names) == 1}
    return {n: n if n in recorded else unique.get(without_zeros(n), n) for n in listed}
