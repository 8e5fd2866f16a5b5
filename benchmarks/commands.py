"""Time, peak memory and saved size of whole commands.

Usage: python -m benchmarks.commands [CASE...]
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bayes_erg import Cohort, simulate_study
from benchmarks.common import SHARED

STUDY = Path(__file__).parents[1] / "data/simulated_study.csv"
PERG = [SHARED / "data/perg_ioba/csv", "--groups", "Normal", "Retinitis pigmentosa"]


def large_study(subjects, folder):
    study = simulate_study({"A": Cohort(subjects // 2), "B": Cohort(subjects // 2)}, seed=5)
    study.to_frame().round(3).to_csv(folder / "study.csv", index=False)
    return folder / "study.csv"


CASES = {
    "calibrated": lambda _: ["compare", STUDY],
    "published": lambda _: ["compare", STUDY, "--model", "published"],
    "perg-calibrated": lambda _: ["compare", *PERG],
    "perg-published": lambda _: ["compare", *PERG, "--model", "published"],
    "2000-subjects": lambda folder: ["compare", large_study(2000, folder)],
    "plan": lambda _: ["plan", STUDY, "--effect", "3", "95", "35"],
}


def run_command(name, arguments, folder):
    arguments = [*arguments, "--out", folder / "out", "--seed", "1", "--quiet"]
    start, peak = time.perf_counter(), 0
    run = psutil.Popen([sys.executable, "-m", "bayes_erg", *arguments], stdout=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(process.memory_info().rss for process in (run, *run.children())))
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    saved = sum(path.stat().st_size for path in (folder / "out").rglob("*"))
    print(
        f"{name}: status {run.returncode}, {seconds:.0f} s, {peak / 1e6:.0f} MB of memory, ", end=""
    )
    print(f"{saved / 1e6:.0f} MB saved", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        with TemporaryDirectory() as folder:
            run_command(name, CASES[name](Path(folder)), Path(folder))
