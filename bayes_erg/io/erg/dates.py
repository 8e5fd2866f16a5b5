"""When each trace was recorded, and at what age, from dates in whichever order a study has them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from bayes_erg.core.errors import InputError
from bayes_erg.io.erg.trace import File, Trace
from bayes_erg.io.tabular.dates import ORDERS, readings

REMEDY = "Give --dates day-first or --dates month-first (dates= in Python)."

type Choices = dict[Trace, list[datetime]]


def read_dates(files: Sequence[File], given: str | None) -> tuple[Choices, list[str]]:
    """Set each trace's moment and age; return the moments that a doubtful date could be, and notes.

    The order of day and month is the one that the file's own dates prove, or else the one that the
    user gives, or else the one that all files of its format prove.
    """
    proven = {file: _proven(file) for file in files}
    by_format: dict[str, set[str]] = defaultdict(set)
    for file in files:
        by_format[file.format] |= proven[file]
    if given and (everywhere := set().union(*proven.values())) and given not in everywhere:
        file = next(file for file, orders in proven.items() if orders)
        raise InputError(
            f"{file} has a date that cannot be {given}. Leave out --dates, or correct it."
        )
    choices, ageless = {}, False
    for file in files:
        known = (proven[file], {given} if given else set(), by_format[file.format])
        orders = next((list(orders) for orders in known if len(orders) == 1), list(ORDERS))
        for trace in (trace for trace in file.traces if trace.tested):
            moments = [_moment(trace.tested, order) for order in orders]
            if not (tested := [moment for moment in moments if moment]):
                continue
            trace.moment = tested[0]
            if tested[0] != tested[-1]:
                choices[trace] = tested
            ages = {_age(trace.born, *pair) for pair in zip(orders, tested, strict=True)}
            ageless |= len(ages) > 1
            if len(ages) == 1 and (age := ages.pop()) is not None:
                trace.labels.setdefault("age_years", age)
    note = f"Some ages are blank, since they depend on the order of day and month. {REMEDY}"
    return choices, [note] * ageless


def _proven(file: File) -> set[str]:
    texts = {text for trace in file.traces for text in (trace.tested, trace.born) if text}
    return {order for text in texts if len(readings(text)) == 1 for order in readings(text)}


def _moment(text: str, order: str, latest_year: int | None = None) -> datetime | None:
    found = readings(text, latest_year)
    return found.get(order) or next(iter(found.values()), None)


def _age(born: str, order: str, tested: datetime) -> float | None:
    birth = _moment(born, order, tested.year) if born else None
    return round((tested - birth).days / 365.25, 1) if birth and birth <= tested else None
