"""Every measure of every trace, with what each eye's other traces have to say."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.core.waveforms import WAVES, Waveforms, split_by
from bayes_erg.erg.measures import presence
from bayes_erg.erg.measures.flicker import measure_flicker
from bayes_erg.erg.measures.origins import ORIGINS, origins_of
from bayes_erg.erg.measures.potentials import oscillatory_potentials
from bayes_erg.erg.measures.protocols import Protocol, Windows, protocol_for
from bayes_erg.erg.measures.shapes import Shapes
from bayes_erg.erg.measures.waves import NEAR, Found, find_waves

PRESENT, ABSENT, UNTESTED = "present", "not measurable", "not tested"
ABOUT = ("measured_from", "origin_uv", "noise_uv", "doubts")
BORROWED = "the response is weak, and is taken to be one because of this eye's other traces"


@dataclass(frozen=True, kw_only=True)
class Measuring:
    """How traces are measured: the options of `measure`, which other analyses share."""

    protocol: str | None = None
    search_ms: Windows = field(default_factory=dict)
    origin: str = "baseline"
    flicker_hz: float | None = None

    def __post_init__(self) -> None:
        check_choice("origin", self.origin, ORIGINS)
        protocol_for({}, self.protocol, self.search_ms)
        if self.flicker_hz is not None and not 0.1 <= self.flicker_hz <= 200:
            raise InputError(f"flicker_hz must be from 0.1 to 200, not {self.flicker_hz}.")

    def protocol_for(self, labels: dict[str, object]) -> Protocol:
        """The protocol of traces with these labels."""
        chosen = protocol_for(labels, self.protocol, self.search_ms)
        return replace(chosen, flicker_hz=chosen.flicker_hz or self.flicker_hz)


@dataclass(frozen=True)
class Measured:
    """Tables with a row a trace.

    Attributes:
        about: `measured_from`, `origin_uv`, `response`, `doubts` and `noise_uv`.
        values: The measures: blank where there is no response, or no such wave.
        levels: Each cursor's voltage on the trace as it was given.
        losses: Which blank amplitudes stand for a response that is lost.
    """

    about: pd.DataFrame
    values: pd.DataFrame
    levels: pd.DataFrame
    losses: pd.DataFrame


def measure_traces(waveforms: Waveforms, measuring: Measuring) -> Measured:
    """Measure each trace on its own samples."""
    if "flash_known" in waveforms.origins and not waveforms.origins["flash_known"].all():
        file = waveforms.origins["file"][waveforms.origins["flash_known"].idxmin()]
        raise InputError(
            f"{file} does not show when the flash came. Give --flash-at (flash_at_ms=)."
        )
    parts = [
        _measure_test(waveforms, traces, measuring.protocol_for(labels), measuring.origin)
        for labels, traces in split_by(waveforms.traces, ("test", "channel"))
    ]
    about, values, levels, losses = (
        pd.concat(tables).sort_index() for tables in zip(*parts, strict=True)
    )
    return Measured(about, values, levels, losses.eq(True))


def _measure_test(
    waveforms: Waveforms, traces: pd.DataFrame, protocol: Protocol, origin: str
) -> tuple[pd.DataFrame, ...]:
    placed = waveforms.placed.reindex(traces.index)
    table = _first_look(
        waveforms, traces.index, protocol, origin, placed, pd.Series(np.nan, traces.index)
    )
    evidence = table["evidence"].to_numpy()
    borrowed = np.zeros(len(traces), dtype=bool)
    if protocol.pair:
        repeats = _evidence_of_repeats(waveforms, traces, evidence, protocol)
        borrowed = presence.supported(traces, evidence, repeats) & (evidence <= presence.STRONG)
        peak_ms = table[f"{protocol.pair[1]}_ms"].where(evidence > presence.STRONG)
        expected = _expected_ms(traces, peak_ms)
        astray = np.abs(np.log(table[peak_ms.name] / expected)) > np.log(NEAR)
        if len(again := traces.index[astray & (evidence > presence.AGAINST)]):
            second = _first_look(waveforms, again, protocol, origin, placed, expected)
            table.loc[again, second.columns] = second
    by_hand = np.isfinite(placed.filter(WAVES)).any(axis=1).to_numpy()
    denied = placed.get("response", pd.Series(np.nan, traces.index)).notna().to_numpy()
    found = (evidence > presence.STRONG) | borrowed
    response = np.select(
        [denied, found | by_hand, np.isnan(evidence)], [ABSENT, PRESENT, UNTESTED], ABSENT
    )
    absent = response == ABSENT

    levels = table.filter(regex="_level$")
    values = table.drop(columns=[*ABOUT, "evidence", "has_potentials", *levels], errors="ignore")
    # Where only the user sees a response, only the user's cursors count.
    for name in (name for name in WAVES if f"{name}_ms" in values):
        unseen = by_hand & ~found & ~np.isfinite(placed.reindex(columns=[name])[name])
        values.loc[unseen, [f"{name}_uv", f"{name}_ms"]] = np.nan
    sizes = [name for name in values if name.endswith("_uv") and not name.startswith("phnr_72")]
    losses = pd.DataFrame(dict.fromkeys(sizes, absent), traces.index)
    if "op_sum_uv" in values:
        losses["op_sum_uv"] = (table["has_potentials"] == 0) | (
            absent & table["has_potentials"].notna()
        )
    for name in protocol.pair:  # a wave that is not there, unlike one that could not be seen
        missing = values[f"{name}_uv"].isna() & ~table["doubts"].str.contains("missing")
        losses[f"{name}_uv"] |= (
            missing & found & placed.reindex(columns=[name])[name].isna() & (name != "n35")
        )
    doubts = table["doubts"].mask(
        borrowed & ~by_hand, (BORROWED + "; " + table["doubts"]).str.rstrip("; ")
    )
    about = table[list(ABOUT)].assign(response=response, doubts=doubts.mask(absent, ""))
    values.loc[absent] = np.nan
    levels = levels.rename(columns=lambda name: name.removesuffix("_level")).add(
        about["origin_uv"], axis=0
    )
    return about, values, levels, losses


def _first_look(
    waveforms: Waveforms,
    positions: Iterable[int],
    protocol: Protocol,
    origin: str,
    placed: pd.DataFrame,
    expected_ms: pd.Series,
) -> pd.DataFrame:
    """All that can be told from each trace alone, whether or not it has a response."""
    windows = protocol.windows_ms

    def look(batch: list[int], time_ms: Array, curves: Array) -> pd.DataFrame:
        zero, names = origins_of(time_ms, curves, "zero" if "flicker" in windows else origin)
        curves, blank = curves - zero[:, None], np.full(len(batch), np.nan)
        found, evidence, extra = Found(), blank, {"noise_uv": blank}
        if protocol.pair:
            shapes = Shapes(time_ms, curves, windows[protocol.pair[1]], raw=origin == "zero")
            own = {name: placed[name][batch].to_numpy() for name in placed if name in WAVES}
            found = find_waves(shapes, protocol, expected_ms[batch].to_numpy(), own)
            evidence = presence.transient_evidence(time_ms, curves, protocol.pair)
            extra["noise_uv"] = shapes.ripple
        if "flicker" in windows:
            found, evidence = measure_flicker(time_ms, curves, protocol)
        if "op" in windows:
            alone = not protocol.pair
            potentials, louder = oscillatory_potentials(
                time_ms, curves, windows["op"], is_filtered=alone
            )
            found.measures |= potentials
            extra["has_potentials"] = louder
            evidence = (
                np.where(louder == 0, -np.inf, louder * 2 * presence.STRONG) if alone else evidence
            )
        doubts = np.full(len(batch), "", dtype=object)
        for text, where in found.doubts:
            doubts[where] += f"; {text}"
        columns: dict[str, Any] = {
            "measured_from": names,
            "origin_uv": zero,
            "evidence": evidence,
            **extra,
        }
        columns |= {"doubts": [text[2:] for text in doubts], **found.measures}
        return pd.DataFrame(columns | {f"{n}_level": v for n, v in found.levels.items()}, batch)

    # NumPy's loops run side by side, and their matrices are too small for BLAS's own threads.
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        tables = list(pool.map(lambda arrays: look(*arrays), waveforms.batches(positions)))
    table = pd.concat(tables).sort_index()
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float))


def _evidence_of_repeats(
    waveforms: Waveforms, traces: pd.DataFrame, evidence: Array, protocol: Protocol
) -> Array:
    """For a trace that leaves room for doubt, the evidence in the mean of it and its repeats."""
    sets = presence.same_eye(traces, "flash")
    open_sets = sets[
        (evidence > presence.AGAINST) & (evidence <= presence.STRONG) & sets.duplicated(keep=False)
    ]
    members = sets[sets.isin(open_sets)].groupby(sets).groups
    times = [waveforms.time_ms[own[0]] for own in members.values()]
    means = [
        np.mean(
            [np.interp(t, waveforms.time_ms[i], waveforms.amplitude_uv[i]) for i in own], axis=0
        )
        for t, own in zip(times, members.values(), strict=True)
    ]
    pooled = np.full(len(members), np.nan)
    for batch, time_ms, curves in Waveforms(
        traces[: len(means)], tuple(times), tuple(means)
    ).batches():
        pooled[batch] = presence.transient_evidence(time_ms, curves, protocol.pair)
    return sets.map(dict(zip(members, pooled, strict=True))).to_numpy(float)


def _expected_ms(traces: pd.DataFrame, peak_ms: pd.Series) -> pd.Series:
    """The median time of the peak over an eye's repeats, and up to two flashes on either side.

    It takes three traces to outvote one. A time that moves steadily with the flash is left alone.
    """
    if "flash" not in traces or not pd.api.types.is_numeric_dtype(traces["flash"]):
        repeats = peak_ms.groupby(presence.same_eye(traces, "flash"))
        return repeats.transform("median").where(repeats.transform("count") >= 3)
    eye, flash = presence.same_eye(traces), traces["flash"].fillna(np.inf)
    steps = peak_ms.groupby([eye, flash]).agg(["median", "count"])
    near = pd.concat([steps.groupby(level=0).shift(k) for k in range(-2, 3)], axis=1)
    expected = near["median"].median(axis=1).where(near["count"].sum(axis=1) >= 3)
    return pd.Series(
        expected.reindex(pd.MultiIndex.from_arrays([eye, flash])).to_numpy(), traces.index
    )
