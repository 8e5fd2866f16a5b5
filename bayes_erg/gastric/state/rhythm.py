"""Whether a stomach has a rhythm, and how its features change through a trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.core.recordings import RecordingHash
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.gastric.state.events import BASELINE, read_periods
from bayes_erg.gastric.state.windows import (
    FEATURES,
    Species,
    Windows,
    bipolar,
    cut_windows,
    gastric_signals,
    species_named,
    window_starts,
)
from bayes_erg.io.recordings.sources import RecordingSource, read_recording
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.results.kinds import Rhythm
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.results.summaries import holm, records, stacked
from bayes_erg.signal.filters import Signals
from bayes_erg.signal.peaks import find_peaks, published_p_value

LEVEL, BIPOLAR_LEVEL = 0.05, 0.015  # the second is the part that is kept for the fallback
FEWEST_WINDOWS = 3


def gastric_rhythm(
    recording: RecordingSource,
    rate_hz: float | None = None,
    *,
    species: str,
    events: Source | None = None,
    channels: Sequence[str] | None = None,
    contacts: int = 1,
    common_average: bool = False,
    test: str = "calibrated",
    seed: int | None = None,
) -> Rhythm:
    """Test whether a stomach has a rhythm, and measure it in each window of the recording.

    Parameters
    ----------
    recording : path, DataFrame, array or Recording
        Anything that `read_recording` reads.
    rate_hz : float, optional
        Samples a second, if the recording does not say.
    species : {"human", "ferret"}
        Sets the band in which the rhythm is sought, and the windows' length: 180 s or 60 s.
    events : path or DataFrame, optional
        A table of `event` and `time_s`. The rhythm is then tested in the baseline, and each other
        period is set against the baseline before it.
    channels : list of str, optional
        Which channels to use; by default all.
    contacts : int
        How many adjacent channels make one paddle. The mean of a paddle's contacts is one signal.
    common_average : bool
        Whether to subtract the mean of all signals from each.
    test : {"calibrated", "published"}
        "calibrated" finds a rhythm in at most 5% of records of noise. "published" is the paper's
        test, which finds one far more often.
    seed : int, optional
        Makes the result repeatable. By default a new one is drawn, and recorded in the result.

    Returns
    -------
    Rhythm
        Its summary says whether a rhythm was found, and at what frequency. Its `windows` has the
        features of each signal in each window.

    Examples
    --------
    >>> import bayes_erg
    >>> samples, events = bayes_erg.simulate_trial((9.5, 8.5, 7.5), paddles=1, rate_hz=10, seed=1)
    >>> result = bayes_erg.gastric_rhythm(
    ...     samples, 10, species="ferret", events=events, contacts=4, seed=1
    ... )
    >>> result.summary["rhythm_found"], round(result.summary["dominant_frequency_cpm"], 1)
    (True, 9.4)
    """
    inputs = paths_in(recording, events)
    check_choice("test", test, ("calibrated", "published"))
    preset, seed = species_named(species), seed_or_new(seed)
    hashed = RecordingHash(read_recording(recording, rate_hz, channels))
    recording = hashed.recording
    periods = read_periods(events, recording.seconds)
    signals = gastric_signals(recording, preset, contacts, common_average=common_average)
    starts = window_starts(periods, preset)
    at_baseline = (starts["period"] == BASELINE).to_numpy()
    starts.insert(0, "trial", (np.diff(at_baseline * 1, prepend=0) > 0).cumsum())
    if at_baseline.sum() < FEWEST_WINDOWS:
        raise recording.error(
            f"the baseline has {at_baseline.sum()} whole windows of {preset.window_s:g} s, and "
            f"needs {FEWEST_WINDOWS}."
        )
    baseline = periods[periods["period"] == BASELINE]
    signals, tests, spectra = find_rhythm(
        signals, preset, baseline, test, np.random.default_rng(seed)
    )
    windows = cut_windows(signals, preset, starts["start_s"].to_numpy())
    table = window_table(windows, signals.channels, starts, baseline_cpm(windows, at_baseline))

    best = (
        tests[tests["signal"].isin(signals.channels)]
        .sort_values(["p_value", "height"], ascending=[True, False])
        .iloc[0]
    )
    found = bool(tests["rhythm_found"].any())
    shown = windows.power[:, signals.channels.index(best["signal"])]
    tables = {
        "signals": tests,
        "spectra": spectra,
        "windows": table,
        "periods": _periods(table),
        "waterfall": pd.DataFrame(
            shown, starts["start_s"], pd.Index(windows.cpm, name="frequency_cpm")
        )
        .stack()
        .rename("power")
        .reset_index(),
    }
    warning = "The published test finds a rhythm in much pure noise. It is not evidence of one."
    summary = {
        "species": species,
        "test": test,
        "rhythm_found": found,
        "dominant_frequency_cpm": float(best["peak_cpm"]),
        "best_signal": best["signal"],
        "p_value": float(best["p_value_adjusted"]),
        "signals": records(tests),
        "warnings": [warning] * (test == "published"),
        "notes": list(signals.notes),
    }
    settings = {
        "rate_hz": recording.rate_hz,
        "species": species,
        "channels": recording.channels,
        "contacts": contacts,
        "common_average": common_average,
        "test": test,
    }
    made = provenance(settings, fingerprint(hashed.digest(), periods), seed=seed)
    return Rhythm("rhythm", tables, xr.DataTree(), summary, made, inputs)


def find_rhythm(
    signals: Signals, species: Species, periods: pd.DataFrame, test: str, rng: np.random.Generator
) -> tuple[Signals, pd.DataFrame, pd.DataFrame]:
    """The signals to use, which are bipolar if only those have a rhythm; the tests; the spectra."""
    several = len(signals.channels) > 1
    levels = (
        (LEVEL, LEVEL) if test == "published" else (LEVEL - several * BIPOLAR_LEVEL, BIPOLAR_LEVEL)
    )
    tests, spectra = _rhythm_tests(signals, species, periods, test, levels[0], rng)
    if several and not tests["rhythm_found"].any():
        pairs = bipolar(signals)
        more = (
            _rhythm_tests(pairs, species, periods, test, levels[1], rng)
            if np.ptp(pairs.values)
            else None
        )
        if more and more[0]["rhythm_found"].any():
            return pairs, pd.concat([tests, more[0]], ignore_index=True), more[1]
    return signals, tests, spectra


def baseline_cpm(windows: Windows, chosen: np.ndarray) -> Array:
    """Each signal's mean dominant frequency in these windows."""
    return pd.DataFrame(windows.dominant_cpm[chosen]).mean().to_numpy()


