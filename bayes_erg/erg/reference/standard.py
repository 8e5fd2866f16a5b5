"""All that a reference knows of one stimulus, and how that is kept in a result."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.waveforms import Labels
from bayes_erg.erg.reference.people import Responses
from bayes_erg.models.reference.calibration import Calibration, one_eye_each
from bayes_erg.models.reference.ranges import FEWEST_SPARE, Ranges
from bayes_erg.models.reference.traits import TRAITS


@dataclass(frozen=True)
class Variation:
    """The SD of a difference between two recordings of one person, and how many pairs gave it."""

    sd: Array
    pairs: Array

    @classmethod
    def of(cls, differences: Array) -> "Variation":
        pairs = np.isfinite(differences).sum(axis=0)
        sd = np.sqrt(np.nansum(differences**2, axis=0) / pairs.clip(1))
        return cls(np.where((pairs >= FEWEST_SPARE) & (sd > 0), sd, np.nan), pairs * 1.0)


@dataclass(frozen=True)
class Norms:
    """For people with a certain number of repeats.

    Attributes
    ----------
    eye
        The ranges of one eye's curve at each time, and then of its measures.
    one_eye, two_eyes, measures
        The variation of the traits with so many eyes, and of one eye's measures.
    """

    traits: Calibration
    eye: Ranges
    one_eye: Variation
    two_eyes: Variation
    measures: Variation

    @classmethod
    def of(
        cls, responses: Responses, eyes: Array, twice: tuple[Array, Array], design: Array
    ) -> "Norms":
        """From each person's `eyes`, and from two recordings of those who have them."""
        times = len(responses.time_ms)
        traits = Calibration.of(responses.time_ms, eyes[..., :times], design)
        skewed = np.array([False] * times + [not n.endswith("_ms") for n in responses.measures])
        eye = Ranges.of(one_eye_each(eyes, np.isfinite(eyes[..., 0])), design, skewed)
        shared = np.isfinite(twice[0][..., :1] + twice[1][..., :1])
        pairs = [np.where(shared, own, np.nan) for own in twice]
        singles = [one_eye_each(own, shared[..., 0]) for own in pairs]

        def of_traits(ranges: Ranges, both: list[Array]) -> Variation:
            first, second = (ranges.bent(traits.yardstick.traits(v[..., :times])) for v in both)
            return Variation.of(second - first)

        return cls(
            traits,
            eye,
            of_traits(traits.one_eye, [own[:, None] for own in singles]),
            of_traits(traits.two_eyes, pairs),
            Variation.of((eye.bent(singles[1]) - eye.bent(singles[0]))[:, times:]),
        )


@dataclass(frozen=True)
class Standard:
    """One stimulus's norms, by the least number of repeats that each is for."""

    labels: Labels
    measures: list[str]
    norms: dict[int, Norms]
    people: int
    varies_between: str | None

    @classmethod
    def of(
        cls,
        responses: Responses,
        first: np.ndarray,
        visits: tuple[np.ndarray, np.ndarray],
        design: Array,
    ) -> "Standard":
        """From the `first` session of each person, and any pairs of sessions that are `visits`."""
        repeats = responses.repeats
        usual = int(np.quantile(repeats[first][repeats[first] > 0], 0.5, method="lower"))
        revisited = (repeats[visits[0]] * repeats[visits[1]] > 0).sum() >= FEWEST_SPARE
        repeated = (repeats[first] > 1).sum() >= FEWEST_SPARE
        norms = {}
        for least in sorted({usual, *(2**k for k in range(usual.bit_length()))}):
            eyes = responses.by_eye(slice(None if least == usual else least))
            twice = eyes[visits[0]], eyes[visits[1]]
            if not revisited:
                half = max(1, min(least, usual // 2))
                a, b = (responses.by_eye(slice(k, k + half))[first] for k in (0, half))
                twice = a, b
            norms[least] = Norms.of(responses, eyes[first], twice, design)
        between = "visits" if revisited else "repeats" if repeated else None
        return cls(
            responses.labels, responses.measures, norms, int((repeats[first] > 0).sum()), between
        )

    @property
    def time_ms(self) -> Array:
        return self.norms[1].traits.yardstick.time_ms

    @property
    def quantities(self) -> list[str]:
        return [*TRAITS, *self.measures]

    def least_repeats(self, repeats: np.ndarray) -> np.ndarray:
        """The key of the norms for people with so many repeats; 0 for none."""
        keys = np.array([0, *self.norms])
        return keys[keys.searchsorted(repeats, "right") - 1]

    def shuffled(self, order: np.ndarray) -> "Standard":
        """With the healthy people's scores in an order that tells nothing of who they are."""
        norms = {
            least: replace(own, traits=replace(own.traits, healthy=own.traits.healthy[:, order]))
            for least, own in self.norms.items()
        }
        return replace(self, norms=norms)

    def about(self) -> dict[str, Any]:
        """All but its arrays, for a summary."""
        plain = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "norms"}
        labels = {name: np.asarray(value).item() for name, value in self.labels.items()}
        return plain | {"labels": labels, "repeats": list(self.norms)}

    def arrays(self) -> xr.Dataset:
        """Every array, named by its path."""
        named = (pair for least, own in self.norms.items() for pair in _flat(f"r{least}", own))
        return xr.Dataset({n: ([f"{n}_{k}" for k in range(v.ndim)], v) for n, v in named})

    @classmethod
    def restored(cls, about: dict[str, Any], arrays: xr.Dataset) -> "Standard":
        """Undo `about` and `arrays`."""
        norms = {least: _built(Norms, f"r{least}", arrays) for least in about["repeats"]}
        return cls(
            about["labels"], about["measures"], norms, about["people"], about["varies_between"]
        )


def _flat(path: str, value: Any) -> list[tuple[str, Array]]:
    if not is_dataclass(value):
        return [(path, value)]
    return [
        pair for f in fields(value) for pair in _flat(f"{path}__{f.name}", getattr(value, f.name))
    ]


def _built(kind: Any, path: str, arrays: xr.Dataset) -> Any:
    if path in arrays:
        return arrays[path].to_numpy()
    return kind(*(_built(f.type, f"{path}__{f.name}", arrays) for f in fields(kind)))
