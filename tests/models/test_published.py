import numpy as np
import pytest

from bayes_erg import Cohort, InputError, Priors, simulate_study
from bayes_erg.models.published import approximate_published, check_proper, fit_published, plan_for
from bayes_erg.signal.gam import resample


@pytest.mark.parametrize(
    ("n", "p", "eta", "program"),
    [
        (25, 100, 1, "collapsed"),
        (100, 99, 1, "collapsed"),
        (101, 99, 1, "onion"),
        (25, 100, 1.2, "onion"),
        (5, 8, 1, "onion"),
    ],
)
def test_the_program_is_chosen_from_the_problem(n, p, eta, program):
    assert plan_for(n, p, Priors(eta=eta)).program == f"published_{program}"


def test_a_problem_past_the_limit_is_refused():
    with pytest.raises(InputError, match="too many"):
        plan_for(500, 200, Priors())


def test_an_improper_posterior_is_refused_with_its_cause(rng):
    curves = rng.standard_normal((30, 12))
    check_proper(curves)
    with pytest.raises(InputError, match="baseline correction"):
        check_proper(curves - curves[:, :3].mean(axis=1, keepdims=True))
    with pytest.raises(InputError, match="2 of them repeat"):
        check_proper(curves[[0, 1, 2, 3, 4, 0, 1]])


def test_the_papers_size_converges_and_the_approximation_is_close(rng, job):
    study = simulate_study({"ADHD": Cohort(25)}, eyes=("right",), flashes=(1.2,), seed=0)
    curves = resample(study.time_ms, study.amplitude_uv, np.linspace(-50.24, 169.34, 100))
    fit = fit_published(curves, Priors(), rng, job)
    assert fit.diagnostics.ess_bulk_min >= 1000
    assert (fit.diagnostics.rhat_max <= 1.01, fit.diagnostics.retries) == (True, 0)

    mean, sd, correlation = approximate_published(curves, Priors())
    assert np.abs((mean - fit.mu.mean(axis=(0, 1))) / sd).max() < 0.2
    assert sd == pytest.approx(fit.mu.std(axis=(0, 1)), rel=0.12)
    assert correlation == pytest.approx(fit.matrices.correlation, abs=0.02)


def test_more_traces_than_times_approaches_the_sample(rng, job):
    truth = 0.9 ** np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    curves = rng.multivariate_normal(np.arange(6), truth, 2000)
    fit = fit_published(curves, Priors(df=200), rng, job)
    assert fit.mu.mean(axis=(0, 1)) == pytest.approx(curves.mean(axis=0), abs=0.01)
    assert fit.matrices.covariance == pytest.approx(np.cov(curves.T), abs=0.03)
