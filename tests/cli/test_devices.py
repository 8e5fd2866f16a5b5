from dataclasses import replace

import pandas as pd
import pytest

from bayes_erg import load, read_waveforms
from bayes_erg.cli import main
from tests import exports


@pytest.fixture
def folder(study, tmp_path):
    """A RETeval export for each simulated subject, and a subject sheet among them."""
    traces = study.traces.replace({"subject": {"S001": "<script>", "S002": "=1+1"}})
    folder = tmp_path / "exports"
    folder.mkdir()
    for k, rows in enumerate(traces.groupby("subject").groups.values()):
        own = replace(study, traces=traces).select(rows)
        if own.traces.subject[0] in ("<script>", "=1+1"):  # a blink gets them listed
            own = replace(
                own,
                amplitude_uv=tuple(
                    y + t.clip(0, 60) for t, y in zip(own.time_ms, own.amplitude_uv, strict=True)
                ),
            )
        exports.reteval(folder / f"{k}.csv", own)
    sheet = traces.drop_duplicates("subject")[["subject", "group", "sex"]]
    with pd.ExcelWriter(folder / "people.xlsx") as book:
        sheet.assign(born=pd.Timestamp("2012-11-23")).to_excel(book, index=False)
        book.sheets["Sheet1"]["A3"].data_type = "s"  # text, as a user who typed '=1+1 has it
    return folder


def run(command, folder, *options):
    return main(
        [command, str(folder), "--subjects", str(folder / "people.xlsx"), *map(str, options)]
    )


def test_from_exports_and_a_sheet_to_a_report(folder, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "labels.csv").write_text("file,subject\n0.csv,<script>\n1.csv,'=1+1\n")
    assert (
        run(
            "compare",
            folder,
            "--labels",
            tmp_path / "labels.csv",
            "--baseline",
            "--eyes",
            "both",
            "--seed",
            1,
            "--out",
            out,
        )
        == 0
    )
    result, page = load(out), (out / "report.html").read_text()
    assert result.summary["groups"] == {"Control": 16, "Patient": 12}
    assert len(result.regions.query("start_ms < 95 < end_ms")) == 1
    assert "Clinical measures" in page
    assert "Baseline correction" in page
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "\n'=1+1," in (out / "exclusions.csv").read_text()
    assert not any(b"2012-11" in path.read_bytes() for path in out.rglob("*.*"))


def test_convert_and_measure(folder, tmp_path):
    assert run("convert", folder, "--out", tmp_path / "tidy.csv") == 0
    direct = read_waveforms(folder, folder / "people.xlsx").to_frame()
    pd.testing.assert_frame_equal(
        read_waveforms(tmp_path / "tidy.csv").to_frame(), direct, check_like=True
    )
    one = [str(folder / "0.csv"), "--out", str(tmp_path / "m.csv")]
    assert (
        main(
            [
                "measure",
                *one,
                "--cursors",
                str(tmp_path / "c.pdf"),
                "--search",
                "b_wave",
                "20",
                "45",
            ]
        )
        == 0
    )
    assert pd.read_csv(tmp_path / "m.csv").b_wave_ms.between(25, 36).tolist() == [True, True]
    assert (tmp_path / "c.pdf").read_bytes().startswith(b"%PDF")
    assert all("2012-11" not in path.read_text() for path in tmp_path.glob("*.csv"))


def test_an_input_is_never_the_output(folder):
    before = (folder / "0.csv").read_bytes()
    assert main(["convert", str(folder / "0.csv"), "--out", str(folder / "0.csv")]) == 2
    assert (folder / "0.csv").read_bytes() == before


def test_a_group_of_one_is_described_and_a_lone_group_is_refused_with_its_file(
    study, tmp_path, capsys
):
    study.to_frame().query("subject < 'S018'").to_csv(tmp_path / "few.csv", index=False)
    command = [
        "compare",
        str(tmp_path / "few.csv"),
        "--no-posterior",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main(command) == 0
    assert "could not be asked: Patient has 1 subject" in capsys.readouterr().err
    assert main([*command, "--groups", "Control"]) == 2
    assert "few.csv" in capsys.readouterr().err
