"""Whether a stomach has a rhythm, and how its features change through a trial."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.errors import check_choice
from bayes_erg.core.recordings import RecordingHash
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.gastric.state.events import BASELINE, read_periods
from bayes_erg.gastric.state.periods import clinical_table, period_table, window_table
from bayes_erg.gastric.state.presence import find_rhythm
from bayes_erg.gastric.state.windows import (
    cut_windows,
    gastric_signals,
    species_named,
    window_starts,
)
from bayes_erg.io.recordings.sources import RecordingSource, read_recording
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.results.kinds import Rhythm
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.results.summaries import records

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
    band_cpm: Sequence[float] | None = None,
    normal_cpm: Sequence[float] | None = None,
    window_s: float | None = None,
    overlap: float = 0,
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
    band_cpm : (float, float), optional
        Where the rhythm is sought; by default 1 to 9 cpm in a human, and 6 to 15 in a ferret.
    normal_cpm : (float, float), optional
        What counts as normal; by default 2 to 4 cpm in a human, and in a ferret within 1 cpm of
        the baseline.
    window_s, overlap : float, optional
        The windows' length, and the share of each that the next one repeats.
    test : {"calibrated", "published"}
        "calibrated" finds a rhythm in at most 5% of records of noise. "published" is the paper's
        test, which finds one far more often.
    seed : int, optional
        Makes the result repeatable. By default a new one is drawn, and recorded in the result.

    Returns
    -------
    Rhythm
        Its summary says whether a rhythm was found, and at what frequency. Its `windows` has the
        features of each signal in each window. Its `clinical` has each period's share of normal
        windows, instability coefficient and power ratio.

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
    chosen: dict[str, Any] = {
        "band_cpm": band_cpm,
        "normal_cpm": normal_cpm,
        "window_s": window_s,
        "overlap": overlap,
    }
    preset = species_named(species, **chosen, published=test == "published")
    seed = seed_or_new(seed)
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
    centre_cpm = windows.centre_cpm(at_baseline)
    table = window_table(windows, signals.channels, starts, centre_cpm)
    clinical = clinical_table(windows, table)

    best = (
        tests[tests["signal"].isin(signals.channels)]
        .sort_values(["rhythm_found", "p_value", "height"], ascending=[False, True, False])
        .iloc[0]
    )
    found = bool(tests["rhythm_found"].any())
    number = signals.channels.index(best["signal"])
    shown = windows.power[:, number]
    tables = {
        "signals": tests,
        "spectra": spectra,
        "windows": table,
        "periods": period_table(table),
        "clinical": clinical,
        "waterfall": pd.DataFrame(
            shown, starts["start_s"], pd.Index(windows.cpm, name="frequency_cpm")
        )
        .stack()
        .rename("power")
        .reset_index(),
    }
    warnings = [
        "The published test finds a rhythm in much pure noise. It is not evidence of one."
    ] * (test == "published")
    if at_edge := bool(np.isnan(best["peak_cpm"])):
        warnings.append(
            f"The power is greatest at an end of the band, {preset.band[0]:g} to "
            f"{preset.band[1]:g} cpm, so any rhythm lies outside it. Check --species and --rate, "
            "or give --band."
        )
    summary = {
        "species": species,
        "test": test,
        "rhythm_found": found,
        "dominant_frequency_cpm": None if at_edge else float(best["peak_cpm"]),
        "best_signal": best["signal"],
        "p_value": float(best["p_value_adjusted"]),
        "signals": records(tests),
        "normal_cpm": (centre_cpm[number] + np.array(preset.edges[1:3])).round(6).tolist(),
        "clinical": records(clinical[clinical["signal"] == best["signal"]]),
        "warnings": warnings,
        "notes": list(signals.notes),
    }
    settings = {
        "rate_hz": recording.rate_hz,
        "species": species,
        "channels": recording.channels,
        "contacts": contacts,
        "common_average": common_average,
        "test": test,
        **chosen,
    }
    made = provenance(settings, fingerprint(hashed.digest(), periods), seed=seed)
    return Rhythm("rhythm", tables, xr.DataTree(), summary, made, inputs)
