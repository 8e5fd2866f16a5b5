"""Simulated high-resolution electrogastrograms, and a cohort of the paper's design."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from bayes_erg.gastric.directions.features import BINS
from bayes_erg.models.von_mises import Mixture
from bayes_erg.signal.transport import circular_distance

GROUPS = {"control": 7, "gastroparesis": 18, "dyspepsia": 7}
# The intercept, and slopes on the distances to uniform and to normal, which give about the paper's
# correlation of 0.8 among the subjects on the line.
LINE = (0.8, -0.05, 0.3)
OFFSET, RESIDUAL_SD = 0.8, 0.25
EPISODES = 90


def grid_positions(side: int = 5, spacing_mm: float = 20) -> pd.DataFrame:
    """Lay out a square array, with electrodes named e1, e2 and so on.

    Parameters
    ----------
    side : int
        How many electrodes lie along each side.
    spacing_mm : float
        The distance between neighbours.

    Returns
    -------
    DataFrame
        A row an electrode, with `electrode`, `x_mm` and `y_mm`, as `wave_directions` takes.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.grid_positions(side=2, spacing_mm=10)
      electrode  x_mm  y_mm
    0        e1     0     0
    1        e2    10     0
    2        e3     0    10
    3        e4    10    10
    """
    y, x = spacing_mm * np.indices((side, side)).reshape(2, -1)
    return pd.DataFrame({"electrode": [f"e{k + 1}" for k in range(side**2)], "x_mm": x, "y_mm": y})


def simulate_array(
    directions_deg: ArrayLike = 0,
    *,
    positions: pd.DataFrame | None = None,
    minutes: float = 90,
    rate_hz: float = 4,
    speed_mm_s: float = 4,
    noise: float = 0.5,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulate plane waves of unit height, near 3 cycles a minute, over an array of electrodes.

    Parameters
    ----------
    directions_deg : float or list of float
        Where the waves head, anticlockwise from +x. Several directions each last an equal time.
    positions : DataFrame, optional
        A table of `electrode`, `x_mm` and `y_mm`. By default that of `grid_positions`.
    minutes : float
        The length of the recording.
    rate_hz : float
        Samples a second.
    speed_mm_s : float
        How fast the waves travel.
    noise : float
        The standard deviation of each electrode's white noise. A slow drift grows with it.
    seed : int, optional
        Makes the simulation repeatable.

    Returns
    -------
    DataFrame
        A row a sample and a column an electrode.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.simulate_array([0, 180], minutes=10, rate_hz=2, seed=1).shape
    (1200, 25)
    """
    rng = np.random.default_rng(seed)
    positions = grid_positions() if positions is None else positions
    count, angles = round(minutes * 60 * rate_hz), np.radians(np.atleast_1d(directions_deg))
    places = positions[["x_mm", "y_mm"]].to_numpy() - positions[["x_mm", "y_mm"]].mean().to_numpy()
    delays = np.column_stack([np.cos(angles), np.sin(angles)]) @ places.T / speed_mm_s
    pattern = np.exp(-2j * np.pi * 0.05 * delays)[np.arange(count) * len(angles) // count]
    clock = (
        2 * np.pi * 0.05 * np.arange(count) / rate_hz
        + rng.normal(0, 0.02 / rate_hz**0.5, count).cumsum()
    )
    waves = (gaussian_filter1d(pattern, 2 * rate_hz, axis=0) * np.exp(1j * clock)[:, None]).real
    white, steps = rng.standard_normal((2, *waves.shape))
    samples = waves + noise * (white + 0.03 / rate_hz**0.5 * steps.cumsum(axis=0))
    return pd.DataFrame(samples, columns=list(positions["electrode"]))


def simulate_cohort(
    planted: int = 7, *, seed: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate the symptom scores and slow-wave directions of 32 subjects, for `fit_symptoms`.

    Parameters
    ----------
    planted : int
        How many of the 18 subjects with gastroparesis score 0.8 more than their waves explain.
    seed : int, optional
        Makes the simulation repeatable.

    Returns
    -------
    scores : DataFrame
        A row a subject, with `subject`, `group`, `score`, `follow_up` and whether it is `planted`.
    directions : DataFrame
        Each `subject`'s `angle_deg` from the duodenum, in each of 90 minutes.

    Examples
    --------
    >>> import bayes_erg
    >>> scores, directions = bayes_erg.simulate_cohort(planted=5, seed=1)
    >>> len(scores), int(scores["planted"].sum()), len(directions)
    (32, 5, 2880)
    """
    rng = np.random.default_rng(seed)
    group = np.repeat(list(GROUPS), list(GROUPS.values()))
    control, count = group == "control", len(group)
    backward = np.where(control, rng.uniform(0, 0.08, count), rng.uniform(0, 0.65, count))
    kappa = np.where(control, rng.uniform(5, 10, count), rng.uniform(1.5, 10, count))
    points = np.column_stack([kappa, 5 * np.exp(1j * rng.normal(np.pi, 0.4, count))])
    masses = Mixture(points, np.column_stack([1 - backward, backward])).masses(BINS)
    features = [
        np.ones(count),
        *(circular_distance(masses, to) for to in (np.ones(BINS), masses[control].mean(axis=0))),
    ]
    is_planted = np.isin(
        np.arange(count),
        rng.choice(np.flatnonzero(group == "gastroparesis"), planted, replace=False),
    )
    score = rng.normal(np.dot(LINE, features) + OFFSET * is_planted, RESIDUAL_SD)
    seen_again = np.r_[np.flatnonzero(is_planted)[:3], np.flatnonzero(~is_planted & ~control)[:2]]
    follow_up = np.where(
        np.isin(np.arange(count), seen_again), rng.normal(score - OFFSET * is_planted, 0.1), np.nan
    )
    subject = [f"G{k + 1:02d}" for k in range(count)]
    scores = pd.DataFrame(
        {
            "subject": subject,
            "group": group,
            "score": score,
            "follow_up": follow_up,
            "planted": is_planted,
        }
    )

    chosen = np.where(
        rng.random((count, EPISODES)) < backward[:, None], points[:, 1:], points[:, :1]
    )
    angle = np.degrees(rng.vonmises(np.angle(chosen), np.abs(chosen))) % 360
    return scores, pd.DataFrame(
        {"subject": np.repeat(subject, EPISODES), "angle_deg": angle.ravel()}
    )
