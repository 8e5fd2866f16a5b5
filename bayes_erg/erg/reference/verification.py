"""Whether a borrowed reference fits a laboratory's own healthy people."""

import numpy as np
import pandas as pd
from scipy import stats

from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import split_by
from bayes_erg.erg.prepare.grids import STIMULUS
from bayes_erg.results.summaries import holm, stacked

FEWEST = 20
LARGE_SHIFT = 0.5  # SDs of healthy people
SHIFT_LEVEL = 0.01


def verification(subjects: pd.DataFrame, centiles: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row for the verdicts, and for each quantity. Each person counts once, with one eye.

    The verdicts fit if at most twice the level's share are outside: 2 of 20, at 5%. That alone
    would pass a range that is far too wide or too low, so no quantity may be clearly shifted.
    """
    people = subjects.dropna(subset="p_value").drop_duplicates("subject")
    if len(people) < FEWEST:
        raise InputError(
            f"Verifying a reference needs {FEWEST} healthy people whom it can assess, and there "
            f"are {len(people)}. Add people within its ages, with its tests."
        )
    parts = []
    for labels, rows in split_by(centiles.dropna(subset="score"), (*STIMULUS, "quantity")):
        if len(rows := rows.drop_duplicates("subject")) >= FEWEST / 2:
            outside = ~rows["value"].between(rows["lower"], rows["upper"])
            row = {"people": len(rows), "outside": outside.sum(), "shift_sd": rows["score"].mean()}
            parts.append((labels, [row | {"p_value": stats.ttest_1samp(rows["score"], 0).pvalue}]))
    count = int(people["outside"].sum())
    table = stacked(
        [({"quantity": "verdict"}, [{"people": len(people), "outside": count}]), *parts]
    )
    table["p_value"] = holm(table["p_value"])
    table["fits"] = ~((table["p_value"] <= SHIFT_LEVEL) & (np.abs(table["shift_sd"]) > LARGE_SHIFT))
    table.loc[0, "fits"] = count <= 2 * level * len(people) + 1e-9
    return table
