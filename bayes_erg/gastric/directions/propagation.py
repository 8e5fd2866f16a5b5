"""Direction and speed of slow waves over an array of electrodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter1d
from scipy.signal import welch

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.recordings import Recording, RecordingHash
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.io.recordings.sources import RecordingSource, read_recording
from bayes_erg.io.recordings.tables import read_positions
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.results.kinds import WaveDirections
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.signal import phase
from bayes_erg.signal.filters import Signals, analytic_signal, slow_signals, zero_phase
from bayes_erg.signal.speed import WIDEST, wave_speed

GASTRIC_BAND_HZ = (0.015, 0.25)
# Durations are in cycles; at 3 cpm these are the paper's 2 s, and 120 s and 180 s.
SUSTAINED, EDGE, BLOCK = 0.1, 6, 9
FEWEST_CYCLES = 4
STEADY_BLOCKS = (9, 24)  # fewer could never give p < 0.01
STEADY_LEVEL = 0.01
MOST_PHASES = 50_000_000


def wave_directions(
    recording: RecordingSource,
    positions: Source,
    rate_hz: float | None = None,
    *,
    band_hz: Sequence[float] = GASTRIC_BAND_HZ,
    window_s: Sequence[float] | None = None,
    duodenum_deg: float | None = None,
    seed: int | None = None,
) -> WaveDirections:
    """Find which way waves travel over an electrode array, and whether they are more than noise.

    Parameters
    ----------
    recording : path, DataFrame, array or Recording
        Anything that `read_recording` reads.
    positions : path or DataFrame
        A table of `electrode`, `x_mm` and `y_mm`. Only these channels are used.
    rate_hz : float, optional
        Samples a second, if the recording does not say.
    band_hz : (float, float)
        The lowest and highest frequency of the rhythm. The default suits a human stomach.
    window_s : (float, float), optional
        The start and end of the part to analyse, such as the hour after a meal.
    duodenum_deg : float, optional
        The direction of the duodenum, anticlockwise from +x. If given, the table `directions` is
        turned so that zero points there, and then by up to 30° more, so that its peak is at zero.
    seed : int, optional
        Makes the result repeatable. By default a new one is drawn, and recorded in the result.

    Returns
    -------
    WaveDirections
        Its summary says whether propagation was found, and gives the mean direction, and the speed
        with its 95% interval.

    Examples
    --------
    >>> import bayes_erg
    >>> samples = bayes_erg.simulate_array(directions_deg=90, minutes=20, rate_hz=1, seed=1)
    >>> result = bayes_erg.wave_directions(samples, bayes_erg.grid_positions(), 1, seed=1)
    >>> result.summary["propagation_found"], round(result.summary["mean_direction_deg"])
    (True, 90)
    """
    inputs = paths_in(recording, positions)
    places, seed = read_positions(positions), seed_or_new(seed)
    rng = np.random.default_rng(seed)
    hashed = RecordingHash(read_recording(recording, rate_hz))
    signals, mesh, name = _electrode_signals(hashed.recording, places, band_hz)
    analytic, kept, frequency_hz = _analytic(signals, band_hz, window_s, name)
    cycle, mesh = signals.rate_hz / frequency_hz, mesh.suited_to(analytic)
    null = phase.noise_shares(analytic, mesh, SUSTAINED * cycle, rng)
    analytic[signals.blanked[kept].T] = np.nan

    gradient = mesh.gradient(analytic)
    gradient[np.abs(gradient) < 1e-6 / mesh.spacing] = np.nan
    pgd = phase.directionality(gradient)
    if np.isnan(pgd).all():
        raise InputError(f"{name}: the channels have one phase, so there is no direction to find.")
    is_sustained = phase.sustained(pgd, SUSTAINED * cycle)
    headings = -gradient * (1 / np.abs(gradient))  # a wave travels down the gradient
    memory = signals.rate_hz / (band_hz[1] - band_hz[0])
    speed = wave_speed(analytic, mesh, cycle, memory)

    # Noise in a narrow band keeps its heading for longer, and so needs longer blocks.
    blocks = int(len(pgd) / (3 * max(cycle, memory)))
    p_value = None
    if blocks >= STEADY_BLOCKS[0]:
        p_value = phase.steadiness_p_value(headings, min(blocks, STEADY_BLOCKS[1]), rng)
    found = None if p_value is None else p_value <= STEADY_LEVEL
    used = is_sustained if is_sustained.mean() > 0.05 else np.isfinite(pgd)
    shift_deg, directions = _directions(headings, is_sustained, BLOCK * cycle, duodenum_deg)
    speeds = {
        f"{name}_mm_s": None if found is False or np.isnan(value) else value * signals.rate_hz
        for name, value in (
            ("median_speed", speed.estimate),
            ("speed_lower", speed.lower),
            ("speed_upper", speed.upper),
        )
    }
    warnings = []
    if found is not False and speed.lower < 2.5 * mesh.spacing / cycle:
        warnings.append("The waves are so slow for this spacing that directions may alias.")
    if found is not False and np.isnan(speed.estimate):
        warnings.append(
            f"The speed is blank, since the record is too short, noisy or changeable to give it "
            f"within {WIDEST:.0%}."
        )
    summary = {
        "propagation_found": found,
        "p_value": p_value,
        "mean_direction_deg": None
        if found is False
        else _degrees(np.nansum(headings[:, used])).item(),
        **speeds,
        "frequency_hz": frequency_hz,
        "median_directionality": float(np.nanmedian(pgd)),
        "sustained_share": float(is_sustained.sum() / np.isfinite(pgd).sum()),
        "noise_share": float(null.mean()),
        "noise_share_max": float(null.max()),
        "duodenum_deg": duodenum_deg,
        "peak_shift_deg": shift_deg,
        "band_hz": list(band_hz),
        "warnings": warnings,
        "notes": list(signals.notes),
    }
    step = 1 + len(pgd) // 20_000
    time_s = np.arange(kept.start, kept.stop) / signals.rate_hz
    tables = {
        "field": _field(signals.channels, mesh, headings, speed.by_electrode * signals.rate_hz),
        "directionality": pd.DataFrame(
            {"time_s": time_s, "pgd": pgd.astype(float), "sustained": is_sustained}
        )[::step].reset_index(drop=True),
        "directions": directions,
    }
    settings = {
        "rate_hz": hashed.recording.rate_hz,
        "band_hz": band_hz,
        "window_s": window_s,
        "duodenum_deg": duodenum_deg,
    }
    data_sha256 = fingerprint(hashed.digest(), places.reset_index())
    made = provenance(settings, data_sha256, seed=seed, window_s=window_s)
    return WaveDirections("waves", tables, xr.DataTree(), summary, made, inputs)


def turned_to_duodenum(table: pd.DataFrame, duodenum_deg: float) -> tuple[int, pd.DataFrame]:
    """The further shift that puts the peak at zero, and the `angle_deg` of a table after both."""
    angle = table["angle_deg"] - duodenum_deg
    counts = np.bincount(np.rint(angle).astype(int) % 360, table["count"], 360).astype(float)
    near = np.arange(-30, 31)
    height = gaussian_filter1d(counts, 5, mode="wrap")[near]
    shift = int(near[height.argmax()]) if height.any() else 0
    return shift, table.assign(angle_deg=(angle - shift) % 360)


def _degrees(vectors: np.ndarray) -> Array:
    return np.degrees(np.angle(vectors)).astype(float) % 360


def _electrode_signals(
    recording: Recording, places: pd.DataFrame, band_hz: Sequence[float]
) -> tuple[Signals, phase.Mesh, str]:
    """The live electrodes' signals, at a rate that suits the band."""
    if not (len(band_hz) == 2 and 0 < band_hz[0] < band_hz[1] < recording.rate_hz / 2):
        raise recording.error(
            f"the band {tuple(band_hz)} must be a low and a higher frequency in Hz, both under the "
            f"Nyquist frequency, {recording.rate_hz / 2:g} Hz."
        )
    keys = [key_of(name) for name in places.index]
    if unplaced := [name for name in recording.channels if key_of(name) not in keys]:
        if len(unplaced) + len(keys) != len(recording.channels) or len(unplaced) > len(keys) / 4:
            raise recording.error(
                f"there is no position for {listing(unplaced)}; positions are given for "
                f"{listing(places.index)}. Make the names agree."
            )
        note = f"These channels have no position, and were left out: {listing(unplaced)}."
        recording = replace(recording, notes=(*recording.notes, note))
    recording = read_recording(recording, channels=list(places.index))
    cycle_s = 1 / np.sqrt(np.prod(band_hz))
    if recording.seconds < FEWEST_CYCLES * cycle_s:
        raise _too_short(recording.name, recording.seconds, 1 / cycle_s)
    if min(recording.rate_hz, 16 * band_hz[1]) * recording.seconds * len(keys) > MOST_PHASES:
        raise recording.error("it is too long for this band. Analyse it in parts.")
    signals = slow_signals(recording, 16 * band_hz[1], cycle_s, margin_s=cycle_s)
    live = places.set_axis(keys).loc[list(map(key_of, signals.channels))].to_numpy() @ [1, 1j]
    return signals, phase.Mesh.of(live), recording.name


