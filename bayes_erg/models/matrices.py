"""Posterior summaries of a covariance matrix over time."""

from dataclasses import dataclass

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.results.summaries import quantiles


@dataclass(frozen=True)
class Matrices:
    """Posterior means, and 95% intervals stacked as (lower, upper).

    `eigenvalues` are those of the mean correlation matrix, as in the paper. Each is the posterior
    mean of the variance along its eigenvector, and its interval is for that variance.
    """

    covariance: Array
    correlation: Array
    correlation_interval: Array
    eigenvalues: Array
    eigenvalue_interval: Array


def correlation_of(covariance: Array) -> Array:
    """Scale a matrix, or each of a stack, to a unit diagonal."""
    scale = np.diagonal(covariance, axis1=-2, axis2=-1) ** -0.5
    return covariance * scale[..., :, None] * scale[..., None, :]


def ranked_eigenvalues(matrix: Array) -> Array:
    """Eigenvalues of a matrix, or of each of a stack, largest first."""
    return np.linalg.eigvalsh(matrix.astype(float))[..., ::-1].clip(0)


def summarise_matrices(draws: Array, correlation: Array | None = None) -> Matrices:
    """Summarise draws of a covariance; `correlation` is a better mean, from more draws."""
    correlations = correlation_of(draws)
    correlation = correlations.mean(axis=0) if correlation is None else correlation
    vectors = np.linalg.eigh(correlation)[1][:, ::-1].astype(draws.dtype)
    along = np.einsum("dij,ij->dj", correlations @ vectors, vectors).clip(0)
    return Matrices(
        covariance=draws.mean(axis=0),
        correlation=correlation,
        correlation_interval=quantiles(correlations),
        eigenvalues=ranked_eigenvalues(correlation),
        eigenvalue_interval=quantiles(along),
    )
