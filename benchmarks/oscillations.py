"""Synchrosqueezing and particle methods. Usage: python -m benchmarks.oscillations [PART...]

The peers are ssqueezepy and particles; install the second with `--no-deps`. All run on one thread.
"""

import os
import sys
import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from bayes_erg import oscillations
from bayes_erg.core.convergence import convergence
from bayes_erg.core.jobs import Job
from bayes_erg.particles import mcmc_ss, particle_filter, pmmh, sequential_substitutions, smc2
from benchmarks.common import SHARED, rate, timed
from tests.state_spaces import (
    AUTOREGRESSION,
    NOISY,
    NOISY_PRIORS,
    SINE,
    VOLATILITY,
    VOLATILITY_PRIORS,
    guided,
    kalman,
    noisy_data,
    sampled_shares,
    surprise,
)

RUNS, RHO = 400, {"rho": 0.9}


def best_of(count, function, *arguments, **options):
    """The quickest of several runs, which leaves out any compiling."""
    return min(
        (timed(function, *arguments, **options) for _ in range(count)), key=lambda run: run[1]
    )


def squeezing():
    os.environ["SSQ_PARALLEL"] = "0"
    from ssqueezepy import extract_ridges, ssq_stft

    def theirs(x, length):
        window = np.exp(-(((np.arange(length) - length / 2) / (length / 12.5)) ** 2) / 2)
        squeezed, _, hz, _ = ssq_stft(x, window, length, fs=100)
        return hz[extract_ridges(squeezed, hz, transform="stft", parallel=False)[:, 0]]

    def ours(x, length):
        return oscillations.ridge(
            oscillations.synchrosqueeze(x, 100, window_s=length / 1250, step_hz=100 / length)
        )

    for count, length in ((2000, 256), (20_000, 512), (10_000, 1024)):
        hz = 20 + 10 * np.sin(np.arange(count) / 500)
        x = np.random.default_rng(1).normal(np.cos(2 * np.pi * hz.cumsum() / 100), 0.3)
        (a, mine), (b, peer) = (best_of(2, function, x, length) for function in (ours, theirs))
        errors = [round(float(np.median(np.abs(ridge - hz))), 3) for ridge in (a, b)]
        print(
            f"{count} by {length}: {peer / mine:.1f} times; median errors {errors} Hz", flush=True
        )


def filters():
    import particles
    from particles import collectors, state_space_models, variance_estimators
    from particles.kalman import LinearGauss

    data = lfilter([1], [1, -0.9], np.random.default_rng(1).standard_normal(200))
    model = state_space_models.Bootstrap(LinearGauss(sigmaX=1, sigmaY=1, rho=0.9, sigma0=1), data)

    def theirs(count):
        collect = [collectors.Moments(), variance_estimators.Var()]
        particles.SMC(model, count, resampling="multinomial", collect=collect).run()

    for count in (100, 2000, 100_000):
        mine = best_of(3, particle_filter, AUTOREGRESSION, data, RHO, particles=count, filters=1)[1]
        print(f"{count} particles: {best_of(3, theirs, count)[1] / mine:.1f} times", flush=True)


def samplers():
    """On the euro's first 200 returns, with 100 particles. Neither side draws paths.

    Our time depends on how soon the chains converge, so it is taken over six seeds.
    """
    import particles
    from particles import distributions, mcmc, smc_samplers, state_space_models

    returns = np.diff(np.log(pd.read_csv(SHARED / "data/sv_eur_usd/eur_usd.csv")["USD"]))
    data = (returns - returns.mean())[:200]

    class Volatility(state_space_models.StochVol):
        def __init__(self, mu, phi, variance):
            super().__init__(mu=mu, rho=phi, sigma=np.sqrt(variance))

    class Prior(distributions.StructDist):
        def logpdf(self, theta):  # the peer predates NumPy's refusal to take an array as a number
            return np.squeeze(super().logpdf(theta))[()]

    phi = distributions.LinearD(distributions.Beta(20, 1.1), 2, -1)
    laws = {"mu": distributions.Normal(-10), "phi": phi, "variance": distributions.Gamma(0.5, 5)}
    peer = {"ssm_cls": Volatility, "prior": Prior(laws), "data": data}
    convergence([np.random.default_rng(0).random((2, 50))])  # imports

    runs = [
        timed(pmmh, VOLATILITY, data, VOLATILITY_PRIORS, particles=100, paths=False, seed=seed)
        for seed in range(6)
    ]
    mine = sum(tree["posterior"].attrs["ess_bulk_min"] for tree, _ in runs)
    draws, mine = runs[0][0]["posterior"], mine / sum(seconds for _, seconds in runs)
    print(
        "means:",
        *(f"{v.mean():.4f}" for v in (draws["mu"], draws["phi"], draws["variance"] ** 0.5)),
    )
    np.random.seed(1)  # noqa: NPY002 (the peer draws from the global state)
    chain = mcmc.PMMH(niter=2000, Nx=100, **peer)
    seconds = timed(chain.run)[1]
    theirs = (
        convergence(chain.chain.theta[name][None, 300:].reshape(2, -1) for name in laws)[1]
        / seconds
    )
    print(
        f"PMMH: {mine:.0f} effective draws a second, against {theirs:.2f}",
        flush=True,
    )

    runs = [
        timed(smc2, VOLATILITY, data, VOLATILITY_PRIORS, draws=300, paths=False, seed=seed)
        for seed in range(6)
    ]
    tree, mine = runs[0][0], np.mean([seconds for _, seconds in runs])
    run = particles.SMC(smc_samplers.SMC2(init_Nx=100, wastefree=False, len_chain=4, **peer), 300)
    theirs = timed(run.run)[1]
    evidence = tree["posterior"].attrs["log_evidence"] - 100 * np.log(2 * np.pi)
    print(f"SMC²: {theirs / mine:.0f} times; log evidence {evidence:.2f} against {run.logLt:.2f}")


