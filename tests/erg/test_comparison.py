from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_erg import Cohort, InputError, Priors, bump, compare, read_waveforms, simulate_study

QUICK = {"seed": 1, "progress": False, "sensitivity": False, "points": 60}
COLUMNS = {
    "curves": ["group", "time_ms", "mean_uv", "lower_uv", "upper_uv", "eye", "flash"],
    "difference": ["time_ms", "mean_uv", "lower_uv", "upper_uv", "eye", "flash"],
    "regions": ["start_ms", "end_ms", "eye", "flash"],
    "correlation": ["group", "time_ms", "other_time_ms", "correlation", "eye", "flash"],
    "eigenvalues": ["group", "rank", "eigenvalue", "eye", "flash"],
    "covariance_test": ["statistic", "p_value", "eye", "flash"],
    "diagnostics": ["rhat_max", "ess_bulk_min", "ess_tail_min", "divergences", "seconds"],
}


def one_eye(cohorts, seed=0, **options):
    return simulate_study(cohorts, eyes=("right",), flashes=(1.2,), seed=seed, **options)


def added(waveforms, effect):
    """The traces, each plus `effect(trace, time_ms)`."""
    rows = zip(
        waveforms.traces.itertuples(), waveforms.time_ms, waveforms.amplitude_uv, strict=True
    )
    return replace(waveforms, amplitude_uv=tuple(y + effect(trace, t) for trace, t, y in rows))


def covers(result, time_ms):
    return result.regions[(result.regions.start_ms <= time_ms) & (time_ms <= result.regions.end_ms)]


@pytest.mark.parametrize("model", ["calibrated", "published"])
def test_both_models_give_every_table(request, model):
    result = request.getfixturevalue(model)
    for name, columns in COLUMNS.items():
        assert result.tables[name][columns].notna().all(axis=None)
    assert {"right", "left"} <= set(covers(result, 95).eye)
    assert (covers(result, 95).mean_uv > 3).all()
    assert result.diagnostics.rhat_max.max() <= 1.01
    assert {"chain", "draw", "group", "eye", "time_ms"} <= set(result.draws.posterior["mu"].dims)
    b_wave = result.waves.query("wave == 'b_wave'")
    assert b_wave.time_ms.between(26, 34).all()
    assert b_wave.mean_uv.between(20, 38).all()
    for _, rows in result.eigenvalues.groupby(["group", "eye"]):
        assert rows.eigenvalue.sum() == pytest.approx(len(rows), rel=1e-4)
        assert rows.eigenvalue[:10].between(rows.lower[:10], rows.upper[:10]).all()


def test_the_band_holds_the_truth_at_the_recordings_own_step(calibrated):
    table = calibrated.difference
    assert set(table.eye) == {"both", "right", "left"}
    assert np.diff(table.time_ms.unique()) == pytest.approx(0.512, abs=0.002)
    assert bump(8, 95, 35)(table.time_ms).between(table.lower_uv, table.upper_uv).all()
    assert table[table.time_ms < 0].probability_exceeds.max() == 0
    assert covers(calibrated, 95).probability_exceeds.min() > 0.99


def test_only_the_calibrated_model_keeps_neighbours_correlated(calibrated, published):
    fitted, sample = "neighbour_correlation", "sample_neighbour_correlation"
    assert (calibrated.predictive[fitted] - calibrated.predictive[sample]).abs().max() < 0.03
    assert (published.predictive[fitted] < published.predictive[sample] - 0.3).all()


def test_an_unadjusted_confounder_is_named(calibrated):
    assert any("differ in sex" in warning for warning in calibrated.summary["warnings"])


def test_units_row_order_and_cores_change_nothing(study):
    table = study.to_frame()
    volts = table.assign(amplitude_v=table.amplitude_uv / 1e6).drop(columns="amplitude_uv")
    options = QUICK | {"eyes": "both"}
    first = compare(study, cores=1, **options)
    second = compare(volts.sample(frac=1, random_state=0), cores=2, **options)
    pd.testing.assert_frame_equal(first.difference, second.difference, atol=1e-4)
    scaled = compare(
        replace(study, amplitude_uv=tuple(y * 1e3 for y in study.amplitude_uv)), **options
    )
    assert scaled.difference.upper_uv.to_numpy() / 1e3 == pytest.approx(
        first.difference.upper_uv, abs=1e-3
    )


