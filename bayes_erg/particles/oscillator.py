"""A worked model: an oscillation whose frequency and amplitude wander, seen in noise.

The signal is the real part of a complex number that turns at the current frequency. Given the
frequencies that number is Gaussian, so each particle carries its mean, variance and
pseudo-variance, and only the frequency is sampled.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import stats

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.recordings import check_rate
from bayes_erg.particles.population import smc2
from bayes_erg.particles.swarm import (
    StateSpace,
    normal_log_density,
)

MOST_SAMPLES = 5000


def oscillator(rate_hz: float, band_hz: Sequence[float]) -> StateSpace:
    """The model, for data of unit variance. Both wanders are standard deviations after a second."""

    def initial(rng: np.random.Generator, shape: tuple[int, int], p: Any) -> np.ndarray:
        zero = np.zeros(shape, dtype=complex)
        return np.array([rng.uniform(band_hz[0], band_hz[1], shape), zero, zero + 2, zero])

    def step(rng: np.random.Generator, x: np.ndarray, t: int, p: Any) -> np.ndarray:
        hz, mean, variance, pseudo = x
        hz = hz.real + p.frequency_wander / np.sqrt(rate_hz) * rng.standard_normal(hz.shape)
        turn = np.exp(2j * np.pi / rate_hz * hz)
        return np.array(
            [hz, turn * mean, variance + 2 * p.amplitude_wander**2 / rate_hz, turn**2 * pseudo]
        )

    def guide(
        rng: np.random.Generator, x: np.ndarray, y: float, t: int, p: Any
    ) -> tuple[Any, Array]:
        hz, mean, variance, pseudo = step(rng, x, t, p)
        shared = (variance + pseudo) / 2
        spread = shared.real + p.noise**2
        gain = shared / spread
        updated = (
            mean + gain * (y - mean.real),
            variance - gain * shared.conj(),
            pseudo - gain * shared,
        )
        return np.array([hz, *updated]), normal_log_density(y, mean.real, np.sqrt(spread))

    return StateSpace(initial, step, lambda *_: 0.0, guide)


def track_oscillation(
    samples: ArrayLike,
    rate_hz: float,
    band_hz: Sequence[float],
    *,
    draws: int = 200,
    particles: int = 60,
    seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Estimate an oscillation's frequency and amplitude over time, and how much both wander.

    Parameters
    ----------
    samples : array
        From 20 to 5,000 evenly spaced samples; about ten a cycle are enough. NaN is skipped.
    rate_hz : float
        Samples a second.
    band_hz : (float, float)
        The range in which the frequency starts. It may wander out of it later.
    draws : int
        How many draws of the posterior to give.
    particles : int
        How many particles each draw's filter has.
    seed : int or numpy.random.Generator, optional
        Makes the result repeatable.

    Returns
    -------
    xarray.DataTree
        For ArviZ. Its `posterior` has the SD of the `noise`, and `frequency_wander` and
        `amplitude_wander`, the SDs of a second's change. Each draw comes with a path of
        `frequency_hz` over `time_s`, and with the `amplitude` that the data up to each time give
        along that path. The paths have too many values for `az.plot_trace` to draw at once: choose
        some with its `var_names` or `coords`.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.particles import track_oscillation
    >>> rng = np.random.default_rng(1)
    >>> samples = rng.normal(np.cos(2 * np.pi * 1.2 * np.arange(60) / 10), 0.2)
    >>> posterior = track_oscillation(samples, 10, (0.7, 1.5), seed=1)["posterior"]
    >>> print(f"{posterior['frequency_hz'].mean().item():.1f} Hz")
    1.2 Hz
    """
    rng, rate_hz, values = (
        np.random.default_rng(seed),
        check_rate(rate_hz),
        np.ravel(samples).astype(float),
    )
    if not (
        0 < band_hz[0] < band_hz[1] < rate_hz / 2
        and 20 <= np.isfinite(values).sum() <= MOST_SAMPLES
    ):
        raise InputError(
            f"This needs a band under {rate_hz / 2:g} Hz, and 20 to {MOST_SAMPLES} samples. "
            "About ten a cycle are enough."
        )
    unit, usual_hz = np.nanstd(values), np.mean(band_hz)
    # The guide starts at the second time.
    data = np.r_[np.nan, (values - np.nanmean(values)) / unit]
    priors = {
        "frequency_wander": stats.lognorm(1, scale=0.03 * usual_hz**1.5),
        "amplitude_wander": stats.lognorm(1, scale=0.1 * usual_hz**0.5),
        "noise": stats.lognorm(1, scale=0.4),
    }
    model = oscillator(rate_hz, band_hz)
    tree = smc2(model, data, priors, draws=draws, particles=particles, seed=rng)
    posterior = tree["posterior"].to_dataset()
    hz, mean, variance, _ = np.moveaxis(tree["states"]["x"].to_numpy()[:, :, 1:], 3, 0)
    amplitude = np.abs(rng.normal(np.abs(mean), np.sqrt(variance.real / 2)))
    dimensions = ("chain", "draw", "time_s")
    posterior = posterior.assign(
        frequency_hz=(dimensions, hz.real),
        amplitude=(dimensions, unit * amplitude),
        amplitude_wander=unit * posterior["amplitude_wander"],
        noise=unit * posterior["noise"],
    )
    return xr.DataTree.from_dict(
        {"posterior": posterior.assign_coords(time_s=np.arange(len(values)) / rate_hz)}
    )