def coverage():
    long = 2 * np.sin(np.arange(1, 201) / 2)
    cases = {
        "1 dimension": (AUTOREGRESSION, SINE, {}),
        "1 dimension, the first state smoothed": (AUTOREGRESSION, SINE, {"smooth": True}),
        "1 dimension, 200 steps, 200 particles": (AUTOREGRESSION, long, {"particles": 200}),
        "10 dimensions, guided": (guided(10), np.tile(SINE[:, None], 10), {"particles": 1000}),
    }
    for name, (model, data, options) in cases.items():
        at, exact = 0 if "smooth" in options else -1, kalman(data.reshape(len(data), -1)[:, 0])
        truth = exact.smoothed_state[0, at]
        runs = [particle_filter(model, data, RHO, seed=seed, **options) for seed in range(RUNS)]
        hits = [np.mean((run.lower[at] < truth) & (truth < run.upper[at])) for run in runs]
        print(
            f"filter, {name}: {rate(hits)}; more filters in {rate([r.filters > 1 for r in runs])}",
            flush=True,
        )
    for dimension in (1, 10):
        precision = np.linalg.inv(0.5 ** np.abs(np.subtract.outer(*[np.arange(dimension)] * 2)))
        rows = []
        for seed in range(RUNS):
            tree = sequential_substitutions(
                lambda x, p=precision: -np.vecdot(x @ p, x) / 2, np.zeros(dimension), seed=seed
            )
            table = tree["estimates"].to_dataset().to_dataframe()
            rows.append(
                [table.eval("lower < 0 < upper"), table.eval("abs(mean) < 1.96 * published_se")]
            )
        ours, papers = np.mean(rows, axis=2).T
        print(
            f"substitutions, {dimension}: {rate(ours)}; by the paper's error {rate(papers)}",
            flush=True,
        )


def surprises(runs=RUNS):
    """Zeros but for one observation. The filter's limits were settled on `NOISY` alone."""
    warnings.filterwarnings("ignore", "At step")
    cases = [(NOISY, {"rho": 0.8, "noise": 0.5}, *surprise(height)) for height in (3, 4, 5)]
    for height in (5, 6, 7):
        data = height * (np.arange(20) == 10)
        cases.append((AUTOREGRESSION, RHO, data, kalman(data).filtered_state[0]))
    for model, parameters, data, exact in cases:
        found = [particle_filter(model, data, parameters, seed=1000 + k) for k in range(runs)]
        holds = np.array([~(run.lower > exact) & ~(run.upper < exact) for run in found])
        given = np.array([np.isfinite(run.se[10]) for run in found])
        print(
            f"{parameters}, a surprise of {data[10]}: given in {rate(given)}, and then covers "
            f"{rate(holds[given, 10]) if given.any() else ''}; the worst step covers or is blank "
            f"{rate(holds[:, holds.mean(axis=0).argmin()])}",
            flush=True,
        )


def tails(runs=10):
    """The exact probability beyond each sampler's 2.5% and 97.5% quantiles, on new data."""
    for sampler in (smc2, pmmh, mcmc_ss):
        rows, seconds = [], []
        for rng in np.random.default_rng(16).spawn(runs):
            data = noisy_data(rng, 50)
            tree, took = timed(sampler, NOISY, data, NOISY_PRIORS, seed=rng)
            shares = sampled_shares(tree, data, (0.025, 0.975))
            rows.append([shares["rho"], shares["noise"], shares["x"].mean(axis=1)])
            seconds.append(took)
        beyond = np.abs(np.array(rows) - [0, 1]).reshape(runs, -1)
        print(
            sampler.__name__,
            *map(rate, beyond.T),
            f"{np.median(seconds):.1f} to {max(seconds):.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    with Job(cores=1):
        for part in sys.argv[1:] or (
            "squeezing",
            "filters",
            "samplers",
            "coverage",
            "surprises",
            "tails",
        ):
            globals()[part]()
