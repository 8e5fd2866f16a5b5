from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayes_erg import Waveforms, compare, read_waveforms, write_report

CASES = Path(__file__).parents[1] / "cases/designs"
QUICK = {"seed": 1, "progress": False, "posterior": False}
TIME_MS = np.arange(-20.0, 100, 2)


def wave(delay_ms=0.0):
    return np.exp(-(((TIME_MS - 40 - delay_ms) / 10) ** 2))


def study(rows, size, rng, delay_ms=0.0):
    """A trace for each row: a wave of this size in µV and this delay, with a little noise."""
    rows = pd.DataFrame(rows)
    pairs = np.broadcast(size(rows), delay_ms(rows) if callable(delay_ms) else delay_ms)
    traces = [height * wave(delay) + rng.normal(0, 0.2, len(TIME_MS)) for height, delay in pairs]
    table = rows.loc[rows.index.repeat(len(TIME_MS))]
    return table.assign(time_ms=np.tile(TIME_MS, len(rows)), amplitude_uv=np.concatenate(traces))


def at(result, time_ms, query="time_ms == time_ms"):
    table = result.difference.query(query)
    table = table[np.isclose(table.time_ms, time_ms)]
    return table.set_index(list(table.filter(["contrast", "visit"]))).mean_uv.to_dict()


def found(result):
    whole = result.findings.query("aspect == 'curve' and found")
    return set(whole.set_index(list(whole.filter(["contrast", "visit"]))).index)


def test_a_treated_and_a_fellow_eye_with_controls():
    result = compare(CASES / "treated_fellow_control.csv", **QUICK)
    right = {"Treated - Fellow": 5, "Treated - WT": 5, "Fellow - WT": 0}
    assert at(result, 50, "eye == 'either'") == pytest.approx(right, abs=0.6)
    assert "Treated - Fellow" in found(result)
    assert "Fellow - WT" not in found(result)
    assert "both" not in set(result.difference.eye)


def test_paired_eyes_over_visits(tmp_path):
    result = compare(CASES / "paired_visits.csv", **QUICK)
    halved = {
        ("treated - fellow", "2"),
        ("treated - fellow", "2 - 1"),
        ("change in treated", "2 - 1"),
    }
    assert found(result) == halved
    sizes = result.findings.query("aspect == 'size'").set_index(["contrast", "visit"]).estimate
    assert len(sizes) == 5
    assert sizes.to_dict() == pytest.approx(
        {key: -50 * (key in halved) for key in sizes.index}, abs=0.5
    )
    assert not result.findings.query("aspect == 'delay'").found.any()
    text = write_report(result, tmp_path).read_text()
    assert "50% smaller" in text
    assert "both eyes" not in text
    assert "e+02 µV" not in text


def test_one_eye_against_two():
    result = compare(CASES / "one_eye_against_two.csv", seed=1, progress=False)
    tests = result.covariance_test.set_index("eye")
    assert np.isnan(tests.p_value["either"])
    assert "cannot be exchanged" in tests.reason["either"]
    assert (tests.aspect["right"], tests.p_value["right"] < 0.05) == ("spread", True)


def test_visits_of_different_animals_are_compared_between_them(rng):
    rows = {"subject": [f"S{k}" for k in range(20)], "visit": np.repeat(["1", "2"], 10)}
    result = compare(
        study(rows, lambda r: rng.normal(20, 1, 20) - 8 * (r.visit == "2"), rng), **QUICK
    )
    assert at(result, 40) == pytest.approx({("change in all", "2 - 1"): -8}, abs=1.2)


def test_a_missing_session_costs_only_its_own_changes(rng):
    rows = pd.MultiIndex.from_product([list("abcdefgh"), list("123")], names=["subject", "visit"])
    rows = rows.drop(("a", "2")).to_frame(index=False)
    result = compare(study(rows, lambda r: rng.normal(20, 1, 23), rng), screen=False, **QUICK)
    counts = result.measures.query("measure == 'b_wave_uv'").set_index("visit").subjects
    assert counts.to_dict() == {"2 - 1": 7, "3 - 1": 8}
    assert any("2 - 1 leaves out 'a'" in note for note in result.summary["notes"])


def test_two_by_two(rng):
    rows = pd.MultiIndex.from_product([["wt", "ko"], ["vehicle", "drug"], range(8)])
    rows = rows.to_frame(index=False, name=["genotype", "treatment", "subject"])
    rows["subject"] = [f"S{k}" for k in range(32)]
    rows["group"] = rows.genotype + " " + rows.treatment
    means = {"wt vehicle": 20, "wt drug": 20, "ko vehicle": 10, "ko drug": 16}
    data = study(rows, lambda r: r.group.map(means) + rng.normal(0, 0.5, 32), rng)
    result = compare(data, formula="genotype * treatment", **QUICK)
    right = {"ko - wt": -7, "drug - vehicle": 3, "(ko - wt) by (drug - vehicle)": 6}
    assert at(result, 40) == pytest.approx(right, abs=0.7)
    assert found(result) == set(right)


