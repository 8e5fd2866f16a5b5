"""Whether curves differ, and where. This is resampling alone, and needs no Stan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_erg.erg.design.contrasts import Contrast
from bayes_erg.erg.procedures.estimates import ContrastEstimate
from bayes_erg.models.band import Band
from bayes_erg.models.flips import Multipliers, Null, adjusted_p_values
from bayes_erg.models.robust import find_mode
from bayes_erg.models.verdict import Evidence, pool, weigh

TAIL_REPLICATES = 100  # those expected beyond the level: so 1,999 in all at 5%
MOST_REPLICATES = 20_000

type Verdicts = dict[tuple[str, str], float]  # p-values, by contrast and visit


@dataclass(frozen=True)
class Flips:
    """One set of random signs for a study's subjects, which every test and band shares."""

    subjects: pd.Index
    multipliers: Multipliers

    @classmethod
    def of(
        cls, subjects: Sequence[str] | np.ndarray, level: float, rng: np.random.Generator
    ) -> "Flips":
        """Enough of them to decide at this level."""
        replicates = min(round(TAIL_REPLICATES / level), MOST_REPLICATES) - 1
        return cls(pd.Index(subjects), Multipliers(replicates, len(subjects), rng))

    def numbers(self, contrast: Contrast) -> np.ndarray:
        """The column of each of a contrast's subjects."""
        return self.subjects.get_indexer(pd.Index(contrast.subjects))

    def null(self, contrast: Contrast) -> Null:
        """What remains of a contrast's regression if the contrast is zero."""
        return Null.of(contrast.problem, contrast.between, self.multipliers, self.numbers(contrast))


def verdicts(contrasts: Sequence[Contrast], flips: Flips) -> Verdicts:
    """A p-value for each question, over its eyes and stimuli. They hold all together."""
    evidence: dict[tuple[str, str], dict[str, list[Evidence]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for contrast in contrasts:
        cells = contrast.cells
        found = weigh(cells.time_ms, contrast.problem.curves, contrast.usual, flips.null(contrast))
        evidence[contrast.name, contrast.visit][cells.role].append(found)
    if not evidence:
        return {}
    statistics = np.column_stack([pool(own["main"], own["eye"]) for own in evidence.values()])
    return dict(zip(evidence, adjusted_p_values(statistics).tolist(), strict=True))


def differences(
    contrasts: Sequence[Contrast], p_values: Verdicts, flips: Flips, level: float, df: float | None
) -> list[ContrastEstimate]:
    """Each contrast's robust estimate and band. It has regions only if its verdict is found."""
    bands, least = [], np.ones(len(flips.multipliers.normal))
    for contrast in contrasts:
        bands.append(Band(contrast.problem, find_mode(contrast.problem, df), contrast.between))
        least = np.minimum(
            least, bands[-1].least_p_values(flips.multipliers, flips.numbers(contrast))
        )
    pointwise, estimates = float(np.quantile(least, level, method="lower")), []
    for contrast, band in zip(contrasts, bands, strict=True):
        width = band.half_width(pointwise)
        flagged = (np.abs(band.estimate) > width) & (
            p_values[contrast.name, contrast.visit] <= level
        )
        cells = contrast.cells
        estimates.append(
            ContrastEstimate(
                contrast.labels, cells.block, cells.time_ms, band.estimate, width, flagged
            )
        )
    return estimates
