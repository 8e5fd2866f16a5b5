"""Compile each Stan program once, into a cache keyed by what it was built from."""

import hashlib
import os
import re
import sys
import zlib
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from bayes_erg.core.errors import ToolchainError
from bayes_erg.core.jobs import Job
from bayes_erg.stan.toolchain import Toolchain, cache_folder, chosen_toolchain, find_toolchain, say

COMPILE = "import sys, cmdstanpy; cmdstanpy.compile_stan_file(sys.argv[1])"


def source(name: str) -> str:
    """The text of a file in `stan_models`."""
    return files("bayes_erg.stan_models").joinpath(name).read_text(encoding="utf-8")


def executable(name: str, job: Job, code: str | None = None) -> Path:
    """The compiled program `name`: that of `stan_models`, unless its `code` is given."""
    code, toolchain = _whole_code(name, code), find_toolchain(job)
    target = _target(name, code, toolchain)
    if _is_whole(target):
        return target
    locks = cache_folder() / "locks"
    for folder in (locks, target.parent):
        folder.mkdir(exist_ok=True)
    # A toolchain's first build may write inside CmdStan too, so nothing else may run beside it.
    proven = locks / f"built-{_digest(toolchain)}"
    with (
        FileLock(f"{proven}.lock") if not proven.exists() else nullcontext(),
        FileLock(locks / target.name),
    ):
        if _is_whole(target):
            return target
        say(f"Compiling the Stan program {name!r}, once. This takes under a minute.")
        with TemporaryDirectory(dir=target.parent, ignore_cleanup_errors=True) as scratch:
            program = Path(scratch, f"{name}.stan")
            program.write_text(code, encoding="utf-8")
            with job.process(toolchain.command(sys.executable, "-c", COMPILE, program)) as process:
                output, _ = process.communicate()
            if process.returncode:
                raise ToolchainError(
                    f"The CmdStan in {toolchain.cmdstan} could not compile {name!r}. Repair it, or "
                    f"remove it and a new one will be installed. It said:\n{output[-1500:]}"
                )
            built = program.with_suffix("")
            _checksum_file(target).write_text(_checksum(built))
            built.replace(target)
        proven.touch()
    return target


def is_built(name: str) -> bool:
    """Whether a program of `stan_models` can run with no wait for an installation or a compile."""
    return sys.platform != "win32" and _is_whole(
        _target(name, _whole_code(name), chosen_toolchain())
    )


def _whole_code(name: str, code: str | None = None) -> str:
    return re.sub(r"#include (\S+)", lambda found: source(found[1]), code or source(f"{name}.stan"))


def _target(name: str, code: str, toolchain: Toolchain) -> Path:
    return cache_folder() / "programs" / f"{name}-{_digest(toolchain, code)}"


def _is_whole(program: Path) -> bool:
    """Whether a program is as it was built. A full disk or a copied cache can damage one."""
    try:
        return _checksum_file(program).read_text() == _checksum(program) and os.access(
            program, os.X_OK
        )
    except (OSError, ValueError):
        return False


def _checksum_file(program: Path) -> Path:
    return cache_folder() / "locks" / f"{program.name}.crc"


def _checksum(program: Path) -> str:
    return str(zlib.crc32(program.read_bytes()))


def _digest(toolchain: Toolchain, code: str = "") -> str:
    built_from = f"{code} {toolchain.cmdstan} {toolchain.version}"
    return hashlib.sha256(built_from.encode()).hexdigest()[:16]
