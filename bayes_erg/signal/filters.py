"""From a raw recording to slow signals: averaged, cleared of artefacts, filtered and resampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import next_fast_len
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import butter, hilbert, sosfiltfilt

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import listing
from bayes_erg.core.recordings import Recording

OVERSAMPLING = 10  # of the first stage's output, over the final rate
ARTEFACT_PEAKS = 6  # an artefact is this many times the signal's usual peak
MOST_VALUES = 400_000_000

_butter = lru_cache(butter)  # a design takes as long as filtering a channel with it


@dataclass(frozen=True)
class Signals:
    """Slow signals shaped (time, channel), and where they are only a bridge over a gap."""

    values: Array
    blanked: np.ndarray
    rate_hz: float
    channels: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def select(self, names: Sequence[str]) -> "Signals":
        """Some of the channels."""
        keep = [self.channels.index(name) for name in names]
        arrays = self.values[:, keep], self.blanked[:, keep]
        return Signals(*arrays, self.rate_hz, tuple(names), self.notes)


def zero_phase(
    values: Array,
    rate_hz: float,
    edges_hz: float | Sequence[float],
    kind: str,
    order: int = 4,
    *,
    mirror: bool = False,
) -> Array:
    """A Butterworth filter run forwards and backwards along the first axis.

    The ends are extended by turning the signal about its last sample, which keeps a trend. Where
    that sample is anywhere on a fast wave it makes a step, and the ends should `mirror` instead.
    """
    edges = tuple(np.ravel(edges_hz)) if np.ndim(edges_hz) else edges_hz
    sections = _butter(order, edges, kind, fs=rate_hz, output="sos")
    settling = min(len(values) - 1, round(3 * rate_hz / np.min(edges_hz)))
    return sosfiltfilt(
        sections, values, axis=0, padtype="even" if mirror else "odd", padlen=settling
    )


def analytic_signal(values: Array) -> np.ndarray:
    """Along the last axis. Padding avoids the lengths at which an FFT is ten times as slow."""
    return hilbert(values, next_fast_len(values.shape[-1]))[..., : values.shape[-1]]


def slow_signals(recording: Recording, rate_hz: float, cycle_s: float, margin_s: float) -> Signals:
    """The live channels at this rate, or at their own if that is lower.

    Block means come first, since they cost one pass and need no memory of earlier pieces. What
    they would fold onto a slow rhythm lies next to their nulls. An order-4 low-pass at a quarter
    of the final rate follows. `margin_s` is blanked on each side of an artefact.
    """
    factor = max(1, int(recording.rate_hz / (OVERSAMPLING * rate_hz)))
    between_hz, width = recording.rate_hz / factor, len(recording.channels)
    if not 16 * factor <= recording.length <= MOST_VALUES * factor / width:
        raise recording.error(f"{recording.seconds:g} s is too short, or too long, to analyse.")
    means = np.empty((recording.length // factor, width), order="F")
    done = 0
    for piece in recording.pieces(factor):
        blocks = piece.reshape(-1, factor, width)
        weights = np.full(factor, 1 / factor, dtype=np.result_type(piece, np.float32))
        means[done : done + len(blocks)] = weights @ blocks
        done += len(blocks)

    rate_hz = min(rate_hz, between_hz)
    times = (np.arange(len(means)) * factor + (factor - 1) / 2) / recording.rate_hz
    grid = np.arange(int(recording.seconds * rate_hz + 1e-6)) / rate_hz
    recorded, live = np.isfinite(means).any(axis=1), {}
    for name, column in zip(recording.channels, means.T, strict=True):
        if cleaned := _cleaned(
            column, recorded, max(4, round(3 * cycle_s * between_hz)), round(margin_s * between_hz)
        ):
            clean, blanked = cleaned
            if between_hz > rate_hz:
                clean = zero_phase(clean, between_hz, rate_hz / 4, "lowpass")
            live[name] = np.interp(grid, times, clean), np.interp(grid, times, blanked) > 0
    if not live:
        raise recording.error("every channel is flat, or mostly missing (NaN) or artefact.")
    values, blanked = (np.column_stack(part) for part in zip(*live.values(), strict=True))
    notes = list(recording.notes)
    if dead := [name for name in recording.channels if name not in live]:
        notes.append(f"Flat, or mostly missing or artefact, and so left out: {listing(dead, 40)}.")
    if blanked.any():
        notes.append(f"Artefacts and gaps were blanked in {blanked.mean():.1%} of the samples.")
    return Signals(values, blanked, rate_hz, tuple(live), tuple(notes))


def _cleaned(
    column: Array, recorded: np.ndarray, block: int, margin: int
) -> tuple[Array, np.ndarray] | None:
    """A channel with its artefacts and gaps bridged, and where; or None if it is dead.

    An artefact is judged against the usual peak of a few cycles, and not against the standard
    deviation, so that heartbeats and the rhythm's own spikes are never taken for one. A time at
    which no channel was `recorded` does not count against this one.
    """
    missing = ~np.isfinite(column)
    if missing.sum() - (~recorded).sum() >= recorded.sum() / 2:
        return None
    block = min(block, len(column) // 2)
    column = bridged(column, missing, block // 30)
    whole = len(column) // block * block
    blocks = column[:whole].reshape(-1, block)
    centres = np.arange(len(blocks)) * block + block / 2
    swing = column - np.interp(np.arange(len(column)), centres, np.median(blocks, axis=1))
    flat = np.ptp(blocks, axis=1) <= 1e-12 * np.abs(column).max()
    filled = missing[:whole].reshape(-1, block).mean(axis=1) < 0.75
    if (flat & filled).sum() >= filled.sum() / 2:
        return None
    spoilt = np.zeros(len(column), dtype=bool)
    # Fast noise can hide a slow artefact, so a smoothed copy is judged too.
    for size in map(np.abs, (swing, uniform_filter1d(swing, 1 + block // 30))):
        spoilt |= size > ARTEFACT_PEAKS * np.median(
            size[:whole].reshape(-1, block).max(axis=1)[filled & ~flat]
        )
    spoilt[:whole] |= np.repeat(flat & filled, block)
    # A gap of under a tenth of a cycle is bridged well enough to keep.
    long_gaps = ~maximum_filter1d(~missing, max(1, block // 30))
    blanked = maximum_filter1d(spoilt, 2 * margin + 1) | maximum_filter1d(
        long_gaps, 1 + block // 30
    )
    return (
        None if blanked[recorded].mean() > 0.5 else (bridged(column, blanked, block // 3), blanked)
    )


def bridged(column: Array, gaps: np.ndarray, reach: int) -> Array:
    """Fill gaps with lines between the local means at their ends.

    A line between single samples would turn their fast noise into a slow artefact.
    """
    if not gaps.any():
        return column
    sums, counts = (
        uniform_filter1d(v, 2 * reach + 1)[~gaps] for v in (np.where(gaps, 0, column), ~gaps * 1.0)
    )
    lines = np.interp(np.arange(len(column)), np.flatnonzero(~gaps), sums / counts)
    return np.where(gaps, lines, column)
