"""Breathing rates on BIDMC's real pulse records, against their annotated breaths.

Usage: python -m benchmarks.pulse. The method was settled on every other record.
"""

import numpy as np
import pandas as pd

from bayes_erg import pulse_rates
from benchmarks.common import SHARED

RATE_HZ = 125
FOLDER = SHARED / "data/ppg_bidmc"


def pieces(record, seconds):
    """For each piece of a record: our rates, and their errors."""
    samples = pd.read_csv(FOLDER / f"{record}_signals.csv")["PLETH"].to_numpy()
    breaths = pd.read_csv(FOLDER / f"{record}_breaths.csv").to_numpy(float).T / RATE_HZ
    monitor = pd.read_csv(FOLDER / f"{record}_numerics.csv")["HR"]
    for start in range(0, 480, seconds):
        own = [np.diff(times[(times >= start) & (times < start + seconds)]) for times in breaths]
        found = pulse_rates(samples[start * RATE_HZ : (start + seconds) * RATE_HZ], RATE_HZ).summary
        # A blank counts as a rate of 0.
        yield found | {
            "error": abs((found["breathing_rate_per_min"] or 0) - 60 / np.concatenate(own).mean()),
            "heart error": abs(
                (found["heart_rate_per_min"] or 0) - monitor[start : start + seconds].median()
            ),
        }


def halves():
    records = sorted(path.name[:2] for path in FOLDER.glob("*_signals.csv"))
    return {"settling": records[::2], "held out": records[1::2]}


def scores(records, seconds):
    table = pd.DataFrame([row for record in records for row in pieces(record, seconds)])
    reliable = table[table["breathing_reliable"]]
    return {
        "pieces": len(table),
        "mean error": table["error"].mean(),
        "reliable": len(reliable),
        "of those, off by over 5": (reliable["error"] > 5).sum(),
        "heart error": table["heart error"].mean(),
    }


if __name__ == "__main__":
    rows = {(name, s): scores(own, s) for name, own in halves().items() for s in (60, 480)}
    print(pd.DataFrame(rows).T.round(2).to_string())
