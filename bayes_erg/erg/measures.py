"""The table of clinical measures: a row a trace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg.errors import InputError, check_choice
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.signal.components import measure_all, responds
from bayes_erg.signal.waves import PROTOCOLS, Protocol, protocol_of
from bayes_erg.waveforms import Labels, Waveforms, split_by

type Windows = Mapping[str, Sequence[float]]


def measure(
    waveforms: Waveforms | Source, *, protocol: str | None = None, search_ms: Windows | None = None
) -> pd.DataFrame:
    """Measure each trace on its own samples. What is not measurable is NaN, never zero.

    The first wave is read from zero, as devices do; `correct` moves zero to the baseline.

    Args:
        waveforms: From `read_waveforms`, or anything that it reads.
        protocol: light-adapted, dark-adapted, flash, flicker or pattern. By default, each
            trace's `test` decides.
        search_ms: Windows in place of the protocol's, such as {"b_wave": (20, 60)}.
    """
    waveforms = as_waveforms(waveforms)
    values, responding = raw_measures(waveforms, protocol, search_ms or {})
    tests = waveforms.traces.get("test", pd.Series("", index=values.index))
    described = waveforms.traces.assign(
        protocol=protocol or tests.map({test: protocol_of(test) for test in tests.unique()}),
        measured_from="zero",
        response=np.where(responding, "present", "not measurable"),
    )
    values.loc[~responding] = np.nan
    return pd.concat([described.drop(columns=values.columns, errors="ignore"), values], axis=1)


def protocol_for(labels: Labels, protocol: str | None, search_ms: Windows) -> Protocol:
    """The protocol of traces with these labels, after the user's choices."""
    name = protocol or protocol_of(labels.get("test"))
    check_choice("protocol", name, PROTOCOLS)
    chosen = PROTOCOLS[name].searching(search_ms)
    kind = f"{labels.get('channel')} {labels.get('test')}"
    if re.search(r"\bVEP\b", kind, re.I):
        return replace(chosen, windows_ms={})
    if re.search("^OP|oscillatory", kind, re.I) and "op" in chosen.windows_ms:
        return replace(chosen, windows_ms={"op": chosen.windows_ms["op"]})  # already filtered
    return chosen


def raw_measures(
    waveforms: Waveforms, protocol: str | None, search_ms: Windows
) -> tuple[pd.DataFrame, np.ndarray]:
    """Each trace's measures, even if they are only of noise; and whether it has a response."""
    if "flash_known" in waveforms.origins and not waveforms.origins["flash_known"].all():
        file = waveforms.origins["file"][waveforms.origins["flash_known"].idxmin()]
        raise InputError(
            f"{file} does not show when the flash came. Give --flash-at (flash_at_ms=)."
        )
    parts, responding = [], np.zeros(len(waveforms), dtype=bool)
    for labels, traces in split_by(waveforms.traces, ("test", "channel")):
        chosen = protocol_for(labels, protocol, search_ms)
        stated = re.search(r"([1-9]\d*(\.\d+)?)\s*Hz", str(labels.get("test")), re.I)
        for batch, time_ms, curves in waveforms.batches(traces.index):
            values = measure_all(time_ms, curves, chosen, float(stated[1]) if stated else None)
            parts.append(pd.DataFrame(values, index=batch))
            responding[batch] = responds(time_ms, curves, chosen)
    return pd.concat(parts).sort_index(), responding


def comparable_measures(
    waveforms: Waveforms, protocol: str | None, search_ms: Windows
) -> pd.DataFrame:
    """The measures on which groups are compared.

    A flat trace keeps its amplitudes, which are then at the level of its noise: to leave it out
    would hide a loss of response. Its times and ratios mean nothing, and are left out.
    """
    values, responding = raw_measures(waveforms, protocol, search_ms)
    # Which peak is the first oscillatory potential varies from trace to trace.
    values = values.drop(columns=values.filter(regex=r"^op\d|_hz$").columns)
    values.loc[~responding, ~values.columns.str.endswith("_uv")] = np.nan
    return values
