"""Whether a spectrum has a peak above its aperiodic background."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import periodogram
from scipy.special import digamma
from scipy.stats import f_oneway, studentized_range

from bayes_erg.core.arrays import Array
from bayes_erg.signal.filters import bridged

NULLS = 1999
SEGMENT_CYCLES = 60
HEIGHTS, WIDTHS = (2, 5, 15, 60), (0.01, 0.03, 0.08)  # over the background; of the frequency


@dataclass(frozen=True)
class Peaks:
    """For each signal: its spectrum and background, a row each, and its most likely peak.

    `p_values` tests the peaks. It simulates their null, which is most of the work.
    """

    hz: Array
    power: Array
    background: Array
    peak_hz: Array
    height: Array
    p_values: Callable[[np.random.Generator], Array]


def find_peaks(
    values: Array,
    blanked: np.ndarray,
    rate_hz: float,
    band_hz: tuple[float, float],
    usual_hz: tuple[float, float],
) -> Peaks:
    """Test signals shaped (time, signal) for a rhythm within a band.

    The background is a parabola in log power and log frequency. The statistic is the Whittle
    likelihood ratio of a Lorentzian peak on it, averaged over centres, widths and heights, with
    most weight in the usual range. Its null comes from white noise with the same gaps, treated
    alike: the fit is linear in the logs, so the background's shape drops out.
    """
    cycle = round(rate_hz / np.mean(usual_hz))
    values = np.column_stack(
        [bridged(v, gaps, cycle) for v, gaps in zip(values.T, blanked.T, strict=True)]
    )
    # Differences flatten a steep spectrum, which would otherwise leak.
    steps, kept = np.diff(values, axis=0).T, ~(blanked[1:] | blanked[:-1]).T
    segments = max(1, round(steps.shape[1] / rate_hz * np.mean(usual_hz) / SEGMENT_CYCLES))
    span = (band_hz[0] / 2, min(1.6 * band_hz[1], 0.45 * rate_hz))
    hz, power = _spectra(steps, rate_hz, segments, span)
    shapes, prior = _templates(hz, band_hz, usual_hz)

    def evidence(spectra: Array) -> Array:
        """Each template's prior times its likelihood ratio, in logs."""
        excess = spectra / _background(hz, spectra, segments)
        fits = segments * (excess @ (shapes / (1 + shapes)).T - np.log1p(shapes).sum(axis=1))
        return (fits + np.log(prior)).astype(np.float32)

    def p_values(rng: np.random.Generator) -> Array:
        # Noise needs only the rate that the span needs.
        thin = max(1, int(rate_hz / (2.2 * span[1])))
        nulls: dict[bytes, Array] = {}
        found = []
        for observed, mask in zip(_log_total(evidence(power)), kept, strict=True):
            if mask.tobytes() not in nulls:
                nulls[mask.tobytes()] = _log_total(
                    evidence(_null_spectra(mask, thin, rate_hz, segments, hz, rng))
                )
            # In a long record a slightly wrong background is unusual too, but is not a peak.
            beaten = (nulls[mask.tobytes()] >= observed).sum() if observed > 0 else NULLS
            found.append((1 + beaten) / (1 + NULLS))
        return np.array(found)

    background = _background(hz, power, segments)
    centres = np.geomspace(*band_hz, 600)
    kernels = 1 / (
        1 + ((hz - centres[:, None]) / np.maximum(0.02 * centres[:, None], hz[1] - hz[0])) ** 2
    )
    heights = (power / background) @ (kernels / kernels.sum(axis=1, keepdims=True)).T
    likeliest = hz[shapes[evidence(power).argmax(axis=1)].argmax(axis=1), None]
    heights *= np.abs(centres - likeliest) < np.maximum(0.08 * likeliest, hz[1] - hz[0])
    undo = (2 * np.sin(np.pi * hz / rate_hz)) ** -2
    return Peaks(
        hz,
        power * undo,
        background * undo,
        centres[heights.argmax(axis=1)],
        heights.max(axis=1),
        p_values,
    )


def published_p_value(power: Array) -> float:
    """The paper's test on spectra shaped (window, bin): is the highest extremum above all others?

    It has no valid error rate, since its null is a flat spectrum of independent bins.
    """
    scaled = power / power.max(axis=1, keepdims=True)
    mean, (windows, bins) = scaled.mean(axis=0), scaled.shape
    overall = float(f_oneway(*scaled.T).pvalue)
    turns = np.flatnonzero(np.diff(mean)[1:] * np.diff(mean)[:-1] < 0) + 1
    extrema = np.sort(mean[np.union1d(turns, [mean.argmax()])])
    if len(extrema) == 1:
        return overall
    gap = (extrema[-1] - extrema[-2]) / np.sqrt(
        scaled.var(axis=0, ddof=1).mean() / windows + 1e-300
    )
    return max(
        overall, float(studentized_range.sf(min(gap, 50), len(extrema), bins * (windows - 1)))
    )


def _log_total(terms: Array) -> Array:
    """Row by row. SciPy's logsumexp would take most of the test's time."""
    top = terms.max(axis=1)
    return top + np.log(np.exp(terms - top[:, None]).sum(axis=1))


def _spectra(
    values: Array, rate_hz: float, segments: int, span: tuple[float, float]
) -> tuple[Array, Array]:
    pieces = values[:, : values.shape[1] // segments * segments].reshape(len(values), segments, -1)
    hz, power = periodogram(pieces, rate_hz, ("tukey", 0.1))
    inside = (hz >= span[0]) & (hz <= span[1])
    return hz[inside], power.mean(axis=1)[:, inside] + 1e-300


def _null_spectra(
    kept: np.ndarray, thin: int, rate_hz: float, segments: int, hz: Array, rng: np.random.Generator
) -> Array:
    length = len(kept) // segments
    mask = kept[np.linspace(0, length * segments - 1, length // thin * segments).astype(int)]
    rate, spacing = (
        rate_hz * (length // thin) / length,
        hz[1] - hz[0],
    )  # so that the bins are the same
    span = (hz[0] - spacing / 2, hz[-1] + spacing / 2)
    batches = np.array_split(np.arange(NULLS), segments + 3)
    noise = (rng.standard_normal((len(batch), len(mask)), np.float32) * mask for batch in batches)
    return np.vstack([_spectra(values, rate, segments, span)[1] for values in noise]).astype(float)


def _background(hz: Array, power: Array, segments: int) -> Array:
    basis = np.linalg.qr(np.vander(np.log(hz), 3))[0]
    return np.exp(np.log(power) @ basis @ basis.T + np.log(segments) - digamma(segments))


def _templates(
    hz: Array, band_hz: tuple[float, float], usual_hz: tuple[float, float]
) -> tuple[Array, Array]:
    """Peaks over a background of 1, a row each, and their prior probabilities."""
    spacing = hz[1] - hz[0]
    centres = np.arange(*band_hz, spacing)
    usual = (centres >= usual_hz[0]) & (centres <= usual_hz[1])
    weight = 0.7 * usual / usual.sum() + 0.3 / len(centres)
    widths = np.maximum(np.outer(WIDTHS, centres), spacing / 2)[..., None]
    shapes = np.multiply.outer(HEIGHTS, 1 / (1 + ((hz - centres[:, None]) / widths) ** 2))
    count = len(HEIGHTS) * len(WIDTHS)
    return shapes.reshape(-1, len(hz)), np.tile(weight, count) / count
