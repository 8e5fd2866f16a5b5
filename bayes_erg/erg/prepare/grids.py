"""Put traces on common time grids, and mark those that will not be used."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import Waveforms, in_words, split_by
from bayes_erg.erg.measures.comparable import comparable_measures
from bayes_erg.erg.measures.origins import from_origin
from bayes_erg.erg.measures.traces import measure_traces
from bayes_erg.erg.prepare.screen import find_artefacts, unsteadiness
from bayes_erg.erg.settings import MOST_POINTS, Settings
from bayes_erg.signal.gam import TOLERANCE_MS, resample

FEWEST_POINTS = 5
STIMULUS = ("test", "channel", "flash")


@dataclass(frozen=True)
class Block:
    """Traces on one grid, a row each.

    `rows` has their numbers among all traces, and `traces` gains the columns `artefact` and
    `chosen`.
    """

    traces: pd.DataFrame
    time_ms: Array
    curves: Array
    rows: np.ndarray
    measures: pd.DataFrame
    constant_ms: Array


def make_blocks(recordings: Waveforms, settings: Settings) -> list[Block]:
    """Resample the traces; stimuli that were recorded alike share a grid."""
    blocks, measures_of = (
        [],
        comparable_measures(recordings, measure_traces(recordings, settings.measuring)),
    )
    for rows in _sharing_a_grid(recordings):
        waveforms = from_origin(recordings.select(rows), settings.measuring.origin)
        grid_ms = _grid(waveforms, settings)
        constant = _constant(waveforms, grid_ms)
        if (~constant).sum() < FEWEST_POINTS:
            stimulus = in_words(waveforms.traces.iloc[0].filter(STIMULUS)) or "these data"
            raise InputError(
                f"A group's traces of {stimulus} are all the same, so their variation cannot be "
                "estimated. Check for copies."
            )
        rank = _rank(waveforms, grid_ms, settings)
        curves = resample(waveforms.time_ms, waveforms.amplitude_uv, grid_ms[~constant], rank=rank)
        measures = measures_of.iloc[rows].dropna(axis=1, how="all").reset_index(drop=True)
        traces = _marked(waveforms, curves, settings)
        blocks.append(
            Block(
                traces,
                grid_ms[~constant],
                curves,
                rows,
                measures,
                grid_ms[constant],
            )
        )
    return blocks


def on_grid(waveforms: Waveforms, grid_ms: Array, settings: Settings) -> Array:
    """Traces as `make_blocks` would have them, on a grid that was chosen for others."""
    waveforms = from_origin(waveforms, settings.measuring.origin)
    rank = _rank(waveforms, grid_ms, settings)
    return resample(waveforms.time_ms, waveforms.amplitude_uv, grid_ms, rank=rank)


def covers(waveforms: Waveforms, grid_ms: Array) -> np.ndarray:
    """Which traces reach both ends of a grid."""
    start, end, _ = _extents(waveforms).T
    return np.maximum(start - grid_ms[0], grid_ms[-1] - end) <= TOLERANCE_MS


def _extents(waveforms: Waveforms) -> Array:
    """Each trace's start, end and mean step."""
    return np.array([(t[0], t[-1], (t[-1] - t[0]) / (len(t) - 1)) for t in waveforms.time_ms])


def _sharing_a_grid(waveforms: Waveforms) -> Iterator[np.ndarray]:
    extents = _extents(waveforms)
    for _, test in split_by(waveforms.traces, ("test", "channel")):
        flashes = [rows.index.to_numpy() for _, rows in split_by(test, ("flash",))]
        start, end, step = np.transpose([np.median(extents[rows], axis=0) for rows in flashes])
        alike = (
            max(np.ptp(start), np.ptp(end)) < 4 * step.min() and np.ptp(step) < 0.01 * step.min()
        )
        yield from [test.index.to_numpy()] if alike else flashes


def _grid(waveforms: Waveforms, settings: Settings) -> Array:
    start, end, step = _extents(waveforms).T
    first, last = settings.window_ms or (start.max(), end.min())
    short = np.maximum(start - first, last - end)
    if settings.window_ms is None and last - first < 0.9 * np.median(end - start):
        short = np.maximum(start - np.median(start), np.median(end) - end)
        remedy = (
            f"most cover {np.median(start):g} to {np.median(end):g} ms. Remove it, or choose a "
            "window that all cover with --window (window_ms= in Python)"
        )
    else:
        remedy = (
            f"the window is {first:g} to {last:g} ms. Traces are never extrapolated: all cover "
            f"{start.max():g} to {end.min():g} ms"
        )
    if short.max() > TOLERANCE_MS:
        worst = int(short.argmax())
        raise InputError(
            f"The trace of {in_words(waveforms.traces.iloc[worst])} covers {start[worst]:g} to "
            f"{end[worst]:g} ms, but {remedy}."
        )
    native = min(round((last - first) / np.median(step)) + 1, settings.most_points)
    points = native if settings.points is None else settings.points
    if not FEWEST_POINTS <= points <= MOST_POINTS:
        raise InputError(f"The grid needs {FEWEST_POINTS} to {MOST_POINTS} points, not {points}.")
    return np.linspace(first, last, points).round(6)  # so that tables are spared 17 digits


def _rank(waveforms: Waveforms, grid_ms: Array, settings: Settings) -> int:
    start, end, step = np.median(_extents(waveforms), axis=0)
    # A knot every third sample keeps the oscillatory potentials of a long recording.
    rank = max(150, min((end - start) / step / 3, 500))
    if settings.full_rank:
        # With fewer splines than this, curves on the grid would not have full rank.
        rank = max(rank, min(1.2 * (end - start) / (grid_ms[1] - grid_ms[0]), 1000))
    return round(rank)


def _constant(waveforms: Waveforms, grid_ms: Array) -> np.ndarray:
    """Times at which all of a group's traces were equal, before smoothing could hide it."""
    pairs = zip(waveforms.time_ms, waveforms.amplitude_uv, strict=True)
    raw = np.array([np.interp(grid_ms, time_ms, values) for time_ms, values in pairs])
    constant = np.zeros(len(grid_ms), dtype=bool)
    cells = [rows for _, rows in split_by(waveforms.traces, ("group", "flash"))]
    for rows in [waveforms.traces, *cells]:
        # Two or three traces stored to one decimal can be equal by chance.
        if len(rows) >= 8 or len(rows) == len(raw):
            constant |= np.ptp(raw[rows.index], axis=0) <= 1e-12 * np.abs(raw[rows.index]).max()
    return constant


def _marked(waveforms: Waveforms, curves: Array, settings: Settings) -> pd.DataFrame:
    traces = waveforms.traces
    artefact, chosen = np.zeros(len(traces), dtype=bool), np.ones(len(traces), dtype=bool)
    if settings.screen:
        for _, rows in split_by(traces, ("flash",)):
            cell = rows.groupby(
                [name for name in ("group", "visit", "eye") if name in rows], dropna=False
            ).ngroup()
            artefact[rows.index] = find_artefacts(curves[rows.index], cell.to_numpy())
    if settings.repeats == "cleanest":
        scores = np.array(list(map(unsteadiness, waveforms.time_ms, waveforms.amplitude_uv)))
        best_first = traces.iloc[np.lexsort((scores, artefact))]
        eye = best_first.filter(["subject", "group", "visit", "eye", "flash"])
        chosen = ~eye.duplicated().sort_index().to_numpy()
    return traces.assign(artefact=artefact, chosen=chosen)
