"""Simulated noise of many kinds, with no response in it."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

PROTOCOL_TIMES = {
    "dark-adapted": np.arange(-20, 200, 1.0),
    "light-adapted": np.arange(-20, 100, 0.5),
    "flash": np.arange(0, 250, 0.5),
    "pattern": np.arange(0, 150, 0.6),
    "multifocal": np.arange(0, 80, 1.0),
    "flicker 30 Hz": np.arange(0, 200, 0.5),
    "flicker": np.arange(0, 300, 1.0),
    "oscillatory potentials": np.arange(-20, 150, 0.5),
}


def noises(time_ms, count, rng):
    step, n = time_ms[1] - time_ms[0], len(time_ms)

    def made(shape):
        """The middle of a longer stretch, so that it has no start or end of its own."""
        values = shape(rng.standard_normal((count, 3 * n)))
        return (values / values.std())[:, n : 2 * n]

    def decaying(ms):
        return made(lambda x: lfilter([1], [1, -np.exp(-step / ms)], x))

    def smooth(ms):
        return made(lambda x: gaussian_filter1d(x, ms / step))

    def sinusoid(hz):
        return np.sin(2e-3 * np.pi * hz * time_ms + rng.uniform(0, 2 * np.pi, (count, 1)))

    slope = np.sqrt(np.arange(3 * n // 2 + 1) + 0.5)
    return {
        "white": made(np.copy),
        "decaying in 5 ms": decaying(5),
        "decaying in 20 ms": decaying(20),
        "random walk": made(np.copy).cumsum(axis=1),
        "pink": made(lambda x: np.fft.irfft(np.fft.rfft(x) / slope, 3 * n)),
        "smooth over 1 ms": smooth(1),
        "smooth over 4 ms": smooth(4),
        "drift over 8 ms": smooth(8) + 0.1 * made(np.copy),
        "drift over 25 ms": smooth(25) + 0.05 * made(np.copy),
        "slow sinusoid": sinusoid(rng.uniform(1, 5, (count, 1))) + 0.1 * made(np.copy),
        "mains hum": sinusoid(50) + 0.3 * decaying(5),
    }
