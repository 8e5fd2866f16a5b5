"""Time-frequency analysis, decompositions, and the rates and features that come from them."""

from bayes_erg.oscillations.age import age_correlations, compare_feature, predict_age
from bayes_erg.oscillations.coupling import comodulogram, phase_amplitude_coupling
from bayes_erg.oscillations.decompositions import (
    blaschke,
    emd,
    iterative_filtering,
)
from bayes_erg.oscillations.diffusion import diffusion_map
from bayes_erg.oscillations.gabor import sparse_gabor
from bayes_erg.oscillations.networks import (
    burst_features,
    network_events,
    oscillatory_power,
)
from bayes_erg.oscillations.plane import TimeFrequency
from bayes_erg.oscillations.ridges import Component, components, ridge
from bayes_erg.oscillations.transforms import (
    conceft,
    deshape,
    reassigned,
    stft,
    synchrosqueeze,
)
from bayes_erg.oscillations.wavelets import cwt, scattering
from bayes_erg.oscillations.wigner import wigner_ville

__all__ = [
    "Component",
    "TimeFrequency",
    "age_correlations",
    "blaschke",
    "burst_features",
    "comodulogram",
    "compare_feature",
    "components",
    "conceft",
    "cwt",
    "deshape",
    "diffusion_map",
    "emd",
    "iterative_filtering",
    "network_events",
    "oscillatory_power",
    "phase_amplitude_coupling",
    "predict_age",
    "reassigned",
    "ridge",
    "scattering",
    "sparse_gabor",
    "stft",
    "synchrosqueeze",
    "wigner_ville",
]
