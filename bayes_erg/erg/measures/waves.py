"""Troughs and peaks, found by their shape. A window is a prior, and not a wall."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import CLEARED, WAVES
from bayes_erg.erg.measures.protocols import Protocol
from bayes_erg.erg.measures.shapes import Shapes, plausibility, turns_of, within
from bayes_erg.signal.smoothing import robust_sd

PHNR_FIXED_MS = 72
NEAR = 1.15  # a peak within this factor of the time that its neighbours suggest agrees with them
NEAR_WIDTH, LATE_WIDTH = 0.3, 0.25
RIVAL = 0.9
SLOW_MS, C_SMOOTHING_MS = 60, 80


@dataclass
class Found:
    """Measures by column; each cursor's level from the origin; and doubts, each with its rows."""

    measures: dict[str, Array] = field(default_factory=dict)
    levels: dict[str, Array] = field(default_factory=dict)
    doubts: list[tuple[str, np.ndarray]] = field(default_factory=list)


class _Finder:
    """Places cursors one wave after another. A cursor is a column, or -1 where there is none."""

    def __init__(self, shapes: Shapes, protocol: Protocol, placed: Mapping[str, Array]) -> None:
        self.shapes, self.windows, self.placed = shapes, protocol.windows_ms, placed
        self.found, self.least = Found(), shapes.least_wave()
        self.troughs = turns_of(-shapes.smooth)

    def time_at(self, at: np.ndarray) -> Array:
        return np.where(at < 0, np.nan, self.shapes.time_ms[self.shapes.rows, at])

    def level_at(self, at: np.ndarray, curves: Array | None = None) -> Array:
        curves = self.shapes.smooth if curves is None else curves
        return np.where(at < 0, np.nan, curves[self.shapes.rows, at])

    def doubt(self, name: str, text: str, where: np.ndarray) -> None:
        ours = np.isnan(self.placed.get(name, np.nan))
        self.found.doubts.append((text.format(WAVES[name]), where & ours))

    def place(self, name: str, at: np.ndarray, sign: int, curves: Array | None = None) -> Array:
        """Record a cursor, or the user's in its place, and return its level."""
        shapes = self.shapes
        at = shapes.polished(at, sign) if curves is None else at
        hidden = shapes.hidden(at) & (at >= 0)
        self.doubt(name, "samples are missing at the {}", hidden)
        at = np.where(hidden, -1, at)
        when, level = self.time_at(at), self.level_at(at, shapes.read if curves is None else curves)
        self.doubt(
            name,
            "the {} is outside its usual window",
            (at >= 0) & ~within(when, self.windows[name]),
        )
        if name in self.placed:
            given = self.placed[name]
            own = np.where(np.isfinite(given), shapes.nearest(given), -1)
            when = np.where(np.isnan(given), when, self.time_at(own))
            level = np.where(np.isnan(given), level, self.level_at(own, shapes.curves))
        self.found.measures |= {f"{name}_uv": sign * level, f"{name}_ms": when}
        self.found.levels[name] = level
        return level

    def pair(self, trough: str, peak: str, expected_ms: Array) -> None:
        """The greatest plausible rise to a peak, and the trough from which it starts."""
        shapes, time_ms, smooth = self.shapes, self.shapes.time_ms, self.shapes.smooth
        sought = time_ms >= max(0.6 * self.windows[trough][0], 0)
        lowest = np.minimum.accumulate(np.where(sought, smooth, np.inf), axis=1)
        feet = np.maximum.accumulate((smooth == lowest) * np.arange(smooth.shape[1]), axis=1)

        turns = turns_of(smooth)
        row, at, least = turns.row, turns.at, self.least[turns.row]
        when, rise = time_ms[row, at], (smooth[row, at] - lowest[row, at]).clip(0)
        prior = plausibility(when, self.windows[peak])
        prior *= plausibility(time_ms[row, feet[row, at]], (0, self.windows[trough][1]))
        # A peak must fall again. The less usual its time, the more clearly it must.
        turned = turns.fall / np.maximum(least, 0.15 * rise)
        is_wave = (rise > least) & (turns.rise > least / 3) & (turned > 0.1 / np.sqrt(prior))
        scores = rise * prior * np.minimum(turned, 1) * (is_wave & (prior > 0.002))
        expected = expected_ms[row]
        near = plausibility(when, (expected / NEAR, expected * NEAR), NEAR_WIDTH)
        scores *= np.maximum(np.nan_to_num(near, nan=1), 0.3)
        top = turns.best(scores, len(smooth))
        if peak in self.placed:
            top = np.where(np.isfinite(self.placed[peak]), shapes.nearest(self.placed[peak]), top)
        chosen = at == top[row]
        best = np.bincount(row, scores * chosen, len(smooth))
        apart = np.abs(np.log(when.clip(1e-3) / self.time_at(top)[row].clip(1e-3))) > np.log(1.3)
        rivals = np.bincount(row, apart & (scores > RIVAL * best[row]), len(smooth)) > 0
        self.doubt(peak, "another peak could be the {}", rivals)

        foot = np.where(top < 0, self._lone_trough(trough), feet[shapes.rows, top])
        is_turn = (foot > 0) & sought[shapes.rows, foot - 1]
        depth = -self.level_at(foot)
        # N35 often stays above zero.
        is_trough = is_turn & (
            (depth > np.maximum(shapes.ripple, 0.03 * shapes.size)) | (trough == "n35")
        )
        self.doubt(
            trough,
            "the {} is little larger than the noise",
            is_trough & (depth < 3 * shapes.ripple) & (trough != "n35"),
        )
        low = self.place(trough, np.where(is_trough, foot, -1), -1)
        high = self.place(peak, top, 1)
        # With no trough to speak of, the peak is still measured from where its rise begins.
        start = np.where(is_trough, np.nan, self.level_at(foot))
        start = np.where(self.placed.get(trough, np.nan) == CLEARED, 0, start)
        self.found.measures[f"{peak}_uv"] = high - np.where(np.isnan(low), start, low)
        ratio = self.time_at(top) / expected_ms
        self.doubt(
            peak,
            "the {} is far from its time in this eye's other traces",
            np.abs(np.log(ratio)) > np.log(1.4),
        )
        self.doubt(peak, "there is a response, but no {}", top < 0)

    def _lone_trough(self, name: str) -> np.ndarray:
        """The deepest trough, for a response with no peak, as photoreceptors alone give."""
        turns, shapes = self.troughs, self.shapes
        depth = -shapes.smooth[turns.row, turns.at]
        prior = plausibility(shapes.time_ms[turns.row, turns.at], self.windows[name])
        is_wave = (turns.rise > self.least[turns.row]) & (depth > 0.5 * shapes.size[turns.row])
        after_flash = shapes.time_ms[turns.row, turns.at] > 0
        at = turns.best(depth * prior**0.05 * (is_wave & after_flash), len(shapes.rows))
        # A late trough is so flat that the least ripple would move it.
        if len(late := np.flatnonzero(self.time_at(at) > SLOW_MS)):
            near = np.abs(shapes.time_ms[late] / self.time_at(at)[late, None] - 1) < 0.2
            at[late] = np.where(near, shapes.coarse[late], np.inf).argmin(axis=1)
        return at

    def late_trough(self, name: str, peak: str) -> Array:
        """The trough after the peak: one that is clear, or at least below the origin."""
        turns, shapes = self.troughs, self.shapes
        when, level = shapes.time_ms[turns.row, turns.at], shapes.smooth[turns.row, turns.at]
        drop = self.found.levels[peak][turns.row] - level
        prior = plausibility(when, self.windows[name], LATE_WIDTH)
        clear = np.minimum(turns.rise, turns.fall) > self.least[turns.row]
        is_wave = (when > self.found.measures[f"{peak}_ms"][turns.row]) & (prior > 0.3)
        if name == "phnr":  # which follows a cone's brisk b-wave, and can be a mere plateau
            is_wave &= clear | ((level < -0.02 * shapes.size[turns.row]) & (prior == 1))
            is_wave &= self.found.measures[f"{peak}_ms"][turns.row] < 1.2 * self.windows[name][0]
        at = turns.best(np.nan_to_num(drop * prior * is_wave), len(shapes.rows))
        shallow = np.bincount(
            turns.row,
            (turns.at == at[turns.row]) & (turns.fall < self.least[turns.row] / 3),
            len(at),
        )
        self.doubt(name, "the trace hardly turns at the {}", (shallow > 0) & (name != "phnr"))
        return self.place(name, at, -1)

    def c_wave(self) -> None:
        """A slow peak, from the origin, that stands above the slow noise after it."""
        shapes, window = self.shapes, self.windows["c_wave"]
        slow = shapes.smoother(C_SMOOTHING_MS)
        turns = turns_of(slow)
        when, level = shapes.time_ms[turns.row, turns.at], slow[turns.row, turns.at]
        noise = robust_sd(slow - shapes.smoother(6 * C_SMOOTHING_MS))[turns.row]
        is_wave = (
            (when > 0.6 * window[0])
            & (np.minimum(level, turns.rise) > 3 * noise)
            & (turns.fall > noise)
        )
        self.place(
            "c_wave", turns.best(level * plausibility(when, window) * is_wave, len(slow)), 1, slow
        )