def test_the_grid_does_not_change_the_conclusion(study, calibrated):
    coarse, native = covers(compare(study, **QUICK), 95), covers(calibrated, 95)
    for column in ("start_ms", "end_ms"):
        assert coarse[column].to_numpy() == pytest.approx(native[column], abs=5)


def test_a_missing_eye_drops_nobody(study):
    lacking = study.traces.subject.isin(["S001", "S002", "S020"]) & (study.traces.eye == "left")
    counts = compare(study.select(~lacking), screen=False, **QUICK).counts.set_index(
        ["eye", "group"]
    )
    assert counts.loc["both", ["subjects", "eyes"]].to_numpy().tolist() == [[16, 30], [12, 23]]


def test_copies_of_traces_do_not_count_as_subjects():
    single = one_eye({"A": Cohort(10), "B": Cohort(10)})
    table = single.to_frame()
    tripled = pd.concat([table.assign(repeat=str(k)) for k in range(3)])
    once, thrice = (compare(data, screen=False, **QUICK) for data in (single, tripled))
    assert thrice.difference.upper_uv.to_numpy() == pytest.approx(
        once.difference.upper_uv, abs=1e-3
    )
    assert any("no subject effect" in note for note in once.summary["notes"])


def test_adjusting_removes_a_confounded_difference():
    cohorts = {"Young": Cohort(25, age_years=9), "Old": Cohort(25, age_years=14)}
    data = added(one_eye(cohorts), lambda trace, t: trace.age_years * bump(2, 95, 35)(t))
    assert len(covers(compare(data, **QUICK), 95)) == 1
    adjusted = compare(data, covariates=["Age"], **QUICK)
    assert adjusted.regions.empty
    assert not adjusted.summary["warnings"]


def test_three_groups_give_every_pair():
    cohorts = {
        "Treated": Cohort(12),
        "Control": Cohort(12),
        "Ill": Cohort(12, effect=bump(-12, 95, 35)),
    }
    result = compare(one_eye(cohorts), **QUICK)
    assert list(result.difference.contrast.unique()) == [
        "Ill - Control",
        "Treated - Control",
        "Treated - Ill",
    ]
    assert set(covers(result, 95).contrast) == {"Ill - Control", "Treated - Ill"}


@pytest.fixture(scope="module")
def two_visits():
    """Each subject twice; the drug adds 5 µV after, which is small beside the subjects' spread."""
    data = one_eye({"Placebo": Cohort(20), "Drug": Cohort(20)}, repeats=2)
    visit = data.traces["repeat"].map({"1": "before", "2": "after"})
    data = replace(data, traces=data.traces.assign(visit=visit).drop(columns="repeat"))

    def effect(trace, time_ms):
        own = 30 * np.sin(int(trace.subject[1:]) * 2.4)
        return bump(own + 5 * (trace.group == "Drug" and trace.visit == "after"), 95, 35)(time_ms)

    return added(data, effect)


def test_before_and_after_in_two_arms(two_visits):
    found = covers(compare(two_visits, **QUICK), 95)
    assert set(found.visit) == {"after - before"}
    assert set(found.contrast) == {"Drug - Placebo", "change in Drug"}


def test_the_same_subjects_in_two_groups_are_paired(two_visits):
    table = two_visits.to_frame().query("group == 'Drug'")
    table = table.assign(group=table.visit).drop(columns="visit")
    paired = compare(table, **QUICK)
    assert paired.summary["paired"]
    assert covers(paired, 95).contrast.tolist() == ["after - before"]
    assert compare(table, paired=False, **QUICK).regions.empty


def test_blinks_are_dropped_and_flat_responses_are_kept():
    data = one_eye({"Control": Cohort(20), "Patient": Cohort(20, effect=bump(6, 95, 35))})
    blinks = {"S003": 60, "S025": -45, "S030": 80}
    data = added(data, lambda trace, t: blinks.get(trace.subject, 0) * np.clip((t - 5) / 60, 0, 1))
    flat = np.random.default_rng(0).normal(0, 0.3, len(data.time_ms[-1]))
    result = compare(
        replace(data, amplitude_uv=(*data.amplitude_uv[:-1], flat)), seed=1, progress=False
    )
    dropped = result.exclusions.query("action == 'dropped'")
    assert set(dropped.subject) == set(blinks)
    assert result.counts.dropped.tolist() == [1, 2]
    assert len(covers(result, 95)) == 1
    assert "dropped traces put back" in result.sensitivity.variant.tolist()


