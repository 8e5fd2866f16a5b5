"""Test whether groups vary differently about their means, by permuting subjects."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from bayes_erg.erg.panels import Panel
from bayes_erg.erg.tables import stacked
from bayes_erg.models.robust import weighted_fit
from bayes_erg.waveforms import Array

PERMUTATIONS = 999
ASPECTS = ("spread", "smoothness", "shape")
COLUMNS = ["contrast", "aspect", "statistic", "p_value"]


def covariance_test(panels: Sequence[Panel], paired: bool, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each pair of groups in each panel; the p-values hold over all rows together.

    The statistic is the largest of three, each standardised over the permutations, and `aspect`
    names it.
    """
    panels = [panel for panel in panels if not panel.is_change]
    units = [pd.MultiIndex.from_frame(panel.rows[["subject", "group"]]) for panel in panels]
    everyone = units[0].append(units[1:]).unique()
    # Labels are dealt in the order of keys that all panels share, so a subject's eyes and
    # flashes move together.
    keys = rng.random((PERMUTATIONS, len(everyone)), dtype=np.float32)
    rows, statistics = [], []
    for panel, unit in zip(panels, units, strict=True):
        fit = weighted_fit(panel.problem, np.ones(len(unit)))
        residuals = fit.residuals / np.sqrt((1 - fit.leverage).clip(0.01))[:, None]
        # An average of more traces is less noisy, so only like is exchanged with like.
        strata = panel.rows["subject" if paired else "traces"].to_numpy()
        for first, second in combinations(panel.groups, 2):
            pair = panel.rows["group"].isin([first, second]).to_numpy()
            in_second = (panel.rows["group"] == second).to_numpy()[pair]
            dealt = _deal(in_second, strata[pair], keys[:, everyone.get_indexer(unit[pair])])
            scores = _statistics(residuals[pair], np.vstack([in_second, dealt]))
            row = {"aspect": ASPECTS[scores[0].argmax()], "statistic": scores[0].max()}
            rows.append(({"contrast": f"{second} - {first}", **panel.labels}, [row]))
            statistics.append(scores.max(axis=1))
    if not rows:
        return pd.DataFrame(columns=COLUMNS)
    table, largest = stacked(rows), np.max(statistics, axis=0)
    return table.assign(p_value=[(largest >= value - 1e-9).mean() for value in table["statistic"]])


def _deal(labels: np.ndarray, strata: np.ndarray, keys: Array) -> np.ndarray:
    """Permute the labels within strata, once for each row of keys."""
    stratum = pd.factorize(strata)[0]
    dealt = np.empty(keys.shape, dtype=bool)
    order = np.argsort(stratum + keys.astype(float), axis=1)
    np.put_along_axis(dealt, order, labels[np.lexsort((labels, stratum))], axis=1)
    return dealt


def _statistics(residuals: Array, in_second: np.ndarray) -> Array:
    """Standardised differences in the three aspects, a row for each labelling."""
    n = len(residuals)
    tiny = 1e-12 * (residuals**2).mean()
    power = np.log((residuals**2).mean(axis=1) + tiny)
    roughness = np.log((np.diff(residuals) ** 2).mean(axis=1) + tiny) - power
    # Directions in the whitened leading components, so that no one subject can dominate.
    scores = np.linalg.svd(residuals, full_matrices=False)[0][:, : np.clip(n // 6, 2, 10)]
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12
    products = (scores[:, :, None] * scores[:, None, :]).reshape(n, -1)

    second = in_second[0].sum()
    weights = np.where(in_second, 1 / second, -1 / (n - second))
    shape = np.linalg.norm(weights @ products, axis=1)
    raw = np.column_stack([weights @ power, weights @ roughness, shape])
    standard = (raw - raw.mean(axis=0)) / (raw.std(axis=0) + 1e-9)
    standard[:, :2] = np.abs(standard[:, :2])
    return standard
