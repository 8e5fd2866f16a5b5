"""A recording's windows, and what they come to in each period."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.gastric.state.events import BASELINE
from bayes_erg.gastric.state.windows import (
    FEATURES,
    Windows,
    peaks_of,
)
from bayes_erg.results.summaries import stacked

CLASSES = ("bradygastria", "normal", "tachygastria", "no peak")
CLINICAL = (
    *("signal", "trial", "period", "windows", "dominant_cpm", "dominant_power"),
    *(f"{name.replace(' ', '_')}_percent" for name in CLASSES),
    "instability_coefficient",
)
# A cell is a frequency that a window tells apart. A peak fills four, and a background needs more.
FEWEST_CELLS = 16
FEWEST_PEAKS = 2
CHANCE = 0.25  # that a window of noise has a peak which counts


def window_table(
    windows: Windows, names: Sequence[str], starts: pd.DataFrame, centre_cpm: Array
) -> pd.DataFrame:
    """A row for each signal and window. One with no clear peak has no dominant frequency."""
    features, total = windows.features(centre_cpm), windows.power.sum(axis=-1)
    cells = float(np.ptp(windows.cpm)) * windows.species.window_s / 60
    if cells >= FEWEST_CELLS and not windows.species.published:
        clear = _clear_peaks(windows, cells)
        features[..., 0] = np.where(clear.any(axis=-1), windows.cpm[clear.argmax(axis=-1)], np.nan)
    kinds = np.digitize(features[..., 0] - centre_cpm + 1e-9, windows.species.edges[1:3])
    kinds[np.isnan(features[..., 0])] = CLASSES.index("no peak")
    rhythm = np.where(np.isnan(total), np.nan, np.array(CLASSES, object)[kinds])
    return stacked(
        (
            {"signal": name},
            starts.assign(
                **dict(zip(FEATURES, features[:, k].T, strict=True)),
                power=total[:, k],
                rhythm=rhythm[:, k],
            ),
        )
        for k, name in enumerate(names)
    )


def _clear_peaks(windows: Windows, cells: float) -> Array:
    """The power at peaks that stand above their window's background, and elsewhere 0.

    Drift falls as a power of frequency, and its ripples would otherwise pass for bradygastria.
    """
    logs, trend = np.log(windows.power + 1e-300), np.vander(np.log(windows.cpm), 2)
    excess = np.exp(logs - logs @ (trend @ np.linalg.pinv(trend)))
    # Noise gives an exponential power in each of the cells.
    usual = np.median(excess, axis=-1, keepdims=True) / np.log(2)
    return np.nan_to_num(peaks_of(windows.power)) * (excess > usual * np.log(cells / CHANCE))


def period_table(windows: pd.DataFrame) -> pd.DataFrame:
    """Each feature's mean in each period, and its change from the baseline before it."""
    long = windows.melt(["signal", "trial", "period"], [*FEATURES, "power"], "feature")
    table = (
        long.groupby(["signal", "trial", "period", "feature"], sort=False)["value"]
        .agg(windows="count", mean="mean")
        .reset_index()
    )
    baseline = _at_baseline(table["mean"], table, ("signal", "trial", "feature"))
    change = (table["mean"] - baseline).mask(table["period"] == BASELINE)
    return table.assign(change=change, change_percent=100 * change / baseline.replace(0, np.nan))


def clinical_table(windows: Windows, table: pd.DataFrame) -> pd.DataFrame:
    """What a clinic reports of each signal and period, from the rows of `window_table`."""
    bins = np.abs(windows.cpm - table[["df_cpm"]].fillna(0).to_numpy()).argmin(axis=1)
    heights, rows = windows.power.swapaxes(0, 1).reshape(len(table), -1)[table.index, bins], []
    for labels, own in table.groupby(["signal", "trial", "period"], sort=False):
        clean = own.dropna(subset="rhythm")
        row = dict(zip(("signal", "trial", "period"), labels, strict=True), windows=len(clean))
        row["no_peak_percent"] = 100 * clean["df_cpm"].isna().mean()
        if len(peaks := clean["df_cpm"].dropna()) >= FEWEST_PEAKS:
            shares = clean["rhythm"][peaks.index].value_counts(normalize=True)
            row |= {f"{name}_percent": 100 * shares.get(name, 0) for name in CLASSES[:-1]}
            row["dominant_cpm"] = peaks.quantile(0.5, interpolation="lower")
            row["dominant_power"] = np.median(heights[peaks.index])
            row["instability_coefficient"] = peaks.std() / peaks.mean()
        rows.append(row)
    found = pd.DataFrame(rows, columns=list(CLINICAL))
    power = found["dominant_power"]
    before = _at_baseline(power, found, ("signal", "trial"))
    return found.assign(power_ratio=(power / before).mask(found["period"] == BASELINE))


def _at_baseline(values: pd.Series, table: pd.DataFrame, by: Sequence[str]) -> pd.Series:
    own = values.where(table["period"] == BASELINE)
    return own.groupby([table[name] for name in by]).transform("first")
