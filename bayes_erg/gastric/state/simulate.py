"""Simulated trials of a ferret given emetine."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def simulate_trial(
    frequencies_cpm: Sequence[float] = (9.5, 8.5, 7.5),
    minutes: Sequence[float] = (7, 15, 15),
    *,
    paddles: int = 4,
    contacts: int = 4,
    rate_hz: float = 20,
    noise: float = 1.0,
    drift_cpm: float = 0.0,
    seed: int | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate a ferret's stomach at baseline, and in two halves from emetine to the first retch.

    Parameters
    ----------
    frequencies_cpm : list of float
        The rhythm's frequency in each period, in cycles a minute. Each cycle's length varies by 5%.
    minutes : list of float
        The length of each period.
    paddles : int
        How many sites are recorded. The rhythm is weaker at each than at the one before.
    contacts : int
        How many channels each paddle has.
    rate_hz : float
        Samples a second.
    noise : float
        The size of the noise. The rhythm's amplitude is 1 at the first paddle.
    drift_cpm : float
        The size of slow wanderings in frequency, which bring changes in amplitude with them. They
        have nothing to do with the state.
    seed : int, optional
        Makes the simulation repeatable.

    Returns
    -------
    samples : DataFrame
        A row a sample and a column a channel, named p1c1, p1c2 and so on.
    events : DataFrame
        The `event` and `time_s` of the infusion and of the first retch.

    Examples
    --------
    >>> import bayes_erg
    >>> samples, events = bayes_erg.simulate_trial(paddles=1, contacts=2, seed=1)
    >>> list(samples), events["time_s"].tolist()
    (['p1c1', 'p1c2'], [420.0, 2220.0])
    """
    rng = np.random.default_rng(seed)
    cpm = np.repeat(frequencies_cpm, np.rint(np.multiply(minutes, 60 * rate_hz)).astype(int))
    keep = 0.9 ** (1 / (60 * rate_hz))  # a correlation of 0.9 from one minute to the next
    shocks = rng.normal(0, np.sqrt(1 - keep**2), (len(cpm), 1 + paddles))
    wander = (
        drift_cpm
        * lfilter([1], [1, -keep], shocks, axis=0, zi=rng.standard_normal((1, 1 + paddles)))[0]
    )
    turns = (cpm + wander[:, 0]) / (60 * rate_hz)
    phase = 2 * np.pi * rng.normal(turns, 0.05 * np.sqrt(np.abs(turns))).cumsum()
    waves = np.exp(0.3 * wander[:, 1:]) * np.sin(phase[:, None] - 0.8 * np.arange(paddles))
    slow = lfilter(
        [np.sqrt(1 / rate_hz)], [1, -(1 - 0.5 / rate_hz)], rng.standard_normal(waves.shape), axis=0
    )
    signals = np.repeat(waves * np.linspace(1, 0.4, paddles) + 0.7 * noise * slow, contacts, axis=1)
    names = [f"p{p + 1}c{c + 1}" for p in range(paddles) for c in range(contacts)]
    events = pd.DataFrame(
        {"event": ["infusion", "retch"], "time_s": [60.0 * minutes[0], 60.0 * sum(minutes)]}
    )
    return pd.DataFrame(rng.normal(signals, noise), columns=names), events