def _too_short(name: str, seconds: float, frequency_hz: float) -> InputError:
    return InputError(
        f"{name}: {seconds:g} s is too short, at under {FEWEST_CYCLES} cycles of "
        f"{frequency_hz:.2g} Hz. Check --rate; or, for a faster rhythm, give its --band."
    )


def _analytic(
    signals: Signals, band_hz: Sequence[float], window_s: Sequence[float] | None, name: str
) -> tuple[np.ndarray, slice, float]:
    """Analytic signals shaped (electrode, time), which samples those are, and their frequency."""
    rate, length = signals.rate_hz, len(signals.values)
    start, end = window_s or (0, length / rate)
    if not 0 <= start < end <= length / rate + 1:
        raise InputError(f"{name}: the window must lie within its {length / rate:g} s.")
    filtered = zero_phase(signals.values, rate, band_hz, "bandpass").T
    segment = min(length, round(8 * rate / band_hz[0]))
    hz, power = welch(
        filtered / filtered.std(axis=1, keepdims=True), rate, nperseg=segment, nfft=4 * segment
    )
    frequency_hz = float(hz[(hz * power.mean(axis=0)).argmax()])  # drift must not win
    if not band_hz[0] < frequency_hz < band_hz[1]:
        raise InputError(
            f"{name}: the strongest rhythm, at {frequency_hz:.2g} Hz, lies outside the band. Check "
            "--rate, or give a --band that holds it."
        )
    edge = round(min(EDGE * rate / frequency_hz, 0.15 * length))
    kept = slice(max(edge, round(start * rate)), min(length - edge, round(end * rate)))
    if kept.stop - kept.start < 0.7 * FEWEST_CYCLES * rate / frequency_hz:
        raise _too_short(name, end - start, frequency_hz)
    analytic = analytic_signal(filtered / np.abs(filtered).max())
    return analytic[:, kept].astype(np.complex64), kept, frequency_hz


