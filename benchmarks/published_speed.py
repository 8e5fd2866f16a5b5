"""A lower bound on the collapsed program's gain over the literal one, each on one core.

The literal program does not converge, so its own effective draws cannot be measured well. It is
credited with more than it shows. Its time is that of a short run, scaled up, which understates it:
the first trajectories are no longer than later ones. Takes about 10 minutes.
"""

import numpy as np
from stanio.json import dump_stan_json

from bayes_erg import Priors, read_waveforms
from bayes_erg.core.convergence import convergence
from bayes_erg.core.jobs import Job
from bayes_erg.models.published import data_scale, fit_published
from bayes_erg.signal.gam import resample
from bayes_erg.stan.build import executable
from bayes_erg.stan.chain import Warmup, run_chain
from benchmarks.common import SHARED, simulated_curves, timed

CREDITED_DRAWS_AN_ITERATION = 31 / 1000
ITERATIONS = 100


def real_curves(count=25):
    """Rabbits' dark-adapted ERGs to bright flashes, before treatment."""
    study = read_waveforms(sorted(SHARED.glob("data/rabbit_study/exports/Baseline */* DA.esp6")))
    rows = study.traces.query("test == 'dark-adapted' and channel == 'ERG' and flash >= 0").index
    times, values = ([own[k] for k in rows[:count]] for own in (study.time_ms, study.amplitude_uv))
    return resample(times, values, np.linspace(-20, 200, 100))


def literal_seconds(curves, priors, job):
    """For each iteration."""
    literal = executable("literal", job, (SHARED / "baseline/literal.stan").read_text())
    unit = data_scale(curves)
    data = {"n": len(curves), "p": 100, "Y": curves, "df": 3, "eta": priors.eta}
    data |= {"s": priors.sd_scale * unit, "tau": priors.mean_scale * unit}
    warmup = Warmup(ITERATIONS - 10, adapt_metric=True, init_radius=0.5)
    return timed(run_chain, literal, dump_stan_json(data), warmup, 10, 1, job, 0)[1] / ITERATIONS


if __name__ == "__main__":
    with Job(cores=1) as job:
        executable("published_collapsed", job)
        for name, curves in {"real": real_curves(), "simulated": simulated_curves(25, 1)}.items():
            ours, seconds = timed(fit_published, curves, Priors(), np.random.default_rng(1), job)
            ess, each = convergence([ours.mu])[1], literal_seconds(curves, Priors(), job)
            print(
                f"{name}: least ESS of the mean {ess:.0f} in {seconds:.1f} s; the literal program "
                f"takes {each:.2f} s an iteration; ratio at least "
                f"{ess / seconds / (CREDITED_DRAWS_AN_ITERATION / each):.0f}",
                flush=True,
            )
