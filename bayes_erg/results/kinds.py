"""The result of each analysis, with the tables that it can have. All are saved alike."""

import pandas as pd

from bayes_erg.results.result import Result


class Comparison(Result):
    """What `compare` gives."""

    findings: pd.DataFrame
    curves: pd.DataFrame
    difference: pd.DataFrame
    regions: pd.DataFrame
    waves: pd.DataFrame
    correlation: pd.DataFrame
    correlation_rows: pd.DataFrame
    eigenvalues: pd.DataFrame
    predictive: pd.DataFrame
    diagnostics: pd.DataFrame
    chance_regions: pd.DataFrame
    covariance_test: pd.DataFrame
    measures: pd.DataFrame
    exclusions: pd.DataFrame
    counts: pd.DataFrame
    balance: pd.DataFrame
    sensitivity: pd.DataFrame
    outside: pd.DataFrame


class Description(Result):
    """What `describe` gives."""

    means: pd.DataFrame
    subjects: pd.DataFrame
    traces: pd.DataFrame
    curves: pd.DataFrame


class Reference(Result):
    """What `fit_reference` gives. It holds no identifier, and nobody's curve.

    Attributes
    ----------
    limits : DataFrame
        The median and the limits of each quantity, over the covariates, each limit with its
        interval.
    curves : DataFrame
        The same for one eye's curve, at a few values of the covariates.
    """

    limits: pd.DataFrame
    curves: pd.DataFrame


class Assessment(Result):
    """What `assess` gives.

    Attributes
    ----------
    subjects : DataFrame
        Each person's `p_value`, and whether they lie `outside` the reference; or the `reason` why
        there is no verdict.
    centiles : DataFrame
        Each quantity's value, its range for that person, and its centile.
    changes : DataFrame
        For people with two visits, each change beside the reference's repeat variation.
    verification : DataFrame
        If asked for, how well the reference fits these people, who are taken to be healthy.
    """

    subjects: pd.DataFrame
    centiles: pd.DataFrame
    changes: pd.DataFrame
    verification: pd.DataFrame


class StudyPlan(Result):
    """What `plan_study` gives."""

    power: pd.DataFrame
    effect: pd.DataFrame


class FlashSeries(Result):
    """What `flash_series` gives."""

    subjects: pd.DataFrame
    edges: pd.DataFrame
    parameters: pd.DataFrame
    contrasts: pd.DataFrame
    curves: pd.DataFrame
    amplitudes: pd.DataFrame
    diagnostics: pd.DataFrame


class Scalograms(Result):
    """What `group_scalograms` gives."""

    scalograms: pd.DataFrame


class Subgroups(Result):
    """What `fit_experts` gives.

    The method "bayes" keeps its draws in `draws["posterior"]`. "em" keeps draws from a normal
    approximation in `draws["approximation"]`, which ArviZ reads with ``group="approximation"``.

    Attributes
    ----------
    parameters : DataFrame
        Each class's share, effects and variances, with standard errors and 95% intervals.
    memberships : DataFrame
        Each subject's likeliest class, and its probability of each.
    random_effects : DataFrame
        Each subject's, with its standard error, averaged over the classes that it may be in.
    residuals : DataFrame
        Each row's fitted value, from its class alone and with its random effects, and what is left.
    trajectories : DataFrame
        Each class's mean over time, with a 95% interval.
    selection : DataFrame
        How well each number of classes fits, and which was chosen.
    path : DataFrame
        The estimates at each step of the best start's climb to the maximum.
    data : DataFrame
        The rows and columns that were fitted.
    outcomes : DataFrame
        Each row's subject, time and outcome, as the model saw them.
    class_by_label : DataFrame
        Subjects counted by class and by label, if a `label` was given.
    visit_tests : DataFrame
        Ordinary tests of change between visits, if the visits allow them.
    diagnostics : DataFrame
        How well the chains converged, for the method "bayes".
    """

    parameters: pd.DataFrame
    memberships: pd.DataFrame
    random_effects: pd.DataFrame
    residuals: pd.DataFrame
    trajectories: pd.DataFrame
    selection: pd.DataFrame
    path: pd.DataFrame
    data: pd.DataFrame
    outcomes: pd.DataFrame
    class_by_label: pd.DataFrame
    visit_tests: pd.DataFrame
    diagnostics: pd.DataFrame