def test_a_slope_in_one_group_is_that_of_least_squares(rng):
    rows = {"subject": [f"S{k}" for k in range(40)], "dose": rng.uniform(0, 10, 40).round(1)}
    sizes = 30 - rows["dose"] + rng.normal(0, 1, 40)
    data = study(rows, lambda _: sizes, rng, lambda r: 0.2 * r.dose)
    table = compare(data, formula="dose", **QUICK).findings.set_index("aspect")
    line = stats.linregress(rows["dose"], sizes)
    assert table.estimate["size"] == pytest.approx(100 * line.slope / sizes.mean(), rel=0.05)
    assert table.estimate["delay"] == pytest.approx(0.2, rel=0.1)


def test_a_slope_on_day_is_taken_within_animals(rng):
    rows = pd.MultiIndex.from_product([list("abcdefghijkl"), [0, 7, 21]], names=["subject", "day"])
    rows = rows.to_frame(index=False).eval("visit = day")
    rows["group"] = np.where(rows.subject < "g", "Control", "Ill")
    own = np.repeat(rng.normal(40, 10, 12), 3)
    data = study(rows, lambda r: own - 0.3 * r.day * (r.group == "Ill"), rng)
    result = compare(data, formula="group * day", **QUICK)
    slopes = {name: value for name, value in at(result, 40).items() if "day" in name}
    assert slopes == pytest.approx({"day": -0.15, "(Ill - Control) by day": -0.3}, abs=0.03)
    assert "(Ill - Control) by day" in found(result)


@pytest.mark.parametrize("sizes", [(3, 1), (6, 3)])
def test_groups_too_small_to_test_are_described(rng, tmp_path, sizes):
    rows = {"subject": [f"S{k}" for k in range(sum(sizes))], "group": np.repeat(["A", "B"], sizes)}
    data = study(rows, lambda r: rng.normal(20, 2, len(r)), rng)
    result = compare(data, seed=1, progress=False)
    peak = result.curves[np.isclose(result.curves.time_ms, 40)].set_index("group").mean_uv
    assert peak["B"] == pytest.approx(
        data.query("group == 'B' and time_ms == 40").amplitude_uv.mean(), abs=0.5
    )
    assert result.findings.empty
    assert "a test needs 4" in result.summary["warnings"][0]
    assert "only described" in write_report(result, tmp_path).read_text()


def test_p50_falls_and_slows_with_age(shared):
    waveforms = read_waveforms(shared / "perg_ioba")
    assert waveforms.traces.acuity_logmar.notna().mean() > 0.9
    result = compare(waveforms, ["Normal"], formula="age", eyes="both", **QUICK)
    measures = result.measures.set_index("measure")
    assert found(result) == {"age"}
    assert measures.upper["p50_uv"] < 0 < measures.difference["p50_ms"]


def test_a_flickers_delay_is_within_half_a_cycle(rng):
    time_ms = np.arange(0.0, 400)
    rows = pd.DataFrame({"subject": list("abcdefghijkl"), "group": np.repeat(["A", "B"], 6)})
    # B's response grows through the trace, so that it fits best a whole cycle late.
    shapes = {
        "A": (0, np.exp(-(((time_ms - 150) / 90) ** 2))),
        "B": (3, np.exp(-(((time_ms - 230) / 90) ** 2))),
    }
    traces = [
        10 * envelope * np.sin(2 * np.pi * (time_ms - delay) / 25) + rng.normal(0, 0.3, 400)
        for delay, envelope in rows.group.map(shapes)
    ]
    data = Waveforms(rows, (time_ms,) * 12, tuple(traces))
    table = compare(data, **QUICK).findings.set_index("aspect")
    assert table.estimate["delay"] == pytest.approx(3, abs=1)  # the wrong cycle is 25 ms off


def test_a_remnant_of_a_response_has_no_delay(rng):
    rows = {"subject": list("abcdefghijkl"), "group": np.repeat(["A", "B"], 6)}
    data = study(rows, lambda r: np.where(r.group == "A", 40, 4), rng)
    table = compare(data, **QUICK).findings.set_index("aspect")
    assert table.estimate["size"] == pytest.approx(-90, abs=2)
    assert np.isnan(table.estimate["delay"])
