import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import InputError, fit_angles, load
from bayes_erg.cli import main
from bayes_erg.models.von_mises import Angles, Mixture, dictionary, fit_dictionary
from tests.particles.arviz_checks import assert_arviz_reads

QUIET = {"seed": 1, "progress": False}


def test_turtles(shared, tmp_path):
    options = [
        "--column",
        "Direction_deg",
        "--unit",
        "degrees",
        "--method",
        "em",
        "--out",
        str(tmp_path),
    ]
    assert main(["angles", str(shared / "turtles/turtles.csv"), *options]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    found = pd.DataFrame(summary["components"])[["mean_deg", "kappa"]].to_numpy()
    assert found == pytest.approx(np.array([[63.47, 2.62], [241.20, 8.45]]), abs=0.006)
    assert summary["log_likelihood"] == pytest.approx(-105.410, abs=1e-3)


def test_one_component_is_scipys(rng):
    assert np.exp(Mixture(np.array([5 + 0j]), np.ones(1)).log_density(np.ones(1))) == pytest.approx(
        0.86714, abs=1e-5
    )
    angles = rng.vonmises(2, 3, 500)
    kappa, mean, _ = stats.vonmises.fit(angles, fscale=1)
    row = fit_angles(angles, unit="radians", method="em", **QUIET).components.iloc[0]
    assert (row.kappa, row.mean_deg) == pytest.approx((kappa, np.degrees(mean)), rel=1e-5)


@pytest.mark.parametrize("method", ["em", "bayes"])
@pytest.mark.parametrize("kappa", [0, 800, 1e6, np.inf])
def test_extreme_concentrations_stay_finite(rng, method, kappa):
    angles = np.ones(200) if np.isinf(kappa) else rng.vonmises(1, kappa, 200)
    result = fit_angles(angles, unit="radians", components=1, method=method, **QUIET)
    assert np.isfinite([result.summary["log_likelihood"], *result.density["density"]]).all()
    assert result.components.kappa[0] == pytest.approx(min(kappa, 1e7), rel=0.3, abs=0.3)


def test_the_posterior_has_the_known_width_and_ignores_copies(rng):
    angles = stats.vonmises(5).ppf((np.arange(400) + 0.5) / 400)
    rows = pd.DataFrame({"angle": angles, "block": range(400), "count": 5000})
    result = fit_angles(rows, unit="radians", components=1, **QUIET)
    assert result.summary["effective_angles"] == pytest.approx(400, abs=2)
    assert np.radians(result.draws["posterior"]["mean_deg"].std()) == pytest.approx(
        0.024, abs=0.002
    )


def test_two_components_across_zero_are_recovered_and_reported(rng, tmp_path):
    angles = np.degrees(np.r_[rng.vonmises(0, 6, 700), rng.vonmises(3, 10, 300)]) % 360
    pd.DataFrame({"a": angles}).to_csv(tmp_path / "a.csv", index=False)
    assert (
        main(
            [
                "angles",
                str(tmp_path / "a.csv"),
                "--column",
                "a",
                "--unit",
                "degrees",
                "--seed",
                "1",
                "--out",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    table = load(tmp_path / "out").components
    assert table.weight.to_numpy() == pytest.approx([0.7, 0.3], abs=0.02)
    assert table.kappa.to_numpy() == pytest.approx([6, 10], rel=0.2)
    assert_arviz_reads(load(tmp_path / "out").draws)
    assert (table.mean_deg_upper - table.mean_deg_lower).max() < 6


def test_the_dictionary_finds_its_own_atoms(rng):
    assert (len(dictionary(published=True)), len(dictionary(published=False))) == (82, 163)
    truth = Mixture(np.array([5, 10]) * np.exp(1j * np.radians([20, 180])), np.array([0.7, 0.3]))
    fit = fit_dictionary(
        Angles.of(np.radians(np.arange(360)), 1e4 * truth.masses(360)),
        dictionary(published=True),
        rng,
    )
    assert fit.point == pytest.approx(truth.point)
    assert fit.weight == pytest.approx(truth.weight, abs=1e-3)


def test_repeated_angles_are_worth_about_their_distinct_number(rng):
    block = np.arange(60) // 3
    sizes = [
        Angles.of(rng.vonmises(0, 2, 60), np.full(60, 300), block).effective for _ in range(50)
    ]
    assert 46 < np.median(sizes) < 78


def test_the_wrong_unit_is_refused(rng):
    with pytest.raises(InputError, match="--unit degrees"):
        fit_angles(rng.uniform(0, 360, 50), unit="radians")
    with pytest.raises(InputError, match="--unit radians"):
        fit_angles(rng.uniform(0, 6, 50), unit="degrees")
