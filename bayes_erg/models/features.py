"""The few numbers by which curves are told apart. None of them is made with the groups' labels."""

from functools import lru_cache

import numpy as np
from scipy.fft import dct, idct, irfft, next_fast_len, rfft
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import find_peaks

from bayes_erg.core.arrays import Array

BELLS_MS = (2, 5, 12, 30)  # SDs; for a long trace, in proportion
USUAL_SPAN_MS = 400
COMPONENTS = (2, 12)  # the fewest and the most; otherwise one for each three subjects
FASTEST_HZ = 300
MOST_FREQUENCIES = 150
RESOLUTION = 1e-5  # power below this share of the strongest frequency's is never magnified
OWN_COVARIANCE = 0.5  # the weight of the sample's covariance, against a stationary one
REMNANT = 1 / 3  # of a response; in less, drift or an artefact can pass for the wave
DRIFT_SHARE, DELAY_SHARE = 0.3, 0.4  # of the time to the largest wave


class Template:
    """A stimulus's usual response, against which each curve has a size and a delay."""

    def __init__(self, time_ms: Array, mean: Array) -> None:
        self.time_ms, self.mean, self.step_ms = time_ms, mean, time_ms[1] - time_ms[0]
        self._after = time_ms > 0 if (time_ms > 0).sum() > 3 else np.ones(len(time_ms), bool)
        brisk = np.abs(mean - gaussian_filter1d(mean, 20 / self.step_ms, mode="nearest"))
        self.peak_ms = float(np.clip(time_ms[(brisk * self._after).argmax()], 25, 200))
        reach = round(DELAY_SHARE * self.peak_ms / self.step_ms)
        self._reach = int(np.clip(reach, 2, (len(time_ms) - 1) // 2))
        self.reach_ms = self._reach * self.step_ms

    def features(self, residuals: Array, own: Array) -> dict[str, Array]:
        """Sets of features, a column each, by the kind of difference that they would show.

        `own` is each subject's part in the template. It is left out of that subject's features, in
        which its noise would meet itself, and so make a noisier group look larger.
        """
        bells = bells_on(self.time_ms[0], self.time_ms[-1], len(self.time_ms))
        broad = bells[bells.sum(axis=1) * self.step_ms > 3 * BELLS_MS[0]]
        usual = self.mean - own
        ripple = usual - gaussian_filter1d(usual, BELLS_MS[0] / self.step_ms, mode="nearest")
        wave, brisk = self._brisk(usual) * self._after, self._brisk(residuals)
        white = whitened(residuals, self.step_ms)
        components = np.linalg.eigh(_gram(residuals))[1][:, ::-1][
            :, : np.clip(len(own) // 3, *COMPONENTS)
        ]
        return {
            "size": np.vecdot(brisk, wave)[:, None],
            "whitened size": np.vecdot(white, usual)[:, None],
            "delay": np.column_stack(
                [np.vecdot(a, np.gradient(b, axis=1)) for a, b in ((brisk, wave), (white, usual))]
            ),
            "part": np.column_stack(
                [white @ bells.T, (white * usual) @ broad.T, np.vecdot(white, ripple)]
            ),
            "bell": residuals @ bells.T,
            "components": components if len(components) == len(own) else residuals @ components,
        }

    def align(self, curves: Array) -> tuple[Array, Array, Array]:
        """For curves recorded alike: each one's size, its delay in ms, and what these leave of it.

        The delay is found on their mean, and each curve is then read linearly at that delay. To
        seek each one's own would make a noisy curve look larger.
        """
        count, reach, fits = len(self.time_ms), self._reach, self._fits(curves)
        best = _nearest_peak(fits.mean(axis=0))
        before, top, after = fits[:, best - 1 : best + 2].T
        slope, bend = (after - before) / 2, 2 * top - before - after
        shifts = slope / max(bend.mean(), 1e-12)
        shift = float(np.clip(shifts.mean(), -1, 1))
        sizes, delay_ms = (
            top + shift * slope - shift**2 * bend / 2,
            (best + shift - reach) * self.step_ms,
        )
        delays_ms = delay_ms + (shifts - shifts.mean()) * self.step_ms
        moved = CubicSpline(self.time_ms, curves, axis=1)(
            (self.time_ms + delay_ms).clip(*self.time_ms[[0, -1]])
        )
        own_delay = np.outer(
            (delays_ms - delay_ms) * sizes.mean(), np.gradient(self.mean, self.step_ms)
        )
        rest = moved - np.outer(sizes, self.mean) + own_delay
        # Near either end, a moved curve has no samples of its own.
        rest[:, :reach], rest[:, count - reach :] = (
            rest[:, reach, None],
            rest[:, count - reach - 1, None],
        )
        return sizes, delays_ms, rest

    def undelayed(self, curves: Array) -> tuple[Array, Array]:
        """Each curve's own best delay in ms, and the curves with those taken away."""
        fits, rows = self._fits(curves), np.arange(len(curves))[:, None]
        # Of two cycles of a flicker that fit about as well, the nearer is taken.
        nearness = 1 - 0.2 * np.linspace(-1, 1, fits.shape[1]) ** 2
        best = (fits * nearness).argmax(axis=1).clip(1, fits.shape[1] - 2)
        before, top, after = fits[rows, best[:, None] + [-1, 0, 1]].T
        shift = ((after - before) / 2 / np.maximum(2 * top - before - after, 1e-12)).clip(-2, 2)
        steps, last = best + shift - self._reach, curves.shape[1] - 1
        at = (np.arange(last + 1) + steps[:, None]).clip(0, last - 1e-9)
        left, part = at.astype(int), at % 1
        return steps * self.step_ms, curves[rows, left] * (1 - part) + curves[rows, left + 1] * part

    def _fits(self, curves: Array) -> Array:
        """Each curve's size at each delay within reach."""
        wave = self._brisk(self.mean) * self._after
        length = next_fast_len(len(self.time_ms) + self._reach, real=True)
        products = irfft(rfft(self._brisk(curves), length) * rfft(wave, length).conj(), length)
        return products[:, np.arange(-self._reach, self._reach + 1)] / (wave @ wave + 1e-300)

    def _brisk(self, curves: Array) -> Array:
        sd = DRIFT_SHARE * self.peak_ms / self.step_ms
        return curves - gaussian_filter1d(curves, sd, mode="nearest", truncate=3)


def _nearest_peak(fit: Array) -> int:
    """The best delay. A flicker fits about as well a cycle away, and then the least is taken."""
    peaks = find_peaks(fit, height=fit.max() / 2)[0]
    if not len(peaks):
        return int(fit.argmax().clip(1, len(fit) - 2))
    return int(peaks[np.abs(peaks - len(fit) // 2).argmin()])


@lru_cache(maxsize=16)
def bells_on(start_ms: float, end_ms: float, count: int) -> Array:
    """Bells of several widths, a row each, that cover the time after the stimulus."""
    time_ms = np.linspace(start_ms, end_ms, count)
    first = max(start_ms, 0) if end_ms > 0 else start_ms
    rows = []
    for sd in np.multiply(BELLS_MS, max(1, (end_ms - first) / USUAL_SPAN_MS)):
        sd = max(sd, (time_ms[1] - time_ms[0]) / 2)
        # Quick waves come early, so later bells are no narrower than a fortieth of their time.
        centres = np.arange(first + min(sd, (end_ms - first) / 2), min(end_ms, first + 40 * sd), sd)
        rows.append(np.exp(-(((time_ms - centres[:, None]) / sd) ** 2) / 2))
    return np.vstack(rows)


def whitened(residuals: Array, step_ms: float) -> Array:
    """Curves times the inverse of their covariance. Its product with an effect best shows that.

    The covariance is partly the sample's, which knows that whole responses scale and shift, and
    partly that of stationary noise with the sample's spectrum, which needs few subjects.
    """
    times = residuals.shape[1]
    count = min(times, MOST_FREQUENCIES, 2 + round(2e-3 * FASTEST_HZ * step_ms * times))
    waves = dct(residuals, norm="ortho")[:, :count]
    power = (waves**2).mean(axis=0)
    gain = np.exp(
        -uniform_filter1d(np.log(power + RESOLUTION * power.max() + 1e-300), 3, mode="nearest") / 2
    )
    waves = waves * gain
    covariance = OWN_COVARIANCE * waves.T @ waves / len(waves) + (1 - OWN_COVARIANCE) * np.eye(
        count
    )
    return idct(np.linalg.solve(covariance, waves.T).T * gain, n=times, norm="ortho")


def _gram(values: Array) -> Array:
    """The smaller of the two matrices of products."""
    return values @ values.T if len(values) <= values.shape[1] else values.T @ values
