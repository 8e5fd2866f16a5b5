"""Each made-up input under tests/cases gives its right value."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, compare, inspect, load, measure, read_waveforms
from bayes_erg.cli import main
from tests.conftest import CASES, bytes_below

INPUT = CASES / "input"


def measured(name, **options):
    return measure(read_waveforms(INPUT / name, **options))


def rows(table, *columns):
    return table[list(columns)].to_numpy().tolist()


def test_a_missed_visit_shifts_nothing():
    table = measured("missed_visit").query("eye == 'right'")
    assert rows(table, "subject", "visit", "day") == [
        ["R1", "day 0", 0],
        ["R1", "day 14", 14],
        ["R1", "day 35", 35],
        ["R2", "day 0", 0],
        ["R2", "day 35", 35],
    ]
    assert table.b_wave_uv.tolist() == pytest.approx([100, 50, 25, 100, 25], abs=1)


def test_the_order_of_day_and_month_is_asked_for():
    with pytest.raises(InputError, match=r"ambiguous.*--dates"):
        measured("day_first_dates")
    table = measured("day_first_dates", dates="day-first").query("eye == 'right'")
    assert table.day.tolist() == [0, 28, 56]
    assert table.b_wave_uv.tolist() == pytest.approx([100, 50, 25], abs=1)


def test_a_spreadsheets_serial_dates_and_two_digit_years():
    table = measured("serial_dates").query("eye == 'right'")
    assert rows(table, "day", "age_years") == [[0, 29.6], [200, 30.1]]
    assert set(measured("two_digit_year").age_years) == {64.6}


@pytest.mark.parametrize(
    ("name", "count", "named"),
    [
        ("espion_steps_not_run.txt", 4, "subject R3, test dark-adapted.*flash 0.48"),
        ("one_trace_all_nan.csv", 15, "subject Case03, Case, left eye"),
        ("wide_summary_columns.csv", 3, "Control mean.*Mean \\(n=3\\).*St Dev.*SE"),
        ("hidden_sheet.xlsx", 2, "hidden: sheet 'old'"),
        ("espion_average.txt", 4, "average of other results"),
        ("one_trace_in_mV.csv", 11, "another unit: subject S01"),
    ],
)
def test_what_cannot_be_used_costs_only_itself_and_is_named(name, count, named):
    waveforms = read_waveforms(INPUT / name)
    assert len(waveforms) == count
    assert pd.Series(waveforms.notes).str.contains(named).any()
    assert inspect(INPUT / name).left_out[0]


DA, LA = "dark-adapted", "light-adapted"


@pytest.mark.parametrize(
    ("name", "stimuli"),
    [
        ("iscev_names", [[DA, -2], [DA, -1], [DA, 0.48], [DA, 1], [LA, 0.48], [LA, 1]]),
        ("strength_with_text", [[DA, -2], [DA, -1], [DA, 0.48]]),
        ("mixed_protocol", [["flash", -2], ["flash", 0.48], [LA, 0.48]]),
        ("vertical", [[DA, -2], [DA, 0.48]]),
    ],
)
def test_espion_steps_however_they_are_named(name, stimuli):
    table = measured(f"espion_{name}.txt").query("eye == 'right'")
    assert rows(table, "test", "flash") == stimuli
    if name == "strength_with_text":
        assert table.b_wave_uv.tolist() == pytest.approx([100, 200, 300], abs=1)


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("eye_by_step", [["ERG", "right"], ["ERG", "left"]]),
        ("op_step", [["ERG", "right"], ["OP", "right"]]),
        ("vep", [["ERG", "right"], ["VEP", "left"]]),
        ("vep_test", [["VEP", "right"]]),
    ],
)
def test_espion_eye_and_kind_go_by_step(name, channels):
    table = measured(f"espion_{name}.txt").reindex(
        columns=["channel", "eye", "b_wave_uv", "repeat"]
    )
    assert rows(table, "channel", "eye") == channels
    assert table.b_wave_uv.notna().equals(table.channel == "ERG")
    assert table.repeat.isna().all()


def test_espion_steps_with_no_stimulus_table_stay_apart_until_labelled():
    assert measured("espion_reduced.csv").test.tolist() == ["step 1"] * 2 + ["step 2"] * 2
    parts = {"part": ["step 1", "step 2", "channel 1", "channel 2", ""]}
    given = {"flash": [-2, 0.48, None, None, None], "eye": ["", "", "OD", "OS", ""]}
    labels = pd.DataFrame(parts | given).assign(file="*", test=DA, channel="ERG")
    table = measured("espion_no_contents.csv", labels=labels)
    assert rows(table, "flash", "eye") == [
        [-2, "right"],
        [-2, "left"],
        [0.48, "right"],
        [0.48, "left"],
    ]
    assert table.b_wave_uv.tolist() == pytest.approx([100, 100, 200, 200], abs=1)


def test_reteval_sinusoids_are_four_stimuli_and_no_flash():
    table = measured("reteval_sine.csv")
    assert "flash" not in table
    assert table.test.nunique() == 4
    assert table.flicker_hz.tolist() == [2, 5, 7, 10]


def test_hmserg_with_trailing_commas():
    waveforms = read_waveforms(INPUT / "000000_P01S01T0100B.csv")
    assert rows(waveforms.traces, "subject", "flash") == [["000000_P01", "T0100"]]
    assert np.diff(waveforms.time_ms[0]) == pytest.approx(1 / 9, abs=1e-3)


def test_retimax():
    table = measured("retimax")
    assert rows(table, "subject", "test", "flash", "eye") == [
        ["mouse01", DA, 0.48, eye] for eye in ("left", "right")
    ]
    waves = table[["a_wave_uv", "a_wave_ms", "b_wave_uv", "b_wave_ms"]].to_numpy()
    assert waves == pytest.approx(np.array([[100, 20, 300, 62.5], [50, 20, 150, 62.5]]), abs=0.5)


def test_roland_multifocal():
    table = measured("roland_mferg.csv")
    assert rows(table, "subject", "eye", "channel") == [
        ["X001", "right", channel] for channel in ("Sum", "Ring 1", "Ring 2")
    ]
    assert table[["n1_uv", "p1_uv"]].to_numpy() == pytest.approx(
        np.outer([1, 2, 0.5], [0.4, 1.2]), rel=0.01
    )
    assert table[["n1_ms", "p1_ms"]].to_numpy() == pytest.approx(
        np.tile([21.6, 43.1], (3, 1)), abs=0.1
    )


def test_axon_needs_the_flashs_time():
    with pytest.raises(InputError, match="--flash-at"):
        measured("axon.abf")
    waveforms = read_waveforms(INPUT / "axon.abf", flash_at_ms=200)
    table = measure(waveforms)
    waves = table[["a_wave_uv", "a_wave_ms", "b_wave_uv", "b_wave_ms"]].to_numpy()
    assert waves == pytest.approx(np.tile([100, 20, 300, 80], (2, 1)), abs=1)


def test_a_clinics_sheet():
    table = measured("clinic_sheet.csv")
    assert rows(table, "subject", "age") == [["11", 9.5], ["11", 9.5], ["12", 31.2], ["13", 12.1]]
    assert table.b_wave_uv.tolist() == pytest.approx([40, 36, 24, 48], abs=0.2)
    assert table.b_wave_ms.tolist() == pytest.approx([36] * 4, abs=0.1)
    assert "made-up" not in table.to_csv()


def test_a_subject_sheet_shows_only_labels_age_and_sex(tmp_path, capsys):
    def convert(sheet, *options):
        arguments = [INPUT / "wide.csv", "--subjects", INPUT / sheet, "--out", tmp_path / "t.csv"]
        assert main(["convert", *map(str, arguments), *options]) == 0
        return list(pd.read_csv(tmp_path / "t.csv").drop(columns=["time_ms", "amplitude_uv"]))

    assert convert("subjects_names.csv") == ["subject", "group"]
    assert "geburtsdatum" in capsys.readouterr().err
    shown = convert("subjects_treatment.csv", "--covariates", "treatment")
    assert shown == ["subject", "group", "age", "sex", "treatment"]


@pytest.mark.parametrize("name", ["espion_patient.txt", "named_files", "skipped_file"])
def test_no_name_comes_from_a_field_a_file_or_a_note(name, tmp_path, capsys):
    assert main(["measure", str(INPUT / name), "--out", str(tmp_path / "m.csv")]) == 0
    said = bytes_below(tmp_path) + "".join(capsys.readouterr()).encode()
    assert not [word for word in (b"amilyname", b"ivenname", b"1990-", b"1985-") if word in said]


@pytest.mark.parametrize(
    ("name", "message"), [("copy_renamed", "Copy.csv.*duplicate"), ("id_zeros", "'007'.*'7'")]
)
def test_one_person_does_not_become_two(name, message):
    with pytest.raises(InputError, match=message):
        read_waveforms(INPUT / name)


@pytest.mark.parametrize("name", ["error_cells.xlsx", "gap_over_bwave.csv"])
def test_a_peak_in_missing_samples_is_blank(name):
    table = measured(name)
    assert table.b_wave_uv.isna().tolist()[:2] == [True, False]
    assert table.a_wave_uv.notna().all()


def test_a_trace_in_another_unit_does_not_change_the_verdict(tmp_path):
    for name in ("all_traces_in_uV", "one_trace_in_mV"):
        assert (
            main(["compare", str(INPUT / f"{name}.csv"), "--quiet", "--out", str(tmp_path / name)])
            == 0
        )
        assert len(load(tmp_path / name).regions)
    assert "subject S01" in (tmp_path / name / "report.html").read_text()


def test_recordings_beside_a_result_are_still_read(tmp_path):
    folder = shutil.copytree(INPUT / "results_in_subfolder", tmp_path / "study")
    before = read_waveforms(folder)
    compare(before, seed=1, progress=False).save(folder / "site1")
    after = read_waveforms(folder)
    assert (len(after), after.notes) == (16, before.notes)


@pytest.mark.parametrize("name", ["stray_Z1048576.xlsx", "stray_CQ1048576.xlsx"])
def test_a_stray_cell_costs_no_memory(name):
    code = (
        "import bayes_erg, pathlib, sys; print(len(bayes_erg.read_waveforms(sys.argv[1])), "
        "pathlib.Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    )
    if sys.platform != "linux":
        pytest.skip("reads its peak memory from /proc")
    count, peak_kb = subprocess.check_output([sys.executable, "-c", code, INPUT / name]).split()
    assert int(count) == 4
    assert int(peak_kb) < 400_000
