"""The classes against a label that the fit never saw, and the paper's tests at each visit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bayes_erg.results.summaries import holm

MOST_VISITS = 12
PERMUTATIONS = 9999


def class_by_label(
    members: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, float | None]:
    """Counts of subjects by class and label, and the p-value of their independence."""
    counts = pd.crosstab(members["class"], members["label"])
    table = counts.stack().rename("subjects").reset_index()
    if min(counts.shape) < 2:
        return table, None
    method = None if counts.shape == (2, 2) else stats.MonteCarloMethod(PERMUTATIONS, rng=rng)
    return table, float(stats.fisher_exact(counts.to_numpy(), method=method).pvalue)


def visit_tests(rows: pd.DataFrame, order: list[Any]) -> pd.DataFrame | None:
    """Tests on `y` at the visits in `time`: overall, against the first, and between labels.

    The classes are not compared, since they were made from these same values.
    """
    if not 2 <= len(order) <= MOST_VISITS or rows.duplicated(["subject", "time"]).any():
        return None
    wide = rows.pivot(index="subject", columns="time", values="y")[order]
    tests = []
    if len(complete := wide.dropna()) > 2:
        from statsmodels.stats.anova import AnovaRM

        # Its design matrix has a column a subject, so large studies go without.
        if len(complete) <= 500:
            long = complete.stack().rename("y").reset_index()
            p_value = AnovaRM(long, "y", "subject", ["time"]).fit().anova_table["Pr > F"].item()
            tests.append(("all", "repeated-measures ANOVA", len(complete), np.nan, p_value))
    for visit in order[1:]:
        if (change := (wide[visit] - wide[order[0]]).dropna()).std() > 0:
            p_value = stats.ttest_1samp(change, 0).pvalue
            tests.append((visit, "paired t against the first", len(change), change.mean(), p_value))
    for visit in order if "label" in rows else ():
        groups = {k: y for k, y in rows[rows["time"] == visit].groupby("label")["y"] if y.std() > 0}
        if len(groups) > 1:
            (first, a), (second, b), *more = groups.items()
            name = "Welch's ANOVA of labels" if more else f"Welch's t, {second} less {first}"
            p_value = stats.f_oneway(*groups.values(), equal_var=False).pvalue
            count = sum(map(len, groups.values()))
            tests.append((visit, name, count, np.nan if more else b.mean() - a.mean(), p_value))
    if not tests:
        return None
    table = pd.DataFrame(tests, columns=["visit", "test", "subjects", "difference", "p_value"])
    visit = table["visit"].map(lambda value: value if isinstance(value, str) else f"{value:g}")
    return table.assign(visit=visit, p_value_holm=holm(table["p_value"]))
