"""Measures that can be averaged over subjects, whether or not each has a response."""

import numpy as np
import pandas as pd

from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg.measures.traces import ABSENT, Measured
from bayes_erg.signal.smoothing import Smoother

# Each wave's sign, and the wave from which it is measured.
READ_FROM = {
    **dict.fromkeys(["a_wave", "n35", "n1"], (-1, "")),
    "b_wave": (1, "a_wave"),
    "p50": (1, "n35"),
    "n95": (-1, "p50"),
    "p1": (1, "n1"),
    "phnr": (1, ""),
}


def comparable_measures(
    waveforms: Waveforms, measured: Measured, usual_ms: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The measures on which groups are compared.

    To leave out a lost response would hide the loss. So a trace with none is read when its
    stimulus's other traces have theirs. That gives 0 on average if the response is lost, and
    its true size if noise only hid it. `usual_ms` may give each trace those times instead.
    """
    # Which peak is the first oscillatory potential varies from trace to trace.
    table = measured.values.drop(columns=measured.values.filter(regex=r"^op\d|_hz$").columns)
    table = table.mask(measured.losses.reindex(columns=table.columns, fill_value=False), 0.0)
    if usual_ms is None:
        stimulus = waveforms.traces.filter(["test", "channel", "flash"]).assign(all=0)
        alike = table.filter(regex="_ms$").groupby([stimulus[n] for n in stimulus], dropna=False)
        usual_ms = alike.transform("median")
    lost = measured.losses.reindex(columns=[f"{name}_uv" for name in READ_FROM], fill_value=False)
    lost.loc[
        np.isinf(waveforms.placed.filter(["response"]))
        .any(axis=1)
        .reindex(lost.index, fill_value=False)
    ] = False
    lost.loc[measured.about["response"] != ABSENT] = False  # a clear trace without a wave has 0
    for batch, time_ms, curves in waveforms.batches(lost.index[lost.any(axis=1)]):
        smooth = Smoother(time_ms, curves - measured.about["origin_uv"].to_numpy()[batch, None])(
            1.5
        )
        levels = {"": np.zeros(len(batch))}
        for name, (sign, start) in READ_FROM.items():
            if f"{name}_ms" in usual_ms:
                when = usual_ms[f"{name}_ms"].to_numpy()[batch]
                nearest = np.abs(time_ms - np.nan_to_num(when)[:, None]).argmin(axis=1)
                levels[name] = np.where(
                    np.isnan(when), np.nan, smooth[np.arange(len(batch)), nearest]
                )
                size = np.nan_to_num(sign * (levels[name] - np.nan_to_num(levels.get(start, 0.0))))
                own = lost[f"{name}_uv"].to_numpy()[batch]
                table.loc[np.compress(own, batch), f"{name}_uv"] = size[own]
    return table
