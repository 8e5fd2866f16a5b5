"""LKC RETeval exports, from the RFF Extractor: a pair of columns for each result."""

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.io.erg.stimuli import log_flash
from bayes_erg.io.erg.trace import Trace, timed
from bayes_erg.io.tabular.cells import key_of, number_in, text_of
from bayes_erg.io.tabular.grids import Grid
from bayes_erg.io.tabular.units import Units

PUPIL_MM2 = np.pi * 3**2
IN_TROLANDS = "RETeval flashes given in Td·s were converted to log cd·s/m² for a 6 mm pupil."
CURSORS_MS = ("bwavetime", "phnratmintime", "waveformimplicittime")
STORED = {
    "awaveamplitude": ("a_wave_uv", -1),
    "awavetime": ("a_wave_ms", 1),
    "bwaveamplitude": ("b_wave_uv", 1),
    "bwavetime": ("b_wave_ms", 1),
    "phnratminvolts": ("phnr_uv", 1),
    "phnratmintime": ("phnr_ms", 1),
}
COLOURS = ("red", "green", "blue", "amber", "yellow", "cyan", "magenta")
FASTEST_FLASHES_HZ = 8
# One row holds a brief flash's strength or a lasting stimulus's luminance, and no row says which.
# Repeated flashes are weaker than this number, and lasting stimuli are brighter.
BRIGHTEST_FLASH = 50


def is_reteval(grid: Grid) -> bool:
    """Whether a first column holds this device's keys."""
    return _key_column(grid) is not None


def _key_column(grid: Grid) -> int | None:
    columns = ({row[c].replace("_", "") for row in grid.top} for c in range(min(grid.width, 2)))
    return next((c for c, keys in enumerate(columns) if {"patientid", "testedeye"} <= keys), None)


def read_reteval(grid: Grid, units: Units) -> list[Trace]:
    """The reported waveforms; the raw and pupil ones are left."""
    left = _key_column(grid) or 0
    filled = np.flatnonzero(grid.cells[:, left] != "").tolist()
    keys = {at: key_of(grid.cells[at, left]).replace("_", "") for at in filled}
    top = next((at for at, key in keys.items() if key == "reportedwaveform"), None)
    if top is None:
        raise grid.error("it is truncated, or was exported without waveforms. Export it again.")
    body = grid[top + 1 : min((at for at in keys if at > top), default=len(grid))]
    columns = range(left + 2, grid.width - (grid.width - left) % 2)
    settings = {
        key: _values(key, list(grid.cells[at, left + 2 :])) for at, key in keys.items() if at < top
    }
    numbers = body.numbers(columns)
    traces: list[Trace] = []
    for k in range(0, len(columns), 2):
        result = {key: cells[k] for key, cells in settings.items()}
        time_ms, values = timed(numbers[k], numbers[k + 1])
        if len(time_ms):
            time_ms = time_ms * units.to_ms(grid.cells[top, columns[k]], grid.name)
            values = values * units.to_uv(grid.cells[top, columns[k + 1]], grid.name)
            if any(number_in(result.get(key)) > time_ms[-1] for key in CURSORS_MS):
                raise grid.error(
                    "it is truncated: a waveform stops before its cursors. Export it again."
                )
        elif not result.get("testedeye") or (k and _repeats_the_last(settings, k)):
            continue
        if not result["patientid"]:
            raise grid.error("a result has no PatientID. Enter one in the file.")
        traces.append(_trace(time_ms, values, result, f"result {len(traces) + 1}"))
    if not any(len(trace.time_ms) for trace in traces):
        raise grid.error("it is truncated, or holds no waveform. Export it again.", top)
    return traces


def _values(key: str, cells: list[str]) -> list[str]:
    """A row of settings. A flash's description has bare quotes, and can spill rightwards."""
    spilled = 0
    if key.startswith(("flashcd", "flashtd")):
        while spilled < len(cells) and cells[spilled] and np.isnan(number_in(cells[spilled])):
            spilled += 1
    return cells[spilled:] + [""] * spilled


def _repeats_the_last(settings: dict[str, list[str]], k: int) -> bool:
    """The device follows a result with a pair of columns that has its settings and no waveform."""
    stimulus = [
        cells for key, cells in settings.items() if key.startswith(("tested", "flash", "stim"))
    ]
    return all(cells[k] == cells[k - 2] for cells in stimulus)


def _trace(time_ms: Array, values: Array, result: dict[str, str], part: str) -> Trace:
    def number(prefix: str) -> float:
        return next((number_in(v) for key, v in result.items() if key.startswith(prefix)), np.nan)

    in_trolands = not number("flashcd") > 0 and number("flashtd") > 0
    strength = number("flashtd") / PUPIL_MM2 if in_trolands else number("flashcd")
    background = np.fmax(number("backgroundtd") / PUPIL_MM2, number("backgroundcd"))
    colour, back_colour = (result.get(key, "").lower() for key in ("flashcolor", "backgroundcolor"))
    rate_hz = number("stimulusfrequency")
    test = ["light-adapted" if background > 0 else "dark-adapted"]
    # A steady response is exported without a stretch before the stimulus.
    is_steady = rate_hz > FASTEST_FLASHES_HZ or bool(
        len(time_ms) and time_ms[0] >= 0 and time_ms[-1] * rate_hz > 950
    )
    lasts = strength > BRIGHTEST_FLASH and (is_steady or (background > 0 and rate_hz >= 1))
    if is_steady:
        test = ["sinusoidal"] if lasts else test
        test.append(f"flicker {rate_hz:.1f} Hz")
    elif lasts:
        test.append("long flash")
    if lasts:
        test.append(f"{strength:.0f} cd/m²")
    if (colour, back_colour) == ("red", "blue") and background > 0:
        test.append("PhNR")
    elif colour in COLOURS:
        test.append(colour)
    back_colour = back_colour if back_colour in ("white", *COLOURS) else ""
    labels = {
        "subject": text_of(result["patientid"]),
        "test": " ".join(test),
        "eye": result["testedeye"],
        "flash": np.nan if lasts else log_flash(strength),
    }
    return Trace(
        time_ms,
        values,
        labels,
        part,
        named_by="field",
        tested=result.get("testingdate", ""),
        born=result.get("patientbirthdate", ""),
        background=f"on {background:.0f} cd/m² {back_colour}".strip() if background > 0 else "",
        cursors={name: sign * number_in(result.get(key)) for key, (name, sign) in STORED.items()},
        note=IN_TROLANDS * in_trolands,
    )
