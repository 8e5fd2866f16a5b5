from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, read_waveforms, simulate_study
from bayes_erg.erg.design.study import make_design
from bayes_erg.erg.settings import Settings


@pytest.fixture
def table():
    rows = [
        (subject, group, eye, 1.2, step / 2, round(np.sin(step + age), 3), age, "female")
        for subject, group, age in [
            ("007", "Contrôle", 9.5),
            ("NA", "Contrôle", 11),
            ("P007", "ADHD", 8),
        ]
        for eye in ("right", "left")
        for step in range(12)
    ]
    columns = ["subject", "group", "eye", "flash", "time_ms", "amplitude_uv", "age", "sex"]
    return pd.DataFrame(rows, columns=columns)


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "my study.csv").write_bytes(text.encode(encoding))
    return tmp_path / "my study.csv"


def csv(table, **options):
    return table.to_csv(**{"index": False} | options)


AS_SAVED = {
    "clean": lambda t: csv(t),
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "tabs": lambda t: csv(t, sep="\t"),
    "index column": lambda t: csv(t, index=True),
    "title": lambda t: "ERG study; spring, 2026\n\n" + csv(t),
    "empty rows": lambda t: csv(t).replace("\nNA", "\n,,,,,,,\n\nNA"),
    "windows": lambda t: csv(t, lineterminator="\r\n"),
    "old mac": lambda t: csv(t, lineterminator="\r"),
    "spaces": lambda t: csv(t).replace(",", " , "),
    "headings": lambda t: csv(
        t.rename(
            columns={
                "subject": "Participant",
                "time_ms": "Time (ms)",
                "amplitude_uv": "Amplitude [µV]",
            }
        )
    ),
    "eyes": lambda t: csv(t.replace({"right": "OD", "left": "Left Eye", "female": "F"})),
    "other units": lambda t: csv(
        t.assign(time_s=t.time_ms / 1e3, amplitude_v=t.amplitude_uv / 1e6).drop(
            columns=["time_ms", "amplitude_uv"]
        )
    ),
    "joined files": lambda t: csv(t[:24]) + csv(t[24:]),
    "mixed case": lambda t: csv(
        t.assign(group=t.group.where(t.index % 24 < 12, t.group.str.upper()))
    ),
    "birth dates": lambda t: csv(t.assign(DOB=20150304, seen="4 March 2015")),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_people_save_them(table, tmp_path, form):
    read = read_waveforms(saved(tmp_path, AS_SAVED[form](table))).to_frame()
    pd.testing.assert_frame_equal(read, table)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(table, tmp_path, encoding):
    pd.testing.assert_frame_equal(
        read_waveforms(saved(tmp_path, csv(table), encoding)).to_frame(), table
    )


def test_a_dataframe_in_any_order_is_read_and_left_alone(table):
    shuffled = table.sample(frac=1, random_state=0)
    before = shuffled.copy()
    read = read_waveforms(shuffled).to_frame()
    order = ["subject", "eye", "time_ms"]
    pd.testing.assert_frame_equal(*(t.sort_values(order, ignore_index=True) for t in (read, table)))
    pd.testing.assert_frame_equal(shuffled, before)


def test_eye_and_flash_may_be_absent(table):
    waveforms = read_waveforms(table[table.eye == "left"].drop(columns=["eye", "flash"]))
    assert list(waveforms.traces) == ["subject", "group", "age", "sex"]


def test_genotypes_that_differ_in_case_stay_apart(table):
    table = table.replace({"Contrôle": "Rd1/rd1", "ADHD": "rd1/rd1"})
    assert read_waveforms(table).traces["group"].nunique() == 2


def test_a_missing_sample_is_left_out_and_noted(table, tmp_path):
    table.loc[3, "amplitude_uv"] = np.nan
    waveforms = read_waveforms(saved(tmp_path, csv(table, na_rep="NA")))
    assert len(waveforms.time_ms[0]) == 11
    assert "no amplitude" in waveforms.notes[0]


def test_a_short_trace_and_one_with_a_gap_cost_only_themselves(table):
    waveforms = read_waveforms(table[4:])
    assert len(waveforms) == 5
    assert "8 samples, and needs 10: subject 007, Contrôle, right eye" in waveforms.notes[0]
    table.loc[11, "time_ms"] = 90
    kept = make_design(read_waveforms(table), Settings()).waveforms
    assert len(kept) == 5
    assert "missing: subject 007, Contrôle, right eye" in kept.notes[0]


def changed(table, column, value):
    return csv(
        table.astype(object).assign(
            **{column: table[column].astype(object).mask(table.index == 4, value)}
        )
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t: changed(t, "amplitude_uv", "oops"), "row 6: 'oops' in column 'amplitude_uv'"),
        (lambda t: changed(t, "amplitude_uv", "inf"), "row 6.*finite"),
        (lambda t: changed(t, "amplitude_uv", "1,234"), "row 6.*decimals or thousands"),
        (lambda t: changed(t, "eye", "OU"), "row 6: the eye 'OU'"),
        (lambda t: changed(t, "subject", ""), "row 6: 'subject' is blank"),
        (lambda t: csv(t.drop(columns="eye")), "already has a sample at 0 ms"),
        (lambda t: csv(t.drop(columns="subject")), "needs the columns subject"),
        (lambda t: csv(t.rename(columns={"time_ms": "time"})), "--time-unit"),
        (lambda t: csv(t.rename(columns={"age": "Sex"})), "two columns are named 'sex'"),
        (lambda t: csv(t).replace("0.5,", "0,5,"), "row 3: there are more values"),
        (lambda t: csv(t[:0]), "no rows"),
        (lambda t: "", "empty"),
    ],
)
def test_bad_files_are_refused_with_the_place(table, tmp_path, damage, message):
    with pytest.raises(InputError, match=f"my study.csv.*{message}"):
        read_waveforms(saved(tmp_path, damage(table)))


def test_the_study_in_data_is_the_simulators():
    kept = read_waveforms(Path(__file__).parents[2] / "data" / "simulated_study.csv")
    assert kept.traces.groupby("group")["subject"].nunique().to_dict() == {
        "ADHD": 25,
        "Control": 38,
    }
    assert len({time_ms[0] for time_ms in kept.time_ms}) > 150
    pd.testing.assert_frame_equal(kept.to_frame(), simulate_study(seed=1).to_frame(), atol=1e-3)
