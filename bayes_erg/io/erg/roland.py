"""Roland Consult multifocal exports: the sum, rings and quadrants, each as a channel."""

import re

from bayes_erg.io.erg.trace import Trace, timed
from bayes_erg.io.tabular.cells import key_of, number_in, text_of
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.units import Units

BLOCKS = ("patient", "examination", "derivation")
GROUP = re.compile(r"(sum|ring|quadrant|quad|q)_?(\d*)")
STORED = {
    f"{quantity}_{wave}_{unit}": (f"{wave}_{ours}", scale)
    for wave in ("n1", "p1")
    for quantity, unit, ours, scale in (
        ("amplitude", "v", "uv", 1e6),
        ("peak_time", "s", "ms", 1e3),
    )
}
SEGMENTS = "Multifocal exports give their sum, rings and quadrants; single segments are not read."


def is_roland(grid: Grid) -> bool:
    """Whether its first rows are this device's blocks of settings."""
    return set(BLOCKS) <= {key for row in grid.top for key in row[:2]}


def read_roland(grid: Grid, units: Units) -> list[Trace]:
    """Each table of sum curves, under the settings that come before it."""
    left = next(row.index("derivation") for row in grid.top if "derivation" in row[:2])
    words = [at for at, cell in enumerate(grid.cells[:, left]) if not cell[:1].isdigit()]
    settings: dict[str, dict[str, str]] = {}
    headings: list[str] = []
    traces = []
    for k, at in enumerate(words):
        row = grid.cells[at, left:]
        if key_of(row[0]) in BLOCKS and at:
            names = ["block", *map(key_of, grid.cells[at - 1, left + 1 :])]
            settings[key_of(row[0])] = dict(zip(names, row, strict=True))
        elif "peak_time_n1_s" in map(key_of, row):
            headings = list(map(key_of, row))
        elif headings and GROUP.fullmatch(key_of(row[0])):
            settings[key_of(row[0])] = dict(zip(headings, row, strict=True))
        elif key_of(row[0]).startswith("sum_curves") and settings.keys() >= set(BLOCKS):
            end = words[k + 2] if k + 2 < len(words) else len(grid)
            traces += _curves(grid[at:end], left, settings, units)
    if not traces:
        raise grid.error("it is truncated, or has no Sum Curves. Export it again with them.")
    return traces


def _curves(
    grid: Grid, left: int, settings: dict[str, dict[str, str]], units: Units
) -> list[Trace]:
    patient, examination, derivation = (settings[name] for name in BLOCKS)
    rate_hz = number_in(derivation.get("sample_freq_hz"))
    if not rate_hz > 0:
        raise grid.error("its Derivation has no sample frequency. Export it again.")
    if len(grid) - 2 < 0.9 * rate_hz * number_in(derivation.get("curve_length_s")) or len(grid) < 3:
        raise grid.error("it is truncated: its Sum Curves stop early. Export it again.", 0)
    columns = [column for column in range(left + 1, grid.width) if grid.cells[1, column]]
    point, *curves = grid[2:].numbers([left, *columns])
    to_uv = units.to_uv(" ".join(grid.cells[0]).strip(), grid.name)
    name = " ".join(patient.get(key, "") for key in ("name", "first_name"))
    subject = text_of(patient.get("id") or name)
    traces = []
    for number, (column, values) in enumerate(zip(columns, curves, strict=True), 1):
        group = GROUP.fullmatch(key_of(grid.cells[1, column]))
        channel = f"{group[1].title()} {group[2]}".strip() if group else f"Group {number}"
        stored = settings.get(key_of(grid.cells[1, column]), {})
        labels = {
            "subject": subject or grid.path.stem,
            "test": "multifocal",
            "channel": channel,
            "eye": derivation.get("channel", ""),
            "sex": patient.get("sex", ""),
        }
        trace = Trace(
            *timed((point - 1) * 1e3 / rate_hz, values * to_uv),
            labels,
            channel.lower(),
            named_by="field" if subject else "file",
            tested=f"{examination.get('date', '')} {examination.get('time', '')}".strip(),
            born=patient.get("date_of_birth", ""),
            note=SEGMENTS,
            cursors={
                name: number_in(stored.get(key)) * scale for key, (name, scale) in STORED.items()
            },
        )
        traces.append(trace)
    return traces
