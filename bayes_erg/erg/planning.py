"""Error rate and power against sample size, by drawing studies from pilot curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import batched
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import CubicSpline

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg.design.cells import FEWEST_SUBJECTS, Cells
from bayes_erg.erg.design.contrasts import Contrast, implied_contrasts
from bayes_erg.erg.design.panels import Panel
from bayes_erg.erg.design.questions import Study, make_study
from bayes_erg.erg.procedures.findings import Flips, verdicts
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.models.robust import deviations, plain_fit
from bayes_erg.results.kinds import StudyPlan
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import records, stacked

SIZES = (8, 12, 18, 27, 40, 60)
LARGEST_SIZE, MOST_SIMULATIONS, FEWEST_PILOT = 2000, 10_000, 10
BATCH = 20  # studies in one task
TARGET_POWER = 0.8
ARMS = ("reference", "affected")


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


@dataclass(frozen=True)
class Pool:
    """For one stimulus and eye, each pilot subject's curve in each arm of a study."""

    panel: Panel
    reference: Array
    unaffected: Array
    affected: Array


def plan_study(
    pilot: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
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
    """How often `compare` would find an effect between two equal groups, and a false one.

    Subjects are drawn from the pilot, each with all its eyes and flashes, and each study gets the
    very verdict of `compare`. If the pilot's first two groups have the same subjects, so do the
    studies'. Stan is not needed.

    Parameters
    ----------
    pilot : Waveforms, path or DataFrame
        Recordings of one group or more, at one visit.
    groups : list of str, optional
        The pilot's groups to use, reference first.
    effect : callable, optional
        A difference in µV as a function of time in ms, such as ``bump(2, 95, 30)``.
    percent, delay_ms : float
        A change of each curve's size, such as -20, and of its time. With no effect of any kind, the
        difference between the pilot's first two groups is taken.
    sizes : list of int
        Subjects in each group.
    simulations : int
        Studies for each size.
    level, covariates, only, eyes, visits, paired, repeats, screen, window_ms, points, origin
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
    study = make_study(waveforms, settings)
    if len(study.design.visits) > 1:
        raise InputError("Planning is for groups at one visit. Choose it with --visits.")
    within = any(c.within.shape[0] < c.within.nnz for c in study.questions.contrasts[:1])
    pools = _pools(study, within, effect, percent, delay_ms)

    sizes = sorted(set(map(int, sizes)))
    streams = np.random.default_rng(seed).spawn(len(sizes) * simulations)
    batches = list(
        batched(zip(np.repeat(sizes, simulations).tolist(), streams, strict=True), BATCH)
    )

    def simulate(batch: Sequence[tuple[int, np.random.Generator]]) -> list[list[bool]]:
        return [_one_study(pools, within, level, *task) for task in batch]

    with Job(cores=cores, progress=progress) as job, job.stage("Simulating", len(batches)):
        outcomes = np.concatenate(
            job.map(simulate, batches, work=1, gil=len(batches) * len(pools) > 20)
        )

    rates = np.reshape(outcomes, (len(sizes), simulations, 2)).mean(axis=1)
    errors = np.sqrt(rates * (1 - rates) / simulations)
    power = pd.DataFrame({"subjects_per_group": sizes})
    for i, name in enumerate(("error_rate", "power")):
        power[name], power[f"{name}_se"] = rates[:, i], errors[:, i]
    enough = power["subjects_per_group"][power["power"] >= TARGET_POWER]
    warnings, count = list(study.questions.unasked), len(pools[0].reference)
    if not (effect or percent or delay_ms):
        warnings.append(
            "The effect is the pilot's own difference, noise included, so the power is optimistic. "
            "Give the smallest effect that would matter instead."
        )
    if sizes[-1] > (most := count if within else count // 2):
        warnings.append(
            f"Studies of more than {most} a group must use some of the pilot's subjects twice. "
            "They vary in fewer ways than new subjects would, so their power is optimistic."
        )
    summary = {
        "pilot_subjects": count,
        "simulations": simulations,
        "paired": within,
        "subjects_for_80_percent": int(enough.iloc[0]) if len(enough) else None,
        "power": records(power),
        "warnings": warnings,
        "notes": list(study.design.waveforms.notes),
    }
    shapes = stacked(
        (
            p.panel.labels,
            {"time_ms": p.panel.time_ms, "effect_uv": (p.affected - p.unaffected).mean(axis=0)},
        )
        for p in pools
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


def _pools(
    study: Study,
    within: bool,
    effect: Callable[[Array], Array] | None,
    percent: float,
    delay_ms: float,
) -> list[Pool]:
    """The subjects who are in every panel, in one order, all about the reference group's mean."""
    panels = study.questions.modelled
    members = [
        [rows[rows["group"] == g]["subject"] for g in panel.groups[:2]]
        if within
        else [rows["subject"].drop_duplicates()] * 2
        for panel in panels
        for rows in [panel.rows]
    ]
    subjects = (
        sorted(set.intersection(*(set(m) for pair in members for m in pair))) if panels else []
    )
    if len(subjects) < FEWEST_PILOT:
        raise InputError(
            f"The pilot has {len(subjects)} subjects with every eye and flash, and needs "
            f"{FEWEST_PILOT}. Add subjects, or plan for fewer eyes or flashes."
        )
    pools = []
    for panel, pair in zip(panels, members, strict=True):
        means, spread, time_ms = (
            plain_fit(panel.problem).coefficients,
            deviations(panel.problem),
            panel.time_ms,
        )
        parts = (spread[m.index[pd.Index(m).get_indexer(pd.Index(subjects))]] for m in pair)
        reference, unaffected = (means[0] + part - part.mean(axis=0) for part in parts)
        if effect or percent or delay_ms:
            # Both arms are interpolated, and each by half, so that only the delay sets them apart.
            reference, affected = (
                _moved(time_ms, reference, -delay_ms / 2),
                _moved(time_ms, unaffected, delay_ms / 2),
            )
            unaffected = _moved(time_ms, unaffected, -delay_ms / 2)
            affected = affected * (1 + percent / 100) + (effect(time_ms) if effect else 0)
        elif len(panel.groups) > 1:
            affected = unaffected + means[1] - means[0]
        else:
            raise InputError(
                "With one pilot group, give the effect to find: --percent, --delay or --effect."
            )
        if not (np.isfinite(affected).all() and np.abs(affected - unaffected).max() > 1e-6):
            raise InputError(
                f"The effect is zero or not finite between {time_ms[0]:g} and {time_ms[-1]:g} ms."
            )
        pools.append(Pool(panel, reference, unaffected, affected))
    return pools


def _moved(time_ms: Array, curves: Array, delay_ms: float) -> Array:
    return CubicSpline(time_ms, curves, axis=1)((time_ms - delay_ms).clip(*time_ms[[0, -1]]))


def _one_study(
    pools: Sequence[Pool], within: bool, level: float, size: int, rng: np.random.Generator
) -> list[bool]:
    """Whether a study claims a difference without the effect, and with it."""
    count, pilot = size if within else 2 * size, len(pools[0].reference)
    drawn = rng.permutation(np.resize(rng.permutation(pilot), count))
    names = np.resize(np.arange(count), 2 * size)
    rows = pd.DataFrame({"group": np.repeat(ARMS, size), "visit": "", "subject": names})
    flips = Flips.of(np.arange(count), level, rng)
    nothing = np.empty((2 * size, 0))
    claims = []
    for arm in ("unaffected", "affected"):
        contrasts = []
        for pool in pools:
            curves = np.vstack([pool.reference[drawn[:size]], getattr(pool, arm)[drawn[-size:]]])
            panel = pool.panel
            cells = Cells(
                panel.labels,
                panel.role,
                0,
                panel.time_ms,
                rows,
                curves,
                pd.DataFrame(),
                nothing,
                {},
            )
            contrasts += [c for c in implied_contrasts(cells, ARMS, ()) if isinstance(c, Contrast)]
        claims.append(min(verdicts(contrasts, flips).values(), default=1) <= level)
    return claims
