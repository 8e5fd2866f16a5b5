"""LKC RETeval exports, from the RFF Extractor: a pair of columns for each result."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg.io.cells import key_of, number_in
from bayes_erg.io.labels import age_years, clean_traces
from bayes_erg.io.sheets import Sheet
from bayes_erg.io.units import Units
from bayes_erg.waveforms import Waveforms

PUPIL_MM2 = np.pi * 3**2
NOTE = "RETeval flashes given in Td·s were converted to log cd·s/m² for a 6 mm pupil."
CURSORS_MS = ("bwavetime", "phnratmintime", "waveformimplicittime")


def is_reteval(sheet: Sheet) -> bool:
    """Whether the first column holds this device's keys."""
    return {"patientid", "testedeye"} <= set(map(key_of, sheet.cells[1].head(60)))


def read_reteval(sheet: Sheet, units: Units) -> Waveforms:
    """The reported waveforms; the raw and pupil ones are left."""
    cells = sheet.cells
    keys = cells[1][cells[1].str.strip() != ""].map(key_of)
    if "reported_waveform" not in keys.to_numpy():
        raise sheet.error("it is truncated, or was exported without waveforms. Export it again.")
    top = keys.index[keys == "reported_waveform"][0]
    bottom = min(keys.index[keys.index > top], default=cells.index[-1] + 1)
    body = replace(sheet, cells=cells.loc[top + 1 : bottom - 1])
    settings = {key: _values(key, cells.loc[row, 3:]) for row, key in keys.loc[: top - 1].items()}

    rows, times, amplitudes = [], [], []
    for column in range(3, cells.shape[1], 2):
        time_ms, values = body.numbers(column), body.numbers(column + 1)
        if np.isnan(time_ms).all():
            continue
        result = {key: row.get(column, "") for key, row in settings.items()}
        present = np.isfinite(time_ms)
        times.append(time_ms[present] * units.to_ms(cells.loc[top, column], sheet))
        amplitudes.append(values[present] * units.to_uv(cells.loc[top, column + 1], sheet))
        if any(number_in(result.get(key)) > times[-1][-1] for key in CURSORS_MS):
            raise sheet.error(
                "it is truncated: a waveform stops before its cursors. Export it again."
            )
        rows.append(_describe(result, sheet))
    if not rows:
        raise sheet.error("it is truncated, or holds no waveform. Export it again.", top)
    table = pd.DataFrame(rows)
    traces = clean_traces(
        replace(
            sheet, cells=table.drop(columns=["tested", "background"]).set_axis([top] * len(rows))
        )
    )
    in_trolands = any(settings.get("flash_td_s_or_td", pd.Series()))
    traces = traces.join(table[["tested", "background"]])
    return Waveforms(traces, tuple(times), tuple(amplitudes), (NOTE,) if in_trolands else ())


def _values(key: str, cells: pd.Series) -> pd.Series:
    """A metadata row by column. A flash's description has bare quotes, and can spill rightwards."""
    cells = cells.str.strip()
    spilled = 0
    if key.startswith("flash_") and "color" not in key:
        spilled = int(((cells != "") & cells.map(number_in).isna()).cummin().sum())
    return cells.shift(-spilled, fill_value="")


def _describe(result: dict[str, str], sheet: Sheet) -> dict[str, object]:
    def number(prefix: str) -> float:
        return next((number_in(v) for key, v in result.items() if key.startswith(prefix)), np.nan)

    flash = number("flash_cd") if number("flash_cd") > 0 else number("flash_td") / PUPIL_MM2
    background = np.fmax(number("background_td") / PUPIL_MM2, number("background_cd"))
    colour, back_colour = (result.get(key, "").lower() for key in ("flashcolor", "backgroundcolor"))
    frequency = number("stimulus_frequency")
    test = ["light-adapted" if background > 0 else "dark-adapted"]
    if frequency > 8:
        test.append(f"flicker {frequency:.1f} Hz")
    if (colour, back_colour) == ("red", "blue") and background > 0:
        test.append("PhNR")
    elif colour not in ("white", ""):
        test.append(colour)
    if not result["patientid"]:
        raise sheet.error("a result has no PatientID. Enter one in the file.")
    return {
        "subject": result["patientid"],
        "test": " ".join(test),
        "eye": result["testedeye"],
        "flash": round(np.log10(flash), 2) if flash > 0 else np.nan,
        "age_years": age_years(result.get("patientbirthdate", ""), result.get("testingdate", "")),
        "tested": result.get("testingdate", ""),
        "background": f"on {background:.0f} cd/m² {back_colour}".strip() if background > 0 else "",
    }
