"""Diffusion maps of the shapes of cycles."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError

MOST_CYCLES = 5000


def diffusion_map(
    cycles: ArrayLike, dimensions: int = 2, epsilon: float | None = None
) -> tuple[Array, Array]:
    """Give each cycle a few coordinates, so that cycles of like shape lie close together.

    Parameters
    ----------
    cycles : array
        A row for each cycle, all aligned and of one length.
    dimensions : int
        How many coordinates to give each cycle.
    epsilon : float, optional
        Two cycles a distance d apart have the likeness exp(-d² / epsilon). By default, a tenth of
        the squared distances are under `epsilon`.

    Returns
    -------
    coordinates : array
        Shaped (cycle, dimension). Their signs are arbitrary.
    eigenvalues : array
        A leading 1, and then one for each dimension. Those near 1 mark the main changes of shape.

    Examples
    --------
    The first coordinate recovers how far a second harmonic has grown:

    >>> import numpy as np
    >>> from bayes_erg.oscillations import diffusion_map
    >>> phase, growth = np.linspace(0, 2 * np.pi, 50), np.linspace(0, 1, 80)
    >>> cycles = np.sin(phase) + growth[:, None] * np.sin(2 * phase)
    >>> coordinates, eigenvalues = diffusion_map(cycles)
    >>> print(f"{abs(np.corrcoef(coordinates[:, 0], growth)[0, 1]):.1f}")
    1.0
    """
    points = np.asarray(cycles, dtype=float)
    if (
        points.ndim != 2
        or not dimensions + 1 < len(points) <= MOST_CYCLES
        or not np.isfinite(points).all()
    ):
        raise InputError(
            f"This needs {dimensions + 2} to {MOST_CYCLES} cycles, a row each, with no NaN."
        )
    squares = pdist(points, "sqeuclidean")
    kernel = np.exp(-squareform(squares) / (epsilon or np.quantile(squares, 0.1) or 1))
    kernel /= np.outer(*[kernel.sum(axis=1)] * 2)  # so that how densely cycles lie does not matter
    root = np.sqrt(kernel.sum(axis=1))
    start = np.random.default_rng(0).standard_normal(len(points))  # fixed, so that signs repeat
    values, vectors = (
        part[..., ::-1]
        for part in eigsh(kernel / np.outer(root, root), dimensions + 1, which="LA", v0=start)
    )
    return (vectors * np.linalg.norm(root) / root[:, None] * values)[:, 1:], values
