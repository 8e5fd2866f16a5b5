"""The rows and columns of a table that a mixture of experts needs."""

import re
from dataclasses import replace

import pandas as pd

from bayes_erg.core.errors import InputError, listing
from bayes_erg.io.formulas import columns_of
from bayes_erg.io.tabular.cells import key_of, text_of
from bayes_erg.io.tabular.labels import levels_of
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, read_table, refuse_doubled_rows
from bayes_erg.subgroups.model import Model

MOST_SUBJECTS = 200_000
FEWEST_REPEATED = 4  # a column with fewer values is a factor, and not subjects


def read_study(source: Source, model: Model) -> tuple[pd.DataFrame, Model, list[str]]:
    """The complete rows of the columns in use, the model with its defaults settled, and notes."""
    by_row = (model.subject or "").casefold() == "none"
    model = replace(model, subject=None if by_row else model.subject)
    named = [name for name in (model.subject, model.label) if name]
    extra = [model.time] if model.time else []
    table = read_table(source, [*model.columns, *named, *extra])
    refuse_doubled_rows(table)
    subject = model.subject or (None if by_row else table.subject_column)
    model = replace(model, subject=subject, levels=_categories(source, model, extra))
    data = columns_in(table, model, [*model.columns, *extra])
    if model.label:
        data["label"] = table.levels(model.label)
    complete = data[[*model.columns, *extra]].notna().all(axis=1)
    if not complete.any():
        raise table.error(f"no row has a value for all of {listing(model.columns)}.")
    lost = data["subject"][~data["subject"].isin(data["subject"][complete])].unique()
    notes = [f"Rows with a missing value were left out: {(~complete).sum()} of {len(data)}."]
    notes += [f"That leaves nothing for the subjects {listing(lost)}."] if len(lost) else []
    data = data[complete]
    if data["subject"].nunique() > MOST_SUBJECTS:
        raise table.error(f"the limit is {MOST_SUBJECTS:,} subjects. Fit a sample of them.")
    model = _settled(model, data)
    _refuse_copied_visits(table, model, data)
    notes *= not complete.all()
    if not (model.subject or by_row):
        _refuse_unnamed_subjects(table, model, data)
        notes.append("No column of subjects was found, so each row is taken as its own subject.")
    present = {name: [v for v in own if v in set(data[name])] for name, own in model.levels.items()}
    return data, replace(model, levels=present), notes


def _categories(source: Source, model: Model, extra: list[str]) -> dict[str, list[str]]:
    """The levels of the predictors that are pandas Categoricals, as the table spells them."""
    columns = source.items() if isinstance(source, pd.DataFrame) else ()
    kinds = {key_of(name): column.dtype for name, column in columns}
    return {
        name: levels_of(map(text_of, kind.categories), key_of(name)).dropna().unique().tolist()
        for name in [*model.columns, *extra]
        if isinstance(kind := kinds.get(key_of(name)), pd.CategoricalDtype)
        and name not in model.outcome
    }


def _refuse_unnamed_subjects(table: Table, model: Model, data: pd.DataFrame) -> None:
    """Ask, if an unused column's values each have one row at each of several times."""
    unused = table.cells.columns.difference([key_of(c) for c in [*model.columns, model.label]])
    for name in unused:
        people = pd.factorize(table.cells[name][data.index])[0]
        if not FEWEST_REPEATED <= people.max() + 1 <= 0.6 * len(data):
            continue
        for time in (data[c] for c in model.columns if c not in model.outcome):
            if pd.DataFrame({"person": people, "time": time}).duplicated().mean() > 0.1:
                continue
            rises = time.rank().groupby(people).diff().dropna() > 0
            if 3 * time.nunique() <= len(data) or rises.mean() > 0.95:
                raise table.error(
                    f"no column is named like subject, but {name!r} looks like one. Give --subject "
                    f"{name} (subject= in Python); or --subject none, if each row is its own."
                )


def _refuse_copied_visits(table: Table, model: Model, data: pd.DataFrame) -> None:
    """Where a subject otherwise has one row a visit, a row that is there twice is a copy."""
    copied = table.cells.loc[data.index].duplicated()
    if not (copied.any() and model.subject and model.time and model.family == "gaussian"):
        return
    if not data[~copied].duplicated(["subject", model.time]).any():
        raise table.error("this row is a duplicate of an earlier one. Remove it.", copied.idxmax())


def columns_in(table: Table, model: Model, names: list[str]) -> pd.DataFrame:
    """`subject` and the named columns, indexed by row number."""
    if clash := {"subject", "label"} & set(names):
        raise InputError(f"A formula cannot use a column named {listing(clash)}. Rename it.")
    terms = " ".join(map(str, model.formulas.values()))
    factors = re.findall(r"\bC\(\s*`?([^`,)]+)", terms)
    subject = table.cells.index.to_series().astype(str)
    if model.subject:
        subject = table.names(model.subject)
    return pd.DataFrame(
        {"subject": subject}
        | {
            name: table.levels(name)
            if name in model.levels
            else table.typed(name, is_factor=name in factors)
            for name in names
        }
    )


def varies_within(data: pd.DataFrame, name: str) -> bool:
    """Whether any subject has two values of a column."""
    return (
        len(data[["subject", name]].dropna().drop_duplicates())
        > data.dropna(subset=name)["subject"].nunique()
    )


def _settled(model: Model, data: pd.DataFrame) -> Model:
    repeated = data["subject"].duplicated().any()
    allowed = repeated and model.family == "gaussian"
    model = replace(model, random=model.random or ("1" if allowed else "0"))
    formulas = model.formulas
    if len(formulas["random"]) and not allowed:
        raise InputError(
            "Random effects need a gaussian outcome and subjects with several rows. Name their "
            "column with --subject (subject= in Python), or leave out --random."
        )
    if set(columns_of(formulas["gate"])) & {*model.outcome, model.label}:
        raise InputError("The gate cannot use the outcome, or the label that is to check it.")
    for name in (*columns_of(formulas["gate"]), *data.filter(["label"])):
        if varies_within(data, name):
            name = model.label if name == "label" else name
            raise InputError(f"{name!r} changes within subjects, and must be one value for each.")
    candidates = [*columns_of(formulas["own"]), *columns_of(formulas["fixed"])]
    times = [name for name in candidates if varies_within(data, name)] or candidates
    return replace(
        model,
        variances=model.variances or ("shared" if len(formulas["random"]) else "residual"),
        time=model.time or next(iter(times), None),
    )
