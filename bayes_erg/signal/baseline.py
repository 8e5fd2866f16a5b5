"""Baseline correction and detrending, which happen only when asked for."""

from dataclasses import replace
from typing import Literal

import numpy as np

from bayes_erg.errors import InputError, check_choice
from bayes_erg.waveforms import Array, Waveforms, describe

FEWEST_BEFORE = 5
DETRENDED = {
    "whole": "A straight line fitted to the whole of each trace was subtracted.",
    "pre-stimulus": "A straight line fitted to each trace before the stimulus was subtracted.",
}


def correct(
    waveforms: Waveforms,
    *,
    baseline: bool = False,
    detrend: Literal["whole", "pre-stimulus"] | None = None,
) -> Waveforms:
    """Detrend each trace, then zero its mean before the stimulus. The notes record what was done.

    A line through the whole trace also takes away part of any slow response, such as the PhNR.
    """
    notes = []
    if detrend is not None:
        check_choice("detrend", detrend, DETRENDED)
        notes.append(DETRENDED[detrend])
    if baseline:
        notes.append("Baseline correction: each trace's mean before the stimulus was subtracted.")
    if not notes:
        return waveforms
    amplitudes = list(waveforms.amplitude_uv)
    for batch, time_ms, values in waveforms.batches():
        before = time_ms < 0
        short = before.sum(axis=1) < FEWEST_BEFORE
        if short.any() and (baseline or detrend == "pre-stimulus"):
            raise InputError(
                f"The trace of {describe(waveforms.traces.iloc[batch[short.argmax()]])} has no "
                "baseline before the stimulus. Select other tests, or leave out this correction."
            )
        if detrend:
            values = values - fitted_line(time_ms, values, before | (detrend == "whole"))
        if baseline:
            values = values - values.mean(axis=1, where=before, keepdims=True)
        for i, row in zip(batch, values, strict=True):
            amplitudes[i] = row
    return replace(waveforms, amplitude_uv=tuple(amplitudes), notes=(*waveforms.notes, *notes))


def fitted_line(time_ms: Array, curves: Array, where: np.ndarray) -> Array:
    """Each row's least squares line through the chosen samples, at all of its times."""
    weight = where / where.sum(axis=1, keepdims=True).clip(1)
    centred = time_ms - np.vecdot(weight, time_ms)[:, None]
    slope = np.vecdot(weight * centred, curves) / np.vecdot(weight * centred, centred).clip(1e-12)
    return np.vecdot(weight, curves)[:, None] + slope[:, None] * centred
