"""Visits that mean the same for every subject and stimulus, or a reason why they may not."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import median_low

from bayes_erg.core.errors import InputError
from bayes_erg.core.waveforms import POOLED, UNALIGNED
from bayes_erg.io.erg.dates import REMEDY, Choices
from bayes_erg.io.erg.trace import File, Trace
from bayes_erg.io.tabular.cells import number_in

STIMULUS = ("group", "test", "channel", "eye", "flash")
SESSION_DAYS = 3  # tests that are spread over this long, and none run twice, are one session
SLACK_DAYS, SLACK_SHARE = 2, 0.2  # how far apart subjects may come for one visit

type Days = dict[Trace, float]


def assign_visits(files: Sequence[File], choices: Choices) -> list[str]:
    """Give each trace its `day` and `visit`, if any subject came twice; and return notes."""
    traces = [trace for file in files for trace in file.traces if trace.labels]
    notes = _days_and_visits(traces, choices, {t: file for file in files for t in file.traces})
    _doubt_repeats(files)
    if any(trace.doubt == UNALIGNED for trace in traces):
        notes.append(
            "The dates do not settle which sessions are the same visit, so some are labelled by "
            "their day. A labels sheet can name the visits."
        )
    if any(trace.doubt == POOLED for trace in traces):
        notes.append(
            "Some traces of one subject and stimulus are from different folders or days, and have "
            "no visit to tell them apart. They are numbered as repeats. A labels sheet can name "
            "their visits."
        )
    return notes


def _days_and_visits(
    traces: list[Trace], choices: Choices, homes: Mapping[Trace, File]
) -> list[str]:
    for trace in traces:
        if isinstance(day := trace.labels.get("day"), str) and day:  # such as D7
            trace.labels["visit"] = trace.labels.get("visit") or trace.labels.pop("day")
    given = {t: day for t in traces if isinstance(day := t.labels.get("day"), float)}
    named = {trace for trace in traces if trace.labels.get("visit")}
    clock = {t: float(t.moment.toordinal()) for t in traces if t.moment}
    dated = _since_first(clock or _by_age(traces))
    if not (named or _came_twice(dated | given)):
        return []
    other = _since_first(
        clock | {t: float(moments[-1].toordinal()) for t, moments in choices.items()}
    )
    notes = []
    if unsure := [t for t in clock if t not in given and dated[t] != other[t]]:
        if undecided := [t for t in unsure if t not in named]:
            subject = undecided[0].key("subject")
            trace = next(t for t in choices if t.key("subject") == subject)
            raise InputError(
                f"{homes[trace]}: the date {trace.tested!r} is ambiguous, and no other date of the "
                f"study shows whether the day or the month comes first. {REMEDY}"
            )
        dated = {trace: day for trace, day in dated.items() if day == other[trace]}
        notes.append(f"{len(unsure)} traces have no day, since their dates are ambiguous. {REMEDY}")
    days = dated | given
    visits, loose = line_up((trace.labels["subject"], day) for trace, day in days.items())
    late = _late_starters({t: date for t, date in clock.items() if t not in given})
    ours = all(trace.labels["visit"] == visits.get(days.get(trace, -1e9)) for trace in named)
    for trace in traces:
        if trace in days:
            trace.labels["day"] = days[trace]
        if trace not in named:
            trace.labels["visit"] = visits[days[trace]] if trace in days else ""
            if (
                not ours
                or trace not in days
                or days[trace] in loose
                or trace.labels["subject"] in late
            ):
                trace.doubt = UNALIGNED
    return notes


def line_up(sessions: Iterable[tuple[str, float]]) -> tuple[dict[float, str], set[float]]:
    """The visit of each day on which a subject came, and the days that could be another's.

    Two days are surely different visits only if one subject came on both. Others are joined, the
    nearest first. They are one visit if they lie close together, and far from the next.
    """
    came = defaultdict(set)
    for subject, day in sessions:
        came[day].add(subject)
    days = sorted(came)
    cluster_of = {day: ([day], set(came[day])) for day in days}
    for early, late in sorted(pairwise(days), key=lambda pair: pair[1] - pair[0]):
        (own, subjects), (others, their_subjects) = cluster_of[early], cluster_of[late]
        if subjects.isdisjoint(their_subjects):
            cluster_of |= dict.fromkeys(own + others, (own + others, subjects | their_subjects))
    clusters = [own for day, (own, _) in cluster_of.items() if day == own[0]]
    gaps = [float("inf"), *(b[0] - a[-1] for a, b in pairwise(clusters)), float("inf")]
    visits: dict[float, str] = {}
    loose: set[float] = set()
    for own, nearest in zip(clusters, map(min, pairwise(gaps)), strict=False):
        span = own[-1] - own[0]
        if span < nearest / 2 and span <= max(SLACK_DAYS, SLACK_SHARE * median_low(own)):
            visits |= dict.fromkeys(own, f"day {_planned(own):g}")
        else:
            visits |= {day: f"day {day:g}" for day in own}
            loose |= set(own)
    return visits, loose


def _planned(days: Sequence[float]) -> float:
    """The day that sessions were probably meant for: whole weeks or months, if it can be."""
    round_days = [d for d in range(int(days[0]), int(days[-1]) + 1) if d % 7 == 0 or d % 30 == 0]
    middle = median_low(days)
    return (
        min(round_days, key=lambda day: abs(day - middle))
        if round_days and len(days) > 1
        else middle
    )


def _by_subject(clock: Days) -> dict[str, dict[float, list[Trace]]]:
    subjects: dict[str, dict[float, list[Trace]]] = defaultdict(lambda: defaultdict(list))
    for trace, date in clock.items():
        subjects[trace.labels["subject"]][date].append(trace)
    return subjects


def _since_first(clock: Days) -> Days:
    """Each trace's days from its subject's first session to the start of its own."""
    days: Days = {}
    for dates in _by_subject(clock).values():
        first = start = min(dates)
        run: set[tuple[object, ...]] = set()
        for date, traces in sorted(dates.items()):
            stimuli = {trace.key(*STIMULUS) for trace in traces}
            if date - start > SESSION_DAYS or run & stimuli:
                start, run = date, set()
            run |= stimuli
            days |= dict.fromkeys(traces, start - first)
    return days


def _by_age(traces: Sequence[Trace]) -> Days:
    """A clinic's sheet has no dates, but a patient who is older in another column came again."""
    ages = {t: number_in(t.labels.get("age")) for t in traces if t.named_by == "field"}
    return {trace: float(round(365.25 * age)) for trace, age in ages.items() if 0 <= age < 120}


def _came_twice(days: Days) -> bool:
    first: dict[tuple[object, ...], float] = {}
    return any(first.setdefault(t.key("subject", *STIMULUS), day) != day for t, day in days.items())


def _late_starters(clock: Days) -> set[str]:
    """Subjects who came only with another, but not from the start: they may have missed that."""
    dates = {subject: frozenset(own) for subject, own in _by_subject(clock).items()}
    returning = defaultdict(set)
    for own in set(dates.values()):
        for date in own - {min(own)}:
            returning[date].add(own)
    return {
        name for name, own in dates.items() if any(own < theirs for theirs in returning[min(own)])
    }


def _doubt_repeats(files: Sequence[File]) -> None:
    """Repeats are recorded together. Those from another folder or day may be another visit."""
    origins = defaultdict(list)
    for file in files:
        folder = file.relative.rpartition("/")[0]
        for trace in (trace for trace in file.traces if not trace.left_out):
            day = trace.moment.date() if trace.moment else trace.tested.split(" ")[0]
            origins[trace.key("subject", "visit", "repeat", *STIMULUS)].append(
                (trace, (folder, day))
            )
    for alike in origins.values():
        if len({origin for _, origin in alike}) > 1:
            for trace, _ in alike:
                trace.doubt = POOLED
