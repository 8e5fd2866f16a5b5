"""The commands `pulse` and `scalograms`."""

from pathlib import Path
from typing import Any

import bayes_erg
from bayes_erg.cli.options import (
    Commands,
    add_analysis,
    add_command,
    add_input_options,
    add_recording,
    add_run_options,
    add_selection_options,
    analyse_inputs,
)


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    text = "Track heart and breathing rates in a photoplethysmogram."
    parser = add_analysis(commands, "pulse", "pulse_rates", text, offers=())
    add_recording(parser)
    parser.add_argument("--column", metavar="COL", help="the channel, if there are several")

    parser = add_command(commands, "scalograms", scalograms)
    add_input_options(parser)
    add_selection_options(parser)
    parser.add_argument(
        "--band", dest="band_hz", nargs=2, type=float, metavar=("LO", "HI"), help="in Hz"
    )
    add_run_options(parser, "out/scalograms", offers=())


def scalograms(out: Path, **options: Any) -> None:
    """Draw each ERG group's mean wavelet scalogram."""
    analyse_inputs(bayes_erg.group_scalograms, out, options)
