"""Reduce traces to one curve a subject for each stimulus, eye and visit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, listing, located
from bayes_erg.core.waveforms import Labels, in_words, split_by
from bayes_erg.erg.design import Design
from bayes_erg.erg.grids import STIMULUS, Block
from bayes_erg.erg.measures.protocols import protocol_for
from bayes_erg.erg.settings import Settings
from bayes_erg.models.robust import Regression, is_estimable

FEWEST_SUBJECTS = 4
FEWEST_PAIRS = 6
RESPONSES = ["curve", "measure"]
EARLY_ALLOWANCE = 1.3
SINGLE_EYE_ALLOWANCE = 1.15


@dataclass(frozen=True)
class Panel:
    """One regression of subjects' curves, and the contrasts of its groups that are reported.

    Attributes:
        rows: For each curve, its `subject`, `group`, and how many `eyes` and `traces` it averages.
        measures: The clinical measures of each row, averaged as its curve was.
        contrasts: Weights on the groups, by name.
        is_change: Whether the curves are differences within subjects.
        allowance: How much wider than the usual the band is at each time.
    """

    labels: Labels
    block: int
    time_ms: Array
    groups: tuple[str, ...]
    rows: pd.DataFrame
    problem: Regression
    measures: pd.DataFrame
    contrasts: dict[str, Array]
    is_change: bool
    allowance: Array


def make_panels(
    design: Design, blocks: Sequence[Block], settings: Settings, *, keep_artefacts: bool = False
) -> tuple[list[Panel], list[str]]:
    """The panels of a comparison, and notes on any that had too few subjects."""
    panels, notes = [], []
    for number, block in enumerate(blocks):
        usable = block.traces[block.traces["chosen"] & (keep_artefacts | ~block.traces["artefact"])]
        order = [name for name in STIMULUS if name in usable]
        for stimulus, traces in split_by(usable.sort_values(order, kind="stable"), STIMULUS):
            estimates = dict(_by_eye(traces, block, settings))
            windows = protocol_for(stimulus, settings.protocol, {}).windows_ms
            onset_ms = min((start for start, _ in windows.values()), default=0)
            for eye, subjects in estimates.items():
                # Little happens before the first wave, and both eyes are the main question: so
                # most of the error rate is spent from that wave on, and on both eyes.
                allowance = np.where(block.time_ms < onset_ms, EARLY_ALLOWANCE, 1.0)
                allowance *= SINGLE_EYE_ALLOWANCE if "both" in estimates and eye != "both" else 1
                for visit, values, is_change in _by_visit(subjects, design, settings):
                    labels = stimulus | visit | ({"eye": eye} if eye else {})
                    groups, short = _large_enough(values, design, labels, is_change)
                    notes += short
                    if not groups:
                        continue
                    rows = values.loc[list(groups)]
                    with located(in_words(labels)):
                        problem = _regression(rows, groups, design)
                    panel = Panel(
                        labels=labels,
                        block=number,
                        time_ms=block.time_ms,
                        groups=groups,
                        rows=rows["count"].astype(int).reset_index(),
                        problem=problem,
                        measures=rows["measure"],
                        contrasts=_contrasts(groups, design, settings, is_change),
                        is_change=is_change,
                        allowance=allowance,
                    )
                    panels.append(panel)
    if not panels:
        raise InputError(" ".join(["No group has enough subjects.", *notes[:3]]))
    return panels, notes


def _by_eye(
    traces: pd.DataFrame, block: Block, settings: Settings
) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each eye, and for both, a table with a row for each group, visit and subject.

    Its columns are in blocks: `curve`, `measure`, `covariate`, and `count` of eyes and traces.
    """
    parts = {"curve": block.curves, "measure": block.measures, "covariate": block.covariates}
    values = pd.concat(
        {name: pd.DataFrame(part).iloc[traces.index] for name, part in parts.items()}, axis=1
    )
    keys = traces.reindex(columns=["eye", "group", "visit", "subject"]).astype(object).fillna("")
    by_eye = values.groupby([keys[name].to_numpy() for name in keys])
    means = by_eye.mean().rename_axis(list(keys))
    means["count", "eyes"], means["count", "traces"] = 1, by_eye.size().to_numpy()
    eyes = {eye: means.loc[eye] for eye in ("right", "left", "") if eye in means.index}
    if len(eyes) == 2:
        two_eyed = eyes["right"].index.intersection(eyes["left"].index)
        default = ["both", *eyes] if len(two_eyed) else ["both"]
        wanted = settings.eyes or (list(eyes) if settings.published else default)
        eyes["both"] = _both_eyes(eyes["right"], eyes["left"], two_eyed)
    else:
        wanted = [
            eye for eye in eyes if not (settings.eyes and eye) or {eye, "both"} & set(settings.eyes)
        ]
    for eye in wanted:
        yield eye, eyes[eye]


