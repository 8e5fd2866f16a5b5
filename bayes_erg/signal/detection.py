"""How strongly a trace favours a response over noise alone: a Bayes factor.

Noise is any of 112 stationary Gaussian processes, from white to slow drift, of any size, plus an
offset and mains hum. A response is one more process, which unlike noise is tied to the stimulus.
Both are integrated out, on a trace that has been averaged into about a hundred bins.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np
from scipy.linalg import null_space, toeplitz

from bayes_erg.core.arrays import Array

# Kinds of noise, by their correlation and its length in ms.
RIPPLES = (("rough", 12), ("smooth", 2), ("smooth", 5))
DRIFTS = (("supple", 30), ("supple", 100), ("smooth", 40))
ALONE = (("rough", 100), ("smooth", 3.3), ("smooth", 7.5), ("smooth", 12))
DRIFT_TO_RIPPLE = (10, 300)
# Detail below this share of a trace's variance tells of the device's filter, and is not weighed:
# the likelihood is averaged over white noise of that size.
RESOLUTION = 5e-4
WHITE_SHARES = np.geomspace(3, 3e-3, 4)
# A response's energy, in multiples of the noise's variance.
STRENGTHS = np.geomspace(30, 3e6, 6)
TEMPLATE_STRENGTHS = np.array([15, 150, 1e4], np.float32)
TEMPLATE_SHARE = 0.5  # the prior probability that a response has one of the usual shapes
BEYOND_DOUBT = np.log(300)


class Detector:
    """The two models on one set of bins, factorised so that a trace costs a few products.

    Parameters
    ----------
    edges_ms, fine_ms
        The bins, and even times within them at which responses are given.
    responses
        Kinds of response: matrices whose columns, with independent normal weights, make one up.
        The first is the commonest, and the rest are tried only on traces that it leaves in doubt.
    templates
        Usual shapes of a response, a row each, which may have any positive size.
    hum_hz
        Frequencies that are not counted as evidence either way.
    """

    def __init__(
        self,
        edges_ms: Array,
        fine_ms: Array,
        responses: Sequence[Array],
        templates: Array,
        hum_hz: Sequence[float],
    ) -> None:
        self.edges_ms = edges_ms
        member = np.digitize(fine_ms, edges_ms) == np.arange(1, len(edges_ms))[:, None]
        averaging = member / member.sum(axis=1, keepdims=True)
        phases = 2e-3 * np.pi * np.outer(fine_ms, hum_hz)
        known = averaging @ np.column_stack([np.ones(len(fine_ms)), np.cos(phases), np.sin(phases)])
        # In these coordinates white noise stays white, and an offset and hum are gone.
        root = np.sqrt(np.diff(edges_ms) / np.diff(edges_ms).min())
        contrasts = null_space((root[:, None] * known).T).T * root
        reduce = contrasts @ averaging
        values, vectors = np.linalg.eigh(_noise_shapes(fine_ms - fine_ms[0], reduce))
        variances = values.clip(0)[:, None] + WHITE_SHARES[:, None]  # (shape, white, coordinate)
        self._rotations = vectors.mT @ contrasts
        self._log_determinants = _single(np.log(variances).sum(axis=2, keepdims=True))
        self._precisions = _single(1 / variances)
        self._responses = [(vectors.mT @ reduce @ kind)[:, None] for kind in responses]
        self._factorised: dict[int, tuple[Array, Array, Array]] = {}
        usual = (vectors.mT @ reduce @ templates.T).mT[:, None]
        weighted = usual * self._precisions[:, :, None]
        self._templates = _single(weighted / np.sqrt(np.vecdot(weighted, usual))[..., None])

    def log_bayes_factor(self, time_ms: Array, curves: Array) -> Array:
        """For traces that cover the bins, a row each. Beyond doubt, it is only a lower bound."""
        binned = _binned(time_ms, curves - curves[:, :1], self.edges_ms)
        scale = binned.std(axis=1, keepdims=True)
        unsure = np.flatnonzero(scale[:, 0] > 1e-9 * np.abs(curves[:, 0]))
        rotated = _single(self._rotations @ (binned[unsure] / scale[unsure]).T)
        total = self._precisions @ (rotated**2 + RESOLUTION)
        # The noise's size is integrated out under the prior that no unit can change.
        noise = -(self._log_determinants + rotated.shape[1] * np.log(total)) / 2
        noise -= _log_mean(noise, (0, 1))

        has_templates = bool(self._templates.size)
        share = (1 - TEMPLATE_SHARE * has_templates) / len(self._responses)
        models: list[tuple[float, Callable[[Array, Array], Array]]] = [
            (share, partial(self._of_kind, k)) for k in range(len(self._responses))
        ]
        models[1:1] = [(TEMPLATE_SHARE, self._of_templates)] * has_templates
        factors = np.full(len(curves), -np.inf)
        for prior, weigh in models:
            if len(unsure):
                factor = np.log(prior) + _log_mean(noise + weigh(rotated, total), (0, 1))
                factors[unsure] = np.logaddexp(factors[unsure], factor)
                still = factors[unsure] < BEYOND_DOUBT
                unsure = unsure[still]
                rotated, total, noise = (
                    x.compress(still, axis=-1) for x in (rotated, total, noise)
                )
        return factors

    def _of_kind(self, kind: int, rotated: Array, total: Array) -> Array:
        """The log Bayes factor under each kind of noise, for one kind of response."""
        if kind not in self._factorised:
            weighted = (self._precisions[..., None] * self._responses[kind]).mT
            energies, axes = np.linalg.eigh(weighted @ self._responses[kind])
            energies = np.maximum(energies, 1e-12 * energies[..., -1:])
            gains = (energies / energies.sum(axis=-1, keepdims=True))[..., None, :] * STRENGTHS[
                :, None
            ]
            parts = (
                axes.mT @ weighted / np.sqrt(energies)[..., None],
                gains / (1 + gains),
                np.log1p(gains).sum(axis=-1, keepdims=True),
            )
            self._factorised[kind] = _single(parts[0]), _single(parts[1]), _single(parts[2])
        directions, explained, penalties = self._factorised[kind]
        shapes, whites, rank, size = directions.shape
        along = np.square(directions.reshape(shapes, -1, size) @ rotated)
        left = 1 - explained @ along.reshape(shapes, whites, rank, -1) / total[:, :, None]
        return _log_mean(-(penalties + size * np.log(np.maximum(left, 1e-6))) / 2, (2,))

    def _of_templates(self, rotated: Array, total: Array) -> Array:
        """Likewise for the usual shapes."""
        shapes, whites, count, size = self._templates.shape
        along = (self._templates.reshape(shapes, -1, size) @ rotated).reshape(
            shapes, whites, count, -1
        )
        cosines = (along / np.sqrt(total)[:, :, None]).clip(0, 1)
        gain = TEMPLATE_STRENGTHS[:, None, None, None, None]
        each = -(np.log1p(gain) + size * np.log1p(-gain / (1 + gain) * cosines**2)) / 2
        # Half of a normal prior: twice as likely with the right sign, and nothing without.
        return _log_mean(np.where(cosines > 0, each + np.float32(np.log(2)), -50), (0, 3))


def _noise_shapes(lag_ms: Array, reduce: Array) -> list[Array]:
    """The covariance of each kind of noise, before white noise is added."""

    def covariance(kind: str, length_ms: float) -> Array:
        x = lag_ms / length_ms
        forms = {"rough": np.exp(-x), "supple": (1 + x) * np.exp(-x), "smooth": np.exp(-(x**2) / 2)}
        return reduce @ toeplitz(forms[kind]) @ reduce.T

    ripples, drifts, alone = ([covariance(*k) for k in kinds] for kinds in (RIPPLES, DRIFTS, ALONE))
    mixed = [r + share * d for r, d, share in product(ripples, drifts, DRIFT_TO_RIPPLE)]
    return [*ripples, *alone, *(10 * drift for drift in drifts), *mixed]


def _binned(time_ms: Array, curves: Array, edges_ms: Array) -> Array:
    """Each row's mean between the edges, as the straight lines between its samples have it."""
    steps = np.diff(time_ms)
    areas = np.cumsum((curves[:, 1:] + curves[:, :-1]) / 2 * steps, axis=1)
    rows = np.arange(len(curves))[:, None]
    at = np.array([row.searchsorted(edges_ms) for row in time_ms]).clip(1, steps.shape[1]) - 1
    short = time_ms[rows, at + 1] - edges_ms
    slope = (curves[rows, at + 1] - curves[rows, at]) / steps[rows, at]
    reached = areas[rows, at] - short * (curves[rows, at + 1] - slope * short / 2)
    return np.diff(reached) / np.diff(edges_ms)


def _log_mean(values: Array, axes: tuple[int, ...]) -> Array:
    top = values.max(axis=axes, keepdims=True)
    return np.log(np.exp(np.maximum(values - top, -60)).mean(axis=axes)) + top.squeeze(axes)


def _single(values: Array) -> Array:
    return values.astype(np.float32)
