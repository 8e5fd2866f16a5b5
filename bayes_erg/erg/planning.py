"""Error rate and power against sample size, by drawing studies from pilot curves."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg.design import make_design
from bayes_erg.erg.grids import make_blocks
from bayes_erg.erg.panels import FEWEST_SUBJECTS, Panel, make_panels
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.models.band import Question, half_widths
from bayes_erg.models.robust import Regression, deviations, find_mode
from bayes_erg.results.kinds import StudyPlan
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import records, stacked

SIZES = (8, 12, 18, 27, 40, 60)
LARGEST_SIZE, MOST_SIMULATIONS, FEWEST_PILOT = 2000, 10_000, 10
MOST_TIMES = 150
BATCH = 20  # studies in one task
TARGET_POWER = 0.8


def bump(height_uv: float, time_ms: float, width_ms: float) -> Callable[[Array], Array]:
    """An effect in the shape of a bell, `width_ms` wide at half its height."""
    if not width_ms > 0:
        raise InputError(f"An effect's width must be above 0 ms, not {width_ms}.")
    return lambda times: height_uv * 0.5 ** ((2 * (times - time_ms) / width_ms) ** 2)


def plan_study(
    pilot: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    effect: Callable[[Array], Array] | None = None,
    sizes: Sequence[int] = SIZES,
    simulations: int = 200,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
    **options: Any,
) -> StudyPlan:
    """How often the default comparison of two equal groups would find an effect, and a false one.

    Subjects are drawn with replacement from the pilot's deviations about its group means, each
    with all their eyes and flashes. The fit is the model's posterior mode, so Stan is not needed.

    Args:
        pilot: Recordings of one group or more.
        groups: The pilot's groups to use.
        effect: The true difference in µV as a function of time in ms, such as `bump(2, 95, 30)`.
            By default, the difference between the pilot's first two groups.
        sizes: Subjects in each group.
        simulations: Studies for each size.
        options: `covariates`, `eyes`, `only` and the other design fields of `Settings`.
    """
    if not all(FEWEST_SUBJECTS <= size <= LARGEST_SIZE for size in sizes) or not len(sizes):
        raise InputError(
            f"Each size must be from {FEWEST_SUBJECTS} to {LARGEST_SIZE}, not {sizes}."
        )
    if not 10 <= simulations <= MOST_SIMULATIONS:
        raise InputError(f"simulations must be from 10 to {MOST_SIMULATIONS}, not {simulations}.")
    settings, seed = Settings(groups=groups, **options), seed_or_new(seed)
    waveforms = as_waveforms(pilot)
    design = make_design(waveforms, settings)
    if design.paired or len(design.visits) > 1:
        raise InputError(
            "Planning is for independent groups at one visit. Select one visit or group."
        )
    panels, warnings = make_panels(design, make_blocks(design, settings), settings)
    effects = [_effect(panel, effect) for panel in panels]
    pools = _pools(panels)

    sizes = sorted(set(map(int, sizes)))
    streams = np.random.default_rng(seed).spawn(len(sizes) * simulations)
    batches = list(
        batched(zip(np.repeat(sizes, simulations).tolist(), streams, strict=True), BATCH)
    )

    def simulate(batch: Sequence[tuple[int, np.random.Generator]]) -> list[tuple[bool, bool]]:
        return [_one_study(panels, pools, effects, *task) for task in batch]

    with Job(cores=cores, progress=progress) as job, job.stage("Simulating", len(batches)):
        outcomes = np.concatenate(job.map(simulate, batches, work=1, gil=len(batches) > 20))

    rates = np.reshape(outcomes, (len(sizes), simulations, 2)).mean(axis=1)
    errors = np.sqrt(rates * (1 - rates) / simulations)
    power = pd.DataFrame({"subjects_per_group": sizes})
    for i, name in enumerate(("error_rate", "power")):
        power[name], power[f"{name}_se"] = rates[:, i], errors[:, i]
    enough = power["subjects_per_group"][power["power"] >= TARGET_POWER]
    if effect is None:
        warnings.append(
            "The effect is the pilot's own difference, noise included, so the power is optimistic. "
            "Give the smallest effect that would matter instead."
        )
    summary = {
        "pilot_subjects": len(pools[0]),
        "simulations": simulations,
        "subjects_for_80_percent": int(enough.iloc[0]) if len(enough) else None,
        "power": records(power),
        "warnings": warnings,
        "notes": list(design.waveforms.notes),
    }
    shapes = stacked(
        (panel.labels, {"time_ms": panel.time_ms, "effect_uv": values})
        for panel, values in zip(panels, effects, strict=True)
    )
    made = provenance(seed=seed, settings=asdict(settings), data_sha256=waveforms.fingerprint())
    return StudyPlan(
        "planning",
        {"power": power, "effect": shapes},
        xr.DataTree(),
        summary,
        made,
        waveforms.inputs,
    )


def _effect(panel: Panel, effect: Callable[[Array], Array] | None) -> Array:
    if effect is None and len(panel.groups) < 2:
        raise InputError("With one pilot group, give the effect to find: --effect UV MS WIDTH.")
    if effect is None:
        first, second = find_mode(panel.problem).fit.coefficients[:2]
        return second - first
    values = np.broadcast_to(effect(panel.time_ms), panel.time_ms.shape).astype(float)
    if not (np.isfinite(values).all() and np.abs(values).max() > 1e-6):
        first, last = panel.time_ms[[0, -1]]
        raise InputError(f"The effect is zero or not finite between {first:g} and {last:g} ms.")
    return values


def _pools(panels: Sequence[Panel]) -> list[Array]:
    """For each panel, the deviations of the subjects who are in all panels, in one order."""
    subjects = sorted(set.intersection(*(set(panel.rows["subject"]) for panel in panels)))
    if len(subjects) < FEWEST_PILOT:
        raise InputError(
            f"The pilot has {len(subjects)} subjects with every eye and flash, and needs "
            f"{FEWEST_PILOT}. Add subjects, or plan for fewer eyes or flashes."
        )
    pools = []
    for panel in panels:
        pool = deviations(panel.problem)[pd.Index(panel.rows["subject"]).get_indexer(subjects)]
        pools.append(pool - pool.mean(axis=0))
    return pools


def _one_study(
    panels: Sequence[Panel],
    pools: Sequence[Array],
    effects: Sequence[Array],
    size: int,
    rng: np.random.Generator,
) -> tuple[bool, bool]:
    """Whether a study finds a region without the effect, and whether it finds the effect.

    Adding an effect shifts the estimate and leaves the band as it is, so one fit answers both.
    """
    drawn = rng.integers(len(pools[0]), size=2 * size)
    template = Regression(np.empty(0), np.repeat(np.eye(2), size, axis=0), (size, size))
    contrast, questions, truths = np.array([-1.0, 1.0]), [], []
    for panel, pool, effect in zip(panels, pools, effects, strict=True):
        times = slice(None, None, -(-len(effect) // MOST_TIMES))
        problem = replace(template, curves=pool[drawn][:, times])
        mode = find_mode(problem)
        questions.append(
            Question(problem, mode, mode.fit, contrast, np.arange(2 * size), panel.allowance[times])
        )
        truths.append(effect[times])
    errors = np.concatenate([contrast @ question.fit.coefficients for question in questions])
    width, truth = (
        np.concatenate(half_widths(questions, rng, replicates=500)),
        np.concatenate(truths),
    )
    where_it_is = np.abs(truth) > 0.1 * np.abs(truth).max()
    found = (np.sign(truth) * (truth + errors) > width) & where_it_is
    return bool((np.abs(errors) > width).any()), bool(found.any())
