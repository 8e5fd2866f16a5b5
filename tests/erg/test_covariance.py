import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from bayes_erg import Waveforms
from bayes_erg.core.jobs import Job
from bayes_erg.erg.covariance import covariance_test
from bayes_erg.erg.design.questions import make_study
from bayes_erg.erg.settings import Settings


def run(rng, lengths=(4, 4), repeats=(1, 1), shift=0):
    rows, curves = [], []
    for group, size, length, count in zip("AB", (12, 20), lengths, repeats, strict=True):
        for k in range(size * count):
            noise = gaussian_filter1d(rng.standard_normal(60), length, mode="wrap")
            curves.append(noise * np.sqrt(length) + shift * (group == "B"))
            rows.append({"subject": f"{group}{k // count}", "group": group, "repeat": str(k)})
    settings = Settings(screen=False)
    data = Waveforms(pd.DataFrame(rows), (np.arange(60.0),) * len(rows), tuple(curves))
    return covariance_test(make_study(data, settings).questions.panels, rng, Job(cores=1)).iloc[0]


def test_equal_covariances_are_rarely_rejected_whatever_the_means(rng):
    p_values = np.array([run(rng, shift=5).p_value for _ in range(100)])
    assert (p_values <= 0.05).mean() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 100)
    assert 0.4 < p_values.mean() < 0.6


def test_a_change_in_correlation_length_is_found(rng):
    row = run(rng, lengths=(2, 4))
    assert (row.aspect, row.p_value < 0.01) == ("smoothness", True)


def test_more_repeats_in_one_group_are_not_a_finding(rng):
    row = run(rng, repeats=(1, 4))
    assert np.isnan(row.p_value)
    assert "cannot be exchanged" in row.reason
