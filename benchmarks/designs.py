"""False claims and coverage in designs beyond two groups, on PERG-IOBA's normal people.

Usage: python -m benchmarks.designs [draws|SIZE]. It takes 10 minutes. Repeats are the visits.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg import Cohort, compare, simulate_study
from benchmarks.calibration import outcomes, print_rates
from benchmarks.splits import population

STUDIES = 400
QUIET = {"cores": 1, "progress": False}


def people(count, rng):
    """People with two repeats, numbered at random. Each one's eyes and repeats are shuffled too."""
    everyone = population("perg")[0].where({"repeat": ["1", "2"]})
    sizes = everyone.traces["subject"].value_counts()
    chosen = pd.Index(rng.choice(sorted(sizes.index[sizes == 4]), count, replace=False))
    study = everyone.select(everyone.traces["subject"].isin(chosen))
    number = chosen.get_indexer(study.traces["subject"])
    eyes, visits = rng.integers(2, size=(2, count))[:, number]
    traces = study.traces[["subject", "test"]].assign(
        eye=np.where((study.traces["eye"] == "right") == eyes, "right", "left"),
        visit=np.where((study.traces["repeat"] == "1") == visits, "1", "2"),
    )
    return replace(study, traces=traces), number


def labelled(study, **labels):
    return replace(study, traces=study.traces.assign(**labels))


def fellow_eye(size, rng):
    study, number = people(2 * size, rng)
    eye = study.traces["eye"].map({"right": "treated", "left": "fellow"})
    return labelled(study, group=eye.where(number < size, "control")), {}


def factorial(size, rng):
    study, number = people(4 * size, rng)
    factors = {
        "genotype": np.array(["wt", "ko"])[number % 2],
        "drug": np.array(["none", "some"])[number // 2 % 2],
    }
    return labelled(study, **factors).where({"visit": "1"}), {"formula": "genotype * drug"}


def slope(size, rng):
    study, number = people(2 * size, rng)
    return labelled(study, dose=rng.uniform(size=2 * size)[number]).where({"visit": "1"}), {
        "formula": "dose"
    }


def missing_sessions(size, rng):
    study, number = people(2 * size, rng)
    session = 2 * number + (study.traces["visit"] == "2")
    kept = ~session.isin(rng.choice(4 * size, round(4 * size / 5), replace=False))
    return labelled(study, group=np.where(number < size, "A", "B")).select(kept), {}


def one_study(design, size, rng):
    study, options = design(size, rng)
    return outcomes(
        compare(study, posterior=False, seed=int(rng.integers(2**31)), **options, **QUIET)
    )


def derived(rng, truth):
    """The share of times at which intervals that a user derives from the draws hold the truth."""
    study = simulate_study(
        {"A": Cohort(20), "B": Cohort(14)}, flashes=(-0.1, 1.2), seed=int(rng.integers(2**31))
    )
    cell = study.traces.groupby(["subject", "eye"]).ngroup()
    study = study.select(~cell.isin(rng.choice(68, 7, replace=False)))
    result = compare(
        study,
        points=40,
        window_ms=(-20, 100),
        sensitivity=False,
        seed=int(rng.integers(2**31)),
        **QUIET,
    )
    mu = result.draws["posterior"]["mu"].sel(eye=["right", "left"])
    gap = mu.sel(group="B") - mu.sel(group="A")
    errors = {
        "mean of two eyes": gap.mean("eye"),
        "right less left": gap.sel(eye="right") - gap.sel(eye="left"),
        "difference between flashes": gap.mean("eye").diff("flash"),
        "one group's": (mu.sel(group="B").mean("eye") - truth).diff("flash"),
    }
    limits = {
        name: draws.quantile([0.025, 0.975], ("chain", "draw")) for name, draws in errors.items()
    }
    return {name: float(((low <= 0) & (high >= 0)).mean()) for name, (low, high) in limits.items()}


if __name__ == "__main__":
    if sys.argv[1:] == ["draws"]:
        many = simulate_study({"A": Cohort(2000), "B": Cohort(4)}, flashes=(-0.1, 1.2), seed=3)
        mu = compare(
            many, points=40, window_ms=(-20, 100), eyes="both", sensitivity=False, seed=1, **QUIET
        ).draws["posterior"]["mu"]
        truth = mu.sel(group="A", eye="both", drop=True).mean(("chain", "draw"))
        print_rates("draws", [derived(rng, truth) for rng in np.random.default_rng(14).spawn(100)])
    else:
        for size in map(int, sys.argv[1:] or [6]):
            for number, design in enumerate((fellow_eye, factorial, slope, missing_sessions)):
                streams = np.random.default_rng([14, size, number]).spawn(STUDIES)
                print_rates(
                    f"{design.__name__}, {size} a group",
                    [one_study(design, size, rng) for rng in streams],
                )
