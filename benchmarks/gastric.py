"""Gastric rhythm and state. Usage: python -m benchmarks.gastric [PART...]

`chain` writes a file of 5 GB. `states` and `published` take about 10 minutes each.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.signal import butter, lfilter, sosfiltfilt

from bayes_erg import classify_states, gastric_rhythm, read_recording, simulate_trial
from bayes_erg.gastric.state import validation
from bayes_erg.gastric.state.windows import SPECIES, gastric_signals
from bayes_erg.signal.filters import zero_phase
from benchmarks.commands import run_command
from benchmarks.common import rate, timed

RECORDS, RUNS = 200, 60


def coloured(exponent, count, rng):
    """Noise with power-law spectrum, cut from a longer record so that its ends do not meet."""
    hz = np.fft.rfftfreq(4 * count)
    return np.fft.irfft(
        np.fft.rfft(rng.standard_normal(4 * count)) * np.r_[0, hz[1:] ** (-exponent / 2)]
    )[:count]


def jittered(rng, count=2400, rate_hz=2):
    """A 3 cpm rhythm whose cycles vary by 10%, with a peak of five times a 1/f² background."""
    ends = rng.normal(20, 2, 100).cumsum() - rng.uniform(20, 40)
    phase = 2 * np.pi * np.interp(np.arange(count) / rate_hz, ends, np.arange(100))
    # Phase that diffuses at D rad²/s gives a unit sine a one-sided peak density of 2 / D.
    peak, background = 2 / ((2 * np.pi * 0.1) ** 2 / 20), 2 / rate_hz * (0.05 / rate_hz) ** -2
    return np.sqrt(5 * background / peak) * np.sin(phase) + coloured(2, count, rng)


def rhythm():
    def found(make, rate_hz=2, species="human", test="calibrated"):
        streams = np.random.default_rng(11).spawn(RECORDS)
        results = (
            gastric_rhythm(make(rng), rate_hz, species=species, test=test, seed=k)
            for k, rng in enumerate(streams)
        )
        return rate([result.summary["rhythm_found"] for result in results])

    print("the jittered rhythm:", found(jittered), flush=True)
    for exponent in (0, 1, 2):

        def noise(rng, exponent=exponent):
            return coloured(exponent, 2400, rng)

        human, ferret, paper = (
            found(noise),
            found(noise, species="ferret"),
            found(noise, 2, "ferret", "published"),
        )
        print(
            f"exponent {exponent}: human {human}, ferret {ferret}, the paper's test {paper}",
            flush=True,
        )
    print(
        "four channels of exponent 2:",
        found(lambda rng: np.array([coloured(2, 2400, rng) for _ in range(4)]).T),
    )


def null_features(kind, rng):
    steps = rng.standard_normal((100 + 37, 4, 7))
    memory = {"independent": 0, "drifting": 0.9, "random walk": 1}[kind]
    return lfilter([1], [1, -memory], steps, axis=0)[100:], np.repeat([0, 1, 2], (7, 15, 15))


def claims(values, labels, rng):
    """The default's verdict, stopping once it can only be no."""
    score, beaten = validation.nested(lambda *_: values, labels).score, 0
    for false in validation.moved_boundaries(labels, 99, rng) if score >= 0.75 else ():
        if (
            beaten := beaten + (validation.nested(lambda *_: values, false).score >= score - 1e-9)
        ) > 4:
            break
    return score, score >= 0.75 and beaten <= 4


def states():
    for kind in ("independent", "drifting", "random walk"):
        runs = np.array(
            [
                claims(*null_features(kind, rng), rng)
                for rng in np.random.default_rng(12).spawn(RECORDS)
            ]
        )
        print(
            f"{kind}: accuracy {rate(runs[:, 0])}, detection claimed {rate(runs[:, 1])}", flush=True
        )
    for name, options in {
        "1 cpm steps": {},
        "a drifting stomach": {"frequencies_cpm": [9.5] * 3, "drift_cpm": 0.7},
    }.items():
        results = [
            classify_states(
                *simulate_trial(**options, contacts=1, rate_hz=10, seed=seed),
                10,
                seed=seed,
                cores=1,
                progress=False,
            ).summary
            for seed in range(RUNS)
        ]
        accuracy, detected = (
            [r[key] for r in results] for key in ("balanced_accuracy", "state_detected")
        )
        print(f"{name}: accuracy {rate(accuracy)}, detected {rate(detected)}", flush=True)


def published():
    for kind in ("independent", "drifting"):
        rows = []
        for seed, rng in enumerate(np.random.default_rng(12).spawn(RUNS // 2)):
            values, labels = null_features(kind, rng)
            tested, choices, _ = validation.published(
                lambda *_, values=values: values, labels, seed
            )
            rows.append((choices[0].score, tested.score, tested.score >= 0.75))
        best, held_out, high = map(rate, np.transpose(rows))
        print(
            f"{kind}: best validation accuracy {best}, held out {held_out}, 75% or more in {high}",
            flush=True,
        )


def chain():
    rng, rate_hz = np.random.default_rng(13), 30_000
    slow, events = simulate_trial(minutes=(10, 25, 25), paddles=6, rate_hz=10, seed=13)
    hum = 300 * np.sin(2 * np.pi * 60 * np.arange(60 * rate_hz) / rate_hz)[:, None]
    fast = (hum + rng.normal(0, 300, (len(hum), 24))).astype(np.int16)
    with TemporaryDirectory() as name:
        folder = Path(name)
        hour = np.lib.format.open_memmap(folder / "hour.npy", "w+", np.int16, (3600 * rate_hz, 24))
        for minute, piece in enumerate(
            (500 * slow.to_numpy()).astype(np.int16).reshape(60, -1, 24)
        ):
            hour[minute * len(fast) :][: len(fast)] = piece.repeat(rate_hz // 10, axis=0) + fast
        part = np.array(hour[: 5 * len(fast), :8])
        del hour
        ours, seconds = timed(gastric_signals, read_recording(part, rate_hz), SPECIES["ferret"])
        sections = butter(4, 2.5, fs=rate_hz, output="sos")
        plain, theirs = timed(
            lambda: np.array([sosfiltfilt(sections, c)[:: rate_hz // 10] for c in part.T]).T
        )
        a, b = (zero_phase(v, 10, (0.1, 0.25), "bandpass")[300:-300] for v in (ours.values, plain))
        print(f"{theirs / seconds:.0f} times as fast, and within {np.std(a - b) / np.std(b):.3%}")
        events.to_csv(folder / "events.csv", index=False)
        options = [
            folder / "hour.npy",
            "--rate",
            "30000",
            "--contacts",
            "4",
            "--events",
            folder / "events.csv",
        ]
        run_command("an hour's whole search", ["states", *options], folder)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("rhythm", "states", "published", "chain"):
        globals()[part]()
