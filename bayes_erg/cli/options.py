"""Options that several commands share. One that is not given is left to the function's default."""

import argparse
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayes_erg
from bayes_erg.core.errors import InputError, listing

if TYPE_CHECKING:
    from bayes_erg.core.waveforms import Waveforms
    from bayes_erg.results.result import Result

type Commands = argparse._SubParsersAction[argparse.ArgumentParser]

READING = (
    "subjects",
    "labels",
    "dates",
    "flash_at_ms",
    "corrections",
    "time_unit",
    "amplitude_unit",
)
RUNNING = ("seed", "cores")
CORRECTING = ("invert", "notch_hz", "low_pass_hz", "detrend", "baseline")


def add_command(commands: Commands, name: str, run: Callable[..., None]) -> argparse.ArgumentParser:
    """A command whose help is its function's docstring."""
    parser = commands.add_parser(
        name, help=run.__doc__, description=run.__doc__, argument_default=argparse.SUPPRESS
    )
    parser.set_defaults(run=run)
    return parser


def add_analysis(
    commands: Commands, name: str, function: str, text: str, *, offers: Sequence[str] = RUNNING
) -> argparse.ArgumentParser:
    """A command that hands its options to a function of the package, and reports the result."""

    def run(out: Path, **options: Any) -> None:
        report(out, lambda: getattr(bayes_erg, function)(**options), options.get("cores"))

    run.__doc__ = text
    parser = add_command(commands, name, run)
    add_run_options(parser, f"out/{name}", offers=offers)
    return parser


def add_run_options(
    parser: argparse.ArgumentParser, out: str, *, offers: Sequence[str] = RUNNING
) -> None:
    """Where an analysis writes, and how it runs."""
    add = parser.add_argument_group("running").add_argument
    add("--out", type=Path, default=Path(out), metavar="DIR", help=f"for results (default {out})")
    if "seed" in offers:
        add("--seed", type=int, help="makes the result repeatable")
    if "cores" in offers:
        add("--cores", type=int, help="how many to use (default all)")
        add("--quiet", dest="progress", action="store_false", help="show no progress bars")


def add_recording(parser: argparse.ArgumentParser) -> None:
    """A continuous recording."""
    text = "a table, or an EDF, BIDS, BrainVision, WFDB, Biopac, MATLAB, NWB or .npy file"
    parser.add_argument("recording", type=Path, metavar="RECORDING", help=text)
    add_rate(parser)


def add_range(parser: argparse.ArgumentParser, flag: str, name: str, text: str) -> None:
    """An option that takes a low and a high number."""
    parser.add_argument(flag, dest=name, nargs=2, type=float, metavar=("LO", "HI"), help=text)


def add_rate(parser: argparse.ArgumentParser) -> None:
    """The sampling rate of a recording."""
    parser.add_argument("--rate", dest="rate_hz", type=float, metavar="HZ", help="samples a second")


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """The files to read."""
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="files or folders of recordings")
    add("--subjects", type=Path, metavar="SHEET", help="each subject's group and covariates")
    add("--labels", type=Path, metavar="SHEET", help="patterns of files, and labels for them")
    add("--dates", choices=("day-first", "month-first"), help="for dates that could be either")
    add("--time-unit", metavar="UNIT", help="ms or s, for files that do not say")
    add("--amplitude-unit", metavar="UNIT", help="uV, nV, mV or V, for files that do not say")


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """The recordings to read, which of them to keep, and how to correct them."""
    add_file_options(parser)
    add = parser.add_argument
    add("--flash-at", dest="flash_at_ms", type=float, metavar="MS", help="if it is not at time 0")
    add("--only", nargs="+", action=_Labels, metavar="LABEL=VALUE", help="such as flash=1.2")
    add("--corrections", type=Path, metavar="SHEET", help="as the page from `review` saves them")
    add("--device-cursors", choices=("show", "use"), help="beside ours in `measure`, or instead")
    add("--invert", action="store_true", help="turn the traces over")
    add("--notch", dest="notch_hz", type=float, metavar="HZ", help="subtract mains hum")
    add("--low-pass", dest="low_pass_hz", type=float, metavar="HZ", help="filter, with no delay")
    add("--baseline", action="store_true", help="subtract each trace's mean before the stimulus")
    add("--detrend", choices=("whole", "pre-stimulus"), help="subtract a line fitted to this part")


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    """Which groups to analyse."""
    add = parser.add_argument
    add("--groups", nargs="+", metavar="GROUP", help="the groups, reference first (default all)")


