"""The tables and draws of a fitted mixture of experts, in the data's own units."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, softmax

from bayes_erg.core.arrays import Array
from bayes_erg.models.experts.em import Mixture, expect
from bayes_erg.models.experts.layout import Layout, Parameters
from bayes_erg.results.summaries import INTERVAL, pooled, stacked
from bayes_erg.subgroups.design import Design
from bayes_erg.subgroups.reading import varies_within

MOST_MEMBERSHIP_VALUES = 4_000_000
DIMENSIONS = {
    "beta": ("class", "term"),
    "gate": ("class", "gate_term"),
    "sigma": ("class",),
    "factor": ("class", "random_term", "random_factor"),
}


def named_values(design: Design, layout: Layout, p: Parameters, gate: Array) -> Iterator[Any]:
    """Each reported quantity's kind, class and term, and its values along the draws' axes."""
    classes = [str(k + 1) for k in range(layout.classes)]

    def owners(positions: np.ndarray) -> list[tuple[int, str]]:
        shared = layout.classes > 1 and (positions == positions[0]).all()
        return [(0, "all")] if shared else list(enumerate(classes))

    sample = gate[:: -(-len(gate) // 1000)] if gate.shape[1] > 1 else gate[:1]
    shares = softmax(p.gate @ sample.T, axis=-2).mean(axis=-1)
    for k, name in enumerate(classes if layout.classes > 1 else ()):
        yield "share", name, "", shares[..., k]
    for j, term in enumerate(design.names["fixed"]):
        for k, name in owners(layout.beta[:, j]):
            yield "fixed", name, term, p.beta[..., k, j]
    for k, name in enumerate(classes[:-1]):
        for j, term in enumerate(design.names["gate"]):
            yield "gate", name, term, p.gate[..., k, j] - p.gate[..., -1, j]
    terms = design.names["random"]
    for k, name in owners(layout.factor):
        covariance = p.factor[..., k, :, :] @ p.factor[..., k, :, :].mT
        sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
        for i, term in enumerate(terms):
            yield "random sd", name, term, sd[..., i]
        for i, j in combinations(range(len(terms)), 2):
            correlation = covariance[..., i, j] / (sd[..., i] * sd[..., j] + 1e-300)
            yield "random correlation", name, f"{terms[i]}, {terms[j]}", correlation
    for k, name in owners(layout.sigma) if layout.sigma.size else ():
        yield "residual sd", name, "", p.sigma[..., k]


def parameter_table(
    design: Design, layout: Layout, draws: Parameters, point: Parameters | None, gate: Array
) -> pd.DataFrame:
    """Estimates, which are posterior means unless a maximum is given, and their uncertainty."""
    rows = [
        (kind, name, term or None, values.mean(), values.std(), *np.quantile(values, INTERVAL))
        for kind, name, term, values in named_values(design, layout, draws, gate)
    ]
    table = pd.DataFrame(
        rows, columns=["kind", "class", "term", "estimate", "se", "lower", "upper"]
    )
    if point is not None:
        table["estimate"] = [float(row[-1]) for row in named_values(design, layout, point, gate)]
    return table


def path_table(design: Design, layout: Layout, path: Parameters, heights: Array) -> pd.DataFrame:
    """The best start's climb: its log-likelihood and class-specific effects at each step."""
    step = np.arange(len(heights))
    return stacked(
        (
            {"class": str(k + 1), "term": term},
            {"step": step, "estimate": path.beta[:, k, j], "log_likelihood": heights},
        )
        for k in range(layout.classes)
        for j, term in enumerate(design.names["fixed"][: layout.own])
    )


def mean_memberships(mixture: Mixture, theta: Array) -> Array:
    """Membership averaged over the draws, which is less sure than membership at their mean."""
    most = max(200, MOST_MEMBERSHIP_VALUES // len(mixture.experts.visits))
    draws = mixture.layout.unpack(pooled(theta, most))
    count = len(draws.sigma)
    return np.divide(sum(expect(mixture.experts, draws[i])[1] for i in range(count)), count)


def membership_table(subjects: pd.Series, h: Array) -> pd.DataFrame:
    """Each subject's likeliest class, and its probability of each."""
    table = {"subject": subjects.to_numpy(), "class": (h.argmax(axis=0) + 1).astype(str)}
    return pd.DataFrame(table | {f"probability_{k}": row for k, row in enumerate(h, 1)})


def typical_rows(design: Design, data: pd.DataFrame) -> pd.DataFrame:
    """Rows along the time axis, with every other column at its usual value for that time."""
    time, factors = design.model.time, design.model.factors
    values: Any = design.levels.get(time or "") or (np.unique(data[time]) if time else [0])
    if len(values) > 12 and time not in [*design.levels, *factors]:
        values = np.linspace(values[0], values[-1], 60)
    rows = {}
    for name in design.model.columns:
        if name in design.levels or name in factors or data[name].nunique() <= 12:
            rows[name] = data[name].mode()[0]
        elif len(values) > 3 and time not in design.levels and varies_within(data, name):
            # A column such as the square of time has to follow it.
            rows[name] = np.polynomial.Polynomial.fit(data[time], data[name], 3)(values)
        else:
            rows[name] = data[name].mean()
    return pd.DataFrame(rows | ({time: values} if time else {}), index=range(len(values)))


def trajectory_table(design: Design, typical: pd.DataFrame, draws: Parameters) -> pd.DataFrame:
    """Each class's mean along the time axis, with a pointwise 95% interval."""
    mean = pooled(draws.beta) @ design.matrix("fixed", typical).T
    mean = expit(mean) if design.model.family == "logistic" else mean
    lower, upper = np.quantile(mean, INTERVAL, axis=0)
    time = typical[design.model.time] if design.model.time else 0.0
    return stacked(
        (
            {"class": str(k + 1)},
            pd.DataFrame({"time": time, "mean": m, "lower": lower[k], "upper": upper[k]}),
        )
        for k, m in enumerate(mean.mean(axis=0))
    )


def draws_dataset(design: Design, draws: Parameters) -> xr.Dataset:
    """The draws, with named dimensions."""
    arrays = {
        name: (("chain", "draw", *dims), getattr(draws, name)) for name, dims in DIMENSIONS.items()
    }
    names = design.names
    coordinates = {"class": np.arange(draws.sigma.shape[-1]) + 1, "term": names["fixed"]}
    dataset = xr.Dataset(arrays, coordinates | {"gate_term": names["gate"]})
    dataset = dataset.assign_coords(chain=dataset.chain, draw=dataset.draw)
    if not names["random"]:
        return dataset.drop_vars(
            ["factor", *(["sigma"] if design.model.family == "logistic" else [])]
        )
    return dataset.assign_coords(random_term=names["random"], random_factor=dataset.random_factor)


def parameters_in(dataset: xr.Dataset, most: int) -> Parameters:
    """Some of the draws that `draws_dataset` holds, along one axis."""
    shape = dataset["beta"].shape[:3]
    absent = {"sigma": np.ones(shape), "factor": np.zeros((*shape, 0, 0))}
    values = (dataset[name].to_numpy() if name in dataset else absent[name] for name in DIMENSIONS)
    return Parameters(*(pooled(array, most) for array in values))
