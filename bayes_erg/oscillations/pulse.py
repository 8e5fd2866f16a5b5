"""Heart and breathing rates over time, from a photoplethysmogram."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import maximum_filter1d
from scipy.signal import resample_poly

from bayes_erg.core.arrays import Array
from bayes_erg.core.recordings import Recording, RecordingHash
from bayes_erg.io.recordings.sources import RecordingSource, read_recording
from bayes_erg.io.tabular.tables import paths_in
from bayes_erg.oscillations.beats import track_breathing, track_heart
from bayes_erg.results.kinds import PulseRates
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.signal.filters import bridged

HEART_PER_MIN, BREATHING_PER_MIN = (30, 240), (4, 42)
SAMPLES_A_BEAT = 6.25  # at the fastest rate that is sought
SHORTEST_S, LONGEST_S = 30, 48 * 3600
FEWEST_BREATHS = 5
# Shares of power near the ridge that noise does not reach. Breathing's is over an even share.
# Drift, and the slow waves of blood pressure, pass for breathing at up to thrice the least rate.
GOOD_HEART, GOOD_BREATHING, GOOD_SLOW_BREATHING = 0.7, 0.13, 0.45
MOST_FRAMES_SHOWN = 300


def pulse_rates(
    recording: RecordingSource,
    rate_hz: float | None = None,
    *,
    column: str | None = None,
    heart_per_min: Sequence[float] = HEART_PER_MIN,
    breathing_per_min: Sequence[float] = BREATHING_PER_MIN,
) -> PulseRates:
    """Track the heart rate and the breathing rate in a photoplethysmogram, second by second.

    The heart's ridge runs through the de-shaped and plain spectrograms together. Breathing moves
    the baseline, and the pulse's height and rate; its ridge runs through the spectrograms of those.

    Parameters
    ----------
    recording : path, DataFrame, array or Recording
        Anything that `read_recording` reads. It needs 30 s to 48 hours, at 8 Hz or more.
    rate_hz : float, optional
        Samples a second, if the recording does not say.
    column : str, optional
        The channel to use, if there are several.
    heart_per_min, breathing_per_min : (float, float)
        The least and the greatest rate to seek. A rate that lies beyond them is blank.

    Returns
    -------
    PulseRates
        Its `rates` has both rates at each second, each with a quality from 0 to 1. Its summary has
        their medians, and says whether each is reliable.

    Examples
    --------
    >>> import numpy as np
    >>> import bayes_erg
    >>> minutes = np.arange(3000) / 25 / 60
    >>> samples = np.cos(2 * np.pi * 72 * minutes) + 0.3 * np.cos(2 * np.pi * 15 * minutes)
    >>> summary = bayes_erg.pulse_rates(samples, 25).summary
    >>> round(summary["heart_rate_per_min"]), round(summary["breathing_rate_per_min"])
    (72, 15)
    """
    inputs = paths_in(recording)
    hashed = RecordingHash(read_recording(recording, rate_hz, None if column is None else [column]))
    recording = hashed.recording
    ranges = {"heart": tuple(heart_per_min), "breathing": tuple(breathing_per_min)}
    x, recorded, rate = _samples(recording, ranges)
    bands = {name: (low / 60, high / 60) for name, (low, high) in ranges.items()}
    heart = track_heart(x, rate, bands["heart"])
    tracks = {
        "heart": heart,
        "breathing": track_breathing(x, recorded, rate, heart, bands["breathing"]),
    }
    time_s = np.arange(int(recording.seconds - 1e-9) + 1.0)
    # A gap of under a beat is bridged well enough to keep.
    lost = ~maximum_filter1d(recorded, round(rate / np.median(heart.hz)))
    lost = np.interp(time_s, np.arange(len(x)) / rate, maximum_filter1d(lost, round(4 * rate))) > 0
    rates = pd.DataFrame({"time_s": time_s})
    summary: dict[str, Any] = {"warnings": [], "notes": list(recording.notes)}
    for name, track in tracks.items():
        best = max(track.shares.values(), key=np.median)
        per_min, quality = (
            pd.Series(np.interp(time_s, track.plane.time_s, values)).mask(lost)
            for values in (60 * track.hz, best)
        )
        rates[f"{name}_rate_per_min"] = per_min.where(per_min.between(*ranges[name]))
        rates[f"{name}_quality"] = quality
        doubt = _doubt(name, per_min.dropna(), quality.median(), track.even_share, ranges[name])
        inside = ranges[name][0] <= per_min.median() <= ranges[name][1]
        summary[f"{name}_rate_per_min"] = per_min.median() if inside else None
        summary |= {f"{name}_quality": quality.median(), f"{name}_reliable": not doubt}
        summary["warnings"] += [doubt] * bool(doubt)
    summary["breathing_by_source"] = {k: 60 * v for k, v in tracks["breathing"].alone_hz.items()}
    if lost.any():
        summary["notes"].append(f"{lost.sum()} s lie in or beside a gap, and have no rates.")
    step = 1 + len(rates) // MOST_FRAMES_SHOWN
    planes = {
        name: xr.DataArray(
            t.plane.values[: len(heart.hz) : step],
            {"time_s": t.plane.time_s[: len(heart.hz) : step], f"{name}_hz": t.plane.frequency_hz},
        )
        for name, t in tracks.items()
    }
    settings = {"rate_hz": recording.rate_hz, "column": recording.channels[0]}
    settings |= {f"{name}_per_min": limits for name, limits in ranges.items()}
    made = provenance(settings, fingerprint(hashed.digest()))
    tree = xr.DataTree.from_dict({"spectrograms": xr.Dataset(planes)})
    return PulseRates("pulse", {"rates": rates}, tree, summary, made, inputs)


def _samples(
    recording: Recording, ranges: dict[str, tuple[float, ...]]
) -> tuple[Array, np.ndarray, float]:
    """Standardised samples with their gaps bridged, which were recorded, and their rate."""
    if len(recording.channels) > 1:
        raise recording.error(f"choose one of {', '.join(recording.channels[:20])} with --column.")
    for name, limits in ranges.items():
        if not (len(limits) == 2 and 1 <= limits[0] <= limits[1] / 1.5 <= 1000):
            raise recording.error(
                f"the {name} range must be two rates from 1 to 1,500 a minute, of which the second "
                "is at least 1.5 times the first."
            )
    fastest_hz = ranges["heart"][1] / 60
    if recording.seconds > LONGEST_S or recording.rate_hz < 2 * fastest_hz:
        raise recording.error(
            f"it needs at most 48 hours, at {2 * fastest_hz:g} Hz or more. Check --rate."
        )
    x = recording.to_array()[:, 0]
    recorded = np.isfinite(x)
    if recorded.sum() < SHORTEST_S * recording.rate_hz:
        raise recording.error(f"it needs {SHORTEST_S} s of samples or more. Check --rate.")
    if not np.ptp(x[recorded]):
        raise recording.error("the channel is flat.")
    x = bridged((x - x[recorded].mean()) / x[recorded].std(), ~recorded, round(recording.rate_hz))
    ratio = Fraction(np.ceil(SAMPLES_A_BEAT * fastest_hz) / recording.rate_hz).limit_denominator(
        2000
    )
    x, rate = (
        resample_poly(x, *ratio.as_integer_ratio(), padtype="symmetric"),
        recording.rate_hz * float(ratio),
    )
    return (
        x,
        recorded[(np.arange(len(x)) / float(ratio)).astype(int).clip(max=len(recorded) - 1)],
        rate,
    )


def _doubt(
    name: str, per_min: pd.Series, quality: float, even_share: float, limits: tuple[float, ...]
) -> str | None:
    """Why a rate is not to be relied on."""
    if not limits[0] <= per_min.median() <= limits[1]:
        return (
            f"The {name} rate is blank: its ridge lies outside {limits[0]:g} to {limits[1]:g} a "
            f"minute. Check --rate, or give another range with --{name}."
        )
    needed = GOOD_HEART
    if name == "breathing":
        if per_min.sum() / 60 < FEWEST_BREATHS:
            return f"The breathing rate is unreliable: it rests on under {FEWEST_BREATHS} breaths."
        # In a short record, noise more easily keeps to one ridge.
        is_slow = per_min.median() < 3 * limits[0]
        needed = max(even_share + GOOD_BREATHING, is_slow * GOOD_SLOW_BREATHING)
        needed += 0.3 * (SHORTEST_S / len(per_min)) ** 0.5
    if quality < needed:
        return (
            f"The {name} rate is unreliable: its ridge holds little of the power, as noise's does."
        )
    return None
