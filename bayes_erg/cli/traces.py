"""The commands `inspect`, `convert`, `measure`, `review`, `describe` and `series`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayes_erg
from bayes_erg.cli.options import (
    Commands,
    add_command,
    add_file_options,
    add_input_options,
    add_measure_options,
    add_question_options,
    add_run_options,
    add_selection_options,
    analyse_inputs,
    check_output,
    read_inputs,
    tell,
    write_file,
)
from bayes_erg.core.errors import listing

if TYPE_CHECKING:
    from bayes_erg.core.waveforms import Waveforms


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = add_command(commands, "inspect", inspect)
    add_file_options(parser)
    parser.add_argument("--out", type=Path, metavar="CSV", help="a row a file (default: print it)")

    parser = add_command(commands, "convert", convert)
    add_input_options(parser)
    _add_shown(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="the tidy table")

    parser = add_command(commands, "measure", measure)
    add_input_options(parser)
    _add_shown(parser)
    add_measure_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="a row a trace")
    parser.add_argument("--cursors", type=Path, metavar="PDF", help="draw them on each trace")

    parser = add_command(commands, "review", review)
    add_input_options(parser)
    add_measure_options(parser)
    parser.add_argument("--out", type=Path, default=Path("out/review.html"), metavar="HTML")

    parser = add_command(commands, "describe", describe)
    add_input_options(parser)
    add_run_options(parser, "out/description", offers=())
    add_selection_options(parser)
    add_measure_options(parser)
    parser.add_argument("--visits", nargs="+", metavar="VISIT", help="baseline first (default all)")

    parser = add_command(commands, "series", series)
    add_input_options(parser)
    add_run_options(parser, "out/series")
    add_question_options(parser)
    add_measure_options(parser, flicker=False)
    parser.add_argument(
        "--curve",
        choices=("naka-rushton", "photopic-hill", "photoreceptor"),
        help="default: by test",
    )
    parser.add_argument("--wave", choices=("b_wave", "a_wave"), help="default b_wave")


def _add_shown(parser: argparse.ArgumentParser) -> None:
    text = "columns to show besides labels, age and sex; `file` is each trace's"
    parser.add_argument("--covariates", nargs="+", metavar="NAME", help=text)


def inspect(inputs: list[Path], out: Path | None = None, **options: Any) -> None:
    """List what each file holds, as a sheet to edit and give back as --labels."""
    from bayes_erg.io.tabular.writing import write_table

    sheet = bayes_erg.inspect(inputs, **options)
    if out:
        # The labels sheet may be written anew: the earlier one is kept, as ever.
        inputs = [p for p in sheet.attrs["inputs"] if p != options.get("labels", Path()).resolve()]
        write_file(out, lambda path: write_table(sheet, path), inputs, sheet.attrs["notes"])
    else:
        print(sheet.dropna(axis=1, how="all").to_csv(index=False), end="")
        tell(sheet.attrs["notes"])


def convert(out: Path, **options: Any) -> None:
    """Write recordings as one tidy table."""
    from bayes_erg.io.tabular.writing import write_table

    waveforms = read_inputs(options, also=("only", "covariates"))
    table = waveforms.to_frame()
    write_file(out, lambda path: write_table(table, path), waveforms.inputs, _notes(waveforms))


def measure(out: Path, cursors: Path | None = None, **options: Any) -> None:
    """Measure the waves of each trace."""
    from bayes_erg.io.tabular.writing import write_table

    options["show_device"] = "device_cursors" in options
    waveforms = read_inputs(options, also=("only", "covariates"))
    check_output(out, waveforms.inputs)
    table = bayes_erg.measure(waveforms, **options)
    if cursors:
        from bayes_erg.report.review.cursors import save_cursors

        write_file(cursors, lambda path: save_cursors(waveforms, table, path), waveforms.inputs)
    write_file(out, lambda path: write_table(table, path), waveforms.inputs, _notes(waveforms))


def _notes(waveforms: "Waveforms") -> list[str]:
    withheld = listing(waveforms.withheld, waveforms.withheld.shape[1])
    note = f"These columns are withheld unless they are named with --covariates: {withheld}."
    return [*waveforms.notes, *[note] * bool(withheld)]


def review(out: Path, **options: Any) -> None:
    """Write a page on which to check and correct each trace's cursors."""
    waveforms = read_inputs(options, also=["only"])
    check_output(out, waveforms.inputs)
    tell(waveforms.notes)
    print(f"Wrote {bayes_erg.write_review(waveforms, out, **options)}")


def describe(out: Path, **options: Any) -> None:
    """Tabulate and draw the measures by group, flash and visit."""
    analyse_inputs(bayes_erg.describe, out, options)


def series(out: Path, **options: Any) -> None:
    """Fit how a response grows with the flash, by group and by subject."""
    analyse_inputs(bayes_erg.flash_series, out, options)
