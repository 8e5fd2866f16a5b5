"""Whether gastric signals have a rhythm."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError
from bayes_erg.gastric.state.windows import (
    SPECIES,
    Species,
    bipolar,
    cut_windows,
    window_starts,
)
from bayes_erg.results.summaries import holm, stacked
from bayes_erg.signal.filters import Signals
from bayes_erg.signal.peaks import find_peaks, published_p_value

LEVEL, BIPOLAR_LEVEL = 0.05, 0.015  # the second is the part that is kept for the fallback
EDGE = 0.01  # a peak within this share of an end of the band may lie beyond it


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


def check_ferret(
    signals: Signals, periods: pd.DataFrame, name: str, rng: np.random.Generator
) -> None:
    """Refuse to take a stomach for a ferret's if its rhythm is a human's, or a breath's."""
    ferret = SPECIES["ferret"]
    human = replace(SPECIES["human"], window_s=ferret.window_s)
    for species, strange in ((human, human.usual), (ferret, (ferret.usual[1], np.inf))):
        tests = find_rhythm(signals, species, periods, "calibrated", rng)[1]
        peaks = tests["peak_cpm"][tests["rhythm_found"] & tests["peak_cpm"].between(*strange)]
        if len(peaks):
            raise InputError(
                f"{name} has a rhythm at {peaks.median():.1f} cpm, which is not a ferret's usual "
                "one. Give --species human or --species ferret (species= in Python)."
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
    inside = table["peak_cpm"].between(species.band[0] * (1 + EDGE), species.band[1] * (1 - EDGE))
    found = (table["p_value_adjusted"] <= level) & (inside | (test == "published"))
    return table.assign(
        peak_cpm=table["peak_cpm"].where(inside | found), rhythm_found=found
    ), spectra
