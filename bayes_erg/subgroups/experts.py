"""Find subgroups in repeated measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import ConvergenceError, check_choice
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.io.tabular.cells import text_of
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.models.experts.em import expect
from bayes_erg.models.experts.posterior import approximate_draws, plan_for, sample_posterior
from bayes_erg.models.experts.scaling import Scaling, standardised
from bayes_erg.results.kinds import Subgroups
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.results.summaries import pooled, records
from bayes_erg.stan.sampling import sampling
from bayes_erg.subgroups import estimates, selection
from bayes_erg.subgroups.design import Design
from bayes_erg.subgroups.individuals import individual_tables
from bayes_erg.subgroups.labels import class_by_label, visit_tests
from bayes_erg.subgroups.model import Model
from bayes_erg.subgroups.reading import read_study
from bayes_erg.subgroups.selection import Candidate

UNSURE_ENTROPY = 0.6
HIGH_PARETO_K = 0.7


def fit_experts(
    data: Source,
    formula: str,
    classes: int | Sequence[int] = (1, 2, 3),
    *,
    by_class: str | None = None,
    random: str | None = None,
    gate: str = "1",
    subject: str | None = None,
    family: str = "gaussian",
    variances: str | None = None,
    time: str | None = None,
    label: str | None = None,
    reference: Mapping[str, object] | None = None,
    method: str = "bayes",
    criterion: str = "bic",
    starts: int = 20,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Subgroups:
    """Find subgroups in repeated measurements, with a mixture of experts.

    Each class has its own regression, its "expert". A subject belongs to one class throughout.

    Parameters
    ----------
    data : path or DataFrame
        A table with a row a visit. Rows with a missing value are left out.
    formula : str
        The outcome and the fixed effects, as in ``"y ~ time + dose"``.
    classes : int or list of int
        How many classes to fit; or several numbers, to choose among.
    by_class : str, optional
        The terms that differ between classes, as in ``"time"``. The rest are common to all
        classes. By default every term differs.
    random : str, optional
        Each subject's random effects, as in ``"time"``, or ``"0"`` for none. By default an
        intercept, if the outcome is gaussian and subjects have several rows.
    gate : str
        Baseline covariates that predict a subject's class, as in ``"age + sex"``. By default none.
    subject : str, optional
        The column of subjects. By default one with a name such as subject or id. With "none", or
        if no column looks like subjects, each row is its own.
    family : {"gaussian", "logistic"}
        "logistic" is for an outcome of 0 and 1.
    variances : {"shared", "residual", "class"}, optional
        Which variances each class has to itself: none, the residual one, or all. By default
        "shared", or "residual" if there are no random effects.
    time : str, optional
        The column that orders the visits, and is the figure's axis. By default the first in the
        formula that varies within subjects.
    label : str, optional
        A column known for each subject, such as response to treatment, to set against the classes.
        It plays no part in the fit.
    reference : dict, optional
        The level of a factor against which its others are set, as in ``{"site": "B"}``. By default
        the first category of a pandas Categorical, or else the first in sorted order.
    method : {"bayes", "em"}
        "bayes" samples the posterior in Stan. "em" stops at the maximum likelihood.
    criterion : {"bic", "loo"}
        How to choose the number of classes. "loo" leaves out one subject at a time, and needs
        the method "bayes".
    starts : int
        From how many random starts to seek the maximum likelihood.
    seed : int, optional
        Makes the result repeatable. By default a new one is drawn, and recorded in the result.
    cores : int, optional
        How many processor cores to use; by default all.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Subgroups
        Its `parameters` has each class's effects, and `memberships` each subject's probability of
        each class. Class 1 is the one that starts highest.

    Examples
    --------
    >>> import bayes_erg
    >>> visits = bayes_erg.simulate_perfusion(sizes=(10, 29), seed=1)
    >>> fit = bayes_erg.fit_experts(visits, "ktrans ~ visit", method="em", seed=1, progress=False)
    >>> fit.summary["class_sizes"]
    [10, 29]
    >>> fit.parameters.query("term == 'visit'")[["class", "estimate"]].round(1)
      class  estimate
    4     1      -0.5
    5     2      -0.1
    """
    inputs = paths_in(data)
    check_choice("method", method, ("bayes", "em"))
    check_choice("criterion", criterion, ("bic", "loo") if method == "bayes" else ("bic",))
    counts = sorted({int(k) for k in np.ravel(classes)})
    model = Model(
        formula=formula,
        by_class=by_class,
        random=random,
        gate=gate,
        subject=subject,
        family=family,
        variances=variances,
        time=time,
        label=label,
        reference={name: text_of(level) for name, level in (reference or {}).items()},
    )
    data, model, notes = read_study(data, model)
    design, seed = Design(model, data), seed_or_new(seed)
    rows = design.rows(data)
    scaling = standardised(rows, design.names, gaussian=model.family == "gaussian")
    typical = estimates.typical_rows(design, data)
    at_start = typical.head(1) if data["subject"].duplicated().any() else data
    baseline = design.matrix("fixed", at_start).mean(axis=0) @ scaling.back["fixed"]
    for_em, for_draws, for_tests = np.random.default_rng(seed).spawn(3)

    with Job(cores=cores, progress=progress) as job:
        candidates = selection.fit_candidates(design, scaling, counts, starts, for_em, job)
        table = selection.criteria(candidates, scaling)
        row = selection.chosen_row(table)
        if criterion == "loo":
            row = _by_loo(candidates, table, scaling, for_draws, job)
        fit = selection.highest_first(candidates[row], baseline)
        mixture, best, layout = fit.mixture, fit.maxima[0], fit.mixture.layout
        tables = {}
        if method == "bayes":
            theta, tables["diagnostics"] = _sample(fit, "theta", for_draws, job)
            _record_loo(table, row, *selection.subjects_left_out(mixture, theta, scaling))
            h, point = estimates.mean_memberships(mixture, theta), None
        else:
            theta = approximate_draws(mixture, best.theta, for_draws)
            h, point = best.memberships, scaling.original(layout.unpack(best.theta))

    draws, path = scaling.original(layout.unpack(theta)), layout.unpack(best.path)
    heights = [expect(mixture.experts, path[i])[0].sum() for i in range(len(best.path))]
    subjects = data.drop_duplicates("subject").reset_index(drop=True)
    members = estimates.membership_table(subjects["subject"], h).join(subjects.filter(["label"]))
    tables |= {
        "parameters": estimates.parameter_table(design, layout, draws, point, rows.gate),
        "memberships": members,
        "trajectories": estimates.trajectory_table(design, typical, draws),
        "selection": table.assign(chosen=table.index == row),
        "path": estimates.path_table(
            design, layout, scaling.original(path), np.add(heights, scaling.log_jacobian)
        ),
        "data": data.reset_index(drop=True),
        "outcomes": data.filter(["subject", "label"])
        .assign(time=data[model.time] if model.time else 0.0, y=rows.y)
        .reset_index(drop=True),
    }
    vectors = pooled(theta) if method == "bayes" else best.theta[None]
    tables |= individual_tables(
        mixture, vectors, scaling, tables["outcomes"], design.names["random"]
    )
    summary = {
        "method": method,
        "criterion": criterion,
        "model": asdict(model),
        "outcome": design.names["y"][0],
        "classes": layout.classes,
        "class_sizes": np.bincount(h.argmax(axis=0), minlength=layout.classes).tolist(),
        "log_likelihood": table["log_likelihood"][row],
        "bic": table["bic"][row],
        "parameters": records(tables["parameters"]),
        "warnings": _warnings(table, row, rows.y, model),
        "notes": notes,
    }
    if model.label and members["label"].notna().any():
        tables["class_by_label"], summary["label_p_value"] = class_by_label(members, for_tests)
    if model.time and model.family == "gaussian":
        order = list(typical[model.time])
        if (tests := visit_tests(tables["outcomes"], order)) is not None:
            tables["visit_tests"] = tests
    node = "posterior" if method == "bayes" else "approximation"
    tree = xr.DataTree.from_dict({node: estimates.draws_dataset(design, draws)})
    settings = {"classes": counts, "method": method, "criterion": criterion, "starts": starts}
    made = provenance(asdict(model) | settings, fingerprint(data), seed=seed, starts=starts)
    return Subgroups("experts", tables, tree, summary, made, inputs)


def _sample(
    fit: Candidate, monitor: str, rng: np.random.Generator, job: Job
) -> tuple[Array, pd.DataFrame]:
    plan = plan_for(fit.mixture, monitor)
    try:
        with sampling([plan], job):
            draws, diagnostics = sample_posterior(fit.mixture, fit.maxima, plan, rng, job)
    except ConvergenceError as error:
        advice = "The classes may be more than the data can tell apart: ask for fewer."
        raise ConvergenceError(f"{error} {advice}") from error
    return draws["theta"], pd.DataFrame([asdict(diagnostics)])


def _by_loo(
    candidates: Sequence[Candidate],
    table: pd.DataFrame,
    scaling: Scaling,
    rng: np.random.Generator,
    job: Job,
) -> int:
    """Sample every sound candidate. Prediction needs no labels, so they need not converge."""
    pointwise = {}
    for row in table.index[table["flaw"].isna()]:
        try:
            theta, _ = _sample(candidates[row], "log_likelihood", rng, job)
        except ConvergenceError:
            table.loc[row, "flaw"] = "the chains did not converge"
            continue
        pointwise[row], k = selection.subjects_left_out(candidates[row].mixture, theta, scaling)
        _record_loo(table, row, pointwise[row], k)
    return selection.chosen_row(table, pointwise)


def _record_loo(table: pd.DataFrame, row: int, elpd: Array, pareto_k: Array) -> None:
    values = elpd.sum(), elpd.std() * np.sqrt(len(elpd)), np.nanmax(pareto_k)
    table.loc[row, ["elpd_loo", "elpd_se", "pareto_k_max"]] = values


def _warnings(table: pd.DataFrame, row: int, y: Array, model: Model) -> list[str]:
    chosen, several = table.loc[row], table["classes"][row] > 1
    skewed = model.family == "gaussian" and y.min() > 0 and pd.Series(y).skew() > 1
    checks = {
        "The classes overlap: use each subject's probabilities, not only the likeliest class.": (
            chosen["entropy"] < UNSURE_ENTROPY
        ),
        "Only one start reached the best maximum. Try more with --starts.": (
            several and chosen["starts_at_best"] == 1
        ),
        "The outcome is positive and skewed, which can mimic a class. Try it on the log scale.": (
            several and skewed
        ),
        "Some subjects weigh so much (Pareto k over 0.7) that leave-one-out is unreliable.": (
            chosen.get("pareto_k_max", 0) > HIGH_PARETO_K
        ),
        "With one binary outcome a subject, judge the predictions, not the coefficients.": (
            several and model.family == "logistic" and not model.subject
        ),
    }
    failed = [
        f"The fit of {own.classes} classes was left out of the choice, since {own.flaw}."
        for own in table.dropna(subset="flaw").itertuples()
    ]
    return failed + [text for text, applies in checks.items() if applies]
