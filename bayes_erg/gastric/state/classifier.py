"""Classify one subject's gastric state, and apply the classifier to a new recording."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.metrics import confusion_matrix

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice, listing
from bayes_erg.core.jobs import Job
from bayes_erg.core.recordings import RecordingHash
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.gastric.state import validation
from bayes_erg.gastric.state.events import read_periods
from bayes_erg.gastric.state.presence import check_ferret, find_rhythm
from bayes_erg.gastric.state.search import Choice
from bayes_erg.gastric.state.validation import FEWEST_WINDOWS, HeldOut
from bayes_erg.gastric.state.windows import (
    FEATURES,
    Windows,
    bipolar,
    cut_windows,
    gastric_signals,
    species_named,
    window_starts,
)
from bayes_erg.io.recordings.sources import RecordingSource, read_recording
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.results.kinds import States
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.results.result import Result
from bayes_erg.results.storage import load
from bayes_erg.signal.filters import Signals

LEVEL = 0.05
USEFUL_ACCURACY = 0.75
NULLS = {"nested": 99, "published": 19}
MOST_WINDOWS = 600


def classify_states(
    recording: RecordingSource,
    events: Source,
    rate_hz: float | None = None,
    *,
    species: str | None = None,
    channels: Sequence[str] | None = None,
    contacts: int = 1,
    common_average: bool = False,
    protocol: str = "nested",
    nulls: int | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> States:
    """Find whether one subject's gastric state can be told from short windows of a recording.

    Parameters
    ----------
    recording : path, DataFrame, array or Recording
        Anything that `read_recording` reads.
    events : path or DataFrame
        A table of `event` and `time_s`. An infusion and a retch give the states baseline, early
        and late. Any other event starts a state of its name.
    rate_hz : float, optional
        Samples a second, if the recording does not say.
    species : {"ferret", "human"}, optional
        Sets the band in which the rhythm is sought, and the windows' length: 60 s or 180 s. It may
        be left out only if the rhythm is plainly a ferret's.
    channels : list of str, optional
        Which channels to use; by default all.
    contacts : int
        How many adjacent channels make one paddle. The mean of a paddle's contacts is one signal.
    common_average : bool
        Whether to subtract the mean of all signals from each.
    protocol : {"nested", "published"}
        How the classifier is validated. "nested" holds out stretches of time from the whole search.
        "published" holds out windows at random, as the paper does, and mistakes drift for state.
    nulls : int, optional
        How many times to repeat the whole search with false labels, to learn what chance gives.
        By default 99, or 19 for the published validation.
    seed : int, optional
        Makes the result repeatable. By default a new one is drawn, and recorded in the result.
    cores : int, optional
        How many processor cores to use; by default all.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    States
        Its summary has the accuracy on held-out windows, its p-value, and whether state was
        detected. It also holds the classifier, for `predict_states`.

    Examples
    --------
    >>> import bayes_erg
    >>> samples, events = bayes_erg.simulate_trial(paddles=1, contacts=1, noise=0.3, seed=1)
    >>> result = bayes_erg.classify_states(samples, events, 20, nulls=19, seed=1, progress=False)
    >>> result.metrics["state"].tolist(), result.summary["state_detected"]
    (['baseline', 'early', 'late'], True)
    """
    inputs = paths_in(recording, events)
    check_choice("protocol", protocol, NULLS)
    seed = seed_or_new(seed)
    hashed = RecordingHash(read_recording(recording, rate_hz, channels))
    rng, recording, nulls = np.random.default_rng(seed), hashed.recording, nulls or NULLS[protocol]
    periods = read_periods(events, recording.seconds)
    preset = species_named(species or "ferret", published=protocol == "published")
    starts, states = window_starts(periods, preset), list(periods["period"].unique())
    _check_counts(starts["period"], states)
    signals = gastric_signals(recording, preset, contacts, common_average=common_average)
    if species is None:
        check_ferret(signals, periods, recording.name, np.random.default_rng(seed))
        species = "ferret"
    settings = {
        "rate_hz": recording.rate_hz,
        "species": species,
        "channels": recording.channels,
        "contacts": contacts,
        "common_average": common_average,
        "protocol": protocol,
        "nulls": nulls,
    }
    made = provenance(settings, fingerprint(hashed.digest(), periods), seed=seed)
    # The rhythm is sought over all periods, so that the choice of signals owes nothing to labels.
    signals, tests, _ = find_rhythm(signals, preset, periods, "calibrated", rng)
    summary: dict[str, Any] = {
        "protocol": protocol,
        "rhythm_found": bool(tests["rhythm_found"].any()),
    }
    summary |= dict.fromkeys(["state_detected", "accuracy", "chance_level", "p_value"])
    summary |= {"warnings": [], "notes": list(signals.notes)}
    if not summary["rhythm_found"]:
        return States("states", {"signals": tests}, xr.DataTree(), summary, made, inputs)

    signals = signals.select(list(tests["signal"][tests["rhythm_found"]]))
    windows = cut_windows(signals, preset, starts["start_s"].to_numpy())
    clean = np.isfinite(windows.line_length).all(axis=1)
    windows, starts = windows.select(clean), starts[clean].reset_index(drop=True)
    _check_counts(starts["period"], states)
    labels = pd.Index(states).get_indexer(starts["period"])

    def features(train: np.ndarray, labels: np.ndarray) -> Array:
        return windows.features(_training_baseline_cpm(windows, train, labels))

    with Job(cores=cores, progress=progress) as job:
        held_out, choices, train, scores = validate_with_nulls(
            features, labels, protocol, nulls, rng, job
        )
    best, counts = choices[0], confusion_matrix(held_out.labels, held_out.predicted)
    p_value = (1 + (scores >= held_out.score - 1e-9).sum()) / (1 + len(scores))
    summary |= {
        "state_detected": bool(p_value <= LEVEL and held_out.score >= USEFUL_ACCURACY),
        "accuracy": counts.trace() / counts.sum(),
        "balanced_accuracy": held_out.score,
        "chance_level": scores.mean() if len(scores) else None,
        "p_value": p_value,
        "least_p_value": 1 / (1 + len(scores)),
        "classifier": asdict(best)
        | {
            "signal": signals.channels[best.signal],
            "features": [FEATURES[f] for f in best.features],
            "baseline_cpm": _training_baseline_cpm(windows, train, labels)[best.signal],
            "chain": {
                "species": species,
                "channels": list(recording.channels),
                "contacts": contacts,
                "common_average": common_average,
            },
        },
    }
    if protocol == "published":
        summary["warnings"] = [
            "The published protocol mistakes drift for state. It is not evidence of detection."
        ]
    table = starts.rename(columns={"period": "state"}).assign(trained=starts.index.isin(train))
    table.loc[held_out.windows, "predicted"] = np.take(states, held_out.predicted)
    table[list(FEATURES)] = features(train, labels)[:, best.signal]
    confusion = pd.DataFrame(
        counts, pd.Index(states, name="state"), pd.Index(states, name="predicted")
    )
    tables = {
        "signals": tests,
        "windows": table,
        "confusion": confusion.stack().rename("windows").reset_index(),
        "metrics": state_metrics(confusion),
        "feature_sets": _feature_sets(choices[:10], signals),
        "nulls": pd.DataFrame({"balanced_accuracy": scores}),
    }
    return States("states", tables, xr.DataTree(), summary, made, inputs)


def predict_states(
    classifier: Result | str | os.PathLike[str],
    recording: RecordingSource,
    rate_hz: float | None = None,
) -> pd.DataFrame:
    """Give the state of each window of a new recording from the same subject and electrodes.

    Parameters
    ----------
    classifier : States or path
        A result of `classify_states`, or its folder. That holds the training windows and the
        chosen settings as plain tables, from which the same classifier is fitted again.
    recording : path, DataFrame, array or Recording
        Anything that `read_recording` reads. It needs the channels that the classifier had.
    rate_hz : float, optional
        Samples a second, if the recording does not say.

    Returns
    -------
    DataFrame
        Each window's `start_s` and `predicted` state, which is blank where an artefact spoils it.

    Examples
    --------
    >>> import bayes_erg
    >>> design = {"paddles": 1, "contacts": 1, "noise": 0.3}
    >>> samples, events = bayes_erg.simulate_trial(**design, seed=1)
    >>> fit = bayes_erg.classify_states(samples, events, 20, nulls=1, seed=1, progress=False)
    >>> another_day, _ = bayes_erg.simulate_trial(**design, seed=2)
    >>> bayes_erg.predict_states(fit, another_day, 20).iloc[[3, 15, 30]]
        start_s predicted
    3     180.0  baseline
    15    900.0     early
    30   1800.0      late
    """
    result = classifier if isinstance(classifier, Result) else load(classifier)
    if "classifier" not in result.summary:
        raise InputError("That result holds no classifier.")
    saved, trained = result.summary["classifier"], result.windows.query("trained")
    options, preset = saved["chain"], species_named(saved["chain"]["species"])
    recording = read_recording(recording, rate_hz, options["channels"])
    signals = gastric_signals(
        recording, preset, options["contacts"], common_average=options["common_average"]
    )
    if saved["signal"] not in signals.channels and len(signals.channels) > 1:
        signals = bipolar(signals)
    if saved["signal"] not in signals.channels:
        raise recording.error(f"the classifier's signal, {saved['signal']!r}, is dead.")
    starts = window_starts(read_periods(None, recording.seconds), preset)[["start_s"]]
    windows = cut_windows(signals.select([saved["signal"]]), preset, starts["start_s"].to_numpy())
    values = windows.features(np.array([saved["baseline_cpm"]]))
    columns = tuple(map(FEATURES.index, saved["features"]))
    choice = Choice(0, columns, saved["neighbours"], saved["gamma"], saved["cost"])
    states, clean = pd.Index(result.metrics["state"]), np.isfinite(values).all(axis=(1, 2))
    known = trained[list(FEATURES)].to_numpy()[:, None], states.get_indexer(trained["state"])
    predicted = states[choice.predict(*known, np.nan_to_num(values))]
    return starts.assign(predicted=predicted.where(clean))


def validate_with_nulls(
    features: validation.Features,
    labels: np.ndarray,
    scheme: str,
    nulls: int,
    rng: np.random.Generator,
    job: Job,
) -> tuple[HeldOut, list[Choice], np.ndarray, Array]:
    """Held-out predictions, the final search and its training windows, and the nulls' scores."""
    seed = int(rng.integers(2**31))
    if scheme == "published":
        held_out, choices, train = validation.published(features, labels, seed)
        false = [rng.permutation(labels) for _ in range(nulls)]
    else:
        held_out, train = validation.nested(features, labels), np.arange(len(labels))
        choices = validation.best_choices(features(train, labels), labels, train)
        false = validation.moved_boundaries(labels, nulls, rng)

    def score(labels: np.ndarray) -> float:
        if scheme == "published":
            return validation.published(features, labels, seed)[0].score
        return validation.nested(features, labels).score

    with job.stage("Repeating the search with false labels", len(false)):
        return (
            held_out,
            choices,
            train,
            np.array(job.map(score, false, work=1, gil=scheme == "published")),
        )


