"""The level from which a trace's first wave is measured."""

from dataclasses import replace

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Waveforms

ORIGINS = ("baseline", "zero")
# Drift makes earlier samples a worse guide, and this much holds a cycle of mains hum.
BASELINE_MS = 20
FEWEST_BEFORE = 3
START_MS = 2
OFFSET_SHARE = 0.25  # of a trace's range: a device that zeroes its traces leaves less than this


def origins_of(time_ms: Array, curves: Array, origin: str) -> tuple[Array, np.ndarray]:
    """Each trace's origin in µV, and what it is: its `baseline`, its `start`, or `zero`."""
    if origin == "zero":
        return np.zeros(len(curves)), np.full(len(curves), "zero")
    before = (time_ms <= 0) & (time_ms >= -BASELINE_MS)
    has_baseline = before.sum(axis=1) >= FEWEST_BEFORE
    where = np.where(has_baseline[:, None], before, time_ms <= time_ms[:, :1].clip(0) + START_MS)
    level = np.vecdot(curves, where) / where.sum(axis=1)
    offset = np.minimum(np.abs(level), np.abs(curves[:, 0])) > OFFSET_SHARE * np.ptp(curves, axis=1)
    names = np.select([has_baseline, offset], ["baseline", "start"], "zero")
    return np.where(names == "zero", 0, level), names


def from_origin(waveforms: Waveforms, origin: str) -> Waveforms:
    """The traces with their origins at zero."""
    amplitudes = list(waveforms.amplitude_uv)
    for batch, time_ms, curves in waveforms.batches():
        shifted = curves - origins_of(time_ms, curves, origin)[0][:, None]
        for i, row in zip(batch, shifted, strict=True):
            amplitudes[i] = row
    return replace(waveforms, amplitude_uv=tuple(amplitudes))
