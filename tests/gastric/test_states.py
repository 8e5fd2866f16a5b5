import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from bayes_erg import InputError, classify_states, predict_states, simulate_trial, write_report
from bayes_erg.cli import main
from bayes_erg.gastric.state import validation
from bayes_erg.gastric.state.classifier import state_metrics
from bayes_erg.gastric.state.search import blocked_folds, neighbour_scores

LABELS = np.repeat([0, 1, 2], (7, 15, 15))
QUICK = {"rate_hz": 10, "seed": 1, "progress": False}


def trial(**options):
    return simulate_trial(
        **{"paddles": 2, "contacts": 1, "rate_hz": 10, "noise": 0.5, "seed": 1} | options
    )


def test_metrics_of_the_released_confusion_matrix():
    counts = pd.DataFrame([[188, 21, 1], [27, 159, 24], [0, 24, 186]])
    late = state_metrics(counts).iloc[2]
    assert (late.precision, late.sensitivity, late.specificity) == pytest.approx(
        (0.8815, 0.8857, 0.9405), abs=1e-4
    )
    assert state_metrics(counts).sensitivity.mean() == pytest.approx(0.8460, abs=1e-4)


def test_every_k_at_once_is_scikit_learns(rng):
    x, folds = rng.normal(LABELS[:, None], 1, (37, 2)), blocked_folds(LABELS, np.arange(37))
    distances = np.full((37, 37), np.inf)
    for train, test in folds:
        assert np.abs(train[:, None] - test).min() > 1 or (LABELS[train] == 0).sum() > 3
        distances[np.ix_(test, train)] = ((x[test, None] - x[train]) ** 2).sum(axis=2)
    for k, ours in enumerate(neighbour_scores(distances[None], LABELS)[0][0], 1):
        predicted = np.empty(37, dtype=int)
        for train, test in folds:
            predicted[test] = KNeighborsClassifier(k).fit(x[train], LABELS[train]).predict(x[test])
        assert ours == pytest.approx(balanced_accuracy_score(LABELS, predicted))


def test_unrelated_features_score_a_third_and_drift_fools_the_paper(rng):
    def mean_score(memory, protocol, runs):
        sets = lfilter([1], [1, -memory], rng.standard_normal((runs, 37, 4, 7)), axis=1)
        return np.mean([protocol(lambda *_, values=values: values, LABELS) for values in sets])

    assert mean_score(0, lambda *a: validation.nested(*a).score, 20) == pytest.approx(
        1 / 3, abs=0.06
    )
    assert mean_score(0.9, lambda *a: validation.published(*a, 1)[1][0].score, 2) > 0.85


def test_false_labellings_keep_the_order_and_all_differ(rng):
    false = validation.moved_boundaries(np.repeat([0, 1], 10), 99, rng)
    assert sorted(labels.sum() for labels in false) == [4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16]
    assert all((np.diff(labels) >= 0).all() for labels in false)


def test_state_is_detected_and_the_saved_classifier_applies(tmp_path):
    result = classify_states(*trial(), **QUICK)
    assert result.summary["state_detected"]
    assert (result.summary["least_p_value"], len(result.feature_sets)) == (0.01, 10)
    assert "State is detected" in write_report(result, tmp_path / "out").read_text()
    new = trial(seed=2)[0]
    expected = np.take(["baseline", "early", "late"], LABELS)
    assert (predict_states(result, new, 10).predicted == expected).mean() > 0.8
    new.to_csv(tmp_path / "new.csv", index=False)
    assert (
        main(
            [
                "apply",
                str(tmp_path / "out"),
                str(tmp_path / "new.csv"),
                "--rate",
                "10",
                "--out",
                str(tmp_path / "s.csv"),
            ]
        )
        == 0
    )
    assert (
        pd.read_csv(tmp_path / "s.csv").predicted.tolist()
        == predict_states(result, new, 10).predicted.tolist()
    )


def test_short_records_and_no_rhythm_are_said_to_be_so(rng, tmp_path):
    result = classify_states(*trial(minutes=(4, 5, 5)), **QUICK)
    assert not result.summary["state_detected"]
    assert "too short" in write_report(result, tmp_path / "short").read_text()
    result = classify_states(rng.standard_normal(22200), trial()[1], **QUICK)
    assert "were not classified" in write_report(result, tmp_path / "noise").read_text()
    with pytest.raises(InputError, match="'baseline' has 2 whole windows"):
        classify_states(*trial(minutes=(2, 15, 15)), **QUICK)


def test_the_published_protocol_is_there_by_name(tmp_path):
    result = classify_states(*trial(), protocol="published", nulls=1, cores=1, **QUICK)
    assert result.summary["accuracy"] > 0.7
    assert "not evidence" in write_report(result, tmp_path).read_text()
