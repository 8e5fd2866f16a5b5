"""Options that several commands share. One that is not given is left to the function's default."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayes_erg.results import Result
    from bayes_erg.waveforms import Waveforms

type Commands = argparse._SubParsersAction[argparse.ArgumentParser]

READING = ("time_unit", "amplitude_unit")


def add_command(commands: Commands, name: str, run: Callable[..., None]) -> argparse.ArgumentParser:
    """A command whose help is its function's docstring."""
    parser = commands.add_parser(
        name, help=run.__doc__, description=run.__doc__, argument_default=argparse.SUPPRESS
    )
    parser.set_defaults(run=run)
    return parser


def add_run_options(parser: argparse.ArgumentParser, out: str) -> None:
    """Where an analysis writes, and how it runs."""
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        default=Path(out),
        metavar="DIR",
        help=f"for the results (default {out})",
    )
    add("--seed", type=int, help="makes the result repeatable")
    add("--cores", type=int, help="how many to use (default all)")
    add("--quiet", dest="progress", action="store_false", help="show no progress bars")


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """The recordings to read."""
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="files or folders of recordings")
    add("--time-unit", metavar="UNIT", help="ms or s, for files that do not say")
    add("--amplitude-unit", metavar="UNIT", help="uV, nV, mV or V, for files that do not say")


def read_inputs(options: dict[str, Any]) -> "Waveforms":
    """Read the recordings, taking the options that concern them out of `options`."""
    from bayes_erg.io.sources import read_waveforms

    reading = {name: options.pop(name) for name in READING if name in options}
    return read_waveforms(options.pop("inputs"), **reading)


def report(out: Path, analyse: Callable[[], "Result"]) -> None:
    """Run an analysis, write its report, and say what it found."""
    from bayes_erg.results import check_destination

    check_destination(out)
    result = analyse()

    from bayes_erg.report.render import headline, write_report

    before = set(out.glob("replaced-*"))
    path = write_report(result, out)
    print(headline(result))
    for warning in result.summary["warnings"]:
        print(f"Warning: {warning}")
    for folder in set(out.glob("replaced-*")) - before:
        print(f"The files that this result replaces were moved to {folder}")
    print(f"Report: {path}")