def find_waves(
    shapes: Shapes,
    protocol: Protocol,
    expected_ms: Array | None = None,
    placed: Mapping[str, Array] | None = None,
) -> Found:
    """Each of the protocol's waves in each trace; NaN where it has no such wave.

    `expected_ms` is when the same eye's other traces suggest that the main peak comes. `placed` has
    the times of any cursors that the user set, NaN for the rest, and `CLEARED` for one removed.
    """
    if not protocol.pair:
        return Found()
    finder, (trough, peak) = _Finder(shapes, protocol, placed or {}), protocol.pair
    finder.pair(
        trough, peak, np.full(len(shapes.rows), np.nan) if expected_ms is None else expected_ms
    )
    measures, high = finder.found.measures, finder.found.levels[peak]
    if peak == "b_wave":
        measures["b_a_ratio"] = measures["b_wave_uv"] / np.where(
            measures["a_wave_uv"] > 0, measures["a_wave_uv"], np.nan
        )
    if "n95" in protocol.windows_ms:
        measures["n95_uv"] = high - finder.late_trough("n95", peak)
    if "phnr" in protocol.windows_ms:
        least = finder.late_trough("phnr", peak)
        fixed = shapes.read[shapes.rows, shapes.nearest(np.full(len(high), PHNR_FIXED_MS))]
        is_after = (shapes.time_ms[:, -1] >= PHNR_FIXED_MS) & (
            measures["b_wave_ms"] < protocol.windows_ms["phnr"][0]
        )
        measures["phnr_uv"], measures["phnr_72ms_uv"] = least, np.where(is_after, fixed, np.nan)
        measures["p_ratio"] = -measures["phnr_72ms_uv"] / np.where(high > 0, high, np.nan)
        measures["w_ratio"] = (high - least) / np.where(
            measures["b_wave_uv"] > 0, measures["b_wave_uv"], np.nan
        )
    if (
        "c_wave" in protocol.windows_ms
        and shapes.time_ms[:, -1].max() > 2 * protocol.windows_ms["c_wave"][0]
    ):
        finder.c_wave()
    return finder.found
