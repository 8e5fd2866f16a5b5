"""The commands `waves`, `angles`, `symptoms`, `rhythm`, `states` and `apply`."""

import argparse
from pathlib import Path
from typing import Any

import bayes_erg
from bayes_erg.cli.options import (
    Commands,
    add_analysis,
    add_command,
    add_range,
    add_rate,
    add_recording,
    write_file,
)


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    _add_direction_commands(commands)
    _add_rhythm_commands(commands)


def _add_direction_commands(commands: Commands) -> None:
    text = "Find the direction and speed of waves over an array of electrodes."
    parser = add_analysis(commands, "waves", "wave_directions", text, offers=["seed"])
    add_recording(parser)
    _add_array_options(parser, required=True)

    text = "Fit a mixture of von Mises distributions to any angles."
    add = add_analysis(commands, "angles", "fit_angles", text).add_argument
    add("data", type=Path, metavar="DATA", help="a table with a row an angle")
    add("--column", required=True, metavar="COL", help="the angles")
    add("--unit", required=True, choices=("degrees", "radians"))
    add("--axial", action="store_true", help="orientations, in which 10° and 190° are the same")
    add("--compass", action="store_true", help="bearings clockwise from north, or points like NNE")
    add("--components", type=int, metavar="K", help="default: from 1 to 4 by BIC")
    add("--method", choices=("bayes", "em", "dictionary", "published"), help="default bayes")
    add("--block", metavar="COL", help="groups within which angles may be dependent")
    add("--count", metavar="COL", help="how many angles each row stands for")

    text = "Find whose symptoms are worse than their slow waves explain."
    parser = add_analysis(commands, "symptoms", "fit_symptoms", text)
    add = parser.add_argument
    add("scores", type=Path, metavar="SCORES", help="a table of subject, group and score")
    add("--directions", type=Path, metavar="CSV", help="a table of subject and angle_deg")
    add("--recordings", type=Path, metavar="DIR", help="or a file named after each subject")
    add("--features", nargs="+", metavar="COL", help="or columns of SCORES")
    add("--score", metavar="COL", help="default score")
    add("--follow-up", metavar="COL", help="later scores, to draw (default follow_up)")
    add("--controls", metavar="GROUP", help="default: a group named like control")
    add("--exclude", nargs="+", metavar="SUBJECT", help="draw these, but do not fit them")
    add("--method", choices=("bayes", "published"), help="default bayes")
    add("--clustering", choices=("dbscan", "kmeans"), help="for the published method")
    add_rate(parser)
    _add_array_options(parser, required=False)


def _add_rhythm_commands(commands: Commands) -> None:
    text = "Test for a gastric rhythm, and follow its features through a trial."
    parser = add_analysis(commands, "rhythm", "gastric_rhythm", text, offers=["seed"])
    _add_signal_options(parser, for_states=False)
    add = parser.add_argument
    for name, text in (("band", "where the rhythm is sought"), ("normal", "what counts as normal")):
        add_range(parser, f"--{name}", f"{name}_cpm", f"{text}, in cpm")
    add("--window", dest="window_s", type=float, metavar="S", help="default 180, or 60 in a ferret")
    add("--overlap", type=float, metavar="SHARE", help="of adjacent windows, up to 0.9 (default 0)")
    add("--test", choices=("calibrated", "published"), help="default calibrated")

    text = "Classify a subject's gastric state, with an honest accuracy."
    parser = add_analysis(commands, "states", "classify_states", text)
    _add_signal_options(parser, for_states=True)
    parser.add_argument("--protocol", choices=("nested", "published"), help="default nested")
    parser.add_argument("--nulls", type=int, metavar="N", help="false labellings (default 99)")

    parser = add_command(commands, "apply", apply)
    parser.add_argument("classifier", type=Path, metavar="DIR", help="the results of states")
    add_recording(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="a row a window")


def apply(out: Path, **options: Any) -> None:
    """Classify a new recording's windows with a saved classifier."""
    from bayes_erg.io.saving import files_of_result
    from bayes_erg.io.tabular.tables import paths_in
    from bayes_erg.io.tabular.writing import write_table

    classifier = [options["classifier"] / name for name in files_of_result(options["classifier"])]
    inputs = paths_in(options["recording"], *classifier)
    table = bayes_erg.predict_states(**options)
    write_file(out, lambda path: write_table(table, path), inputs)


def _add_signal_options(parser: argparse.ArgumentParser, *, for_states: bool) -> None:
    add = parser.add_argument
    add_recording(parser)
    add(
        "--species",
        choices=("human", "ferret"),
        required=not for_states,
        help="needed unless the rhythm is plainly a ferret's" * for_states,
    )
    add("--events", type=Path, required=for_states, metavar="CSV", help="event and time_s")
    add("--channels", nargs="+", metavar="NAME", help="default all")
    add("--contacts", type=int, metavar="N", help="adjacent channels to average as one paddle")
    add("--common-average", action="store_true", help="subtract the mean of all signals")


def _add_array_options(parser: argparse.ArgumentParser, *, required: bool) -> None:
    add = parser.add_argument
    add("--positions", type=Path, required=required, metavar="CSV", help="electrode, x_mm, y_mm")
    add_range(parser, "--band", "band_hz", "in Hz")
    add("--window", dest="window_s", nargs=2, type=float, metavar=("FROM", "TO"), help="in s")
    add("--duodenum", dest="duodenum_deg", type=float, metavar="DEG", help="its direction")
