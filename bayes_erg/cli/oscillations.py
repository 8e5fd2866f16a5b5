"""The commands `pulse` and `scalograms`."""

from pathlib import Path
from typing import Any

import bayes_erg
from bayes_erg.cli.options import (
    Commands,
    add_analysis,
    add_command,
    add_input_options,
    add_range,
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
    add_range(parser, "--heart", "heart_per_min", "beats a minute (default 30 240)")
    add_range(parser, "--breathing", "breathing_per_min", "breaths a minute (default 4 42)")

    parser = add_command(commands, "scalograms", scalograms)
    add_input_options(parser)
    add_selection_options(parser)
    add_range(parser, "--band", "band_hz", "in Hz")
    add_run_options(parser, "out/scalograms", offers=())


def scalograms(out: Path, **options: Any) -> None:
    """Draw each ERG group's mean wavelet scalogram."""
    analyse_inputs(bayes_erg.group_scalograms, out, options)
