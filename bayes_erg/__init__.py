"""Bayesian analysis of electroretinograms and other biomedical waveforms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayes_erg.erg.comparison import compare as compare
    from bayes_erg.erg.measures import measure as measure
    from bayes_erg.erg.planning import bump as bump
    from bayes_erg.erg.planning import plan_study as plan_study
    from bayes_erg.erg.series import flash_series as flash_series
    from bayes_erg.erg.simulate import Cohort as Cohort
    from bayes_erg.erg.simulate import simulate_study as simulate_study
    from bayes_erg.errors import BayesErgError as BayesErgError
    from bayes_erg.errors import ConvergenceError as ConvergenceError
    from bayes_erg.errors import InputError as InputError
    from bayes_erg.errors import ToolchainError as ToolchainError
    from bayes_erg.io.sources import read_waveforms as read_waveforms
    from bayes_erg.models.priors import Priors as Priors
    from bayes_erg.report.render import write_report as write_report
    from bayes_erg.results import Result as Result
    from bayes_erg.results import load as load
    from bayes_erg.signal.baseline import correct as correct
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
    "Result": "results",
    "ToolchainError": "errors",
    "Waveforms": "waveforms",
    "bump": "erg.planning",
    "compare": "erg.comparison",
    "correct": "signal.baseline",
    "fit_experts": "subgroups.experts",
    "flash_series": "erg.series",
    "load": "results",
    "measure": "erg.measures",
    "plan_study": "erg.planning",
    "predict_visits": "subgroups.prediction",
    "read_waveforms": "io.sources",
    "simulate_perfusion": "subgroups.simulate",
    "simulate_study": "erg.simulate",
    "write_report": "report.render",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
