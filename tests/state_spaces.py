"""State-space models with known answers, some from the Kalman smoother of statsmodels."""

import numpy as np
from scipy import signal, stats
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


NOISY = StateSpace(
    initial=lambda rng, shape, p: rng.standard_normal(shape),
    step=lambda rng, x, t, p: p.rho * x + 0.6 * rng.standard_normal(x.shape),
    observe=lambda y, x, t, p: normal_log_density(y, x, p.noise),
)
NOISY_PRIORS = {"rho": stats.uniform(-1, 2), "noise": stats.halfnorm()}


def noisy_posterior(data, rho, noise):
    """For `NOISY`: the log-likelihood, and the states' means and SDs, from their joint normal."""
    lag = np.subtract.outer(*[np.arange(len(data))] * 2)
    root = np.tril(rho ** np.abs(lag)) * np.r_[1, np.full(len(data) - 1, 0.6)]
    prior = root @ root.T
    total = prior + noise**2 * np.eye(len(data))
    gain = np.linalg.solve(total, prior).T
    height = -(data @ np.linalg.solve(total, data) + np.linalg.slogdet(total)[1]) / 2
    return height, gain @ data, noise * np.sqrt(gain.diagonal())


def exact_shares(data, found):
    """The exact posterior probability under the quantiles of `rho`, `noise` and `x` in `found`."""
    grids = {"rho": np.linspace(-1, 1, 61), "noise": np.linspace(0, 2, 101)}
    rho, noise = ((edges[1:] + edges[:-1]) / 2 for edges in grids.values())
    fits = [noisy_posterior(data, a, b) for a in rho for b in noise]
    heights, means, sds = (np.array(column) for column in zip(*fits, strict=True))
    weight = np.exp(heights - heights.max()).reshape(len(rho), -1) * stats.halfnorm.pdf(noise)
    weight /= weight.sum()
    shares = {
        name: np.interp(found[name], edges, np.r_[0, weight.sum(axis=1 - k).cumsum()])
        for k, (name, edges) in enumerate(grids.items())
    }
    return shares | {"x": weight.ravel() @ stats.norm.cdf(found["x"][:, None], means, sds)}


def sampled_shares(tree, data, shares=(0.025, 0.5, 0.975)):
    draws = {**tree["posterior"].data_vars, **tree["states"].data_vars}
    return exact_shares(
        data, {name: v.quantile(shares, ("chain", "draw")).to_numpy() for name, v in draws.items()}
    )


def noisy_data(rng, steps=30, noise=0.5):
    return rng.normal(signal.lfilter([0.6], [1, -0.8], rng.standard_normal(steps)), noise)


def surprise(height):
    """Zeros but for one observation, and the exact filtered means under `NOISY`."""
    data = height * (np.arange(20) == 10)
    return data, np.array([noisy_posterior(data[: k + 1], 0.8, 0.5)[1][-1] for k in range(20)])
