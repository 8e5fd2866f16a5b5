"""The manual's examples and the notebooks run, and the reference leaves nothing out."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import bayes_erg
from bayes_erg import oscillations, particles
from bayes_erg.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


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


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_has_every_public_name():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert {*bayes_erg.__all__, *oscillations.__all__, *particles.__all__} <= named


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run_and_draw(path, monkeypatch, request):
    monkeypatch.setenv("NOTEBOOKS_SMALL", "1")
    if "PERG_IOBA" in path.read_text():
        monkeypatch.setenv("PERG_IOBA", str(request.getfixturevalue("shared") / "perg_ioba/csv"))
    notebook = NotebookClient(nbformat.read(path, 4), timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 2
