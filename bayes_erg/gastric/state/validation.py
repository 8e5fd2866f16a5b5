"""How well a whole search classifies windows that it has not seen, and would by chance."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from bayes_erg.core.arrays import Array
from bayes_erg.gastric.state.search import Choice, balanced_accuracy, blocked_folds, search

FEWEST_WINDOWS = 4

type Features = Callable[[np.ndarray, np.ndarray], Array]
"""Gives (window, signal, feature) for all windows, from the training windows and all labels."""


@dataclass(frozen=True)
class HeldOut:
    """The windows that were held out, and their true and predicted states."""

    windows: np.ndarray
    labels: np.ndarray
    predicted: np.ndarray

    @property
    def score(self) -> float:
        return float(balanced_accuracy(self.labels, self.predicted))


def best_choices(values: Array, labels: np.ndarray, train: np.ndarray) -> list[Choice]:
    """The search within some windows, validated in blocks."""
    return search(values[train], labels[train], blocked_folds(labels[train], train))


def nested(features: Features, labels: np.ndarray) -> HeldOut:
    """Predict each third of each state from a search that saw only the rest."""
    everything, predicted = np.arange(len(labels)), np.empty_like(labels)
    for train, test in blocked_folds(labels, everything):
        values = features(train, labels)
        best = best_choices(values, labels, train)[0]
        predicted[test] = best.predict(values[train], labels[train], values[test])
    return HeldOut(everything, labels, predicted)


def published(
    features: Features, labels: np.ndarray, seed: int
) -> tuple[HeldOut, list[Choice], np.ndarray]:
    """The paper's validation, with its choices and its training windows. It splits at random."""
    rng, sizes = np.random.default_rng(seed), np.bincount(labels)
    equal = np.concatenate(
        [rng.choice(np.flatnonzero(labels == k), sizes.min(), False) for k in range(len(sizes))]
    )
    held = max(len(sizes), round(0.2 * len(equal)))
    train, test = train_test_split(equal, test_size=held, stratify=labels[equal], random_state=seed)
    splitter = StratifiedKFold(
        min(5, np.bincount(labels[train]).min()), shuffle=True, random_state=seed
    )
    values = features(np.arange(len(labels)), labels)
    choices = search(
        values[train], labels[train], list(splitter.split(train, labels[train])), published=True
    )
    predicted = choices[0].predict(values[train], labels[train], values[test])
    return HeldOut(test, labels[test], predicted), choices, train


def moved_boundaries(labels: np.ndarray, most: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Other labellings with the same states in the same order, which change at other times.

    Drift lets any of these be classified about as well as the true one. Only a change in the
    features at the true times sets it apart. Circular shifts would not serve: they join the
    record's two ends, and with states of equal length they repeat the true labelling.
    """
    starts = np.r_[0, np.flatnonzero(np.diff(labels)) + 1]
    order, lengths = labels[starts], np.diff(starts, append=len(labels))
    shortest = np.ceil(FEWEST_WINDOWS / np.bincount(order)[order]).astype(int).clip(max=lengths)
    slots, bars = len(labels) - shortest.sum() + len(order) - 1, len(order) - 1
    if comb(slots, bars) <= 20 * most:
        cuts = rng.permutation(list(combinations(range(slots), bars)))
    else:
        cuts = np.sort([rng.choice(slots, bars, replace=False) for _ in range(2 * most)])
    others = shortest + np.diff(cuts, prepend=-1, append=slots) - 1
    return [np.repeat(order, row) for row in others[(others != lengths).any(axis=1)][:most]]
