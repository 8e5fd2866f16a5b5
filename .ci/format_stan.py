"""Format the Stan sources with stanc, or with --check only list those that would change."""

import subprocess
import sys
from pathlib import Path

from bayes_erg.core.jobs import Job
from bayes_erg.stan.toolchain import find_toolchain

ROOT = Path(__file__).resolve().parents[1]

with Job() as job:
    stanc = find_toolchain(job).cmdstan / "bin" / "stanc"
command = [stanc, "--auto-format", "--max-line-length=100", f"--include-paths={ROOT}/stan_models"]
unformatted = []
for path in sorted([*ROOT.glob("stan_models/**/*.stan*"), *ROOT.glob("[bt]*/**/*.stan")]):
    formatted = subprocess.run([*command, path], check=True, stdout=subprocess.PIPE).stdout
    if formatted != path.read_bytes():
        unformatted.append(str(path.relative_to(ROOT)))
        if "--check" not in sys.argv:
            path.write_bytes(formatted)
if unformatted and "--check" in sys.argv:
    sys.exit(f"Run `make format`: {', '.join(unformatted)}")
