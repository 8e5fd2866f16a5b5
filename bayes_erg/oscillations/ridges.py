"""Ridges through a transform, and the components that lie along them."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.oscillations.plane import TimeFrequency

FLOOR = 1e-3  # of the largest magnitude; anything less is as good as nothing


@dataclass(frozen=True)
class Component:
    """One oscillation, at each time of the transform.

    Attributes
    ----------
    signal : array
        Its own part of the samples.
    frequency_hz : array
        Its instantaneous frequency.
    amplitude : array
        Its envelope, in the samples' units.
    phase : array
        In radians, unwrapped.
    """

    signal: Array
    frequency_hz: Array
    amplitude: Array
    phase: Array


def ridge(transform: TimeFrequency, penalty: float = 0.2) -> Array:
    """Follow the strongest frequency through time.

    The path maximises the sum of log magnitudes, less the cost of its jumps. No jump is tried that
    costs more than twice what one time could gain, which keeps the search fast.

    Parameters
    ----------
    transform : TimeFrequency
        What any of the transforms gave.
    penalty : float
        A jump of j frequency bins from one time to the next costs `penalty` · j². Raise it for a
        smoother ridge.

    Returns
    -------
    array
        The ridge's frequency in Hz, at each time of the transform.

    Examples
    --------
    The frequency of this chirp rises from 5 Hz by 1 Hz a second:

    >>> import numpy as np
    >>> from bayes_erg.oscillations import ridge, stft
    >>> time_s = np.arange(1000) / 100
    >>> chirp = np.cos(2 * np.pi * (5 * time_s + time_s**2 / 2))
    >>> ridge(stft(chirp, 100, window_s=0.4))[[200, 500, 800]].round().tolist()
    [7.0, 10.0, 13.0]
    """
    return transform.frequency_hz[_best_path(_scores(transform.values), penalty)]


def components(
    transform: TimeFrequency,
    count: int = 1,
    *,
    half_width_hz: float | None = None,
    penalty: float = 0.2,
) -> list[Component]:
    """Recover the strongest oscillations in a signal, each from a band about its ridge.

    Parameters
    ----------
    transform : TimeFrequency
        What `synchrosqueeze` gave.
    count : int
        How many components to take.
    half_width_hz : float, optional
        How far each band reaches on either side of its ridge. By default twice the resolution.
    penalty : float
        The cost of a jump in frequency, as in `ridge`.

    Returns
    -------
    list of Component
        The strongest comes first.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_erg.oscillations import components, synchrosqueeze
    >>> time_s = np.arange(1000) / 100
    >>> fast, slow = np.cos(2 * np.pi * 8 * time_s), np.cos(2 * np.pi * time_s)
    >>> for part in components(synchrosqueeze(2 * fast + slow, 100, window_s=0.7), count=2):
    ...     print(f"{part.frequency_hz[500]:.1f} Hz, amplitude {part.amplitude[500]:.1f}")
    8.0 Hz, amplitude 2.0
    1.0 Hz, amplitude 1.0
    """
    if transform.method != "Synchrosqueezing" or transform.resolution_hz is None:
        raise InputError("Only a transform from synchrosqueeze can be turned back into components.")
    hz, scores, found = transform.frequency_hz, _scores(transform.values), []
    step = hz[1] - hz[0]
    reach, rows = (
        round((half_width_hz or 2 * transform.resolution_hz) / step),
        np.arange(len(scores))[:, None],
    )
    taken = np.zeros(scores.shape, dtype=bool)
    for _ in range(count):
        path = _best_path(scores, penalty)
        wanted = path[:, None] + np.arange(-reach, reach + 1)
        band = wanted.clip(0, len(hz) - 1)
        values = np.where((band == wanted) & ~taken[rows, band], transform.values[rows, band], 0)
        taken[rows, band], scores[rows, band] = True, np.log(FLOOR)
        analytic, power = 2 * step * values.sum(axis=1), np.abs(values).astype(float) ** 2
        power[:, reach] += 1e-300
        frequency = (power * hz[band]).sum(axis=1) / power.sum(axis=1)
        found.append(
            Component(analytic.real, frequency, np.abs(analytic), np.unwrap(np.angle(analytic)))
        )
    return found


def _scores(values: np.ndarray) -> Array:
    size = np.abs(values).astype(np.float32, order="C", copy=False)
    size /= size.max() or 1
    size += FLOOR
    return np.log(size, out=size)


def _best_path(scores: Array, penalty: float) -> np.ndarray:
    if not penalty > 0:
        raise InputError(f"penalty must be above 0, not {penalty}.")
    times, count = scores.shape
    reach = int(np.clip(np.sqrt(-2 * np.log(FLOOR) / penalty), 1, count - 1))
    costs = (penalty * np.arange(-reach, reach + 1) ** 2).astype(np.float32)
    totals = np.full((times, count + 2 * reach), -np.inf, dtype=np.float32)
    best, sources = totals[:, reach:-reach], sliding_window_view(totals, count, axis=1)
    best[0], options = scores[0], np.empty(sources.shape[1:], dtype=np.float32)
    spread = np.repeat(costs[:, None], count, axis=1)
    for t in range(1, times):
        np.subtract(sources[t - 1], spread, out=options)
        np.add(np.maximum.reduce(options), scores[t], out=best[t])
        if t % 256 == 0:
            best[t] -= best[t].max()  # single precision needs small totals
    path = [int(best[-1].argmax())]
    for row in totals[-2::-1]:
        path.append(
            path[-1] - reach + int((row[path[-1] : path[-1] + len(costs)] - costs).argmax())
        )
    return np.array(path[::-1])
