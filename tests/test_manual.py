"""The manual's examples and the notebooks run, and the reference leaves nothing out."""

import json
import re
import runpy
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from bayes_erg.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXPLAINED = {
    name
    for page in ("tables", "erg-measures", "gastric-state")
    for name in re.findall(r"`(\w[\w ]*)`(?!\w)", (ROOT / f"docs/{page}.md").read_text())
}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(ROOT / "data")
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^bayes-erg (.*)", code.replace("\\\n", ""), re.MULTILINE):
            assert main(shlex.split(command)) == 0
    for summary in Path("out").rglob("summary.json"):
        tables = json.loads(summary.read_text())["tables"]
        columns = {name for table, own in tables.items() if table != "data" for name in own}
        columns = {re.sub(r"(op|probability_)\d", r"\g<1>1", name) for name in columns}
        assert sorted({*tables, *columns} - EXPLAINED) == []


def test_links_lead_somewhere():
    for page in PAGES:
        for file, part in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), f"{page.name} links to {file}"
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.M) if part else [""]
            assert part in [heading.replace(" ", "-") for heading in headings], page.name


def test_the_reference_is_that_of_the_docstrings():
    built = runpy.run_path(ROOT / "docs/make_api.py")["page"]()
    assert (ROOT / "docs/api.md").read_text() == built, "run `make docs`"


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run_and_draw(path, monkeypatch, request):
    monkeypatch.setenv("NOTEBOOKS_SMALL", "1")
    if "PERG_IOBA" in path.read_text():
        monkeypatch.setenv("PERG_IOBA", str(request.getfixturevalue("shared") / "perg_ioba/csv"))
    notebook = NotebookClient(nbformat.read(path, 4), timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 2
