"""Whose symptoms are worse than their slow waves explain."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError, check_choice, listing, located
from bayes_erg.core.jobs import Job
from bayes_erg.core.seeds import seed_or_new
from bayes_erg.gastric.directions import cohort
from bayes_erg.gastric.directions.densities import Density, density_table, fit_density, some_draws
from bayes_erg.gastric.directions.features import BINS, FEATURES, transport_features
from bayes_erg.gastric.directions.propagation import GASTRIC_BAND_HZ
from bayes_erg.gastric.directions.reading import angles_of
from bayes_erg.gastric.directions.regression import Scores, outlying_controls, regress
from bayes_erg.io.tabular.tables import Source, paths_in
from bayes_erg.models import offset, von_mises
from bayes_erg.results.kinds import Symptoms
from bayes_erg.results.provenance import fingerprint, provenance
from bayes_erg.results.summaries import INTERVAL, records, stacked
from bayes_erg.stan.sampling import compile_all, sampling

DRAWS = 200
FEWEST_CONTROLS = 2


def fit_symptoms(
    scores: Source,
    *,
    directions: Source | None = None,
    recordings: cohort.Recordings | None = None,
    features: Sequence[str] = (),
    score: str = "score",
    follow_up: str | None = None,
    controls: str | None = None,
    exclude: Sequence[str] = (),
    method: str = "bayes",
    clustering: str = "dbscan",
    positions: Source | None = None,
    rate_hz: float | None = None,
    band_hz: Sequence[float] = GASTRIC_BAND_HZ,
    window_s: Sequence[float] | None = None,
    duodenum_deg: float | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Symptoms:
    """Find the subjects whose symptoms are worse than their slow waves explain.

    Each subject's directions are described by two distances: from directions spread evenly, and
    from the controls' typical density (their barycenter). Scores are regressed on those, and some
    subjects may lie a fixed offset above the line.

    Give exactly one of `directions`, `recordings` and `features`.

    Parameters
    ----------
    scores : path or DataFrame
        A row a subject, with `subject`, `group` and the score.
    directions : path or DataFrame, optional
        A table of `subject` and `angle_deg`, and perhaps `block` and `count`, as in `fit_angles`.
    recordings : path or dict, optional
        A folder with a file named after each subject, or a mapping from subjects to recordings.
    features : list of str
        Columns of `scores` to regress on, in place of the two distances.
    score : str
        The column of scores.
    follow_up : str, optional
        A column of later scores, which are only drawn. By default `follow_up`, if there is one.
    controls : str, optional
        The control group. By default, the one with a name such as control or healthy.
    exclude : list of str
        Subjects to draw, but to keep out of the controls' typical density and out of the fit.
    method : {"bayes", "published"}
        "bayes" samples the posterior in Stan. "published" is the paper's own procedure.
    clustering : {"dbscan", "kmeans"}
        How the published method groups the subjects that lie above the line.
    positions : path or DataFrame, optional
        The table of `electrode`, `x_mm` and `y_mm` that `recordings` need.
    rate_hz, band_hz, window_s : optional
        For `recordings`: the sampling rate, band and time window, as in `wave_directions`.
    duodenum_deg : float, optional
        The direction of the duodenum, which `recordings` need. By default the mean of a column
        `duodenum_deg` in `scores`. Without either, `directions` are taken as measured from it.
    seed : int, optional
        Makes the result repeatable. By default a new one is drawn, and recorded in the result.
    cores : int, optional
        How many processor cores to use; by default all.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Symptoms
        Its `subjects` has each subject's probability of lying above the line. Its summary has the
        offset, and a test of whether there is a second population at all.

    Examples
    --------
    >>> import bayes_erg
    >>> scores, directions = bayes_erg.simulate_cohort(seed=1)
    >>> result = bayes_erg.fit_symptoms(
    ...     scores, directions=directions, method="published", seed=1, progress=False
    ... )
    >>> above_line = result.subjects["score"] - result.subjects["fitted"]
    >>> above_line.groupby(scores["planted"]).mean().round(1).to_dict()
    {False: -0.1, True: 0.8}
    """
    inputs = paths_in(scores, directions, recordings, positions)
    check_choice("method", method, ("bayes", "published"))
    check_choice("clustering", clustering, ("dbscan", "kmeans"))
    if (directions is not None) + (recordings is not None) + bool(len(features)) != 1:
        raise InputError("Give one of --directions, --recordings and --features.")
    data, seed = cohort.read_scores(scores, score, features, follow_up, controls), seed_or_new(seed)
    if unknown := set(map(str, exclude)) - set(data["subject"]):
        raise InputError(f"There is no subject {listing(sorted(unknown))} to exclude.")
    scores_sha256 = fingerprint(data.drop(columns="is_control"))
    data["excluded"] = data["subject"].isin(list(map(str, exclude)))
    if not len(features) and (data["is_control"] & ~data["excluded"]).sum() < FEWEST_CONTROLS:
        raise InputError("The barycenter needs two controls. Name their group with --controls.")
    for_directions, for_densities, for_line = np.random.default_rng(seed).spawn(3)
    array = cohort.ArraySettings(rate_hz, band_hz, window_s, cohort.duodenum_of(data, duodenum_deg))
    terms = list(features or FEATURES[:2])
    tables: dict[str, pd.DataFrame] = {}

    with Job(cores=cores, progress=progress) as job:
        covariance = np.zeros((len(data), len(terms) + 1, len(terms) + 1))
        found, doubts = None, list[str]()
        if directions is not None:
            found = cohort.directions_in_table(directions, data["subject"], array.duodenum_deg)
        elif recordings is not None:
            found = cohort.directions_in_recordings(
                recordings, data["subject"], positions, array, for_directions, job
            )
            data = data.join(found.propagation)
        if found:
            compile_all([von_mises.PLAN, offset.PLAN] * (method == "bayes"), job)
            draws, tables, doubts = _features(data, found.by_subject, method, for_densities, job)
            data[list(FEATURES)] = draws.mean(axis=1)
            centred = (draws - draws.mean(axis=1, keepdims=True))[..., :2]
            covariance[:, 1:, 1:] = centred.mT @ centred / draws.shape[1]
        x = np.column_stack([np.ones(len(data)), data[terms]])
        everyone = Scores(
            x,
            covariance,
            data["score"].to_numpy(),
            data["is_control"].to_numpy(),
            ("intercept", *terms),
        )
        kept = ~data["excluded"].to_numpy()
        fit = regress(everyone.select(kept), method, clustering, for_line, job)

    data = data.assign(
        outlying_control=outlying_controls(everyone), fitted=x @ fit.beta, anomalous=False
    )
    data.loc[kept, "probability_above"], data.loc[kept, "anomalous"] = fit.above, fit.anomalous
    if "diagnostics" in fit.tables:
        fit.tables["diagnostics"] = pd.concat(
            [tables.get("diagnostics"), fit.tables["diagnostics"]], ignore_index=True
        )
    summary = fit.summary | {
        "method": method,
        "score": score,
        "features": terms,
        "subjects": records(data[["subject", "probability_above", "anomalous"]]),
        "warnings": fit.summary["warnings"] + doubts + _warnings(data),
        "notes": found.notes if found else [],
    }
    if not len(features):
        summary["abnormal_fraction"] = _abnormal_fraction_line(data[kept])
    settings = asdict(array) | {
        "features": list(features),
        "score": score,
        "follow_up": follow_up,
        "controls": controls,
        "exclude": list(map(str, exclude)),
        "method": method,
        "clustering": clustering,
    }
    data_sha256 = fingerprint(scores_sha256.encode(), found.sha256.encode() if found else b"")
    made = provenance(
        settings, data_sha256, seed=seed, duodenum_deg=array.duodenum_deg, clustering=clustering
    )
    return Symptoms(
        "symptoms", tables | fit.tables | {"subjects": data}, fit.draws, summary, made, inputs
    )


def _features(
    data: pd.DataFrame,
    parts: Sequence[pd.DataFrame],
    method: str,
    rng: np.random.Generator,
    job: Job,
) -> tuple[Array, dict[str, pd.DataFrame], list[str]]:
    """Draws of each subject's features, the tables that show their source, and any warnings."""

    def fit(task: tuple[str, pd.DataFrame, np.random.Generator]) -> tuple[Density, pd.DataFrame]:
        subject, rows, stream = task
        with located(f"subject {subject}"):
            if rows.empty:
                raise InputError("There are no sustained waves. Remove the subject's score.")
            angles = angles_of(rows)
            density = fit_density(angles, method, None, stream, job)
        return density, density_table(angles, density, BINS)

    with sampling([von_mises.PLAN] * len(data) * (method == "bayes"), job):
        fits = job.map(fit, zip(data["subject"], parts, rng.spawn(len(data)), strict=True))
    masses = [some_draws(density, DRAWS).masses(BINS) for density, _ in fits]
    controls = np.flatnonzero(data["is_control"] & ~data["excluded"]).tolist()
    draws, centre = transport_features(masses, controls, job, leave_out=method == "bayes")
    labels = [{"subject": subject} for subject in data["subject"]]
    bounds = (
        np.quantile(draws, INTERVAL, axis=1)
        if method == "bayes"
        else np.full((2, len(data), 3), np.nan)
    )
    tables = {
        "densities": stacked((own, table) for own, (_, table) in zip(labels, fits, strict=True)),
        "barycenter": pd.DataFrame(
            {"angle_deg": np.arange(BINS) * 360 / BINS, "density": centre * BINS / (2 * np.pi)}
        ),
        "features": stacked(
            (
                own,
                {
                    "feature": FEATURES,
                    "estimate": draws[i].mean(axis=0),
                    "lower": bounds[0, i],
                    "upper": bounds[1, i],
                },
            )
            for i, own in enumerate(labels)
        ),
    }
    checks = [
        (own, [asdict(d.diagnostics)])
        for own, (d, _) in zip(labels, fits, strict=True)
        if d.diagnostics
    ]
    doubts = [
        f"For {own['subject']}, {text}"
        for own, (d, _) in zip(labels, fits, strict=True)
        for text in d.warnings
    ]
    return draws, tables | ({"diagnostics": stacked(checks)} if checks else {}), doubts


def _abnormal_fraction_line(data: pd.DataFrame) -> dict[str, Any]:
    slope, intercept = np.polyfit(data["abnormal_fraction"], data["score"], 1)
    return {
        "correlation": data["abnormal_fraction"].corr(data["score"]),
        "intercept": intercept,
        "slope": slope,
    }


def _warnings(data: pd.DataFrame) -> list[str]:
    far = data["subject"][data["outlying_control"] & ~data["excluded"]]
    noisy = (
        data.query("sustained_share <= noise_share_max")["subject"] if "noise_share" in data else []
    )
    texts = {
        "These controls are far from the others, and --exclude keeps one out of the fit": far,
        "These subjects have no more sustained waves than noise would give": noisy,
    }
    return [
        f"{text}: {listing(subjects, 20)}." for text, subjects in texts.items() if len(subjects)
    ]
