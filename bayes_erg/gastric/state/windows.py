"""From a myoelectric recording to signals, windows and the paper's seven features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched, combinations, pairwise

import numpy as np
import pandas as pd
from scipy.signal import periodogram

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.core.recordings import Recording
from bayes_erg.signal.filters import Signals, slow_signals, zero_phase

RATE_HZ = 10
LOW_PASS_HZ = 0.3
ARTEFACT_MARGIN_S = 30
FASTEST_CPM, FEWEST_CYCLES = 90, 3
FEATURES = ("df_cpm", "dp", "p_brady", "p_norm", "p_tachy", "line_length", "zero_crossings")


@dataclass(frozen=True)
class Species:
    """What differs between stomachs. Frequencies are in cycles a minute.

    Attributes
    ----------
    band
        Where the rhythm is sought, and power is totalled.
    usual
        Where it usually lies.
    edges
        Of the slow, normal and fast bands, from their centre.
    centre
        Of the normal band, if that is fixed. Otherwise it follows the baseline.
    bin_cpm
        The spacing of a window's spectrum, which is finer than its resolution.
    high_pass_hz
        Before the features. The paper's ferret hardware had its own.
    published
        Whether a window's frequency is its largest bin, even at an end of the band, and the
        baseline's is the mean of those.
    """

    band: tuple[float, float]
    usual: tuple[float, float]
    edges: tuple[float, ...]
    centre: float | None
    window_s: float
    bin_cpm: float
    high_pass_hz: float | None
    overlap: float = 0
    published: bool = False

    @property
    def cycle_s(self) -> float:
        return 120 / sum(self.usual)


SPECIES = {
    "ferret": Species((6, 15), (8, 11.5), (-3, -1, 1, 3), None, 60, 0.3, None),
    "human": Species((1, 9), (2, 4), (-3, -1, 1, 6), 3, 180, 0.1, 0.015),
}


@dataclass(frozen=True)
class Windows:
    """Each signal's windows. Arrays lead with (window, signal), and a spoilt window is NaN."""

    start_s: Array
    cpm: Array
    power: Array
    line_length: Array
    zero_crossings: Array
    species: Species

    def select(self, keep: np.ndarray) -> "Windows":
        """Some of the windows."""
        names = ("start_s", "power", "line_length", "zero_crossings")
        return replace(self, **{name: getattr(self, name)[keep] for name in names})

    @property
    def dominant_cpm(self) -> Array:
        """The frequency of the highest peak. Drift, which only rises towards an end, is none."""
        power = self.power if self.species.published else peaks_of(self.power) + 1e-30 * self.power
        return np.where(np.isnan(self.line_length), np.nan, self.cpm[power.argmax(axis=-1)])

    def centre_cpm(self, baseline: np.ndarray) -> Array:
        """The centre of each signal's normal band, which may follow these windows."""
        found = pd.DataFrame(self.dominant_cpm[baseline])
        if self.species.centre:
            return np.full(found.shape[1], float(self.species.centre))
        # A mean of normal and fast windows lies where the stomach never was.
        return (
            found.mean() if self.species.published else found.quantile(0.5, interpolation="lower")
        ).to_numpy()

    def features(self, centre_cpm: Array) -> Array:
        """`FEATURES` along the last axis. The bands stay on each signal's centre."""
        shares = self.power / self.power.sum(axis=-1, keepdims=True)
        away = self.cpm - centre_cpm[:, None] + 1e-9  # an edge can land on a bin
        bands = [
            (shares * ((lo <= away) & (away < hi))).sum(axis=-1)
            for lo, hi in pairwise(self.species.edges)
        ]
        values = [
            self.dominant_cpm,
            shares.max(axis=-1),
            *bands,
            self.line_length,
            self.zero_crossings,
        ]
        return np.stack(values, axis=-1)


def peaks_of(power: Array) -> Array:
    """Spectra, with 0 wherever the power does not exceed that on both sides."""
    rises = np.diff(power, prepend=np.inf, append=np.inf) > 0
    return power * (rises[..., :-1] & ~rises[..., 1:])


def species_named(
    name: str,
    *,
    band_cpm: Sequence[float] | None = None,
    normal_cpm: Sequence[float] | None = None,
    window_s: float | None = None,
    overlap: float = 0,
    published: bool = False,
) -> Species:
    """The preset of this name, with whatever the user has changed."""
    check_choice("species", name, SPECIES)
    species = replace(SPECIES[name], overlap=overlap, published=published)
    if band_cpm is not None:
        if not (len(band_cpm) == 2 and 0 < 1.5 * band_cpm[0] <= band_cpm[1] <= FASTEST_CPM):
            raise InputError(
                f"The band must be two frequencies in cpm, up to {FASTEST_CPM}, of which the "
                "second is at least 1.5 times the first."
            )
        low, high = band_cpm
        holds_usual = low <= species.usual[0] and species.usual[1] <= high
        species = replace(
            species,
            band=(low, high),
            usual=species.usual if holds_usual else (low, high),
            centre=species.centre if holds_usual else None,
            edges=(-np.inf, -1, 1, np.inf) if species.centre else species.edges,
            high_pass_hz=species.high_pass_hz and 0.9 * low / 60,
        )
    if normal_cpm is not None:
        low, high = species.band
        if not (len(normal_cpm) == 2 and low <= normal_cpm[0] < normal_cpm[1] <= high):
            raise InputError(f"The normal band must be two frequencies from {low} to {high} cpm.")
        half = (normal_cpm[1] - normal_cpm[0]) / 2
        species = replace(species, centre=sum(normal_cpm) / 2, edges=(-np.inf, -half, half, np.inf))
    species = replace(species, window_s=species.window_s if window_s is None else window_s)
    if not (FEWEST_CYCLES * species.cycle_s <= species.window_s < np.inf and 0 <= overlap <= 0.9):
        raise InputError(
            f"A window must last {FEWEST_CYCLES * species.cycle_s:.0f} s or more, and the overlap "
            "be from 0 to 0.9."
        )
    return species


