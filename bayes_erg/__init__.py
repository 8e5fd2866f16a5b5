"""Bayesian analysis of electroretinograms and other biomedical waveforms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayes_erg.erg.comparison import compare as compare
    from bayes_erg.erg.description import describe as describe
    from bayes_erg.erg.measures.filtering import correct as correct
    from bayes_erg.erg.measures.table import measure as measure
    from bayes_erg.erg.planning import bump as bump
    from bayes_erg.erg.planning import plan_study as plan_study
    from bayes_erg.erg.scalograms import group_scalograms as group_scalograms
    from bayes_erg.erg.series import flash_series as flash_series
    from bayes_erg.erg.simulate import Cohort as Cohort
    from bayes_erg.erg.simulate import simulate_study as simulate_study
    from bayes_erg.errors import BayesErgError as BayesErgError
    from bayes_erg.errors import ConvergenceError as ConvergenceError
    from bayes_erg.errors import InputError as InputError
    from bayes_erg.errors import ToolchainError as ToolchainError
    from bayes_erg.gastric.angles import fit_angles as fit_angles
    from bayes_erg.gastric.directions import wave_directions as wave_directions
    from bayes_erg.gastric.rhythm import gastric_rhythm as gastric_rhythm
    from bayes_erg.gastric.simulate_arrays import grid_positions as grid_positions
    from bayes_erg.gastric.simulate_arrays import simulate_array as simulate_array
    from bayes_erg.gastric.simulate_arrays import simulate_cohort as simulate_cohort
    from bayes_erg.gastric.simulate_trials import simulate_trial as simulate_trial
    from bayes_erg.gastric.states import classify_states as classify_states
    from bayes_erg.gastric.states import predict_states as predict_states
    from bayes_erg.gastric.symptoms import fit_symptoms as fit_symptoms
    from bayes_erg.io.erg.inspection import inspect as inspect
    from bayes_erg.io.erg.sources import read_waveforms as read_waveforms
    from bayes_erg.io.recordings.sources import read_recording as read_recording
    from bayes_erg.models.priors import Priors as Priors
    from bayes_erg.oscillations.pulse import pulse_rates as pulse_rates
    from bayes_erg.recordings import Recording as Recording
    from bayes_erg.report.render import figure as figure
    from bayes_erg.report.render import headline as headline
    from bayes_erg.report.render import write_report as write_report
    from bayes_erg.report.review import write_review as write_review
    from bayes_erg.results import Result as Result
    from bayes_erg.results import load as load
    from bayes_erg.signal.transport import circular_barycenter as circular_barycenter
    from bayes_erg.signal.transport import circular_distance as circular_distance
    from bayes_erg.subgroups.experts import fit_experts as fit_experts
    from bayes_erg.subgroups.prediction import predict_visits as predict_visits
    from bayes_erg.subgroups.simulate import simulate_perfusion as simulate_perfusion
    from bayes_erg.waveforms import Waveforms as Waveforms

__version__ = "0.1.0"

# Names load on first use, so that `import bayes_erg` and `bayes-erg --help` are instant.
_HOMES = {
    "BayesErgError": "errors",
    "Cohort": "erg.simulate",
    "ConvergenceError": "errors",
    "InputError": "errors",
    "Priors": "models.priors",
    "Recording": "recordings",
    "Result": "results",
    "ToolchainError": "errors",
    "Waveforms": "waveforms",
    "bump": "erg.planning",
    "circular_barycenter": "signal.transport",
    "circular_distance": "signal.transport",
    "classify_states": "gastric.states",
    "compare": "erg.comparison",
    "correct": "erg.measures.filtering",
    "describe": "erg.description",
    "figure": "report.render",
    "fit_angles": "gastric.angles",
    "fit_experts": "subgroups.experts",
    "fit_symptoms": "gastric.symptoms",
    "flash_series": "erg.series",
    "gastric_rhythm": "gastric.rhythm",
    "grid_positions": "gastric.simulate_arrays",
    "group_scalograms": "erg.scalograms",
    "headline": "report.render",
    "inspect": "io.erg.inspection",
    "load": "results",
    "measure": "erg.measures.table",
    "plan_study": "erg.planning",
    "predict_states": "gastric.states",
    "predict_visits": "subgroups.prediction",
    "pulse_rates": "oscillations.pulse",
    "read_recording": "io.recordings.sources",
    "read_waveforms": "io.erg.sources",
    "simulate_array": "gastric.simulate_arrays",
    "simulate_cohort": "gastric.simulate_arrays",
    "simulate_perfusion": "subgroups.simulate",
    "simulate_study": "erg.simulate",
    "simulate_trial": "gastric.simulate_trials",
    "wave_directions": "gastric.directions",
    "write_review": "report.review",
    "write_report": "report.render",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("oscillations", "particles"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
