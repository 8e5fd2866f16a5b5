"""The collapsed program against the literal one, each on one core. Takes about 20 minutes."""

import numpy as np
from stanio.json import dump_stan_json

from bayes_erg import Priors
from bayes_erg.core.convergence import convergence
from bayes_erg.core.jobs import Job
from bayes_erg.models.published import data_scale, fit_published
from bayes_erg.stan.build import executable
from bayes_erg.stan.chain import Warmup, run_chain
from benchmarks.common import SHARED, simulated_curves, timed


def main():
    curves, priors = simulated_curves(25, seed=1), Priors()
    with Job(cores=1) as job:
        literal = executable("literal", job, (SHARED / "baseline/literal.stan").read_text())
        executable("published_collapsed", job)
        ours, our_seconds = timed(fit_published, curves, priors, np.random.default_rng(1), job)

        unit = data_scale(curves)
        data = {"n": 25, "p": 100, "Y": curves, "df": 3, "eta": priors.eta}
        data |= {"s": priors.sd_scale * unit, "tau": priors.mean_scale * unit}
        warmup = Warmup(500, adapt_metric=True, init_radius=0.5)
        (theirs, _), seconds = timed(
            run_chain, literal, dump_stan_json(data), warmup, 500, 1, job, 0
        )

    our_ess, ess = convergence([ours.mu])[1], convergence([theirs["mu"][None]])[1]
    gap = np.abs(theirs["mu"].mean(axis=0) - ours.mu.mean(axis=(0, 1))) / ours.mu.std(axis=(0, 1))
    print(f"collapsed: least ESS of the mean {our_ess:.0f} in {our_seconds:.1f} s")
    print(f"literal: {ess:.1f} in {seconds:.0f} s, {theirs['divergent__'].sum():.0f} divergences")
    print(f"ratio: {our_ess / our_seconds / (ess / seconds):.0f}")
    print(f"the means differ by at most {gap.max():.2f} posterior standard deviations")


if __name__ == "__main__":
    main()
