"""The commands `compare`, `plan` and `demo`."""

import argparse
from pathlib import Path
from typing import Any

import bayes_erg
from bayes_erg.cli.options import (
    Commands,
    add_command,
    add_input_options,
    add_measure_options,
    add_question_options,
    add_run_options,
    analyse_inputs,
    report,
)

PAPER_WINDOW_MS = (-50.24, 169.34)
PRIORS = {
    "df": "degrees of freedom of the t (default: 3 if published, else estimated)",
    "eta": "LKJ shape (default 1)",
    "mean_scale": "prior SD of the means, in multiples of the data's scale (default 10)",
    "sd_scale": "prior scale of the scales, likewise (default 10)",
}


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = add_command(commands, "compare", compare)
    add_input_options(parser)
    add_run_options(parser, "out/comparison")
    _add_design_options(parser)
    _add_model(parser)
    add = parser.add_argument
    text = "give the same findings without Stan, and no draws"
    add("--no-posterior", dest="posterior", action="store_false", help=text)
    add(
        "--threshold",
        dest="threshold_uv",
        type=float,
        metavar="UV",
        help="a difference that matters",
    )
    add(
        "--rows",
        dest="rows_ms",
        nargs="+",
        type=float,
        metavar="MS",
        help="times for correlation rows",
    )
    add_measure_options(parser)
    add("--no-sensitivity", dest="sensitivity", action="store_false", help="skip the refits")
    for name, text in PRIORS.items():
        add(f"--{name.replace('_', '-')}", type=float, metavar="X", help=text)

    parser = add_command(commands, "plan", plan)
    add_input_options(parser)
    add_run_options(parser, "out/plan")
    _add_design_options(parser)
    add, text = (
        parser.add_argument,
        "a bell's height, time and width (default: the pilot's difference)",
    )
    add("--effect", nargs=3, type=float, metavar=("UV", "MS", "WIDTH"), help=text)
    add("--percent", type=float, help="a change of size to find, such as -20")
    add("--delay", dest="delay_ms", type=float, metavar="MS", help="a delay to find")
    add("--sizes", nargs="+", type=int, metavar="N", help="subjects in each group")
    add("--simulations", type=int, help="studies for each size (default 200)")

    parser = add_command(commands, "demo", demo)
    add_run_options(parser, "out/demo")
    _add_model(parser)


def _add_design_options(parser: argparse.ArgumentParser) -> None:
    """Which curves are compared, and on what grid."""
    add_question_options(parser)
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("--level", type=float, help="the rate of false claims (default 0.05)")
    add(
        "--eyes", nargs="+", choices=("both", "right", "left"), help="which estimates (default all)"
    )
    add("--repeats", choices=("average", "cleanest"), help="what to do with them (default average)")
    add("--screen", action=switch, help="drop artefacts (default: unless the model is published)")
    add("--window", dest="window_ms", nargs=2, type=float, metavar=("FROM", "TO"), help="in ms")
    add("--points", type=int, help="times in the grid (default: 100 if published, else native)")


def _add_model(parser: argparse.ArgumentParser) -> None:
    text = "calibrated (default) holds its error rate; published reproduces the paper"
    parser.add_argument("--model", choices=("calibrated", "published"), help=text)


def compare(out: Path, **options: Any) -> None:
    """Compare groups of ERG recordings."""
    priors = bayes_erg.Priors(**{name: options.pop(name) for name in PRIORS if name in options})
    analyse_inputs(bayes_erg.compare, out, options | {"priors": priors})


def plan(out: Path, **options: Any) -> None:
    """Estimate power and error rate against sample size, from pilot recordings."""
    if "effect" in options:
        options["effect"] = bayes_erg.bump(*options["effect"])
    analyse_inputs(bayes_erg.plan_study, out, options)


def demo(out: Path, seed: int = 1, **options: Any) -> None:
    """Compare the groups of a study simulated to the paper's design."""
    if options.get("model") != "published":
        options["covariates"] = ("age_years", "sex")
    study = bayes_erg.simulate_study(seed=1)
    options |= {"window_ms": PAPER_WINDOW_MS, "seed": seed}
    report(out, lambda: bayes_erg.compare(study, **options), options.get("cores"))
