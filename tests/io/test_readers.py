"""Every reader passes one contract; then what is particular to each."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, read_waveforms
from bayes_erg.core.waveforms import LABELS
from tests import exports
from tests.exports import LAYOUTS, grid_text, small_study

SAVED_AS = {
    "plain": lambda rows: grid_text(rows).encode(),
    "semicolons": lambda rows: grid_text(rows, ";").replace(".", ",").encode("cp1252"),
    "tabs": lambda rows: grid_text(rows, "\t").encode("utf-16"),
    "capitals": lambda rows: grid_text(rows).replace("µ", "u").upper().encode("utf-8-sig"),
    "title": lambda rows: grid_text([["Spring study"], [], *rows, []]).encode(),
}
DEVICES = {
    "reteval": (exports.reteval, 4),
    "espion": (exports.espion, 2),
    "hmserg": (exports.hmserg, 1),
    "retimax": (exports.retimax, 1),
    "roland": (exports.roland, 1),
}


def assert_contract(waveforms):
    traces = waveforms.traces
    assert len(traces) == len(waveforms.time_ms) == len(waveforms.amplitude_uv) > 0
    assert traces.index.equals(pd.RangeIndex(len(traces)))
    assert traces["subject"].map(type).eq(str).all()
    assert not traces.duplicated([name for name in LABELS if name in traces]).any()
    assert set(traces.get("eye", pd.Series()).dropna()) <= {"right", "left"}
    for time_ms, values in zip(waveforms.time_ms, waveforms.amplitude_uv, strict=True):
        assert time_ms.shape == values.shape
        assert (np.diff(time_ms) > 0).all()
        assert np.isfinite(values).all()


def assert_holds(read, study, count=4):
    assert_contract(read)
    assert np.array(read.amplitude_uv) == pytest.approx(np.array(study.amplitude_uv[:count]))
    assert np.array(read.time_ms) == pytest.approx(np.array(study.time_ms[:count]), abs=0.03)
    for name in {"subject", "eye", "flash"} & set(read.traces):
        assert read.traces[name].tolist() == study.traces[name][:count].tolist()
    pd.testing.assert_frame_equal(read_waveforms(read.to_frame()).to_frame(), read.to_frame())


def export(device, path):
    study = small_study(step_ms=1 / 9 if device == "hmserg" else 0.5)
    if device == "roland":
        study = replace(study, time_ms=tuple(time_ms + 10 for time_ms in study.time_ms))
    DEVICES[device][0](path, study)
    return study


@pytest.mark.parametrize("device", DEVICES)
def test_devices_are_told_by_their_content(tmp_path, device):
    (tmp_path / "007").mkdir()
    study = export(device, tmp_path / "007/007.txt")
    read = read_waveforms(tmp_path)
    assert set(read.origins.file) == {"007/007.txt"}
    assert_holds(read, study, DEVICES[device][1])
    if device in ("reteval", "espion"):
        assert set(read.traces.age_years) == {11.3}
        assert set(read.traces.test) == {"light-adapted"}


def test_an_axon_file_from_its_own_library(tmp_path):
    study = small_study()
    exports.axon(tmp_path / "007.abf", study)
    read = read_waveforms(tmp_path, flash_at_ms=10)
    assert_contract(read)
    assert read.time_ms[0][:120] == pytest.approx(study.time_ms[0])
    assert read.amplitude_uv[0][:120] == pytest.approx(study.amplitude_uv[0], abs=0.05)
    (tmp_path / "007.abf").write_bytes((tmp_path / "007.abf").read_bytes()[:3000])
    with pytest.raises(InputError, match=r"007\.abf.*truncated"):
        read_waveforms(tmp_path)


def test_an_axon_pulse_is_the_flash_and_other_pulses_are_other_flashes(tmp_path, monkeypatch, rng):
    """pyabf writes only one channel, so its reading of two is stood in for."""
    time_ms = np.arange(3000.0)
    pulses = [5.0 * ((time_ms >= 2000) & (time_ms < 2000 + width)) for width in (2, 2, 20)]
    data = np.array([np.tile(np.sin(time_ms / 40), 3), np.concatenate(pulses)])
    abf = SimpleNamespace(
        data=data + rng.normal(0, 0.01, data.shape),
        channelCount=2,
        sweepCount=3,
        dataRate=1000,
        adcUnits=["mV", "V"],
        abfVersion={"major": 1},
    )
    monkeypatch.setattr("pyabf.ABF", lambda _: abf)
    (tmp_path / "007.abf").write_bytes(b"ABF2")
    read = read_waveforms(tmp_path)
    assert read.traces.test.tolist() == ["flash 1", "flash 1", "flash 2"]
    assert read.time_ms[2][0] == -2000


def test_a_retevals_long_flash_is_not_a_strong_brief_one(tmp_path):
    study = small_study().select([0])
    exports.reteval(tmp_path / "a.csv", replace(study, traces=study.traces.assign(flash=2.4)))
    traces = read_waveforms(tmp_path).traces
    assert (traces.test[0], "flash" in traces) == ("light-adapted long flash 251 cd/m²", False)


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_as_people_save_them(tmp_path, layout, form):
    study = small_study()
    (tmp_path / "study.csv").write_bytes(SAVED_AS[form](LAYOUTS[layout](study)))
    assert_holds(read_waveforms(tmp_path / "study.csv"), study)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_in_a_workbook(tmp_path, layout):
    study = small_study()
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame(map(pd.Series, LAYOUTS[layout](study))).to_excel(
            book, sheet_name="ADHD", header=False, index=False
        )
        pd.DataFrame([["Recorded in spring"]]).to_excel(
            book, sheet_name="Notes", header=False, index=False
        )
    read = read_waveforms(tmp_path / "study.xlsx")
    assert_holds(read, study)
    assert "Notes" in read.notes[0]
    assert layout == "long" or set(read.traces.group) == {"ADHD"}


def test_subjects_numbered_across_a_wide_sheet_are_not_times(tmp_path):
    study = small_study(subjects=[str(k) for k in range(1, 13)]).select(list(range(0, 24, 2)))
    (tmp_path / "study.csv").write_text(grid_text(LAYOUTS["labelled"](study)))
    assert_holds(read_waveforms(tmp_path / "study.csv"), study, 12)


def test_summaries_and_remarks_are_not_traces(tmp_path):
    study = small_study()
    header, *body = LAYOUTS["wide"](study)
    rows = [[*header, "Mean (µV)", "Remark"], *([*row, np.mean(row[1:])] for row in body)]
    rows[5].append("blink")
    (tmp_path / "study.csv").write_text(grid_text([*rows, ["Total", 1, 2, 3, 4]]))
    assert "column 6, 'Mean'" in read_waveforms(tmp_path / "study.csv").notes[0]
    assert_holds(read_waveforms(tmp_path / "study.csv"), study)


def test_the_time_column_may_come_last(tmp_path):
    rows = [[*row[1:], row[0]] for row in LAYOUTS["wide"](small_study())]
    (tmp_path / "study.csv").write_text(grid_text(rows))
    assert_holds(read_waveforms(tmp_path / "study.csv"), small_study())


@pytest.mark.parametrize("cell", ["", "#REF!"])
def test_a_sample_with_no_time_is_not_a_heading(tmp_path, cell):
    rows = LAYOUTS["wide"](small_study())
    rows[1][0] = cell
    (tmp_path / "study.csv").write_text(grid_text(rows))
    with pytest.raises(InputError, match="row 2: the time"):
        read_waveforms(tmp_path / "study.csv")


def test_a_row_of_units_under_the_header(tmp_path):
    header, *body = LAYOUTS["long"](small_study())
    rows = [[*header[:-2], "time", "amplitude"], ["", "", "", "ms", "µV"], *body]
    (tmp_path / "study.csv").write_text(grid_text(rows))
    assert_holds(read_waveforms(tmp_path / "study.csv"), small_study())


def test_subjects_that_all_look_like_numbers_stay_text(tmp_path):
    study = small_study(subjects=("007", "7", "1.10"))
    (tmp_path / "study.csv").write_text(grid_text(LAYOUTS["long"](study)))
    assert_holds(read_waveforms(tmp_path / "study.csv"), study, 6)


def test_units_are_asked_for(tmp_path):
    study = small_study()
    rows = [["time", "A", "B"], *zip(study.time_ms[0], *study.amplitude_uv[:2], strict=True)]
    (tmp_path / "study.csv").write_text(grid_text(rows))
    with pytest.raises(InputError, match=r"study\.csv.*--amplitude-unit"):
        read_waveforms(tmp_path / "study.csv", time_unit="ms")
    read = read_waveforms(tmp_path / "study.csv", time_unit="ms", amplitude_unit="mV")
    assert read.amplitude_uv[1] == pytest.approx(1e3 * study.amplitude_uv[1])


def test_tests_backgrounds_and_days_are_never_pooled(tmp_path):
    study = small_study().select([0])
    sessions = [
        {},
        {},
        {"hz": 28.3},
        {"background": 0},
        {"background": 1130},
        {"tested": "2024-06-01"},
    ]
    for k, options in enumerate(sessions):
        exports.reteval(
            tmp_path / f"{k}.csv",
            replace(study, amplitude_uv=(study.amplitude_uv[0] + k,)),
            **options,
        )
    traces = read_waveforms(tmp_path).traces
    assert sorted(traces[["test", "visit", "repeat"]].to_numpy().tolist()) == [
        ["dark-adapted", "day 0", "1"],
        ["light-adapted flicker 28.3 Hz", "day 0", "1"],
        ["light-adapted on 30 cd/m²", "day 0", "1"],
        ["light-adapted on 30 cd/m²", "day 0", "2"],
        ["light-adapted on 30 cd/m²", "day 92", "1"],
        ["light-adapted on 40 cd/m²", "day 0", "1"],
    ]


def test_a_copied_file_is_refused(tmp_path):
    for name in ("a.csv", "a (1).csv"):
        export("reteval", tmp_path / name)
    with pytest.raises(InputError, match=r"a\.csv.*duplicate.*a \(1\)\.csv"):
        read_waveforms(tmp_path)


@pytest.fixture(params=[*DEVICES, *LAYOUTS])
def sample(request, tmp_path):
    if request.param in DEVICES:
        export(request.param, tmp_path / "sample.csv")
    else:
        (tmp_path / "sample.csv").write_bytes(
            SAVED_AS["plain"](LAYOUTS[request.param](small_study()))
        )
    return tmp_path / "sample.csv"


def test_a_truncated_file_is_named(sample):
    content = sample.read_bytes()
    sample.write_bytes(content[: content.index(b"\n", int(0.6 * len(content))) + 4])
    with pytest.raises(InputError, match=r"sample\.csv.*truncated"):
        read_waveforms(sample)


def test_text_among_the_numbers_is_named(sample):
    content = sample.read_bytes()
    value = f"{read_waveforms(sample).amplitude_uv[0][70]:.3f}"
    scaled = [
        f"{float(value)}",
        f"{float(value) * 1e3:.1f}",
        f"{round(float(value) / 1e6, 9)}",
        value,
        f"{float(value)}".replace(".", ","),
    ]
    found = next(text for text in scaled if text.encode() in content)
    sample.write_bytes(content.replace(found.encode(), b"oops"))
    with pytest.raises(InputError, match=r"sample\.csv, row \d+: '-?oops"):
        read_waveforms(sample)


@pytest.mark.parametrize("layout", ["long", "wide", "pairs"])
def test_duplicate_samples_and_seconds_labelled_as_ms_are_named(tmp_path, layout):
    study = small_study()
    rows = LAYOUTS[layout](study)
    (tmp_path / "twice.csv").write_text(grid_text([*rows[:30], *rows[29:]]))
    with pytest.raises(InputError, match=r"twice\.csv.*duplicate"):
        read_waveforms(tmp_path / "twice.csv")
    in_seconds = replace(study, time_ms=tuple(time / 1e3 for time in study.time_ms))
    (tmp_path / "short.csv").write_text(grid_text(LAYOUTS[layout](in_seconds)))
    with pytest.raises(InputError, match=r"short\.csv.*in seconds"):
        read_waveforms(tmp_path / "short.csv")


def damaged(content, rng):
    tokens = re.split(rb"([,\t\n])", content)
    for _ in range(rng.integers(1, 4)):
        # Headings are few, and are where a parser has most to get wrong.
        at = int(rng.integers(len(tokens) if rng.random() < 0.3 else min(len(tokens), 400)))
        junk = [
            b"",
            b'"',
            b"\n",
            b",",
            b"\t",
            b";",
            b"0",
            b"-1",
            b"1e999",
            b"99999",
            b"ms",
            b"\xff",
            b"subject",
        ]
        tokens[at : at + int(rng.choice([1, 1, 1, 40, 10_000]))] = [junk[rng.integers(len(junk))]]
    return b"".join(tokens)


def test_fuzzed_files_raise_only_our_error(sample, rng):
    content, refused = sample.read_bytes(), 0
    for _ in range(60):
        sample.write_bytes(damaged(content, rng))
        try:
            assert_contract(read_waveforms(sample))
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("folder", "count"), [("reteval", 3), ("espion", 58), ("hmserg", 7), ("iscev_workbook", 8)]
)
def test_every_real_export_is_read(shared, folder, count):
    units = {"time_unit": "ms", "amplitude_unit": "uV"} if folder == "iscev_workbook" else {}
    read = read_waveforms(shared / "devices" / folder, **units)
    assert_contract(read)
    assert (len(read), [note for note in read.notes if "No recordings" in note]) == (count, [])
