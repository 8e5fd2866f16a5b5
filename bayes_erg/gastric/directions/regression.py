"""Scores regressed on features, with some subjects allowed to lie above the line."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import norm

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.jobs import Job
from bayes_erg.models import offset
from bayes_erg.results.summaries import INTERVAL
from bayes_erg.stan.sampling import sampling

NULLS = 199
LEVEL = 0.05
SPARE_SUBJECTS = 6
MOST_SUBJECTS = 2000


@dataclass(frozen=True)
class Scores:
    """Features `x`, led by a column of ones, and each subject's covariance of them."""

    x: Array
    x_covariance: Array
    y: Array
    is_control: np.ndarray
    terms: tuple[str, ...]

    def select(self, keep: np.ndarray) -> "Scores":
        x, covariance = self.x[keep], self.x_covariance[keep]
        return Scores(x, covariance, self.y[keep], self.is_control[keep], self.terms)


@dataclass(frozen=True)
class Regression:
    """The line, who is above it, and who is `anomalous`, and so left out of the refit."""

    beta: Array
    above: Array
    anomalous: np.ndarray
    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    draws: xr.DataTree = field(default_factory=xr.DataTree)


def regress(
    scores: Scores, method: str, clustering: str, rng: np.random.Generator, job: Job
) -> Regression:
    """Fit the offset regression, and set what it finds against scores that have no offset."""
    x, y = scores.x, scores.y
    if not x.shape[1] + SPARE_SUBJECTS <= len(x) <= MOST_SUBJECTS:
        raise InputError(
            f"This regression needs {x.shape[1] + SPARE_SUBJECTS} to {MOST_SUBJECTS} subjects, "
            f"and has {len(x)}."
        )
    fitted, sd = offset.least_squares(x, y)
    if (
        np.linalg.matrix_rank(x / np.abs(x).max(axis=0).clip(1e-300)) < x.shape[1]
        or sd <= 1e-9 * np.abs(y).max()
    ):
        raise InputError("A feature or the score is constant, or follows exactly from the others.")
    batch = np.vstack([y, rng.normal(fitted, sd, (NULLS, len(y)))])
    p_value = offset.second_population_p_value(x, batch)
    if method == "bayes":
        fit = _bayes(scores, rng, job)
        # By chance: as many subjects are removed, again those furthest above the line.
        ranks = np.argsort(offset.least_squares(x, batch[1:])[0] - batch[1:]).argsort()
        removed = ranks < fit.anomalous.sum()
    else:
        fit, removed = _published(scores, batch, clustering)
    chance = [
        correlation(x[~out], null[~out]) for null, out in zip(batch[1:], removed, strict=True)
    ]
    lower, middle, upper = np.quantile(chance, (0.025, 0.5, 0.975))
    fit.summary.update(
        second_population_found=p_value <= LEVEL,
        p_value=p_value,
        correlation_all=correlation(x, y),
        correlation_after_exclusion=correlation(x[~fit.anomalous], y[~fit.anomalous]),
        correlation_by_chance={"median": middle, "lower": lower, "upper": upper},
    )
    lines = {"all": np.ones(len(y), dtype=bool), "after exclusion": ~fit.anomalous}
    fit.tables["least_squares"] = pd.DataFrame(
        {"term": scores.terms} | {n: np.linalg.lstsq(x[k], y[k])[0] for n, k in lines.items()}
    )
    return fit


def correlation(x: Array, y: Array) -> float:
    """Between scores and their least-squares fit."""
    left = y - x @ np.linalg.lstsq(x, y)[0]
    return float(np.sqrt(np.maximum(0, 1 - left.var() / (y.var() + 1e-300))))


def outlying_controls(scores: Scores) -> np.ndarray:
    """Controls four times as far from the controls' median as is usual, and far for anyone."""
    if scores.is_control.sum() < 4:
        return np.zeros(len(scores.y), dtype=bool)
    features = scores.x[:, 1:] / scores.x[:, 1:].std(axis=0).clip(1e-300)
    distance = np.linalg.norm(features - np.median(features[scores.is_control], axis=0), axis=1)
    return scores.is_control & (distance > max(4 * np.median(distance[scores.is_control]), 1.5))


def _bayes(scores: Scores, rng: np.random.Generator, job: Job) -> Regression:
    with sampling([offset.PLAN], job):
        draws, diagnostics = offset.sample_offset(scores.x, scores.y, scores.x_covariance, rng, job)
    above = draws.pop("above").mean(axis=(0, 1))
    draws["offset"] = draws.pop("lift")
    named = dict(zip(scores.terms, np.moveaxis(draws["beta"], 2, 0), strict=True))
    rows = [
        (name, values.mean(), *np.quantile(values, INTERVAL))
        for name, values in (*named.items(), *((n, v) for n, v in draws.items() if n != "beta"))
    ]
    tables = {
        "parameters": pd.DataFrame(rows, columns=["parameter", "estimate", "lower", "upper"]),
        "diagnostics": pd.DataFrame([asdict(diagnostics)]),
    }
    arrays = {name: (("chain", "draw", "term")[: v.ndim], v) for name, v in draws.items()}
    posterior = xr.Dataset(arrays, {"term": list(scores.terms)})
    posterior = posterior.assign_coords(chain=posterior.chain, draw=posterior.draw)
    tree = xr.DataTree.from_dict({"posterior": posterior})
    summary = {"offset": draws["offset"].mean(), "warnings": []}
    return Regression(draws["beta"].mean(axis=(0, 1)), above, above > 0.5, summary, tables, tree)


def _published(scores: Scores, batch: Array, clustering: str) -> tuple[Regression, np.ndarray]:
    """The paper's whole procedure, on the real scores and on each set of null ones."""
    fit = offset.fit_em(scores.x, batch)
    fitted, sigma = fit.beta @ scores.x.T, fit.sigma.T[..., None]
    residual = batch - fitted
    second = norm.logpdf(residual, fit.offset[:, None], sigma[1]) >= norm.logpdf(
        residual, 0, sigma[0]
    )
    removed = np.array(
        [
            _anomalous(f, s, scores.is_control, clustering)
            for f, s in zip(fitted, second, strict=True)
        ]
    )
    names = (*scores.terms, "offset", "share", "sigma", "sigma_above")
    values = (*fit.beta[0], fit.offset[0], fit.share[0], *fit.sigma[0])
    at_edge = fit.offset[0] in offset.PUBLISHED_OFFSETS[[0, -1]]
    warnings = [
        "The offset is at an end of the paper's grid, 0.1 to 1 in the score's units."
    ] * at_edge
    tables = {"parameters": pd.DataFrame({"parameter": names, "estimate": values})}
    summary = {"offset": fit.offset[0], "warnings": warnings}
    return Regression(fit.beta[0], fit.above[0], removed[0], summary, tables), removed[1:]


def _anomalous(
    fitted: Array, second: np.ndarray, is_control: np.ndarray, clustering: str
) -> np.ndarray:
    """The second class's clusters of fitted values that lie within the controls' range."""
    from sklearn.cluster import DBSCAN, KMeans

    values, cluster = fitted[second, None], np.full(len(fitted), -1)
    if len(np.unique(values)) >= 3:
        model = DBSCAN(0.2, min_samples=2) if clustering == "dbscan" else KMeans(3, random_state=0)
        cluster[second] = model.fit_predict(values)
    reference = fitted[is_control] if is_control.any() else fitted[fitted <= np.median(fitted)]
    inside = [
        k
        for k in set(cluster) - {-1}
        if reference.min() <= fitted[cluster == k].mean() <= reference.max()
    ]
    return np.isin(cluster, inside)
