"""Each format, as its own library writes it."""

import datetime
import json
from pathlib import Path

import edfio
import hdf5storage
import mne
import numpy as np
import pandas as pd
import pybv
import pynwb
import pytest
import wfdb
from scipy.io import savemat

from bayes_erg import InputError, read_recording
from bayes_erg.cli import main
from tests.conftest import CASES

OTHERS = CASES / "others"
UV = np.random.default_rng(0).normal(0, 50, (400, 3)).round(2)
NAMES = ["Left", "Mid", "Right"]


def bids(folder):
    (folder / "sub-01/beh").mkdir(parents=True)
    about = {"SamplingFrequency": 20, "Columns": NAMES} | {n: {"Units": "mV"} for n in NAMES}
    (folder / "task-rest_physio.json").write_text(json.dumps(about))
    path = folder / "sub-01/beh/sub-01_task-rest_physio.tsv.gz"
    pd.DataFrame(UV / 1e3).to_csv(path, sep="\t", header=False, index=False)
    return path


def brainvision(folder):
    pybv.write_brainvision(
        data=UV.T / 1e6, sfreq=20, ch_names=NAMES, fname_base="r", folder_out=folder
    )
    return folder / "r.eeg"


def raw(folder):
    return mne.io.RawArray(UV.T / 1e6, mne.create_info(NAMES, 20, "eeg"), verbose="error")


def fif(folder):
    raw(folder).save(folder / "r_raw.fif", verbose="error")
    return folder / "r_raw.fif"


def physionet(folder):
    wfdb.wrsamp("r", 20, ["mV"] * 3, NAMES, UV / 1e3, fmt=["16"] * 3, write_dir=str(folder))
    return folder / "r.hea"


def matlab_vectors(folder):
    savemat(folder / "r.mat", dict(zip(NAMES, UV.T, strict=True), time_s=np.arange(400) / 20))
    return folder / "r.mat"


def matlab_struct(folder):
    fields = {"data": UV.T, "Fs": 20, "labels": np.array(NAMES, object), "t": np.arange(400) / 20}
    savemat(folder / "r.mat", {"session": fields})
    return folder / "r.mat"


def matlab_hdf5(folder):
    columns = {name: values[:, None] for name, values in zip(NAMES, UV.T, strict=True)}
    hdf5storage.savemat(
        str(folder / "r.mat"), columns | {"srate": 20.0}, store_python_metadata=False
    )
    return folder / "r.mat"


def write_nwb(path, *series):
    file = pynwb.NWBFile("A test", "1", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    for each in series:
        file.add_acquisition(each)
    with pynwb.NWBHDF5IO(path, "w") as out:
        out.write(file)
    return path


def nwb(folder):
    series = [
        pynwb.TimeSeries(name=name, data=100 * values, unit="volts", conversion=1e-8, rate=20.0)
        for name, values in zip(NAMES, UV.T, strict=True)
    ]
    return write_nwb(folder / "r.nwb", *series)


WRITERS = [bids, brainvision, raw, fif, physionet, matlab_vectors, matlab_struct, matlab_hdf5, nwb]


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_gives_microvolts_its_rate_and_its_names(tmp_path, write):
    source = write(tmp_path)
    recording = read_recording(source)
    assert (recording.rate_hz, list(recording.channels)) == (pytest.approx(20), NAMES)
    assert recording.to_array() == pytest.approx(UV, abs=0.01)
    some = read_recording(source, 20, ["right", "Left"])
    assert some.read(30, 50) == pytest.approx(UV[30:50, [2, 0]], abs=0.01)
    with pytest.raises(InputError, match="at 20 Hz, not 10"):
        read_recording(source, 10)


@pytest.mark.parametrize("write", [bids, matlab_struct, nwb, physionet])
def test_a_cut_file_is_named(tmp_path, write):
    source = write(tmp_path)
    data = source.with_suffix(".dat") if write is physionet else source
    data.write_bytes(data.read_bytes()[:1000])
    with pytest.raises(InputError, match=rf"{source.name} is damaged"):
        read_recording(source)


def test_a_real_biopac_file():
    recording = read_recording(Path(__file__).parents[1] / "samples/biopac.acq")
    assert (recording.rate_hz, recording.length) == (1000, 7901)
    assert recording.channels[0] == "ECG (.05 - 150 Hz)"
    assert recording.read(0, 1)[0, [0, 2]] == pytest.approx([227.356, -0.93231], rel=1e-4)


def test_what_mne_marks_as_bad_is_left_out(tmp_path):
    marked = raw(tmp_path).set_annotations(mne.Annotations(5, 2, "BAD_movement"))
    marked.info["bads"] = ["Mid"]
    recording = read_recording(marked)
    assert "'Mid'" in recording.notes[0]
    assert np.isnan(recording.to_array()).all(axis=1).nonzero()[0].tolist() == [*range(100, 140)]


def test_nwb_timestamps_may_have_a_gap(tmp_path):
    times = np.arange(400) / 20 + 3 * (np.arange(400) >= 100)
    series = pynwb.TimeSeries(name="EGG", data=UV, unit="microvolts", timestamps=times)
    recording = read_recording(write_nwb(tmp_path / "r.nwb", series))
    assert recording.channels == ("EGG 1", "EGG 2", "EGG 3")
    assert recording.to_array()[160:] == pytest.approx(UV[100:])


def test_edf_as_its_specification_allows():
    assert read_recording(OTHERS / "edf_tenth.edf").seconds == 40
    whole = read_recording(OTHERS / "edf_minus1_records.edf")
    assert whole.seconds == 60
    minus = read_recording(OTHERS / "edf_same_labels.edf", channels=["EGG-"])
    assert minus.channels == ("EGG-",)
    assert np.ptp(minus.to_array()) == pytest.approx(4000, rel=0.01)
    with pytest.raises(InputError, match="more than one channel 'EGG'"):
        read_recording(OTHERS / "edf_same_labels.edf", channels=["EGG"])
    paused = read_recording(OTHERS / "edf_plusD_gap.edf")
    assert "in a gap from" in paused.notes[0]
    values = paused.to_array()
    assert values[np.isfinite(values[:, 0])] == pytest.approx(whole.to_array())
    assert paused.seconds > 60


def test_channels_at_several_rates(tmp_path):
    signals = [edfio.EdfSignal(UV[:, k], 20, label="EGG") for k in (0, 1)]
    slow = edfio.EdfSignal(UV[::20, 2], 1, label="SpO2")
    edfio.Edf([*signals, slow]).write(tmp_path / "r.edf")
    recording = read_recording(tmp_path / "r.edf")
    assert recording.channels == ("EGG 1", "EGG 2")
    assert "SpO2" in recording.notes[0]
    with pytest.raises(InputError, match=r"SpO2 \(20 samples at 1 Hz"):
        read_recording(tmp_path / "r.edf", channels=["EGG 1", "SpO2"])


def test_the_bids_sample_needs_no_rate(shared, tmp_path):
    folder = shared / "egg_gastropy_fmri"
    path = folder / "bids/sub-01_ses-0001_task-rest_physio.tsv.gz"
    assert main(["rhythm", str(path), "--species", "human", "--out", str(tmp_path)]) == 0
    table = read_recording(folder / "ses-0001.csv", 10).to_array()
    assert read_recording(path).to_array() == pytest.approx(table)
