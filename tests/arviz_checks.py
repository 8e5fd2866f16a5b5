"""What ArviZ must be able to do with any tree of draws."""

import arviz as az
import numpy as np
from matplotlib import pyplot as plt


def assert_arviz_reads(tree, group="posterior", **plotted):
    table = az.summary(tree, group=group, round_to="none")
    assert len(table) == sum(v[0, 0].size for v in tree[group].data_vars.values())
    assert np.isfinite(table[["mean", "sd", "ess_tail"]]).all(axis=None)
    figure = az.plot_trace(tree, group=group, backend="matplotlib", **plotted).viz["figure"].item()
    assert len(figure.axes[0].lines) == tree[group].sizes["chain"]
    plt.close(figure)
