"""The contrasts of a formula, in two stages: within each subject, and then between subjects."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from bayes_erg.core.arrays import Array
from bayes_erg.erg.design.cells import FEWEST_SUBJECTS, Cells
from bayes_erg.erg.design.contrasts import Contrast, Unasked, asked, averaging
from bayes_erg.erg.design.study import Design

type Product = tuple[str, ...]
type Column = tuple[tuple[str, str], ...]  # a factor and one of its columns, for each factor


def formula_contrasts(design: Design, cells: Cells) -> Iterator[Contrast | Unasked]:
    """A contrast for each column of each term; for each visit, unless the formula spans visits."""
    factors, subject = cells.factors, cells.rows["subject"]
    spans_visits = any(re.fullmatch(r"(C\()?visit\)?", name, re.I) for name in factors) or any(
        _is_within(table.groupby([subject, cells.rows["visit"]]).transform("mean"), subject)
        for table in factors.values()
    )
    for visit in [""] if spans_visits else design.visits or [""]:
        rows = cells.rows if spans_visits else cells.rows[cells.rows["visit"] == visit]
        if len(rows):
            yield from _contrasts(design, cells, visit, rows)


def term_columns(design: Design, cells: Cells) -> Array:
    """Every column of every term, with a row for each of the cells' curves."""
    factors = _centred(design, cells, cells.rows)
    columns = [column for term in design.terms.products for column in _columns(term, factors)]
    return _matrix(columns, factors) if columns else np.empty((len(cells.rows), 0))


def _centred(design: Design, cells: Cells, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    tables = {name: table.loc[rows.index] for name, table in cells.factors.items()}
    return {k: v if k in design.terms.levels else v - v.mean() for k, v in tables.items()}


def _is_within(columns: pd.DataFrame, subject: pd.Series) -> bool:
    """Whether a factor varies mostly within subjects, as day does and age does not."""
    inner = columns - columns.groupby(subject).transform("mean")
    return bool(inner.var().sum() > 0.5 * columns.var().sum() + 1e-12)


def _contrasts(
    design: Design, cells: Cells, visit: str, rows: pd.DataFrame
) -> Iterator[Contrast | Unasked]:
    levelled, factors = set(design.terms.levels), _centred(design, cells, rows)
    inner = {name for name, table in factors.items() if _is_within(table, rows["subject"])}
    columns = [column for term in design.terms.products for column in _columns(term, factors)]
    parts = {
        column: (
            tuple(c for c in column if c[0] in inner),
            tuple(c for c in column if c[0] not in inner),
        )
        for column in columns
    }
    inside, outside = (
        list(dict.fromkeys([(), *(part[k] for part in parts.values())])) for k in (0, 1)
    )
    operators = _operators(_matrix(inside, factors), rows, len(cells.rows))
    mean = operators[0]
    if mean.shape[0] < FEWEST_SUBJECTS:
        reason = f"{mean.shape[0]} subjects have all it needs, and a test needs {FEWEST_SUBJECTS}"
        yield from (Unasked(_name(column), visit, cells, reason) for column in columns)
        return

    average = averaging(mean[:, rows.index])
    terms = average @ _matrix(outside, factors)
    groups = average @ pd.get_dummies(rows["group"]).to_numpy(float) > 0
    levels = [average @ factors[name].to_numpy() for name in sorted(levelled - inner)]
    kinds = np.unique(
        np.column_stack([1.0 * groups, *levels]).round(6), axis=0, return_inverse=True
    )[1]
    terms = _with_groups(terms, groups)
    # Each kind of subject has a spread of its own, if there are enough of each to tell it.
    kinds *= np.bincount(kinds).min() >= FEWEST_SUBJECTS
    order = np.argsort(kinds, kind="stable")
    for column, (own, other) in parts.items():
        yield asked(
            _name(column),
            visit,
            cells,
            within=operators[inside.index(own)][order],
            reference=mean[order],
            terms=terms[order],
            sizes=tuple(np.bincount(kinds).tolist()),
            between=np.eye(terms.shape[1])[outside.index(other)],
        )


def _columns(term: Product, factors: dict[str, pd.DataFrame]) -> list[Column]:
    return list(product(*([(name, column) for column in factors[name]] for name in term)))


def _name(column: Column) -> str:
    names = [name for _, name in column]
    return " by ".join(f"({n})" if " - " in n and len(names) > 1 else n for n in names)


def _matrix(columns: Sequence[Column], factors: dict[str, pd.DataFrame]) -> Array:
    ones = np.ones(len(next(iter(factors.values()))))
    return np.column_stack(
        [np.prod([ones, *(factors[f][name] for f, name in column)], axis=0) for column in columns]
    )


def _operators(matrix: Array, rows: pd.DataFrame, width: int) -> list[sparse.csr_array]:
    """For each column, the weights that give each subject's own least squares coefficient."""
    subjects = [
        own
        for own in rows.groupby("subject").indices.values()
        if np.linalg.matrix_rank(matrix[own]) == matrix.shape[1]
    ]
    if not subjects:
        return [sparse.csr_array((0, width))]
    weights = np.hstack([np.linalg.pinv(matrix[own]) for own in subjects])
    starts, where = np.cumsum([0, *map(len, subjects)]), rows.index[np.concatenate(subjects)]
    return [sparse.csr_array((row, where, starts), shape=(len(subjects), width)) for row in weights]


def _with_groups(terms: Array, groups: np.ndarray) -> Array:
    """Adjust for group too, unless the formula's terms are what tells the groups apart."""
    dummies = np.unique(groups, axis=0, return_inverse=True)[1]
    extra = np.eye(dummies.max() + 1)[dummies][:, 1:]
    wider = np.column_stack([terms, extra - extra.mean(axis=0)])
    return wider if np.linalg.matrix_rank(wider) == wider.shape[1] else terms