def gastric_signals(
    recording: Recording, species: Species, contacts: int = 1, *, common_average: bool = False
) -> Signals:
    """Signals at 10 Hz, each the mean of a paddle's live `contacts`: adjacent channels."""
    if recording.rate_hz < 3 * species.band[1] / 60 + 0.3:
        raise recording.error(
            f"{recording.rate_hz:g} Hz is too slow for this rhythm. Check --rate."
        )
    if contacts < 1 or len(recording.channels) % contacts:
        raise recording.error(
            f"{len(recording.channels)} channels do not make paddles of {contacts}."
        )
    if recording.seconds < 3 * species.window_s:
        raise recording.error(
            f"{recording.seconds:g} s is too short: it needs {3 * species.window_s:g} s."
        )
    signals = slow_signals(recording, RATE_HZ, species.cycle_s, ARTEFACT_MARGIN_S)
    if contacts > 1:
        paddles = enumerate(batched(recording.channels, contacts), 1)
        members = {f"paddle {k}": np.isin(signals.channels, own) for k, own in paddles}
        signals = _combined(
            signals, {n: live / live.sum() for n, live in members.items() if live.any()}
        )
    if common_average:
        if (count := len(signals.channels)) < 2:
            raise recording.error("a common average needs two signals or more.")
        signals = _combined(
            signals, dict(zip(signals.channels, np.eye(count) - 1 / count, strict=True))
        )
    return signals


def bipolar(signals: Signals) -> Signals:
    """The difference of every pair of signals; or, with over eight, of neighbours."""
    names, unit = signals.channels, np.eye(len(signals.channels))
    pairs = combinations(range(len(names)), 2) if len(names) <= 8 else pairwise(range(len(names)))
    return _combined(signals, {f"{names[i]} - {names[j]}": unit[i] - unit[j] for i, j in pairs})


def cut_windows(signals: Signals, species: Species, start_s: Array) -> Windows:
    """Filter the signals, and take the windows that start at these times."""
    low_pass_hz = min(max(LOW_PASS_HZ, species.band[1] / 50), 0.45 * signals.rate_hz)
    values = zero_phase(signals.values, signals.rate_hz, low_pass_hz, "lowpass", 2)
    if species.high_pass_hz:
        values = zero_phase(values, signals.rate_hz, species.high_pass_hz, "highpass", 2)
    first = (start_s * signals.rate_hz).astype(int)
    rows = np.minimum(
        first[:, None] + np.arange(round(species.window_s * signals.rate_hz)), len(values) - 1
    )
    pieces = np.where(signals.blanked[rows].any(axis=1, keepdims=True), np.nan, values[rows])
    return windows_of(pieces.mT, signals.rate_hz, species, start_s)


def windows_of(pieces: Array, rate_hz: float, species: Species, start_s: Array) -> Windows:
    """From samples shaped (window, signal, time). A flat window has no features."""
    pieces = pieces - pieces.mean(axis=-1, keepdims=True)
    usable = np.ptp(pieces, axis=-1) > 0
    taper, padded = np.hamming(pieces.shape[-1]), round(60 * rate_hz / species.bin_cpm)
    padded *= -(-len(taper) // padded)
    hz, power = periodogram(np.nan_to_num(pieces), rate_hz, taper, padded, detrend=False)
    inside = (60 * hz > species.band[0] - 1e-6) & (60 * hz < species.band[1] + 1e-6)
    length = np.abs(np.diff(pieces)).sum(axis=-1)
    crossings = (np.diff(pieces > 0) != 0).sum(axis=-1)
    return Windows(
        start_s,
        (60 * hz[inside]).round(9),
        np.where(usable[..., None], power[..., inside] * hz[1], np.nan),
        np.where(usable, length, np.nan),
        np.where(usable, crossings, np.nan),
        species,
    )


def window_starts(periods: pd.DataFrame, species: Species) -> pd.DataFrame:
    """The `period` and `start_s` of each whole window. None spans two periods."""
    step_s = species.window_s * (1 - species.overlap)
    rows = [
        (period.period, start)
        for period in periods.itertuples()
        for start in np.arange(period.start_s, period.end_s - species.window_s + 0.5, step_s)
    ]
    return pd.DataFrame(rows, columns=["period", "start_s"]).astype({"start_s": float})


def _combined(signals: Signals, weights: dict[str, Array]) -> Signals:
    matrix = np.column_stack(list(weights.values()))
    blanked = signals.blanked @ (matrix != 0)
    return replace(
        signals, values=signals.values @ matrix, blanked=blanked, channels=tuple(weights)
    )
