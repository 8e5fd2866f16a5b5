import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from bayes_erg import (
    ConvergenceError,
    InputError,
    fit_experts,
    load,
    predict_visits,
    simulate_perfusion,
    write_report,
)
from bayes_erg.cli import main
from bayes_erg.subgroups.simulate import LINES
from tests.arviz_checks import assert_arviz_reads

EM = {"method": "em", "seed": 1, "progress": False}
FORMULA = "ktrans ~ visit"
QUADRATIC = "age65 + I(age65^2)"


@pytest.fixture(scope="module")
def table():
    return simulate_perfusion(seed=1)


@pytest.fixture(scope="module")
def posterior(table):
    return fit_experts(table, FORMULA, label="response", seed=1, progress=False)


def fixed(result):
    return result.parameters.query("kind == 'fixed'")


@pytest.mark.parametrize(
    ("file", "formula", "options", "published"),
    [
        ("sleepstudy/sleepstudy", "Reaction ~ Days", {"random": "Days"}, {1: -875.970}),
        (
            "lcmm_data_hlme/data_hlme",
            "Y ~ Time*X1",
            {"random": "Time", "by_class": "Time", "gate": "X2 + X3"},
            {1: -790.51, 2: -773.82},
        ),
        (
            "lcmm_paquid/paquid",
            f"normMMSE ~ {QUADRATIC} + CEP",
            {"random": QUADRATIC, "by_class": QUADRATIC},
            {1: -8920.623, 2: -8899.228, 3: -8891.351},
        ),
        ("co2data/CO2data", "CO2 ~ GNP", {}, {2: -66.940}),
        ("flexmix_npreg/NPreg", "yn ~ x + I(x**2)", {}, {2: -642.545}),
    ],
)
def test_published_maxima_are_reached(shared, file, formula, options, published):
    result = fit_experts(shared / f"{file}.csv", formula, list(published), **options, **EM)
    gaps = result.selection["log_likelihood"] - list(published.values())
    assert gaps.min() > -0.01
    assert gaps[0] < 0.02
    if "paquid" in file:
        assert result.summary["class_sizes"] == [62, 438]
        assert result.selection["entropy"][1] == pytest.approx(0.5504, abs=1e-4)
    if "hlme" in file:
        errors = [0.54893, 0.64004, 0.17259, 0.19584, 0.64546, 0.20015]
        assert fixed(result)["se"].to_numpy() == pytest.approx(errors, abs=1e-3)


def test_one_class_is_an_ordinary_model(table):
    table = table.assign(high=(table.ktrans > 2) * 1)
    peers = {
        (FORMULA, "1", "gaussian"): smf.mixedlm(FORMULA, table, groups="subject").fit(reml=False),
        (FORMULA, "0", "gaussian"): smf.ols(FORMULA, table).fit(),
        ("high ~ visit", "0", "logistic"): smf.logit("high ~ visit", table).fit(disp=0),
    }
    for (formula, random, family), peer in peers.items():
        result = fit_experts(table, formula, 1, random=random, family=family, **EM)
        assert result.summary["log_likelihood"] == pytest.approx(peer.llf, abs=1e-4)
        assert fixed(result)["estimate"].to_numpy() == pytest.approx(peer.params[:2], abs=2e-3)


def test_the_posterior_recovers_the_papers_lines(posterior, table):
    rows = fixed(posterior)
    assert (np.abs(rows["estimate"] - LINES.T.ravel()) < 3 * rows["se"]).all()
    assert (
        posterior.memberships["class"].astype(int).to_numpy() == table.true_class[::3]
    ).mean() >= 0.95
    assert posterior.diagnostics.rhat_max[0] <= 1.01
    assert posterior.draws["posterior"]["beta"].dims == ("chain", "draw", "class", "term")


def test_arviz_reads_the_draws(posterior, table):
    assert_arviz_reads(posterior.draws)
    assert_arviz_reads(fit_experts(table, FORMULA, 2, **EM).draws, "approximation")
    assert set(posterior.tables) <= set(type(posterior).__annotations__)


def test_leave_one_out_chooses_too(table):
    result = fit_experts(table, FORMULA, (1, 2), criterion="loo", seed=1, progress=False)
    assert result.summary["classes"] == 2
    optimism = result.selection.eval("log_likelihood - elpd_loo")
    assert optimism.between(2, 12).all()


def test_labels_and_visits(posterior, table):
    wide = table.pivot(index="subject", columns="visit", values="ktrans")
    paired = posterior.visit_tests.query("test.str.startswith('paired') and visit == '2'")
    assert paired.p_value.item() == pytest.approx(stats.ttest_rel(wide[2], wide[0]).pvalue)
    counts = posterior.class_by_label["subjects"].to_numpy().reshape(2, 2)
    assert counts.sum() == 39
    assert posterior.summary["label_p_value"] == pytest.approx(stats.fisher_exact(counts).pvalue)


