"""The quick ways give what the plain ones do."""

import os
import threading

import numpy as np
import pytest

from bayes_erg.core.forks import in_forks
from bayes_erg.models.joint import coarsened
from bayes_erg.results.summaries import median, quantiles


@pytest.mark.parametrize("shape", [(1, 3), (7,), (500, 4, 3)])
def test_quantiles_are_numpys(rng, shape):
    draws, shares = rng.standard_normal(shape), (0, 0.025, 0.5, 0.975, 1)
    assert np.allclose(quantiles(draws, shares), np.quantile(draws, shares, axis=0))
    assert np.array_equal(median(draws), np.median(draws, axis=0))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e4])
@pytest.mark.parametrize("cycles", [0.2, 30])
def test_rounded_draws_keep_the_spread_of_a_curve_and_of_its_slope(rng, unit, cycles):
    phase = np.linspace(0, 2 * np.pi * cycles, 400)
    draws = unit * (20 + rng.standard_normal((2000, 2)) @ [np.sin(phase), np.cos(phase)])
    rounded = coarsened(draws)
    assert len(np.unique(rounded)) < draws.size / 10
    assert np.abs(rounded - draws).max() < unit / 15
    assert np.diff(rounded).std(axis=0) == pytest.approx(np.diff(draws).std(axis=0), rel=0.03)


def test_forks_keep_order_and_errors():
    assert in_forks([lambda k=k: k for k in range(9)], 2) == list(range(9))
    with pytest.raises(ZeroDivisionError):
        in_forks([lambda: 1, lambda: 1 / 0], 2)


def test_nothing_is_forked_beside_a_thread_or_on_one_core():
    assert in_forks([os.getpid] * 2, 1) == [os.getpid()] * 2
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        assert in_forks([os.getpid] * 2, 2) == [os.getpid()] * 2
    finally:
        done.set()
