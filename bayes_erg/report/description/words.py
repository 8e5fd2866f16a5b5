"""What the report of a description says and shows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from bayes_erg.core.waveforms import Labels, split_by
from bayes_erg.drawing.words import flash_name, measure_name
from bayes_erg.io.tabular.cells import key_of
from bayes_erg.report.description import figures as plots
from bayes_erg.report.render import Figures
from bayes_erg.results.result import Result

POINTS = "Large points are means, with their SDs, and small ones are single subjects."
SCALES = {
    "value": "",
    "percent_of_baseline": "as a share of each subject's baseline",
    "percent_of_fellow": "as a share of the fellow eye's",
}


def figures(result: Result) -> Figures:
    """The figures, by file name."""
    return {name: draw for test in _tests(result) for name, draw, _ in test["figures"]}


def context(result: Result) -> dict[str, Any]:
    """What the template needs beyond the result itself."""
    return {"tests": list(_tests(result, with_tables=True))}


def headline(result: Result) -> str:
    """The result in one sentence."""
    summary, count = result.summary, result.traces["subject"].nunique()
    visits = f" at {len(summary['visits'])} visits" * (len(summary["visits"]) > 1)
    return (
        f"{summary['traces']:,} traces of {count} subject{'s' * (count != 1)}{visits}, of which "
        f"{summary['without_response']:,} show no response."
    )


def _tests(result: Result, *, with_tables: bool = False) -> Iterator[dict[str, Any]]:
    parts = list(split_by(result.curves, ("test", "channel")))
    # The fullest series of whole ERGs comes first.
    parts.sort(
        key=lambda part: (
            part[0].get("channel") == "OP",
            -len(part[1].filter(["flash"]).drop_duplicates()),
        )
    )
    for number, (labels, _) in enumerate(parts, 1):
        title = ", ".join(name for name in labels.values() if name != "ERG") or "ERG"
        stem = f"{number}_{key_of(title)[:40]}"
        yield {
            "title": title[0].upper() + title[1:],
            "figures": [(f"{stem}_{name}", *rest) for name, *rest in _figures(result, labels)],
            "tables": list(_tables(result, labels)) if with_tables else [],
        }


def _figures(result: Result, labels: Labels) -> Iterator[tuple[str, Any, str]]:
    has_visits = len(result.summary["visits"]) > 1
    grey = " Grey traces are the baseline's." * has_visits
    yield (
        "traces",
        partial(plots.stacked_traces, labels=labels),
        f"Mean traces, all on one scale.{grey} The numbers are in curves.csv.",
    )
    means = plots.values_of(result, "means", labels)
    if not plots.measures_of(result, labels):
        return
    numbers = "The numbers are in means.csv and subjects.csv."
    if not has_visits or ("flash" in means and means["flash"].nunique() > 1):
        yield "measures", partial(plots.against_flash, labels=labels), f"{POINTS} {numbers}"
    for measure in plots.measures_of(result, labels, "_uv") if has_visits else ():
        rows = means[means["measure"] == measure]
        for scale, words in SCALES.items():
            if scale == "value" or (scale in rows and rows[scale].notna().any()):
                name = measure.removesuffix("_uv") + "_" + scale.replace("value", "by_visit")
                caption = f"{measure_name(measure).removesuffix(' (µV)')} {words}".strip()
                draw = partial(plots.against_day, labels=labels, measure=measure, scale=scale)
                yield name, draw, f"{caption}. {POINTS} {numbers}"


def _tables(result: Result, labels: Labels) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each measure, "mean ± SD (n)" with a row a flash and a column a group or visit."""
    for (measure,), rows in plots.values_of(result, "means", labels).groupby(
        ["measure"], sort=False
    ):
        digits = 1 if rows["mean"].abs().max() >= 10 else 2
        cells = [_cell(row.mean, row.sd, row.n, digits) for row in rows.itertuples()]
        across = "visit" if len(result.summary["visits"]) > 1 else "group"
        down = [
            n for n in ("group", "flash") if n != across and n in rows and rows[n].nunique() > 1
        ]
        table = rows.assign(cell=cells, row=0).pivot_table(
            "cell", down or "row", across, "first", sort=False
        )
        table = table.fillna("–").reset_index(drop=not down)
        if "flash" in down:
            table = table.assign(flash=table["flash"].map(flash_name))
        yield measure_name(measure), table.rename(columns={name: name.title() for name in down})


def _cell(mean: float, sd: float, n: int, digits: int) -> str:
    spread = f" ± {sd:.{digits}f}" * (n > 1)
    return f"{mean:.{digits}f}{spread} ({n})".replace("-", "−") if n else "–"
