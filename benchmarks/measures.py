"""`measure` on real traces and on noise. To score another version, put it first on the path.

The method was settled on rabbits R1, R3 and R5, and on PERG-IOBA's even-numbered records.
"""

import sys
from pathlib import Path
from tempfile import gettempdir

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from bayes_erg import Cohort, Waveforms, measure, read_waveforms, simulate_study
from benchmarks.common import SHARED, rate, timed
from tests.noises import PROTOCOL_TIMES, noises

SETTLED_ON, HELD_OUT = ["R1", "R3", "R5"], ["R2", "R4", "R6"]
REPEATED = ["p50_uv", "p50_ms", "n95_uv", "n95_ms"]
VISITS = ["Baseline", "Day 8", "Day 15"]


def rabbits():
    """The dark-adapted ERGs of three visits, read by folder so that any version can."""
    tables = []
    for visit in VISITS:
        files = sorted((SHARED / "data/rabbit_study/exports").glob(f"{visit} */* DA.esp6"))
        table = read_waveforms(files).to_frame().assign(visit=visit)
        tables.append(table.query("test == 'dark-adapted' and channel == 'ERG'"))
    return read_waveforms(pd.concat(tables))


def presence(study):
    table = measure(study).assign(found=lambda t: t.response == "present")
    lost, bright = table.visit != "Baseline", (table.visit == "Baseline") & (table.flash >= -1)
    print(f"  present on Days 8 and 15: {rate(table.found[lost])} of {lost.sum()}")
    print(f"  present at baseline from 0.1 cd·s/m²: {rate(table.found[bright])} of {bright.sum()}")


def planted(study, delays_ms, rng):
    """Each eye's baseline series, scaled and delayed, added to other sessions' noise."""
    traces, time_ms = study.traces, study.time_ms[0]
    curves = np.array(study.amplitude_uv)
    eyes = [rows for _, rows in traces[traces.flash >= -1].groupby(["visit", "subject", "eye"])]
    rows, values, truths, floors = [], [], [], []
    for signal in (eye for eye in eyes if eye.visit.iloc[0] == "Baseline"):
        clean = gaussian_filter1d(curves[signal.index], 2, axis=1)
        clean -= clean[:, (time_ms > -5) & (time_ms < 3)].mean(axis=1, keepdims=True)
        clean *= expit(time_ms) * expit((160 - time_ms) / 20)
        for noise in (eye for eye in eyes if eye.visit.iloc[0] != "Baseline"):
            scale, delay = rng.choice([0.5, 0.75, 1, 1.5]), rng.choice(delays_ms)
            for flash, curve, background in zip(
                signal.flash, clean, curves[noise.index], strict=True
            ):
                curve = scale * np.interp(time_ms - delay, time_ms, curve)
                b = curve.argmax()
                a = curve[:b].argmin()
                seen = curve[a] < -0.1 * curve[b]
                truths.append(
                    [
                        -curve[a] if seen else np.nan,
                        time_ms[a] if seen else np.nan,
                        curve[b] - curve[a],
                        time_ms[b],
                    ]
                )
                rows.append(
                    {
                        "subject": f"S{len(rows) // len(clean)}",
                        "test": "dark-adapted",
                        "flash": flash,
                    }
                )
                values.append(curve + background)
                drift = gaussian_filter1d(background, 4)
                floors.append(
                    [
                        drift[a] - drift[(time_ms >= -20) & (time_ms <= 0)].mean(),
                        drift[b] - drift[a],
                    ]
                )
    columns = ["a_wave_uv", "a_wave_ms", "b_wave_uv", "b_wave_ms"]
    truth = pd.DataFrame(truths, columns=columns)
    found = measure(Waveforms(pd.DataFrame(rows), (time_ms,) * len(rows), tuple(values)))[columns]
    print("  cursors at the true times would err by", np.abs(floors).mean(axis=0).round(1), "µV")
    errors = (found - truth).abs()
    for name in columns:
        own = errors[name][truth[name].notna()]
        # A wave that is missed has the error of all its amplitude.
        counted = own.fillna(truth[name]) if name.endswith("uv") else own
        print(
            f"  {name}: error median {own.median():.1f}, mean {own.mean():.1f}; missed "
            f"{own.isna().mean():.0%} of {len(own)}; mean with those {counted.mean():.1f}"
        )


def repeats(parity):
    study = read_waveforms(SHARED / "data/perg_ioba")
    table = measure(study.select(study.traces.subject.astype(int) % 2 == parity))
    for group in ("Normal", "Retinitis pigmentosa"):
        print(f"  {group}: present {rate(table.response[table.group == group] == 'present')}")
    # Versions measure different traces, so each is scored on those that the last run also measured.
    saved = Path(gettempdir(), f"bayes-erg-repeats-{parity}.csv")
    theirs = pd.read_csv(saved)[REPEATED] if saved.exists() else table[REPEATED]
    table.to_csv(saved)
    table[REPEATED] = table[REPEATED].where(theirs.notna())
    for who, own in (("all", table), ("Normal", table[table.group == "Normal"])):
        first, second = (own[own["repeat"] == k].set_index(["subject", "eye"]) for k in "12")
        for name in REPEATED:
            gap = (first[name] - second[name]).abs().dropna()
            print(
                f"  {who}, {name}: repeats differ by {gap.mean():.2f} (median "
                f"{gap.median():.2f}), {len(gap)} pairs"
            )


def noise(rng, count=400):
    for test, time_ms in PROTOCOL_TIMES.items():
        rates = {}
        for kind, curves in noises(time_ms, count, rng).items():
            # Four flashes of each eye, so that traces can also mislead each other.
            labels = {
                "subject": (np.arange(count) // 4).astype(str),
                "flash": np.arange(count) % 4.0,
            }
            waveforms = Waveforms(
                pd.DataFrame(labels).assign(test=test), (time_ms,) * count, tuple(curves)
            )
            rates[kind] = measure(waveforms).response == "present"
        worst = max(rates, key=lambda kind: rates[kind].mean())
        print(
            f"  {test}: {rate(np.concatenate(list(rates.values())))}; worst, {worst}, "
            f"{rate(rates[worst])}"
        )


def speed():
    study = simulate_study({"A": Cohort(2500)}, seed=8)
    print(f"10,000 traces: {timed(measure, study)[1]:.2f} s, then {timed(measure, study)[1]:.2f} s")


if __name__ == "__main__":
    study = rabbits()
    for parity, animals in enumerate(
        [SETTLED_ON] if "settling" in sys.argv else [SETTLED_ON, HELD_OUT]
    ):
        print(f"Rabbits {', '.join(animals)}; {('even', 'odd')[parity]} PERG-IOBA records")
        own = study.select(study.traces.subject.isin(animals))
        presence(own)
        for delays_ms in ([0, 3, 6, 10], [15, 20, 25, 30]):
            print(f" planted with delays of {delays_ms} ms")
            planted(own, delays_ms, np.random.default_rng(parity))
        repeats(parity)
    print("Simulated noise, called present")
    noise(np.random.default_rng(0 if "settling" in sys.argv else 13))
    speed()
