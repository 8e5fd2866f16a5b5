"""Simulated files in each layout that is read. Every writer takes a path and a `Waveforms`."""

from itertools import zip_longest

import numpy as np

from bayes_erg import Cohort, Waveforms, simulate_study


def small_study(subjects=("007", "NA"), step_ms=0.5, samples=120):
    """Traces whose values are known to three decimals, on one time axis."""
    cohorts = {"Control": Cohort(len(subjects))}
    study = simulate_study(cohorts, flashes=(1.2,), seed=0)
    time_ms = -10 + step_ms * np.arange(samples)
    pairs = zip(study.time_ms, study.amplitude_uv, strict=True)
    values = tuple(np.interp(time_ms, *pair).round(3) for pair in pairs)
    traces = study.traces[["eye", "flash"]].assign(subject=np.repeat(subjects, 2))
    return Waveforms(traces, (time_ms,) * len(values), values)


def grid_text(rows, separator=","):
    width = max(map(len, rows))
    return "".join(
        separator.join(map(str, [*row, *[""] * (width - len(row))])) + "\r\n" for row in rows
    )


def in_rows(columns):
    return list(map(list, zip_longest(*columns, fillvalue="")))


def reteval(path, study, tested="2024-03-01 09:30:00", hz=2, background=848):
    def row(key, values, description="What it is"):
        return [key, description, *(cell for value in values for cell in (value, "", value, ""))]

    n, traces = len(study), study.traces
    flash_text = '"Strength, where "Flash" is the peak, as a rule."'
    rows = [
        row("PatientID", traces["subject"]),
        row("PatientBirthdate", ["2012-11-23"] * n),
        row("TestingDate", [tested] * n),
        row("TestedEye", traces["eye"].str.title() + "Eye"),
        row("Flash (Td·s or Td)", (28.2 * 10 ** traces["flash"]).round(), flash_text),
        row("FlashColor", ["white"] * n),
        row("Background (Td)", [background] * n),
        row("Stimulus Frequency", [hz] * n),
        [],
        ["Reported Waveform", "As shown", *["ms", "uV"] * 2 * n],
    ]
    pairs = zip(study.time_ms, study.amplitude_uv, strict=True)
    rows += in_rows([[], [], *(column for pair in pairs for column in (*pair, [], []))])
    rows += [[], ["Pupil Waveform", "Width", *["ms", "mm"] * 2 * n]]
    rows += [["", "", 35 * k, 3.2] for k in range(20)]
    path.write_bytes(grid_text(rows).encode("cp1252"))


def espion(
    path,
    study,
    tested="3/1/2024 9:30:00 AM",
    born="11/23/2012",
    separator="\t",
    remark="",
    encoding="cp1252",
):
    """One subject's two eyes, in nV."""
    subject, samples = study.traces["subject"][0], len(study.time_ms[0])
    bounds = {
        "Header": (7, 8, 9),
        "Marker": (10, 14, 5),
        "Stimulus": (16, 18, 4),
        "Data": (20, 28, 3 + samples),
    }
    header = {
        "Protocol": f"Rabbit {remark}",
        "Steps": 9,
        "Study": "X1",
        "Animal #": "stale",
        "DOB": born,
        "Date performed": tested,
    }
    tables = [
        (
            "Contents",
            ["Table", "Left", "Top", "Right", "Bottom"],
            [
                [f"{name} Table", left, 4, right, bottom]
                for name, (left, right, bottom) in bounds.items()
            ],
        ),
        ("Header", ["Parameter", "Value"], list(header.items())),
        (
            "Marker",
            ["Name", "S", "C", "Eye", "Name"],
            [[f"{subject} X1", 1, 1, "RE", "a"], [f"{subject} X1", 1, 2, "LE", "a"]],
        ),
        (
            "Stimulus",
            ["Step", "Description", "cd.s/m²"],
            [[1, f"LA 15.85 cd.s/m2 + OP {remark}", 15.85]],
        ),
        (
            "Data",
            ["Step", "Column", "Chan", "Result", "Column", "Trials"],
            [[1, 26, 1, 1, 27, 0], [1, 27, 2, 1, 28, 0]],
        ),
    ]
    columns = []
    for name, headings, body in tables:
        for k, heading in enumerate(headings):
            columns.append(["" if k else f"{name} Table", heading, "", *(row[k] for row in body)])
        columns.append([])
    columns[-1] = ["", "Step 1", "Time (ms)", *study.time_ms[0]]
    columns += [
        ["", f"Chan {k + 1}", "Result (nV)", *(1e3 * study.amplitude_uv[k]).round()] for k in (0, 1)
    ]
    path.write_bytes(grid_text(in_rows(columns), separator).encode(encoding))


