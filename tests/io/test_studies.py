"""Many files as one study: labels, visits and privacy, on seeded simulated folders."""

import shutil
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from bayes_erg import InputError, compare, inspect, load, read_waveforms
from bayes_erg.cli import main
from bayes_erg.erg.design.study import make_design
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.privacy import is_plain
from bayes_erg.io.erg.stimuli import stimulus_in
from bayes_erg.io.erg.visits import line_up
from tests import exports
from tests.conftest import bytes_below

ONE = exports.small_study(subjects=["R1"])
START = date(2023, 3, 14)
SPELLINGS = [
    "%Y-%m-%d 09:30",
    "%d/%m/%Y 09:30",
    "%m/%d/%Y 9:30 AM",
    "%d.%m.%y",
    "%d-%b-%Y",
    "%B %d, %Y",
]


def session(subject, day):
    noise = np.random.default_rng([sum(subject.encode()), day]).normal(0, 1, (2, 120))
    values = tuple((np.array(ONE.amplitude_uv) + noise).round(3))
    return replace(ONE, traces=ONE.traces.assign(subject=subject), amplitude_uv=values)


def write(folder, sessions, spelling=SPELLINGS[0], names=None, separator="\t"):
    for k, (subject, day) in enumerate(sessions):
        path = folder / (names[k] if names else f"visit {day}/{subject}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        tested = (START + timedelta(day)).strftime(spelling)
        exports.espion(path, session(subject, day), tested=tested, born="", separator=separator)
    return folder


def visits(waveforms):
    return set(waveforms.traces[["subject", "day", "visit"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("seed", range(len(SPELLINGS)))
def test_order_names_date_spelling_and_separator_change_nothing(tmp_path, seed):
    rng = np.random.default_rng(seed)
    sessions = [(s, day) for s in ("R1", "R2", "R10", "Doe, Jo") for day in (0, 20, 49)]
    names = [f"{rng.choice(list('abc'))}/{k}.csv" for k in rng.permutation(len(sessions))]
    clean = read_waveforms(write(tmp_path / "clean", sessions))
    other = write(tmp_path / "other", sessions, SPELLINGS[seed], names, ";\t"[seed % 2])
    for source in (other, [other / name for name in rng.permutation(names)]):
        read = read_waveforms(source)
        pd.testing.assert_frame_equal(read.to_frame(), clean.to_frame())
        assert read.notes == clean.notes


@pytest.mark.parametrize("seed", range(6))
def test_dropping_a_session_changes_no_others_visit(tmp_path, seed):
    rng = np.random.default_rng(seed)
    planned = np.cumsum([0, *rng.choice([7, 14, 28], 3)])
    sessions = [
        (f"R{k}", int(start + day + (k - 2) // 2 * (day > 0) * (seed % 2)))
        for k, start in enumerate([0, 0, 0, 3, 3])
        for day in planned
    ]
    whole = visits(read_waveforms(write(tmp_path, sessions)))
    assert len({visit for *_, visit in whole}) == 4
    for subject, day in rng.permutation(np.array(sessions, object))[:6]:
        files = set(tmp_path.glob("*/*")) - {tmp_path / f"visit {day}/{subject}.txt"}
        read = read_waveforms(sorted(files))
        if day > 3:
            assert visits(read) < whole
        else:  # days count from the first session, so only the dates of others show its loss
            assert {v for v in visits(read) if v[0] != subject and not seed % 2} < whole
            with pytest.raises(InputError, match=f"do not settle.*'{subject}'.*--labels"):
                make_design(read, Settings())


@pytest.mark.parametrize(
    ("days", "settled"),
    [
        ({"a": [0, 13, 29], "b": [0, 15, 27]}, ["day 0", "day 14", "day 28"]),
        ({"a": [0, 170], "b": [0, 195]}, ["day 0", "day 175"]),
        ({"a": [0, 14], "b": [0, 35]}, None),
        ({"a": [0, 16, 23], "b": [0, 19, 26]}, None),
    ],
)
def test_days_are_one_visit_only_if_nothing_else_is_near(days, settled):
    named, loose = line_up((subject, day) for subject, own in days.items() for day in own)
    assert (None if loose else list(dict.fromkeys(named.values()))) == settled


def test_tests_on_neighbouring_days_are_one_session(tmp_path):
    for k, (day, background) in enumerate([(0, 0), (1, 848), (28, 0), (30, 848)]):
        tested = str(START + timedelta(day))
        exports.reteval(tmp_path / f"{k}.csv", session("R1", day), tested, background=background)
    assert read_waveforms(tmp_path).traces.visit.tolist() == ["day 0"] * 4 + ["day 28"] * 4


def test_undated_files_in_two_folders_are_not_pooled_as_repeats(tmp_path):
    for day, folder in enumerate(["pre", "post"]):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "R1.csv").write_text(
            exports.grid_text(exports.wide_rows(session("R1", day)))
        )
    with pytest.raises(InputError, match=r"'R1'.*different folders"):
        make_design(read_waveforms(tmp_path), Settings())
    labels = pd.DataFrame({"file": ["pre", "POST/*"], "visit": ["before", "after"]})
    assert make_design(read_waveforms(tmp_path, labels=labels), Settings()).visits == (
        "before",
        "after",
    )


@pytest.mark.parametrize(
    ("born", "tested", "age"),
    [
        ("15/06/1990", "10/01/2020", 29.6),
        ("15JUN1990", "20200110", 29.6),
        ("03/04/1990", "05/11/2020", None),
        ("12/30/1899", "4/1/2024", None),
        ("1990", "2020-01-10", None),
    ],
)
def test_an_age_is_not_guessed(tmp_path, born, tested, age):
    exports.espion(tmp_path / "a.txt", ONE, tested=tested, born=born)
    assert read_waveforms(tmp_path).traces.iloc[0].get("age_years") == age


def test_the_inspected_sheet_given_back_changes_nothing_until_it_is_edited(tmp_path):
    folder = write(tmp_path / "study [1]", [("R1", 0), ("R1", 14), ("Jo Doe", 0), ("Jo Doe", 35)])
    (folder / "notes.txt").write_text("dilated late")
    assert main(["inspect", str(folder), "--out", str(folder / "labels.csv")]) == 0
    sheet = pd.read_csv(folder / "labels.csv")
    assert sheet.traces.tolist() == [0, 2, 2, 2, 2]
    assert sheet.left_out[0] == "it holds no recordings"
    plain, given = (
        read_waveforms(folder, labels=labels) for labels in (None, folder / "labels.csv")
    )
    pd.testing.assert_frame_equal(plain.to_frame(), given.to_frame())
    assert given.origins.doubt.equals(plain.origins.doubt)
    assert set(given.origins.file) == set(sheet.file[1:])
    edited = read_waveforms(
        folder, labels=sheet.assign(visit=np.where(sheet.day > 0, "late", "early"))
    )
    assert make_design(edited, Settings()).visits == ("early", "late")


def test_inspect_lists_a_file_that_stops_a_reading_and_labels_can_skip_it(tmp_path):
    write(tmp_path, [("R1", 0), ("R2", 0)])
    cut = tmp_path / "visit 0/R2.txt"
    cut.write_bytes(cut.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"R2\.txt.*truncated"):
        read_waveforms(tmp_path)
    assert "truncated" in inspect(tmp_path).left_out[1]
    read = read_waveforms(tmp_path, labels=pd.DataFrame({"file": ["*R2*"], "skip": ["yes"]}))
    assert (len(read), "visit 0/R2.txt" in read.notes[0]) == (2, True)


def test_labels_a_narrower_row_wins_and_a_clash_is_refused(tmp_path):
    write(tmp_path, [("R1", 0), ("R2", 0), ("R1", 14)])

    def read(**columns):
        return read_waveforms(tmp_path, labels=pd.DataFrame(columns))

    assert read(file=["*R2*", "*"], group=["B", "A"]).traces.group.tolist() == list("AAAABB")
    for columns, message in [
        ({"file": ["*R1*", "visit 0"], "group": ["B", "A"]}, "rows 1 and 2"),
        ({"file": ["week*"], "group": ["A"]}, "no pattern matches"),
        ({"file": ["*"], "eye": ["left"]}, "one eye to traces"),
    ]:
        with pytest.raises(InputError, match=message):
            read(**columns)


@pytest.mark.parametrize(
    "name", ["Zyxwab", "zyxwab qu", "ZYXWAB-12", "Ζύξωαβ", "張偉明", "R1 1987-11-23"]
)
def test_a_planted_name_is_in_no_byte_of_any_output(tmp_path, capsys, name):
    folder, out = tmp_path / f"in {name}", tmp_path / "out"
    people = [f"{name} {letter}" for letter in "abcdefgh"]
    (folder / name).mkdir(parents=True)
    for k, person in enumerate(people):
        own, path = session(person, k), folder / name / f"{person}.csv"
        exports.espion(path, own, remark=name, encoding="utf-8")
    (folder / f"{name}.txt").write_text(name)
    (folder / f"{name}.pdf").write_text(name)
    with pd.ExcelWriter(folder / f"{name}.xlsx") as book:
        pd.DataFrame([[name]]).to_excel(book, sheet_name=name)
    sheet = pd.DataFrame({"subject": [*people, name], "group": list("AAAABBBBB")})
    sheet = sheet.assign(age=name, sex=name, carer=np.where(sheet.group == "A", name, "x"))
    sheet.to_csv(tmp_path / f"{name}.csv", index=False)
    common = [str(folder), "--subjects", str(tmp_path / f"{name}.csv"), "--out"]
    assert main(["convert", *common, str(out / "tidy.csv")]) == 0
    assert main(["measure", *common, str(out / "measures.csv")]) == 0
    assert main(["compare", *common, str(out / "result"), "--quiet", "--eyes", "both"]) == 0
    assert any("carer" in warning for warning in load(out / "result").summary["warnings"])
    said = (bytes_below(out) + "".join(capsys.readouterr()).encode()).lower()
    assert name.split()[-1 if name[0] == "R" else 0].encode().lower() not in said


def test_a_code_does_not_depend_on_the_name_or_on_the_others(tmp_path):
    codes = set()
    for k, name in enumerate(["Jo Doe", "Al Roe"]):
        (tmp_path / name).mkdir()
        exports.espion(
            tmp_path / name / "a.txt", replace(ONE, traces=ONE.traces.assign(subject=name))
        )
        write(tmp_path / name, [("Di Poe", 0)] * k)
        codes.add(inspect(tmp_path / name).subject[0])
    assert len(codes) == 1


def test_what_is_plainly_a_code():
    assert all(
        map(is_plain, ["007", "P007", "R3", "mouse01", "WT-12", "RB12", "rd10_3", "1234567"])
    )
    assert not any(
        map(is_plain, ["Li", "WU", "Kim01", "JS19900615", "150690-1234", "R1 15Jun90", "李"])
    )


@pytest.mark.parametrize(
    ("description", "test", "strength"),
    [
        ("DA0.01", "dark-adapted", 0.01),
        ("Step 3: Scotopic 3,0 ERG", "dark-adapted", 3),
        ("Rod response -2 log cd.s/m²", "dark-adapted", 0.01),
        ("Light-Adapted_3_Flicker_ERG", "light-adapted Flicker", 3),
        ("Flicker 30Hz LA 3.0 (P) cd·s/m2 White-6500K", "light-adapted 30 Hz Flicker", 3),
        ("Photopic red 0.4 by Dr Zyxwab", "light-adapted red", 0.4),
    ],
)
def test_a_stimulus_in_any_words(description, test, strength):
    stimulus = stimulus_in(description)
    assert (stimulus.test(), stimulus.strength) == (test, pytest.approx(strength))


def test_our_own_table_is_not_read_back_and_an_input_is_not_displaced(tmp_path):
    folder = write(tmp_path / "study", [("R1", 0), ("R2", 0)])
    for _ in range(2):
        assert main(["convert", str(folder), "--baseline", "--out", str(folder / "tidy.csv")]) == 0
        assert main(["measure", str(folder), "--out", str(folder / "measures.csv")]) == 0
        assert (
            len(pd.read_csv(folder / "tidy.csv")),
            len(pd.read_csv(folder / "measures.csv")),
        ) == (480, 4)
    assert main(["convert", str(folder), "--out", str(folder / "visit 0/R1.txt")]) == 2
    shutil.rmtree(folder / "visit 0")
    assert len(read_waveforms(folder)) == 4


def test_only_in_measure_and_convert(tmp_path):
    folder = write(tmp_path / "study", [("R1", 0), ("R1", 14)])
    for command, count in (("measure", 1), ("convert", 120)):
        only = ["--only", "eye=left", "day=14", "flash=1.199"]
        assert main([command, str(folder), *only, "--out", str(tmp_path / "t.csv")]) == 0
        assert len(pd.read_csv(tmp_path / "t.csv")) == count


def test_the_rabbit_study(shared):
    folder = shared / "rabbit_study/exports"
    unlabelled = read_waveforms(folder)
    assert unlabelled.origins.file.nunique() == 60
    with pytest.raises(InputError, match=r"do not settle.*'R1', 'R2', 'R3'"):
        compare(unlabelled)
    names = ["Baseline", "Day 8", "Day 15", "Day 22", "Day 30", "Day 31", "Day 38"]
    labels = pd.DataFrame({"file": [f"{name} *" for name in names], "visit": names})
    waveforms = read_waveforms(folder, labels=labels.replace({"visit": {"Day 31": "Day 30"}}))
    animals = waveforms.traces.groupby("visit").subject.agg(lambda s: "".join(sorted(set(s))))
    assert animals.str.replace("R", "").to_dict() == {
        **dict.fromkeys(names[:3], "123456"),
        "Day 22": "12345",
        "Day 30": "12345",
        "Day 38": "45",
    }
    only = {"test": ["dark-adapted"], "channel": ["ERG"], "flash": [0.48]}
    result = compare(waveforms, only=only, visits=names[:2], eyes="both", seed=1, progress=False)
    change = result.difference.query("visit == 'Day 8 - Baseline' and 35 < time_ms < 60")
    assert change.mean_uv.min() < -30
