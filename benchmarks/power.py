"""Power beside peers that get our smoothed and screened curves, on planted effects and on diseases.

Usage: python -m benchmarks.power planted|refund|blinks|diseases. Each takes up to 20 minutes.
`refund` needs an Rscript on the path that has that package.
"""

import sys
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from bayes_erg.core.jobs import Job
from bayes_erg.erg.design.cells import Cells
from bayes_erg.erg.design.contrasts import implied_contrasts
from bayes_erg.erg.prepare.grids import make_blocks
from bayes_erg.erg.prepare.screen import find_artefacts
from bayes_erg.erg.procedures.aspects import findings_table
from bayes_erg.erg.procedures.findings import Flips, verdicts
from bayes_erg.erg.settings import Settings
from benchmarks.calibration import print_rates
from benchmarks.peer_tests import cluster, refund, spm
from benchmarks.splits import perg_ioba, population

EFFECTS = ("size", "delay", "broad", "sharp", "one wave", "oscillations", "early")
ALL, HALF, DRAWS = (38, 22), (19, 11), 200
WINDOWS_MS = {"flash": (-20, 100)}  # a PERG starts at exactly 0, so its first times are dropped
DISEASES = ("Retinitis pigmentosa", "Macular dystrophy", "Stargardt", "optic atrophy")


@cache
def curves_of(source, all_traces=False):
    """Times, and a curve for each subject: one trace, or the mean of all its eyes and repeats."""
    settings = Settings(window_ms=WINDOWS_MS.get(source, (3, 149)))
    (block,) = make_blocks(population(source)[0 if all_traces else 1], settings)
    return block.time_ms, pd.DataFrame(block.curves).groupby(
        block.traces["subject"]
    ).mean().to_numpy()


def planted(source, effect, height, curves):
    time_ms, everyone = curves_of(source)
    flash, top = source == "flash", np.abs(everyone.mean(axis=0)).max()
    peak_ms = 30 if flash else 52

    def bell(centre, sd):
        return np.exp(-(((time_ms - centre) / sd) ** 2) / 2)

    match effect:
        case "size":
            return curves * (1 - height)
        case "delay":
            return CubicSpline(time_ms, curves, axis=1)((time_ms - 8 * height).clip(time_ms[0]))
        case "one wave":
            return curves * (1 - height * bell(peak_ms, peak_ms / 6))
        case "oscillations" if flash:
            ripple = curves - gaussian_filter1d(curves, 2 / (time_ms[1] - time_ms[0]))
            return curves - 2 * height * ripple * bell(22, 10)
    shapes = {
        "broad": bell(80 if flash else 95, 15),
        "sharp": bell(peak_ms, 2.1),
        "oscillations": np.sin(0.8 * time_ms) * bell(30, 8) / 2,
        "early": bell(9, 2.5),
    }
    return curves + top * height * shapes[effect]


def drawn(source, sizes, rng, all_traces=False):
    everyone = curves_of(source, all_traces)[1]
    return np.split(everyone[rng.choice(len(everyone), sum(sizes), replace=False)], [sizes[0]])


def screened(first, second):
    spoilt = find_artefacts(
        np.vstack([first, second]), np.repeat([0, 1], [len(first), len(second)])
    )
    return first[~spoilt[: len(first)]], second[~spoilt[len(first) :]]


def ours(time_ms, first, second, rng):
    """The steps of `compare` that follow the screen."""
    curves = np.vstack([first, second])
    rows = pd.DataFrame(
        {"group": np.repeat(["A", "B"], [len(first), len(second)]), "visit": "", "level": 0}
    )
    rows["subject"] = rows.index
    cells = Cells({}, "main", 0, time_ms, rows, curves, pd.DataFrame(), curves[:, :0], {})
    contrasts, flips = list(implied_contrasts(cells, "AB", ())), Flips.of(rows.index, 0.05, rng)
    return contrasts, verdicts(contrasts, flips), flips


def finds(time_ms, first, second, rng):
    return min(ours(time_ms, first, second, rng)[1].values()) <= 0.05


@cache
def half_power_height(source, effect):
    """The effect that spm1d finds half the time, sought on draws of its own."""
    rng, heights = np.random.default_rng(100), [0.2]
    for step in range(240):
        first, second = drawn(source, ALL, rng)
        found = spm(*screened(first, planted(source, effect, heights[-1], second)), rng, 200)
        heights.append(heights[-1] * np.exp((0.5 - found) * max(0.06, 3 / (step + 4))))
    return float(np.median(heights[60:]))


