import shutil

import pytest
from playwright.sync_api import sync_playwright

from bayes_erg import write_report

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
        assert page.evaluate(CLIPPED) == []
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_PIXELS, "height": 1000})
        assert page.evaluate(CLIPPED) == []
        assert page.pdf(format="A4").count(b"/Type /Page\n") >= 4
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
