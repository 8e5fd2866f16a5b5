"""Reduce traces to one curve for each subject and cell: a stimulus, eye, group and visit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels, split_by
from bayes_erg.erg.design.study import Design
from bayes_erg.erg.prepare.grids import STIMULUS, Block
from bayes_erg.erg.settings import Settings

FEWEST_SUBJECTS = 4
POOLED = ("both", "either")  # the second where a group has one eye a subject
KEYS = ["group", "visit", "subject"]


@dataclass(frozen=True)
class Cells:
    """The curves of one stimulus, in one eye or both. Every table and array has the same rows.

    Attributes
    ----------
    role
        "main" for what pools the eyes, or has the only ones; "eye" for an eye beside that.
    rows
        Each curve's `group`, `visit` and `subject`, its `level` among the formula's combinations
        of levels, and how many `eyes` and `traces` it averages.
    factors
        The columns of each of the formula's factors.
    """

    labels: Labels
    role: str
    block: int
    time_ms: Array
    rows: pd.DataFrame
    curves: Array
    measures: pd.DataFrame
    covariates: Array
    factors: dict[str, pd.DataFrame]

    def at(self, visit: str) -> Labels:
        """The labels, with a visit if there is one."""
        return self.labels | ({"visit": visit} if visit else {})


def make_cells(
    design: Design, blocks: Sequence[Block], settings: Settings, *, keep_artefacts: bool = False
) -> Iterator[Cells]:
    """Average repeats, and then eyes."""
    levels = design.terms.levels
    level = (
        levels.groupby(list(levels)).ngroup().to_numpy()
        if levels.size
        else np.zeros(len(levels), int)
    )
    for number, block in enumerate(blocks):
        usable = block.traces[block.traces["chosen"] & (keep_artefacts | ~block.traces["artefact"])]
        parts = {
            "curve": pd.DataFrame(block.curves),
            "measure": block.measures,
            "covariate": design.covariates.iloc[block.rows],
        } | {f"~{name}": table.iloc[block.rows] for name, table in design.terms.columns.items()}
        values = np.hstack([part.to_numpy(float) for part in parts.values()])
        ends = np.cumsum([part.shape[1] for part in parts.values()])
        order = [name for name in STIMULUS if name in usable]
        for stimulus, traces in split_by(usable.sort_values(order, kind="stable"), STIMULUS):
            keys = traces.reindex(columns=["eye", *KEYS]).astype(object).fillna("")
            keys["level"] = level[block.rows[traces.index]]
            eyes = _by_eye(keys, values[traces.index], settings)
            for eye, table in eyes.items():
                curves, measures, covariates, *factors, counts = np.split(
                    table.to_numpy(), ends, axis=1
                )
                named = zip(design.terms.columns.items(), factors, strict=True)
                yield Cells(
                    labels=stimulus | ({"eye": eye} if eye else {}),
                    role="eye" if set(POOLED) & set(eyes) and eye not in POOLED else "main",
                    block=number,
                    time_ms=block.time_ms,
                    rows=table.index.to_frame(index=False).assign(
                        eyes=counts[:, 0].astype(int), traces=counts[:, 1].astype(int)
                    ),
                    curves=curves,
                    measures=pd.DataFrame(measures, columns=block.measures.columns),
                    covariates=covariates,
                    factors={
                        name: pd.DataFrame(new, columns=old.columns) for (name, old), new in named
                    },
                )


def _by_eye(keys: pd.DataFrame, values: Array, settings: Settings) -> dict[str, pd.DataFrame]:
    """Mean values, and then counts of eyes and traces, for each eye that is wanted."""
    by_eye = pd.DataFrame(values).groupby([keys[name].to_numpy() for name in keys])
    means = by_eye.mean().rename_axis(list(keys))
    means["eyes"], means["traces"] = 1.0, by_eye.size().to_numpy(float)
    eyes = {eye: means.loc[eye] for eye in ("right", "left", "") if eye in means.index}
    wanted = settings.eyes
    if len(eyes) < 2:
        return {
            eye: table
            for eye, table in eyes.items()
            if not (wanted and eye) or {eye, "both"} & set(wanted)
        }
    by_subject = means.groupby(level=list(keys)[1:])
    pooled = by_subject.mean()
    pooled[["eyes", "traces"]] = by_subject[["eyes", "traces"]].sum()
    two_eyed = (pooled["eyes"] == 2).groupby(level="group").any()
    if wanted is None:
        default = ["both", *eyes] if two_eyed.any() else ["both"]
        wanted = default if settings.pool_eyes else list(eyes)
    name = "both" if two_eyed.all() else "either"
    return dict((name, pooled) if eye == "both" else (eye, eyes[eye]) for eye in wanted)


def varies(columns: Array) -> np.ndarray:
    """Which columns are not constant."""
    return np.ptp(columns, axis=0) > 1e-9 * np.abs(columns).max(axis=0)


def standardised(covariates: Array) -> Array:
    """The columns that vary, with a mean of 0 and an SD of 1."""
    varying = covariates[:, varies(covariates)]
    return (varying - varying.mean(axis=0)) / varying.std(axis=0)
