"""Resample traces to one time grid with penalised splines, many traces at once.

Each trace gets the fit that pygam's `LinearGAM(s(0, n_splines=rank))` gives, at the
smoothness that minimises that trace's generalised cross-validation (GCV) score.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from pygam.penalties import derivative
from pygam.utils import b_spline_basis
from scipy.interpolate import BSpline
from scipy.linalg import eigh

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError

DEGREE = 3
SMOOTHNESS = np.logspace(-5, 3, 33)
TOLERANCE_MS = 1e-6


def resample(
    time_ms: Sequence[Array], amplitude_uv: Sequence[Array], grid_ms: Array, *, rank: int = 150
) -> Array:
    """Smooth each trace with `rank` cubic splines and evaluate it on the grid, a row a trace."""
    # Knots span each trace's own range, so axes that differ by a shift or a stretch have one
    # design matrix, and share its decomposition.
    sharing = defaultdict(list)
    for i, times in enumerate(time_ms):
        if grid_ms[0] < times[0] - TOLERANCE_MS or grid_ms[-1] > times[-1] + TOLERANCE_MS:
            raise InputError(
                f"The grid ({grid_ms[0]:g} to {grid_ms[-1]:g} ms) reaches past trace {i + 1} "
                f"({times[0]:g} to {times[-1]:g} ms). Traces are never extrapolated: narrow it."
            )
        sharing[np.rint(_unit(times, times) * 2**23).tobytes()].append(i)

    knots = np.arange(-DEGREE, rank + 1) / (rank - DEGREE)
    curves = np.empty((len(time_ms), len(grid_ms)))
    for members in sharing.values():
        first = time_ms[members[0]]
        values = np.column_stack([amplitude_uv[i] for i in members])
        coefficients = _fit(_unit(first, first), values, rank)
        for i, column in zip(members, coefficients.T, strict=True):
            spline = BSpline.construct_fast(knots, np.ascontiguousarray(column), DEGREE)
            curves[i] = spline(_unit(grid_ms, time_ms[i]))
    return curves


def _unit(points: Array, axis: Array) -> Array:
    return (points - axis[0]) / (axis[-1] - axis[0])


@cache
def _penalty(rank: int) -> Array:
    return derivative(rank, None).toarray()


def _fit(x: Array, values: Array, rank: int) -> Array:
    """Spline coefficients for each column of `values`."""
    basis = b_spline_basis(x, [0, 1], rank, DEGREE, sparse=False, periodic=False, verbose=False)
    gram = basis.T @ basis
    # One basis diagonalises both the Gram matrix and the penalty (Demmler and Reinsch), after
    # which each smoothness costs a few products. Their sum is definite even with few samples.
    share, vectors = eigh(gram, gram + _penalty(rank))
    share = share.clip(0, 1)
    level = values.mean(axis=0)
    centred = values - level
    projected = vectors.T @ (basis.T @ centred)
    gain = 1 / (share + SMOOTHNESS[:, None] * (1 - share))
    residual = (centred**2).sum(axis=0) - (2 * gain - share * gain**2) @ projected**2
    freedom = (len(x) - gain @ share).clip(1e-3)
    best = np.argmin(residual.clip(0) / freedom[:, None] ** 2, axis=0)
    return vectors @ (gain[best].T * projected) + level
