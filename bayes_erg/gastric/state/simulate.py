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
    """A recording, and its events: a baseline, and the two halves from infusion to first retch.

    Each cycle's length varies by 5%. `drift_cpm` is the size of slow wanderings in frequency,
    which bring changes in amplitude with them; they have nothing to do with the state.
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
