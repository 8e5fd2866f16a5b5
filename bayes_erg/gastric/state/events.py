"""A trial's events, and the periods between them."""

import re

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, read_table
from bayes_erg.io.tabular.units import TO_MS

BASELINE = "baseline"
INFUSION, RETCH = re.compile(r"infus|emetine"), re.compile(r"retch|emesis|vomit")


def read_periods(events: Source | None, seconds: float) -> pd.DataFrame:
    """Each `period` with its `start_s` and `end_s`, from a table of `event` and `time_s`.

    An event starts a period of its name, which lasts until the next event or its own `end_s`.
    What comes before the first is the baseline. An infusion followed by a retch is split into
    early and late halves, and nothing from that retch on is used.
    """
    if events is None:
        return pd.DataFrame({"period": [BASELINE], "start_s": 0.0, "end_s": seconds})
    table = read_table(events, ["event"])
    rows = pd.DataFrame({"period": table.names("event").str.casefold()})
    rows["start_s"] = _seconds(table, "time")
    rows["end_s"] = (
        _seconds(table, "end") if any(f"end_{u}" in table.cells for u in TO_MS) else np.nan
    )
    outside = ~rows["start_s"].between(0, seconds) | (rows["end_s"] > seconds + 1)
    if outside.any():
        raise table.error(
            f"the event {rows['period'][outside.idxmax()]!r} has no time, or lies outside the "
            f"recording, which runs from 0 to {seconds:g} s. Check its time, and the rate.",
            outside.idxmax(),
        )
    rows = rows.sort_values("start_s", kind="stable")
    following = rows["start_s"].shift(-1, fill_value=seconds)
    if (wrong := (rows["end_s"] > following) | (rows["end_s"] <= rows["start_s"])).any():
        raise table.error(
            "this period ends before it starts, or overlaps the next.", wrong.idxmax()
        )
    periods = list(rows.fillna({"end_s": following}).itertuples(index=False, name=None))
    if BASELINE not in rows["period"].to_numpy() and periods[0][1] > 0:
        periods.insert(0, (BASELINE, 0.0, periods[0][1]))
    retch = next((k for k, period in enumerate(periods) if RETCH.search(period[0])), None)
    infusion = next((k for k, period in enumerate(periods) if INFUSION.search(period[0])), None)
    if retch is not None and infusion is not None:
        start, end = periods[infusion][1], periods[retch][1]
        if end <= start:
            raise InputError(f"{table.name}: the first retch must come after the infusion.")
        middle = (start + end) / 2
        periods = [*periods[:infusion], ("early", start, middle), ("late", middle, end)]
    kept = [period for period in periods if period[0] != "end"]
    return pd.DataFrame(kept, columns=["period", "start_s", "end_s"])


def _seconds(table: Table, name: str) -> Array:
    """A column such as `time_s` or `time_min`, in seconds."""
    unit = next((unit for unit in TO_MS if f"{name}_{unit}" in table.cells), None)
    if unit is None:
        raise table.error(
            f"there is no column '{name}_s', or another with a unit, as '{name}_min'."
        )
    return table.numbers(f"{name}_{unit}") * TO_MS[unit] / 1e3
