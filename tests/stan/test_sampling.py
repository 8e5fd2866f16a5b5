from dataclasses import replace

import numpy as np
import pytest

from bayes_erg import ConvergenceError, Priors
from bayes_erg.core.convergence import convergence
from bayes_erg.models.calibrated import plan_for, stan_data
from bayes_erg.models.robust import Regression
from bayes_erg.stan.sampling import sample


@pytest.fixture
def task(rng):
    scores = rng.standard_normal((20, 2))
    problem = Regression(scores, np.ones((20, 1)), (20,))
    plan = replace(plan_for(problem), monitor=("beta",))
    return plan, stan_data(scores, problem, np.ones(20), Priors())


def keep_beta(values, _):
    return {"beta": values["beta"]}


def test_samples_on_until_there_are_enough_effective_draws(task, rng, job):
    plan, data = task
    draws, diagnostics = sample(replace(plan, draws=50, ess_min=1500), data, keep_beta, rng, job)
    assert draws["beta"].shape[1] > 50
    assert diagnostics.retries == 0
    assert (diagnostics.rhat_max, diagnostics.ess_bulk_min) == convergence([draws["beta"]])[:2]
    assert diagnostics.ess_tail_min >= 400
    assert diagnostics.ess_bulk_min >= 1500


def test_divergences_cause_a_retry(task, rng, job):
    plan, data = task
    reckless = replace(plan, warmup=replace(plan.warmup, acceptance=0.1))
    _, diagnostics = sample(reckless, data, keep_beta, rng, job)
    assert (diagnostics.retries, diagnostics.divergences) == (1, 0)


def test_chains_that_disagree_are_refused(task, rng, job):
    def apart(values, rng):
        return {"beta": values["beta"] + 100 * rng.random()}

    with pytest.raises(ConvergenceError, match="R-hat"):
        sample(*task, apart, rng, job)
