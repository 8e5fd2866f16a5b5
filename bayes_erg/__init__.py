"""Bayesian analysis of electroretinograms and other biomedical waveforms."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed once, in __init__.pyi. They load on first use, so that
# `import bayes_erg` and `bayes-erg --help` are instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
