"""Peers' tests of two sets of curves, at the 5% level and otherwise with their own defaults."""

import subprocess
import tempfile
import warnings

import numpy as np
import spm1d
from scipy.special import comb

from benchmarks.common import PEERS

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


def run_r(script, table):
    """The numbers that one of the peers' R scripts prints for a table."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, table, delimiter=",")
        return np.array(
            subprocess.check_output(["Rscript", PEERS / script, file.name]).split(), float
        )


def with_group(first, second):
    """Both groups' curves, after a column that says which each is in."""
    group = np.repeat([0, 1], [len(first), len(second)])
    return np.column_stack([group, np.vstack([first, second])])


def refund(studies):
    """For each pair of sets of curves, whether refund's two tests find a difference."""
    tables = [np.insert(with_group(*pair), 0, k, axis=1) for k, pair in enumerate(studies)]
    found = run_r("refund_tests.R", np.vstack(tables)).reshape(-1, 2)
    return [{"pffr": pffr, "fosr.perm": permuted} for pffr, permuted in found]
