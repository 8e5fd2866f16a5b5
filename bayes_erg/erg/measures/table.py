"""The table of clinical measures: a row a trace."""

import pandas as pd

from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg.measures.protocols import Windows, protocol_of
from bayes_erg.erg.measures.traces import Measuring, measure_traces
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source


def measure(
    waveforms: Waveforms | Source,
    *,
    protocol: str | None = None,
    search_ms: Windows | None = None,
    origin: str = "baseline",
    flicker_hz: float | None = None,
    show_device: bool = False,
) -> pd.DataFrame:
    """Measure the waves of each trace. What is not measurable is NaN, never zero.

    Parameters
    ----------
    waveforms : Waveforms, path or DataFrame
        From `read_waveforms`, or anything that it reads.
    protocol : str, optional
        "light-adapted", "dark-adapted", "flash", "flicker", "pattern" or "multifocal".
        By default each trace's `test` decides.
    search_ms : dict, optional
        Usual times in place of the protocol's, such as ``{"b_wave": (20, 60)}``.
    origin : {"baseline", "zero"}
        By default the first wave is measured from the mean of the 20 ms before the stimulus, on a
        trace that is smoothed as far as its noise calls for. "zero" reads single samples from 0 µV,
        as a RETeval does.
    flicker_hz : float, optional
        The rate of flicker tests whose names do not give it. By default it is estimated.
    show_device : bool
        Whether to add the cursors that the device stored, in columns that start with `device_`.

    Returns
    -------
    DataFrame
        A row a trace: its labels, `protocol`, `measured_from`, `response`, the measures, and any
        `doubts` about them.

    Examples
    --------
    >>> import bayes_erg
    >>> table = bayes_erg.measure(bayes_erg.simulate_study(seed=1))
    >>> round(float(table["b_wave_ms"].median()))
    29
    """
    waveforms = as_waveforms(waveforms)
    measuring = Measuring(
        protocol=protocol, search_ms=search_ms or {}, origin=origin, flicker_hz=flicker_hz
    )
    measured = measure_traces(waveforms, measuring)
    tests = waveforms.traces.get("test", pd.Series("", index=waveforms.traces.index))
    described = waveforms.traces.assign(
        protocol=protocol or tests.map({test: protocol_of(test) for test in tests.unique()}),
        **measured.about[["measured_from", "response"]],
    )
    parts = [described.drop(columns=measured.values.columns, errors="ignore"), measured.values]
    parts += [waveforms.stored.add_prefix("device_")] * show_device
    table = pd.concat(parts, axis=1).assign(doubts=measured.about["doubts"])
    if waveforms.placed.shape[1]:
        table["corrected"] = waveforms.placed.notna().any(axis=1)
    return table
