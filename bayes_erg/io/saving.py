"""Write files so that a folder gets all of them or none, and loses nothing that it had."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from bayes_erg.errors import InputError

REPLACED = "replaced-"
SUMMARY = "summary.json"  # marks a whole result, so it is the first to go and the last to come


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a folder that could not be written."""
    existing = _nearest_existing(folder)
    if not existing.is_dir():
        raise InputError(f"{existing} is a file. Choose a folder for the results.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} cannot be written to. Choose another folder for the results.")


@contextmanager
def staged(folder: Path, superseded: Sequence[str] = ()) -> Iterator[Path]:
    """An empty folder whose contents move into `folder` if the block ends without an error.

    Files that they would overwrite, and any named as superseded, move to a new subfolder.
    """
    check_destination(folder)
    with TemporaryDirectory(prefix=".bayes-erg-", dir=_nearest_existing(folder)) as scratch:
        stage = Path(scratch, "result")
        stage.mkdir()
        yield stage
        # An interrupt reaches only the main thread, which then waits for the move to finish.
        with ThreadPoolExecutor(1) as mover:
            mover.submit(_move_into, stage, folder, superseded).result()


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())


def _move_into(stage: Path, folder: Path, superseded: Sequence[str]) -> None:
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        stage.rename(folder)
        return
    new = sorted((path.name for path in stage.iterdir()), key=lambda name: name == SUMMARY)
    old = [name for name in dict.fromkeys([*new[::-1], *superseded]) if (folder / name).exists()]
    if old:
        aside = Path(mkdtemp(prefix=f"{REPLACED}{datetime.now():%Y%m%d-%H%M%S}-", dir=folder))
        for name in old:
            (folder / name).rename(aside / name)
        print(f"What would have been overwritten was moved to {aside}", file=sys.stderr)
    for name in new:
        (stage / name).rename(folder / name)
