"""Everything that a user can choose about a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bayes_erg.core.errors import InputError, check_choice
from bayes_erg.erg.measures.traces import Measuring
from bayes_erg.models.priors import Priors

MOST_POINTS = 2000
LEVELS = (0.001, 0.2)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `compare`, which explains them, once a procedure has filled in its defaults.

    Attributes
    ----------
    most_points
        The size of the grid, unless `points` is given or the recordings have fewer samples.
    full_rank
        Whether to smooth so lightly that curves on the grid span every direction.
    pool_eyes
        Whether both eyes are estimated together, unless `eyes` is given.
    """

    model: str = "calibrated"
    groups: Sequence[str] | None = None
    covariates: Sequence[str] = ()
    formula: str | None = None
    only: Mapping[str, Sequence[object]] = field(default_factory=dict)
    eyes: Sequence[str] | None = None
    visits: Sequence[str] | None = None
    paired: bool | None = None
    repeats: str = "average"
    screen: bool = True
    window_ms: Sequence[float] | None = None
    points: int | None = None
    priors: Priors = field(default_factory=Priors)
    threshold_uv: float | None = None
    rows_ms: Sequence[float] | None = None
    protocol: str | None = None
    search_ms: Mapping[str, Sequence[float]] = field(default_factory=dict)
    origin: str = "baseline"
    flicker_hz: float | None = None
    sensitivity: bool = True
    level: float = 0.05
    posterior: bool = True
    most_points: int = MOST_POINTS
    full_rank: bool = False
    pool_eyes: bool = True

    def __post_init__(self) -> None:
        for name in ("groups", "covariates", "eyes", "visits"):
            if (value := getattr(self, name)) is not None:
                names = (value,) if isinstance(value, str) else tuple(map(str, value))
                object.__setattr__(self, name, names)
        for name in ("window_ms", "rows_ms"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(float, value)))
        check_choice("repeats", self.repeats, ("average", "cleanest"))
        for eye in self.eyes or ():
            check_choice("eyes", eye, ("both", "right", "left"))
        _ = self.measuring
        if not LEVELS[0] <= self.level <= LEVELS[1]:
            raise InputError(
                f"level is the rate of false claims, such as 0.05. It must be from {LEVELS[0]} to "
                f"{LEVELS[1]}, not {self.level}."
            )
        if self.threshold_uv is not None and not self.threshold_uv >= 0:
            raise InputError(f"threshold_uv must be 0 or more, not {self.threshold_uv}.")
        window = self.window_ms
        if window is not None and not (len(window) == 2 and window[0] < window[1]):
            raise InputError(f"window_ms must be a start and a later end, not {window}.")

    @property
    def measuring(self) -> Measuring:
        return Measuring(
            protocol=self.protocol,
            search_ms=self.search_ms,
            origin=self.origin,
            flicker_hz=self.flicker_hz,
        )
