"""Who `assess` flags. Nobody is assessed against a reference that holds them.

Usage: python -m benchmarks.reference [healthy|diseases|flash|speed]. Each takes up to 5 minutes.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_erg import Cohort, assess, fit_reference, simulate_study
from bayes_erg.core.jobs import Job
from benchmarks.common import rate, timed
from benchmarks.splits import perg_ioba

FAULTS = ("healthy", "5 ms later", "30% of the size", "electronegative")


def references(size, count, seed):
    """References of PERG-IOBA's normal people, each with everyone else."""
    everyone = perg_ioba()
    normal = everyone.traces.query("group == 'Normal'")["subject"].unique()
    for rng in np.random.default_rng([seed, size]).spawn(count):
        inside = everyone.traces["subject"].isin(rng.choice(sorted(normal), size, replace=False))
        yield fit_reference(everyone.select(inside)), everyone.select(~inside)


def share(table):
    """With the error of a sample of so many people, since the same ones come again and again."""
    return rate(table.dropna(subset="outside").groupby("subject")["outside"].mean().astype(float))


def healthy(count=60):
    ages = perg_ioba().traces.query("group == 'Normal'").groupby("subject")["age_years"].first()
    thirds = pd.qcut(ages, 3, ["young", "middle", "old"])
    taken = {
        "two eyes": {},
        "one eye": {"eye": "left"},
        "one trace": {"eye": "right", "repeat": "1"},
    }
    for size in (40, 80):
        found, measures = {name: [] for name in taken}, []
        for reference, others in references(size, count, 17):
            for name, only in taken.items():
                result = assess(reference, others, ["Normal"], only=only)
                found[name].append(result.subjects)
                measures += [result.centiles] * (name == "two eyes")
        for name, tables in found.items():
            table = pd.concat(tables, ignore_index=True)
            by_age = table.groupby(table["subject"].map(thirds), observed=True)
            each = "; ".join(f"{third} {share(own)}" for third, own in by_age)
            blank = table["outside"].isna().mean()
            print(f"{size}, {name}: {share(table)}; {each}; no verdict {blank:.1%}", flush=True)
        table = pd.concat(measures, ignore_index=True).dropna(subset="centile")
        table["outside"] = ~table["centile"].between(2.5, 97.5)
        print("  outside a range:", {name: share(own) for name, own in table.groupby("quantity")})


def diseases(count=30):
    for size in (40, 80, 99):
        table = pd.concat(assess(*pair).subjects for pair in references(size, count, 18))
        for name, own in table.query("group != 'Normal'").groupby("group"):
            if own["subject"].nunique() >= 10:
                print(f"{size}: {name} ({own['subject'].nunique()}) {share(own)}", flush=True)


def with_fault(study, fault):
    def changed(time_ms, values):
        b_wave = np.exp(-(((time_ms - 29) / 8) ** 4))
        return {
            "healthy": values,
            "5 ms later": np.interp(time_ms - 5, time_ms, values),
            "30% of the size": 0.3 * values,
            "electronegative": values - b_wave * 0.85 * (values + 9).clip(0),
        }[fault]

    return replace(study, amplitude_uv=tuple(map(changed, study.time_ms, study.amplitude_uv)))


def flash(count=20):
    for size, options in ((40, {}), (80, {}), (80, {"eyes": ("right",), "flashes": (1.2,)})):
        rows = []
        for k in range(count):
            reference = fit_reference(simulate_study({"A": Cohort(size)}, seed=1700 + k, **options))
            new = simulate_study({"A": Cohort(50)}, seed=1800 + k, **options)
            rows.append(
                {
                    f: assess(reference, with_fault(new, f)).subjects["outside"].mean()
                    for f in FAULTS
                }
            )
        each = (f"{name} {rate(values)}" for name, values in pd.DataFrame(rows).items())
        print(size, options, "; ".join(each), flush=True)


def speed():
    reference = fit_reference(simulate_study({"A": Cohort(100)}, seed=1))
    for count in (1000, 10_000):
        new = simulate_study({"A": Cohort(count)}, seed=2)
        print(f"{count} people, two eyes and two flashes: {timed(assess, reference, new)[1]:.1f} s")


if __name__ == "__main__":
    with Job(cores=1):
        for part in sys.argv[1:] or ("healthy", "diseases", "flash", "speed"):
            globals()[part]()
