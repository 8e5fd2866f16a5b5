"""Whether a trace holds a response, or only its own noise."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.signal.detection import Detector

# Jeffreys' grades of a Bayes factor. Strong evidence in a trace alone shows a response.
AGAINST, STRONG, DECISIVE = np.log([1 / 3, 10, 100])
FEWEST_BINS = 10
EARLIEST_MS, LATEST_MS = -60, 600
BIN_MS, BIN_SHARE = 3, 0.05  # later waves are slower, so later bins are wider
BINS_A_CYCLE, MOST_FLICKER_BINS, HARMONICS = 12, 120, 4
MAINS_HZ, SHORTEST_FOR_HUM_MS = (50, 60), 100  # in less time, hum cannot be told from a wave
# Responses of any shape: when they end, and how fast their quicker parts fall off.
KINDS = ((90, 3), (45, 2), (62, 2), (130, 3), (200, 3), (350, 3), (700, 5))
RANK, ONSET_MS = 20, 60


def transient_evidence(time_ms: Array, curves: Array, pair: tuple[str, ...]) -> Array:
    """The log Bayes factor for a response with this first trough and peak; NaN if too short."""
    return _by_extent(time_ms, curves, lambda *extent: _transient_detector(*extent, pair[1]))


def flicker_evidence(time_ms: Array, curves: Array, hz: float) -> Array:
    """The log Bayes factor for a response that repeats at this rate; NaN if too short."""
    return _by_extent(time_ms, curves, lambda *extent: _flicker_detector(*extent, hz))


def supported(traces: pd.DataFrame, evidence: Array, of_repeats: Array) -> np.ndarray:
    """Which traces need less evidence, since the same eye clearly responds, and have that much.

    It responds in the mean of the trace's repeats, or at the next weaker or stronger flash. Each
    level of evidence there is worth a level here.
    """
    beside = np.nan_to_num(of_repeats, nan=-np.inf)
    if "flash" in traces and pd.api.types.is_numeric_dtype(traces["flash"]):
        places = [same_eye(traces), traces["flash"]]
        steps = pd.Series(np.fmax(evidence, beside), traces.index).groupby(places).max()
        near = np.fmax(*(steps.groupby(level=0).shift(k) for k in (-1, 1)))
        beside = np.fmax(beside, near.reindex(pd.MultiIndex.from_arrays(places)).to_numpy())
    return ((beside > STRONG) & (evidence > 0)) | ((beside > DECISIVE) & (evidence > AGAINST))


def same_eye(traces: pd.DataFrame, *also: str) -> pd.Series:
    """A number for each eye at each visit, and each value of any further labels."""
    names = [name for name in ("subject", "group", "visit", "eye", *also) if name in traces]
    return traces.groupby(names, dropna=False, sort=False).ngroup()


def _by_extent(
    time_ms: Array, curves: Array, detector_for: Callable[[float, float, float], Detector | None]
) -> Array:
    """Traces that start and end within a bin of each other share a detector."""
    steps = np.maximum(np.median(np.diff(time_ms[:, :30]), axis=1), 0.5).round(1)
    starts = np.ceil(time_ms[:, 0].clip(EARLIEST_MS) / BIN_MS) * BIN_MS
    ends = np.floor(time_ms[:, -1] / BIN_MS) * BIN_MS
    alike = defaultdict(list)
    for row, extent in enumerate(zip(starts.tolist(), ends.tolist(), steps.tolist(), strict=True)):
        alike[extent].append(row)
    evidence = np.full(len(curves), np.nan)
    for extent, rows in alike.items():
        if detector := detector_for(*extent):
            evidence[rows] = detector.log_bayes_factor(time_ms[rows], curves[rows])
    return evidence


@lru_cache(maxsize=64)
def _transient_detector(
    start_ms: float, end_ms: float, step_ms: float, peak: str
) -> Detector | None:
    edges = [start_ms]
    while (edge := edges[-1] + max(BIN_MS, step_ms, BIN_SHARE * edges[-1])) <= min(
        end_ms, LATEST_MS
    ):
        edges.append(edge)
    if len(edges) <= FEWEST_BINS or edges[-1] < 30:
        return None
    fine = np.arange(start_ms + 0.5, edges[-1])

    def bell(centre_ms: float, width: float) -> Array:
        return np.exp(-((np.log(fine.clip(1e-3) / centre_ms) / width) ** 2) / 2)

    def any_shape(end_ms: float, decay: float) -> Array:
        """Waves in log time, which fade out by `end_ms` and are smaller if quicker."""
        phase = (np.log1p(fine.clip(0) / ONSET_MS) / np.log1p(end_ms / ONSET_MS)).clip(max=1)
        orders = np.arange(1, RANK + 1)
        waves = np.sin(np.pi * np.outer(phase, orders)) * np.sin(np.pi * phase)[:, None] ** 0.5
        return waves / (1 + (orders / 4) ** 2) ** (decay / 2)

    responses = [any_shape(*kind) for kind in KINDS]
    if peak == "p50":
        templates = [
            bell(at, width) - n35 * bell(0.55 * at, 0.2) - n95 * bell(1.8 * at, 0.22)
            for at, width, n35, n95 in product(
                (46, 50, 54, 59, 65), (0.14, 0.22), (0.2, 0.6), (0.3, 1)
            )
        ]
    else:  # from a brisk cone response to a slow rod one, with an a-wave of any size
        templates = [
            bell(at, width) - a_wave * bell(share * at, 0.35)
            for at, (width, share), a_wave in product(
                (28, 36, 48, 64, 85, 115), ((0.2, 0.45), (0.4, 0.3)), (0, 0.5, 1.5)
            )
        ]
        templates += [
            bell(at, 0.12) - 0.3 * bell(0.45 * at, 0.25) for at in np.geomspace(24, 42, 10)
        ]
    hum = MAINS_HZ if edges[-1] - start_ms > SHORTEST_FOR_HUM_MS else ()
    return Detector(np.array(edges), fine, responses, np.array(templates), hum)


@lru_cache(maxsize=64)
def _flicker_detector(start_ms: float, end_ms: float, step_ms: float, hz: float) -> Detector | None:
    width, start_ms = max(step_ms, 1e3 / hz / BINS_A_CYCLE), max(start_ms, 0)
    count = min(int((end_ms - start_ms) / width), MOST_FLICKER_BINS)
    if count < FEWEST_BINS:
        return None
    edges = start_ms + width * np.arange(count + 1)
    fine = start_ms + width * (np.arange(3 * count) + 0.5) / 3
    orders = np.arange(1, HARMONICS + 1)
    phases = 2e-3 * np.pi * hz * np.outer(fine, orders)
    waves = np.hstack([np.cos(phases), np.sin(phases)])
    responses = [waves / np.tile(orders, 2) ** decay for decay in (1, 4)]
    hum = [f for f in MAINS_HZ if abs(f - hz) > 2 and count * width > SHORTEST_FOR_HUM_MS]
    return Detector(edges, fine, responses, np.empty((0, len(fine))), hum)
