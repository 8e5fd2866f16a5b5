"""Time and peak memory of the functions that no command runs, on an input and ten times it."""

import sys
import tracemalloc

import numpy as np
import pandas as pd

import bayes_erg
from bayes_erg import oscillations as tf
from bayes_erg import particles
from bayes_erg.core.jobs import Job
from benchmarks.common import timed
from tests.state_spaces import AUTOREGRESSION, UNIFORM


def noise(*shape):
    return np.random.default_rng(7).standard_normal(shape)


def tone(count):
    return np.cos(0.6 * np.arange(count)) + 0.3 * noise(count)


def infants(k):
    table = pd.DataFrame(noise(100 * k, 12)).add_prefix("f")
    return (
        table.assign(age=table.sum(axis=1), infant=table.index // 3),
        "age",
        "infant",
        list(table),
    )


def forecast(k):
    fit = bayes_erg.fit_experts(
        bayes_erg.simulate_perfusion(seed=7),
        "ktrans ~ visit",
        2,
        method="em",
        seed=7,
        progress=False,
    )
    return bayes_erg.predict_visits(fit, bayes_erg.simulate_perfusion((25 * k, 75 * k), seed=8))


def field(k):
    cosines, sd = particles.field_basis([0.2, 0.7], 20 * k)
    return particles.pcn(lambda u: ((u @ cosines - 1) ** 2).sum(axis=1), sd, seed=7)


PLANES = ("stft", "synchrosqueeze", "reassigned", "deshape", "conceft")
CASES = {
    **{n: lambda k, n=n: getattr(tf, n)(tone(2000 * k), 100, window_s=0.15) for n in PLANES},
    "cwt": lambda k: tf.cwt(tone(10_000 * k), 100, band_hz=(1, 40)),
    "wigner_ville": lambda k: tf.wigner_ville(tone(2000 * k), 100, frequencies=512),
    "components": lambda k: tf.components(tf.synchrosqueeze(tone(2000 * k), 100, window_s=0.15), 2),
    "sparse_gabor": lambda k: tf.sparse_gabor(tone(5000 * k), 100),
    "emd": lambda k: tf.emd(tone(5000 * k)),
    "iterative_filtering": lambda k: tf.iterative_filtering(tone(50_000 * k), 100, 4),
    "blaschke": lambda k: tf.blaschke(tone(50_000 * k)),
    "scattering": lambda k: tf.scattering(tone(5000 * k), 100, band_hz=(2, 40)),
    "diffusion_map": lambda k: tf.diffusion_map(noise(300 * k, 50)),
    "network_events": lambda k: tf.network_events(np.abs(noise(100_000 * k)) * 100 * k),
    "oscillatory_power": lambda k: tf.oscillatory_power(noise(240_000 * k), 1000),
    "phase_amplitude_coupling": lambda k: tf.phase_amplitude_coupling(noise(240_001 * k), 1000),
    "burst_features": lambda k: tf.burst_features(noise(240_001 * k), 100),
    "predict_age": lambda k: tf.predict_age(*infants(k)),
    "age_correlations": lambda k: tf.age_correlations(*infants(k)),
    "compare_feature": lambda k: tf.compare_feature(*noise(2, 100 * k)),
    "circular_distance": lambda k: bayes_erg.circular_distance(*np.exp(noise(2, 1000 * k, 72))),
    "circular_barycenter": lambda k: bayes_erg.circular_barycenter(np.exp(noise(7 * k, 72))),
    "predict_visits": forecast,
    "simulate_study": lambda k: bayes_erg.simulate_study({"A": bayes_erg.Cohort(60 * k)}),
    "particle_filter": lambda k: particles.particle_filter(
        AUTOREGRESSION, tone(200 * k), {"rho": 0.9}
    ),
    "smc2": lambda k: particles.smc2(AUTOREGRESSION, tone(30 * k), UNIFORM, seed=7),
    "pmmh": lambda k: particles.pmmh(AUTOREGRESSION, tone(30 * k), UNIFORM, seed=7),
    "track_oscillation": lambda k: particles.track_oscillation(
        tone(50 * k), 10, (0.5, 1.5), seed=7
    ),
    "pcn": field,
    "sequential_substitutions": lambda k: particles.sequential_substitutions(
        lambda x: -np.vecdot(x, x) / 2, np.zeros(k), seed=7
    ),
}


if __name__ == "__main__":
    with Job(cores=1):
        for name in sys.argv[1:] or CASES:
            tracemalloc.start()  # tracing slows a run, so this one is not timed; it also imports
            CASES[name](10)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            small, large = (timed(CASES[name], k)[1] for k in (1, 10))
            print(f"{name}: {small:.3f} s, and {large:.2f} s in {peak / 1e6:.0f} MB", flush=True)