def hmserg(path, study):
    rows = zip(study.time_ms[0], study.amplitude_uv[0], strict=True)
    path.write_text("".join(f"{time:.1f},{value:9.3f}\n" for time, value in rows))


def retimax(path, study):
    rows = zip(study.time_ms[0], study.amplitude_uv[0], study.amplitude_uv[0], strict=True)
    top = [["Exam start: 01/03/2024 09:30:00"], ["RIGHT - OD"], ["Time(ms)", "GAV(uV)", "AV1(uV)"]]
    path.write_text(grid_text([*top, *rows], "\t").replace(".", ","))


def roland(path, study):
    rows = [
        ["", "Name", "First Name", "Date of Birth", "Sex", "ID"],
        ["Patient", "Example", "Made-up", "23-11-2012", "female", study.traces["subject"][0]],
        ["", "Date", "Time"],
        ["Examination", "01-03-2024", "09:30:00"],
        ["", "Channel", "Sample Freq [Hz]", "Curve Length [s]"],
        ["Derivation", "OD", 2000, 0.06],
        ["Sum Curves, Col: Group, Row: Curve Point [V]"],
        ["Point", "Sum"],
        *enumerate((study.amplitude_uv[0] / 1e6).round(9), 1),
    ]
    path.write_bytes(grid_text(rows, ";").encode("latin-1"))


def axon(path, study):
    """Written by pyabf, which needs longer sweeps than these to make a file that it can read."""
    from pyabf.abfWriter import writeABF1

    writeABF1(np.tile(study.amplitude_uv[0], (1, 20)) / 1e3, str(path), 2000, units="mV")


def clinic_rows(study):
    traces = zip(study.traces.itertuples(), study.amplitude_uv, strict=True)
    columns = [["", t.subject, "none", 9.5, "", t.eye, 40, "Signal (µV)", *y] for t, y in traces]
    columns[1][0], columns[2][4] = "green: healthy", "red: excluded"
    names = ["", "#", "Diagnosis", "Age", "", "Eye", "b-wave amplitude", "Time (ms)"]
    return in_rows([[*names, *study.time_ms[0]], *columns])


def long_rows(study):
    table = study.to_frame()
    return [list(table), *table.to_numpy().tolist()]


def wide_rows(study):
    names = study.traces["subject"] + "_" + study.traces["eye"].map({"right": "OD", "left": "OS"})
    columns = [
        [f"{name} (µV)", *values] for name, values in zip(names, study.amplitude_uv, strict=True)
    ]
    return in_rows([["Time (ms)", *study.time_ms[0]], *columns])


def labelled_wide_rows(study):
    traces = zip(study.traces.itertuples(), study.amplitude_uv, strict=True)
    columns = [[t.subject, t.eye, t.flash, "V", *(values / 1e6).round(9)] for t, values in traces]
    return in_rows([["Subject", "Eye", "Flash", "s", *(study.time_ms[0] / 1e3).round(6)], *columns])


def pair_rows(study):
    columns = []
    for trace, time_ms, values in zip(
        study.traces.itertuples(), study.time_ms, study.amplitude_uv, strict=True
    ):
        columns += [["", "", "ms", *time_ms], [trace.subject, trace.flash, "uV", *values]]
    return in_rows(columns)


def trace_rows(study):
    traces = zip(study.traces.itertuples(), study.amplitude_uv, strict=True)
    header = ["Subject", "Eye", *study.time_ms[0]]
    return [
        ["Amplitudes in µV at times in ms"],
        header,
        *([t.subject, t.eye, *values] for t, values in traces),
    ]


LAYOUTS = {
    "long": long_rows,
    "wide": wide_rows,
    "labelled": labelled_wide_rows,
    "pairs": pair_rows,
    "rows": trace_rows,
    "clinic": clinic_rows,
}
