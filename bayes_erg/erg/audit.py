"""What a reviewer checks first: who was counted, who was left out, and whether groups are alike."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import LABELS, rows_with
from bayes_erg.erg.design.panels import Panel
from bayes_erg.erg.design.study import Design
from bayes_erg.erg.prepare.grids import Block
from bayes_erg.models.robust import WeightedFit
from bayes_erg.results.summaries import stacked

DOWN_WEIGHTED = 0.5  # of the median subject's weight
MOST_LEVELS = 8
BALANCE_COLUMNS = [
    "covariate",
    "group",
    "mean",
    "sd",
    "standardised_difference",
    "imbalanced",
    "adjusted",
]


def exclusions(
    blocks: Sequence[Block], panels: Sequence[Panel], fits: Sequence[WeightedFit]
) -> tuple[pd.DataFrame, list[tuple[int, Array]]]:
    """A row for each trace dropped or subject down-weighted; and each row's block and curve."""
    parts, curves = [], []
    for number, block in enumerate(blocks):
        dropped = block.traces["artefact"].to_numpy()
        parts.append(({"action": "dropped", "weight": 0.0}, block.traces[dropped].filter(LABELS)))
        curves += [(number, curve) for curve in block.curves[dropped]]
    for panel, fit in zip(panels, fits, strict=True):
        weight = fit.weight / np.median(fit.weight)
        low = weight < DOWN_WEIGHTED
        rows = panel.rows.loc[low, ["subject", "group"]].assign(weight=weight[low])
        parts.append((panel.labels | {"action": "down-weighted"}, rows))
        curves += [(panel.block, curve) for curve in panel.problem.curves[low]]
    return stacked(parts), curves


def counts(panels: Sequence[Panel], excluded: pd.DataFrame) -> pd.DataFrame:
    """Subjects, eyes and traces used, dropped and down-weighted, by panel and group."""
    parts = []
    for panel in panels:
        for group in panel.groups:
            labels = {"group": group, **panel.labels}
            used = panel.rows[panel.rows["group"] == group]
            either_eye = dict(labels.items() - {("eye", "both"), ("eye", "either")})
            row = {
                "subjects": len(used),
                "eyes": used["eyes"].sum(),
                "traces": used["traces"].sum(),
                "dropped": len(rows_with(excluded, either_eye | {"action": "dropped"})),
                "down_weighted": len(rows_with(excluded, labels | {"action": "down-weighted"})),
            }
            parts.append((labels, [row]))
    return stacked(parts)


def balance(design: Design, covariates: pd.DataFrame) -> pd.DataFrame:
    """Each covariate's mean by group, counting a subject once; a level's mean is its share."""
    traces = design.waveforms.traces
    subjects = covariates.reindex(traces.index).groupby([traces["group"], traces["subject"]])
    rows = [
        row | {"adjusted": name in (*design.adjusted, *design.terms.variables)}
        for name, column in subjects.first().drop(columns="day", errors="ignore").items()
        for row in _balance_of(column.dropna(), design.groups)
    ]
    return pd.DataFrame(rows, columns=BALANCE_COLUMNS)


def _balance_of(column: pd.Series, groups: Sequence[str]) -> Iterator[dict[str, Any]]:
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_frame()
    elif column.nunique() <= min(MOST_LEVELS, len(column) // 2):
        numbers = pd.get_dummies(
            column, column.name, ": ", drop_first=column.nunique() == 2, dtype=float
        )
    else:
        return  # names, comments and the like
    for name, values in numbers.items():
        by_group = values.groupby("group").agg(["mean", "std", "size"]).reindex(groups).dropna()
        largest, imbalanced = 0.0, False
        for (mean, sd, n), (other_mean, other_sd, other_n) in combinations(by_group.to_numpy(), 2):
            gap = abs(other_mean - mean) / max(np.hypot(sd, other_sd) / np.sqrt(2), 1e-9)
            largest = max(largest, min(gap, 99))
            # Small groups differ by a quarter of a standard deviation by chance alone.
            imbalanced |= bool(gap > max(0.25, 1.64 * np.sqrt(1 / n + 1 / other_n)))
        for group, (mean, sd, _) in by_group.iterrows():
            yield dict(
                zip(BALANCE_COLUMNS, (name, group, mean, sd, largest, imbalanced), strict=False)
            )


def confounders(table: pd.DataFrame) -> list[str]:
    """The covariates that differ between the groups and were not adjusted for."""
    left = table[table["imbalanced"].astype(bool) & ~table["adjusted"].astype(bool)]
    return list(dict.fromkeys(name.partition(": ")[0] for name in left["covariate"]))
