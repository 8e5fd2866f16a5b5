"""Which files of a folder are the laboratory's own."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from bayes_erg.io.erg.perg_ioba import perg_ioba_folder
from bayes_erg.io.saving import REPLACED, files_of_result
from bayes_erg.io.tabular.writing import is_converted

SUFFIXES = re.compile(r"\.(csv|tsv|tab|txt|dat|asc|xls[xmb]?|ods|esp\d*|exp|abf|\d.*)|")
LITTER = ("thumbs.db", "desktop.ini", "__macosx")
OTHER_TYPE = "its type of file is read only when it is named as an input"
CONVERTED = "`convert` wrote it, so beside other recordings it is read only when named as an input"


def files_below(folder: Path, ignored: Collection[Path]) -> list[tuple[Path, str]]:
    """Each file in and below a folder, and why it is not to be read, if it is not.

    Saved results are passed over, but not what lies beside them. PERG-IOBA's folder is one entry.
    """
    return [(path, _reason(path)) for path in _walk(folder, set(ignored))]


def _reason(path: Path) -> str:
    if path.is_dir():
        return ""
    if not SUFFIXES.fullmatch(path.suffix.lower()):
        return OTHER_TYPE
    readable = path.suffix.lower() == ".csv" and os.access(path, os.R_OK)
    return CONVERTED if readable and is_converted(path) else ""


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if records := perg_ioba_folder(folder):
        yield records
        return
    real, ours = folder.resolve(), files_of_result(folder)
    seen.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        name, path = entry.name, folder / entry.name
        target = path.resolve() if entry.is_symlink() else real / name
        if name.startswith((".", "~$", REPLACED)) or name.lower() in LITTER or target in seen:
            continue
        if entry.is_dir() and name not in ours:
            yield from _walk(path, seen)
        elif name not in ours:
            seen.add(target)
            yield path
