"""Coordinates in which a design's columns are uncorrelated, and of one size."""

import numpy as np

from bayes_erg.core.arrays import Array


def whitening(matrix: Array) -> Array:
    """The triangular W for which the columns of `matrix @ W` are orthogonal, with mean square 1.

    W also takes coefficients of those columns back to coefficients of the matrix's own.
    """
    triangle = np.linalg.qr(matrix, mode="r")
    return np.linalg.inv(triangle) * np.sign(triangle.diagonal()) * np.sqrt(len(matrix))


def redundant_columns(matrix: Array) -> list[int]:
    """The positions of the columns that follow from those before them, and so prevent whitening."""
    left = np.abs(np.linalg.qr(matrix, mode="r").diagonal())
    return np.flatnonzero(left <= 1e-9 * np.hypot.reduce(matrix)).tolist()
