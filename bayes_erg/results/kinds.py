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


class Description(Result):
    """What `describe` gives."""

    means: pd.DataFrame
    subjects: pd.DataFrame
    traces: pd.DataFrame
    curves: pd.DataFrame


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
    """What `fit_experts` gives."""

    parameters: pd.DataFrame
    memberships: pd.DataFrame
    trajectories: pd.DataFrame
    selection: pd.DataFrame
    path: pd.DataFrame
    data: pd.DataFrame
    outcomes: pd.DataFrame
    class_by_label: pd.DataFrame
    visit_tests: pd.DataFrame
    diagnostics: pd.DataFrame


class AngleMixture(Result):
    """What `fit_angles` gives."""

    components: pd.DataFrame
    density: pd.DataFrame
    selection: pd.DataFrame
    diagnostics: pd.DataFrame


class WaveDirections(Result):
    """What `wave_directions` gives."""

    field: pd.DataFrame
    directionality: pd.DataFrame
    directions: pd.DataFrame


class Symptoms(Result):
    """What `fit_symptoms` gives."""

    densities: pd.DataFrame
    barycenter: pd.DataFrame
    features: pd.DataFrame
    diagnostics: pd.DataFrame
    parameters: pd.DataFrame
    least_squares: pd.DataFrame
    subjects: pd.DataFrame


class Rhythm(Result):
    """What `gastric_rhythm` gives."""

    signals: pd.DataFrame
    spectra: pd.DataFrame
    windows: pd.DataFrame
    periods: pd.DataFrame
    waterfall: pd.DataFrame


class States(Result):
    """What `classify_states` gives."""

    signals: pd.DataFrame
    windows: pd.DataFrame
    confusion: pd.DataFrame
    metrics: pd.DataFrame
    feature_sets: pd.DataFrame
    nulls: pd.DataFrame


class PulseRates(Result):
    """What `pulse_rates` gives."""

    rates: pd.DataFrame


KINDS: dict[str, type[Result]] = {
    "comparison": Comparison,
    "description": Description,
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
