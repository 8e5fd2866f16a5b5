from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from bayes_erg import (
    Cohort,
    InputError,
    describe,
    measure,
    read_waveforms,
    simulate_study,
    write_review,
)
from tests.report.test_browser import CHROMIUM


@pytest.fixture
def table():
    study = simulate_study({"A": Cohort(3)}, eyes=("right",), flashes=(1.2,), seed=1)
    late = (*study.time_ms[:2], study.time_ms[2] + 25)
    names = study.traces.assign(subject=["=1+1", "</script>", "late"], test="light-adapted")
    return replace(study, traces=names, time_ms=late).to_frame()


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the path")
def test_corrections_made_on_the_page_reach_the_measures(table, tmp_path):
    requests, errors = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.on("request", lambda asked: requests.append(asked.url))
        page.on("pageerror", lambda error: errors.append(error))

        def save(name):
            with page.expect_download() as saved:
                page.get_by_text("Save corrections").click()
            saved.value.save_as(tmp_path / name)

        page.goto(write_review(table, tmp_path / "review.html").as_uri())
        late, formula, markup = page.locator("article").all()
        assert "outside its usual window" in late.inner_text()
        late.get_by_text("Reject").click()
        markup.get_by_role("button", name="a-wave").click()
        markup.get_by_text("Clear").click()
        formula.locator("[data-wave=b_wave]").hover()
        page.mouse.down()
        page.mouse.move(
            *(
                v + 30
                for v in list(formula.locator("[data-wave=b_wave]").bounding_box().values())[:2]
            )
        )
        page.mouse.up()
        shown = float(formula.locator("text", has_text="b-wave").text_content().split()[1])
        save("corrections.csv")
        corrected = read_waveforms(table, corrections=tmp_path / "corrections.csv")
        page.goto(write_review(corrected, tmp_path / "again.html").as_uri())
        save("again.csv")

    before, after = (measure(waveforms).set_index("subject") for waveforms in (table, corrected))
    assert list(after.index) == ["=1+1", "</script>"]
    assert after.b_wave_ms["=1+1"] == pytest.approx(shown, abs=0.3)
    assert after.b_wave_ms["=1+1"] > before.b_wave_ms["=1+1"] + 5
    assert after.a_wave_uv.isna().tolist() == [False, True]
    assert (
        "cursors moved: 1, cursors cleared: 1, traces rejected: 1"
        in describe(corrected).summary["notes"][0]
    )
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "corrections.csv").read_text()
    assert '"\'=1+1"' in (tmp_path / "again.csv").read_text()
    assert (errors, [url for url in requests if not url.startswith("file:")]) == ([], [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"action": "nudge"}, "action must be"),
        ({"wave": "d"}, "wave must be"),
        ({"time_ms": 900}, "time_ms must be from"),
        ({"subject": "nobody"}, "no row matches"),
    ],
)
def test_a_sheet_that_cannot_be_applied_is_refused(table, row, message):
    good = {"subject": "late", "action": "move", "wave": "b_wave", "time_ms": 50}
    with pytest.raises(InputError, match=message):
        read_waveforms(table, corrections=pd.DataFrame([good | row]))


def test_no_response_by_hand_is_a_loss(table):
    sheet = pd.DataFrame({"subject": ["late"], "action": ["No response"]})
    subjects = describe(read_waveforms(table, corrections=sheet)).subjects.query(
        "subject == 'late'"
    )
    assert subjects.set_index("measure").value["b_wave_uv"] == 0
