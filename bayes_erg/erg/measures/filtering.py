"""Changes to traces that are made only when asked for: polarity, filters, trend and baseline."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.signal import butter, sosfiltfilt

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.core.waveforms import Waveforms, in_words

FEWEST_BEFORE = 5
HARMONICS, REWEIGHTINGS = 3, 4
DETRENDED = {
    "whole": "A straight line fitted to the whole of each trace was subtracted.",
    "pre-stimulus": "A straight line fitted to each trace before the stimulus was subtracted.",
}


def correct(
    waveforms: Waveforms,
    *,
    invert: bool = False,
    notch_hz: float | None = None,
    low_pass_hz: float | None = None,
    detrend: Literal["whole", "pre-stimulus"] | None = None,
    baseline: bool = False,
) -> Waveforms:
    """Change the traces' samples, in the order of these options.

    Parameters
    ----------
    waveforms : Waveforms
        From `read_waveforms`.
    invert : bool
        Turn the traces over, for electrodes that were connected the other way round.
    notch_hz : float, optional
        The mains frequency. Steady hum at it and at its next two harmonics is fitted and
        subtracted, which unlike a notch filter does not ring.
    low_pass_hz : float, optional
        The corner of a Butterworth filter that is run both ways, and so delays nothing.
    detrend : {"whole", "pre-stimulus"}, optional
        Subtract a line fitted to this part. One through the whole trace also takes away part of
        any slow response, such as the PhNR.
    baseline : bool
        Subtract the mean of all the samples before the stimulus.

    Returns
    -------
    Waveforms
        The changed traces, with notes that record what was done.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.correct(bayes_erg.simulate_study(seed=1), low_pass_hz=60).notes[-1]
    'Traces were low-pass filtered at 60 Hz, with no delay.'
    """
    if detrend is not None:
        check_choice("detrend", detrend, DETRENDED)
    for name, hz in (("notch_hz", notch_hz), ("low_pass_hz", low_pass_hz)):
        if hz is not None and not 1 <= hz < np.inf:
            raise InputError(f"{name} must be 1 or more, not {hz}.")
    done = [
        invert and "Traces were inverted.",
        notch_hz and f"Mains hum at {notch_hz:g} Hz and its harmonics was subtracted.",
        low_pass_hz and f"Traces were low-pass filtered at {low_pass_hz:g} Hz, with no delay.",
        detrend and DETRENDED[detrend],
        baseline and "Baseline correction: each trace's mean before the stimulus was subtracted.",
    ]
    if not (notes := [str(note) for note in done if note]):
        return waveforms
    amplitudes = list(waveforms.amplitude_uv)
    for batch, time_ms, values in waveforms.batches():
        before = time_ms < 0
        short = before.sum(axis=1) < FEWEST_BEFORE
        if short.any() and (baseline or detrend == "pre-stimulus"):
            raise InputError(
                f"The trace of {in_words(waveforms.traces.iloc[batch[short.argmax()]])} has no "
                "baseline before the stimulus. Select other tests, or leave out this correction."
            )
        values = -values if invert else values
        if notch_hz:
            values = values - _hum(time_ms, values, notch_hz)
        if low_pass_hz:
            values = _low_passed(time_ms, values, low_pass_hz)
        if detrend:
            values = values - _fitted_line(time_ms, values, before | (detrend == "whole"))
        if baseline:
            values = values - values.mean(axis=1, where=before, keepdims=True)
        for i, row in zip(batch, values, strict=True):
            amplitudes[i] = row
    return replace(waveforms, amplitude_uv=tuple(amplitudes), notes=(*waveforms.notes, *notes))


def _hum(time_ms: Array, curves: Array, hz: float) -> Array:
    """Sinusoids fitted to the steps between samples, with little weight where the response is."""
    step_ms = np.diff(time_ms).mean()
    orders = [order for order in range(1, HARMONICS + 1) if order * hz * step_ms < 450]
    if not orders or (np.ptp(time_ms, axis=1) < 2e3 / hz).any():
        raise InputError(f"Some traces are too short or too coarse to show hum at {hz:g} Hz.")
    phases = 2e-3 * np.pi * hz * time_ms[..., None] * orders
    waves = np.concatenate([np.cos(phases), np.sin(phases)], axis=2)
    lag = max(1, round(200 / hz / step_ms))
    design, steps = (x[:, lag:] - x[:, :-lag] for x in (waves, curves[..., None]))
    design = np.concatenate([design, np.ones_like(steps)], axis=2)
    weight = np.ones_like(steps)
    for _ in range(REWEIGHTINGS):
        sizes = np.linalg.solve((design * weight).mT @ design, (design * weight).mT @ steps)
        squares = (steps - design @ sizes) ** 2
        weight = 1 / (1 + squares / (9 * np.median(squares, axis=1, keepdims=True) + 1e-12))
    return (waves @ sizes[:, :-1])[..., 0]


def _low_passed(time_ms: Array, curves: Array, hz: float) -> Array:
    rates_hz = np.round(1e3 / np.median(np.diff(time_ms), axis=1))
    filtered = curves.copy()
    for rate in np.unique(rates_hz[rates_hz > 2 * hz]):  # a slower trace holds nothing to remove
        sections, padding = (
            butter(2, hz, fs=rate, output="sos"),
            min(curves.shape[1] - 1, round(rate / hz)),
        )
        filtered[rates_hz == rate] = sosfiltfilt(sections, curves[rates_hz == rate], padlen=padding)
    return filtered


def _fitted_line(time_ms: Array, curves: Array, where: np.ndarray) -> Array:
    """Each row's least squares line through the chosen samples, at all of its times."""
    weight = where / where.sum(axis=1, keepdims=True).clip(1)
    centred = time_ms - np.vecdot(weight, time_ms)[:, None]
    slope = np.vecdot(weight * centred, curves) / np.vecdot(weight * centred, centred).clip(1e-12)
    return np.vecdot(weight, curves)[:, None] + slope[:, None] * centred
