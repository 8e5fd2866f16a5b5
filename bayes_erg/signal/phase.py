"""Phase gradients over an array of electrodes, and whether they are more than noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import fft, ifft, next_fast_len
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.sparse import csr_array

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError

COHERENT = 0.5  # the phase gradient directionality above which a wave counts
SURROGATES = 19
FLIPS = 9999


@dataclass(frozen=True)
class Mesh:
    """Pairs of neighbouring electrodes, and the map from their phase differences to gradients.

    Places and gradients are complex numbers, x + iy.
    """

    places: np.ndarray
    pairs: np.ndarray
    to_gradient: csr_array

    @classmethod
    def of(cls, places: np.ndarray) -> "Mesh":
        """A plane is fitted at each electrode. On a grid, that averages the adjoining slopes."""
        links, weights = [], []
        for i, place in enumerate(places):
            near = _neighbours(places - place)
            step = places[near] - place
            unit = np.column_stack([step.real, step.imag]) / np.abs(step)[:, None]
            weights += list([1, 1j] @ np.linalg.pinv(unit) / np.abs(step))
            links += [(i, j) for j in near]
        start, end = np.array(links).T
        pairs, pair = np.unique(np.sort(links), axis=0, return_inverse=True)
        signed = (np.sign(end - start) * weights).astype(np.complex64)
        return cls(places, pairs, csr_array((signed, (start, pair))))

    @property
    def spacing(self) -> float:
        return float(np.median(np.abs(np.diff(self.places[self.pairs]))))

    def suited_to(self, analytic: np.ndarray) -> "Mesh":
        """Pool gradients over a sixtieth of a wavelength, or a tenth of the array if less.

        That does nothing on a gastric array. On a camera's pixels, neighbours differ by less than
        their noise.
        """
        wavelength = 2 * np.pi / max(np.median(np.abs(self.gradient(analytic))), 1e-12)
        reach = min(wavelength / 60, np.abs(self.places - self.places[:, None]).max() / 10)
        return replace(self, to_gradient=self.pooling(reach) @ self.to_gradient)

    def pooling(self, reach: float) -> csr_array:
        """Weights that average over the electrodes within about this distance of each."""
        apart = np.abs(self.places - self.places[:, None])
        weights = np.exp(-((apart / reach) ** 2) / 2) * (apart < 2.5 * reach)
        return csr_array((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))

    def gradient(self, analytic: np.ndarray) -> np.ndarray:
        """Of signals shaped (electrode, time). Products, unlike raw phases, never wrap."""
        turns = analytic[self.pairs[:, 1]] * analytic[self.pairs[:, 0]].conj()
        return self.to_gradient @ np.angle(turns)


def directionality(gradient: np.ndarray) -> Array:
    """From 0 to 1 for a plane wave, at each time; NaN if under half the electrodes have a phase."""
    size = np.nansum(np.abs(gradient), axis=0)
    known = (np.isfinite(gradient).mean(axis=0) >= 0.5) & (size > 0)
    return np.abs(np.nansum(gradient, axis=0)) / np.where(known, size, np.nan)


def sustained(pgd: Array, samples: float) -> np.ndarray:
    """The times within runs of coherence that last longer than this."""
    width = int(samples) + 1
    centres = minimum_filter1d(pgd > COHERENT, width, mode="constant")
    return maximum_filter1d(centres, width, origin=width % 2 - 1)


def noise_shares(
    analytic: np.ndarray, mesh: Mesh, samples: float, rng: np.random.Generator
) -> Array:
    """The sustained shares of noise with the signals' spectrum and their smoothness in space."""
    scaled = analytic / analytic.std(axis=1, keepdims=True)
    length = next_fast_len(scaled.shape[1])
    power = (np.abs(fft(scaled, length)) ** 2).mean(axis=0)
    power = np.maximum(uniform_filter1d(power.astype(float), 9, mode="wrap"), 0)
    bins = np.flatnonzero(power > 1e-4 * power.max())
    # Keeping the real part, by distance alone, leaves no lag and no favoured direction.
    correlation = (scaled @ scaled.conj().T).real / scaled.shape[1]
    apart = np.rint(4 * np.abs(mesh.places - mesh.places[:, None]) / mesh.spacing).astype(int)
    by_distance = np.bincount(apart.ravel(), correlation.ravel()) / np.bincount(apart.ravel()).clip(
        1
    )
    variances, shapes = np.linalg.eigh(by_distance[apart])
    mixing = shapes * np.sqrt(variances.clip(0))
    spectrum, shares = np.zeros((len(scaled), length), dtype=np.complex64), []
    for _ in range(SURROGATES):
        white = rng.standard_normal((len(scaled), 2 * len(bins)))
        spectrum[:, bins] = (mixing @ white).view(complex) * np.sqrt(power[bins])
        shares.append(sustained(directionality(mesh.gradient(ifft(spectrum))), samples).mean())
    return np.array(shares)


def steadiness_p_value(headings: np.ndarray, blocks: int, rng: np.random.Generator) -> float:
    """Whether unit headings shaped (electrode, time) agree from one block of time to another.

    Noise that reaches all electrodes at once, however smooth, looks the same played backwards.
    Each block's mean heading is then as likely as its opposite, and signs may be flipped. The first
    third of each block is skipped, so that it owes nothing to the block before.
    """
    parts = np.array_split(headings, blocks, axis=1)
    means = np.array([np.nansum(part[:, part.shape[1] // 3 :], axis=1) for part in parts])
    agreement = (means @ means.conj().T).real.astype(float)
    signs = rng.choice([-1.0, 1.0], (FLIPS, blocks))
    flipped = ((signs @ agreement) * signs).sum(axis=1)
    return float((1 + (flipped >= agreement.sum() * (1 - 1e-9)).sum()) / (1 + FLIPS))


def _neighbours(offsets: np.ndarray) -> list[int]:
    """The nearest electrodes that span the plane, and any about as near; none behind another."""
    chosen: list[int] = []
    reach = np.inf
    for j in np.argsort(np.abs(offsets))[1:]:
        if abs(offsets[j]) > reach:
            break
        angles = np.angle(offsets[j] / offsets[chosen])
        if (np.abs(angles) > np.pi / 7).all():
            chosen.append(int(j))
            if (np.abs(np.sin(angles)) > 0.4).any():
                reach = min(reach, 1.25 * abs(offsets[j]))
    if np.isinf(reach):
        raise InputError("The live electrodes lie along a line. Check their x_mm and y_mm.")
    return chosen
