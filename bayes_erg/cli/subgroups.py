"""The command `experts`."""

import argparse
from pathlib import Path
from typing import Any

from bayes_erg.cli.options import Commands, add_analysis


def add_commands(commands: Commands) -> None:
    """Add this module's command."""
    text = "Find subgroups in repeated measurements, with a mixture of mixed models."
    add = add_analysis(commands, "experts", "fit_experts", text).add_argument
    add("data", type=Path, metavar="DATA", help="a table with a row a visit")
    add("--formula", required=True, metavar="F", help="outcome and fixed effects, as 'y ~ time'")
    add("--by-class", metavar="F", help="the terms that differ by class (default all)")
    add("--random", metavar="F", help="random effects (default an intercept; 0 for none)")
    add("--gate", metavar="F", help="baseline covariates that predict the class")
    add("--subject", metavar="COL", help="the subjects (default: a column named so; or none)")
    add("--classes", nargs="+", type=int, metavar="K", help="one, or several (default 1 2 3)")
    add("--method", choices=("bayes", "em"), help="default bayes")
    add("--criterion", choices=("bic", "loo"), help="for choosing K (default bic)")
    add("--family", choices=("gaussian", "logistic"), help="default gaussian")
    add("--variances", choices=("shared", "residual", "class"), help="which differ by class")
    add("--time", metavar="COL", help="the figure's axis (default: the first term that varies)")
    add("--label", metavar="COL", help="such as response, to set against the classes")
    add(
        "--reference", nargs="+", action=_Levels, metavar="COL=LEVEL", help="a factor's first level"
    )
    add("--starts", type=int, help="for EM (default 20)")


class _Levels(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, _: Any = None) -> None:
        if not all("=" in text for text in values):
            parser.error("--reference takes COL=LEVEL, such as site=B")
        vars(namespace).setdefault(self.dest, {}).update(text.split("=", 1) for text in values)
