from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from scipy import stats

from bayes_erg import Cohort, bump, compare, load, simulate_study, write_report

QUICK = {"seed": 1, "progress": False, "points": 120, "window_ms": (-20, 100)}


@pytest.fixture(scope="module")
def twins():
    return simulate_study({"A": Cohort(30), "B": Cohort(30)}, flashes=(-0.1, 1.2), seed=4)


@pytest.fixture(scope="module")
def sampled(twins):
    return compare(twins, covariates=["age"], screen=False, sensitivity=False, **QUICK)


def changed(study, scale=1.0, delay_ms=0.0):
    ill = (study.traces.group == "B").to_numpy()
    return replace(
        study,
        time_ms=tuple(t + delay_ms * b for t, b in zip(study.time_ms, ill, strict=True)),
        amplitude_uv=tuple(y * scale**b for y, b in zip(study.amplitude_uv, ill, strict=True)),
    )


@pytest.mark.parametrize(
    ("scale", "delay_ms", "claimed"),
    [(0.6, 0, {"size"}), (1, 2, {"delay"}), (0.5, 4, {"size", "delay"})],
)
def test_size_and_delay_are_told_apart(twins, scale, delay_ms, claimed):
    before, after = (
        compare(study, posterior=False, level=0.01, **QUICK).findings.set_index("aspect")
        for study in (twins, changed(twins, scale, delay_ms))
    )
    assert set(after.index[after.found]) == {"curve", *claimed}
    ratio = (100 + after.estimate["size"]) / (100 + before.estimate["size"])
    assert ratio.to_numpy() == pytest.approx(scale, rel=0.02)
    moved = after.estimate["delay"] - before.estimate["delay"]
    assert moved.to_numpy() == pytest.approx(delay_ms, abs=0.2)  # a fifth of a step


def test_a_late_bell_is_another_shape_and_is_placed():
    cohorts = {"A": Cohort(25), "B": Cohort(25, effect=bump(4, 70, 12))}
    table = compare(
        simulate_study(cohorts, flashes=(1.2,), seed=1), posterior=False, **QUICK
    ).findings
    shape = table.set_index("aspect").loc["shape"]
    assert shape.found
    assert shape.estimate == pytest.approx(70, abs=6)


def test_a_lost_response_has_a_size_and_no_delay(twins, rng):
    lost = changed(twins, scale=1e-9)
    lost = replace(
        lost, amplitude_uv=tuple(y + rng.normal(0, 1, len(y)) for y in lost.amplitude_uv)
    )
    table = compare(lost, posterior=False, **QUICK).findings.set_index("aspect")
    assert table.estimate["size"].to_numpy() == pytest.approx(-100, abs=2)
    assert table.estimate["delay"].isna().all()
    assert table.reason["delay"].str.contains("no clear wave").all()


def test_the_findings_are_the_same_without_stan(twins, sampled, monkeypatch, tmp_path):
    monkeypatch.setattr("bayes_erg.stan.sampling.executable", None)
    quick = compare(twins, covariates=["age"], screen=False, posterior=False, **QUICK)
    for name in ("findings", "difference", "regions", "measures"):
        pd.testing.assert_frame_equal(quick.tables[name], sampled.tables[name])
    assert "Hamiltonian" not in write_report(quick, tmp_path).read_text()
    pd.testing.assert_frame_equal(load(tmp_path).findings, quick.findings, check_dtype=False)


def test_a_stricter_level_widens_the_band(twins):
    usual, strict = (
        compare(twins, posterior=False, level=level, **QUICK).difference for level in (0.05, 0.005)
    )
    assert (strict.upper_uv > usual.upper_uv).all()


def test_the_draws_know_that_a_subjects_eyes_and_flashes_go_together(sampled):
    def derived(array):
        own = array.sel(group="A", eye=["right", "left"]).sel(time_ms=30, method="nearest")
        return own.mean("eye").sum("flash", skipna=False), own.diff("eye").diff("flash")

    draws, subjects = (
        sampled.draws["posterior"]["mu"],
        sampled.draws["observed_data"]["amplitude_uv"],
    )
    for ours, theirs in zip(derived(draws), derived(subjects), strict=True):
        assert float(ours.std()) == pytest.approx(
            stats.sem(theirs.values.ravel(), nan_policy="omit"), rel=0.2
        )
    assert np.allclose(
        draws.sel(eye="both"), draws.sel(eye=["right", "left"]).mean("eye"), atol=0.05
    )


def test_arviz_reads_a_saved_comparison(sampled, tmp_path):
    sampled.save(tmp_path)
    draws = load(tmp_path).draws
    assert draws["posterior"]["slope"].covariate.values.tolist() == ["age_years"]
    assert az.summary(draws, var_names=["df", "scale"], round_to=3).r_hat.max() <= 1.01
    assert az.loo(draws).n_data_points == 60
    az.plot_trace(draws, var_names=["df"])
    az.plot_energy(draws)
    az.plot_ppc_dist(draws, var_names=["scores"])
    plt.close("all")
    real, invented = (draws[node]["scores"] for node in ("observed_data", "posterior_predictive"))
    assert float(invented.std()) == pytest.approx(float(real.std()), rel=0.2)
