"""How often `compare` claims a difference where none exists, beside spm1d on the same splits.

Usage: python -m benchmarks.calibration [perg|flash|rp]. It takes 20 minutes.
"""

import sys

import numpy as np
import pandas as pd

from bayes_erg import compare
from benchmarks.common import rate
from benchmarks.peer_tests import spm
from benchmarks.splits import Scenario, split

SCENARIOS = {
    "25v38": Scenario(),
    "8v8": Scenario(sizes=(8, 8)),
    "two-eyes": Scenario(all_traces=True),
    "twice-as-variable": Scenario(spread=2),
    "confounded": Scenario(confounded=True, covariates=("age",)),
    "5v5": Scenario(sizes=(5, 5)),
    "8v90": Scenario(sizes=(8, 90)),
}


def outcomes(result):
    """What a result says, when the truth is that nothing differs."""
    band, findings = result.difference, result.findings.dropna(subset="lower")
    holds = (findings["lower"] <= 0) & (findings["upper"] >= 0)
    return {
        "claims": result.findings["found"].any() or len(result.regions) > 0,
        "band covers": ((band["lower_uv"] <= 0) & (band["upper_uv"] >= 0)).all(),
        **{f"{name} covers": own.mean() for name, own in holds.groupby(findings["aspect"])},
    }


def print_rates(title, rows):
    rates = (f"{name} {rate(values.dropna())}" for name, values in pd.DataFrame(rows).items())
    print(f"{title}: {'; '.join(rates)}", flush=True)


def one_split(source, scenario, rng):
    study, seed = split(source, scenario, 0, rng), int(rng.integers(2**31))
    result = compare(
        study, covariates=scenario.covariates, posterior=False, seed=seed, cores=1, progress=False
    )
    if scenario.covariates:
        return outcomes(result)
    # The peer gets our smoothed, screened curves, one for each subject.
    curves = result.draws["observed_data"]["amplitude_uv"].isel(eye=0).squeeze()
    first, second = (curves.sel(group=g).dropna("subject").to_numpy() for g in "AB")
    return outcomes(result) | {"spm1d permutation": spm(first, second, rng)}


if __name__ == "__main__":
    for source in sys.argv[1:] or ("perg", "flash", "rp"):
        cases = {"20v20": Scenario(sizes=(20, 20))} if source == "rp" else SCENARIOS
        for number, (name, scenario) in enumerate(cases.items()):
            streams = np.random.default_rng([15, number]).spawn(scenario.splits)
            print_rates(f"{source} {name}", [one_split(source, scenario, rng) for rng in streams])
