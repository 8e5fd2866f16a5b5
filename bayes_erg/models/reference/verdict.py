"""One p-value for a person, from where they rank among healthy people who were scored alike."""

import numpy as np
from scipy.special import logsumexp

from bayes_erg.core.arrays import Array

# How the chance of a flag is shared out. These decide what is noticed, and never the error rate.
# A small response is by far the commonest sign of disease, and the rest must be plain to count.
WEIGHTS = {
    "smaller in all": 0.7,
    "smaller in one": 0.282,
    "larger": 0.002,
    "later in all": 0.002,
    "later in one": 0.002,
    "shape": 0.004,
    "asymmetry": 0.008,
}
TAIL = 0.1
# A normal's mean excess in that tail, over the gap from its median; and its weight, in people.
NORMAL_EXCESS, PRIOR_PEOPLE = 0.37, 5


def p_values(scores: Array, healthy: Array) -> Array:
    """From scores shaped (person, stimulus, trait), with NaN for what is missing.

    `healthy` has two such rows for each person, from a fit that did not hold them.
    """
    new, known = _departures(scores), _departures(healthy)
    middle, start = np.quantile(known, (0.5, 1 - TAIL), axis=(0, 1))
    # Each tail is taken as exponential. Like a new person, a healthy one has no part in its scale.
    excess, inside = (known - start).clip(0).mean(axis=1), (known > start).mean(axis=1)
    total = excess.sum(axis=0) + PRIOR_PEOPLE * NORMAL_EXCESS * (start - middle) + 1e-9
    count, usable = inside.sum(axis=0) + PRIOR_PEOPLE, start > middle
    weights = np.array(list(WEIGHTS.values()))[usable]

    def pooled(values: Array, scale: Array) -> Array:
        return logsumexp(((values - start) / scale)[..., usable], axis=-1, b=weights)

    ranked = np.sort(pooled(known, ((total - excess) / (count - inside))[:, None]), axis=None)
    beyond = len(ranked) - ranked.searchsorted(pooled(new, total / count))
    return (1 + beyond / healthy.shape[1]) / (1 + len(healthy))


def _departures(scores: Array) -> Array:
    """A column for each of `WEIGHTS`. What is missing counts as usual."""
    size, delay, shape, asymmetry = np.moveaxis(np.nan_to_num(scores), -1, 0)
    return np.stack(
        [
            -size.sum(axis=-1),
            -size.min(axis=-1),
            size.max(axis=-1),
            delay.sum(axis=-1),
            delay.max(axis=-1),
            shape.max(axis=-1),
            np.log1p(np.abs(asymmetry.sum(axis=-1))),  # a slipped electrode gives it a long tail
        ],
        axis=-1,
    )
