import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import ConvergenceError, InputError, fit_angles, load, write_report
from bayes_erg.cli import main
from bayes_erg.models.von_mises import Angles, Mixture, dictionary, fit_dictionary, sample_mixture
from tests.arviz_checks import assert_arviz_reads
from tests.conftest import CASES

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


def test_a_code_for_missing_is_not_an_angle():
    table = pd.read_csv(CASES / "others/angles_999.csv")
    for code in (999, -99, -1):
        with pytest.raises(InputError, match=f"is {code}, which may be a code"):
            fit_angles(table.replace(999, code), "dir", unit="degrees")
    fit = fit_angles(table.replace(999, np.nan), "dir", unit="degrees", method="em", **QUIET)
    assert fit.components.mean_deg.item() == pytest.approx(
        stats.circmean(table.dir[table.dir < 999], 360)
    )
    assert fit.components.kappa.item() == pytest.approx(4, abs=0.6)


def test_axial_angles_have_one_axis(tmp_path):
    fit = fit_angles(CASES / "others/angles_axial.csv", "dir", unit="degrees", axial=True, **QUIET)
    assert (fit.components.mean_deg.item() + 90) % 180 - 90 == pytest.approx(0, abs=3)
    assert fit.density.density.mean() == pytest.approx(1 / (2 * np.pi))
    assert "1 axis" in write_report(fit, tmp_path).read_text()


def test_bearings_may_be_points_of_the_compass(tmp_path):
    table = pd.DataFrame(
        {"angle": ["W"] * 11 + ["wnw", "WSW", "NW", "SW", None] * 3, "k": range(26)}
    )
    fit = fit_angles(table, unit="degrees", compass=True, components=1, method="em", **QUIET)
    assert fit.components.mean_deg.item() == pytest.approx(270)
    assert "clockwise from north: 270°" in write_report(fit, tmp_path).read_text()


def test_uniform_angles_get_no_direction(rng, tmp_path):
    def p_value(radians):
        return Angles.of(radians, np.ones(len(radians))).uniformity_p_value()

    for count, step in ((8, 1e-9), (60, 1e-9), (60, np.pi / 2)):
        uniform = (rng.uniform(0, 2 * np.pi, (2000, count)) / step).round() * step
        assert np.mean([p_value(each) <= 0.05 for each in uniform]) < 0.06
    for modes in (1, 2, 3, 4):
        assert p_value(rng.vonmises(2 * np.pi * np.arange(200) / modes, 20)) < 1e-3
    fit = fit_angles(np.arange(0, 360, 7), unit="degrees", **QUIET)
    assert fit.summary["components"][0]["mean_deg"] is None
    assert "No direction was found" in write_report(fit, tmp_path).read_text()


def test_a_better_fit_that_did_not_converge_is_named(rng, monkeypatch):
    def sample(angles, start, *rest):
        if len(start.weight) == 2:
            raise ConvergenceError("It did not.")
        return sample_mixture(angles, start, *rest)

    monkeypatch.setattr("bayes_erg.models.von_mises.sample_mixture", sample)
    monkeypatch.setattr("bayes_erg.gastric.directions.densities.TRIED", (1, 2))
    fit = fit_angles(rng.vonmises(np.arange(300) % 2 * 2, 8), unit="radians", **QUIET)
    assert fit.summary["warnings"][0].startswith("2 components fit best")
