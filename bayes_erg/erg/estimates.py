"""What either model says about the panels, before it is made into tables."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.panels import Panel
from bayes_erg.models.matrices import Matrices
from bayes_erg.stan.sampling import Diagnostics


@dataclass(frozen=True)
class GroupEstimate:
    """One group in one panel.

    Attributes:
        draws: The mean curve `mu`, and any other curves, shaped (chain, draw, time).
        observed: The subjects' curves, adjusted for any covariates.
        matrix_times: The times that `matrices` covers.
        shuffled: The correlation matrices given to groups of this size made by shuffling.
    """

    panel: Panel
    group: str
    draws: dict[str, Array]
    observed: Array
    predicted: Array
    matrices: Matrices
    matrix_times: slice
    shuffled: Array

    @property
    def labels(self) -> Labels:
        return {"group": self.group, **self.panel.labels}


@dataclass(frozen=True)
class ContrastEstimate:
    """One contrast in one panel: its draws, its simultaneous band, and where it is flagged."""

    panel: Panel
    name: str
    draws: Array
    mean: Array
    half_width: Array
    flagged: np.ndarray

    @property
    def labels(self) -> Labels:
        return {"contrast": self.name, **self.panel.labels}


@dataclass(frozen=True)
class Estimates:
    """All of a model's results. `weights` has, for each panel, its subjects' relative weights."""

    groups: list[GroupEstimate]
    contrasts: list[ContrastEstimate]
    diagnostics: list[tuple[Labels, Diagnostics]]
    weights: list[Array]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


SHUFFLES = 39  # the least and the greatest of 39 enclose a fortieth 95% of the time


def shuffle_groups[T](
    panel: Panel, summarise: Callable[[np.ndarray], T], rng: np.random.Generator
) -> list[list[T]]:
    """For each of the panel's groups, a summary of each of many random sets of rows of its size."""
    orders = [rng.permutation(len(panel.rows)) for _ in range(SHUFFLES)]
    return [[summarise(order[rows]) for order in orders] for rows in panel.problem.groups]
