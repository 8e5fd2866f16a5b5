"""Peers' tests of two sets of curves, at the 5% level and otherwise with their own defaults."""

import warnings

import numpy as np
import spm1d
from scipy.special import comb

warnings.filterwarnings("ignore", module="spm1d")


def spm(first, second, rng, iterations=500):
    """Whether spm1d's permutation test of the largest t finds a difference."""
    np.random.seed(rng.integers(2**32))  # noqa: NPY002 (spm1d permutes with the global state)
    if comb(len(first) + len(second), len(first)) <= iterations:
        iterations = -1
    test = spm1d.stats.nonparam.ttest2(second.astype(float), first.astype(float))
    return bool(test.inference(0.05, two_tailed=True, iterations=iterations).h0reject)


def cluster(first, second, rng):
    """Whether MNE's cluster permutation test finds one."""
    from mne.stats import permutation_cluster_test

    p_values = permutation_cluster_test([first, second], rng=rng, verbose="error")[2]
    return bool((p_values <= 0.05).any())
