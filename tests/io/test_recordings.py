import datetime
from dataclasses import replace

import edfio
import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, read_recording
from bayes_erg.core.recordings import RecordingHash

VALUES = np.random.default_rng(0).normal(0, 50, (400, 3)).round(2)
TABLE = pd.DataFrame(VALUES, columns=["a", "b", "c"])
TIMED = TABLE.assign(**{"Time (s)": np.arange(400) / 20, "trigger": 0})
SAVED_AS = {
    "plain": TABLE.to_csv(index=False),
    "with an index": TABLE.to_csv(),
    "no header": TABLE.to_csv(index=False, header=False),
    "numbered": TABLE.set_axis([1, 2, 3], axis=1).to_csv(index=False),
    "semicolons": "Trial 4\n\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
    "remarks": TABLE.assign(note="calm").to_csv(index=False),
    "units": TABLE.to_csv(index=False).replace("\n", "\nµV,µV,µV\n", 1),
    "timed": TIMED.to_csv(index=False, sep="\t"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_tables_as_people_save_them(tmp_path, form):
    (tmp_path / "r.csv").write_text(SAVED_AS[form])
    assert read_recording(tmp_path / "r.csv", 20).to_array() == pytest.approx(VALUES)


@pytest.mark.parametrize("kind", ["Edf", "Bdf", "npy"])
def test_binary_files_are_read_in_pieces(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("bayes_erg.core.recordings.PIECE_VALUES", 100)
    path = tmp_path / f"r.{kind.lower()}"
    if kind == "npy":
        np.save(path, VALUES)
    else:
        signals = [
            getattr(edfio, f"{kind}Signal")(v / 1e3, 20, label=str(k), physical_dimension="mV")
            for k, v in enumerate(VALUES.T, 1)
        ]
        getattr(edfio, kind)(
            signals, patient=edfio.Patient(birthdate=datetime.date(2001, 2, 3))
        ).write(path)
    recording = read_recording(path, 20 if kind == "npy" else None, ["3", "1"])
    assert recording.rate_hz == 20
    assert np.vstack(list(recording.pieces(8))) == pytest.approx(VALUES[:, [2, 0]], abs=0.01)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match=r"r\.\w+ is"):
        read_recording(path, 20)


def test_times_give_the_rate_and_check_it():
    assert read_recording(TIMED).rate_hz == pytest.approx(20)
    with pytest.raises(InputError, match="sampled at 20 Hz, not 10"):
        read_recording(TIMED, 10)
    with pytest.raises(InputError, match="row 101: the times do not rise evenly"):
        read_recording(TIMED.iloc[[*range(100), *range(80, 400)]])


@pytest.mark.parametrize("lost", [range(100, 120), [7, 8, 300], [200]])
def test_a_gap_in_the_times_is_missing_samples(lost):
    recording = read_recording(TIMED.drop(lost))
    expected = TABLE.drop(lost).reindex(TABLE.index).to_numpy()
    assert recording.rate_hz == pytest.approx(20)
    assert recording.to_array() == pytest.approx(expected, nan_ok=True)
    assert recording.read(110, 310) == pytest.approx(expected[110:310], nan_ok=True)
    assert f"for {len(lost) / 20:g} s" in recording.notes[-1]


def test_a_blank_line_in_one_column_is_a_missing_sample(tmp_path):
    (tmp_path / "r.csv").write_text("ppg\n0.5\n1.5\n2.5\n\n3.5\n\n\n")
    assert read_recording(tmp_path / "r.csv", 1).to_array().ravel() == pytest.approx(
        [0.5, 1.5, 2.5, np.nan, 3.5], nan_ok=True
    )


def test_a_recording_is_hashed_in_the_one_pass_that_reads_it(monkeypatch):
    whole, sizes = read_recording(VALUES, 20), []
    expected = RecordingHash(whole).digest()

    def read(start, stop):
        sizes.append(stop - start)
        return np.asfortranarray(VALUES[start:stop])

    monkeypatch.setattr("bayes_erg.core.recordings.PIECE_VALUES", 100)
    hashed = RecordingHash(replace(whole, read=read, name="another"))
    assert sum(map(len, hashed.recording.pieces(7))) == 399
    assert hashed.digest() == expected
    assert (sum(sizes), max(sizes)) == (400, 28)
    last_changed = np.vstack([VALUES[:-1], VALUES[-1] + 1])
    for other in (read_recording(last_changed, 20), read_recording(VALUES, 10)):
        assert RecordingHash(other).digest() != expected
