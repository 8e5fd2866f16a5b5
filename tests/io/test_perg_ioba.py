import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, read_waveforms


@pytest.fixture
def folder(tmp_path):
    """Three simulated records in the published layout; 0001 is a later visit of 0003."""
    (tmp_path / "participants_info.csv").write_text(
        "id_record,date,age_years,sex,diagnosis1,rep_record\n"
        "0001,2012-01-05,31,Male,Uveitis,Id:0003\n"
        "0002,2011-02-06,50,Female,Normal,\n"
        "0003,2010-03-07,29,Male,Normal,Id:0001\n"
    )
    clock = pd.Timestamp("2010-03-07 23:59:59.995") + pd.to_timedelta(np.arange(20) * 600, "us")
    for record in (1, 2, 3):
        columns = {}
        for k in range(1, record + 1):
            columns |= {f"TIME_{k}": clock, f"RE_{k}": np.arange(20) * k, f"LE_{k}": -np.arange(20)}
        pd.DataFrame(columns).to_csv(tmp_path / f"{record:04d}.csv", index=False)
    return tmp_path


def test_each_person_counts_once_at_their_first_visit(folder):
    waveforms = read_waveforms(folder)
    assert waveforms.traces.groupby("subject").size().to_dict() == {"0002": 4, "0003": 6}
    assert waveforms.time_ms[0] == pytest.approx(np.arange(20) * 0.6)
    assert waveforms.amplitude_uv[2] == pytest.approx(np.arange(20) * 2)
    assert "2010" not in waveforms.to_frame().to_csv()


def test_a_missing_record_is_named(folder):
    (folder / "0002.csv").unlink()
    with pytest.raises(InputError, match=r"0002\.csv"):
        read_waveforms(folder)


def test_the_published_folder(shared):
    people = read_waveforms(shared / "perg_ioba").traces.drop_duplicates("subject")
    assert len(people) == 304
    counts = people["group"].value_counts()
    assert counts[["Normal", "Retinitis pigmentosa", "Macular dystrophy"]].tolist() == [100, 43, 31]