class AngleMixture(Result):
    """What `fit_angles` gives.

    Attributes
    ----------
    components : DataFrame
        Each component's mean direction, concentration (`kappa`) and weight.
    density : DataFrame
        The histogram and the fitted density, per radian.
    selection : DataFrame
        The BIC of each number of components tried, for the methods "bayes" and "em".
    diagnostics : DataFrame
        How well the chains converged, for the method "bayes".
    """

    components: pd.DataFrame
    density: pd.DataFrame
    selection: pd.DataFrame
    diagnostics: pd.DataFrame


class WaveDirections(Result):
    """What `wave_directions` gives.

    Attributes
    ----------
    field : DataFrame
        The mean direction, its steadiness and the speed at each electrode.
    directionality : DataFrame
        Over time, how well the electrodes agree on a direction (`pgd`, from 0 to 1).
    directions : DataFrame
        The directions of sustained waves, counted by degree and by block of time.
    """

    field: pd.DataFrame
    directionality: pd.DataFrame
    directions: pd.DataFrame


class Symptoms(Result):
    """What `fit_symptoms` gives.

    A fit to columns named in `features` has no `densities`, `barycenter` or `features` table.

    Attributes
    ----------
    densities : DataFrame
        Each subject's histogram of directions, and its fitted density.
    barycenter : DataFrame
        The controls' typical density.
    features : DataFrame
        Each subject's distances and its share of abnormal directions.
    diagnostics : DataFrame
        How well the chains converged, for the method "bayes".
    parameters : DataFrame
        The line, the offset above it, the share of subjects there, and the scatter.
    least_squares : DataFrame
        The ordinary regression, with and without the anomalous subjects.
    subjects : DataFrame
        Each subject's score, fitted score, and probability of lying above the line.
    """

    densities: pd.DataFrame
    barycenter: pd.DataFrame
    features: pd.DataFrame
    diagnostics: pd.DataFrame
    parameters: pd.DataFrame
    least_squares: pd.DataFrame
    subjects: pd.DataFrame


class Rhythm(Result):
    """What `gastric_rhythm` gives.

    Attributes
    ----------
    signals : DataFrame
        Each signal's peak frequency, its p-value, and whether it counts as a rhythm.
    spectra : DataFrame
        Each signal's spectrum at baseline, with its fitted background.
    windows : DataFrame
        The features of each signal in each window.
    periods : DataFrame
        Each feature's mean in each period, and its change from baseline.
    clinical : DataFrame
        Each period's share of normal windows, instability coefficient and power ratio.
    waterfall : DataFrame
        The clearest signal's spectrum in each window.
    """

    signals: pd.DataFrame
    spectra: pd.DataFrame
    windows: pd.DataFrame
    periods: pd.DataFrame
    clinical: pd.DataFrame
    waterfall: pd.DataFrame


class States(Result):
    """What `classify_states` gives.

    Attributes
    ----------
    signals : DataFrame
        The test for a rhythm in each signal. If none has one, this is the only table.
    windows : DataFrame
        Each window's state, its features, and what was predicted when it was held out.
    confusion : DataFrame
        Held-out windows, counted by true and by predicted state.
    metrics : DataFrame
        Each state's precision, sensitivity and specificity.
    feature_sets : DataFrame
        The ten best choices of signal, features and classifier.
    nulls : DataFrame
        The balanced accuracy reached with each set of false labels.
    """

    signals: pd.DataFrame
    windows: pd.DataFrame
    confusion: pd.DataFrame
    metrics: pd.DataFrame
    feature_sets: pd.DataFrame
    nulls: pd.DataFrame


class PulseRates(Result):
    """What `pulse_rates` gives.

    Attributes
    ----------
    rates : DataFrame
        The heart and breathing rates at each second, each with a quality from 0 to 1.
    """

    rates: pd.DataFrame


KINDS: dict[str, type[Result]] = {
    "comparison": Comparison,
    "description": Description,
    "reference": Reference,
    "assessment": Assessment,
    "planning": StudyPlan,
    "series": FlashSeries,
    "scalograms": Scalograms,
    "experts": Subgroups,
    "angles": AngleMixture,
    "waves": WaveDirections,
    "symptoms": Symptoms,
    "rhythm": Rhythm,
    "states": States,
    "pulse": PulseRates,
}
