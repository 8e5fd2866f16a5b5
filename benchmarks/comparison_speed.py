"""The time of `compare` on simulated curves of 250 times, beside spm1d and refund's pffr.

Usage: python -m benchmarks.comparison_speed. refund needs an Rscript on the path that has it.
"""

import shutil
import subprocess
import tempfile

import numpy as np

from bayes_erg import Cohort, compare, simulate_study
from benchmarks.common import PEERS, timed
from benchmarks.peer_tests import spm
from benchmarks.power import finds


def best(function, *arguments, **options):
    return min(timed(function, *arguments, **options)[1] for _ in range(3))


def pffr_seconds(first, second):
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        group = np.repeat([0, 1], [len(first), len(second)])
        np.savetxt(file.name, np.column_stack([group, np.vstack([first, second])]), delimiter=",")
        return float(subprocess.check_output(["Rscript", PEERS / "pffr.R", file.name]).split()[-1])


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
            seconds["pffr"] = pffr_seconds(*pair)
        print(
            count, "; ".join(f"{name} {value:.2f} s" for name, value in seconds.items()), flush=True
        )
