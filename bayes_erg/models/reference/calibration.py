"""Healthy people's traits for one stimulus, with one eye and with two."""

from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.models.reference.ranges import KNEES, Ranges
from bayes_erg.models.reference.traits import TRAITS, Yardstick

# These are bent as far as any, since a verdict turns on how small a small response is.
SKEWED = np.isin(TRAITS, ("size", "shape"))
FOLDS, FEW_FOLDS_FROM = 10, 60


@dataclass(frozen=True)
class Calibration:
    """A yardstick, the ranges of its traits, and the healthy people's own scores.

    Attributes
    ----------
    one_eye, two_eyes
        If too few people had two eyes recorded, both are the ranges for one.
    healthy
        Shaped (eyes - 1, person, 2, trait), each from a fit that did not hold that person. With one
        eye a person has a row for each; with two, the same row twice.
    """

    yardstick: Yardstick
    one_eye: Ranges
    two_eyes: Ranges
    healthy: Array

    @classmethod
    def of(cls, time_ms: Array, eyes: Array, design: Array) -> "Calibration":
        """From curves shaped (person, eye, time), with NaN where there is none."""
        seen = np.isfinite(eyes[..., 0])
        people = np.flatnonzero(seen.any(axis=1))
        has_pairs = 2 * seen.all(axis=1).sum() >= len(people)
        folds = FOLDS if len(people) < FEW_FOLDS_FROM else FOLDS // 2
        healthy = np.full((2, len(eyes), 2, len(TRAITS)), np.nan)
        for fold in [*range(folds), None]:
            out = people[:0] if fold is None else people[fold::folds]
            kept = np.setdiff1d(people, out)
            yardstick = Yardstick.of(time_ms, np.nanmean(eyes[kept], axis=1))
            singly = each_eye(yardstick, eyes)
            one = two = Ranges.of(one_eye_each(singly, seen)[kept], design[kept], SKEWED, KNEES[:1])
            healthy[:, out] = np.stack([one.scores(singly[out, k], design[out]) for k in (0, 1)], 1)
            if has_pairs:
                jointly = yardstick.traits(eyes)
                two = Ranges.of(jointly[kept], design[kept], SKEWED, KNEES[:1])
                healthy[1, out] = two.scores(jointly[out], design[out])[:, None]
        return cls(yardstick, one, two, healthy)

    def ranges(self, eyes: int) -> Ranges:
        """For a person with so many."""
        return self.two_eyes if eyes == 2 else self.one_eye


def each_eye(yardstick: Yardstick, eyes: Array) -> Array:
    """Traits shaped (person, eye, trait). A lone eye stands in both places."""
    traits = yardstick.traits(eyes.reshape(-1, 1, eyes.shape[-1])).reshape(len(eyes), 2, -1)
    return np.where(np.isfinite(eyes[..., :1]), traits, traits[:, ::-1])


def one_eye_each(values: Array, seen: np.ndarray) -> Array:
    """A row a person, of right and left eyes in turn, since the person is the unit."""
    people = np.arange(len(values))
    return values[people, np.where(seen.all(axis=1), people % 2, seen.argmax(axis=1))]
