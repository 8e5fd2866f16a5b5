"""Every public function explains itself, with an example that runs."""

import doctest
import inspect
from pathlib import Path

import pytest

import bayes_erg
from bayes_erg import oscillations, particles

PUBLIC = {
    name: member
    for module in (bayes_erg, oscillations, particles)
    for name in module.__all__
    if inspect.isfunction(member := inspect.unwrap(getattr(module, name)))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_function_is_documented_and_its_example_runs(name, tmp_path, monkeypatch):
    function = PUBLIC[name]
    text, parameters = inspect.getdoc(function), inspect.signature(function).parameters.values()
    assert not [p for p in parameters if p.kind is p.VAR_KEYWORD]
    described, returns, _ = text.partition("Returns\n-------")
    assert returns
    assert not [p.name for p in parameters if p.name not in described]
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(Path(__file__).parents[1] / "data")
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert outcome.attempted
    assert not outcome.failed
