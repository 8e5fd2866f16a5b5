"""Reading 10,000 traces from one file, against pandas' parsing of it; and from many exports."""

import resource
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bayes_erg import Cohort, measure, read_waveforms, simulate_study
from benchmarks.common import timed
from tests.exports import espion, reteval

SAMPLES = ("time_ms", "amplitude_uv")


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


def exports(path):
    """To time another version of the package, put it first on the path."""
    study = simulate_study({"A": Cohort(2000)}, flashes=(1.2,), seed=8)
    for device in (espion, reteval):
        folder = Path(path).with_name(device.__name__)
        folder.mkdir()
        for k in range(2000):
            pair = study.select([2 * k, 2 * k + 1])
            short = {
                name: tuple(v[60:240].round(3) for v in getattr(pair, name)) for name in SAMPLES
            }
            device(folder / f"{k}.csv", replace(pair, **short))
        print(f"2,000 {device.__name__} exports: {timed(read_waveforms, folder)[1]:.1f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]](sys.argv[2])
    else:
        with TemporaryDirectory() as folder:
            for step in ("write", "theirs", "ours", "exports"):  # each in a new process
                command = [sys.executable, "-m", __spec__.name, step, f"{folder}/study.csv"]
                subprocess.run(command, check=True)
