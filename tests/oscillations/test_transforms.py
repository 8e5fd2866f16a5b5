import numpy as np
import pytest

from bayes_erg import InputError
from bayes_erg import oscillations as tf
from bayes_erg.oscillations.decompositions import blaschke_factors
from bayes_erg.oscillations.frames import Frames, centres_of_gravity
from bayes_erg.oscillations.gabor import sparse_coefficients

T = np.arange(1000) / 100
CHIRP = np.cos(2 * np.pi * (5 * T + T**2))
FINE = {"window_s": 0.25, "step_hz": 0.05}
INNER = slice(150, 850)
TRANSFORMS = [
    tf.stft,
    tf.synchrosqueeze,
    tf.reassigned,
    tf.conceft,
    tf.cwt,
    tf.wigner_ville,
    tf.sparse_gabor,
]


def cosine(hz, time_s=T):
    return np.cos(2 * np.pi * hz * time_s)


def peak_hz(transform):
    return transform.frequency_hz[np.abs(transform.values[len(transform.time_s) // 2]).argmax()]


def test_a_unit_cosine_has_the_known_heights():
    assert np.abs(tf.stft(cosine(10), 100, **FINE).values[500]).max() == pytest.approx(
        0.31333, abs=1e-5
    )
    assert np.abs(tf.cwt(cosine(10), 100, band_hz=(5, 20)).values[500]).max() == pytest.approx(
        1, abs=1e-4
    )


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_every_axis_is_in_hertz_and_seconds(transform):
    result = transform(cosine(197.35, np.arange(1000) / 1000), 1000)
    gaps = np.abs(result.frequency_hz - 197.35)
    assert abs(peak_hz(result) - 197.35) <= np.sort(gaps)[1]
    assert result.time_s[-1] == pytest.approx(1, abs=0.05)
    assert result.plot().axes[0].get_title("left") == result.method


def test_wigner_ville_has_a_cross_term():
    result = tf.wigner_ville(cosine(10) + cosine(20), 100)
    assert peak_hz(result) == pytest.approx(15)
    assert result.values.mean(axis=0)[[200, 400]].min() > 20 * abs(result.values.mean(axis=0)[300])


def test_reassignment_puts_a_chirp_on_its_line():
    batches = list(centres_of_gravity(Frames(CHIRP, 100, **FINE), floor=0.01))
    _, time_s, hz = np.hstack(batches[3:-3])  # away from the ends
    assert np.ptp(time_s) > 6
    assert hz == pytest.approx(5 + 2 * time_s, abs=1e-3)


def test_synchrosqueezing_follows_and_rebuilds_a_chirp():
    squeezed = tf.synchrosqueeze(CHIRP, 100, **FINE)
    assert np.abs(np.rint((tf.ridge(squeezed) - 5 - 2 * T) / 0.05))[INNER].max() <= 1
    (found,) = tf.components(squeezed, half_width_hz=1)
    assert np.linalg.norm((found.signal - CHIRP)[INNER]) < 0.0015 * np.linalg.norm(CHIRP[INNER])
    assert found.amplitude[INNER] == pytest.approx(1, abs=0.01)
    single = tf.conceft(CHIRP, 100, windows=1, combinations=1, seed=1, **FINE)
    assert np.abs(single.values - np.abs(squeezed.values)).sum() < 1e-3 * single.values.sum()


def test_each_ridge_keeps_its_component():
    time_s = np.arange(2000) / 500
    both = np.cos(2 * np.pi * (20 * time_s + 3.75 * time_s**2)) + cosine(80, time_s)
    chirp, tone = sorted(
        tf.components(tf.synchrosqueeze(both, 500), 2), key=lambda c: c.frequency_hz.mean()
    )
    assert chirp.frequency_hz[200:-200] == pytest.approx(20 + 7.5 * time_s[200:-200], abs=0.6)
    assert tone.frequency_hz[200:-200] == pytest.approx(80, abs=0.6)


def test_a_ridge_is_the_best_of_all_paths(rng):
    values = rng.uniform(0.1, 1, (6, 4))
    paths = np.array(list(np.ndindex(*[4] * 6)))
    totals = np.log(values[range(6), paths]).sum(axis=1) - 0.2 * (np.diff(paths) ** 2).sum(axis=1)
    assert (
        tf.ridge(tf.TimeFrequency(values, np.arange(6), np.arange(4), "")).tolist()
        == paths[totals.argmax()].tolist()
    )


def test_deshaping_finds_the_fundamental():
    time_s = np.arange(2000) / 25
    wave = sum(a * cosine(1.2 * k, time_s) for k, a in enumerate((0.5, 1, 0.6, 0.3), 1))
    peaks = [
        peak_hz(transform(wave, 25, window_s=4, step_s=1)) for transform in (tf.stft, tf.deshape)
    ]
    assert peaks == pytest.approx([2.4, 1.2], abs=0.03)


def test_two_tones_come_apart():
    time_s = np.arange(2000) / 200
    slow, fast = cosine(1, time_s), cosine(8, time_s)
    for modes in (tf.emd(slow + fast), tf.iterative_filtering(slow + fast, 200)):
        assert np.corrcoef(modes[0], fast)[0, 1] > 0.99
        assert modes.sum(axis=0) == pytest.approx(slow + fast)
    kept, left = (
        tf.iterative_filtering(tone, 200, half_width_s=1 / 8)[0][200:-200] for tone in (fast, slow)
    )
    assert kept == pytest.approx(fast[200:-200], abs=1e-6)
    assert np.abs(left).max() == pytest.approx(0.00013, abs=5e-6)


@pytest.mark.parametrize(("size", "phase"), [(1, 0), (1, 1), (0.5, 2), (1.5, 0.5)])
def test_tones_an_octave_apart_come_apart(size, phase):
    time_s = np.arange(2000) / 200
    fast, slow = cosine(5, time_s), size * np.cos(2 * np.pi * 2.5 * time_s + phase)
    error = tf.iterative_filtering(fast + slow, 200)[0] - fast
    assert error[200:-200].std() < 0.02 * max(fast.std(), slow.std())


def test_blaschke():
    z = np.exp(2j * np.pi * np.arange(256) / 256)
    assert blaschke_factors(z**3 * (2 + z))[0] == pytest.approx(z**3)
    assert tf.blaschke((z**3 * (2 + z)).real, 2)[:2] == pytest.approx(np.array([2 * z**3, z**4]))


def test_sparse_coefficients():
    assert sparse_coefficients(np.array([3, 0.5]), np.array, np.array, 1) == pytest.approx([2, 0])
    assert (tf.sparse_gabor(cosine(10), 100).values != 0).mean() < 0.06


def test_scattering_finds_a_carrier_and_its_modulation():
    time_s = np.arange(4000) / 400
    found = tf.scattering(
        (1 + 0.8 * cosine(4, time_s)) * cosine(40, time_s), 400, band_hz=(10, 160)
    ).mean("time_s")
    assert found["first"].idxmax() == pytest.approx(40)
    assert found["second"].sel(frequency_hz=40, method="nearest").idxmax() == pytest.approx(4)


def test_the_diffusion_map_of_a_circle():
    turn = np.exp(2j * np.pi * np.arange(200) / 200)
    coordinates, eigenvalues = tf.diffusion_map(
        np.column_stack([turn.real, turn.imag]), epsilon=0.1
    )
    assert eigenvalues == pytest.approx([1, 0.97467, 0.97467], abs=1e-5)
    assert np.ptp(np.hypot(*coordinates.T)) < 1e-9


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_bad_input_is_refused(transform):
    with pytest.raises(InputError, match="first at position 3"):
        transform(np.where(np.arange(1000) == 3, np.nan, CHIRP), 100)
    with pytest.raises(InputError, match="rate is missing"):
        transform(CHIRP)
    with pytest.raises(InputError, match=r"over the limit.*(step_s|in parts)"):
        transform(np.ones(10_100_000, dtype=np.int8), 100)
