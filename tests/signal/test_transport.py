import numpy as np
import pytest
from scipy.optimize import linprog

from bayes_erg import InputError, circular_barycenter, circular_distance
from bayes_erg.gastric.directions.features import abnormal_fraction
from bayes_erg.models.von_mises import Mixture


def von_mises(mean_deg, kappa, bins=72):
    return Mixture(np.array([kappa * np.exp(1j * np.radians(mean_deg))]), np.ones(1)).masses(bins)


def linear_program(densities, fixed=None):
    """The least mean cost of moving each density to one other: the given one, or the best."""
    count, bins = densities.shape
    turn = 2 * np.pi * np.arange(bins) / bins
    cost = np.angle(np.exp(1j * (turn - turn[:, None]))).ravel() ** 2
    rows, columns = np.kron(np.eye(bins), np.ones(bins)), np.kron(np.ones(bins), np.eye(bins))
    alike = np.kron(np.diff(np.eye(count), axis=0) if fixed is None else np.eye(count), columns)
    totals = np.r_[densities.ravel(), np.zeros(len(alike)) if fixed is None else fixed]
    return linprog(
        np.tile(cost, count) / count,
        A_eq=np.vstack([np.kron(np.eye(count), rows), alike]),
        b_eq=totals,
    ).fun


def test_known_distances():
    assert circular_distance([np.eye(72)[5], von_mises(0, 5)], np.ones(72)) == pytest.approx(
        [3.2911, 1.8432], abs=1e-4
    )
    assert circular_distance(von_mises(170, 5), von_mises(-170, 5)) == pytest.approx(
        0.1217, abs=1e-4
    )
    assert abnormal_fraction(von_mises(0, 5, 720)) == pytest.approx(0.03063, abs=1e-5)


@pytest.mark.parametrize("turn", [0, 17, 55, 93])
def test_rotating_both_samples_changes_nothing(turn):
    samples = ([10, 11, 40, 60], [21, 15, 70, 95])
    first, second = (np.roll(np.bincount(sample, minlength=100), turn) for sample in samples)
    assert circular_distance(first, second, order=1) / (2 * np.pi) == pytest.approx(0.12)
    assert circular_distance(first, second) / (2 * np.pi) ** 2 == pytest.approx(0.01755)


def test_a_barycenter_goes_the_short_way_round():
    pair = [von_mises(150, 10), von_mises(-150, 10)]
    assert circular_barycenter(pair) == pytest.approx(von_mises(180, 10), abs=1e-4)
    assert circular_distance(circular_barycenter(pair), pair).mean() == pytest.approx(
        0.2741, abs=1e-4
    )


@pytest.mark.parametrize(("bins", "evenness"), [(12, 1), (13, 0.1), (24, 0.02)])
def test_random_densities_against_the_linear_program(rng, bins, evenness):
    for count in (2, 3, 4, 5):
        densities = rng.dirichlet(np.full(bins, evenness), count)
        assert circular_distance(*densities[:2]) == pytest.approx(
            linear_program(densities[:1], densities[1]), abs=1e-5
        )
        ours = circular_distance(circular_barycenter(densities), densities).mean()
        assert ours == pytest.approx(linear_program(densities), abs=1e-5)


def test_negative_masses_are_refused():
    with pytest.raises(InputError, match="0 or more"):
        circular_distance([1, -1, 1], [1, 1, 1])
