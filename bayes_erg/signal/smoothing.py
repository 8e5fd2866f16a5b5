"""Short traces smoothed, each by its own amount, and how noisy they are."""

import numpy as np
from scipy.fft import dct, idct, next_fast_len

from bayes_erg.core.arrays import Array

QUARTILE_TO_SD = 1 / 0.6745


class Smoother:
    """Evenly sampled traces, a row each, ready to be smoothed several times over."""

    def __init__(self, time_ms: Array, curves: Array) -> None:
        self._length = curves.shape[1]
        padded = next_fast_len(self._length, real=True)
        self._spectra = dct(
            np.pad(np.float32(curves), ((0, 0), (0, padded - self._length)), "edge")
        )
        step_ms = (time_ms[:, -1:] - time_ms[:, :1]) / (self._length - 1)
        self._exponents = np.float32(-((np.pi * np.arange(padded) / padded / step_ms) ** 2) / 2)

    def __call__(self, sd_ms: Array | float) -> Array:
        """Smooth with a Gaussian, and add back the smoothed remainder, which spares the peaks."""
        lost = 1 - np.exp(np.maximum(self._exponents * np.float32(sd_ms).reshape(-1, 1) ** 2, -30))
        return idct(self._spectra * (1 - lost**2))[:, : self._length]


def robust_sd(deviations: Array) -> Array:
    """Each row's spread about zero, which a response in under half of it does not inflate."""
    sizes = np.abs(deviations[:, :: 1 + deviations.shape[1] // 200])
    middle = sizes.shape[1] // 2
    return QUARTILE_TO_SD * np.partition(sizes, middle, axis=1)[:, middle]
