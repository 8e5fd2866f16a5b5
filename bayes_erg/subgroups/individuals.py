"""Each subject's random effects, and each row's fitted value and residual."""

import numpy as np
import pandas as pd
from scipy.special import expit

from bayes_erg.core.arrays import Array
from bayes_erg.models.experts.em import Mixture, expect
from bayes_erg.models.experts.likelihood import Gaussian
from bayes_erg.models.experts.scaling import Scaling

MOST_DRAWS, MOST_VALUES = 200, 4_000_000


def individual_tables(
    mixture: Mixture, theta: Array, scaling: Scaling, outcomes: pd.DataFrame, terms: list[str]
) -> dict[str, pd.DataFrame]:
    """`residuals` and any `random_effects`, averaged over classes and over the rows of `theta`."""
    experts, rows = mixture.experts, scaling.rows
    count = min(len(theta), MOST_DRAWS, max(20, MOST_VALUES // len(rows.y)))
    back = scaling.unit * scaling.back["random"]
    total = np.zeros(len(rows.y))
    first, second = np.zeros((2, len(terms), len(rows.gate)))
    for vector in theta[:: len(theta) // count][:count]:
        p = mixture.layout.unpack(vector)
        _, h, _, at = expect(experts, p)
        means = p.beta @ rows.fixed.T
        if isinstance(experts, Gaussian):
            effects = back @ at.effects
            variances = np.einsum("ai,kijp,aj->kap", back, at.spread, back)[..., experts.pattern]
            first += (h[:, None] * effects).sum(axis=0)
            second += (h[:, None] * (effects**2 + p.sigma[:, None, None] ** 2 * variances)).sum(0)
        else:
            means = expit(means)
        total += (h[:, rows.subject] * means).sum(axis=0)
    first /= count
    of_class = outcomes["y"] + scaling.unit * (total / count - rows.y)
    standard = np.linalg.solve(scaling.back["random"], first)
    own = of_class + np.vecdot(rows.random, standard.T[rows.subject])
    fits = {"fitted_by_class": of_class, "fitted": own, "residual": outcomes["y"] - own}
    tables = {"residuals": outcomes.filter(["subject", "time", "y"]).assign(**fits)}
    if terms:
        tables["random_effects"] = pd.DataFrame(
            {
                "subject": np.repeat(outcomes["subject"].unique().tolist(), len(terms)),
                "term": terms * len(rows.gate),
                "estimate": first.T.ravel(),
                "se": np.sqrt((second / count - first**2).clip(0)).T.ravel(),
            }
        )
    return tables
