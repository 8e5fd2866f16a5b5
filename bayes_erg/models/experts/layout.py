"""The parameters of a mixture of experts, and their places in one vector."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from math import prod

import numpy as np

from bayes_erg.core.arrays import Array

VARIANCES = ("shared", "residual", "class")


@dataclass(frozen=True)
class Parameters:
    """Each array has a class axis, after any axes for draws.

    Attributes:
        beta: Fixed effects, (class, term). Those that are common to the classes are repeated.
        gate: Coefficients of the softmax, (class, term).
        sigma: Residual standard deviations, (class,).
        factor: Any F for which F F' is the random effects' covariance, (class, term, term).
    """

    beta: Array
    gate: Array
    sigma: Array
    factor: Array

    def __getitem__(self, index: object) -> "Parameters":
        return Parameters(*(values[index] for values in vars(self).values()))


@dataclass(frozen=True)
class Layout:
    """Positions in the vector of free parameters, a row a class.

    Classes that share a parameter have the same position for it. That one idea serves packing,
    gradients, relabelling and the Stan program. The vector holds sigma's logarithm.
    """

    beta: np.ndarray
    gate: np.ndarray
    sigma: np.ndarray
    factor: np.ndarray
    own: int
    random: int

    @classmethod
    def of(
        cls, classes: int, own: int, common: int, gate: int, random: int, variances: str | None
    ) -> "Layout":
        """`variances` says which ones each class has to itself; None if there are none at all."""
        free = count()

        def block(columns: int, *, shared: bool) -> np.ndarray:
            shape = (1 if shared else classes, columns)
            positions = np.fromiter(free, int, prod(shape)).reshape(shape)
            return np.broadcast_to(positions, (classes, columns))

        return cls(
            np.hstack([block(own, shared=False), block(common, shared=True)]),
            block(gate, shared=False),
            block(int(variances is not None), shared=variances == "shared"),
            block(random * (random + 1) // 2, shared=variances != "class"),
            own,
            random,
        )

    @property
    def classes(self) -> int:
        return len(self.beta)

    @property
    def positions(self) -> np.ndarray:
        return np.hstack([self.beta, self.gate, self.sigma, self.factor])

    @property
    def size(self) -> int:
        return int(self.positions.max()) + 1

    @property
    def identified(self) -> int:
        """How many parameters the likelihood has: only differences between gates count."""
        return self.size - self.gate.shape[1]

    @cached_property
    def lower(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of a factor's entries, in the order of their positions."""
        return np.tril_indices(self.random)

    @property
    def diagonal(self) -> np.ndarray:
        """The positions of the factors' diagonals."""
        return np.unique(self.factor[:, np.equal(*self.lower)])

    def unpack(self, theta: Array) -> Parameters:
        """The parameters of a vector, or of each of an array of vectors."""
        factor = np.zeros((*theta.shape[:-1], self.classes, self.random, self.random))
        factor[..., *self.lower] = theta[..., self.factor]
        sigma = np.exp(theta[..., self.sigma].sum(axis=-1))
        return Parameters(theta[..., self.beta], theta[..., self.gate], sigma, factor)

    def total(self, positions: np.ndarray, values: Array) -> Array:
        """A vector in which each position holds the sum of its classes' values."""
        return np.bincount(positions.ravel(), values.ravel(), self.size)

    def pool(self, positions: np.ndarray, values: Array) -> Array:
        """Values shaped (class, ...), summed over the classes if they share these positions."""
        shared = (positions == positions[0]).all()
        return np.broadcast_to(values.sum(axis=0), values.shape) if shared else values

    def reordered(self, theta: Array, order: np.ndarray) -> Array:
        """Vectors shaped (draw, size), each with its classes in the order of its row."""
        moved = np.empty_like(theta)
        rows = np.arange(len(theta))[:, None, None]
        moved[rows, self.positions] = theta[rows, self.positions[order]]
        return moved
