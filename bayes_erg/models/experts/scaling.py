"""Orthonormal coordinates, in which neither the fit nor the priors depend on units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.models.experts.layout import Parameters
from bayes_erg.models.experts.likelihood import Rows
from bayes_erg.models.whitening import redundant_columns, whitening


@dataclass(frozen=True)
class Scaling:
    """The standardised rows, and the way back.

    Each matrix is triangular, so an effect that is common to the classes stays so.
    """

    rows: Rows
    back: Mapping[str, Array]
    origin: Array
    unit: float

    @property
    def log_jacobian(self) -> float:
        """What a log-likelihood of the standardised outcome lacks."""
        return -len(self.rows.y) * float(np.log(self.unit))

    def original(self, p: Parameters) -> Parameters:
        """Parameters in the data's own units."""
        return Parameters(
            (self.origin + self.unit * p.beta) @ self.back["fixed"].T,
            p.gate @ self.back["gate"].T,
            self.unit * p.sigma,
            self.unit * self.back["random"] @ p.factor,
        )


def standardised(rows: Rows, names: Mapping[str, Sequence[str]], *, gaussian: bool) -> Scaling:
    """A gaussian outcome becomes its least-squares residual, with a variance of 1."""
    matrices, back = {}, {}
    for part in ("fixed", "random", "gate"):
        matrix = getattr(rows, part)
        if len(matrix) <= matrix.shape[1]:
            raise InputError(f"{len(matrix)} rows or subjects are too few for the {part} terms.")
        if redundant := redundant_columns(matrix):
            raise InputError(
                f"The {part} term {names[part][redundant[0]]} is constant, or follows from the "
                "others. Leave it out."
            )
        back[part] = whitening(matrix)
        matrices[part] = matrix @ back[part]
    origin = gaussian * matrices["fixed"].T @ rows.y / len(rows.y)
    y = rows.y - matrices["fixed"] @ origin
    if y.std() <= 1e-12 * np.abs(rows.y).max():
        raise InputError("The outcome is constant, or the formula gives it exactly.")
    unit = float(np.sqrt(np.mean(y**2))) if gaussian else 1.0
    return Scaling(Rows(y / unit, subject=rows.subject, **matrices), back, origin, unit)
