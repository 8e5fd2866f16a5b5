"""Write api.md from the docstrings. `make docs` runs this."""

import inspect
import re
from pathlib import Path

from docstring_parser import DocstringStyle, parse

import bayes_erg
from bayes_erg import oscillations, particles

PAGE = Path(__file__).with_name("api.md")
OPENING = """# Python reference

`make docs` builds this page from the docstrings. `help()` on a function gives the same, with an
example. Names carry their units, as in `rate_hz` and `window_ms`.
[Tables and draws](tables.md) has each result's columns.
"""


def in_a_line(text):
    return " ".join((text or "").replace("``", "`").split())


def call(name, function):
    """The signature without its types, which the parameters give in words."""
    parameters = inspect.signature(function).parameters.values()
    plain = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return name + re.sub(r"=\{.*\}(?=, \*)|=<.*?>", "=...", str(plain))


def entry(name, member):
    text = parse(inspect.getdoc(member), DocstringStyle.NUMPYDOC)
    parts = [f"### {name}"]
    if not inspect.isclass(member):
        parts.append(f"`{call(name, member)}`")
    parts += map(in_a_line, text.description.strip().split("\n\n"))
    items = [
        f"- `{p.arg_name}` ({p.type_name}): {in_a_line(p.description)}".replace(" (None)", "")
        for p in text.params
    ]
    items += [f"- Gives {r.type_name}: {in_a_line(r.description)}" for r in text.many_returns]
    if inspect.isclass(member):
        items += [
            f"- `{own}`: {in_a_line(inspect.getdoc(method).split('\n\n')[0])}"
            for own, method in vars(member).items()
            if inspect.isfunction(method) and own[0] != "_" and method.__doc__
        ]
    return "\n\n".join(filter(None, [*parts, "\n".join(items)]))


def page():
    parts = [OPENING.strip()]
    for module in (bayes_erg, oscillations, particles):
        members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        members = {name: m for name, m in members.items() if not inspect.ismodule(m)}
        parts += [f"## {module.__name__}", ", ".join(f"[{n}](#{n.lower()})" for n in members)]
        parts += [entry(name, member) for name, member in members.items()]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
