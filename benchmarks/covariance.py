"""Error rate and power of the covariance test. Takes about 6 minutes."""

import numpy as np

from bayes_erg.core.jobs import Job
from bayes_erg.erg.covariance import covariance_test
from bayes_erg.erg.design.questions import make_study
from bayes_erg.erg.settings import Settings
from benchmarks.calibration import SCENARIOS
from benchmarks.common import rate
from benchmarks.splits import Scenario, split

CASES = {name: SCENARIOS[name] for name in ("25v38", "8v8", "two-eyes", "confounded")} | {
    "8v8, means far apart": Scenario(sizes=(8, 8), effect="broad"),
    "longer correlation": Scenario(smoothing_ms=1, splits=100),
    "twice-as-variable": Scenario(spread=2, splits=100),
    "much longer correlation": Scenario(smoothing_ms=3, splits=100),
}


def rejects(source, scenario, rng):
    study = make_study(split(source, scenario, 10, rng), Settings(covariates=scenario.covariates))
    return covariance_test(study.questions.modelled, rng, Job(cores=1))["p_value"].min() <= 0.05


if __name__ == "__main__":
    with Job(cores=1):
        for source in ("perg", "flash"):
            for number, (name, scenario) in enumerate(CASES.items()):
                streams = np.random.default_rng([2, number]).spawn(scenario.splits)
                print(
                    source,
                    name,
                    rate([rejects(source, scenario, rng) for rng in streams]),
                    flush=True,
                )
