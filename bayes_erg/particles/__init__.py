"""Particle filters and samplers, with error bars that hold."""

from bayes_erg.particles.filter import Filtered, particle_filter
from bayes_erg.particles.metropolis import pmmh
from bayes_erg.particles.oscillator import track_oscillation
from bayes_erg.particles.pcn import field_basis, pcn
from bayes_erg.particles.population import smc2
from bayes_erg.particles.substitution import mcmc_ss, sequential_substitutions
from bayes_erg.particles.swarm import StateSpace, normal_log_density

__all__ = [
    "Filtered",
    "StateSpace",
    "field_basis",
    "mcmc_ss",
    "normal_log_density",
    "particle_filter",
    "pcn",
    "pmmh",
    "sequential_substitutions",
    "smc2",
    "track_oscillation",
]
