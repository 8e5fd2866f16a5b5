"""Coverage of the flash-series intervals, with subjects drawn about fixed true curves."""

import numpy as np
from scipy.special import expit

from bayes_erg.core.jobs import Job
from bayes_erg.models.flash_series import fit_series
from benchmarks.common import rate

SIMULATIONS, SUBJECTS = 60, 8
GAINS = (1, 0.7)
NAKA_RUSHTON = {"vmax_uv": 300, "semi_saturation_log": -2, "exponent": 0.9}
HILL = {"vmax_uv": 15, "semi_saturation_log": 0.6, "bell_uv": 20}
HILL |= {"bell_centre_log": 0.3, "bell_width_log": 0.4}


def naka_rushton(flash, vmax, middle, exponent):
    return vmax * expit(np.log(10) * exponent * (flash - middle))


def hill(flash, vmax, middle, bell, centre, width):
    return naka_rushton(flash, vmax, middle, 1) + bell * np.exp(
        -(((flash - centre) / width) ** 2) / 2
    )


CASES = {
    "naka-rushton": (naka_rushton, NAKA_RUSHTON, np.arange(-3.5, 0.6, 0.5)),
    "photopic-hill": (hill, HILL, np.arange(-0.8, 2.5, 0.4)),
}


def covered(name, rng, job):
    """Whether each group's 95% interval holds each true parameter."""
    curve, truth, flash = CASES[name]
    group = np.repeat([0, 1], SUBJECTS)
    gain = np.take(GAINS, group) * rng.lognormal(0, 0.2, len(group))
    shift = rng.normal(0, 0.1, (len(group), 1))
    expected = gain[:, None] * curve(flash - shift, *truth.values())
    noise = np.hypot(0.03 * expected.mean(), 0.06 * expected)
    draws, *_ = fit_series(name, flash, rng.normal(expected, noise), group, rng, job)
    hits = []
    for parameter, value in truth.items():
        lower, upper = np.quantile(draws[parameter], (0.025, 0.975), axis=(0, 1))
        true = value * np.array(GAINS if parameter.endswith("_uv") else (1, 1))
        hits.append((lower <= true) & (true <= upper))
    return hits


if __name__ == "__main__":
    with Job(cores=1) as job:
        for name, (_, truth, _) in CASES.items():
            streams = np.random.default_rng(6).spawn(SIMULATIONS)
            hits = np.array([covered(name, rng, job) for rng in streams])
            for parameter, column in zip(truth, hits.mean(axis=2).T, strict=True):
                print(name, parameter, rate(column), flush=True)
            print(name, "all", rate(hits.mean(axis=(1, 2))), flush=True)
