import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from markupsafe import escape

from bayes_erg import (
    InputError,
    Result,
    fit_experts,
    headline,
    load,
    predict_visits,
    simulate_perfusion,
    write_report,
)

SAVED = Path(__file__).with_name("saved")


@pytest.fixture
def small():
    table = pd.DataFrame({"group": ["=1+1", "-/-", "NA", "007", "'x", None], "value": [-0.1] * 6})
    return Result("comparison", {"curves": table}, xr.DataTree(), {"model": "none"}, {"seed": 1})


@pytest.mark.parametrize("model", ["calibrated", "published"])
def test_a_result_opens_whole_without_cmdstan(request, tmp_path, monkeypatch, model):
    result = request.getfixturevalue(model)
    result.save(tmp_path / "a result")
    monkeypatch.setenv("BAYES_ERG_CACHE", str(tmp_path / "cache"))
    opened = load(tmp_path / "a result")
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(opened.tables[name], table, check_exact=True)
    xr.testing.assert_identical(opened.draws, result.draws)
    assert (opened.summary, opened.provenance) == (result.summary, result.provenance)
    assert not (tmp_path / "cache").exists()


def test_text_stays_text(small, tmp_path):
    small.save(tmp_path)
    assert (tmp_path / "curves.csv").read_text().splitlines()[1:3] == ["'=1+1,-0.1", "'-/-,-0.1"]
    pd.testing.assert_frame_equal(load(tmp_path).curves, small.curves)


def test_nothing_is_overwritten(small, tmp_path):
    (tmp_path / "curves.csv").write_text("mine")
    (tmp_path / "notes.txt").write_text("also mine")
    small.save(tmp_path)
    assert [path.read_text() for path in tmp_path.glob("replaced-*/*")] == ["mine"]
    assert (tmp_path / "notes.txt").read_text() == "also mine"


def test_an_older_results_tables_are_not_left_beside_a_newer_one(small, tmp_path):
    small.save(tmp_path)
    Result("planning", {"power": small.curves}, xr.DataTree(), {}, {}).save(tmp_path)
    assert not (tmp_path / "curves.csv").exists()
    pd.testing.assert_frame_equal(load(next(tmp_path.glob("replaced-*"))).curves, small.curves)


def test_an_interrupted_save_leaves_nothing(small, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(json, "dumps", interrupt)
    with pytest.raises(KeyboardInterrupt):
        small.save(tmp_path / "new" / "out")
    assert list(tmp_path.iterdir()) == []


def test_a_newer_or_broken_result_is_refused(small, tmp_path):
    small.save(tmp_path)
    (tmp_path / "curves.csv").unlink()
    with pytest.raises(InputError, match="whole saved result"):
        load(tmp_path)
    (tmp_path / "summary.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        load(tmp_path)


def test_format_1_still_opens_and_predicts(tmp_path):
    result = load(SAVED / "format-1" / "experts")
    assert result.summary["class_sizes"] == [6, 10]
    assert result.draws["posterior"]["beta"].shape == (4, 10, 2, 2)
    new = pd.DataFrame({"subject": "N", "visit": [0, 1], "ktrans": [3.5, None]})
    assert predict_visits(result, new).predicted[1] == pytest.approx(2.85, abs=0.3)
    assert "2 classes" in write_report(result, tmp_path).read_text()


def test_jupyter_shows_text_as_text(small):
    table = small.curves.assign(group="<b>")
    assert "&lt;b&gt;" in replace(small, tables={"curves": table})._repr_html_()


@pytest.mark.parametrize("folder", sorted(SAVED.glob("*/*")), ids=lambda path: path.name)
def test_every_released_result_opens_whole_and_gives_a_report(folder, tmp_path):
    result = load(folder)
    assert set(result.tables) == {path.stem for path in folder.glob("*.csv")}
    for name, table in result.tables.items():
        assert table.shape == pd.read_csv(folder / f"{name}.csv").shape
    assert bool(result.draws.children) == (folder / "draws.nc").exists()
    assert escape(headline(result)) in write_report(result, tmp_path).read_text()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: text.rindex("\n", 0, -1) + 1],
        lambda text: text[:-2],
        lambda text: "".join(",".join(row.split(",")[::-1]) + "\n" for row in text.splitlines()),
    ],
)
def test_a_table_cut_short_or_out_of_order_is_refused(small, tmp_path, damage):
    small.save(tmp_path)
    (tmp_path / "curves.csv").write_text(damage((tmp_path / "curves.csv").read_text()))
    with pytest.raises(InputError, match=r"curves\.csv"):
        load(tmp_path)


def test_two_saves_into_one_folder_never_mix(tmp_path, monkeypatch):
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda *paths: (time.sleep(0.002), rename(*paths)))

    def save(k):
        tables = {f"t{n}": pd.DataFrame({"k": [k]}) for n in range(8)}
        Result("planning", tables, xr.DataTree(), {"k": k}, {}).save(tmp_path / "out")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(4)))
    saved = [load(folder) for folder in (tmp_path / "out", *tmp_path.glob("out/replaced-*"))]
    assert sorted(result.summary["k"] for result in saved) == [0, 1, 2, 3]
    assert all(t.k[0] == result.summary["k"] for result in saved for t in result.tables.values())


def test_an_input_is_never_displaced(tmp_path):
    simulate_perfusion(seed=1).to_csv(tmp_path / "data.csv", index=False)
    result = fit_experts(tmp_path / "data.csv", "ktrans ~ visit", 1, method="em", progress=False)
    with pytest.raises(InputError, match=r"data\.csv is an input"):
        result.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_a_full_disk_gives_one_message(tmp_path):
    code = (
        "import bayes_erg, resource, sys; result = bayes_erg.load(sys.argv[1])\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
        "try: result.save(sys.argv[2])\n"
        "except bayes_erg.BayesErgError as error: sys.exit(str(error))"
    )
    command = [sys.executable, "-c", code, SAVED / "format-1/symptoms", tmp_path / "out"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    (line,) = run.stderr.splitlines()
    assert (run.returncode, "Nothing was saved" in line, list(tmp_path.iterdir())) == (1, True, [])


def test_a_users_own_folder_is_not_taken_for_a_results(small, tmp_path):
    (tmp_path / "people").mkdir()
    (tmp_path / "people/notes.txt").write_text("mine")
    small.save(tmp_path)
    small.save(tmp_path)
    assert (tmp_path / "people/notes.txt").read_text() == "mine"
