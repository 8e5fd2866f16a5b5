"""Which CmdStan to use: the user's own, or conda-forge's in the user cache."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from bayes_erg.core.errors import ToolchainError
from bayes_erg.core.jobs import Job

OLDEST = (2, 37)
ACTIVATION = "activate.sh"  # written last, so it marks a whole installation


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan folder, and the script that puts its compiler on the path if it needs one."""

    cmdstan: Path
    activation: Path | None = None

    @property
    def version(self) -> tuple[int, ...]:
        makefile = self.cmdstan / "makefile"
        text = makefile.read_text(errors="replace") if makefile.is_file() else ""
        found = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)\.(\d+)", text)
        return tuple(map(int, found.groups())) if found else ()

    def command(self, *words: str | Path) -> list[str | Path]:
        """A command line that runs with this CmdStan and its compiler."""
        plain = ["env", f"CMDSTAN={self.cmdstan}", *words]
        if self.activation is None:
            return plain
        return ["bash", "-c", 'source "$0" && exec "$@"', self.activation, *plain]


def cache_folder() -> Path:
    """Where the toolchain and the compiled programs are kept."""
    folder = Path(os.environ.get("BAYES_ERG_CACHE") or user_cache_path("bayes-erg")).absolute()
    try:
        if not re.fullmatch(r"[\w./+@-]+", str(folder)):
            # Make cannot build under a path with spaces, which some home folders have.
            folder = Path("/var/tmp") / f"bayes-erg-{os.getuid()}"
            folder.mkdir(mode=0o700, exist_ok=True)
            if folder.lstat().st_uid != os.getuid():
                raise PermissionError("it belongs to another user")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolchainError(
            f"The cache folder {folder} cannot be used ({error}). "
            "Set BAYES_ERG_CACHE to a folder that you can write to, with no space in its path."
        ) from error
    return folder


def users_toolchain() -> Toolchain | None:
    """The CmdStan in $CMDSTAN or ~/.cmdstan, if it is recent, built, and has a compiler."""
    from cmdstanpy import cmdstan_path

    try:
        toolchain = Toolchain(Path(cmdstan_path()).absolute())
    except ValueError:
        return None
    compilers = [*os.environ.get("CXX", "").split()[:1], "g++", "clang++"]
    can_build = shutil.which("make") and any(map(shutil.which, compilers))
    return toolchain if can_build and toolchain.version >= OLDEST else None


def chosen_toolchain() -> Toolchain:
    """The user's, or else ours, which may not be installed yet."""
    if toolchain := users_toolchain():
        return toolchain
    prefix = cache_folder() / "toolchain"
    return Toolchain(prefix / "bin" / "cmdstan", prefix / ACTIVATION)


def find_toolchain(job: Job) -> Toolchain:
    """A working toolchain, installed now if there is none."""
    if sys.platform == "win32":
        raise ToolchainError("Fitting models needs Linux or macOS. On Windows, use WSL.")
    if sys.platform == "darwin" and not _has_apples_tools():
        raise ToolchainError(
            "On macOS, compiling a Stan program needs Apple's command line tools. Run "
            "`xcode-select --install`, and then this again. `compare --no-posterior` gives its "
            "findings without them."
        )
    toolchain = chosen_toolchain()
    if (last := toolchain.activation) and not last.exists():
        with FileLock(last.parent.with_suffix(".lock")):
            if not last.exists():
                _install(last.parent, job)
    return toolchain


def _has_apples_tools() -> bool:
    """Every compiler there needs their system headers, conda-forge's too."""
    found = subprocess.run(["xcode-select", "--print-path"], capture_output=True, text=True)
    return not found.returncode and Path(found.stdout.strip()).is_dir()


def _install(prefix: Path, job: Job) -> None:
    say(f"No suitable CmdStan was found. Installing conda-forge's, once, into {prefix}.")
    shutil.rmtree(prefix, ignore_errors=True)
    # A process of its own can be stopped at once, and needs no event loop from a notebook.
    last = ""
    with job.process([sys.executable, "-m", "bayes_erg.stan.install", prefix]) as process:
        for line in process.stdout or ():
            if line.startswith("  "):
                say(line.rstrip())
            else:
                last = line.strip() or last
        process.wait()
    if not (prefix / ACTIVATION).exists():
        raise ToolchainError(
            "Fitting a model needs CmdStan, and it could not be downloaded from conda-forge. "
            "Connect to the internet once and run this again, or set CMDSTAN to a built CmdStan "
            f"{OLDEST[0]}.{OLDEST[1]} or later. Reading data and opening saved results work "
            f"without it, and so does `compare --no-posterior`. (The installer said: {last[:300]})"
        )


def say(message: str) -> None:
    """Tell the user about a wait that they did not ask for."""
    print(message, file=sys.stderr, flush=True)
