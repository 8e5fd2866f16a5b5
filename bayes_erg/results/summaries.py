"""Draws and parts of results as tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import PANEL, Labels

INTERVAL = (0.025, 0.975)


def quantiles(draws: Array, shares: Sequence[float] | Array = INTERVAL) -> Array:
    """NumPy's quantiles along the first axis. Sorting is several times quicker than its way."""
    ordered = np.sort(np.ascontiguousarray(np.moveaxis(draws, 0, -1)))
    part, whole = np.modf(np.multiply(shares, len(draws) - 1))
    below, above = (ordered.take(whole.astype(int) + k, axis=-1, mode="clip") for k in (0, 1))
    return np.moveaxis(below + part * (above - below), -1, 0)


def median(values: Array) -> Array:
    """Likewise, along the first axis."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def interval(draws: Array) -> dict[str, Any]:
    """The median and the 95% interval of draws shaped (chain, draw, ...)."""
    median, lower, upper = np.quantile(draws, (0.5, *INTERVAL), axis=(0, 1))
    return {"median": median, "lower": lower, "upper": upper}


def pooled(draws: Array, most: int | None = None) -> Array:
    """Draws shaped (chain, draw, ...) as one sequence, thinned evenly to at most `most`."""
    flat = draws.reshape(draws.shape[0] * draws.shape[1], *draws.shape[2:])
    return flat[:: -(-len(flat) // (most or len(flat)))]


def stacked(
    parts: Iterable[tuple[Labels, Mapping[str, Any] | Sequence[Any] | pd.DataFrame]],
) -> pd.DataFrame:
    """One table from parts, each led by its labels."""
    tables, leading = [], set()
    for labels, part in parts:
        tables.append(pd.DataFrame(part).assign(**labels))
        leading |= set(labels)
    table = pd.concat(tables, ignore_index=True)
    first = [name for name in ("subject", "contrast", "group", *PANEL) if name in table]
    first += [name for name in table if name in leading]
    return pd.DataFrame({name: table[name] for name in (*first, *table.columns)})


def holm(p_values: ArrayLike) -> Array:
    """Holm's p-values, which hold for all the tests together. A blank stays blank."""
    values = np.asarray(p_values, dtype=float)
    order = np.argsort(values)
    scaled = values[order] * (np.isfinite(values).sum() - np.arange(len(order)))
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)]


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table as plain values for a summary."""
    return json.loads(table.to_json(orient="records"))
