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
    """One oscillation, at each time of the transform."""

    signal: Array
    frequency_hz: Array
    amplitude: Array
    phase: Array


def ridge(transform: TimeFrequency, penalty: float = 0.2) -> Array:
    """The frequency at each time that maximises the sum of log magnitudes, less the jumps' cost.

    A jump of j bins costs `penalty` · j². None is tried that costs more than twice what one time
    could gain, which makes the search linear in the number of frequencies.
    """
    return transform.frequency_hz[_best_path(_scores(transform.values), penalty)]


def components(
    transform: TimeFrequency,
    count: int = 1,
    *,
    half_width_hz: float | None = None,
    penalty: float = 0.2,
) -> list[Component]:
    """The strongest components of a synchrosqueezed transform, each from a band about its ridge.

    The band's half-width is by default twice the window's resolution.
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
