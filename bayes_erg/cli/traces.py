"""The commands `convert`, `measure` and `series`."""

from pathlib import Path
from typing import Any

import bayes_erg
from bayes_erg.cli.options import (
    Commands,
    add_command,
    add_input_options,
    add_measure_options,
    add_run_options,
    add_selection_options,
    analyse_inputs,
    check_outputs,
    input_files,
    read_inputs,
    write_file,
)


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = add_command(commands, "convert", convert)
    add_input_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="the tidy table")

    parser = add_command(commands, "measure", measure)
    add_input_options(parser)
    add_measure_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="a row a trace")
    parser.add_argument("--cursors", type=Path, metavar="PDF", help="draw them on each trace")

    parser = add_command(commands, "series", series)
    add_input_options(parser)
    add_run_options(parser, "out/series")
    add_selection_options(parser)
    add_measure_options(parser)
    parser.add_argument(
        "--curve", choices=("naka-rushton", "photopic-hill"), help="default: by test"
    )
    parser.add_argument("--wave", choices=("b_wave", "a_wave"), help="default b_wave")


def convert(out: Path, **options: Any) -> None:
    """Write recordings as one tidy table."""
    from bayes_erg.io.cells import write_table

    check_outputs([out], input_files(options))
    waveforms = read_inputs(options)
    write_file(out, lambda path: write_table(waveforms.to_frame(), path), waveforms.notes)


def measure(out: Path, cursors: Path | None = None, **options: Any) -> None:
    """Measure the waves of each trace."""
    from bayes_erg.io.cells import write_table

    check_outputs([out, *filter(None, [cursors])], input_files(options))
    waveforms = read_inputs(options)
    table = bayes_erg.measure(waveforms, **options)
    if cursors:
        from bayes_erg.plots.cursors import save_cursors

        write_file(cursors, lambda path: save_cursors(waveforms, table, path))
    write_file(out, lambda path: write_table(table, path), waveforms.notes)


def series(out: Path, **options: Any) -> None:
    """Fit Naka-Rushton or photopic-hill curves to a flash series, by group."""
    analyse_inputs(bayes_erg.flash_series, out, options)
