import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from bayes_erg import Cohort, assess, fit_reference, simulate_study, write_report
from benchmarks.reference import with_fault

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
CLIPPED = """[...document.querySelectorAll('html, .table')]
    .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText.slice(0, 60))"""
A4_PIXELS = 718  # inside the margins


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the path")
@pytest.mark.parametrize("model", ["calibrated", "published"])
def test_the_report_shows_whole_and_asks_for_nothing(request, tmp_path, model):
    report, requests = write_report(request.getfixturevalue(model), tmp_path), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.on("request", lambda asked: requests.append(asked.url))
        page.goto(report.as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) >= 7
        assert min(widths) > 500
        methods = page.locator("details.section").last.locator("p").first
        assert not methods.is_visible()
        page.get_by_role("link", name="Methods").click()
        assert methods.is_visible()
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert page.evaluate(CLIPPED) == []
        page.reload()
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_PIXELS, "height": 1000})
        assert page.evaluate(CLIPPED) == []
        assert page.pdf(format="A4").count(b"/Type /Page\n") >= 4
    assert {url for url in requests if not url.startswith("data:")} == {report.as_uri()}


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the path")
@pytest.mark.parametrize("flashes", [1, 20])
def test_a_persons_page_prints_on_one_sheet(tmp_path, flashes):
    def study(count, seed):
        strengths = tuple(np.linspace(1.2, 0, flashes).round(2))
        return simulate_study({"A": Cohort(count)}, flashes=strengths, repeats=2, seed=seed)

    new = with_fault(study(1, 2), "5 ms later")
    halved = [v / int(k) for v, k in zip(new.amplitude_uv, new.traces.repeat, strict=True)]
    new = replace(
        new, traces=new.traces.assign(visit=new.traces.repeat), amplitude_uv=tuple(halved)
    )
    write_report(assess(fit_reference(study(24, 1)), new), tmp_path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.goto((tmp_path / "people/1-S001.html").as_uri())
        assert "Range of a repeat" in page.content()
        for paper in ("A4", "Letter"):
            assert page.pdf(format=paper).count(b"/Type /Page\n") == 1
