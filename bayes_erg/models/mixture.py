"""What all mixture models share: memberships, and labels that mean the same in every draw."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import xlogy

from bayes_erg.core.arrays import Array


def memberships(log_joint: Array) -> tuple[Array, Array]:
    """Each unit's log-likelihood and class probabilities, from terms shaped (class, ...)."""
    top = log_joint.max(axis=0)
    shares = np.exp(log_joint - top)
    total = shares.sum(axis=0)
    return top + np.log(total), shares / total


def relabelling(draws: Array, reference: Array) -> np.ndarray:
    """For each draw, the order of its classes that best matches the reference.

    `draws` is shaped (draw, class, feature), and `reference` (class, feature).
    """
    costs = ((reference[:, None] - draws[:, None]) ** 2).sum(axis=-1)
    return np.array([linear_sum_assignment(cost)[1] for cost in costs])


def entropy(probabilities: Array) -> float:
    """From 0, when memberships shaped (class, unit) say nothing, to 1, when they are certain."""
    classes, units = probabilities.shape
    if classes == 1:
        return 1.0
    return float(1 + xlogy(probabilities, probabilities).sum() / (units * np.log(classes)))


def leave_one_out(log_likelihood: Array) -> tuple[Array, Array]:
    """Each unit's log predictive density without it, and its Pareto k, from (draw, unit) values."""
    from arviz_stats.base import array_stats  # slow to import, and EM has no use for it

    elpd, pareto_k, _ = array_stats.loo(log_likelihood.T[:, None])
    return elpd, pareto_k
