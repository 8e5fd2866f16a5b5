"""The labels sheet: patterns of files, and what to say of the files that match."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import translate
from itertools import accumulate
from typing import Any

from bayes_erg.core.errors import InputError, listing
from bayes_erg.core.waveforms import LABELS
from bayes_erg.io.erg.labels import label_of
from bayes_erg.io.erg.trace import File, Trace
from bayes_erg.io.tabular.cells import key_of, parse_text, text_of
from bayes_erg.io.tabular.labels import standard_names
from bayes_erg.io.tabular.tables import Source, read_table

ABOUT = ("number", "format", "traces", "holds", "left_out")  # what `inspect` tells, and we ignore
OF_THE_FILE = ("skip", "time_unit", "amplitude_unit")
NUMBERS = ("day", "flash_at_ms")
NO = ("no", "n", "false", "0")


@dataclass(frozen=True, eq=False)
class Rule:
    """One row: the files that it matches, any part of them, and the labels that it gives."""

    row: int
    files: frozenset[File]
    part: frozenset[tuple[str, str]]
    values: dict[str, Any]

    def is_within(self, other: "Rule") -> bool:
        """Whether it is an exception to a wider rule, which it then overrules."""
        return self.part > other.part or (self.part == other.part and self.files < other.files)


class LabelsSheet:
    """A labels sheet, set against a study's files."""

    def __init__(self, source: Source | None, files: Sequence[File]) -> None:
        self._rules: dict[File, list[Rule]] = defaultdict(list)
        self.notes: list[str] = []
        if source is None:
            return
        table = read_table(source, ["file"])
        self._name = table.name
        keys = dict(zip(standard_names(table.cells.columns), table.cells.columns, strict=True))
        columns = {name: parse_text(table.cells[key]) for name, key in keys.items()}
        cells = {
            name: texts[codes] for name, (texts, codes) in columns.items() if name not in ABOUT
        }
        numbers = {name: table.numbers(name) for name in NUMBERS if name in keys}
        paths, unused = _by_path(files), []
        for at, row in enumerate(table.cells.index):
            values = {name: column[at] for name, column in cells.items() if column[at]}
            if "file" not in values:
                raise table.error("'file' is blank. Give a pattern, or * for every file.", row)
            matched, part = _matching(values.pop("file"), paths), _pairs(values.pop("part", ""))
            for name in values.keys() & LABELS:
                values[name] = label_of(name, values[name], f"{table.name}, row {row}")
            values |= {n: float(v[at]) for n, v in numbers.items() if v[at] == v[at]}
            rule = Rule(row, matched, part, values)
            for file in matched:
                self._rules[file].append(rule)
            unused += [] if matched else [row]
        if not self._rules:
            raise table.error(
                "no pattern matches a file. They are set against paths such as "
                f"{listing([file.relative for file in files], 2)}, and * stands for any text."
            )
        if unused:
            rows = ", ".join(map(str, unused))
            self.notes.append(f"These rows of the labels sheet match no file: {rows}.")

    def of_file(self, file: File) -> dict[str, Any]:
        """What the sheet says of how to read a file."""
        values = self._merged(file, [rule for rule in self._rules.get(file, ()) if not rule.part])
        return {name: values[name] for name in (*OF_THE_FILE, "flash_at_ms") if name in values}

    def of_traces(self, file: File) -> list[dict[str, Any]]:
        """What it says of each of the file's traces."""
        rules = self._rules.get(file, [])
        if not rules:
            return [{} for _ in file.traces]
        parts = [_pairs(trace.part) for trace in file.traces]
        for rule in rules:
            if len(rule.files) == 1 and parts and not any(rule.part <= part for part in parts):
                have = listing([trace.part for trace in file.traces], 3)
                raise InputError(
                    f"{self._name}, row {rule.row}: {file} has no such part. It has {have}."
                )
        given = [self._merged(file, [r for r in rules if r.part <= part]) for part in parts]
        self._refuse_pooling(file, given)
        return given

    def _merged(self, file: File, rules: Sequence[Rule]) -> dict[str, Any]:
        values = {}
        for name in {name for rule in rules for name in rule.values}:
            giving = [rule for rule in rules if name in rule.values]
            narrowest = [
                r for r in giving if not any(other.is_within(r) for other in giving)
            ] or giving
            if len({rule.values[name] for rule in narrowest}) > 1:
                rows = " and ".join(str(rule.row) for rule in narrowest)
                raise InputError(
                    f"{self._name}: rows {rows} give {file} a different {name}. Narrow a pattern."
                )
            values[name] = narrowest[0].values[name]
        if key_of(values.get("skip", "")) in NO:
            del values["skip"]
        return dict(sorted(values.items()))

    def _refuse_pooling(self, file: File, given: Sequence[dict[str, Any]]) -> None:
        """One flash for a file of ten would turn them all into repeats."""
        before: dict[tuple[Any, ...], Trace] = {}
        for trace, values in zip(file.traces, given, strict=True):
            after = tuple((trace.labels | values).get(name, "") for name in LABELS)
            if trace.left_out or "skip" in values:
                continue
            other = before.setdefault(after, trace)
            if lost := [name for name in LABELS if other.key(name) != trace.key(name)]:
                raise InputError(
                    f"{self._name}: it gives one {lost[0]} to traces of {file} that differ in it. "
                    f"Add a column `part`, with values such as {trace.part!r}, to label each apart."
                )


def _pairs(part: str) -> frozenset[tuple[str, str]]:
    """A part's words and numbers, so that `step 2` picks out `step 2 channel 1`."""
    return frozenset(re.findall(r"([a-z]+)\W*(\d*)", part.lower()))


def _by_path(files: Sequence[File]) -> dict[str, set[File]]:
    """The files that each path stands for: their own, or a folder's."""
    paths = defaultdict(set)
    for file in files:
        for whole in {file.relative, file.below}:
            for path in accumulate(text_of(whole).casefold().split("/"), "{}/{}".format):
                paths[path].add(file)
    return paths


def _matching(pattern: str, paths: dict[str, set[File]]) -> frozenset[File]:
    pattern = pattern.casefold().replace("\\", "/").removeprefix("./").rstrip("/")
    if pattern in paths:  # a name may hold brackets
        return frozenset(paths[pattern])
    matches = re.compile(translate(pattern)).match
    return frozenset(file for path, files in paths.items() if matches(path) for file in files)