def state_metrics(confusion: pd.DataFrame) -> pd.DataFrame:
    """Each state against the rest, from counts with the true states as rows."""
    hits, true, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    rest = true.sum() - true
    table = {"windows": true, "precision": hits / called, "sensitivity": hits / true}
    return (
        pd.DataFrame(table | {"specificity": 1 - (called - hits) / rest})
        .rename_axis("state")
        .reset_index()
    )


def _training_baseline_cpm(windows: Windows, train: np.ndarray, labels: np.ndarray) -> Array:
    """The baseline frequency: that of the first state, in the training windows."""
    return windows.centre_cpm(train[labels[train] == 0])


def _check_counts(periods: pd.Series, states: Sequence[str]) -> None:
    if len(states) < 2 or len(periods) > MOST_WINDOWS:
        raise InputError(
            f"Classifying needs two states or more, and at most {MOST_WINDOWS} windows. The events "
            f"give {listing(states)}, with {len(periods)}."
        )
    for state in states:
        if (count := (periods == state).sum()) < FEWEST_WINDOWS:
            raise InputError(
                f"The state {state!r} has {count} whole windows free of artefacts, and needs "
                f"{FEWEST_WINDOWS}. Record more of it, or merge it with another."
            )


def _feature_sets(choices: Sequence[Choice], signals: Signals) -> pd.DataFrame:
    rows = [
        (
            signals.channels[c.signal],
            ", ".join(FEATURES[f] for f in c.features),
            f"kNN, k = {c.neighbours}"
            if c.neighbours
            else f"SVM, gamma = {c.gamma:.3g}, C = {c.cost}",
            c.score,
        )
        for c in choices
    ]
    return pd.DataFrame(rows, columns=["signal", "features", "classifier", "search_accuracy"])
