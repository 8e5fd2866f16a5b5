import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from bayes_erg import load
from bayes_erg.cli import main
from bayes_erg.stan.build import executable

COMMAND = [sys.executable, "-m", "bayes_erg"]


@pytest.fixture
def table(study, tmp_path):
    study.to_frame().to_csv(tmp_path / "my study.csv", index=False)
    return str(tmp_path / "my study.csv")


def test_two_processes_at_once_give_equal_results(table, tmp_path):
    options = ["--groups", "control", "patient", "--eyes", "both", "--only", "flash=1.20"]
    options += ["--points", "40", "--seed", "4", "--no-sensitivity", "--eta", "2"]
    runs = [
        subprocess.Popen(
            [*COMMAND, "compare", table, *options, "--out", tmp_path / f"out {k}"],
            stderr=subprocess.PIPE,
            text=True,
        )
        for k in range(2)
    ]
    for run in runs:
        assert "100%" in run.communicate()[1]
        assert run.returncode == 0
    pd.testing.assert_frame_equal(*(load(tmp_path / f"out {k}").difference for k in range(2)))
    summary = json.loads((tmp_path / "out 0" / "summary.json").read_text())
    assert (summary["model"], summary["provenance"]["settings"]["priors"]["eta"]) == (
        "calibrated",
        2,
    )
    assert summary["regions"][0]["start_ms"] < 95 < summary["regions"][0]["end_ms"]


def test_demo(tmp_path, capsys):
    assert main(["demo", "--quiet", "--out", str(tmp_path)]) == 0
    assert str(tmp_path / "report.html") in capsys.readouterr().out
    assert load(tmp_path).summary["groups"] == {"Control": 38, "ADHD": 25}


def test_plan(table, tmp_path):
    options = ["--effect", "30", "95", "30", "--sizes", "10", "--simulations", "10"]
    assert main(["plan", table, *options, "--out", str(tmp_path / "plan")]) == 0
    assert load(tmp_path / "plan").summary["subjects_for_80_percent"] == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["absent.csv"], "absent.csv cannot be read"),
        (["--df", "1"], "df must be"),
        (["--groups", "X", "Y"], "no group 'X'"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(table, tmp_path, capsys, options, message):
    assert main(["compare", table, *options, "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_result_and_no_process(tmp_path, job, ending):
    program = executable("published_collapsed", job)
    run = psutil.Popen(
        [*COMMAND, "demo", "--model", "published", "--out", tmp_path / "out"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        # A shell that runs the tests in the background ignores interrupts.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (
        chains := [child for child in run.children() if program.name.startswith(child.name())]
    ):
        assert run.poll() is None
        time.sleep(0.05)
    run.send_signal(ending)
    assert "Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == 130
    assert not any(chain.is_running() for chain in chains)
    assert list(tmp_path.iterdir()) == []


def test_help_loads_no_scientific_library():
    code = "import sys, bayes_erg.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas", "matplotlib"} & set(loaded.stdout.split())
