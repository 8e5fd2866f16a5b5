"""The commands `reference` and `assess`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayes_erg
from bayes_erg.cli.options import (
    Commands,
    add_command,
    add_input_options,
    add_measure_options,
    add_run_options,
    add_selection_options,
    analyse_inputs,
    tell,
)

if TYPE_CHECKING:
    from bayes_erg.core.waveforms import Waveforms
    from bayes_erg.results.result import Result


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = add_command(commands, "reference", reference)
    add_input_options(parser)
    add_run_options(parser, "out/reference", offers=())
    add = parser.add_argument
    add("--groups", nargs="+", metavar="GROUP", help="the healthy (default: one named like normal)")
    add("--covariates", nargs="*", metavar="NAME", help="what the ranges follow (default age)")
    add("--level", type=float, help="the share of healthy people who may be flagged (default 0.05)")
    add("--window", dest="window_ms", nargs=2, type=float, metavar=("FROM", "TO"), help="in ms")
    add_measure_options(parser)

    parser = add_command(commands, "assess", assess)
    add = parser.add_argument
    add("reference", type=Path, metavar="REFERENCE", help="the folder that `reference` wrote")
    add_input_options(parser)
    add_run_options(parser, "out/assessment", offers=())
    add_selection_options(parser)
    add("--visits", nargs="+", metavar="VISIT", help="the visits, earliest first (default all)")
    add("--verify", action="store_true", help="check the reference on 20 of your healthy people")
    add("--no-pages", dest="pages", action="store_false", help="write no page for each person")


def reference(out: Path, **options: Any) -> None:
    """Find the range of healthy ERGs against age, in a form that can be shared."""

    def fit(waveforms: "Waveforms", **options: Any) -> "Result":
        result = bayes_erg.fit_reference(waveforms, **options)
        tell([note for note in waveforms.notes if note not in result.summary["notes"]])
        return result

    analyse_inputs(fit, out, options)


def assess(out: Path, reference: Path, **options: Any) -> None:
    """Say whether each person's ERG lies outside a reference's range for their age."""
    analyse_inputs(partial(bayes_erg.assess, reference), out, options)