def add_question_options(parser: argparse.ArgumentParser) -> None:
    """Which traces are taken, and what is asked of them."""
    add_selection_options(parser)
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("--formula", metavar="TERMS", help="what to ask instead, such as 'genotype * treatment'")
    add("--covariates", nargs="+", metavar="NAME", help="columns to adjust for")
    add("--visits", nargs="+", metavar="VISIT", help="the visits, baseline first (default all)")
    add("--paired", action=switch, help="whether a subject in two groups is one person")


def add_measure_options(parser: argparse.ArgumentParser, *, flicker: bool = True) -> None:
    """How waves are found."""
    add = parser.add_argument
    add(
        "--protocol",
        help="light-adapted, dark-adapted, flash, flicker, pattern or multifocal",
    )
    add("--origin", choices=("baseline", "zero"), help="of the first wave (default baseline)")
    if flicker:
        add("--flicker-hz", type=float, metavar="HZ", help="for tests whose names do not say")
    text = "a wave's usual times in ms, such as b_wave 20 60; may be repeated"
    add(
        "--search",
        dest="search_ms",
        nargs=3,
        action=_Window,
        metavar=("WAVE", "FROM", "TO"),
        help=text,
    )


class _Labels(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, _: Any = None) -> None:
        for label, equals, value in (text.partition("=") for text in values):
            if not equals:
                parser.error(f"--only takes LABEL=VALUE, such as flash=1.2, not {label!r}")
            vars(namespace).setdefault(self.dest, {}).setdefault(label, []).append(value)


class _Window(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, _: Any = None) -> None:
        try:
            vars(namespace).setdefault(self.dest, {})[values[0]] = tuple(map(float, values[1:]))
        except ValueError:
            parser.error(f"--search takes a wave and two times, not {' '.join(values)}")


def read_inputs(options: dict[str, Any], also: Sequence[str] = ()) -> "Waveforms":
    """Read and correct the recordings, taking the options that concern them out of `options`."""
    reading, correcting = (
        {name: options.pop(name) for name in names if name in options}
        for names in ((*READING, *also), CORRECTING)
    )
    reading["use_device_cursors"] = options.pop("device_cursors", None) == "use"
    return bayes_erg.correct(
        bayes_erg.read_waveforms(options.pop("inputs"), **reading), **correcting
    )


def check_output(path: Path, inputs: Collection[Path]) -> None:
    """Refuse to write a file in the place of an input or a folder."""
    from bayes_erg.io.saving import protect

    if path.is_dir():
        raise InputError(f"{path} is a folder. Choose a file for the output.")
    protect(inputs, [path])


def write_file(
    path: Path, write: Callable[[Path], None], inputs: Collection[Path], notes: Sequence[str] = ()
) -> None:
    """Write one file, whole or not at all, and say so."""
    from bayes_erg.io.saving import staged

    check_output(path, inputs)
    with staged(path.parent) as stage:
        write(stage / path.name)
    tell(notes)
    print(f"Wrote {path}")


def tell(notes: Sequence[str], kind: str = "Note") -> None:
    """Show notes or warnings."""
    for note in notes:
        print(f"{kind}: {note}", file=sys.stderr)


def analyse_inputs(analysis: Callable[..., "Result"], out: Path, options: dict[str, Any]) -> None:
    """Report an analysis of the command's inputs, naming them if they prove unfit for it."""
    files = [*options["inputs"], *filter(None, [options.get("subjects")])]

    def analyse() -> "Result":
        waveforms = read_inputs(options)
        try:
            return analysis(waveforms, **options)
        except InputError as error:
            raise InputError(f"{listing(files, 3)}: {error}") from error

    report(out, analyse, options.get("cores"))


def report(out: Path, analyse: Callable[[], "Result"], cores: int | None = None) -> None:
    """Run an analysis, write its report, and say what it found."""
    from bayes_erg.io.saving import check_destination

    check_destination(out)
    result = analyse()

    from bayes_erg.report.render import headline, write_report

    path = write_report(result, out, cores=cores)
    tell(result.summary["notes"])
    tell(result.summary["warnings"], "Warning")
    print(headline(result))
    print(f"Report: {path}")
