"""Formulas that can be typed at a command line: they name columns and do arithmetic, no more."""

import ast
import re

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor

from bayes_erg.core.errors import InputError, listing

FUNCTIONS = ("I", "C", "log", "log2", "log10", "exp", "center", "scale", "poly", "bs", "cr")
ARITHMETIC = (
    *(ast.Expression, ast.Call, ast.keyword, ast.Name, ast.Load, ast.Constant, ast.List),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)


def parse_model(text: str) -> tuple[SimpleFormula, SimpleFormula]:
    """The outcome and the terms of `y ~ terms`."""
    outcome, tilde, terms = text.partition("~")
    if not (tilde and outcome.strip()):
        raise InputError(f"The formula {text!r} has no outcome. Write it like 'y ~ time'.")
    return parse_terms(f"0 + {outcome}"), parse_terms(terms)


def parse_terms(text: str) -> SimpleFormula:
    """Terms such as `~ time + I(time^2)`, with an intercept unless they say 0."""
    terms = text.strip().removeprefix("~").replace("^", "**")
    outside = terms
    while (shorter := re.sub(r"\([^()]*\)|\{[^{}]*\}", "#", outside)) != outside:
        outside = shorter
    if found := re.search(r"([\w.]+)\s*\*\*\s*(\d+)", outside):
        power = f"I({found[1]}^{found[2]})"
        raise InputError(f"In a formula a bare power crosses terms. For a power, write {power}.")
    if "|" in outside or re.search(r"\(\s*[^()]*\|", terms):
        raise InputError("Give random effects apart, as in --random time --subject id.")
    try:
        formula = Formula(terms)
    except (FormulaicError, SyntaxError) as error:
        problem = str(error).splitlines()[0]
        raise InputError(f"The formula {text!r} cannot be read: {problem}") from error
    if not isinstance(formula, SimpleFormula):
        raise InputError(f"{text!r} should be only terms, such as 'time + dose'.")
    columns_of(formula)
    return formula


def columns_of(formula: SimpleFormula) -> list[str]:
    """The columns that a formula reads. Anything in it but arithmetic is refused."""
    names = []
    for factor in (factor for term in formula for factor in term.factors):
        if factor.eval_method is Factor.EvalMethod.LOOKUP:
            names.append(factor.expr)
        elif factor.eval_method is Factor.EvalMethod.PYTHON:
            names += _names_in(factor.expr)
    return list(dict.fromkeys(names))


def _names_in(expression: str) -> list[str]:
    quoted = re.findall(r"`([^`]*)`", expression)
    try:
        # Quotes could hide a backtick, and so hide code from this check.
        hidden = "`" in expression and re.search("['\"#]", expression)
        nodes = list(ast.walk(ast.parse(re.sub(r"`[^`]*`", "0", expression), mode="eval")))
    except SyntaxError as error:
        raise InputError(f"The term {expression!r} cannot be read: {error.msg}.") from error
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    known = all(isinstance(name, ast.Name) and name.id in FUNCTIONS for name in called)
    if hidden or not (known and all(isinstance(node, ARITHMETIC) for node in nodes)):
        raise InputError(
            f"The term {expression!r} is not allowed. A formula may use columns, numbers, "
            f"arithmetic and {listing(FUNCTIONS, 20)}. Put an unusual name in `backticks`."
        )
    if any(
        isinstance(n, ast.Call) and len(n.args) > 1 and ast.unparse(n.func) == "C" for n in nodes
    ):
        raise InputError(f"In {expression!r}, C takes one column. Write it like C(visit).")
    return quoted + [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
