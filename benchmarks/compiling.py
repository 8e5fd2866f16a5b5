"""The wait on first use, with and without precompiled headers, on a copy of the toolchain."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from bayes_erg.core.jobs import Job
from bayes_erg.stan.toolchain import find_toolchain
from benchmarks.common import timed

PROGRAMS = Path(__file__).parents[1] / "stan_models"

if __name__ == "__main__":
    with Job() as job, TemporaryDirectory() as folder:
        toolchain = find_toolchain(job)
        cmdstan = shutil.copytree(toolchain.cmdstan, Path(folder, "cmdstan"))
        for number, headers in enumerate(("false", "true", "true")):
            program = shutil.copy(PROGRAMS / "calibrated.stan", Path(folder, f"p{number}.stan"))
            options = [f"PRECOMPILED_HEADERS={headers}", f"STANCFLAGS=--include-paths={PROGRAMS}"]
            command = toolchain.command("make", "-C", cmdstan, *options, program.with_suffix(""))
            seconds = timed(subprocess.run, command, check=True, capture_output=True)[1]
            size = sum(path.stat().st_size for path in cmdstan.rglob("*.gch") if path.is_file())
            print(
                f"headers {headers}: {seconds:.0f} s, with {size / 1e6:.0f} MB of them", flush=True
            )
