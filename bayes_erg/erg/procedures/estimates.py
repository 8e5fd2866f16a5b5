"""What either procedure says about the panels, before it is made into tables."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.design.panels import Panel
from bayes_erg.models.matrices import Matrices
from bayes_erg.models.robust import WeightedFit
from bayes_erg.stan.sampling import Diagnostics


@dataclass(frozen=True)
class GroupEstimate:
    """One group in one panel, as a posterior has it.

    Attributes
    ----------
    draws
        The mean curve `mu`, and any other curves, shaped (chain, draw, time).
    observed
        The subjects' curves, adjusted for any covariates.
    matrix_times
        The times that `matrices` covers.
    shuffled
        The correlation matrices given to groups of this size made by shuffling.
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
    """One contrast for one stimulus and eye: its band, where that is flagged, and any draws."""

    labels: Labels
    block: int
    time_ms: Array
    mean: Array
    half_width: Array
    flagged: np.ndarray
    draws: Array | None = None


@dataclass(frozen=True)
class Curves:
    """One more array of curves for the draws, with the labels of its cell."""

    name: str
    labels: Labels
    block: int
    values: Array


@dataclass(frozen=True)
class Estimates:
    """All of a procedure's results.

    Attributes
    ----------
    fits
        For each panel, the fit that needs no Stan, with the subjects' weights.
    groups, diagnostics, coefficients, nodes, notes
        What a posterior adds. `nodes` are whole groups of ArviZ variables.
    """

    contrasts: list[ContrastEstimate]
    fits: list[WeightedFit]
    tables: dict[str, pd.DataFrame]
    groups: list[GroupEstimate] = field(default_factory=list)
    diagnostics: list[tuple[Labels, Diagnostics]] = field(default_factory=list)
    coefficients: list[Curves] = field(default_factory=list)
    nodes: dict[str, xr.Dataset] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


SHUFFLES = 39  # the least and the greatest of 39 enclose a fortieth 95% of the time


def shuffle_groups[T](
    panel: Panel, summarise: Callable[[np.ndarray], T], rng: np.random.Generator
) -> list[list[T]]:
    """For each of the panel's groups, a summary of each of many random sets of rows of its size."""
    orders = [rng.permutation(len(panel.rows)) for _ in range(SHUFFLES)]
    return [[summarise(order[rows]) for order in orders] for rows in panel.problem.groups]
