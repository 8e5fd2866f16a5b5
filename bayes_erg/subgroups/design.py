"""From a table and formulas to the matrices of a mixture of experts."""

import warnings

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.errors import DataMismatchWarning, FormulaicError

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing
from bayes_erg.io.tabular.cells import text_of
from bayes_erg.models.experts.likelihood import Rows
from bayes_erg.subgroups.model import Model

MOST_TERMS = {"fixed": 30, "random": 6, "gate": 30}
MOST_LEVELS = 30


class Design:
    """The model's matrices, as learnt from one table: its levels, centres and knots."""

    def __init__(self, model: Model, data: pd.DataFrame) -> None:
        self.model, formulas = model, model.formulas
        self.levels = {
            # Visits such as pre, early and post keep the order in which they come.
            name: model.levels.get(name)
            or (list(data[name].unique()) if name == model.time else sorted(data[name].unique()))
            for name in model.columns
            if not pd.api.types.is_numeric_dtype(data[name])
        }
        for name, levels in self.levels.items():
            if name in model.outcome or len(levels) > MOST_LEVELS:
                raise InputError(
                    f"{name!r} is text, such as {listing(levels, 3)}. Make it numbers."
                )
        numbered = {name: sorted(data[name].unique()) for name in model.factors}
        self._coding = {
            name: _reference_first(name, levels, model.reference.get(name))
            for name, levels in (numbered | self.levels).items()
        }
        if plain := set(model.reference) - set(self._coding):
            raise InputError(
                f"Only a factor of the formula has a reference level, and {listing(plain)} is not "
                "one. To make a column of numbers a factor, write it like C(site)."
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
        for name, levels in self._coding.items():
            if unknown := set(data[name]) - set(levels):
                raise InputError(
                    f"{name!r} was never {listing(map(text_of, unknown))} in the fitted data."
                )
            typed[name] = pd.Categorical(data[name], levels)
        try:
            with (
                np.errstate(all="ignore"),
                warnings.catch_warnings(action="error", category=DataMismatchWarning),
            ):
                return spec.get_model_matrix(data.assign(**typed), context={}, na_action="ignore")
        except DataMismatchWarning as error:
            raise InputError("A factor has a level that the fitted data never had.") from error
        except (FormulaicError, ValueError, TypeError, LookupError) as error:
            raise InputError(f"The formula cannot be evaluated: {error}") from error


def _reference_first[T](name: str, levels: list[T], reference: str | None) -> list[T]:
    chosen = [own for own in levels if text_of(own).casefold() == str(reference).casefold()]
    if reference is None:
        return levels
    if not chosen:
        raise InputError(
            f"{name!r} has no level {reference!r}. Choose from {listing(map(text_of, levels), 30)}."
        )
    return list(dict.fromkeys([chosen[0], *levels]))