def one_draw(source, effect, rng, with_cluster):
    time_ms, height, row = curves_of(source)[0], half_power_height(source, effect), {}
    for name, sizes in (("half", HALF), ("all", ALL)):
        first, second = drawn(source, sizes, rng)
        first, second = screened(first, planted(source, effect, height, second))
        contrasts, p_values, flips = ours(time_ms, first, second, rng)
        row[f"ours, {name}"] = min(p_values.values()) <= 0.05
    row["spm1d"] = spm(first, second, rng)
    if with_cluster:
        row["MNE"] = cluster(first, second, rng)
    if effect in ("size", "delay"):
        table = findings_table(contrasts, p_values, flips, 0.05).set_index("aspect")
        truth = -100 * height if effect == "size" else 8 * height
        row["covers"] = table["lower"][effect] <= truth <= table["upper"][effect]
        row["another aspect claimed"] = table["found"].drop(["curve", effect]).any()
    return row


def run_planted():
    for source in ("flash", "perg"):
        every = []
        for number, effect in enumerate(EFFECTS):
            streams = np.random.default_rng([101, number]).spawn(DRAWS)
            rows = [one_draw(source, effect, rng, k < DRAWS / 2) for k, rng in enumerate(streams)]
            print_rates(f"{source} {effect} ({half_power_height(source, effect):.3f})", rows)
            every += rows
        print_rates(f"{source} mean", every)


def run_refund():
    """On PERGs alone, and on few studies, since its permutations take seconds."""
    for number, effect in enumerate((None, *EFFECTS)):
        studies = []
        for rng in np.random.default_rng([104, number]).spawn(12):
            first, second = drawn("perg", ALL, rng)
            if effect:
                second = planted("perg", effect, half_power_height("perg", effect), second)
            studies.append(screened(first, second))
        print_rates(f"perg {effect or 'no effect'}", refund(studies))


def run_blinks():
    """A tenth of the traces with a blink; and one bad trace, beside one subject fewer."""
    for source in ("flash", "perg"):
        time_ms, rows = curves_of(source)[0], []
        for rng in np.random.default_rng(102).spawn(DRAWS):
            first, second = drawn(source, ALL, rng)
            curves = np.vstack(
                [first, planted(source, "broad", half_power_height(source, "broad"), second)]
            )
            ramps = ((time_ms - rng.uniform(-10, 20, (len(curves), 1))) / 60).clip(0, 1)
            curves += (
                ramps * rng.normal(0, 25, (len(curves), 1)) * (rng.random((len(curves), 1)) < 0.1)
            )
            raw = np.split(curves, [ALL[0]])
            row = {
                "ours": finds(time_ms, *screened(*raw), rng),
                "spm1d": spm(*screened(*raw), rng),
                "spm1d, raw": spm(*raw, rng),
            }
            first, second = drawn(source, HALF, rng)
            second = planted(source, "one wave", half_power_height(source, "one wave"), second)
            faults = {
                "clean": second[0],
                "blink": second[0] + 50 * ramps[0],
                "spike": second[0] + 100 * (np.abs(time_ms - 45) < 1),
                "unit": second[0] * 1000,
            }
            for name, trace in faults.items():
                row[name] = finds(time_ms, *screened(first, np.vstack([trace, second[1:]])), rng)
            rows.append(row | {"one fewer": finds(time_ms, *screened(first, second[1:]), rng)})
        print_rates(source, rows)


def run_diseases():
    """Against as many normal people, drawn without replacement."""
    time_ms, names = curves_of("perg")[0], perg_ioba().traces["group"].unique()
    for all_traces, disease in product((True, False), DISEASES):
        name = max(
            (n for n in names if disease.lower() in n.lower()), key=lambda n: len(population(n)[1])
        )
        count = len(curves_of(name)[1])
        for size in (n for n in (6, 8, 10, 12, 14, 16, 20, 24, 30) if n <= count):
            rows = []
            for rng in np.random.default_rng([103, size]).spawn(DRAWS // 2):
                pair = screened(*(drawn(s, (size, 0), rng, all_traces)[0] for s in ("perg", name)))
                if min(map(len, pair)) >= 4:
                    rows.append({"ours": finds(time_ms, *pair, rng), "spm1d": spm(*pair, rng)})
            print_rates(f"{name} ({count} people, {all_traces=}), {size} a group", rows)
            if pd.DataFrame(rows).mean().min() >= 0.8:
                break


if __name__ == "__main__":
    with Job(cores=1):
        runs = (run_planted, run_refund, run_blinks, run_diseases)
        {run.__name__: run for run in runs}[f"run_{sys.argv[1]}"]()