def window_table(
    windows: Windows, names: Sequence[str], starts: pd.DataFrame, centre_cpm: Array
) -> pd.DataFrame:
    """A row for each signal and window."""
    features, total = windows.features(centre_cpm), windows.power.sum(axis=-1)
    return stacked(
        (
            {"signal": name},
            starts.assign(**dict(zip(FEATURES, features[:, k].T, strict=True)), power=total[:, k]),
        )
        for k, name in enumerate(names)
    )


def _rhythm_tests(
    signals: Signals,
    species: Species,
    periods: pd.DataFrame,
    test: str,
    level: float,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    time_s = np.arange(len(signals.values)) / signals.rate_hz
    inside = np.any(
        [(p.start_s <= time_s) & (time_s < p.end_s) for p in periods.itertuples()], axis=0
    )
    span = slice(inside.argmax(), len(inside) - inside[::-1].argmax())
    blanked = (signals.blanked | ~inside[:, None])[span]
    usable = (~blanked).sum(axis=0) / signals.rate_hz >= 2 * species.window_s
    usable &= np.ptp(signals.values[span], axis=0) > 0
    if not usable.any():
        raise InputError("Too little of the baseline is free of artefacts to look for a rhythm.")
    signals = signals.select(np.compress(usable, signals.channels).tolist())
    band_hz, usual_hz = ((low / 60, high / 60) for low, high in (species.band, species.usual))
    peaks = find_peaks(signals.values[span], blanked[:, usable], signals.rate_hz, band_hz, usual_hz)
    table = pd.DataFrame(
        {"signal": signals.channels, "peak_cpm": 60 * peaks.peak_hz, "height": peaks.height}
    )
    if test == "published":
        windows = cut_windows(
            signals, species, window_starts(periods, species)["start_s"].to_numpy()
        )
        clean = [power[np.isfinite(power[:, 0])] for power in windows.power.swapaxes(0, 1)]
        table["peak_cpm"] = [windows.cpm[p.sum(axis=0).argmax()] for p in clean]
        table["p_value"] = table["p_value_adjusted"] = [
            published_p_value(p) if len(p) > 1 else 1.0 for p in clean
        ]
    else:
        p_values = peaks.p_values(rng)
        table = table.assign(p_value=p_values, p_value_adjusted=holm(p_values))
    spectra = stacked(
        (
            {"signal": name},
            {"frequency_cpm": 60 * peaks.hz, "power": power, "background": background},
        )
        for name, power, background in zip(
            signals.channels, peaks.power, peaks.background, strict=True
        )
    )
    return table.assign(rhythm_found=table["p_value_adjusted"] <= level), spectra


def _periods(windows: pd.DataFrame) -> pd.DataFrame:
    """Each feature's mean in each period, and its change from the baseline before it."""
    long = windows.melt(["signal", "trial", "period"], [*FEATURES, "power"], "feature")
    table = (
        long.groupby(["signal", "trial", "period", "feature"], sort=False)["value"]
        .agg(windows="count", mean="mean")
        .reset_index()
    )
    baseline = (
        table["mean"]
        .where(table["period"] == BASELINE)
        .groupby([table[name] for name in ("signal", "trial", "feature")])
        .transform("first")
    )
    change = (table["mean"] - baseline).mask(table["period"] == BASELINE)
    return table.assign(change=change, change_percent=100 * change / baseline.replace(0, np.nan))