def test_a_saved_fit_forecasts_new_subjects(posterior, tmp_path):
    write_report(posterior, tmp_path)
    new = simulate_perfusion((100, 290), seed=2)
    last = new.visit == 2
    forecast = predict_visits(load(tmp_path), new.assign(ktrans=new.ktrans.mask(last)))[last]
    assert 0.9 < new.ktrans[last].between(forecast.lower, forecast.upper).mean() < 0.99
    assert (forecast["class"].astype(int) == new.true_class[last]).mean() > 0.95
    blind = predict_visits(posterior, new.head(3).assign(ktrans=np.nan))
    assert blind.predicted.to_numpy() == pytest.approx([2.125, 1.802, 1.479], abs=0.2)


def test_units_row_order_and_missing_visits_do_not_matter(table):
    table = table.assign(ktrans=table.ktrans.mask(table.index % 7 == 0))
    plain = fit_experts(table.dropna(), FORMULA, 2, **EM)
    other = table.assign(ktrans=1e-6 * table.ktrans, visit=2000 + 7 * table.visit)
    moved = fit_experts(other.sample(frac=1, random_state=0), FORMULA, 2, **EM)
    assert "17 of 117" in moved.summary["notes"][0]
    first, second = (
        r.memberships.set_index("subject").sort_index().probability_1 for r in (plain, moved)
    )
    assert second.to_numpy() == pytest.approx(first.to_numpy(), abs=1e-3)


def test_named_visits_and_logistic_experts_are_reported(table, tmp_path, rng):
    named = table.assign(visit=table.visit.map({0: "pre", 1: "early", 2: "post"}))
    result = fit_experts(named, FORMULA, 2, **EM)
    assert list(fixed(result).term.unique()) == ["Intercept", "visit[T.early]", "visit[T.post]"]
    assert "paired t" in write_report(result, tmp_path / "named").read_text()

    subject, x = np.repeat(np.arange(60), 12), rng.standard_normal(720)
    y = rng.random(720) < 1 / (1 + np.exp(np.where(subject < 20, 2, -2) * x))
    result = fit_experts(
        pd.DataFrame({"id": subject, "x": x, "y": y}),
        "y ~ x",
        (1, 2),
        family="logistic",
        seed=1,
        progress=False,
    )
    assert sorted(fixed(result).query("term == 'x'").estimate) == pytest.approx([-2, 2], abs=0.6)
    assert_arviz_reads(result.draws)
    assert "logistic" in write_report(result, tmp_path / "logistic").read_text()


def test_a_class_of_one_outlier_is_never_chosen():
    table = simulate_perfusion((0, 20), seed=4)
    table.loc[:2, "ktrans"] += 30
    result = fit_experts(table, FORMULA, (1, 2), **EM)
    assert result.summary["classes"] == 1
    with pytest.raises(ConvergenceError, match="do not support 4 classes"):
        fit_experts(pd.DataFrame({"y": [0.0] * 10 + [1.0] * 10}), "y ~ 1", 4, **EM)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("ktrans ~ I(__import__('os').getcwd())", {}, "not allowed"),
        ("ktrans ~ I(visit.__class__)", {}, "not allowed"),
        ("ktrans ~ {[v for v in visit]}", {}, "not allowed"),
        ("open('x') ~ visit", {}, "not allowed"),
        ("ktrans ~ visit^2", {}, r"write I\(visit\^2\)"),
        ("ktrans ~ visit + (1|subject)", {}, "--random"),
        ("ktrans ~ dose", {}, "no column 'dose'"),
        ("ktrans ~ visit + I(2 * visit)", {}, "follows from the others"),
        ("ktrans ~ log(visit)", {}, "not a finite number in row 1"),
        (FORMULA, {"gate": "visit"}, "changes within subjects"),
        (FORMULA, {"gate": "response", "label": "response"}, "cannot use"),
        (FORMULA, {"family": "logistic"}, "0 or 1"),
        (FORMULA, {"classes": 4}, "too few for 4 classes"),
    ],
)
def test_bad_models_are_refused(table, formula, options, message):
    with pytest.raises(InputError, match=message):
        fit_experts(table.head(30), formula, **options, **EM)


def test_the_command_reads_a_file_as_people_save_it(table, tmp_path):
    table = table.assign(
        subject=table.subject.replace({"P01": "=1+1", "P02": "NA"}), dob="2001-02-03"
    )
    text = table.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "study.csv").write_text(f"Perfusion study\n\n{text}")
    options = [
        "--formula",
        FORMULA,
        "--classes",
        "2",
        "--method",
        "em",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main(["experts", str(tmp_path / "study.csv"), *options]) == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    expected = fit_experts(table, FORMULA, 2, **EM).summary
    assert summary["class_sizes"] == expected["class_sizes"]
    assert summary["log_likelihood"] == pytest.approx(expected["log_likelihood"])
    assert list(load(tmp_path / "out").memberships.subject[:2]) == ["=1+1", "NA"]
    assert not any("2001-02" in path.read_text() for path in (tmp_path / "out").glob("*.csv"))
