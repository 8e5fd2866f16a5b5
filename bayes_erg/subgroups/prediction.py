"""Class and later visits of new subjects, from their visits so far."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize.elementwise import find_root
from scipy.special import expit, ndtr

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.io.tabular.tables import Source, read_table
from bayes_erg.models.experts.em import expect
from bayes_erg.models.experts.likelihood import Gaussian, Logistic
from bayes_erg.results.result import Result
from bayes_erg.results.summaries import INTERVAL
from bayes_erg.subgroups.design import Design
from bayes_erg.subgroups.estimates import membership_table, parameters_in
from bayes_erg.subgroups.model import Model
from bayes_erg.subgroups.reading import columns_in

DRAWS = 200
MOST_ROWS = 50_000
BASES = {"log": np.e, "log2": 2, "log10": 10}


def predict_visits(result: Result, data: Source) -> pd.DataFrame:
    """Predict new subjects' classes and later visits from their visits so far.

    Parameters
    ----------
    result : Subgroups
        What `fit_experts` gave, or the same opened with `load`.
    data : path or DataFrame
        A table like the one that was fitted. Rows with an outcome inform their subject's class and
        random effects. Leave the outcome blank in the rows to forecast.

    Returns
    -------
    DataFrame
        Each row with its `predicted` outcome, its subject's likeliest `class`, and the probability
        of each class. For a gaussian outcome, `lower` and `upper` bound 95% of new measurements,
        over all the classes. If the formula transforms the outcome, as in ``log(y)``, these are on
        the scale that the column `scale` names; after a logarithm, `y_median`, `y_lower` and
        `y_upper` are in the outcome's own units.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_erg
    >>> visits = bayes_erg.simulate_perfusion(seed=1)
    >>> fit = bayes_erg.fit_experts(
    ...     visits, "ktrans ~ visit", 2, method="em", seed=1, progress=False
    ... )
    >>> new = pd.DataFrame({"subject": "new", "visit": [0, 2], "ktrans": [3.5, None]})
    >>> bayes_erg.predict_visits(fit, new)[["visit", "predicted", "class"]].round(1)
       visit  predicted class
    0    0.0        3.3     1
    1    2.0        2.3     1
    """
    model = Model(**result.summary["model"])
    design = Design(model, result.data)
    inputs = [name for name in model.columns if name not in model.outcome]
    table = read_table(data, [*model.columns, *filter(None, [model.subject])])
    new = columns_in(table, model, model.columns)
    if len(new) > MOST_ROWS:
        raise InputError(f"The limit is {MOST_ROWS:,} rows at a time. Predict them in parts.")
    for name in new[inputs].columns[new[inputs].isna().any()]:
        raise table.error(f"{name!r} is blank. Fill it in.", new[name].isna().idxmax())

    seen = new[model.outcome].notna().all(axis=1).to_numpy()
    whole = design.rows(new.fillna(result.data[model.outcome].iloc[0]))
    known = {name: getattr(whole, name)[seen] for name in ("y", "fixed", "random", "subject")}
    gaussian = model.family == "gaussian"
    experts = (Gaussian if gaussian else Logistic)(replace(whole, **known))
    draws = parameters_in(next(iter(result.draws.children.values())).to_dataset(), DRAWS)
    weights, means, variances = [], [], []
    for p in (draws[i] for i in range(len(draws.sigma))):
        _, h, _, at = expect(experts, p)
        weights.append(h[:, whole.subject])
        means.append(p.beta @ whole.fixed.T)
        if isinstance(experts, Gaussian):
            z, spread = whole.random, at.spread[..., experts.pattern[whole.subject]]
            means[-1] += np.einsum("kin,ni->kn", at.effects[..., whole.subject], z)
            variances.append(
                p.sigma[:, None] ** 2 * (1 + np.einsum("ni,kijn,nj->kn", z, spread, z))
            )

    weight, mean = np.concatenate(weights) / len(weights), np.concatenate(means)
    predicted = {"predicted": (weight * (mean if gaussian else expit(mean))).sum(axis=0)}
    if gaussian:
        sd = np.sqrt(np.concatenate(variances))
        predicted["lower"], predicted["upper"] = (_quantile(weight, mean, sd, q) for q in INTERVAL)
    if (scale := design.names["y"][0]) not in new:
        new[scale] = np.where(seen, whole.y, np.nan)
        predicted["scale"] = np.full(len(new), scale)
        function, _, inner = scale.removesuffix(")").partition("(")
        if gaussian and function in BASES and inner in new:
            own = _quantile(weight, mean, sd, 0.5), predicted["lower"], predicted["upper"]
            for name, values in zip(("median", "lower", "upper"), own, strict=True):
                predicted[f"{inner}_{name}"] = BASES[function] ** values
    members = membership_table(new["subject"], np.mean(weights, axis=0)).drop(columns="subject")
    return pd.concat([new.reset_index(drop=True), pd.DataFrame(predicted), members], axis=1)


def _quantile(weight: Array, mean: Array, sd: Array, share: float) -> Array:
    """Of a normal mixture in each column."""

    def excess(x: Array, column: Array) -> Array:
        at = column.astype(int)
        return (weight[:, at] * ndtr((x - mean[:, at]) / sd[:, at])).sum(axis=0) - share

    bracket = (mean - 3 * sd).min(axis=0), (mean + 3 * sd).max(axis=0)
    return find_root(excess, bracket, args=(np.arange(mean.shape[1]),)).x
