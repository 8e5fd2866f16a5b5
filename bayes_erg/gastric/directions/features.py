"""The paper's features of each subject's density of directions, with their uncertainty."""

from collections.abc import Sequence

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.signal.transport import circular_barycenter, circular_distance

BINS = 72
FEATURES = ("to_uniform", "to_barycenter", "abnormal_fraction")
BARYCENTER_DRAWS = 5
FOLDS = 7


def transport_features(
    masses: Sequence[Array], controls: Sequence[int], job: Job, *, leave_out: bool
) -> tuple[Array, Array]:
    """Draws of the features, shaped (subject, draw, feature), and the controls' mean barycenter.

    Each subject's `masses` are shaped (draw, bin). With `leave_out`, a control is measured from
    a barycenter made without it, since its own would make it seem closer than any patient.
    """
    draws = min(map(len, masses))
    stacked = np.array([own[:draws] for own in masses])
    folds = np.array_split(controls, min(FOLDS, len(controls))) if leave_out else []
    shared = min(draws, BARYCENTER_DRAWS)
    tasks = [stacked[controls, k] for k in range(shared)]
    tasks += [stacked[np.setdiff1d(controls, fold)].mean(axis=1) for fold in folds]
    with job.stage("Finding the barycenter", len(tasks)):
        centres = np.array(job.map(circular_barycenter, tasks, work=1))
    own_centres = np.tile(centres[np.arange(draws) % shared], (len(stacked), 1, 1))
    for fold, centre in zip(folds, centres[shared:], strict=True):
        own_centres[fold] = centre
    values = circular_distance(stacked, np.ones(BINS)), circular_distance(stacked, own_centres)
    return np.stack([*values, abnormal_fraction(stacked)], axis=-1), centres[:shared].mean(axis=0)


def abnormal_fraction(masses: Array) -> Array:
    """The mass more than 60° from zero. A bin that straddles that line counts in part."""
    bins = masses.shape[-1]
    away = np.minimum(np.arange(bins), bins - np.arange(bins))
    return masses @ np.clip(away - bins / 6 + 0.5, 0, 1)
