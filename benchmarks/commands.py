"""Time, peak memory and saved size of whole commands, once their Stan programs are compiled.

Usage: python -m benchmarks.commands [CASE...] [--python PATH...]. A case that ends in "x10" has
ten times the input. Each `--python` is another installation's, such as an earlier release's; they
take turns.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

import bayes_erg
from bayes_erg import Cohort
from benchmarks.common import SHARED, timed

STUDY = Path(__file__).parents[1] / "data/simulated_study.csv"
PERG = [SHARED / "data/perg_ioba/csv", "--groups", "Normal", "Retinitis pigmentosa"]
WHOLE = {
    "demo": ["demo"],
    "paper-calibrated": ["compare", STUDY],
    "paper-published": ["compare", STUDY, "--model", "published"],
    "perg-calibrated": ["compare", *PERG],
    "perg-published": ["compare", *PERG, "--model", "published"],
}


def study(subjects, **options):
    cohorts = {"A": Cohort(subjects // 2), "B": Cohort(subjects // 2)}
    return bayes_erg.simulate_study(cohorts, seed=5, **options).to_frame()


def series(k):
    table = study(10 * k, eyes=("right",), flashes=(1.2,)).assign(test="dark-adapted")
    gains = {flash: 10 / (1 + 10 ** (-2 - flash)) for flash in np.arange(-3.0, 0.1, 0.5)}
    noise = np.random.default_rng(5).standard_normal((len(gains), len(table)))
    parts = zip(gains.items(), noise, strict=True)
    return pd.concat(
        table.assign(flash=f, amplitude_uv=g * table["amplitude_uv"] + n) for (f, g), n in parts
    )


def trial(k, command):
    samples, events = bayes_erg.simulate_trial(minutes=np.multiply((4, 6, 6), k), seed=5)
    return [
        command,
        samples,
        "--events",
        events,
        "--rate",
        20,
        "--contacts",
        4,
        "--species",
        "ferret",
    ]


def scored(k):
    table = pd.DataFrame(
        np.random.default_rng(5).standard_normal((40 * k, 3)), columns=["a", "b", "score"]
    )
    return table.assign(score=table.sum(axis=1) + 3 * (table.index % 5 == 0))


def angles(k):
    return pd.DataFrame(
        {"a": np.random.default_rng(5).vonmises(np.arange(100_000 * k) % 3 // 2 * 2, 4)}
    )


def pulse(k):
    time_s = np.arange(125 * 600 * k) / 125
    return pd.DataFrame({"ppg": np.cos(7 * time_s) + 0.3 * np.cos(1.5 * time_s)})


def folder_of_exports(k):
    def write(folder):
        for subject, rows in study(60 * k).groupby("subject"):
            rows.round(4).to_csv(folder / f"{subject}.csv", index=False)

    return write


def reference(folder):
    bayes_erg.fit_reference(study(160), ["A"]).save(folder)


SIZED = {
    "inspect": lambda k: ["inspect", folder_of_exports(k)],
    "convert": lambda k: ["convert", study(60 * k)],
    "measure": lambda k: ["measure", study(60 * k)],
    "review": lambda k: ["review", study(60 * k)],
    "describe": lambda k: ["describe", study(60 * k)],
    "reference": lambda k: ["reference", study(160 * k), "--groups", "A"],
    "assess": lambda k: ["assess", reference, study(20 * k)],
    "compare": lambda k: ["compare", study(200 * k)],
    "plan": lambda k: ["plan", study(60 * k), "--effect", 3, 95, 35, "--simulations", 50],
    "series": lambda k: ["series", series(k)],
    "scalograms": lambda k: ["scalograms", study(60 * k)],
    "experts": lambda k: [
        "experts",
        bayes_erg.simulate_perfusion((100 * k, 300 * k), seed=5),
        "--formula",
        "ktrans ~ visit",
    ],
    "waves": lambda k: [
        "waves",
        bayes_erg.simulate_array(minutes=60 * k, seed=5),
        "--positions",
        bayes_erg.grid_positions(),
        "--rate",
        4,
    ],
    "angles": lambda k: ["angles", angles(k), "--column", "a", "--unit", "radians"],
    "symptoms": lambda k: ["symptoms", scored(k), "--features", "a", "b"],
    "rhythm": lambda k: trial(k, "rhythm"),
    "states": lambda k: trial(k, "states"),
    "pulse": lambda k: ["pulse", pulse(k), "--rate", 125],
}


def run_command(name, arguments, folder, python=sys.executable):
    """Tables among the arguments become files, and functions fill folders of their own."""
    words = []
    for k, argument in enumerate([*arguments, "--out", folder / "out"]):
        if isinstance(argument, pd.DataFrame):
            argument.round(4).to_csv(argument := folder / f"{k}.csv", index=False)
        elif callable(argument):
            (folder / str(k)).mkdir()
            argument(folder / str(k))
            argument = folder / str(k)
        words.append(str(argument))
    with (folder / "log").open("w") as log:
        start, peak = time.perf_counter(), 0
        run = subprocess.Popen(
            [python, "-m", "bayes_erg", *words], stdout=log, stderr=log, cwd=folder
        )
        while run.poll() is None:
            with suppress(psutil.Error):
                family = [own := psutil.Process(run.pid), *own.children()]
                peak = max(peak, sum(p.memory_full_info().pss for p in family))
            with suppress(subprocess.TimeoutExpired):
                run.wait(0.25)
    seconds = time.perf_counter() - start
    saved = sum(path.stat().st_size for path in (folder / "out").rglob("*"))
    failure = (folder / "log").read_text()[-300:] if run.wait() else ""
    print(
        f"{name}: {seconds:.1f} s, {peak / 1e6:.0f} MB, {saved / 1e6:.0f} MB saved {failure}",
        flush=True,
    )


def start_up():
    ours, theirs = (
        min(timed(subprocess.check_output, [sys.executable, *words])[1] for _ in range(3))
        for words in (["-m", "bayes_erg", "--help"], ["-c", "import arviz"])
    )
    print(f"--help: {ours:.3f} s; importing arviz: {theirs:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    every = [*WHOLE, *(case + size for case in SIZED for size in ("", "x10"))]
    parser.add_argument("cases", nargs="*", default=every)
    parser.add_argument("--python", nargs="+", default=[sys.executable])
    options = parser.parse_args()
    start_up()
    for name, python in product(options.cases, options.python):
        case = name.removesuffix("x10")
        arguments = WHOLE.get(name) or SIZED[case](1 if case == name else 10)
        with TemporaryDirectory() as folder:
            run_command(name, arguments, Path(folder), python)
