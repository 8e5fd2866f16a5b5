import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols

from bayes_erg import (
    Cohort,
    InputError,
    assess,
    compare,
    fit_reference,
    headline,
    load,
    simulate_study,
    write_report,
)
from bayes_erg.cli import main
from bayes_erg.models.reference.ranges import Ranges
from bayes_erg.models.reference.verdict import p_values
from benchmarks.reference import references, with_fault


def people(count, seed, **options):
    return simulate_study({"Healthy": Cohort(count)}, seed=seed, **{"repeats": 2} | options)


def relabelled(study, **labels):
    return replace(study, traces=study.traces.assign(**labels))


def joined(*studies):
    return replace(
        studies[0],
        traces=pd.concat([s.traces for s in studies], ignore_index=True),
        time_ms=sum((s.time_ms for s in studies), ()),
        amplitude_uv=sum((s.amplitude_uv for s in studies), ()),
    )


@pytest.fixture(scope="module")
def reference():
    return fit_reference(people(80, 1))


def test_limits_are_the_prediction_intervals_of_statsmodels(rng):
    table = pd.DataFrame({"x": rng.normal(size=50)}).assign(
        y=lambda t: 2 * t.x + rng.uniform(size=50)
    )
    design = np.column_stack([np.ones(50), table.x])
    limits = Ranges.of(table[["y"]].to_numpy(), design, np.array([False])).limits(design, 0.05)
    peer = ols("y ~ x", table).fit().get_prediction().conf_int(obs=True)
    assert np.hstack([limits["lower"], limits["upper"]]) == pytest.approx(peer)


def test_a_limits_interval_holds_the_true_limit(rng):
    ranges = Ranges.of(rng.normal(size=(80, 2000)), np.ones((80, 1)), np.zeros(2000, bool))
    limits, truth = ranges.limits(np.ones((1, 1)), 0.05, intervals=True), stats.norm.ppf(0.025)
    assert 0.93 < np.mean((limits["lower_from"] < truth) & (truth < limits["lower_to"])) < 0.98


@pytest.mark.parametrize("count", [20, 40, 80])
def test_the_verdict_holds_its_level_with_heavy_tails(rng, count):
    flagged = [
        p_values(rng.standard_t(3, (50, 3, 4)), rng.standard_t(3, (count, 1, 3, 4)).repeat(2, 1))
        <= 0.05
        for _ in range(300)
    ]
    assert np.mean(flagged) == pytest.approx(0.048, abs=0.007)


@pytest.mark.parametrize("fault", ["5 ms later", "30% of the size", "electronegative"])
def test_faults_are_flagged(reference, fault):
    assert assess(reference, with_fault(people(60, 2), fault)).subjects.outside.mean() >= 0.9


def test_size_and_delay_are_measured_in_their_units(reference):
    new = people(60, 2)
    plain, small, late = (
        assess(reference, with_fault(new, fault)).centiles.groupby("quantity").value.median()
        for fault in ("healthy", "30% of the size", "5 ms later")
    )
    assert plain["size"] == pytest.approx(100, abs=12)
    assert small["size"] / plain["size"] == pytest.approx(0.3, abs=0.01)
    assert (late - plain)[["delay", "b_wave_ms"]].tolist() == pytest.approx([5, 5], abs=0.15)
    assert late["size"] == pytest.approx(plain["size"], rel=0.03)


def test_a_verdict_does_not_depend_on_who_else_is_assessed(reference):
    new = people(6, 3)
    flat = new.traces.subject.eq("S001").map({True: 0.01, False: 1})
    new = replace(
        new, amplitude_uv=tuple(k * v for k, v in zip(flat, new.amplitude_uv, strict=True))
    )
    alone, together = assess(reference, new, only={"subject": "S001"}), assess(reference, new)
    pd.testing.assert_frame_equal(alone.centiles, together.centiles.query("subject == 'S001'"))
    assert alone.subjects.p_value.item() == together.subjects.p_value[0]


def test_fewer_eyes_or_repeats_widen_the_range(reference):
    rows = reference.limits.query("quantity == 'shape'")
    upper = rows.groupby(["eyes", "repeats"]).upper.mean()
    assert (
        upper[2, 2] < min(upper[1, 2], upper[2, 1]) <= max(upper[1, 2], upper[2, 1]) < upper[1, 1]
    )
    one = assess(reference, people(200, 4), only={"eye": "left", "repeat": "1"})
    assert one.subjects.outside.mean() < 0.11
    assert set(one.centiles.eye) == {"left"}


def test_another_protocol_or_age_gets_no_verdict(reference, tmp_path):
    new = people(4, 5)
    traces = new.traces
    new = relabelled(
        new,
        age_years=traces.subject.map({"S001": 70, "S002": np.nan}).where(
            traces.subject < "S003", 11
        ),
        flash=traces.flash + 2 * (traces.subject == "S003"),
    )
    result = assess(reference, new)
    assert result.subjects.outside.isna().tolist() == [True, True, True, False]
    reasons = result.subjects.reason
    assert re.fullmatch(r"the reference has only \d+ to \d+ for age_years", reasons[0])
    assert reasons[1:3].tolist() == [
        "age_years is missing",
        "the reference does not have flash 2.6",
    ]
    assert set(result.centiles.subject) == {"S004"}
    write_report(result, tmp_path)
    assert "No verdict, since" in (tmp_path / "people/3-S003.html").read_text()
    short = replace(new, time_ms=tuple(t / 2 for t in new.time_ms))
    assert "does not cover" in headline(assess(reference, short, only={"subject": "S004"}))
    with pytest.raises(InputError, match="needs 'age_years'"):
        assess(reference, replace(new, traces=new.traces.drop(columns="age_years")))


