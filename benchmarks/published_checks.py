"""The published model's convergence on ten seeds, and its regions where no difference exists.

Usage: python -m benchmarks.published_checks seeds|null. Each takes about 5 minutes.
"""

import sys

import numpy as np

from bayes_erg import Priors, compare
from bayes_erg.core.jobs import Job
from bayes_erg.models.published import fit_published
from benchmarks.common import rate, simulated_curves
from benchmarks.splits import Scenario, split


def seeds():
    with Job() as job:
        for n in (25, 38):
            fits = [
                fit_published(
                    simulated_curves(n, seed), Priors(), np.random.default_rng(seed), job
                ).diagnostics
                for seed in range(10)
            ]
            print(
                f"n = {n}: least ESS {min(fit.ess_bulk_min for fit in fits):.0f}, "
                f"largest R-hat {max(fit.rhat_max for fit in fits):.4f}, "
                f"most draws {max(fit.draws for fit in fits)}, "
                f"retries {sum(fit.retries for fit in fits)}"
            )


def null(splits=16):
    results = [
        compare(split("perg", Scenario(), 0, rng), model="published", seed=1, progress=False)
        for rng in np.random.default_rng(4).spawn(splits)
    ]
    print("any region:", rate([len(result.regions) > 0 for result in results]))
    shuffles = [r.chance_regions.eval("with_regions / shuffles").item() for r in results]
    print("the reports' own estimate of that:", rate(shuffles))
    columns = ["neighbour_correlation", "sample_neighbour_correlation"]
    neighbours = np.array([result.predictive[columns] for result in results])
    print("neighbour correlations (fitted, sample), smaller group first:", neighbours.mean(axis=0))
    print("lower in the smaller group:", rate(neighbours[:, 0, 0] < neighbours[:, 1, 0]))
    crossings = []
    for result in results:
        small, large = result.eigenvalues["eigenvalue"].to_numpy().reshape(2, -1)
        crossings.append(np.flatnonzero(small < large).max() + 2)
    print(
        "the smaller group's eigenvalues stay above from rank", min(crossings), "to", max(crossings)
    )


if __name__ == "__main__":
    {"seeds": seeds, "null": null}[sys.argv[1]]()
