"""Diagnosys Espion and Celeris exports: tables side by side, found through a table of contents."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_erg.io.cells import key_of, number_in
from bayes_erg.io.labels import EYES, age_years, clean_traces
from bayes_erg.io.sheets import Sheet
from bayes_erg.io.units import Units
from bayes_erg.waveforms import Waveforms

ADAPTATION = {
    "dark-adapted": r"\bDA\b|dark[- ]?adapted|scotopic",
    "light-adapted": r"\bLA\b|light[- ]?adapted|photopic",
}
STRENGTH_OR_OP = r"[\d.,]+\s*\(?\w?\)?\s*cd\W?s/m\S*|\+\s*OPs?\b|\bERG\b"


def is_espion(sheet: Sheet) -> bool:
    """Whether the sheet starts with a table of contents."""
    return "contents_table" in map(key_of, sheet.cells[1].head(10))


def espion_tables(sheet: Sheet) -> dict[str, pd.DataFrame]:
    """Each table by key, such as `marker_table`, with the keys of its headings as columns."""
    cells = sheet.cells.reindex(range(1, sheet.cells.index[-1] + 1), fill_value="")
    origin = int(cells[1].map(key_of).eq("contents_table").idxmax()) - 1  # rows added above
    cells = cells.iloc[origin:].set_axis(range(1, len(cells) - origin + 1))
    tables = {}
    for name, *bounds in cells.iloc[3:20, :5].to_numpy():
        numbers = list(map(number_in, bounds))
        if (
            key_of(name).endswith("_table")
            and len(numbers) == 4
            and min(numbers) > 0
            and np.isfinite(numbers).all()
        ):
            left, top, right, bottom = map(int, numbers)
            if bottom > len(cells) or right > cells.shape[1]:
                raise sheet.error(
                    f"it is truncated: its {name} should reach row {bottom}. Export it again."
                )
            part = cells.loc[top:bottom, left:right]
            tables[key_of(name)] = part.set_axis(
                list(map(key_of, cells.loc[2, left:right])), axis=1
            )
    tables["cells"] = cells
    return tables


def read_espion(sheet: Sheet, units: Units) -> Waveforms:
    """Every averaged result of every step and channel."""
    try:
        return _read(sheet, espion_tables(sheet), units)
    except (KeyError, IndexError) as error:
        raise sheet.error(
            f"this Espion export lacks a table or a column ({error}). Export it again with its "
            "header, marker, stimulus and data tables."
        ) from error


def _read(sheet: Sheet, tables: dict[str, pd.DataFrame], units: Units) -> Waveforms:
    cells, data = tables["cells"], tables["data_table"]
    header = {
        key_of(key): value.strip() for key, value in tables["header_table"].iloc[:, :2].to_numpy()
    }
    steps = {number_in(row[0]): row[1:] for row in tables["stimulus_table"].iloc[:, :3].to_numpy()}
    channels = _channels(tables.get("marker_table"))
    body = replace(sheet, cells=cells.loc[data.index])
    person = {
        "subject": _subject(sheet, tables, header),
        "age_years": age_years(header.get("dob", ""), header.get("date_performed", "")),
    }
    rows, times, amplitudes = [], [], []
    time_column: dict[float, float] = {}
    for entry in data.iloc[:, :5][data.iloc[:, 0].str.strip() != ""].to_numpy():
        step, first, channel, _, column = map(number_in, entry)
        # The first Column is the time column only in a step's first row.
        time = time_column.setdefault(step, first)
        time_ms = body.numbers(time) * units.to_ms(cells.loc[3, time], sheet)
        values = body.numbers(column) * units.to_uv(cells.loc[3, column], sheet)
        times.append(time_ms[np.isfinite(time_ms)])
        amplitudes.append(values[np.isfinite(time_ms)])
        description, strength = steps[step][0], number_in(steps[step][1])
        eye, kind = channels.get(channel, ("", f"{channel:g}"))
        flash = round(np.log10(strength), 2) if strength > 0 else np.nan
        test = _test(description, header.get("protocol", ""))
        rows.append(person | {"test": test, "channel": kind, "eye": eye, "flash": flash})
    if not rows:
        raise sheet.error("its Data Table is empty. Export it again.")
    traces = clean_traces(replace(sheet, cells=pd.DataFrame(rows)))
    traces["tested"] = header.get("date_performed", "")
    return Waveforms(traces, tuple(times), tuple(amplitudes))


def _subject(sheet: Sheet, tables: dict[str, pd.DataFrame], header: dict[str, str]) -> str:
    """The header's Animal # is often left from an earlier animal, so it is not used."""
    names = [
        name.strip()
        for table, column in (("summary_table", "subject"), ("marker_table", "name"))
        if column in tables.get(table, ())
        for name in tables[table][[column]].iloc[:, 0]
        if name.strip()
    ]
    if not names:
        return Path(sheet.name).stem
    return names[0].removesuffix(f" {header.get('study', '')}")


def _channels(markers: pd.DataFrame | None) -> dict[float, tuple[str, str]]:
    """Each channel's eye, and its name: ERG or OP, or its number if that would not set it apart."""
    found: dict[float, tuple[str, str]] = {}
    if markers is None:
        return found
    names = markers[["name"]].iloc[:, -1]
    for channel, eye, marker in zip(
        markers["c"].map(number_in), markers["eye"], names, strict=True
    ):
        if channel not in found and EYES.get(key_of(eye)):
            kind = "OP" if marker.upper().startswith("OP") else "ERG"
            taken = (EYES[key_of(eye)], kind) in found.values()
            found[channel] = (EYES[key_of(eye)], f"{kind} {channel:g}" if taken else kind)
    return found


def _test(description: str, protocol: str) -> str:
    """The adaptation, and whatever else the step's description says beyond its strength."""
    adaptation = next(
        (
            name
            for text in (description, protocol)
            for name, pattern in ADAPTATION.items()
            if re.search(pattern, text, re.I)
        ),
        "",
    )
    rest = re.sub("|".join([*ADAPTATION.values(), STRENGTH_OR_OP]), " ", description, flags=re.I)
    return " ".join([adaptation, *rest.split()]).strip() or "flash"
