import pandas as pd
import pytest

from bayes_erg import InputError, read_waveforms
from tests.exports import grid_text, small_study
from tests.io.test_readers import SAVED_AS

ROWS = [
    ["Subject ID", "Group", "Age (years)", "Date of birth"],
    [7, "A", 9.5, "4/3/2015"],
    ["NA", "B", 11, "1 May 2013"],
]


@pytest.fixture
def recordings():
    return small_study().to_frame()


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_sheet_as_people_save_it(recordings, tmp_path, form):
    (tmp_path / "people.csv").write_bytes(SAVED_AS[form](ROWS))
    traces = read_waveforms(recordings, tmp_path / "people.csv").traces.drop(
        columns=["eye", "flash"]
    )
    assert traces.drop_duplicates().to_dict("list") == {
        "subject": ["007", "NA"],
        "group": ["A", "B"],
        "age_years": [9.5, 11],
    }


def test_a_row_for_each_eye(recordings):
    sheet = pd.DataFrame(
        {"subject": ["007", "007", "NA", "NA"], "eye": ["OD", "OS"] * 2, "group": list("TUUT")}
    )
    assert read_waveforms(recordings, sheet).traces.group.tolist() == list("TUUT")


def test_a_subject_with_no_recording_is_named(recordings, tmp_path):
    (tmp_path / "people.csv").write_text(grid_text([*ROWS, ["P9", "B", 8, ""]]))
    assert "'P9'" in read_waveforms(recordings, tmp_path / "people.csv").notes[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:2], "no row for the recordings of 'NA'"),
        ([*ROWS, ["NA", "A", 11, ""]], "'NA' has rows that disagree"),
        (ROWS[1:], "subject column"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused(recordings, tmp_path, rows, message):
    (tmp_path / "people.csv").write_text(grid_text(rows))
    with pytest.raises(InputError, match=f"people.csv.*{message}"):
        read_waveforms(recordings, tmp_path / "people.csv")
