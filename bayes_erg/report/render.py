"""The one way in which a result becomes a page, with its figures and tables beside it."""

import base64
import os
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from bayes_erg.core.errors import check_choice
from bayes_erg.core.forks import in_forks
from bayes_erg.core.waveforms import in_words
from bayes_erg.drawing.style import to_svg
from bayes_erg.drawing.words import measure_name
from bayes_erg.io.saving import staged
from bayes_erg.results.result import Result

type Figures = Mapping[str, Callable[[Result], Any]]

MOST_ROWS = 200
IN_USERS_UNITS = (
    "estimate",
    "se",
    "lower",
    "upper",
    "median",
    "difference",
    "mean",
    "change",
    "value",
    "before",
)
WORDS = {
    "uv": "(µV)",
    "ms": "(ms)",
    "rhat": "R-hat",
    "ess": "ESS",
    "sd": "SD",
    "percent": "%",
    "se": "SE",
    "bic": "BIC",
    "elpd": "ELPD",
    "loo": "LOO",
    "holm": "(Holm)",
    "deg": "(°)",
    "cpm": "(cpm)",
    "hz": "(Hz)",
    "years": "(years)",
}


def write_report(
    result: Result, folder: str | os.PathLike[str], *, cores: int | None = None
) -> Path:
    """Save a result together with its report, and with each figure as an SVG file.

    Parameters
    ----------
    result : Result
        What any analysis gave, or the same opened with `load`.
    folder : path
        Where to write. As with `Result.save`, it gets everything or nothing, and whatever would be
        overwritten is moved into a subfolder.
    cores : int, optional
        How many may draw at once. The default is all of them.

    Returns
    -------
    Path
        The path of `report.html`, which opens in a browser with no other file.

    Examples
    --------
    >>> import bayes_erg
    >>> visits = bayes_erg.simulate_perfusion(seed=1)
    >>> fit = bayes_erg.fit_experts(visits, "ktrans ~ visit", method="em", seed=1, progress=False)
    >>> bayes_erg.write_report(fit, "out/subgroups").as_posix()
    'out/subgroups/report.html'
    """
    content = _content(result)
    figures = content.figures(result)
    pages = content.pages(result) if hasattr(content, "pages") else {}
    files = {f"figures/{name}.svg": partial(_drawn, draw, result) for name, draw in figures.items()}
    with staged(Path(folder), result.inputs) as stage:
        writers = [partial(_write, stage / name, make) for name, make in (files | pages).items()]
        in_forks([partial(result.write_files, stage), *writers], cores)
        pictures = {name: (stage / f"figures/{name}.svg").read_bytes() for name in figures}
        html = template(result.analysis).render(
            result=result,
            summary=result.summary,
            provenance=result.provenance,
            pictures={name: base64.b64encode(svg).decode() for name, svg in pictures.items()},
            headline=content.headline(result),
            contents=[],
            **(content.context(result) if hasattr(content, "context") else {}),
        )
        (stage / "report.html").write_text(html, encoding="utf-8")
    return Path(folder) / "report.html"


def _drawn(draw: Callable[[Result], Any], result: Result) -> bytes:
    return to_svg(draw(result))


def _write(path: Path, make: Callable[[], bytes]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(make())


def figure(result: Result, name: str) -> Any:
    """Draw one of a report's figures.

    Parameters
    ----------
    result : Result
        What any analysis gave, or the same opened with `load`.
    name : str
        The name of the figure's file in a report, without ".svg". The error for an unknown name
        lists those that this result has.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure, which you may change and save.

    Examples
    --------
    >>> import bayes_erg
    >>> visits = bayes_erg.simulate_perfusion(seed=1)
    >>> fit = bayes_erg.fit_experts(visits, "ktrans ~ visit", method="em", seed=1, progress=False)
    >>> drawn = bayes_erg.figure(fit, "trajectories")
    >>> drawn.get_supxlabel(), drawn.get_supylabel()
    ('visit', 'ktrans')
    """
    figures = _content(result).figures(result)
    check_choice("The figure", name, figures)
    return figures[name](result)


def headline(result: Result) -> str:
    """Say what a result found, in a sentence or two.

    Parameters
    ----------
    result : Result
        What any analysis gave, or the same opened with `load`.

    Returns
    -------
    str
        The words with which its report opens.

    Examples
    --------
    >>> import bayes_erg
    >>> visits = bayes_erg.simulate_perfusion(seed=1)
    >>> fit = bayes_erg.fit_experts(visits, "ktrans ~ visit", method="em", seed=1, progress=False)
    >>> bayes_erg.headline(fit)
    'Of 1 to 3 classes, BIC chooses 2 classes, of 10 and 29 subjects.'
    """
    return _content(result).headline(result)


def p_text(p_value: float) -> str:
    """A p-value as it reads in a sentence."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _content(result: Result) -> ModuleType:
    """Each analysis has a folder of its name, whose `words` has `figures` and `headline`."""
    return import_module(f"{__package__}.{result.analysis}.words")


def template(name: str, file: str = "page.html") -> Template:
    """A page's template, in which all text is escaped."""
    environment = Environment(
        loader=PackageLoader("bayes_erg.report", "."),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"in_words": in_words, "heading": _heading, "cell": _cell}
    environment.filters |= {"percent": "{:.0%}".format, "p": p_text}
    environment.globals["MOST_ROWS"] = MOST_ROWS
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(f"{name}/{file}")


def _heading(column: str) -> str:
    text = " ".join(WORDS.get(word, word) for word in column.split("_"))
    return text[:1].upper() + text[1:]


def _cell(value: Any, column: str = "") -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return measure_name(str(value)) if column in ("measure", "quantity") else str(value)
    if column == "flash":
        return f"{value:g}".replace("-", "−")
    if column.startswith("p_value") and value < 0.001:
        return "< 0.001"
    if column.startswith(("rhat", "p_value", "probability", "power", "error_rate", "instability")):
        return f"{value:.3f}"
    if column == "centile":
        return "< 0.1" if value < 0.1 else "> 99.9" if value > 99.9 else f"{value:.1f}"
    if column.startswith("ess"):
        return f"{value:.0f}"
    digits = 1 if column.endswith(("_ms", "_deg", "percent", "seconds", "years")) else 2
    if column in IN_USERS_UNITS and abs(value) < 100:
        return f"{value:#.3g}".replace("-", "−")
    return f"{value:.{digits}f}".replace("-", "−")
