"""The time of `compare` on simulated curves of 250 times, beside spm1d and refund's pffr.

Usage: python -m benchmarks.comparison_speed. refund needs an Rscript on the path that has it.
"""

import shutil

import numpy as np

from bayes_erg import Cohort, compare, simulate_study
from benchmarks.common import timed
from benchmarks.peer_tests import run_r, spm, with_group
from benchmarks.power import finds


def best(function, *arguments, **options):
    return min(timed(function, *arguments, **options)[1] for _ in range(3))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for count in (100, 1000):
        cohorts = dict.fromkeys("AB", Cohort(count // 2))
        study = simulate_study(cohorts, eyes=("right",), flashes=(1.2,), seed=count)
        options = {"points": 250, "seed": 1, "progress": False}
        curves = (
            compare(study, posterior=False, **options)
            .draws["observed_data"]["amplitude_uv"]
            .squeeze()
        )
        pair = [curves.sel(group=g).dropna("subject").to_numpy().astype(float) for g in "AB"]
        seconds = {
            "verdict alone": best(finds, curves["time_ms"].to_numpy(), *pair, rng),
            "no posterior": best(compare, study, posterior=False, **options),
            "spm1d": best(spm, *pair, rng, 4000),
            "posterior": best(compare, study, **options),
        }
        if shutil.which("Rscript"):
            seconds["pffr"] = run_r("pffr.R", with_group(*pair))[0]
        print(
            count, "; ".join(f"{name} {value:.2f} s" for name, value in seconds.items()), flush=True
        )
