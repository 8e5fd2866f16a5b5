"""Test whether groups vary differently about their means, by permuting subjects."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.design.contrasts import same_subjects
from bayes_erg.erg.design.panels import Panel
from bayes_erg.models.robust import Regression, weighted_fit
from bayes_erg.results.summaries import stacked

PERMUTATIONS = 999
FEWEST_ARRANGEMENTS = 20  # of the labels; with fewer, no p-value could reach 5%
ASPECTS = ("spread", "smoothness", "shape")
COLUMNS = ["contrast", "aspect", "statistic", "p_value", "reason"]
UNMOVABLE = (
    "too few subjects have as many traces as some in the other group, so labels cannot be exchanged"
)


def covariance_test(panels: Sequence[Panel], rng: np.random.Generator, job: Job) -> pd.DataFrame:
    """A row for each pair of groups in each panel; the p-values hold over all rows together.

    The statistic is the largest of three, each standardised over the permutations, and `aspect`
    names it.
    """
    units = [pd.MultiIndex.from_frame(panel.rows[["subject", "group"]]) for panel in panels]
    everyone = units[0].append(units[1:]).unique()
    # Labels are permuted in the order of keys that all panels share, so a subject's eyes and
    # flashes move together.
    keys = rng.random((PERMUTATIONS, len(everyone)), dtype=np.float32)
    subjects = everyone.unique("subject")
    signs = pd.Series(rng.choice([-1.0, 1.0], len(subjects)), subjects)
    tasks = zip(panels, (keys[:, everyone.get_indexer(unit)] for unit in units), strict=True)
    pairs = [
        pair for found in job.map(lambda task: list(_pairs(*task, signs)), tasks) for pair in found
    ]
    if not pairs:
        return pd.DataFrame(columns=COLUMNS)
    tested = [scores.max(axis=1) for _, scores in pairs if scores is not None]
    largest = np.max(tested, axis=0) if tested else np.empty(0)
    return stacked((labels, [_row(scores, largest)]) for labels, scores in pairs)


def _row(scores: Array | None, largest: Array) -> dict[str, object]:
    values: tuple[object, ...] = (np.nan, np.nan, np.nan, UNMOVABLE)
    if scores is not None:
        real = scores[0].max()
        values = (ASPECTS[scores[0].argmax()], real, (largest >= real - 1e-9).mean(), np.nan)
    return dict(zip(COLUMNS[1:], values, strict=True))


def _pairs(panel: Panel, keys: Array, signs: pd.Series) -> Iterator[tuple[Labels, Array | None]]:
    """For each pair of groups, the statistics of the true labels and then of each permutation."""
    rows, residuals = panel.rows, _aligned(panel.problem, signs[panel.rows["subject"]].to_numpy())
    members = panel.rows.groupby("group")["subject"].agg(set)
    for first, second in combinations(panel.groups, 2):
        pair = rows["group"].isin([first, second]).to_numpy()
        in_second = (rows["group"] == second).to_numpy()[pair]
        # An average of more traces is less noisy, so only like is exchanged with like.
        strata = rows["subject" if same_subjects(members[first], members[second]) else "traces"]
        permuted = _permuted(in_second, strata.to_numpy()[pair], keys[:, pair])
        movable = len(np.unique(np.packbits(permuted, axis=1), axis=0)) >= FEWEST_ARRANGEMENTS
        scores = _statistics(residuals[pair], np.vstack([in_second, permuted])) if movable else None
        yield {"contrast": f"{second} - {first}", **panel.labels}, scores


def _aligned(problem: Regression, signs: Array) -> Array:
    """Residuals about robust centres, plus such differences between the groups as chance gives.

    Plain residuals are not exchangeable: only the true groups have equal means, and one outlier
    moves all the rest of its group.
    """
    weight = np.ones(len(signs))
    for _ in range(5):
        fit = weighted_fit(problem, weight)
        squares = (fit.residuals**2).sum(axis=1)
        weight = 1 / np.maximum(squares / np.median(squares), 1)
    flipped = fit.residuals * (signs / np.sqrt((1 - fit.leverage).clip(0.01)))[:, None]
    return fit.residuals + problem.design @ (fit.operator @ flipped)


def _permuted(labels: np.ndarray, strata: np.ndarray, keys: Array) -> np.ndarray:
    """Permute the labels within strata, once for each row of keys."""
    stratum = pd.factorize(strata)[0]
    permuted = np.empty(keys.shape, dtype=bool)
    order = np.argsort(stratum + keys.astype(float), axis=1)
    np.put_along_axis(permuted, order, labels[np.lexsort((labels, stratum))], axis=1)
    return permuted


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
