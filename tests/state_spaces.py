"""State-space models with known answers, some from the Kalman smoother of statsmodels."""

import numpy as np
from scipy import stats
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

from bayes_erg.particles import StateSpace, normal_log_density

SINE = 2 * np.sin(np.arange(1, 26) / 2)
UNIFORM = {"rho": stats.uniform(-1, 2)}
AUTOREGRESSION = StateSpace(
    initial=lambda rng, shape, p: rng.standard_normal(shape),
    step=lambda rng, x, t, p: p.rho * x + rng.standard_normal(x.shape),
    observe=lambda y, x, t, p: normal_log_density(y, x, 1),
)
VOLATILITY = StateSpace(
    initial=lambda rng, shape, p: (
        p.mu + np.sqrt(p.variance / (1 - p.phi**2)) * rng.standard_normal(shape)
    ),
    step=lambda rng, x, t, p: (
        p.mu + p.phi * (x - p.mu) + np.sqrt(p.variance) * rng.standard_normal(x.shape)
    ),
    observe=lambda y, x, t, p: -0.5 * (x + y**2 * np.exp(-x)),
)
VOLATILITY_PRIORS = {
    "mu": stats.norm(-10, 1),
    "phi": stats.beta(20, 1.1, -1, 2),
    "variance": stats.chi2(1, scale=0.1),
}


def guided(dimension):
    """Independent copies of the autoregression, with the best proposal there is."""

    def guide(rng, x, y, t, p):
        mean = (p.rho * x + y[:, None, None]) / 2
        new = mean + 0.5**0.5 * rng.standard_normal(x.shape)
        return new, (
            normal_log_density(new, p.rho * x, 1) - normal_log_density(new, mean, 0.5**0.5)
        ).sum(axis=0)

    return StateSpace(
        lambda rng, shape, p: rng.standard_normal((dimension, *shape)),
        AUTOREGRESSION.step,
        lambda y, x, t, p: normal_log_density(y[:, None, None], x, 1).sum(axis=0),
        guide,
    )


def kalman(data, rho=0.9):
    ones = ("design", "obs_cov", "selection", "state_cov")
    model = KalmanSmoother(1, 1, transition=[rho], **dict.fromkeys(ones, (1.0,)))
    model.bind(np.array(data, dtype=float))
    model.initialize_known([0.0], [[1.0]])
    return model.smooth()
