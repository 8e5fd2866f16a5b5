"""Random two-group studies with a known true difference, from real and from simulated ERGs."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bayes_erg import Cohort, read_waveforms, simulate_study
from benchmarks.common import SHARED

SHARP_SD_MS = 5 / 2.355  # 5 ms wide at half height
DIAGNOSES = {"perg": "Normal", "rp": "Retinitis pigmentosa"}
EFFECTS = {
    ("perg", "broad"): (95, 15),
    ("perg", "sharp"): (50, SHARP_SD_MS),
    ("flash", "broad"): (95, 15),
    ("flash", "sharp"): (30, SHARP_SD_MS),
}


@dataclass(frozen=True)
class Scenario:
    """How to make a study.

    `spread` multiplies the first group's deviations from the mean. `smoothing_ms` lengthens the
    correlation of the second group's, and keeps their size.
    """

    sizes: tuple[int, int] = (25, 38)
    all_traces: bool = False
    spread: float = 1.0
    confounded: bool = False
    covariates: tuple[str, ...] = ()
    effect: str | None = None
    blinks: float = 0.0
    smoothing_ms: float = 0.0
    splits: int = 400


@cache
def perg_ioba():
    return read_waveforms(SHARED / "data/perg_ioba/csv")


@cache
def population(source):
    """A diagnosis of PERG-IOBA, or 3,000 simulated children; a trace of each; its mean."""
    if source != "flash":
        people = perg_ioba().where({"group": DIAGNOSES.get(source, source)})
    else:
        people = simulate_study({"all": Cohort(3000)}, flashes=(1.2,), repeats=2, seed=2027)
    first = people.select((people.traces["eye"] == "right") & (people.traces["repeat"] == "1"))
    axis = first.time_ms[0]
    pairs = zip(first.time_ms, first.amplitude_uv, strict=True)
    return people, first, (axis, np.mean([np.interp(axis, *pair) for pair in pairs], axis=0))


def bump(source, effect, time_ms):
    """An effect of height 1."""
    centre, sd = EFFECTS[source, effect]
    return np.exp(-0.5 * ((time_ms - centre) / sd) ** 2)


def split(source, scenario, height_uv, rng):
    """Groups A and B of different people. B has the effect, if there is one."""
    people, first, mean = population(source)
    age = first.traces.set_index("subject")["age_years"]
    age = ((age - age.mean()) / age.std()).sample(sum(scenario.sizes), random_state=rng)
    if scenario.confounded:
        age = age.iloc[np.argsort(age.to_numpy() + rng.normal(0, 1.2, len(age)))]
    groups = dict(zip(age.index, np.repeat(["A", "B"], scenario.sizes).tolist(), strict=True))
    pool = people if scenario.all_traces else first
    study = pool.select(pool.traces["subject"].isin(age.index))
    traces = study.traces.assign(group=study.traces["subject"].map(groups))

    amplitudes = []
    for trace, time_ms, values in zip(
        traces.itertuples(), study.time_ms, study.amplitude_uv, strict=True
    ):
        if trace.group == "A":
            values = values + (scenario.spread - 1) * (values - np.interp(time_ms, *mean))
        elif scenario.effect:
            values = values + height_uv * bump(source, scenario.effect, time_ms)
        if scenario.smoothing_ms and trace.group == "B":
            usual, width = (
                np.interp(time_ms, *mean),
                scenario.smoothing_ms / np.diff(time_ms).mean(),
            )
            smooth = gaussian_filter1d(values - usual, width)
            values = usual + smooth * np.linalg.norm(values - usual) / np.linalg.norm(smooth)
        if scenario.confounded:
            values = values + 0.3 * np.abs(mean[1]).max() * age[trace.subject] * bump(
                source, "broad", time_ms
            )
        if rng.random() < scenario.blinks:
            values = values + rng.normal(0, 25) * np.clip(
                (time_ms - rng.uniform(-10, 20)) / 60, 0, 1
            )
        amplitudes.append(values)
    return replace(study, traces=traces, amplitude_uv=tuple(amplitudes))
