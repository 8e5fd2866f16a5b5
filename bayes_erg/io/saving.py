"""Write files so that a folder gets all of them or none, and loses nothing that it had."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from filelock import SoftFileLock

from bayes_erg.core.errors import BayesErgError, InputError

REPLACED, DRAWS = "replaced-", "draws.nc"
LOCK, LOCK_SECONDS = ".bayes-erg.lock", 60
SUMMARY = "summary.json"  # marks a whole result, so it is the first to go and the last to come


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a folder that could not be written."""
    existing = _nearest_existing(folder)
    if not existing.is_dir():
        raise InputError(f"{existing} is a file. Choose a folder for the results.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} cannot be written to. Choose another folder for the results.")


def files_of_result(folder: Path) -> list[str]:
    """The names of what a result saved in this folder owns; none, if there is no result."""
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        tables = [f"{Path(name).name}.csv" for name in summary["tables"]]
    except (OSError, KeyError, TypeError, ValueError):
        return []
    pages = ["people"] if summary.get("pages") else []
    names = [SUMMARY, DRAWS, "report.html", "figures", *pages, *tables]
    return names if "format_version" in summary else []


def protect(inputs: Collection[Path], outputs: Iterable[Path]) -> None:
    """Refuse to write in the place of an input, or of a folder that holds one."""
    for output in (output for output in outputs if output.exists()):
        if any(path.is_relative_to(output.resolve()) or _is_same(path, output) for path in inputs):
            raise InputError(f"{output} is an input, and would be displaced. Choose another --out.")


@contextmanager
def staged(folder: Path, inputs: Collection[Path] = ()) -> Iterator[Path]:
    """An empty folder whose contents move into `folder` if the block ends without an error.

    Files that they would overwrite move to a new subfolder; so does all of an earlier result, if
    they are a result. None of the `inputs` is ever moved.
    """
    check_destination(folder)
    try:
        with TemporaryDirectory(prefix=".bayes-erg-", dir=_nearest_existing(folder)) as scratch:
            stage = Path(scratch, "result")
            stage.mkdir()
            yield stage
            # An interrupt reaches only the main thread, which then waits for the move to finish.
            with ThreadPoolExecutor(1) as mover:
                mover.submit(_move_into, stage, folder, inputs).result()
    except OSError as error:
        raise BayesErgError(
            f"Nothing was saved in {folder}: {error.strerror or error}. If the disk is full, free "
            "some space or choose another folder."
        ) from error


def _is_same(one: Path, other: Path) -> bool:
    return one.name.casefold() == other.name.casefold() and one.exists() and one.samefile(other)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())


def _move_into(stage: Path, folder: Path, inputs: Collection[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # A lock that is a file's existence works on shared drives too, and leaves nothing behind.
    with SoftFileLock(folder / LOCK, timeout=LOCK_SECONDS):
        new = sorted((path.name for path in stage.iterdir()), key=lambda name: name == SUMMARY)
        superseded = files_of_result(folder) if SUMMARY in new else []
        old = [
            name for name in dict.fromkeys([*new[::-1], *superseded]) if (folder / name).exists()
        ]
        protect(inputs, (folder / name for name in old))
        if old:
            aside = Path(mkdtemp(prefix=f"{REPLACED}{datetime.now():%Y%m%d-%H%M%S}-", dir=folder))
            for name in old:
                (folder / name).rename(aside / name)
            print(f"What would have been overwritten was moved to {aside}", file=sys.stderr)
        for name in new:
            (stage / name).rename(folder / name)
