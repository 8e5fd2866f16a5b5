"""Each person's traits for each stimulus, and one p-value over all of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.models.reference.calibration import Calibration
from bayes_erg.models.reference.traits import TRAITS
from bayes_erg.models.reference.verdict import p_values


@dataclass(frozen=True)
class Scored:
    """One stimulus, with a row a session.

    Attributes
    ----------
    repeats, eyes
        Which of the `calibrations` each session was set against, and with how many eyes; or 0.
    """

    calibrations: Mapping[int, Calibration]
    repeats: np.ndarray
    eyes: np.ndarray
    traits: Array
    scores: Array

    @classmethod
    def of(
        cls,
        calibrations: Mapping[int, Calibration],
        repeats: np.ndarray,
        curves: Array,
        design: Array,
    ) -> "Scored":
        """From curves shaped (session, eye, time)."""
        eyes = np.isfinite(curves[..., 0]).sum(axis=1) * (repeats > 0)
        found = cls(calibrations, repeats, eyes, *np.full((2, len(curves), len(TRAITS)), np.nan))
        for rows, least, count in found.kinds():
            own = calibrations[least]
            found.traits[rows] = own.yardstick.traits(curves[rows])
            found.scores[rows] = own.ranges(count).scores(found.traits[rows], design[rows])
        return found

    def kinds(self) -> Iterator[tuple[np.ndarray, int, int]]:
        """The sessions that have each number of repeats and of eyes."""
        for least in self.calibrations:
            for count in (1, 2):
                if len(rows := np.flatnonzero((self.repeats == least) & (self.eyes == count))):
                    yield rows, least, count


def verdicts(stimuli: Sequence[Scored], fewest: int) -> tuple[Array, set[int]]:
    """Each session's p-value; and the stimuli that some verdict had to do without.

    A person is ranked among healthy people with the same stimuli, and no more eyes or repeats.
    """
    recorded = np.stack([np.column_stack([s.repeats, s.eyes]) for s in stimuli], axis=1)
    kinds, kind = np.unique(recorded, axis=0, return_inverse=True)
    found, dropped = np.full(len(recorded), np.nan), set()
    for number, own in enumerate(kinds):
        healthy = {
            k: stimuli[k].calibrations[least].healthy[eyes - 1]
            for k, (least, eyes) in enumerate(own)
            if eyes
        }
        has = {k: np.isfinite(scores[:, 0, 0]) for k, scores in healthy.items()}
        while len(has) > 1 and np.all(list(has.values()), axis=0).sum() < fewest:
            dropped.add(rarest := min(has, key=lambda k: has[k].sum()))
            del has[rarest]
        if has:
            people, rows = np.all(list(has.values()), axis=0), kind.ravel() == number
            known = np.stack([healthy[k][people] for k in has], axis=2)
            scores = np.stack([stimuli[k].scores[rows] for k in has], axis=1)
            found[rows] = p_values(scores, known)
    return found, dropped
