"""The default procedure: findings by resampling, and one posterior for all the curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_erg.core.errors import InputError
from bayes_erg.core.jobs import Job
from bayes_erg.erg.design.cells import make_cells
from bayes_erg.erg.design.questions import Study, contrasts_of
from bayes_erg.erg.procedures.aspects import findings_table
from bayes_erg.erg.procedures.estimates import ContrastEstimate, Estimates
from bayes_erg.erg.procedures.findings import Flips, Verdicts, differences, verdicts
from bayes_erg.erg.procedures.posterior import with_posterior
from bayes_erg.erg.sentences import in_sentences
from bayes_erg.erg.settings import Settings
from bayes_erg.models.robust import find_mode, plain_fit
from bayes_erg.stan.build import is_built
from bayes_erg.stan.toolchain import say

DEFAULTS: dict[str, Any] = {"origin": "baseline", "screen": True}
OTHER_TAILS = {"heavier tails": 3.0, "normal errors, so no down-weighting": 1000.0}


def check(settings: Settings) -> None:
    """Refuse options that this procedure cannot follow."""
    if settings.threshold_uv is not None and not settings.posterior:
        raise InputError(
            "The probability of exceeding a threshold needs the posterior. Drop one option."
        )


def estimate(study: Study, settings: Settings, rng: np.random.Generator, job: Job) -> Estimates:
    """Decide every contrast, and then sample the posterior if it is wanted."""
    for_flips, for_posterior = rng.spawn(2)
    asked, level, df = study.questions, settings.level, settings.priors.df
    flips = Flips.of(study.design.waveforms.traces["subject"].unique(), level, for_flips)
    p_values = verdicts(asked.contrasts, flips)
    contrasts = differences(asked.contrasts, p_values, flips, level, df)
    fits = [
        find_mode(p.problem, df).fit if p.modelled else plain_fit(p.problem) for p in asked.panels
    ]
    tables = {"findings": findings_table(asked.contrasts, p_values, flips, level)}
    found = Estimates(contrasts, fits, tables)
    if not (settings.posterior and asked.modelled):
        return found
    if contrasts and not is_built("calibrated"):
        say("These findings are final. Only the posterior has to wait for Stan.")
        for finding in in_sentences(tables["findings"]):
            say("\n    ".join([f"  {finding.sentence}", *finding.details * finding.found]))
    if settings.sensitivity and contrasts:
        tables["sensitivity"] = _sensitivity(study, settings, flips, p_values, contrasts, job)
    return with_posterior(found, study, settings.priors, for_posterior, job)


def _sensitivity(
    study: Study,
    settings: Settings,
    flips: Flips,
    p_values: Verdicts,
    reported: Sequence[ContrastEstimate],
    job: Job,
) -> pd.DataFrame:
    """The findings under other choices, with the same flips so that chance does not part them."""
    asked, level = study.questions.contrasts, settings.level
    tasks: dict[str, Any] = {name: (asked, p_values, df) for name, df in OTHER_TAILS.items()}
    if any(block.traces["artefact"].any() for block in study.blocks):
        every = contrasts_of(
            study.design, make_cells(study.design, study.blocks, settings, keep_artefacts=True)
        )
        tasks["dropped traces put back"] = (every, verdicts(every, flips), settings.priors.df)
    refits = job.map(lambda t: (t[1], differences(t[0], t[1], flips, level, t[2])), tasks.values())
    variants = {"as reported": (p_values, reported), **dict(zip(tasks, refits, strict=True))}
    before = {str(contrast.labels): contrast.mean for contrast in reported}
    return pd.DataFrame(
        {
            "variant": name,
            "contrasts_with_regions": sum(bool(c.flagged.any()) for c in contrasts),
            "verdicts_changed": sum(
                (other.get(key, 1) <= level) != (p <= level) for key, p in p_values.items()
            ),
            "flagged_percent": 100 * np.concatenate([c.flagged for c in contrasts]).mean(),
            "largest_shift_uv": max(
                np.abs(c.mean - before.get(str(c.labels), c.mean)).max() for c in contrasts
            ),
        }
        for name, (other, contrasts) in variants.items()
    )
