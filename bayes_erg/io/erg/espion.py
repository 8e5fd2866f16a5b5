"""Diagnosys Espion and Celeris exports: a result for each step and channel."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from bayes_erg.io.erg.espion_tables import Block, espion_tables
from bayes_erg.io.erg.stimuli import adaptation_in, log_flash, stimulus_in
from bayes_erg.io.erg.trace import EMPTY, Trace, timed
from bayes_erg.io.tabular.cells import key_of, number_in
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.labels import EYES
from bayes_erg.io.tabular.units import Units

AVERAGE = "it is the average of other results, which are used in its place"
NO_STRENGTH = (
    "Some Espion steps do not state their flash, and are named by number. A labels sheet can give "
    "each its flash and test."
)
NO_ADAPTATION = (
    "Some Espion steps do not state their adaptation, and have the test `flash`. A labels sheet "
    "can name it."
)
MARKERS = {**{w: f"{w}_wave" for w in "abc"}, **{w: w for w in ("phnr", "n35", "p50", "n95")}}
ONLY_IN_VEPS = {"n2", "p2", "n3", "p3", "n70", "n75", "p100", "n135", "n145"}


@dataclass
class Marked:
    """What the marker and summary tables say of one channel in one step."""

    eye: str = ""
    markers: set[str] = field(default_factory=set)
    averages: set[float] = field(default_factory=set)
    subjects: dict[float, str] = field(default_factory=dict)
    cursors: dict[float, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))


@dataclass(frozen=True)
class Step:
    """One row of the stimulus table. `channel` is the kind that it implies, if any."""

    test: str
    flash: float = np.nan
    channel: str = ""
    background: str = ""
    note: str = ""


def read_espion(grid: Grid, units: Units) -> list[Trace]:
    """Every result of every step and channel."""
    tables = espion_tables(grid)
    index = (
        [list(map(number_in, r[:5])) for r in tables["data"].records()] if "data" in tables else []
    )
    index = [entry for entry in index if not np.isnan(entry[:1]).all()]
    if not index:
        raise grid.error("it has no Data Table, or an empty one. Export it again with waveforms.")
    body = tables["data"].body
    if not all(
        len(e) == 5 and all(1 <= n <= 1e6 for n in e) and max(e[1], e[4]) <= body.width
        for e in index
    ):
        raise grid.error("it is truncated, or its Data Table's index is damaged. Export it again.")
    header = {key_of(r[0]): r[1] for r in _records(tables, "header") if len(r) > 1}
    steps = _steps(tables.get("stimulus"), header)
    marked, names = _marked(tables, header.get("study", ""))
    samples = _samples(body, index, units)

    traces = []
    for (step, _, channel, result, _), (time_ms, values) in zip(index, samples, strict=True):
        known = marked.get((step, channel), Marked())
        about = steps.get(step) or Step(
            f"{adaptation_in(header.get('protocol', ''))} step {step:g}".strip(), note=NO_STRENGTH
        )
        if len(names) > 1 and result not in known.subjects:
            raise grid.error("it holds several subjects, not all marked. Export each apart.")
        trace = Trace(
            time_ms,
            values,
            {
                "subject": known.subjects.get(result) or next(iter(names), grid.path.stem),
                "test": about.test,
                "flash": about.flash,
                **_channel(step, channel, about, marked),
            },
            part=f"step {step:g} channel {channel:g} result {result:g}",
            named_by="field" if names else "file",
            tested=header.get("date_performed", ""),
            born=header.get("dob", ""),
            background=about.background,
            left_out=AVERAGE if result in known.averages else "" if values.any() else EMPTY,
            note=about.note,
            cursors=dict(known.cursors[result]),
        )
        traces.append(trace)
    _tell_apart(traces, [(step, channel) for step, _, channel, *_ in index])
    return traces


def _records(tables: dict[str, Block], name: str) -> list[list[str]]:
    return tables[name].records() if name in tables else []


def _samples(body: Grid, index: list[list[float]], units: Units) -> list[tuple[np.ndarray, ...]]:
    """The first Column of the index is the time column only in a step's first row."""
    clocks = {step: int(column) - 1 for step, column, *_ in reversed(index)}
    pairs = [(clocks[entry[0]], int(entry[4]) - 1) for entry in index]
    columns = sorted({column for pair in pairs for column in pair})
    stated, numbers = body.cells[0], dict(zip(columns, body[1:].numbers(columns), strict=True))
    return [
        timed(
            numbers[clock] * units.to_ms(stated[clock], body.name),
            numbers[column] * units.to_uv(stated[column], body.name),
        )
        for clock, column in pairs
    ]


