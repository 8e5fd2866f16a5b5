"""A perfusion MRI study simulated from the estimates of Myoung (2013)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

LINES = np.array([[3.4463, -0.6496], [1.6740, -0.2116]])
SHARES = (0.2545, 0.7455)
# The paper gives none of these; the rates make about 20 of 39 patients respond, as it reports.
SUBJECT_SD, RESIDUAL_SD, RESPONSE_RATES = 0.30, 0.35, (0.85, 0.4)


def simulate_perfusion(sizes: Sequence[int] = (10, 29), *, seed: int | None = None) -> pd.DataFrame:
    """Simulate a perfusion MRI study: Ktrans before, during and after treatment.

    Parameters
    ----------
    sizes : (int, int)
        How many patients are in each class. The first class starts higher, and falls faster.
    seed : int, optional
        Makes the simulation repeatable.

    Returns
    -------
    DataFrame
        Three rows a patient, with `subject`, `visit` (0, 1 or 2), `ktrans`, `response` and
        `true_class`.

    Examples
    --------
    >>> import bayes_erg
    >>> visits = bayes_erg.simulate_perfusion(sizes=(10, 29), seed=1)
    >>> visits.groupby("true_class")["subject"].nunique().tolist()
    [10, 29]
    """
    rng = np.random.default_rng(seed)
    own = rng.permutation(np.repeat([0, 1], sizes))
    visit = np.arange(3)
    level = LINES[own, :1] + rng.normal(0, SUBJECT_SD, (len(own), 1))
    ktrans = rng.normal(level + LINES[own, 1:] * visit, RESIDUAL_SD)
    responds = rng.random(len(own)) < np.take(RESPONSE_RATES, own)
    return pd.DataFrame(
        {
            "subject": np.repeat([f"P{k + 1:02d}" for k in range(len(own))], 3),
            "visit": np.tile(visit, len(own)),
            "ktrans": ktrans.ravel(),
            "response": np.repeat(np.where(responds, "responder", "non-responder"), 3),
            "true_class": np.repeat(own + 1, 3),
        }
    )
