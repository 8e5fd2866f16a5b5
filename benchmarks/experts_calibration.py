"""Recovery, coverage and choice of classes for the mixture of experts. Takes about 8 minutes."""

import numpy as np
import pandas as pd

from bayes_erg import ConvergenceError, fit_experts, simulate_perfusion
from bayes_erg.subgroups.simulate import LINES, RESIDUAL_SD, SHARES, SUBJECT_SD
from benchmarks.common import SHARED, rate

QUIET = {"cores": 1, "progress": False}


def posterior(sizes, seed):
    table = simulate_perfusion(sizes, seed=seed)
    try:
        result = fit_experts(table, "ktrans ~ visit", 2, seed=seed, **QUIET)
    except ConvergenceError:
        return {"refused": True}
    draws = result.draws["posterior"]
    gate, beta = draws["gate"].to_numpy()[..., 0], draws["beta"].to_numpy()
    values = {
        "share": (1 / (1 + np.exp(gate[..., 1] - gate[..., 0])), SHARES[0]),
        **{f"line {k + 1}, term {j}": (beta[..., k, j], LINES[k, j]) for k, j in np.ndindex(2, 2)},
        "subject sd": (np.abs(draws["factor"][:, :, 0]), SUBJECT_SD),
        "residual sd": (draws["sigma"][:, :, 0], RESIDUAL_SD),
    }
    covered = {n: np.quantile(v, 0.05) <= t <= np.quantile(v, 0.95) for n, (v, t) in values.items()}
    right = result.memberships["class"].astype(int).to_numpy() == table["true_class"][::3]
    return {
        "refused": False,
        "retried": result.diagnostics.retries[0] > 0,
        "classified": right.mean(),
    } | covered


def report(name, rows):
    table = pd.DataFrame(rows)
    print(name, "; ".join(f"{c} {rate(v.dropna())}" for c, v in table.items()), flush=True)


def chosen(sizes, seed):
    table = simulate_perfusion(sizes, seed=seed)
    return fit_experts(table, "ktrans ~ visit", method="em", seed=seed, **QUIET).summary["classes"]


def paquid(seed):
    terms = "age65 + I(age65^2)"
    options = {"by_class": terms, "random": terms, "method": "em", "seed": seed, **QUIET}
    path = SHARED / "data/lcmm_paquid/paquid.csv"
    return fit_experts(path, f"normMMSE ~ {terms} + CEP", 3, **options).summary["log_likelihood"]


if __name__ == "__main__":
    print("paquid, three classes, by seed:", np.round([paquid(seed) for seed in range(10)], 3))
    report("the paper's sizes:", [posterior((10, 29), seed) for seed in range(50)])
    drawn = np.random.default_rng(5).multinomial(39, SHARES, 200)
    report("sizes from the gate:", [posterior(n, 1000 + k) for k, n in enumerate(drawn)])
    print("one class, one chosen:", rate([chosen((0, 39), seed) == 1 for seed in range(100)]))
    print("two classes, two chosen:", rate([chosen((10, 29), seed) == 2 for seed in range(100)]))
