"""Reading and measuring 10,000 traces, against pandas' parsing of the same tidy file."""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bayes_erg import Cohort, measure, read_waveforms, simulate_study
from benchmarks.common import timed


def write(path):
    study = simulate_study({"A": Cohort(1250), "B": Cohort(1250)}, seed=8)
    study.to_frame().round(3).to_csv(path, index=False)


def ours(path):
    table, seconds = timed(lambda: measure(read_waveforms(path)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    size = Path(path).stat().st_size
    print(f"{len(table)} traces, {size / 1e6:.0f} MB: read and measured in {seconds:.1f} s")
    print(f"the process's peak memory is {peak / size:.1f} times the file")


def theirs(path):
    print(f"pandas.read_csv: {timed(pd.read_csv, path)[1]:.1f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]](sys.argv[2])
    else:
        with TemporaryDirectory() as folder:
            for step in ("write", "theirs", "ours"):  # each has a new process, and its own memory
                command = [sys.executable, "-m", __spec__.name, step, f"{folder}/study.csv"]
                subprocess.run(command, check=True)
