"""The mixture of experts against its peers, on one core.

Usage: python -m benchmarks.experts_speed flexmix|stan|scale. flexmix needs `Rscript` on the path,
with the R packages flexmix and mvtnorm.
"""

import subprocess
import sys
from tempfile import NamedTemporaryFile

import numpy as np
import pandas as pd
from stanio.json import dump_stan_json

from bayes_erg import fit_experts, simulate_perfusion
from bayes_erg.core.convergence import convergence
from bayes_erg.core.jobs import Job
from bayes_erg.stan.build import executable
from bayes_erg.stan.chain import Warmup, run_chain
from benchmarks.common import PEERS, SHARED, timed

ONE_CORE = {"seed": 1, "cores": 1, "progress": False}
FLEXMIX = """
suppressMessages(library(flexmix)); set.seed(1); d <- read.csv("{path}")
model <- FLXMRlmm(random = ~ {random}, varFix = c(Random = TRUE, Residual = TRUE))
took <- system.time(fit <- flexmix({formula} | subject, data = d, k = 2, model = model,
                                   control = list(iter.max = 1000)))
cat(sprintf("%.3f", logLik(fit)), took[["elapsed"]])
"""


def study(subjects):
    return simulate_perfusion((subjects // 4, subjects - subjects // 4), seed=3)


def flexmix():
    """Our 20 starts against its one. It has no effects common to classes, so none is asked for."""
    paquid = pd.read_csv(SHARED / "data/lcmm_paquid/paquid.csv").rename(columns={"ID": "subject"})
    quadratic = "age65 + I(age65^2)"
    cases = {
        "paquid": (paquid.dropna(subset="normMMSE"), f"normMMSE ~ {quadratic} + CEP", quadratic),
        "20,000 subjects": (study(20_000), "ktrans ~ visit", "1"),
    }
    fit_experts(study(40), "ktrans ~ visit", 1, method="em", **ONE_CORE)  # imports
    for name, (table, formula, random) in cases.items():
        ours, seconds = timed(
            fit_experts, table, formula, 2, random=random, method="em", **ONE_CORE
        )
        print(f"{name}: ours {ours.summary['log_likelihood']:.3f} in {seconds:.1f} s", flush=True)
        with NamedTemporaryFile(suffix=".csv") as file:
            table.to_csv(file.name, index=False)
            script = FLEXMIX.format(path=file.name, formula=formula, random=random)
            try:
                height, theirs = subprocess.check_output(
                    ["Rscript", "-e", script], text=True, timeout=300
                ).split()
            except subprocess.TimeoutExpired:
                height, theirs = "unfinished", 300
        print(f"flexmix {height} in {theirs} s: {float(theirs) / seconds:.0f} times", flush=True)


def stan():
    """Least effective draws a second over the population's parameters, warm-up included."""
    start = {"intercept": [1.7, 3.4], "slope": [-0.2, -0.6], "share": 0.7}
    warmup = Warmup(300, adapt_metric=True, position=start | {"subject_sd": 0.3, "sigma": 0.35})
    with Job(cores=1) as job:
        program = executable("sampled_effects", job, (PEERS / "sampled_effects.stan").read_text())
        for subjects in (39, 400):
            table = study(subjects)
            ours = fit_experts(table, "ktrans ~ visit", 2, **ONE_CORE).diagnostics.iloc[0]
            y = table["ktrans"].to_numpy().reshape(-1, 3)
            data = dump_stan_json({"subjects": subjects, "y": y})
            runs = [timed(run_chain, program, data, warmup, 500, k, job, 0) for k in range(4)]
            ess = convergence(np.stack([run[0][0][n] for run in runs]) for n in warmup.position)[1]
            theirs, mine = ess / sum(run[1] for run in runs), ours.ess_bulk_min / ours.seconds
            print(
                f"{subjects}: {mine:.0f} against {theirs:.1f}: {mine / theirs:.1f} times",
                flush=True,
            )


def scale():
    for subjects in (200, 2000, 20_000):
        for method in ("em", "bayes"):
            _, seconds = timed(
                fit_experts, study(subjects), "ktrans ~ visit", 2, method=method, **ONE_CORE
            )
            print(f"{subjects} subjects, {method}: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("flexmix", "stan", "scale"):
        globals()[name]()
