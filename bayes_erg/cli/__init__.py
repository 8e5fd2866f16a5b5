"""The `bayes-erg` command. Its modules import the analyses only when they run one."""

import argparse
import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence

from bayes_erg import __version__
from bayes_erg.cli import clinic, comparison, gastric, oscillations, subgroups, traces
from bayes_erg.core.errors import BayesErgError, InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 2 for bad input, 1 for any other failure, 130 if interrupted."""
    parser = argparse.ArgumentParser(
        prog="bayes-erg", description="Bayesian analysis of electroretinograms."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in (comparison, traces, clinic, subgroups, gastric, oscillations):
        module.add_commands(commands)
    options = vars(parser.parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an ASCII terminal has no µ
    for ending in (signal.SIGTERM, signal.SIGHUP) if sys.platform != "win32" else ():
        if signal.getsignal(ending) == signal.SIG_DFL:  # nohup has asked for SIGHUP to be ignored
            signal.signal(ending, signal.default_int_handler)
    gc.set_threshold(100_000)  # imports and figures make many objects, and little garbage
    atexit.register(gc.freeze)  # nor is it worth collecting at the end
    try:
        options.pop("run")(**options)
    except (BayesErgError, OSError) as error:
        print(f"bayes-erg: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\nbayes-erg: interrupted.", file=sys.stderr)
        return 130
    return 0
