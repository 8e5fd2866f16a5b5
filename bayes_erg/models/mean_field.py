"""A fast approximation to the published model's posterior.

In the basis of the weighted, scaled traces' singular vectors, the entries of the Cholesky factor
of K (or of the scale matrix, whichever is smaller) are taken to be independent. The result tells
the Stan programs where to look, which cannot change their posterior, and stands in for them
where a fit is needed for each of many permutations.
"""

from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array


@dataclass(frozen=True)
class MeanField:
    """`sqrt(weight) * (curves - centre) / a` is `left @ diag(singular) @ right`.

    `k` and `g` are the squared diagonals of the factor L and of B = inverse(L) diag(singular);
    `below` holds the variances of L's other entries.
    """

    weight: Array
    centre: Array
    a: Array
    left: Array
    singular: Array
    right: Array
    k: Array
    g: Array
    below: Array
    scale_matrix: Array


def mean_field(curves: Array, nu: float, df: float, sweeps: int = 60) -> MeanField:
    """Fit the approximation; `nu` is p - 1 + 2 eta."""
    n, p = curves.shape
    rank = min(n - 1, p)
    excess, free = nu - max(n - 1, p), nu - rank
    weight = np.ones(n)
    a = curves.std(axis=0) / np.sqrt(nu)
    k: Array = np.empty(0)
    for sweep in range(sweeps + 1):
        centre = np.average(curves, axis=0, weights=weight)
        scaled = np.sqrt(weight)[:, None] * (curves - centre) / a
        left, singular, right = np.linalg.svd(scaled, full_matrices=False)
        left, singular, right = left[:, :rank], singular[:rank], right[:rank]
        k, g, below = _diagonals(singular, excess, k if sweep else singular)
        own, other = k + below.sum(axis=1), g + np.tril(1 - below, -1).sum(axis=0)
        # Eigenvalues of E[K] and of the scale matrix, each less its isotropic part.
        if n - 1 <= p:
            of_traces, of_times, floor = own, other, free
        else:
            of_traces, of_times, floor = other, own, 0.0
        if sweep == sweeps:
            break
        # Damped EM steps for the t weights and the scales.
        distance = (left**2 @ of_traces) / weight + nu / weight.sum()
        weight = np.sqrt(weight * (nu + df) / (df + distance))
        squares = of_times @ right**2
        a = a * (squares / squares.mean()) ** 0.25
        # The level of the weights, which trades against a, has a closed form.
        level = (1 + p / (n * df)) / weight.mean()
        weight, a = weight * level, a * np.sqrt(level)
    scale_matrix = ((right.T * of_times) @ right + floor * np.eye(p)) * np.outer(a, a)
    return MeanField(weight, centre, a, left, singular, right, k, g, below, scale_matrix)


def spreads(guess: MeanField) -> tuple[Array, Array]:
    """A sampler's unit for each entry of L, and for each of B; on the diagonal, for its log.

    An entry of one factor moves a whole block of the other, so its spread given the rest is less
    than the approximation's own. That bounds the step. Off the diagonal the unit is between them.
    """
    k, g, of_l, of_b = guess.k, guess.g, guess.below, np.tril(1 - guess.below, -1)
    # Squared norms of rows and columns. Each factor's inverse is the other, over singular values.
    direct = 1 + np.outer((g + of_b.sum(axis=0)) / (k * g), g + of_b.sum(axis=1))
    inverse = 1 + np.outer(k + of_l.sum(axis=0), (k + of_l.sum(axis=1)) / (k * g))
    of_direct, of_inverse = (
        (variance / precision) ** 0.25 + np.diag((squares * precision.diagonal() + k + g) ** -0.5)
        for variance, precision, squares in ((of_l, direct, k), (of_b, inverse, g))
    )
    return of_direct, of_inverse


def _diagonals(singular: Array, excess: float, k: Array) -> tuple[Array, Array, Array]:
    for _ in range(8):
        below = np.tril(k[:, None] / (k[:, None] + singular**2 / k), -1)
        # k * g is the singular value squared, and k - g follows from E[L L'] - E[B'B] = excess.
        half = (excess + np.tril(1 - below, -1).sum(axis=0) - below.sum(axis=1)) / 2
        k = k**0.7 * (singular * np.exp(np.arcsinh(half / singular))) ** 0.3
    return k, singular**2 / k, below
