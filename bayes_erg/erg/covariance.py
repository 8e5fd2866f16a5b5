"""Test whether groups vary differently about their means, by permuting subjects."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.panels import Panel
from bayes_erg.models.robust import Regression, weighted_fit
from bayes_erg.results.summaries import stacked

PERMUTATIONS = 999
ASPECTS = ("spread", "smoothness", "shape")
COLUMNS = ["contrast", "aspect", "statistic", "p_value"]


def covariance_test(
    panels: Sequence[Panel], paired: bool, rng: np.random.Generator, job: Job
) -> pd.DataFrame:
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
    tasks = (
        (panel, keys[:, everyone.get_indexer(unit)])
        for panel, unit in zip(panels, units, strict=True)
    )
    pairs = [pair for found in job.map(lambda task: _pairs(*task, paired), tasks) for pair in found]
    if not pairs:
        return pd.DataFrame(columns=COLUMNS)
    table = stacked(
        (labels, [{"aspect": ASPECTS[scores[0].argmax()], "statistic": scores[0].max()}])
        for labels, scores in pairs
    )
    largest = np.max([scores for _, scores in pairs], axis=(0, 2))
    return table.assign(p_value=[(largest >= value - 1e-9).mean() for value in table["statistic"]])


def _pairs(panel: Panel, keys: Array, paired: bool) -> list[tuple[Labels, Array]]:
    """For each pair of groups, the statistics of the true labels and then of each permutation."""
    residuals, found = _aligned(panel.problem), []
    # An average of more traces is less noisy, so only like is exchanged with like.
    strata = panel.rows["subject" if paired else "traces"].to_numpy()
    for first, second in combinations(panel.groups, 2):
        pair = panel.rows["group"].isin([first, second]).to_numpy()
        in_second = (panel.rows["group"] == second).to_numpy()[pair]
        dealt = _deal(in_second, strata[pair], keys[:, pair])
        scores = _statistics(residuals[pair], np.vstack([in_second, dealt]))
        found.append(({"contrast": f"{second} - {first}", **panel.labels}, scores))
    return found


def _aligned(problem: Regression) -> Array:
    """Residuals, plus as much of the groups' differences as chance alone would give.

    Pure residuals are not exchangeable, since only the true groups then have equal means. With
    eight subjects a group they gave 10% false positives.
    """
    fit = weighted_fit(problem, np.ones(len(problem.curves)))
    sizes = np.array(problem.sizes)
    means = fit.coefficients[: len(sizes)]
    variance = (fit.residuals**2).sum(axis=0) / (1 - fit.leverage).sum()
    chance = 2.5 * np.sqrt(np.outer(1 / sizes - 1 / sizes.sum(), variance))
    offsets = np.clip(means - np.average(means, axis=0, weights=sizes), -chance, chance)
    return fit.residuals + np.repeat(offsets, sizes, axis=0)


def _deal(labels: np.ndarray, strata: np.ndarray, keys: Array) -> np.ndarray:
    """Permute the labels within strata, once for each row of keys."""
    stratum = pd.factorize(strata)[0]
    dealt = np.empty(keys.shape, dtype=bool)
    order = np.argsort(stratum + keys.astype(float), axis=1)
    np.put_along_axis(dealt, order, labels[np.lexsort((labels, stratum))], axis=1)
    return dealt


def _statistics(residuals: Array, in_second: np.ndarray) -> Array:
    """Standardised differences in the three aspects, a row for each labelling."""
    n, residuals = len(residuals), residuals - residuals.mean(axis=0)
    # Whitened leading components, which are later reduced to directions so that no one subject
    # can dominate.
    scores = np.linalg.svd(residuals, full_matrices=False)[0][:, : np.clip(n // 6, 2, 10)]
    batches = np.array_split(in_second, 1 + in_second.size // 200_000)
    raw = np.vstack([_differences(residuals, scores, batch) for batch in batches])
    standard = (raw - raw.mean(axis=0)) / (raw.std(axis=0) + 1e-9)
    standard[:, :2] = np.abs(standard[:, :2])
    return standard


def _differences(residuals: Array, scores: Array, in_second: np.ndarray) -> Array:
    """The second group's aspects less the first's, each group centred on its own mean."""
    member = np.stack([~in_second, in_second], axis=1).astype(float)
    average = member / member.sum(axis=2, keepdims=True)
    contrast = average[:, 1] - average[:, 0]

    def log_squares(values: Array) -> Array:
        means = np.tensordot(average, values, 1)
        shift = (means**2).sum(axis=2, keepdims=True) - 2 * np.tensordot(means, values.T, 1)
        squares = (values**2).sum(axis=1)
        return np.log(np.maximum(squares + (member * shift).sum(axis=1), 1e-12 * squares.mean()))

    power = log_squares(residuals)
    roughness = log_squares(np.diff(residuals)) - power
    directions = scores - member.mT @ (average @ scores)
    directions /= np.linalg.norm(directions, axis=2, keepdims=True) + 1e-12
    shape = np.linalg.norm((directions.mT * contrast[:, None]) @ directions, axis=(1, 2))
    return np.column_stack(
        [(contrast * power).sum(axis=1), (contrast * roughness).sum(axis=1), shape]
    )
