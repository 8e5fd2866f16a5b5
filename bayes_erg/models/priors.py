"""The settings that the published and the calibrated model share."""

import math
from dataclasses import dataclass

from bayes_erg.core.errors import InputError


@dataclass(frozen=True)
class Priors:
    """Priors of a multivariate t model. Scales are multiples of the data's own, so have no unit.

    Attributes:
        df: Degrees of freedom, above 2. None leaves it to the model: the published one takes 3,
            and the calibrated one estimates it.
        eta: The LKJ shape. 1 is uniform over correlation matrices; more favours no correlation.
        mean_scale: Standard deviation of the normal prior on each mean.
        sd_scale: Scale of the half-normal prior on each scale.
    """

    df: float | None = None
    eta: float = 1.0
    mean_scale: float = 10.0
    sd_scale: float = 10.0

    def __post_init__(self) -> None:
        for name, floor in {"df": 2, "eta": 0, "mean_scale": 0, "sd_scale": 0}.items():
            value = getattr(self, name)
            if value is not None and not floor < value < math.inf:
                raise InputError(f"{name} must be a finite number above {floor}, not {value}.")
