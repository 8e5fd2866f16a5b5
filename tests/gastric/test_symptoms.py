import json

import numpy as np
import pandas as pd
import pytest

from bayes_erg import (
    InputError,
    fit_symptoms,
    grid_positions,
    load,
    simulate_array,
    simulate_cohort,
    write_report,
)
from bayes_erg.cli import main
from bayes_erg.models import offset
from tests.arviz_checks import assert_arviz_reads

QUIET = {"seed": 1, "progress": False}


def scored(rng, count, share):
    table = pd.DataFrame(rng.uniform(0, 2, (count, 2)), columns=["a", "b"])
    table["above"] = np.arange(count) < share * count
    return table.assign(
        score=rng.normal(1 - 0.3 * table.a + 0.9 * table.b + 0.8 * table.above, 0.2)
    )


def test_em_recovers_a_large_sample(rng):
    table = scored(rng, 2000, 0.25)
    fit = offset.fit_em(
        np.column_stack([np.ones(2000), table[["a", "b"]]]), table.score.to_numpy()[None]
    )
    assert [*fit.beta[0], fit.share[0], fit.offset[0]] == pytest.approx(
        [1, -0.3, 0.9, 0.25, 0.8], abs=0.05
    )


def test_any_table_in_any_units(rng):
    table = scored(rng, 120, 0.25)
    result = fit_symptoms(table.assign(score=100 * table.score), features=["a", "b"], **QUIET)
    assert result.summary["second_population_found"]
    assert result.summary["offset"] == pytest.approx(80, abs=12)
    assert (result.subjects.anomalous == table.above).mean() > 0.93
    assert_arviz_reads(result.draws)


def test_one_population_is_rarely_called_two_though_exclusion_flatters_it(rng):
    x = np.column_stack([np.ones(31), rng.standard_normal(31)])
    batch = rng.normal(0.6 * x[:, 1], 1, (60, 31))
    p_values = [offset.second_population_p_value(x, np.roll(batch, k, axis=0)) for k in range(20)]
    assert 0.3 < np.mean(p_values) < 0.7
    summary = fit_symptoms(scored(rng, 31, 0), features=["a", "b"], **QUIET).summary
    assert not summary["second_population_found"]
    assert summary["correlation_by_chance"]["upper"] > summary["correlation_after_exclusion"]


@pytest.mark.parametrize("clustering", ["dbscan", "kmeans"])
def test_the_published_procedure_removes_only_the_cluster_among_the_controls(rng, clustering):
    a = np.r_[np.linspace(0, 3, 24), 0.2, 0.25, 0.3, 0.35, 1.6, 1.65, 2.8, 2.85]
    table = pd.DataFrame({"a": a, "score": rng.normal(a + 0.8 * (np.arange(32) >= 24), 0.1)})
    table["group"] = np.where(np.arange(32) < 7, "control", "patient")
    result = fit_symptoms(table, features=["a"], method="published", clustering=clustering, **QUIET)
    assert result.summary["offset"] == pytest.approx(0.8, abs=0.11)
    assert np.flatnonzero(result.subjects.anomalous).tolist() == [24, 25, 26, 27]


@pytest.mark.parametrize("exclude", [[], ["G02"]])
def test_an_outlying_control_is_flagged_and_can_be_kept_out(tmp_path, exclude):
    scores, directions = simulate_cohort(seed=1)
    directions.loc[directions.subject == "G02", "angle_deg"] = np.arange(90) * 4.0
    options = {"directions": directions, "method": "published", **QUIET}
    result = fit_symptoms(scores, exclude=exclude, **options)
    assert result.subjects.query("outlying_control").subject.tolist() == ["G02"]
    assert result.subjects.probability_above.isna().sum() == len(exclude)
    assert ("far from the others" in write_report(result, tmp_path).read_text()) == (not exclude)


def test_from_raw_recordings_to_a_report_in_one_command(tmp_path):
    scores, directions = simulate_cohort(seed=2)
    scores = scores.iloc[3::3]
    (tmp_path / "raw").mkdir()
    for seed, subject in enumerate(scores.subject):
        turns = directions.angle_deg[directions.subject == subject][:20] + 90
        simulate_array(turns, minutes=20, rate_hz=1, seed=seed).to_csv(
            tmp_path / f"raw/{subject}.csv", index=False
        )
    scores.assign(duodenum_deg=90).to_csv(tmp_path / "scores.csv", index=False)
    grid_positions().to_csv(tmp_path / "positions.csv", index=False)
    options = [
        "--recordings",
        tmp_path / "raw",
        "--positions",
        tmp_path / "positions.csv",
        "--rate",
        1,
        "--seed",
        1,
    ]
    assert (
        main(
            list(
                map(str, ["symptoms", tmp_path / "scores.csv", *options, "--out", tmp_path / "out"])
            )
        )
        == 0
    )
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert all(0 <= row["probability_above"] <= 1 for row in summary["subjects"])
    result = load(tmp_path / "out")
    true = (
        directions.groupby("subject")
        .head(20)
        .eval("60 < angle_deg < 300")
        .groupby(directions.subject)
        .mean()
    )
    assert result.subjects.abnormal_fraction.to_numpy() == pytest.approx(
        true[scores.subject].to_numpy(), abs=0.2
    )
    assert result.features.eval("lower < estimate < upper").all()


def test_unfit_cohorts_are_refused():
    scores, directions = simulate_cohort(seed=1)
    with pytest.raises(InputError, match="nothing for 'G01'"):
        fit_symptoms(scores, directions=directions.query("subject != 'G01'"))
    with pytest.raises(InputError, match="two controls"):
        fit_symptoms(scores.tail(20), directions=directions)
    with pytest.raises(InputError, match="--duodenum"):
        fit_symptoms(scores, recordings="raw")
