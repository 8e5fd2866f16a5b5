"""In a comparison of groups, the subjects who lie outside the range of the controls."""

import numpy as np
import pandas as pd

from bayes_erg.erg.design.questions import Study
from bayes_erg.erg.reference.covariates import Covariate, design_of, doubts_of, fewest_people
from bayes_erg.erg.reference.people import Sessions, responses_in
from bayes_erg.erg.reference.verdicts import Scored, verdicts
from bayes_erg.models.reference.calibration import Calibration


def outside_controls(study: Study, level: float) -> pd.DataFrame | None:
    """The verdict of `assess` for each other subject, if the first group is large enough.

    A fault that only some patients have moves their mean little, and shows here.
    """
    design = study.design
    if design.paired or design.terms.products or len(design.groups) < 2:
        return None
    traces = design.waveforms.traces
    sessions = Sessions.of(traces, design.visits, traces[list(design.adjusted)])
    rows, parts = sessions.rows, []
    is_control = (rows["group"] == design.groups[0]).to_numpy()
    if is_control.sum() < 1 / level:
        return None
    stimuli = [(own.time_ms, own.by_eye()) for own in responses_in(study.blocks, sessions)]
    for visit in design.visits or [None]:
        here = np.ones(len(rows), bool) if visit is None else (rows["visit"] == visit).to_numpy()
        controls, others = rows[here & is_control], rows[here & ~is_control]
        if len(controls) < 1 / level or others.empty:
            continue
        terms = [Covariate.of(controls[name]) for name in design.adjusted]
        known, new, reasons = (
            design_of(terms, controls),
            design_of(terms, others),
            doubts_of(terms, others),
        )
        fewest, scored = fewest_people(known, level), []
        for time_ms, values in stimuli:
            healthy, curves = (values[own.index, :, : len(time_ms)] for own in (controls, others))
            if np.isfinite(healthy[..., 0]).any(axis=1).sum() >= fewest:
                calibration = Calibration.of(time_ms, healthy, known)
                scored.append(
                    Scored.of({1: calibration}, 1 * reasons.isna().to_numpy(), curves, new)
                )
        if scored:
            p_values = verdicts(scored, fewest)[0]
            outside = pd.Series(p_values <= level + 1e-12, others.index, "boolean")
            labels = others.filter(["subject", "group", "visit"])
            parts.append(
                labels.assign(
                    p_value=p_values, outside=outside.mask(np.isnan(p_values)), reason=reasons
                )
            )
    return pd.concat(parts, ignore_index=True) if parts else None
