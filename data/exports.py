"""Write the simulated folders of exports that the two walk-throughs use."""

from pathlib import Path

import numpy as np
import pandas as pd

from bayes_erg import Cohort, simulate_study

HERE = Path(__file__).parent
TIME_MS = np.arange(-20, 101)
KEPT_BY_TREATED = {"Week 0": 1.0, "Week 2": 0.85, "Week 4": 0.6}


def write_export(path, study, rows, gain=1.0, delay_ms=0.0):
    """One session: a column a trace, under rows that give its eye and flash."""
    curves = [
        gain * np.interp(TIME_MS - delay_ms, study.time_ms[k], study.amplitude_uv[k])
        for k in rows.index
    ]
    heading = [["eye", *rows["eye"]], ["flash", *rows["flash"]], ["Time (ms)", *["µV"] * len(rows)]]
    body = zip(TIME_MS, *np.round(curves, 2), strict=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame([*heading, *body]).to_csv(path, header=False, index=False)


def write_subjects(path, study, columns):
    study.traces.drop_duplicates("subject")[["subject", *columns]].to_csv(path, index=False)


animals = simulate_study({"Vehicle": Cohort(6), "Treated": Cohort(6)}, repeats=3, seed=1)
for (subject, group, repeat), rows in animals.traces.groupby(["subject", "group", "repeat"]):
    week, kept = list(KEPT_BY_TREATED.items())[int(repeat) - 1]
    path = HERE / "animals/exports" / week / f"{subject}.csv"
    write_export(path, animals, rows, kept if group == "Treated" else 1)
write_subjects(HERE / "animals/subjects.csv", animals, ["group", "sex"])

cohorts = {"Healthy": Cohort(40), "Patient": Cohort(6)}
people = simulate_study(cohorts, flashes=(0.48,), seed=2)
faults = {"S041": {"gain": 0.3}, "S042": {"delay_ms": 5}}
for subject, rows in people.traces.groupby("subject"):
    write_export(HERE / f"clinic/exports/{subject}.csv", people, rows, **faults.get(subject, {}))
write_subjects(HERE / "clinic/subjects.csv", people, ["group", "age_years", "sex"])