def _directions(
    headings: np.ndarray, is_sustained: np.ndarray, block: float, duodenum_deg: float | None
) -> tuple[int | None, pd.DataFrame]:
    """Counts of sustained headings by degree and by block of time, which shows their dependence."""
    used = np.isfinite(headings) & is_sustained
    blocks = (np.nonzero(used)[1] // min(block, len(is_sustained) / 4)).astype(int)
    counts = np.bincount(360 * blocks + np.rint(_degrees(headings[used])).astype(int) % 360)
    blocks, angle = np.divmod(np.flatnonzero(counts), 360)
    table = pd.DataFrame({"block": blocks, "angle_deg": angle * 1.0, "count": counts[counts > 0]})
    return (None, table) if duodenum_deg is None else turned_to_duodenum(table, duodenum_deg)


def _field(
    names: Sequence[str], mesh: phase.Mesh, headings: np.ndarray, speeds: Array
) -> pd.DataFrame:
    """Each electrode's mean heading over all times, sustained or not."""
    mean = np.nansum(headings, axis=1) / np.isfinite(headings).sum(axis=1).clip(1)
    return pd.DataFrame(
        {
            "electrode": names,
            "x_mm": mesh.places.real,
            "y_mm": mesh.places.imag,
            "direction_deg": _degrees(mean),
            "steadiness": np.abs(mean).astype(float),
            "speed_mm_s": speeds,
        }
    )