def _steps(table: Block | None, header: dict[str, str]) -> dict[float, Step]:
    if table is None:
        return {}
    rows = [dict(zip(table.headings, record, strict=True)) for record in table.records()]
    protocol = header.get("protocol", "")
    is_vep = "vep" in header.get("test_method", protocol).lower().replace("erg", "erg ").split()
    steps, unknown = {}, {}
    for row in rows:
        description, number = row.get("description", ""), number_in(row.get("step"))
        stimulus, strength = stimulus_in(description), _leading(row, r"cd_?s")
        flash = log_flash(stimulus.strength if np.isnan(strength) else strength)
        if any(re.match(r"log.*cd_?s", key) for key in row):
            flash = strength
        background = _leading(row, r"^(background.*|cd_m2)$")
        adaptation = "light-adapted" if background > 0 else adaptation_in(protocol)
        test = stimulus.test(adaptation)
        note = NO_ADAPTATION if test == "flash" else ""
        if np.isnan(flash) and not stimulus.words:
            test, note = f"{test} step {number:g}", NO_STRENGTH
        kind = "VEP" if is_vep or re.search(r"^(?!.*erg).*vep", description, re.I) else ""
        steps[number] = Step(
            test,
            flash,
            kind or "OP" * stimulus.only_op,
            f"on {background:g} cd/m²" if background > 0 else "",
            note,
        )
        unknown[number] = stimulus.unknown
    # Steps that are alike but for words that we do not know, such as "after bleach", stay apart.
    alike = defaultdict(set)
    for number, step in steps.items():
        alike[repr(step)].add(unknown[number])
    return {
        number: Step(f"{s.test} step {number:g}", s.flash, s.channel, s.background, s.note)
        if unknown[number] and len(alike[repr(s)]) > 1
        else s
        for number, s in steps.items()
    }


def _leading(row: dict[str, str], heading: str) -> float:
    """The number that starts a cell such as "0.01 (P)"."""
    cell = next((cell for key, cell in row.items() if re.search(heading, key)), "")
    return number_in(re.split(r"[\s(a-df-zA-DF-Z]", cell)[0])


def _marked(
    tables: dict[str, Block], study: str
) -> tuple[dict[tuple[float, float], Marked], list[str]]:
    """What is known of each step's channels, and the subjects.

    The header's Animal # is often left from an earlier animal, so it is not used.
    """
    marked: dict[tuple[float, float], Marked] = defaultdict(Marked)
    names: dict[str, None] = {}
    for record in _records(tables, "marker"):
        headings = tables["marker"].headings
        row = dict(zip(headings, record, strict=True))  # of two Names, the marker's is the last
        name = record[headings.index("name")] if headings.count("name") > 1 else ""
        known = marked[number_in(row.get("s", 1)), number_in(row.get("c", 1))]
        result = number_in(row.get("r", "1").rstrip("Aa"))
        known.eye = known.eye or EYES.get(key_of(row.get("eye", "")), "")
        known.markers.add(key_of(row.get("name", "")))
        if wave := MARKERS.get(key_of(row.get("name", ""))):
            known.cursors[result] |= {f"{wave}_{u}": number_in(row.get(u)) for u in ("uv", "ms")}
        if row.get("r", "").upper().endswith("A"):
            known.averages.add(result)
        if name := name.removesuffix(f" {study}"):
            known.subjects[result], names[name] = name, None
    for record in _records(tables, "summary") if not names else ():
        row = dict(zip(tables["summary"].headings, record, strict=True))
        names |= dict.fromkeys(filter(None, [row.get("subject", "").removesuffix(f" {study}")]))
    return dict(marked), list(names)


def _channel(
    step: float, channel: float, about: Step, marked: dict[tuple[float, float], Marked]
) -> dict[str, str]:
    """A channel's eye and kind in this step; if unmarked, those that all other steps agree on."""
    own = marked.get((step, channel))
    sources = [own] if own else [known for (_, c), known in marked.items() if c == channel]
    eyes = {known.eye for known in sources}
    beside_erg = any("b" in known.markers for (s, _), known in marked.items() if s == step)
    kinds = {_kind(known.markers, beside_erg) for known in sources}
    if own and about.channel == "OP" and own.markers & {"a", "b"}:
        return {"eye": own.eye, "channel": "ERG"}
    return {
        "eye": eyes.pop() if len(eyes) == 1 else "",
        "channel": about.channel or (kinds.pop() if len(kinds) == 1 else "ERG"),
    }


def _kind(markers: set[str], beside_erg: bool) -> str:
    if markers & {"a", "b"}:
        return "ERG"
    if any(marker.startswith("op") for marker in markers):
        return "OP"
    # Flicker is marked N1 and P1 too, but not beside an a- and a b-wave.
    return "VEP" if markers & ONLY_IN_VEPS or (beside_erg and "p1" in markers) else "ERG"


def _tell_apart(traces: list[Trace], places: list[tuple[float, float]]) -> None:
    """Number a step's channels where eye and kind are alike, and find unmarked averages."""
    channels, results = defaultdict(list), defaultdict(list)
    for trace, (step, channel) in zip(traces, places, strict=True):
        channels[step, *trace.key("eye", "channel")].append(channel)
        results[step, channel].append(trace)
    for trace, (step, channel) in zip(traces, places, strict=True):
        alike = channels[step, *trace.key("eye", "channel")]
        if channel != min(alike) or (len(set(alike)) > 1 and not trace.labels["eye"]):
            trace.labels["channel"] += f" {channel:g}"
    for *others, last in results.values():
        if all(
            trace.left_out == AVERAGE for trace in (*others, last)
        ):  # exported without its parts
            for trace in (*others, last):
                trace.left_out = ""
        elif len(others) > 1 and not last.left_out:
            mean = np.mean([trace.amplitude_uv for trace in others], axis=0)
            if np.abs(mean - last.amplitude_uv).max() < 1e-3 * np.ptp(mean):
                last.left_out = AVERAGE
