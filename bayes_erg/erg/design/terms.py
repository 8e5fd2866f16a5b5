"""A formula's factors, as columns of numbers with a row a trace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import Waveforms, natural_order, spelt
from bayes_erg.io.tabular.cells import parse_numbers

FACTORS = ("group", "visit", "eye")  # the labels that a formula may name
MOST_LEVELS = 12


@dataclass(frozen=True)
class Terms:
    """A formula, evaluated. Without one, every part is empty.

    Attributes
    ----------
    variables
        The columns of the data that it reads.
    products
        Each term, as the names of its factors.
    columns
        Each factor's, under its name. A level's coefficient is its difference from the first level,
        and other factors' coefficients are averages over its levels.
    levels
        A column for each factor that has levels, and not numbers.
    """

    variables: tuple[str, ...]
    products: tuple[tuple[str, ...], ...]
    columns: dict[str, pd.DataFrame]
    levels: pd.DataFrame


def read_terms(
    waveforms: Waveforms, text: str | None, orders: Mapping[str, Sequence[str]]
) -> tuple[Waveforms, Terms]:
    """The traces that have every variable of a formula, and its terms for them."""
    if text is None:
        return waveforms, Terms((), (), {}, pd.DataFrame(index=waveforms.traces.index))
    from formulaic import model_matrix
    from formulaic.errors import FormulaicError

    from bayes_erg.io.formulas import columns_of, parse_terms

    formula = parse_terms(text)
    if not (typed := columns_of(formula)):
        raise InputError(f"The formula {text!r} names no column. Write it like 'age + sex'.")
    waveforms = waveforms.showing([name for name in typed if name.lower() not in FACTORS])
    labels = list(waveforms.traces.filter(FACTORS))
    names = [
        spelt("label", [name], labels)[0]
        if name.lower() in FACTORS
        else waveforms.covariate_named(name)
        for name in typed
    ]
    waveforms = _complete(waveforms, names)
    for name in set(names) - set(FACTORS):
        check_covariate(waveforms.traces, name)
    data = waveforms.traces[names].set_axis(typed, axis=1)

    products = tuple(tuple(f.expr for f in term.factors) for term in formula if term.degree)
    columns, levels = {}, pd.DataFrame(index=data.index)
    for factor in dict.fromkeys(name for product in products for name in product):
        name = re.sub(r"^C\(`?(.*?)`?\)$", r"\1", factor)
        if name in data and (name != factor or not pd.api.types.is_numeric_dtype(data[name])):
            levels[factor] = data[name].astype(str)
            present = data[name].drop_duplicates().sort_values().astype(str).tolist()
            order = present if name != factor else sorted(present, key=natural_order)
            columns[factor] = _coded(
                levels[factor], [v for v in orders.get(name.lower(), order) if v in present]
            )
        elif name in data:
            columns[factor] = data[[name]].astype(float)
        else:
            try:
                columns[factor] = pd.DataFrame(
                    model_matrix(f"0 + {factor}", data, context={}, na_action="ignore")
                ).astype(float)
            except FormulaicError as error:
                raise InputError(f"The term {factor!r} cannot be worked out: {error}") from error
        if (
            not np.isfinite(columns[factor]).all(axis=None)
            or not (columns[factor].nunique() > 1).any()
        ):
            raise InputError(f"The term {factor!r} must be finite, and differ between traces.")
    return waveforms, Terms(tuple(names), products, columns, levels)


def _complete(waveforms: Waveforms, names: Sequence[str]) -> Waveforms:
    lacking = waveforms.traces[list(names)].isna().any(axis=1)
    if lacking.all():
        raise InputError(f"No trace has a value for all of {listing(names)}. Fill them in.")
    if not lacking.any():
        return waveforms
    subjects = waveforms.traces["subject"][lacking].unique()
    note = f"Left out, for want of {listing(names)}: traces of {listing(subjects, 500)}."
    return replace(waveforms.select(~lacking), notes=(*waveforms.notes, note))


def _coded(values: pd.Series, order: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {f"{level} - {order[0]}": (values == level) - 1 / len(order) for level in order[1:]}
    )


def check_covariate(traces: pd.DataFrame, name: str) -> None:
    """Refuse text that was meant for numbers, or that has too many levels."""
    if pd.api.types.is_numeric_dtype(traces[name]):
        return
    words = parse_numbers(traces[name])[1]
    if words.mean() < 0.5:
        raise InputError(
            f"The covariate {name!r} is mostly numbers, but is "
            f"{listing(traces[name][words].unique())} for "
            f"{listing(traces['subject'][words].unique())}. Write a number there."
        )
    if traces[name].nunique() > MOST_LEVELS:
        raise InputError(
            f"The covariate {name!r} is text with {traces[name].nunique()} levels, such as "
            f"{listing(traces[name].unique(), 4)}. Make it all numbers, or merge levels."
        )
