"""What an assessment says of each quantity: its centile, and its change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr, stdtrit

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.reference.people import EYES, Responses
from bayes_erg.erg.reference.standard import Standard, Variation
from bayes_erg.erg.reference.verdicts import Scored
from bayes_erg.models.reference.ranges import Ranges
from bayes_erg.models.reference.traits import TRAITS

FOLLOWED = ("size", "delay")  # the traits whose change makes the verdict

type Part = tuple[Labels, dict[str, Any]]


@dataclass(frozen=True)
class Assessed:
    """Every session's response to one stimulus, beside its standard. `eyes` are the means."""

    standard: Standard
    scored: Scored
    eyes: Array
    design: Array
    level: float

    @classmethod
    def of(
        cls,
        standard: Standard,
        responses: Responses,
        holds: np.ndarray,
        design: Array,
        level: float,
    ) -> "Assessed":
        """Only the sessions for which the reference `holds` are scored."""
        eyes, least = responses.by_eye(), standard.least_repeats(responses.repeats) * holds
        calibrations = {key: norms.traits for key, norms in standard.norms.items()}
        scored = Scored.of(calibrations, least, eyes[..., : len(standard.time_ms)], design)
        return cls(standard, scored, eyes, design, level)

    def centiles(self) -> Iterator[Part]:
        """The traits of both eyes together, and the measures of each."""
        times = len(self.standard.time_ms)
        for rows, least, count in self.scored.kinds():
            norms = self.standard.norms[least]
            values = self._placed(norms.traits.ranges(count), self.scored.traits[rows], rows)
            yield self._long(rows, "both" if count == 2 else None, TRAITS, values)
            for k, eye in enumerate(EYES):
                values = self._placed(norms.eye, self.eyes[rows, k], rows)
                yield self._long(
                    rows, eye, self.standard.measures, {n: v[:, times:] for n, v in values.items()}
                )

    def changes(self, before: np.ndarray, after: np.ndarray) -> Iterator[Part]:
        """From one session to another, in the eyes that both have."""
        times, least = len(self.standard.time_ms), self.scored.repeats
        least = np.minimum(least[before], least[after])
        shared = np.isfinite(self.eyes[before, :, :1] + self.eyes[after, :, :1])
        for key, norms in self.standard.norms.items():
            for count, variation in ((1, norms.one_eye), (2, norms.two_eyes)):
                if not (own := (least == key) & (shared.sum(axis=(1, 2)) == count)).any():
                    continue
                pair = [
                    np.where(shared[own], self.eyes[rows[own]], np.nan) for rows in (before, after)
                ]
                traits = [norms.traits.yardstick.traits(eyes[..., :times]) for eyes in pair]
                values = self._changed(norms.traits.ranges(count), variation, traits, 0)
                values = {name: v[:, : len(FOLLOWED)] for name, v in values.items()}
                yield self._long(after[own], "both" if count == 2 else None, FOLLOWED, values)
                for k, eye in enumerate(EYES):
                    values = self._changed(
                        norms.eye, norms.measures, [v[:, k] for v in pair], times
                    )
                    yield self._long(after[own], eye, self.standard.measures, values)

    def curves(self) -> xr.Dataset:
        """Each eye's curve, and the range of one eye's for that person."""
        time_ms = self.standard.time_ms
        limits = np.full((3, len(self.eyes), len(time_ms)), np.nan, np.float32)
        for rows, least, _ in self.scored.kinds():
            own = self.standard.norms[least].eye.limits(self.design[rows], self.level)
            limits[:, rows] = np.array(list(own.values()))[..., : len(time_ms)]
        eyes = self.eyes[..., : len(time_ms)].astype(np.float32)
        return xr.Dataset(
            {"amplitude_uv": (("row", "eye", "time_ms"), eyes)}
            | {
                f"{name}_uv": (("row", "time_ms"), values)
                for name, values in zip(("median", "lower", "upper"), limits, strict=True)
            },
            {"eye": list(EYES), "time_ms": time_ms},
        )

    def _placed(self, ranges: Ranges, values: Array, rows: np.ndarray) -> dict[str, Array]:
        scores = ranges.scores(values, self.design[rows])
        limits = ranges.limits(self.design[rows], self.level)
        return {"value": values, **limits, "score": scores, "centile": ranges.centiles(scores)}

    def _changed(
        self, ranges: Ranges, variation: Variation, pair: list[Array], start: int
    ) -> dict[str, Array]:
        first, second = map(ranges.bent, pair)
        sd, pairs = (np.pad(v, (start, 0)) for v in (variation.sd, variation.pairs.clip(1)))
        reach = sd * stdtrit(pairs, 1 - self.level / 2)
        found = {"value": pair[1], "before": pair[0]}
        found |= {"lower": ranges.unbent(first - reach), "upper": ranges.unbent(first + reach)}
        found = {name: values[:, start:] for name, values in found.items()}
        gap = np.abs(second - first)[:, start:] / variation.sd
        return found | {"p_value": 2 * stdtr(variation.pairs.clip(1), -gap)}

    def _long(
        self, rows: np.ndarray, eye: str | None, names: Any, values: dict[str, Array]
    ) -> Part:
        known = np.isfinite(values["value"]).ravel()
        table = {
            "row": np.repeat(rows, len(names)),
            "quantity": np.tile(np.array(names, str), len(rows)),
        }
        if eye is None:
            table["eye"] = np.repeat(
                np.array(EYES)[1 * np.isnan(self.eyes[rows, 0, 0])], len(names)
            )
        table |= {name: own.ravel() for name, own in values.items()}
        labels = self.standard.labels | ({"eye": eye} if eye else {})
        return labels, {name: column[known] for name, column in table.items()}


def by_session(table: pd.DataFrame, sessions: pd.DataFrame) -> pd.DataFrame:
    """A table whose `row` is a session, with that session's subject and visit in its place."""
    table = table.sort_values("row", kind="stable").reset_index(drop=True)
    labels = sessions.filter(["subject", "visit"]).iloc[table["row"]].reset_index(drop=True)
    return labels.join(table.drop(columns="row"))
