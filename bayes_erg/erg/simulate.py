"""Simulated light-adapted flash ERGs, shaped after children's skin-electrode recordings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Waveforms

STEP_MS = 0.512
START_MS = -50.9
SAMPLES = 433  # covers the paper's -50.24 to 169.34 ms wherever a trace starts

# One row a wave: amplitude (µV at 1.2 log cd·s/m²), time (ms), width (ms).
WAVES = np.array(
    [
        [-9.5, 11.5, 3.6],  # a-wave
        [2.5, 16.5, 1.4],  # first shoulder
        [5.0, 23.0, 1.9],  # second shoulder
        [20.0, 30.0, 4.0],  # b-wave
        [2.0, 52.0, 4.5],  # i-wave
        [-2.0, 72.0, 12.0],  # photopic negative response
    ]
)
PLATEAU_UV = -6.5
SIMULATED = "These recordings are simulated."


def late_shift(time_ms: Array) -> Array:
    """A response 3 µV less negative from about 70 ms on: the kind that the paper reports."""
    return 3.0 * expit((time_ms - 70) / 6)


@dataclass(frozen=True)
class Cohort:
    """One group for `simulate_study`.

    Attributes
    ----------
    size : int
        How many subjects it has.
    male_share : float
        The share of them who are male.
    age_years : float
        Their mean age.
    effect : callable, optional
        Takes times in ms, and gives the µV to add to each of the group's traces. `bump` makes one.
    """

    size: int
    male_share: float = 0.5
    age_years: float = 11.0
    effect: Callable[[Array], Array] | None = None


PAPER_DESIGN = {
    "Control": Cohort(38, male_share=8 / 38, age_years=10.4),
    "ADHD": Cohort(25, male_share=16 / 25, age_years=11.9, effect=late_shift),
}


def simulate_study(
    cohorts: Mapping[str, Cohort] = PAPER_DESIGN,
    *,
    eyes: tuple[str, ...] = ("right", "left"),
    flashes: tuple[float, ...] = (0.6, 1.2),
    repeats: int = 1,
    seed: int | None = None,
) -> Waveforms:
    """Simulate a study of light-adapted flash ERGs.

    Each trace has its own time axis, drift and noise. A subject's eyes are correlated, and
    amplitude falls by 1.5% with each year of age. Sex has no effect.

    Parameters
    ----------
    cohorts : dict of str to Cohort
        Each group's name and make-up. By default the paper's design: 38 controls, and 25 children
        with ADHD whose responses are 3 µV less negative from about 70 ms on.
    eyes : tuple of str
        The eyes that each subject has recorded.
    flashes : tuple of float
        The flash strengths, in log cd·s/m².
    repeats : int
        How many traces each eye gives for each flash.
    seed : int, optional
        Makes the simulation repeatable.

    Returns
    -------
    Waveforms
        The traces, labelled with subject, group, eye, flash, repeat, age and sex.

    Examples
    --------
    >>> import bayes_erg
    >>> groups = {"Control": bayes_erg.Cohort(10), "Treated": bayes_erg.Cohort(8)}
    >>> bayes_erg.simulate_study(groups, flashes=(1.2,), seed=1)
    <Waveforms: 36 traces from 18 subjects>
    """
    rng = np.random.default_rng(seed)
    rows, times, amplitudes = [], [], []
    number = 0
    for group, cohort in cohorts.items():
        is_male = rng.permutation(cohort.size) < round(cohort.male_share * cohort.size)
        for male in is_male:
            number += 1
            age = round(float(np.clip(rng.normal(cohort.age_years, 2.8), 5, None)), 1)
            person = rng.standard_normal((3, len(WAVES) + 1))
            for eye in eyes:
                traits = np.sqrt(0.7) * person + np.sqrt(0.3) * rng.standard_normal(person.shape)
                for flash in flashes:
                    for repeat in range(1, repeats + 1):
                        start_ms = round(START_MS + rng.uniform(0, STEP_MS), 3)
                        time_ms = start_ms + STEP_MS * np.arange(SAMPLES)
                        trace = _response(time_ms, traits, flash, age) + _noise(time_ms, rng)
                        trace -= trace[time_ms < 0].mean()
                        times.append(time_ms)
                        amplitudes.append(trace + (cohort.effect(time_ms) if cohort.effect else 0))
                        sex = "male" if male else "female"
                        rows.append((f"S{number:03d}", group, eye, flash, str(repeat), age, sex))
    columns = ["subject", "group", "eye", "flash", "repeat", "age_years", "sex"]
    return Waveforms(
        pd.DataFrame(rows, columns=columns),
        tuple(times),
        tuple(amplitudes),
        notes=(SIMULATED,),
    )


def _response(time_ms: Array, traits: Array, flash: float, age: float) -> Array:
    """The retina's response, given one eye's standard normal traits."""
    size, timing, (gain, delay, *_) = traits
    strength = flash - 1.2
    amplitude = WAVES[:, 0] * np.exp(0.15 * size[:-1] + 0.3 * strength)
    latency = WAVES[:, 1] * (1 + 0.025 * delay + 0.015 * timing[:-1] + 0.08 * strength)
    waves = np.exp(-0.5 * ((time_ms[:, None] - latency) / WAVES[:, 2]) ** 2) @ amplitude
    plateau = (PLATEAU_UV + 2.2 * size[-1]) * expit((time_ms - 39 - timing[-1]) / 2.5)
    recovery = np.exp(-(np.clip(time_ms - 90, 0, None) ** 2) / (2 * 110**2))
    return np.exp(0.25 * gain - 0.015 * (age - 11)) * (waves + plateau * recovery)


def _noise(time_ms: Array, rng: np.random.Generator) -> Array:
    """Drift that grows after the flash, and band-limited noise; some traces have more of both."""
    after_flash = np.logaddexp(0, time_ms / 10) / 10
    slow, fast, white = rng.standard_normal((3, len(time_ms)))
    drift = after_flash * (1.8 * rng.standard_normal() + 9 * gaussian_filter1d(slow, 25))
    return np.exp(rng.normal(0, 0.25)) * (drift + 0.7 * gaussian_filter1d(fast, 2) + 0.03 * white)
