"""One statistic for a contrast, which pools the evidence of all its times, eyes and stimuli.

Every statistic here is an array: its real value, and then its value in each replicate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bayes_erg.core.arrays import Array
from bayes_erg.models.features import Template
from bayes_erg.models.flips import CLIP, Null, on_one_scale
from bayes_erg.results.summaries import median

# How the chance of a finding is shared out. These decide power, and never the error rate.
FEATURES = {
    "size": 0.4,
    "whitened size": 0.05,
    "delay": 0.1,
    "part": 0.15,
    "bell": 0.1,
    "components": 0.2,
}
STIMULI = {"any": 0.4, "all": 0.25, "size": 0.25, "delay": 0.1}
ONE_EYE = 0.15


@dataclass(frozen=True)
class Evidence:
    """A stimulus's statistic, and its signed scores for size and delay."""

    whole: Array
    size: Array
    delay: Array


def weigh(time_ms: Array, curves: Array, usual: Array, null: Null) -> Evidence:
    """The evidence in subjects' `curves`, which may be differences; `usual` are plain."""
    # A wild trace must not shape the template or the covariance by which the others are read.
    residuals = null.residuals(_drawn_in(curves, null))
    own = _drawn_in(usual, null)
    mean = own.mean(axis=0)
    features = Template(time_ms, mean).features(residuals, (own - mean) / (len(own) - 1))
    scores = {name: null.scores(values) for name, values in features.items()}
    parts = {name: null.surprise(np.square(values).max(axis=1)) for name, values in scores.items()}
    parts["components"] = on_one_scale(np.square(scores["components"]).sum(axis=1))
    return Evidence(_either(parts, FEATURES), scores["size"], scores["delay"])


def _drawn_in(curves: Array, null: Null) -> Array:
    """Curves, with any that is far from the median one brought to the usual distance's limit."""
    middle = median(curves)
    distance = np.linalg.norm(curves - middle, axis=1)
    limit = np.empty(len(curves))
    for rows in null.groups:
        limit[rows] = CLIP * max(median(distance), median(distance[rows]))
    return middle + (curves - middle) * np.minimum(1, limit / (distance + 1e-300))[:, None]


def pool(main: Sequence[Evidence], single_eyes: Sequence[Evidence]) -> Array:
    """Across stimuli: a difference in any one, in many, or of one size or delay in all."""
    if not (main and single_eyes):
        return _across(main or single_eyes)
    parts = {"main": _across(main), "eye": _any([each.whole for each in single_eyes])}
    return _either(parts, {"main": 1 - ONE_EYE, "eye": ONE_EYE})


def _across(stimuli: Sequence[Evidence]) -> Array:
    wholes = [each.whole for each in stimuli]
    if len(wholes) == 1:
        return wholes[0]
    parts = {"any": _any(wholes), "all": on_one_scale(np.sum(wholes, axis=0))}
    for name in ("size", "delay"):
        total = np.sum([getattr(each, name) for each in stimuli], axis=0)
        parts[name] = on_one_scale(np.square(total / (total[1:].std(axis=0) + 1e-30)).max(axis=1))
    return _either(parts, STIMULI)


def _any(statistics: Sequence[Array]) -> Array:
    return logsumexp(statistics, axis=0) - np.log(len(statistics))


def _either(statistics: dict[str, Array], weights: dict[str, float]) -> Array:
    """About minus the log of a weighted harmonic mean of p-values."""
    return np.logaddexp.reduce([statistics[name] + np.log(w) for name, w in weights.items()])
