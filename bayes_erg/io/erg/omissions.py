"""Notes that name whatever was left out of a study."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import prod

from bayes_erg.core.waveforms import in_words
from bayes_erg.io.erg.privacy import shown
from bayes_erg.io.erg.study import Study
from bayes_erg.io.erg.trace import File, Trace

SESSION = ("subject", "group", "visit", "test")
WITHIN = ("channel", "eye", "flash", "repeat")
NUMBERED = (
    "`bayes-erg inspect` lists the files by number; a path is not shown if it could hold a name."
)


def omissions(study: Study) -> list[str]:
    """A note for each reason, with every file, sheet and trace that it cost."""
    lost: dict[str, list[str]] = defaultdict(list)
    for file in study.files:
        for part, reason in file.skipped:
            lost[reason].append(f"{part} of {shown(file)}" if part else shown(file))
    by_reason = defaultdict(list)
    for file, trace in study.traces:
        if trace.left_out:
            by_reason[trace.left_out].append((file, trace))
    for reason, own in by_reason.items():
        lost[reason] += named(own)
    notes = [f"Left out, because {reason}: {'; '.join(names)}." for reason, names in lost.items()]
    if gapped := [(file, trace) for file, trace in study.traces if trace in study.missing]:
        notes.append(
            f"{sum(study.missing.values())} samples with no amplitude were left out of: "
            f"{'; '.join(named(gapped))}."
        )
    numbered = any(shown(file).startswith("file ") and file.skipped for file in study.files)
    return notes + [NUMBERED] * numbered


def named(traces: Iterable[tuple[File, Trace]]) -> list[str]:
    """Traces by their labels, a session at a time; or, if they have none, by their place."""
    sessions: dict[str, list[Trace]] = defaultdict(list)
    for file, trace in traces:
        sessions[_described(trace, SESSION) or shown(file)].append(trace)
    return [", ".join(filter(None, [session, _parts(own)])) for session, own in sessions.items()]


def _parts(traces: Sequence[Trace]) -> str:
    """Each label's values, if the traces are every combination of them; or else each trace."""
    if not traces[0].labels:
        return " | ".join(trace.part for trace in traces)
    values = {name: list(dict.fromkeys(_described(t, [name]) for t in traces)) for name in WITHIN}
    each = list(dict.fromkeys(_described(trace, WITHIN) for trace in traces))
    if len(each) < prod(map(len, values.values())):
        return " | ".join(each)
    return ", ".join(filter(None, (" and ".join(own) for own in values.values())))


def _described(trace: Trace, names: Sequence[str]) -> str:
    return in_words(
        {name: trace.labels[name] for name in names if trace.labels.get(name, "") != ""}
    )
