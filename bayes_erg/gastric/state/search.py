"""The search for a signal, features and a classifier, within one set of training windows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn import config_context
from sklearn.base import ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from bayes_erg.core.arrays import Array

MOST_NEIGHBOURS = 10
PUBLISHED_SVMS = [(gamma, cost) for gamma in (1e-3, 1e-4) for cost in (1, 10, 100, 1000)]
# The paper's kernels are all but linear on standardised features. None is 1 / features.
SVMS = [(1e-3, 1000), (None, 1), (None, 100)]

type Folds = Sequence[tuple[np.ndarray, np.ndarray]]
type Grid = Sequence[tuple[float | None, int]]


@dataclass(frozen=True)
class Choice:
    """A classifier on some features of one signal, and how it scored in validation.

    `margin` breaks ties: how much nearer windows are to their own state than to another.
    """

    signal: int
    features: tuple[int, ...]
    neighbours: int | None = None
    gamma: float | None = None
    cost: float | None = None
    score: float = 0.0
    margin: float = 0.0

    @property
    def rank(self) -> tuple[float, int, float]:
        return round(self.score, 9), -len(self.features), self.margin

    def estimator(self) -> ClassifierMixin:
        """An unfitted scikit-learn classifier."""
        if self.neighbours:
            return KNeighborsClassifier(self.neighbours, algorithm="brute")
        return SVC(gamma=self.gamma, C=self.cost, class_weight="balanced")

    def predict(self, known: Array, labels: np.ndarray, new: Array) -> np.ndarray:
        """Classify windows shaped (window, signal, feature), which are scaled as the known ones."""
        known, new = (values[:, self.signal][:, self.features] for values in (known, new))
        centre, scale = _scaling(known)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return (
                self.estimator()
                .fit((known - centre) / scale, labels)
                .predict((new - centre) / scale)
            )


def blocked_folds(labels: np.ndarray, position: np.ndarray, count: int = 3) -> Folds:
    """Test sets are contiguous parts of each state. Their neighbours in time are not trained on."""
    part = np.empty(len(labels), dtype=int)
    for state in np.unique(labels):
        own = labels == state
        part[own] = np.arange(own.sum()) * count // own.sum()
    folds = []
    for test in (part == k for k in range(count)):
        train = ~test & ~np.isin(position, np.r_[position[test] - 1, position[test] + 1])
        scarce = np.bincount(labels[train], minlength=labels.max() + 1) < 3
        folds.append((np.flatnonzero(train | (~test & scarce[labels])), np.flatnonzero(test)))
    return [fold for fold in folds if len(fold[1])]


def balanced_accuracy(labels: np.ndarray, predicted: np.ndarray) -> Array:
    """The mean over states of the share found, along the last axis."""
    sizes = np.bincount(labels)
    return (predicted == labels) @ (1 / (sizes[labels] * np.count_nonzero(sizes)))


def search(
    features: Array, labels: np.ndarray, folds: Folds, *, published: bool = False
) -> list[Choice]:
    """Every feature set that greedy selection tries on each signal, best first.

    The paper tries its SVMs on every set. By default only the best set gets them, since the
    whole search has to be repeated for every null.
    """
    centre, scale = _scaling(features)
    scaled = np.moveaxis((features - centre) / scale, 0, -1)
    squares = (scaled[..., None] - scaled[..., None, :]) ** 2
    barred = np.full((len(labels), len(labels)), np.inf)
    for train, test in folds:
        barred[np.ix_(test, train)] = 0

    def tried(signal: int, sets: list[tuple[int, ...]]) -> list[Choice]:
        distances = np.array([squares[signal, own].sum(axis=0) for own in sets]) + barred
        scores, margins = neighbour_scores(distances, labels)
        choices = [
            Choice(signal, own, int(row.argmax()) + 1, score=row.max(), margin=margin)
            for own, row, margin in zip(sets, scores, margins, strict=True)
        ]
        return (
            [_svm_if_better(c, features, labels, folds, PUBLISHED_SVMS) for c in choices]
            if published
            else choices
        )

    choices = [
        c for signal in range(len(squares)) for c in _greedy(signal, features.shape[2], tried)
    ]
    best, *others = sorted(choices, key=lambda choice: choice.rank, reverse=True)
    return [best if published else _svm_if_better(best, features, labels, folds, SVMS), *others]


def neighbour_scores(distances: Array, labels: np.ndarray) -> tuple[Array, Array]:
    """For each matrix of squared distances: the score of every k at once, and the margin."""
    most = min(MOST_NEIGHBOURS, int(np.isfinite(distances[0]).sum(axis=1).min()))
    nearest = labels[np.argsort(distances, axis=-1, kind="stable")[..., :most]]
    votes = (nearest[..., None] == np.arange(labels.max() + 1)).cumsum(axis=-2)
    same = labels[:, None] == labels
    own, other = (np.sqrt(distances.min(axis=-1, where=m, initial=1e6)) for m in (same, ~same))
    margins = ((other - own) / (other + own + 1e-12)).mean(axis=-1)
    return balanced_accuracy(labels, votes.argmax(axis=-1).mT), margins


def _greedy(
    signal: int, count: int, tried: Callable[[int, list[tuple[int, ...]]], list[Choice]]
) -> Iterator[Choice]:
    """Add the best feature, for as long as the score rises."""
    best = Choice(signal, ())
    while len(best.features) < count and best.score < 1 - 1e-9:
        choices = tried(
            signal, [(*best.features, f) for f in range(count) if f not in best.features]
        )
        yield from choices
        last, best = best, max(choices, key=lambda choice: choice.rank)
        if best.score <= last.score + 1e-9:
            return


def _svm_if_better(
    choice: Choice, features: Array, labels: np.ndarray, folds: Folds, grid: Grid
) -> Choice:
    """The best SVM on the same features, if it beats the neighbours."""
    for gamma, cost in grid if all(np.ptp(labels[train]) for train, _ in folds) else ():
        if choice.score > 1 - 1e-9:
            break
        svm = replace(choice, neighbours=None, gamma=gamma or 1 / len(choice.features), cost=cost)
        predicted = np.empty_like(labels)
        for train, test in folds:
            predicted[test] = svm.predict(features[train], labels[train], features[test])
        if (score := float(balanced_accuracy(labels, predicted))) > choice.score + 1e-9:
            choice = replace(svm, score=score)
    return choice


def _scaling(values: Array) -> tuple[Array, Array]:
    """Standardising makes the paper's division by medians redundant."""
    centre, scale = values.mean(axis=0), values.std(axis=0)
    return centre, np.where(scale > 1e-12 * np.abs(centre), scale, 1)
