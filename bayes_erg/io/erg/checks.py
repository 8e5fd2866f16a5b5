"""What a trace must satisfy to be used, alone and beside the others."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bayes_erg.core.errors import InputError
from bayes_erg.io.erg.privacy import shown
from bayes_erg.io.erg.trace import EMPTY, File, Trace
from bayes_erg.io.tabular.labels import without_zeros

FEWEST_SAMPLES = 10
SHORTEST_STEP_MS = 0.01
LARGEST_UV = 1e9
# Units differ by 1,000 times. No loss of response comes near that, since its noise remains.
OTHER_UNIT = 200


def check_trace(trace: Trace) -> int:
    """Drop a trace's missing samples, and count them; leave it out if it cannot be used."""
    present = np.isfinite(trace.amplitude_uv)
    missing = 0
    if not present.all():
        where = np.flatnonzero(present)
        missing = int(where[-1] - where[0] + 1 - len(where)) if len(where) else 0
        trace.time_ms, trace.amplitude_uv = trace.time_ms[where], trace.amplitude_uv[where]
    trace.left_out = trace.left_out or _fault(trace)
    return 0 if trace.left_out else missing


def _fault(trace: Trace) -> str:
    time_ms, count = trace.time_ms, len(trace.time_ms)
    if count < FEWEST_SAMPLES:
        return f"it has only {count} samples, and needs {FEWEST_SAMPLES}" if count else EMPTY
    if not max(np.abs(trace.amplitude_uv).max(), np.abs(time_ms).max()) < LARGEST_UV:
        return "its values are too large for an ERG, so its unit may be wrong"
    if (back := time_ms[1:] <= time_ms[:-1]).any():
        return f"it has a duplicate or misplaced sample after {time_ms[back.argmax()]:g} ms"
    if (span := time_ms[-1] - time_ms[0]) < SHORTEST_STEP_MS * (count - 1) * 0.99:
        return f"it lasts only {span:g} ms, so its times may be in seconds"
    return ""


def refuse_truncation(name: str, traces: Sequence[Trace]) -> None:
    """Refuse a table whose last trace stops well before all those like it."""
    last = traces[-1]
    stimulus = last.key("test", "channel", "flash")
    times = [
        trace.time_ms[np.isfinite(trace.amplitude_uv)]
        for trace in traces
        if trace.key("test", "channel", "flash") == stimulus
    ]
    ends_ms = [time_ms[-1] for time_ms in times[:-1] if len(time_ms)]
    if len(ends_ms) >= 2 and len(times[-1]):
        start_ms, end_ms = times[-1][[0, -1]]
        if end_ms - start_ms < 0.9 * (min(ends_ms) - start_ms):
            raise InputError(
                f"{name}, row {last.row}: the table looks truncated: its last trace stops at "
                f"{end_ms:g} ms, and those like it reach {min(ends_ms):g} ms. Export it again, or "
                "remove that trace."
            )


def leave_out_other_units(traces: Sequence[Trace]) -> None:
    """Leave out a trace whose size and noise are both far from those of its stimulus."""
    alike = defaultdict(list)
    for trace in traces:
        alike[trace.key("test", "channel", "flash")].append(trace)
    for own in (own for own in alike.values() if len(own) > 2):
        sizes = np.array([trace.amplitude_uv.max() - trace.amplitude_uv.min() for trace in own])
        if not sizes.any():
            continue
        usual = np.argsort(sizes)[-((np.count_nonzero(sizes) + 1) // 2)]
        ratios = sizes / sizes[usual]
        for k in np.flatnonzero((ratios > OTHER_UNIT) | ((ratios > 0) & (ratios < 1 / OTHER_UNIT))):
            noise, usual_noise = (
                np.median(np.abs(np.diff(own[i].amplitude_uv))) for i in (k, usual)
            )
            if max(noise, usual_noise) > OTHER_UNIT / 2 * min(noise, usual_noise):
                own[k].left_out = (
                    f"it is hundreds of times {'larger' if ratios[k] > 1 else 'smaller'} than the "
                    "others, noise included, so it seems to be in another unit"
                )


def refuse_copies(files: Sequence[File]) -> list[str]:
    """Refuse a trace that is in two files. Under two subjects' own labels, it gets a note."""
    first: dict[int, tuple[File, Trace]] = {}
    notes = []
    for file in files:
        for trace in (trace for trace in file.traces if not trace.left_out):
            samples = trace.amplitude_uv.astype(np.float32) + 0
            home, twin = first.setdefault(hash(samples.tobytes()), (file, trace))
            if home is file or not np.ptp(samples):
                continue
            if twin.key("subject") == trace.key("subject") or "file" in (
                twin.named_by,
                trace.named_by,
            ):
                raise InputError(
                    f"{file}: its {trace.part or 'trace'} is a duplicate of one in {home}. Remove "
                    "one of the files, or skip it in a labels sheet."
                )
            notes.append(
                f"Different subjects have the very same trace in {shown(home)} and {shown(file)}."
            )
    return notes


def refuse_lost_zeros(files: Sequence[File]) -> list[str]:
    """Refuse 007 in one file beside 7 in another. Within one file they are two, with a note."""
    homes: dict[str, dict[str, set[File]]] = defaultdict(lambda: defaultdict(set))
    for file in files:
        for subject in {trace.labels.get("subject", "") for trace in file.traces}:
            if subject.isdigit():
                homes[without_zeros(subject)][subject].add(file)
    notes = []
    for spelt in (spelt for spelt in homes.values() if len(spelt) > 1):
        (one, here), (other, there), *_ = sorted(spelt.items(), key=lambda item: item[0])
        if not here & there:
            raise InputError(
                f"{min(map(str, here))} has the subject {one!r}, and {min(map(str, there))} has "
                f"{other!r}. A spreadsheet drops leading zeros, so they may be one. Give each its "
                "subject in a labels sheet."
            )
        notes.append(f"The subjects {one!r} and {other!r} were taken to be two.")
    return notes
