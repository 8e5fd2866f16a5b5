import re
from xml.etree import ElementTree

from bayes_erg import compare, load, write_report


def text_of(path):
    return " ".join(re.sub(r'src="data:[^"]*"', "", path.read_text()).split())


def test_the_report_is_self_contained_and_puts_findings_first(calibrated, tmp_path):
    page = text_of(write_report(calibrated, tmp_path))
    assert re.findall("<h2>(.*?)</h2>", page) == [
        "Differences",
        "Size, delay and shape",
        "Regions",
        "Clinical measures",
        "Waves of the mean curves",
        "Covariance",
        "Subjects",
        "Diagnostics",
        "Methods",
    ]
    assert page.index("Patient - Control: the curves differ") < page.index("Figure 1")
    assert page.index("Figure 1") < page.index("<h2>")
    assert "Control (n = 16) and Patient (n = 12)" in page
    assert not re.search(r"https?:|src=|<script", page)
    assert {"mean_curves", "correlation_rows", "eigenvalues"} <= {
        path.stem for path in tmp_path.glob("figures/*.svg")
    }


def test_a_saved_published_result_is_reported_without_claims(published, tmp_path):
    published.save(tmp_path / "saved")
    page = text_of(write_report(load(tmp_path / "saved"), tmp_path / "report"))
    assert "not evidence of a difference" in page
    assert re.search(r"still parted in \d+ of 78 trials", page)
    assert "Findings" not in page


def test_a_users_text_stays_text(study, tmp_path):
    name = r"_<script>$\frac{$ {{7*7}}"
    table = study.to_frame().query("eye == 'left'").replace({"Patient": name})
    result = compare(table.assign(date_of_birth="2015-03-04"), seed=1, points=30, progress=False)
    page = text_of(write_report(result, tmp_path))
    assert "<script>" not in page
    assert "{{7*7}}" in page
    assert name in "".join(
        ElementTree.parse(tmp_path / "figures/mean_curves.svg").getroot().itertext()
    )
    assert not any(b"2015-03-04" in path.read_bytes() for path in tmp_path.glob("*.*"))
