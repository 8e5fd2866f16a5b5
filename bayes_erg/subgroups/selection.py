"""How many classes the data support."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import ConvergenceError, InputError
from bayes_erg.core.jobs import Job
from bayes_erg.models.experts.em import (
    FEWEST_MEMBERS,
    SAME_MAXIMUM,
    Maximum,
    Mixture,
    expect,
    maximise,
)
from bayes_erg.models.experts.layout import Layout
from bayes_erg.models.experts.likelihood import Gaussian, Logistic
from bayes_erg.models.experts.scaling import Scaling
from bayes_erg.models.mixture import entropy, leave_one_out
from bayes_erg.results.summaries import pooled
from bayes_erg.subgroups.design import Design

MOST_CLASSES = 8
MOST_LOO_VALUES = 20_000_000


@dataclass(frozen=True)
class Candidate:
    """One number of classes, and every start's maximum, best first."""

    mixture: Mixture
    maxima: list[Maximum]


def fit_candidates(
    design: Design,
    scaling: Scaling,
    classes: Sequence[int],
    starts: int,
    rng: np.random.Generator,
    job: Job,
) -> list[Candidate]:
    """Maximum likelihood for each number of classes."""
    rows, gaussian = scaling.rows, design.model.family == "gaussian"
    common, variances = (
        rows.fixed.shape[1] - design.own,
        design.model.variances if gaussian else None,
    )
    if not (classes and min(classes) >= 1 and max(classes) <= MOST_CLASSES and starts >= 1):
        raise InputError(f"Ask for 1 to {MOST_CLASSES} classes, and for 1 start or more.")
    layouts = [
        Layout.of(k, design.own, common, rows.gate.shape[1], rows.random.shape[1], variances)
        for k in classes
    ]
    needed = (FEWEST_MEMBERS + 1) * max(classes)
    if len(rows.gate) < needed or len(rows.y) <= layouts[-1].identified + 1:
        raise InputError(
            f"{len(rows.gate)} subjects with {len(rows.y)} rows are too few for {max(classes)} "
            f"classes, which need {needed} subjects and over {layouts[-1].identified + 1} rows. "
            "Ask for fewer classes."
        )
    experts = Gaussian(rows) if gaussian else Logistic(rows)
    if experts.visits.max() <= rows.random.shape[1]:
        raise InputError("No subject has more visits than random effects. Ask for fewer of those.")
    # A stream for each number of classes, so that its fit does not depend on the others asked for.
    streams = rng.spawn(MOST_CLASSES + 1)

    def fit(layout: Layout) -> Candidate:
        mixture = Mixture(experts, layout)
        return Candidate(mixture, maximise(mixture, starts, streams[layout.classes]))

    with job.stage("Maximising the likelihood", len(layouts)):
        return job.map(fit, layouts, work=1)


def criteria(candidates: Sequence[Candidate], scaling: Scaling) -> pd.DataFrame:
    """A row for each number of classes. BIC counts subjects, not rows."""
    rows = []
    for candidate in candidates:
        layout, best = candidate.mixture.layout, candidate.maxima[0]
        heights = np.array([maximum.log_likelihood for maximum in candidate.maxima])
        log_likelihood = best.log_likelihood + scaling.log_jacobian
        rows.append(
            {
                "classes": layout.classes,
                "log_likelihood": log_likelihood,
                "parameters": layout.identified,
                "bic": layout.identified * np.log(len(scaling.rows.gate)) - 2 * log_likelihood,
                "entropy": entropy(best.memberships),
                "smallest_class": best.memberships.sum(axis=1).min(),
                "starts_at_best": int((np.abs(heights - heights[0]) < SAME_MAXIMUM).sum()),
                "flaw": best.flaw or None,
            }
        )
    return pd.DataFrame(rows).astype({"flaw": "str"})


def subjects_left_out(mixture: Mixture, theta: Array, scaling: Scaling) -> tuple[Array, Array]:
    """Each subject's log predictive density when left out, and its Pareto k."""
    draws = mixture.layout.unpack(pooled(theta, MOST_LOO_VALUES // len(scaling.rows.gate)))
    values = [expect(mixture.experts, draws[i])[0] for i in range(len(draws.sigma))]
    elpd, pareto_k = leave_one_out(np.array(values))
    return elpd - mixture.experts.visits * np.log(scaling.unit), pareto_k


def chosen_row(table: pd.DataFrame, pointwise: dict[int, Array] | None = None) -> int:
    """The least BIC; or, given densities by row, the fewest classes that predict as well as any.

    "As well" is within two standard errors, since leave-one-out alone favours too many.
    """
    sound = table[table["flaw"].isna()]
    if sound.empty:
        raise ConvergenceError(
            f"The data do not support {table['classes'].iloc[0]} classes: in the best fit, "
            f"{table['flaw'].iloc[0]}. Ask for fewer classes, or for shared variances."
        )
    if pointwise is None:
        return int(sound["bic"].idxmin())
    best = max(pointwise.values(), key=np.sum)
    gaps = {row: best - values for row, values in pointwise.items()}
    return min(row for row, gap in gaps.items() if gap.sum() <= 2 * gap.std() * np.sqrt(len(gap)))


def highest_first(candidate: Candidate, baseline: Array) -> Candidate:
    """Order the best fit's classes by their fitted value for this row of the design."""
    layout, best = candidate.mixture.layout, candidate.maxima[0]
    order = np.argsort(-layout.unpack(best.theta).beta @ baseline)
    path = layout.reordered(best.path, np.tile(order, (len(best.path), 1)))
    ordered: dict[str, Any] = {"path": path, "memberships": best.memberships[order]}
    return replace(candidate, maxima=[replace(best, **ordered), *candidate.maxima[1:]])
