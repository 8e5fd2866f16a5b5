"""Run one chain of a compiled program.

cmdstanpy's own `sample` keeps its processes and their progress to itself, so it can neither be
stopped from another thread nor feed one bar for many fits. Its file formats are still used.
"""

import json
import re
import signal
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import stanio
from cmdstanpy.utils import stancsv

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import ToolchainError
from bayes_erg.core.jobs import Job

# A chain has one core. And glibc would give memory back, and fetch it again, at every gradient.
ENVIRONMENT = ("OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", f"MALLOC_TOP_PAD_={2**26}")


@dataclass(frozen=True)
class Warmup:
    """How a chain starts. Programs scale their own parameters, so often only the step adapts.

    It starts at `position` if there is one, and otherwise within `init_radius` of zero. A
    trajectory doubles at most `depth` times. The metric is first estimated from the second stretch
    of so many iterations as `windows` gives.
    """

    iterations: int
    acceptance: float = 0.8
    adapt_metric: bool = False
    init_radius: float = 1.0
    position: dict[str, Array] | None = None
    depth: int = 10
    windows: tuple[int, int] = (75, 25)


@dataclass(frozen=True)
class State:
    """Where a chain stopped, and with what tuning: enough to sample on."""

    position: dict[str, Array]
    step_size: float
    inverse_metric: list[float]
    depth: int


def run_chain(
    program: Path, data: str, start: Warmup | State, draws: int, seed: int, job: Job, cost: float
) -> tuple[dict[str, Array], State]:
    """Draws of every variable and sampler statistic by name, and the state to continue from.

    `data` is in Stan's JSON. `cost` is the work that each iteration reports to the job.
    """
    with TemporaryDirectory(prefix="bayes-erg-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        output = folder / "draws.csv"
        (folder / "data.json").write_text(data)
        command = [
            *("env", *ENVIRONMENT, str(program)),
            *("random", f"seed={seed}", "data", f"file={folder / 'data.json'}"),
            *("output", f"file={output}", "refresh=10"),
            *_arguments(start, draws, folder),
        ]
        done, console = 0, deque[str](maxlen=8)
        with job.process(command) as process:
            for line in process.stdout or ():
                console.append(line)
                if found := re.match(r"Iteration:\s*(\d+)", line):
                    job.advance((int(found[1]) - done) * cost)
                    done = int(found[1])
            process.wait()
        # Stan does not notice when a write fails, but a whole file ends with the time taken.
        if process.returncode == -signal.SIGXFSZ or not (process.returncode or _is_whole(output)):
            raise ToolchainError(
                f"Stan could not write its draws in {folder.parent}. Free some space there, or "
                "name another folder in TMPDIR."
            )
        if process.returncode:
            raise ToolchainError(f"Stan stopped (status {process.returncode}):\n{''.join(console)}")

        _, header, rows = stancsv.parse_comments_header_and_draws(output)
        table = stancsv.csv_bytes_list_to_numpy(rows)
        values = {
            name: variable.extract_reshape(table)
            for name, variable in stanio.parse_header(header or "").items()
        }
        position = {name: np.array(value[-1]) for name, value in values.items() if "__" not in name}
        if isinstance(start, State):
            return values, replace(start, position=position)
        tuning = json.loads(output.with_name("draws_metric.json").read_text())
        return values, State(position, tuning["stepsize"], tuning["inv_metric"], start.depth)


def _is_whole(output: Path) -> bool:
    with output.open("rb") as file:
        file.seek(max(output.stat().st_size - 500, 0))
        return b"(Total)" in file.read()


def _arguments(start: Warmup | State, draws: int, folder: Path) -> list[str]:
    init = folder / "init.json"
    stanio.write_stan_json(str(init), start.position or {})
    nuts = ("algorithm=hmc", "engine=nuts", f"max_depth={start.depth}")
    if isinstance(start, Warmup):
        origin = init if start.position else start.init_radius
        metric = "diag_e" if start.adapt_metric else "unit_e"
        return [
            *(f"init={origin}", "method=sample", f"num_samples={draws}"),
            *(f"num_warmup={start.iterations}", "adapt", f"delta={start.acceptance}"),
            *(f"init_buffer={start.windows[0]}", f"window={start.windows[1]}"),
            *("save_metric=1", *nuts, f"metric={metric}", "stepsize=0.1"),
        ]
    stanio.write_stan_json(str(folder / "metric.json"), {"inv_metric": start.inverse_metric})
    return [
        *(f"init={init}", "method=sample", f"num_samples={draws}", "num_warmup=0"),
        *("adapt", "engaged=0", *nuts, "metric=diag_e"),
        *(f"metric_file={folder / 'metric.json'}", f"stepsize={start.step_size}"),
    ]
