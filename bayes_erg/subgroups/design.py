"""From a table and formulas to the matrices of a mixture of experts."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.errors import FormulaicError

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice, listing
from bayes_erg.io.formulas import columns_of, parse_model, parse_terms
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, read_table, refuse_doubled_rows
from bayes_erg.models.experts.layout import VARIANCES
from bayes_erg.models.experts.likelihood import Rows

MOST_SUBJECTS = 200_000
MOST_TERMS = {"fixed": 30, "random": 6, "gate": 30}
MOST_LEVELS = 30


@dataclass(frozen=True, kw_only=True)
class Model:
    """The model that `fit_experts` fits.

    Attributes:
        formula: The outcome and the fixed effects, as in "y ~ time + dose".
        by_class: The terms that differ between classes. By default all; the rest are common.
        random: Each subject's random effects. By default an intercept; "0" for none.
        gate: Baseline covariates that predict the class.
        subject: The column of subjects. By default one named so; without one, each row is its own.
        family: "gaussian", or "logistic" for an outcome of 0 and 1.
        variances: Which of them each class has to itself: "shared" (none), "residual" or "class"
            (all). By default shared, unless there are no random effects.
        time: The column for the figure's axis and the visits. By default the first that varies.
        label: A column known for each subject, such as response, to set against the classes.
    """

    formula: str
    by_class: str | None = None
    random: str | None = None
    gate: str = "1"
    subject: str | None = None
    family: str = "gaussian"
    variances: str | None = None
    time: str | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        check_choice("family", self.family, ("gaussian", "logistic"))
        check_choice("variances", self.variances or "shared", VARIANCES)

    @property
    def formulas(self) -> dict[str, SimpleFormula]:
        outcome, fixed = parse_model(self.formula)
        own = parse_terms(self.by_class) if self.by_class else fixed
        # The intercept is the main formula's to give or withhold.
        terms = dict.fromkeys([*fixed, *(term for term in own if term.degree)])
        random, gate = parse_terms(self.random or "0"), parse_terms(self.gate)
        return {
            "y": outcome,
            "own": own,
            "fixed": SimpleFormula(terms),
            "random": random,
            "gate": gate,
        }

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(c for f in self.formulas.values() for c in columns_of(f)))

    @property
    def outcome(self) -> list[str]:
        return columns_of(self.formulas["y"])


def read_study(source: Source, model: Model) -> tuple[pd.DataFrame, Model, list[str]]:
    """The complete rows of the columns in use, the model with its defaults settled, and notes."""
    named = [name for name in (model.subject, model.label) if name]
    extra = [model.time] if model.time else []
    table = read_table(source, [*model.columns, *named, *extra])
    refuse_doubled_rows(table)
    model = replace(model, subject=model.subject or table.subject_column)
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
    return data, model, [] if complete.all() else notes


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
        | {name: table.typed(name, is_factor=name in factors) for name in names}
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


class Design:
    """The model's matrices, as learnt from one table: its levels, centres and knots."""

    def __init__(self, model: Model, data: pd.DataFrame) -> None:
        self.model, formulas = model, model.formulas
        self.levels = {
            # Visits such as pre, early and post keep the order in which they come.
            name: list(data[name].unique()) if name == model.time else sorted(data[name].unique())
            for name in model.columns
            if not pd.api.types.is_numeric_dtype(data[name])
        }
        for name, levels in self.levels.items():
            if name in model.outcome or len(levels) > MOST_LEVELS:
                raise InputError(
                    f"{name!r} is text, such as {listing(levels, 3)}. Make it numbers."
                )
        self.specs: dict[str, ModelSpec] = {
            part: self._evaluated(formulas[part], data).model_spec
            for part in ("y", "fixed", "random", "gate")
        }
        self.names = {part: list(spec.column_names) for part, spec in self.specs.items()}
        spans = self.specs["fixed"].term_indices
        own = [i for term, columns in spans.items() if term in formulas["own"] for i in columns]
        self.own, self._order = (
            len(own),
            list(dict.fromkeys([*own, *range(len(self.names["fixed"]))])),
        )
        self.names["fixed"] = [self.names["fixed"][i] for i in self._order]
        if len(self.names["y"]) != 1 or not own or self.names["gate"][:1] != ["Intercept"]:
            raise InputError(
                "The model needs one outcome, a term that differs by class, and a gate with an "
                "intercept."
            )
        for part, most in MOST_TERMS.items():
            if len(self.names[part]) > most:
                raise InputError(f"The limit is {most} {part} terms, not {len(self.names[part])}.")

    def matrix(self, part: str, data: pd.DataFrame) -> Array:
        """One of the matrices, for any table with the model's columns."""
        values = np.asarray(self._evaluated(self.specs[part], data), dtype=float)
        for row, column in np.argwhere(~np.isfinite(values))[:1]:
            name = self.specs[part].column_names[column]
            raise InputError(f"{name} is not a finite number in row {data.index[row]}. Correct it.")
        return values[:, self._order] if part == "fixed" else values

    def rows(self, data: pd.DataFrame) -> Rows:
        """All the matrices. Subjects are numbered in order of first appearance."""
        y = self.matrix("y", data)[:, 0]
        if self.model.family == "logistic" and not np.isin(y, (0, 1)).all():
            raise InputError(f"A logistic outcome must be 0 or 1, and {self.names['y'][0]} is not.")
        gate = self.matrix("gate", data.drop_duplicates("subject"))
        subject = pd.factorize(data["subject"])[0]
        return Rows(y, self.matrix("fixed", data), self.matrix("random", data), gate, subject)

    def _evaluated(self, spec: SimpleFormula | ModelSpec, data: pd.DataFrame) -> pd.DataFrame:
        typed = {}
        for name, levels in self.levels.items():
            if unknown := set(data[name]) - set(levels):
                raise InputError(f"{name!r} was never {listing(unknown)} in the fitted data.")
            typed[name] = pd.Categorical(data[name], levels)
        try:
            with np.errstate(all="ignore"):
                return spec.get_model_matrix(data.assign(**typed), context={}, na_action="ignore")
        except (FormulaicError, ValueError, TypeError) as error:
            raise InputError(f"The formula cannot be evaluated: {error}") from error