def test_the_cleanest_repeat_is_chosen():
    data = one_eye({"A": Cohort(6), "B": Cohort(6)}, repeats=2)
    data = added(data, lambda trace, t: (trace.repeat == "1") * t / 5)
    chosen = compare(data, repeats="cleanest", screen=False, **QUICK)
    second = compare(data, only={"repeat": [2]}, screen=False, **QUICK)
    assert chosen.curves.mean_uv.to_numpy() == pytest.approx(second.curves.mean_uv, abs=0.6)


@pytest.mark.parametrize("model", ["calibrated", "published"])
def test_a_time_with_no_variance_is_left_out_and_reported(model):
    data = one_eye({"A": Cohort(8), "B": Cohort(8)})
    data = replace(
        data,
        time_ms=(data.time_ms[0],) * 16,
        amplitude_uv=tuple(y - y[0] for y in data.amplitude_uv),
    )
    result = compare(data, model=model, origin="zero", **QUICK)
    assert result.curves.time_ms.nunique() == 59
    assert any("traces are equal" in note for note in result.summary["notes"])


def test_tests_on_different_grids_are_never_pooled():
    flash = one_eye({"A": Cohort(8), "B": Cohort(8)}).to_frame().assign(test="flash")
    pattern = flash.query("time_ms > 0").assign(test="pattern", flash=np.nan)
    result = compare(pd.concat([flash, pattern]), **QUICK)
    assert result.curves.groupby("test").time_ms.min().round(-1).to_dict() == {
        "flash": -50,
        "pattern": 0,
    }
    assert set(result.waves.query("test == 'pattern'").wave) == {"n35", "p50", "n95"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"groups": ["Control", "Other"]}, "no group 'Other'.*'Patient'"),
        (None, {"groups": ["Control"]}, "needs two groups"),
        (None, {"model": "paper"}, "'calibrated', 'published'"),
        (None, {"window_ms": (-50, 200)}, "never extrapolated"),
        (None, {"covariates": ["iris"]}, "no covariate 'iris'"),
        (None, {"covariates": ["sex"], "model": "published"}, "takes no covariates"),
        (None, {"rows_ms": [500]}, "outside"),
        (None, {"seed": -1}, "seed"),
        (lambda t: t.assign(site=t.group), {"covariates": ["site"]}, "cannot be told apart"),
        (
            lambda t: t.assign(age_years=t.age_years.mask(t.subject == "S004")),
            {"covariates": ["age"]},
            "missing for 'S004'",
        ),
        (lambda t: t.query("subject != 'S004' or time_ms < 60"), {}, "S004.*most cover"),
        (None, {"level": 0.95}, "such as 0.05"),
        (None, {"formula": "age", "model": "published"}, "takes no formula"),
        (None, {"formula": "iris"}, "no covariate 'iris'"),
        (None, {"formula": "open('x')"}, "not allowed"),
        (None, {"threshold_uv": 2, "posterior": False}, "needs the posterior"),
        (lambda t: t.replace({"subject": {"S020": "S001"}}), {}, "'S001' are in more than one"),
        (lambda t: t.assign(amplitude_uv=0.0), {}, "all the same"),
    ],
)
def test_impossible_requests_are_refused(study, change, options, message):
    with pytest.raises(InputError, match=message):
        compare(change(study.to_frame()) if change else study, **{"progress": False} | options)


def test_retinitis_pigmentosa_loses_p50_and_n95(shared):
    waveforms = read_waveforms(shared / "perg_ioba/csv")
    groups, options = ("Normal", "Retinitis pigmentosa"), QUICK | {"points": None}
    result = compare(waveforms, groups, **options)
    assert (covers(result, 53).mean_uv < -1).sum() == (covers(result, 106).mean_uv > 1).sum() == 3
    # The data set's known differences are of plain means.
    plain = compare(
        waveforms, groups, eyes="right", screen=False, priors=Priors(df=1000), **options
    )
    found = np.interp([53, 106], plain.difference.time_ms, plain.difference.mean_uv)
    assert found == pytest.approx([-2.0, 1.7], abs=0.15)
