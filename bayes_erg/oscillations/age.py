"""Developmental age from features of repeated recordings. The subject is always the unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.io.tabular.table import Table
from bayes_erg.io.tabular.tables import Source, read_table, refuse_doubled_rows
from bayes_erg.results.summaries import INTERVAL

FOLDS = 5
FEWEST_SUBJECTS = 10
RESAMPLES = 2000


@dataclass(frozen=True)
class AgeModel:
    """An elastic net, with its error on subjects that it has not seen.

    Attributes
    ----------
    held_out : DataFrame
        Each row's `subject`, `age`, and the age `predicted` by a model fitted without that subject.
    error : float
        The mean absolute error of those predictions.
    baseline_error : float
        The same error for simply guessing the other subjects' mean age.
    coefficients : Series
        The change in age for one standard deviation of each feature.
    limits : DataFrame
        The least and greatest value of each feature that was fitted.
    estimator : sklearn.pipeline.Pipeline
        The model, fitted to all the rows.
    """

    held_out: pd.DataFrame
    error: float
    baseline_error: float
    coefficients: pd.Series
    limits: pd.DataFrame
    estimator: Any

    def predict(self, data: Source) -> pd.DataFrame:
        """Ages for new rows. One is `extrapolated` if a feature in use is beyond those fitted."""
        x = _matrix(read_table(data, list(self.coefficients.index)), list(self.coefficients.index))
        outside = (x < self.limits.loc["min"].to_numpy()) | (x > self.limits.loc["max"].to_numpy())
        extrapolated = outside[:, self.coefficients.to_numpy() != 0].any(axis=1)
        return pd.DataFrame({"predicted": self.estimator.predict(x), "extrapolated": extrapolated})


def predict_age(data: Source, age: str, subject: str, features: Sequence[str]) -> AgeModel:
    """Learn to predict age from features, with an elastic net.

    Its error is measured on subjects left out whole. Scaling and tuning are repeated without them.

    Parameters
    ----------
    data : path or DataFrame
        A table with a row a recording, from ten subjects or more.
    age : str
        The column of ages, in any unit.
    subject : str
        The column that says whose each recording is.
    features : list of str
        The columns of features, with no blanks.

    Returns
    -------
    AgeModel
        Its `error` is the mean absolute error on held-out subjects, and `baseline_error` that of
        guessing the mean age. Its method `predict` gives ages for a new table.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from bayes_erg.oscillations import predict_age
    >>> rng = np.random.default_rng(1)
    >>> table = pd.DataFrame({"id": np.arange(60) // 3, "weeks": rng.uniform(25, 38, 60)})
    >>> table["bursts"] = rng.normal(10 * table["weeks"], 10)
    >>> model = predict_age(table, "weeks", "id", ["bursts"])
    >>> print(f"Off by {model.error:.1f} weeks, against {model.baseline_error:.1f} by guessing")
    Off by 0.7 weeks, against 3.2 by guessing
    """
    from sklearn.linear_model import ElasticNetCV
    from sklearn.model_selection import GroupKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x, y, subjects = _read(data, age, subject, features)

    def fitted(rows: np.ndarray) -> Any:
        folds = list(GroupKFold(FOLDS).split(rows, groups=subjects[rows]))
        net = ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9], alphas=30, eps=1e-2, cv=folds, max_iter=20_000)
        return make_pipeline(StandardScaler(), net).fit(x[rows], y[rows])

    predicted, guessed = np.empty((2, len(y)))
    for train, test in GroupKFold(FOLDS).split(x, groups=subjects):
        predicted[test], guessed[test] = fitted(train).predict(x[test]), y[train].mean()
    final = fitted(np.arange(len(y)))
    return AgeModel(
        pd.DataFrame({"subject": subjects, "age": y, "predicted": predicted}),
        float(np.abs(predicted - y).mean()),
        float(np.abs(guessed - y).mean()),
        pd.Series(final[-1].coef_, list(features)),
        pd.DataFrame(x, columns=list(features)).agg(["min", "max"]),
        final,
    )


def age_correlations(
    data: Source, age: str, subject: str, features: Sequence[str], *, seed: int | None = None
) -> pd.DataFrame:
    """Correlate each feature with age, with an interval from resampling whole subjects.

    Parameters
    ----------
    data : path or DataFrame
        A table with a row a recording, from ten subjects or more.
    age : str
        The column of ages, in any unit.
    subject : str
        The column that says whose each recording is.
    features : list of str
        The columns of features, with no blanks.
    seed : int, optional
        Makes the result repeatable.

    Returns
    -------
    DataFrame
        Each `feature`'s `correlation`, and the `lower` and `upper` ends of its 95% interval.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from bayes_erg.oscillations import age_correlations
    >>> rng = np.random.default_rng(1)
    >>> table = pd.DataFrame({"id": np.arange(60) // 3, "weeks": rng.uniform(25, 38, 60)})
    >>> table["bursts"] = rng.normal(10 * table["weeks"], 10)
    >>> age_correlations(table, "weeks", "id", ["bursts"], seed=1).round(2)
      feature  correlation  lower  upper
    0  bursts         0.98   0.97   0.98
    """
    x, y, subjects = _read(data, age, subject, features)
    x, y, codes = x - x.mean(axis=0), y[:, None] - y.mean(), pd.factorize(subjects)[0]
    count = codes.max() + 1
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weight = np.vstack([np.ones(count), drawn])[:, codes]
    weight /= weight.sum(axis=1, keepdims=True)

    def covariance(a: Array, b: Array) -> Array:
        return weight @ (a * b) - (weight @ a) * (weight @ b)

    r = covariance(x, y) / np.sqrt((covariance(x, x) * covariance(y, y)).clip(1e-300))
    lower, upper = np.quantile(r[1:], INTERVAL, axis=0)
    return pd.DataFrame({"feature": features, "correlation": r[0], "lower": lower, "upper": upper})


def compare_feature(first: ArrayLike, second: ArrayLike, *, seed: int | None = None) -> pd.Series:
    """Estimate how a feature's mean differs between two populations.

    Each population is normal with its own variance, under the usual flat priors.

    Parameters
    ----------
    first, second : array
        One value a subject, for three subjects or more in each population. Average any repeats.
    seed : int, optional
        Makes the result repeatable.

    Returns
    -------
    Series
        The posterior median of the second mean less the first (`difference`), the `lower` and
        `upper` ends of its 95% interval, and `probability_positive`.

    Examples
    --------
    >>> from bayes_erg.oscillations import compare_feature
    >>> found = compare_feature([4, 5, 6, 5, 5], [7, 8, 9, 8, 8], seed=1)
    >>> found[["difference", "lower", "upper"]].round().tolist()
    [3.0, 2.0, 4.0]
    """
    rng, means = np.random.default_rng(seed), []
    for values in (np.ravel(sample).astype(float) for sample in (first, second)):
        if len(values) < 3 or not np.isfinite(values).all():
            raise InputError("Each population needs three subjects or more, with no NaN.")
        error = values.std(ddof=1) / np.sqrt(len(values))
        means.append(values.mean() + error * rng.standard_t(len(values) - 1, 100_000))
    difference = means[1] - means[0]
    values = np.r_[np.quantile(difference, (0.5, *INTERVAL)), (difference > 0).mean()]
    return pd.Series(values, ["difference", "lower", "upper", "probability_positive"])


def _read(
    data: Source, age: str, subject: str, features: Sequence[str]
) -> tuple[Array, Array, np.ndarray]:
    table = read_table(data, [age, subject, *features])
    refuse_doubled_rows(table)
    subjects = table.names(subject)
    if subjects.nunique() < FEWEST_SUBJECTS or key_of(age) in map(key_of, features):
        raise table.error(
            f"this needs {FEWEST_SUBJECTS} subjects, and features other than the age."
        )
    return _matrix(table, features), _matrix(table, [age])[:, 0], subjects.to_numpy()


def _matrix(table: Table, names: Sequence[str]) -> Array:
    values = np.column_stack([table.numbers(name) for name in names])
    for row, column in np.argwhere(np.isnan(values))[:1]:
        raise table.error(
            f"{names[column]!r} is blank. Fill it in, or drop the row.", table.cells.index[row]
        )
    return values
