"""Error rate, coverage and power of the default comparison, beside spm1d on the same splits.

Usage: python -m benchmarks.calibration perg|flash [SCENARIO...]. Each source takes 40 minutes.
"""

import sys
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import spm1d

from bayes_erg.core.jobs import Job
from bayes_erg.erg.calibrated import find_contrasts, fit_panels
from bayes_erg.erg.design import make_design
from bayes_erg.erg.grids import make_blocks
from bayes_erg.erg.panels import make_panels
from bayes_erg.erg.settings import Settings
from benchmarks.common import rate
from benchmarks.splits import Scenario, bump, split

SCENARIOS = {
    "25v38": Scenario(),
    "8v8": Scenario(sizes=(8, 8)),
    "two-eyes": Scenario(all_traces=True),
    "twice-as-variable": Scenario(spread=2),
    "confounded": Scenario(confounded=True, covariates=("age",)),
    "broad": Scenario(effect="broad", splits=300),
    "sharp": Scenario(effect="sharp", splits=300),
    "broad-blinks": Scenario(effect="broad", blinks=0.1, splits=200),
    "sharp-blinks": Scenario(effect="sharp", blinks=0.1, splits=100),
    "broad-half": Scenario(
        (12, 19), all_traces=True, covariates=("age",), effect="broad", splits=150
    ),
}


def prepare(study, covariates=(), **options):
    """The steps of `compare` that come before the fit."""
    settings = Settings(groups=("A", "B"), covariates=covariates, **options)
    design = make_design(study, settings)
    blocks = make_blocks(design, settings)
    with_artefacts = make_panels(design, blocks, settings, keep_artefacts=True)[0][0]
    return make_panels(design, blocks, settings)[0], with_artefacts, settings


def our_contrasts(panels, settings, rng, job):
    """The steps of `compare` that find the regions."""
    return find_contrasts(panels, fit_panels(panels, settings.priors, rng, job), rng)


def spm(panel, permute):
    """Where spm1d finds a difference, given one averaged curve a subject."""
    first, second = (panel.problem.curves[rows] for rows in panel.problem.groups)
    if permute:
        test = spm1d.stats.nonparam.ttest2(second, first).inference(
            0.05, two_tailed=True, iterations=500
        )
    else:
        test = spm1d.stats.ttest2(second, first, equal_var=True).inference(0.05, two_tailed=True)
    return np.abs(test.z) > test.zstar


@cache
def half_power_height(source, effect):
    """The effect that parametric spm1d finds half the time, from splits of its own."""
    rng, needed = np.random.default_rng(0), []
    for _ in range(200):
        panel = prepare(split(source, Scenario(), 0, rng))[1]
        shape, (low, high) = bump(source, effect, panel.time_ms), (0.0, 12.0)
        for _ in range(9):
            added = (
                panel.problem.curves
                + np.outer(panel.problem.design[:, 1], shape) * (low + high) / 2
            )
            found = spm(replace(panel, problem=replace(panel.problem, curves=added)), permute=False)
            low, high = (
                (low, (low + high) / 2) if found[shape > 0.1].any() else ((low + high) / 2, high)
            )
        needed.append(high)
    return float(np.median(needed))


def one_split(source, scenario, height_uv, rng, job):
    panels, plain, settings = prepare(split(source, scenario, height_uv, rng), scenario.covariates)
    contrasts = our_contrasts(panels, settings, rng, job)
    shape = bump(source, scenario.effect or "broad", plain.time_ms)
    counted = shape > (0.1 if scenario.effect else -1)
    errors = [np.abs(c.mean - height_uv * shape) for c in contrasts]
    draws = contrasts[0].draws
    sd = draws.std(axis=(0, 1))
    posterior_width = sd * np.quantile((np.abs(draws - contrasts[0].mean) / sd).max(axis=2), 0.95)
    np.random.seed(rng.integers(2**32))  # noqa: NPY002 (spm1d permutes with the global state)
    return {
        "ours": any(c.flagged[counted].any() for c in contrasts),
        "spm1d": spm(plain, permute=False)[counted].any(),
        "spm1d permutation": spm(plain, permute=True)[counted].any(),
        "band covers": all(
            (e <= c.half_width).all() for e, c in zip(errors, contrasts, strict=True)
        ),
        "posterior quantile covers": (errors[0] <= posterior_width).all(),
    }


def run(source, name, job):
    scenario = SCENARIOS[name]
    height_uv = half_power_height(source, scenario.effect) if scenario.effect else 0.0
    streams = np.random.default_rng([1, list(SCENARIOS).index(name)]).spawn(scenario.splits)
    table = pd.DataFrame([one_split(source, scenario, height_uv, rng, job) for rng in streams])
    if scenario.effect:
        for peer in ("spm1d", "spm1d permutation"):
            table[f"ours less {peer}"] = table["ours"].astype(int) - table[peer]
    rates = "; ".join(f"{column} {rate(values)}" for column, values in table.items())
    print(f"{source} {name} ({height_uv:.2f} µV): {rates}", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="spm1d")
    with Job(cores=1) as job:
        for name in sys.argv[2:] or SCENARIOS:
            run(sys.argv[1], name, job)
