"""Error rate and power against sample size, by drawing studies from pilot curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import batched
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg.design.cells import FEWEST_SUBJECTS, make_cells
from bayes_erg.erg.design.study import make_design
from bayes_erg.erg.pilots import Effect, Pilot
from bayes_erg.erg.prepare.grids import make_blocks
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.results.kinds import StudyPlan
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import records, stacked

SIZES = (8, 12, 18, 27, 40, 60)
LARGEST_SIZE, MOST_SIMULATIONS = 2000, 10_000
BATCH = 20  # studies in one task
TARGET_POWER = 0.8


def bump(height_uv: float, time_ms: float, width_ms: float) -> Callable[[Array], Array]:
    """An effect in the shape of a bell.

    Parameters
    ----------
    height_uv, time_ms : float
        Its top.
    width_ms : float
        Its width at half its height.

    Returns
    -------
    callable
        From times in ms to the effect in µV, for `plan_study` or a `Cohort`.

    Examples
    --------
    >>> import bayes_erg
    >>> bayes_erg.bump(4, 95, 30)(110)
    2.0
    """
    if not width_ms > 0:
        raise InputError(f"An effect's width must be above 0 ms, not {width_ms}.")
    return lambda times: height_uv * 0.5 ** ((2 * (times - time_ms) / width_ms) ** 2)


def plan_study(
    pilot: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    formula: str | None = None,
    effect: Callable[[Array], Array] | None = None,
    percent: float = 0,
    delay_ms: float = 0,
    sizes: Sequence[int] = SIZES,
    simulations: int = 200,
    level: float = 0.05,
    covariates: Sequence[str] = (),
    only: Mapping[str, Sequence[object]] | None = None,
    eyes: Sequence[str] | None = None,
    visits: Sequence[str] | None = None,
    paired: bool | None = None,
    repeats: Literal["average", "cleanest"] = "average",
    screen: bool = True,
    window_ms: Sequence[float] | None = None,
    points: int | None = None,
    origin: str = "baseline",
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> StudyPlan:
    """How often `compare` would find an effect in a study of the pilot's design, and a false one.

    Subjects are drawn from the pilot, each with all its eyes, flashes and visits, and each study
    gets the very verdict of `compare`. The effect is given to the second group, at every visit
    after the first; or else to a formula's last term. Stan is not needed.

    Parameters
    ----------
    pilot : Waveforms, path or DataFrame
        Recordings of one group or more. A lone group at one visit plans for two like it.
    groups : list of str, optional
        The pilot's groups to use, reference first.
    effect : callable, optional
        A difference in µV as a function of time in ms, such as ``bump(2, 95, 30)``.
    percent, delay_ms : float
        A change of each curve's size, such as -20, and of its time. With no effect of any kind, the
        pilot's own differences are taken.
    sizes : list of int
        Subjects in each group.
    simulations : int
        Studies for each size.
    formula, level, covariates, only, eyes, visits, paired
        As for `compare`.
    repeats, screen, window_ms, points, origin
        As for `compare`.
    seed, cores, progress
        As for `compare`.

    Returns
    -------
    StudyPlan
        With the tables `power`, which has Monte Carlo standard errors, and `effect`.

    Examples
    --------
    >>> import bayes_erg
    >>> pilot = bayes_erg.simulate_study(eyes=("right",), flashes=(1.2,), seed=1)
    >>> plan = bayes_erg.plan_study(pilot, percent=-60, sizes=[12], simulations=10, progress=False)
    >>> plan.summary["subjects_for_80_percent"]
    12
    """
    _check(sizes, simulations, percent, delay_ms)
    settings = Settings(
        groups=groups,
        formula=formula,
        level=level,
        covariates=covariates,
        only=only or {},
        eyes=eyes,
        visits=visits,
        paired=paired,
        repeats=repeats,
        screen=screen,
        window_ms=window_ms,
        points=points,
        origin=origin,
    )
    waveforms, seed = as_waveforms(pilot), seed_or_new(seed)
    design = make_design(waveforms, settings)
    cells = list(make_cells(design, make_blocks(design.waveforms, settings), settings))
    change = Effect(percent, delay_ms, effect)
    source = Pilot.of(design, cells, change)

    sizes = sorted(set(map(int, sizes)))
    streams = np.random.default_rng(seed).spawn(len(sizes) * simulations)
    batches = list(
        batched(zip(np.repeat(sizes, simulations).tolist(), streams, strict=True), BATCH)
    )

    def simulate(batch: Sequence[tuple[int, np.random.Generator]]) -> list[list[bool]]:
        return [source.claims(size, level, rng) for size, rng in batch]

    with Job(cores=cores, progress=progress) as job, job.stage("Simulating", len(batches)):
        outcomes = np.concatenate(
            job.map(simulate, batches, work=1, gil=len(batches) * len(cells) > 20)
        )

    rates = np.reshape(outcomes, (len(sizes), simulations, 2)).mean(axis=1)
    errors = np.sqrt(rates * (1 - rates) / simulations)
    power = pd.DataFrame({"subjects_per_group": sizes})
    for i, name in enumerate(("error_rate", "power")):
        power[name], power[f"{name}_se"] = rates[:, i], errors[:, i]
    enough = power["subjects_per_group"][power["power"] >= TARGET_POWER]
    warnings = []
    if not change:
        warnings.append(
            "The effect is the pilot's own difference, noise included, so the power is optimistic. "
            "Give the smallest effect that would matter instead."
        )
    if sizes[-1] > (most := source.largest_size):
        warnings.append(
            f"Studies of more than {most} a group must use some of the pilot's subjects twice. "
            "They vary in fewer ways than new subjects would, so their power is optimistic."
        )
    summary = {
        "pilot_subjects": len(source.layouts),
        "simulations": simulations,
        "paired": design.paired,
        "subjects_for_80_percent": int(enough.iloc[0]) if len(enough) else None,
        "power": records(power),
        "warnings": warnings,
        "notes": list(design.waveforms.notes),
    }
    shapes = stacked(
        (p.cells.labels, {"time_ms": p.cells.time_ms, "effect_uv": p.effect_uv})
        for p in source.pools
    )
    recorded = asdict(settings) | {"percent": percent, "delay_ms": delay_ms}
    made = provenance(recorded, waveforms.fingerprint(), seed=seed)
    return StudyPlan(
        "planning",
        {"power": power, "effect": shapes},
        xr.DataTree(),
        summary,
        made,
        waveforms.inputs,
    )


def _check(sizes: Sequence[int], simulations: int, percent: float, delay_ms: float) -> None:
    if not all(FEWEST_SUBJECTS <= size <= LARGEST_SIZE for size in sizes) or not len(sizes):
        raise InputError(
            f"Each size must be from {FEWEST_SUBJECTS} to {LARGEST_SIZE}, not {sizes}."
        )
    if not 10 <= simulations <= MOST_SIMULATIONS:
        raise InputError(f"simulations must be from 10 to {MOST_SIMULATIONS}, not {simulations}.")
    if not (-100 <= percent < np.inf and np.isfinite(delay_ms)):
        raise InputError("percent must be -100 or more, and delay_ms a number.")
