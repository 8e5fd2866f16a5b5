"""Each group's mean wavelet scalogram."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayes_erg.core.waveforms import Waveforms
from bayes_erg.erg.design.questions import make_study
from bayes_erg.erg.settings import Settings
from bayes_erg.io.erg.sources import as_waveforms
from bayes_erg.io.tabular.tables import Source
from bayes_erg.oscillations.wavelets import cwt
from bayes_erg.results.kinds import Scalograms
from bayes_erg.results.provenance import provenance
from bayes_erg.results.summaries import stacked

BAND_HZ = (20, 300)


def group_scalograms(
    waveforms: Waveforms | Source,
    groups: Sequence[str] | None = None,
    *,
    only: Mapping[str, Sequence[object]] | None = None,
    band_hz: Sequence[float] | None = None,
) -> Scalograms:
    """The wavelet amplitude of each subject's mean curve: its mean and standard error by group.

    This describes, and tests nothing.

    Parameters
    ----------
    waveforms, groups, only
        As for `compare`.
    band_hz : (float, float), optional
        By default 20 to 300 Hz, or as much of that as the recordings hold.

    Returns
    -------
    Scalograms
        With the table `scalograms`, which has a row for each group, time and frequency.

    Examples
    --------
    >>> import bayes_erg
    >>> study = bayes_erg.simulate_study({"Control": bayes_erg.Cohort(4)}, seed=1)
    >>> table = bayes_erg.group_scalograms(study, band_hz=(80, 200)).scalograms
    >>> bool(10 < table.loc[table["amplitude_uv"].idxmax(), "time_ms"] < 40)
    True
    """
    waveforms, settings = (
        as_waveforms(waveforms),
        Settings(groups=groups, only=only or {}, eyes=["both"]),
    )
    study, parts = make_study(waveforms, settings), []
    design = study.design
    for panel in study.questions.panels:
        rate_hz = float(1e3 / np.diff(panel.time_ms).mean())
        band = band_hz or (BAND_HZ[0], min(BAND_HZ[1], 0.4 * rate_hz))
        for group, rows in zip(panel.groups, panel.problem.groups, strict=True):
            # With its ends brought to zero, a curve has no step there to be taken for a burst.
            planes = [
                cwt(
                    curve - np.linspace(curve[0], curve[-1], len(curve)),
                    rate_hz,
                    band_hz=band,
                    voices=8,
                )
                for curve in panel.problem.curves[rows]
            ]
            sizes = (
                np.abs([plane.values for plane in planes]).reshape(len(planes), -1).astype(float)
            )
            cells = pd.MultiIndex.from_product(
                [panel.time_ms, planes[0].frequency_hz], names=["time_ms", "frequency_hz"]
            ).to_frame(index=False)
            error = pd.DataFrame(sizes).sem().to_numpy()
            parts.append(
                (
                    {"group": group, **panel.labels},
                    cells.assign(amplitude_uv=sizes.mean(axis=0), se_uv=error),
                )
            )
    summary = {
        "groups": list(design.groups),
        "warnings": [],
        "notes": list(design.waveforms.notes),
    }
    return Scalograms(
        "scalograms",
        {"scalograms": stacked(parts)},
        xr.DataTree(),
        summary,
        provenance(settings, waveforms.fingerprint()),
        waveforms.inputs,
    )