def test_too_small_a_reference_says_what_it_needs():
    with pytest.raises(InputError, match=r"15 people is too small.*needs 21 people"):
        fit_reference(people(15, 1))
    with pytest.raises(InputError, match="needs 101 people"):
        fit_reference(people(30, 1), level=0.01)
    with pytest.raises(InputError, match="which groups are healthy"):
        fit_reference(simulate_study({"A": Cohort(4), "B": Cohort(4)}))


def test_a_reference_holds_no_identifier_and_nobodys_curve(tmp_path):
    study = people(30, 1, flashes=(1.2,))
    study = relabelled(study, subject="Zq" + study.traces.subject)
    study = replace(study, notes=("ZqS001 blinked.",))
    write_report(fit_reference(study, covariates=["age", "sex"]), tmp_path)
    assert not [p for p in tmp_path.rglob("*.*") if b"ZqS0" in p.read_bytes()]
    arrays = load(tmp_path).draws["stimulus_1"].data_vars
    time_ms = arrays["r1__traits__yardstick__time_ms"].to_numpy()
    curves = np.array(
        [np.interp(time_ms, *pair) for pair in zip(study.time_ms, study.amplitude_uv, strict=True)]
    )
    kept = np.vstack(
        [
            v.to_numpy().reshape(-1, len(time_ms))
            for v in arrays.values()
            if v.shape[-1] == len(time_ms)
        ]
    )
    left = curves - curves @ np.linalg.pinv(kept) @ kept
    assert left.std(axis=1).min() > 0.1


def test_a_change_is_set_against_repeat_variation(reference, tmp_path):
    new = people(40, 6, repeats=4)
    before, after = (
        relabelled(new.where({"repeat": own}), visit=name)
        for name, own in (("1", ["1", "2"]), ("2", ["3", "4"]))
    )
    same = assess(reference, joined(before, after), pages=False)
    assert same.subjects.changed.count() >= 38
    assert same.subjects.changed.mean() <= 0.1
    worse = assess(
        reference, joined(before, with_fault(after, "30% of the size")), only={"subject": "S001"}
    )
    assert worse.subjects.changed.tolist() == [pd.NA, True]
    write_report(worse, tmp_path)
    assert "the change exceeds" in (tmp_path / "people/1-S001.html").read_text()
    unrepeated = assess(fit_reference(people(30, 1, repeats=1)), joined(before, after))
    assert "No change is judged" in unrepeated.summary["notes"][-1]


def test_twenty_people_verify_a_borrowed_reference(reference):
    local = [people(22, seed) for seed in range(10, 20)]
    assert (
        np.mean([assess(reference, own, verify=True).summary["verified"] for own in local]) >= 0.7
    )
    larger = replace(local[0], amplitude_uv=tuple(1.6 * v for v in local[0].amplitude_uv))
    assert "does not fit" in headline(assess(reference, larger, verify=True))
    with pytest.raises(InputError, match="needs 20 healthy people"):
        assess(reference, people(12, 1), verify=True)


def test_the_commands(tmp_path):
    people(30, 1, flashes=(1.2,), repeats=1).to_frame().to_csv(
        tmp_path / "healthy.csv", index=False
    )
    patient = with_fault(people(1, 2, flashes=(1.2,)), "electronegative")
    relabelled(patient, subject="<b>../x").to_frame().to_csv(tmp_path / "new.csv", index=False)
    assert main(["reference", str(tmp_path / "healthy.csv"), "--out", str(tmp_path / "r")]) == 0
    assert json.loads((tmp_path / "r/summary.json").read_text())["subjects"] == 30
    arguments = ["assess", str(tmp_path / "r"), str(tmp_path / "new.csv"), "--out"]
    assert main([*arguments, str(tmp_path / "a")]) == 0
    assert pd.read_csv(tmp_path / "a/subjects.csv").outside.tolist() == [True]
    (page,) = (tmp_path / "a/people").iterdir()
    assert "not a diagnosis" in page.read_text()
    assert "<b>../x" not in page.read_text()
    assert main([*arguments, str(tmp_path / "r")]) == 2
    assert load(tmp_path / "r").analysis == "reference"


def test_a_comparison_counts_the_patients_outside_the_controls_range(tmp_path):
    study = simulate_study({"Control": Cohort(60), "Patient": Cohort(25)}, seed=7)
    ill = study.traces.subject > "S079"
    study = joined(study.select(~ill), with_fault(study.select(ill), "electronegative"))
    result = compare(study, posterior=False, seed=1)
    outside = result.outside.set_index("subject").outside
    assert outside["S080":].sum() >= 5
    assert outside[:"S079"].sum() <= 3
    assert "where chance would give about 1.2" in write_report(result, tmp_path).read_text()
    assert (tmp_path / "figures/outside.svg").exists()


@pytest.mark.usefixtures("shared")
def test_real_healthy_people_are_seldom_flagged_and_patients_often():
    table = pd.concat(assess(*pair).subjects for pair in references(80, 12, 1))
    shares = table.groupby("group").outside.mean()
    assert shares["Normal"] < 0.09
    assert min(shares["Retinitis pigmentosa"], shares["Macular dystrophy"]) > 0.35
