"""Everything that a user can choose about a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.erg.measures.traces import Measuring
from bayes_erg.models.priors import Priors


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `compare`.

    Attributes:
        model: "calibrated" holds its error rate; "published" reproduces the paper's procedure.
        groups: The groups, reference first. By default all, with any control group first.
        covariates: Columns to adjust for.
        only: Labels to keep, such as {"flash": [1.2]}.
        eyes: Which of "both", "right" and "left" to estimate. By default all that the model can.
        visits: The visits, baseline first. By default all, in their natural order.
        paired: Whether a subject in several groups is one person. By default, inferred.
        repeats: Average an eye's repeats, or take the one with least drift and noise.
        screen: Whether to drop artefacts. By default only the calibrated model does.
        window_ms: The first and last time. By default, the span that all traces cover.
        points: Times in the grid. By default 100 if published, else the recording's own step.
        priors: The priors.
        threshold_uv: A difference that matters; results then give the probability of exceeding it.
        rows_ms: Times whose correlation rows are reported. By default, the protocol's.
        protocol: Which waves to measure. By default as each trace's `test` suggests.
        search_ms: Windows in place of the protocol's, such as {"b_wave": (20, 60)}.
        origin: "baseline" subtracts each trace's own, and is the default unless published; or
            "zero".
        flicker_hz: The rate of flicker tests whose names do not give it.
        sensitivity: Whether to refit with other priors and with the dropped traces.
    """

    model: Literal["calibrated", "published"] = "calibrated"
    groups: Sequence[str] | None = None
    covariates: Sequence[str] = ()
    only: Mapping[str, Sequence[object]] = field(default_factory=dict)
    eyes: Sequence[str] | None = None
    visits: Sequence[str] | None = None
    paired: bool | None = None
    repeats: Literal["average", "cleanest"] = "average"
    screen: bool | None = None
    window_ms: Sequence[float] | None = None
    points: int | None = None
    priors: Priors = field(default_factory=Priors)
    threshold_uv: float | None = None
    rows_ms: Sequence[float] | None = None
    protocol: str | None = None
    search_ms: Mapping[str, Sequence[float]] = field(default_factory=dict)
    origin: str | None = None
    flicker_hz: float | None = None
    sensitivity: bool = True

    def __post_init__(self) -> None:
        for name in ("groups", "covariates", "eyes", "visits"):
            if (value := getattr(self, name)) is not None:
                names = (value,) if isinstance(value, str) else tuple(map(str, value))
                object.__setattr__(self, name, names)
        for name in ("window_ms", "rows_ms"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(float, value)))
        check_choice("model", self.model, ("calibrated", "published"))
        check_choice("repeats", self.repeats, ("average", "cleanest"))
        for eye in self.eyes or ():
            check_choice("eyes", eye, ("both", "right", "left"))
        object.__setattr__(
            self, "origin", self.origin or ("zero" if self.published else "baseline")
        )
        _ = self.measuring
        if self.published and self.covariates:
            raise InputError("The published model takes no covariates. Use the calibrated model.")
        if self.threshold_uv is not None and not self.threshold_uv >= 0:
            raise InputError(f"threshold_uv must be 0 or more, not {self.threshold_uv}.")
        window = self.window_ms
        if window is not None and not (len(window) == 2 and window[0] < window[1]):
            raise InputError(f"window_ms must be a start and a later end, not {window}.")

    @property
    def published(self) -> bool:
        return self.model == "published"

    @property
    def measuring(self) -> Measuring:
        return Measuring(
            protocol=self.protocol,
            search_ms=self.search_ms,
            origin=str(self.origin),
            flicker_hz=self.flicker_hz,
        )

    @property
    def screens(self) -> bool:
        return not self.published if self.screen is None else self.screen
