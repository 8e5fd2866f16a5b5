"""What a mixture of experts is asked to fit."""

import re
from dataclasses import dataclass, field

from formulaic import SimpleFormula

from bayes_erg.core.errors import check_choice
from bayes_erg.io.formulas import columns_of, parse_model, parse_terms
from bayes_erg.models.experts.layout import VARIANCES


@dataclass(frozen=True, kw_only=True)
class Model:
    """The model, in the words of the options of `fit_experts`.

    `levels` has the order of each column that came as a pandas Categorical.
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
    reference: dict[str, str] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)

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
    def factors(self) -> list[str]:
        """The columns that are only ever used as C(column)."""
        terms = [f.expr for each in self.formulas.values() for term in each for f in term.factors]
        return [
            name
            for name in self.columns
            if {
                t.replace("`", "")
                for t in terms
                if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", t)
            }
            == {f"C({name})"}
        ]

    @property
    def outcome(self) -> list[str]:
        return columns_of(self.formulas["y"])
