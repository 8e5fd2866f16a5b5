"""The one table reader, through the analyses that are not of ERGs."""

import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, fit_angles, read_recording
from bayes_erg.gastric.state.events import read_periods
from bayes_erg.io.tabular.cells import parse_numbers
from bayes_erg.subgroups.model import Model
from bayes_erg.subgroups.reading import read_study
from tests.conftest import CASES

OTHERS = CASES / "others"


def test_spellings_of_a_level_are_one():
    data, *_ = read_study(OTHERS / "experts_sex.csv", Model(formula="y ~ visit + sex"))
    assert data.sex.value_counts().to_dict() == {"male": 18, "female": 18}


def test_a_patients_number_is_the_subject():
    data, *_ = read_study(OTHERS / "experts_patient_no.csv", Model(formula="y ~ visit"))
    assert data.subject.nunique() == 12


@pytest.mark.parametrize(
    ("name", "formula", "message"),
    [
        ("experts_thousands", "y ~ visit + dose", "row 2: '1,250'.*thousands"),
        ("experts_rows_twice", "y ~ visit", "more than once"),
        ("site_01_vs_1", "y ~ time + C(site)", "both '01' and '1'"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(name, formula, message):
    with pytest.raises(InputError, match=message):
        read_study(OTHERS / f"{name}.csv", Model(formula=formula))


def test_one_copied_visit_and_doubled_angles_are_refused():
    table = pd.read_csv(OTHERS / "experts_sex.csv")
    with pytest.raises(InputError, match=r"row 37.*duplicate"):
        read_study(pd.concat([table, table[:1]]), Model(formula="y ~ visit"))
    with pytest.raises(InputError, match="more than once"):
        fit_angles(pd.DataFrame({"angle": np.tile(np.arange(20) * 7.5, 2)}), unit="degrees")


@pytest.mark.parametrize(
    "cells",
    [
        ["1,250.5", "1,250", "3"],
        ["1.250,5", "1.250", "3"],
        ["1 250,5", "1\xa0250", "3,"],
        ["1'250.5", "1'250", "3"],
    ],
)
def test_thousands_that_cannot_be_decimals(cells):
    assert parse_numbers(np.array(cells, object))[0].tolist() == [1250.5, 1250, 3]


def test_times_in_any_unit():
    recording = read_recording(OTHERS / "rec_min.csv")
    assert (recording.channels, recording.rate_hz) == (("ch1", "ch2"), pytest.approx(2, rel=1e-3))
    events = pd.DataFrame({"event": ["meal"], "Time (min)": [2]})
    assert read_periods(events, 600).start_s.tolist() == [0, 120]
    with pytest.raises(InputError, match="row 2: 'time_s' is blank"):
        read_recording(OTHERS / "rec_blank_time.csv")
