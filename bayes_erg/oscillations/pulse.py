"""Heart and breathing rates over time, from a photoplethysmogram."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import resample_poly

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import located
from bayes_erg.core.recordings import RecordingHash
from bayes_erg.io.recordings.sources import RecordingSource, read_recording
from bayes_erg.io.tabular.tables import paths_in
from bayes_erg.oscillations.plane import TimeFrequency, checked
from bayes_erg.oscillations.ridges import ridge
from bayes_erg.oscillations.transforms import deshape, stft
from bayes_erg.results.kinds import PulseRates
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.signal.filters import zero_phase

RATE_HZ = 25
HEART: dict[str, Any] = {"band_hz": (0.6, 3.6), "window_s": 2.0, "step_hz": 1 / 80, "step_s": 1.0}
BREATHING: dict[str, Any] = {
    "band_hz": (0.07, 0.7),
    "window_s": 7.0,
    "step_hz": 1 / 240,
    "step_s": 1.0,
}
SHORTEST_S, LONGEST_S = 30, 48 * 3600
# Shares of power near the ridge that noise does not reach.
GOOD = {"heart": 0.6, "breathing": 0.5}
FAINTEST = 0.003  # a modulation under about a thousandth of the pulse is no sign of breathing
MOST_FRAMES_SHOWN = 300


def pulse_rates(
    recording: RecordingSource, rate_hz: float | None = None, *, column: str | None = None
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
    if len(recording.channels) > 1:
        raise recording.error(f"choose one of {', '.join(recording.channels[:20])} with --column.")
    if not (SHORTEST_S <= recording.seconds <= LONGEST_S and recording.rate_hz >= 8):
        raise recording.error(
            f"it needs {SHORTEST_S} s to 48 hours, at 8 Hz or more. Check --rate."
        )
    with located(recording.name):
        x = checked(recording.to_array())
    if not np.ptp(x):
        raise recording.error("the channel is flat.")
    ratio = Fraction(min(1, RATE_HZ / recording.rate_hz)).limit_denominator(2000)
    x, rate = (
        resample_poly((x - x.mean()) / x.std(), *ratio.as_integer_ratio(), padtype="line"),
        recording.rate_hz * float(ratio),
    )

    fast = zero_phase(x, rate, 0.5, "highpass", 2)
    plain = _by_frame(stft(fast, rate, **HEART))
    # Irregular beats leave holes in the cepstrum, which the plain spectrogram fills.
    heart = replace(plain, values=plain.values + 2 * _by_frame(deshape(fast, rate, **HEART)).values)
    # The ridge picks the peak, and the plain spectrum's centre of gravity there gives the rate.
    peak = plain.values * _near(plain, ridge(heart, 0.05))
    heart_hz = peak @ plain.frequency_hz / peak.sum(axis=1)
    harmonics = np.any([_near(plain, k * heart_hz) for k in (1, 2, 3)], axis=0)
    sources = {
        name: _by_frame(stft(values, rate, **BREATHING), FAINTEST)
        for name, values in _modulations(x, rate, heart.time_s, heart_hz).items()
    }
    breathing = replace(
        sources["baseline"], values=np.mean([s.values for s in sources.values()], axis=0)
    )
    breathing_hz = ridge(breathing, 0.3)
    shares = {name: (s.values * _near(s, breathing_hz)).sum(axis=1) for name, s in sources.items()}
    rates = pd.DataFrame(
        {
            "time_s": heart.time_s,
            "heart_rate_per_min": 60 * heart_hz,
            "heart_quality": (plain.values * harmonics).sum(axis=1, dtype=float),
            "breathing_rate_per_min": 60 * breathing_hz,
            "breathing_quality": max(shares.values(), key=np.median).astype(float),
        }
    )
    summary = rates.drop(columns="time_s").median().to_dict()
    # In a short record, noise more easily keeps to one slow ridge.
    needed = GOOD | {
        "breathing": max(GOOD["breathing"], 0.45 + 0.3 * (30 / recording.seconds) ** 0.5)
    }
    summary |= {
        f"{name}_reliable": bool(summary[f"{name}_quality"] >= needed[name]) for name in GOOD
    }
    summary["breathing_by_source"] = {
        name: 60 * float(np.median(ridge(s, 0.3))) for name, s in sources.items()
    }
    summary["warnings"] = [
        f"The {name} rate is unreliable: its ridge holds little of the power, as one in noise does."
        for name in GOOD
        if not summary[f"{name}_reliable"]
    ]
    step = 1 + len(rates) // MOST_FRAMES_SHOWN
    planes = {
        name: xr.DataArray(
            tf.values[::step], {"time_s": tf.time_s[::step], f"{name}_hz": tf.frequency_hz}
        )
        for name, tf in {"heart": heart, "breathing": breathing}.items()
    }
    tree = xr.DataTree.from_dict({"spectrograms": xr.Dataset(planes)})
    settings = {"rate_hz": recording.rate_hz, "column": recording.channels[0]}
    return PulseRates(
        "pulse",
        {"rates": rates},
        tree,
        summary | {"notes": list(recording.notes)},
        provenance(settings, fingerprint(hashed.digest())),
        inputs,
    )


def _by_frame(transform: TimeFrequency, floor: float = 1e-9) -> TimeFrequency:
    """Shares of each time's power, so that a loud artefact counts for no more than its length."""
    power = np.abs(transform.values) ** 2 + floor**2
    return replace(transform, values=power / power.sum(axis=1, keepdims=True))


def _near(transform: TimeFrequency, ridge_hz: Array) -> np.ndarray:
    return np.abs(transform.frequency_hz - ridge_hz[:, None]) <= 2 * (transform.resolution_hz or 0)


def _modulations(x: Array, rate_hz: float, time_s: Array, heart_hz: Array) -> dict[str, Array]:
    """The three traces of breathing. The pulse's come from shifting its fundamental to zero."""
    usual = float(np.median(heart_hz))
    slow_hz = zero_phase(
        np.interp(np.arange(len(x)) / rate_hz, time_s, heart_hz), rate_hz, 0.05, "lowpass", 2
    )
    pulse = zero_phase(x, rate_hz, usual / 2, "highpass") * np.exp(
        -2j * np.pi * slow_hz.cumsum() / rate_hz
    )
    pulse = zero_phase(pulse, rate_hz, 0.45 * usual, "lowpass")
    turning = np.angle(pulse[1:] * pulse[:-1].conj())
    traces = {
        "baseline": x,
        "height": np.abs(pulse),
        "rate": np.r_[turning[0], turning] * rate_hz / (2 * np.pi * usual),
    }
    return {name: zero_phase(values, rate_hz, 0.08, "highpass") for name, values in traces.items()}
