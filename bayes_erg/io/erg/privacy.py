"""What may reach an output. Names cannot be recognised, so only what is plainly no name does."""

import hashlib
import re
from base64 import b32encode
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from importlib.resources import files

import numpy as np
import pandas as pd

from bayes_erg.core.waveforms import LABELS
from bayes_erg.io.erg.trace import File, Trace
from bayes_erg.io.tabular.dates import NUMERIC, readings
from bayes_erg.io.tabular.labels import SEX_KEYS, folded

WORDS = frozenset(files(__package__).joinpath("plain_words.txt").read_text("utf-8").split())
PREFIX = re.compile(r"[A-Z]{2,3}|[a-z]{2,3}")
AGE = re.compile(r"age(_in)?(_(y|yrs?|years|mo|months|w|wks?|weeks|d|days))?")
OLDEST = 2000  # in any unit; a larger number is a date
SEXES = {"male", "female", "other", "unknown", "diverse", "x", "u", "o", "d", "n", "0", "1", "2"}
NUMBERS = ("day", "acuity_logmar")
CODE_LENGTH = 6


@lru_cache(maxsize=4096)
def is_plain(text: str) -> bool:
    """Whether text is made of numbers that are no date, single letters and a laboratory's words.

    One prefix of up to three letters may stand before a number, as in RB12.
    """
    if text == "NA":
        return True
    if NUMERIC.search(re.sub("[_ ]", "-", text)) or any(map(_is_date, re.findall(r"\d{6,}", text))):
        return False
    if re.search(r"[^\w\s.,()/+#=-]|\d(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)", text, re.I):
        return False
    others = [
        word
        for word in re.finditer(r"[^\W\d_]+", text)
        if word[0].casefold() not in WORDS and not (len(word[0]) == 1 and word[0].isascii())
    ]
    return len(others) <= 1 and all(
        PREFIX.fullmatch(word[0]) and re.match(r"[-_]?\d", text[word.end() :]) for word in others
    )


def _is_date(digits: str) -> bool:
    if len(digits) == 7:
        return False
    a, b, c = digits[:2], digits[2:4], digits[4:6]
    short = [f"{a}.{b}.{c}", f"{c}.{b}.{a}"] if len(digits) != 8 else []
    long = [digits[:8], f"{a}.{b}.{digits[4:8]}"] if len(digits) >= 8 else []
    found = [moment for text in short + long for moment in readings(text).values()]
    return any(moment.year <= datetime.now().year + 1 for moment in found)


def shown(file: File) -> str:
    """What an output may call a file: its path if that is plain, and otherwise its number."""
    if file.path is None:
        return "the table"
    folder, _, name = file.relative.rpartition("/")
    if not is_plain(name):
        return f"file {file.number}"
    return file.relative if is_plain(folder) else f"file {file.number} ({name})"


def replace_names(traces: Iterable[Trace]) -> list[str]:
    """Give a code to each subject whose identifier could be a name, and return a note on it.

    The code is a digest of the subject's first session. So it does not depend on the name, on the
    files' names or order, or on who else is in the study.
    """
    people: dict[str, list[Trace]] = defaultdict(list)
    for trace in traces:
        trace.name = trace.labels.get("subject", "")
        if trace.named_by != "label" and not is_plain(trace.name):
            people[folded(trace.name)].append(trace)
    digests = [_digest(own) for own in people.values()]
    digests = [f"{digest}{digests[:k].count(digest)}" for k, digest in enumerate(digests)]
    length = CODE_LENGTH
    while len({digest[:length] for digest in digests}) < len(digests):
        length += 1
    for own, digest in zip(people.values(), digests, strict=True):
        for trace in own:
            trace.labels["subject"] = f"X-{digest[:length]}"
    note = (
        "Identifiers that could be names were replaced by codes that start with X-. "
        "`bayes-erg inspect` shows which files each code stands for."
    )
    return [note] if people else []


def _digest(traces: Sequence[Trace]) -> str:
    days = [(trace.moment or datetime.max).date() for trace in traces]
    first = min(days)
    samples = sorted(
        (np.float32(trace.amplitude_uv) + 0).tobytes()
        for trace, day in zip(traces, days, strict=True)
        if day == first
    )
    return b32encode(hashlib.sha256(b"".join(samples)).digest())[:12].decode()


def is_public(name: str, column: pd.Series) -> bool:
    """Whether a column reaches outputs unasked: a label, or an age or sex that is plainly one."""
    if name in LABELS:
        return True
    numeric = pd.api.types.is_numeric_dtype(column)
    if name in SEX_KEYS:
        values = column.dropna()
        return bool((values.between(-1, 9) if numeric else values.str.casefold().isin(SEXES)).all())
    return numeric and (name in NUMBERS or bool(AGE.fullmatch(name) and not column.max() > OLDEST))
