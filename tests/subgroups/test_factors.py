"""Factors, subjects and each subject's own estimates."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import mixedlm

from bayes_erg import InputError, fit_experts, headline, load, predict_visits, write_report
from tests.conftest import CASES

EM = {"method": "em", "seed": 1, "progress": False}


@pytest.fixture
def visits(rng):
    table = pd.DataFrame({"subject": np.repeat(range(30), 4), "time": np.tile(range(4), 30)})
    table["site"] = table.subject % 3 + 1
    own = rng.normal(0, [1, 0.5], (30, 2))[table.subject]
    level = table.site.map({1: 20, 2: 40, 3: 30}) + own[:, 0]
    return table.assign(y=level + (1 + own[:, 1]) * table.time + rng.normal(0, 0.4, 120))


def effects(fit):
    return fit.parameters.query("kind == 'fixed'").set_index("term").estimate


def test_a_categorical_is_a_factor_in_its_own_order(visits, tmp_path):
    visits["site"] = pd.Categorical(visits.site, [3, 1, 2, 9])
    fit = fit_experts(visits, "y ~ time + site", 1, **EM)
    assert effects(fit).filter(like="site").to_dict() == pytest.approx(
        {"site[T.1]": -10, "site[T.2]": 10}, abs=1.5
    )
    fit.save(tmp_path)
    new = pd.DataFrame({"subject": ["new"], "time": 0, "site": 2, "y": np.nan})
    assert predict_visits(load(tmp_path), new).predicted.item() == pytest.approx(40, abs=1.5)


@pytest.mark.parametrize("term", ["C(site)", "place"])
def test_the_reference_level_can_be_chosen(visits, term):
    visits["place"] = visits.site.map({1: "a", 2: "B", 3: "c"})
    reference = {"place": "b"} if term == "place" else {"site": 2}
    fit = fit_experts(visits, f"y ~ time + {term}", 1, reference=reference, **EM)
    assert effects(fit).drop("time").tolist() == pytest.approx([40, -20, -10], abs=1.5)
    with pytest.raises(InputError, match="no level 'z'"):
        fit_experts(visits, f"y ~ {term}", 1, reference=dict.fromkeys(reference, "z"), **EM)


@pytest.mark.parametrize("term", ["C(site)", "C(site + 0)"])
def test_a_level_that_was_never_seen_is_not_predicted(term):
    fit = fit_experts(CASES / "others/numeric_factor.csv", f"y ~ time + {term}", 1, **EM)
    new = pd.DataFrame({"subject": ["new"], "time": 0, "site": 9, "y": np.nan})
    with pytest.raises(InputError, match="never"):
        predict_visits(fit, new)


def test_a_factor_takes_no_second_argument(visits):
    with pytest.raises(InputError, match="C takes one column"):
        fit_experts(visits, "y ~ C(time, 3)", 1, **EM)


def test_subjects_under_an_unknown_heading_are_asked_about(visits):
    table = visits.rename(columns={"subject": "Pt"})
    with pytest.raises(InputError, match="--subject pt"):
        fit_experts(table, "y ~ time", 1, **EM)
    assert len(fit_experts(table, "y ~ time", 1, subject="none", **EM).memberships) == 120
    notes = fit_experts(table[["time", "y"]], "y ~ time", 1, **EM).summary["notes"]
    assert "each row is taken as its own" in notes[0]


@pytest.mark.parametrize("method", ["em", "bayes"])
def test_random_effects_and_residuals_are_those_of_statsmodels(visits, method, tmp_path):
    formula, tolerance = "y ~ time + C(site)", 0.01 if method == "em" else 0.2
    fit = fit_experts(visits, formula, 1, random="time", **EM | {"method": method})
    peer = mixedlm(formula, visits, groups="subject", re_formula="time").fit(reml=False)
    assert fit.random_effects.estimate.to_numpy() == pytest.approx(
        np.ravel(list(peer.random_effects.values())), abs=tolerance
    )
    assert fit.residuals.residual.to_numpy() == pytest.approx(peer.resid.to_numpy(), abs=tolerance)
    if method == "em":
        errors = np.sqrt(np.diag(peer.random_effects_cov[0]))
        assert fit.random_effects.se[:2].to_numpy() == pytest.approx(errors, rel=0.02)
        assert "no funnel" in write_report(fit, tmp_path).read_text()


def test_predictions_name_their_scale(visits):
    fit = fit_experts(visits, "log(y) ~ time + C(site)", 1, **EM)
    row = predict_visits(fit, visits.head(4)).iloc[0]
    assert (row.scale, row["log(y)"]) == ("log(y)", pytest.approx(np.log(row.y)))
    assert row.y_lower == pytest.approx(np.exp(row.lower))
    assert row.y_median == pytest.approx(row.y, rel=0.1)


def test_a_fit_that_failed_is_named(rng):
    table = pd.DataFrame({"y": np.r_[rng.normal(0, 1, 40), 1000]})
    fit = fit_experts(table, "y ~ 1", [1, 2], **EM)
    assert fit.summary["warnings"][0].startswith("The fit of 2 classes was left out")
    assert headline(fit).endswith("The fit of 2 failed.")