def _both_eyes(right: pd.DataFrame, left: pd.DataFrame, two_eyed: pd.Index) -> pd.DataFrame:
    """Average the eyes. A lone eye is moved by half the usual difference between right and left."""
    if len(two_eyed) >= FEWEST_SUBJECTS:
        half = (right.loc[two_eyed, RESPONSES] - left.loc[two_eyed, RESPONSES]).mean().fillna(0) / 2
        half = half.reindex(right.columns, fill_value=0)
        right, left = right - half, left + half
    by_subject = pd.concat([right, left]).groupby(level=right.index.names)
    both = by_subject.mean()
    both["count"] = by_subject.sum()["count"]
    return both


def _by_visit(
    subjects: pd.DataFrame, design: Design, settings: Settings
) -> Iterator[tuple[Labels, pd.DataFrame, bool]]:
    """Tables indexed by group and subject: one for each visit, then changes within subjects."""
    tables = {visit: rows.droplevel("visit") for visit, rows in subjects.groupby(level="visit")}
    for visit in design.visits or [""]:
        if visit not in tables:
            continue
        labels = {"visit": visit} if visit else {}
        yield labels, tables[visit], False
        if design.paired and not settings.published:
            present = [group for group in design.groups if group in tables[visit].index]
            for first, second in combinations(present, 2):
                change = _change(tables[visit].loc[first], tables[visit].loc[second])
                yield labels, pd.concat({f"{second} - {first}": change}, names=["group"]), True
    if not (settings.published or design.paired):
        for visit in design.visits[1:]:
            if visit in tables and design.visits[0] in tables:
                change = _change(tables[design.visits[0]], tables[visit])
                yield {"visit": f"{visit} - {design.visits[0]}"}, change, True


def _change(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    before, after = before.align(after, join="inner", axis=0)
    change = (before + after) / 2
    responses = change[RESPONSES].columns
    change[responses] = after[responses] - before[responses]
    change["count"] = before["count"] + after["count"]
    return change


def _large_enough(
    values: pd.DataFrame, design: Design, labels: Labels, is_change: bool
) -> tuple[tuple[str, ...], list[str]]:
    """The groups with enough subjects, and a note on each other one."""
    counts = values.groupby(level="group").size()
    expected = list(counts.index) if is_change and design.paired else design.groups
    size = {group: counts.get(group, 0) for group in expected}
    fewest = FEWEST_PAIRS if is_change else FEWEST_SUBJECTS
    place = f" ({in_words(labels)})" if labels else ""
    notes = [
        f"{group}{place} was left out: it has {n} subject{'s' * int(n != 1)} and needs {fewest}."
        for group, n in size.items()
        if n < fewest
    ]
    return tuple(group for group, n in size.items() if n >= fewest), notes


def _regression(values: pd.DataFrame, groups: Sequence[str], design: Design) -> Regression:
    sizes = tuple(values.groupby(level="group", sort=False).size().tolist())
    covariates = values.loc[:, values.columns.get_level_values(0) == "covariate"].to_numpy()
    covariates = covariates[:, np.ptp(covariates, axis=0) > 1e-9 * np.abs(covariates).max(axis=0)]
    standard = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    matrix = np.column_stack([np.repeat(np.eye(len(groups)), sizes, axis=0), standard])
    problem = Regression(values["curve"].to_numpy(), matrix, sizes)
    if not is_estimable(problem):
        raise InputError(
            f"The covariates {listing(design.adjusted)} cannot be told apart from the groups or "
            f"from each other with these {len(matrix)} subjects. Adjust for fewer."
        )
    for group, rows in zip(groups, problem.groups, strict=True):
        if np.ptp(problem.curves[rows], axis=0).max() <= 1e-9 * np.abs(problem.curves).max():
            raise InputError(f"The curves of {group} are all the same. Check for copies.")
    return problem


def _contrasts(
    groups: Sequence[str], design: Design, settings: Settings, is_change: bool
) -> dict[str, Array]:
    """Every later group less every earlier one; and, for changes, each group's against none."""
    unit: dict[str, Array] = dict(zip(groups, np.eye(len(groups)), strict=True))
    if design.paired and not settings.published:
        return unit if is_change else {}
    between: dict[str, Array] = {
        f"{b} - {a}": unit[b] - unit[a] for a, b in combinations(groups, 2)
    }
    return between | ({f"change in {group}": unit[group] for group in groups} if is_change else {})
