"""Hierarchical curves of amplitude against flash strength."""

import numpy as np
from scipy.special import expit

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import Diagnostics, Draws, Plan, sample

PROGRAM = "flash_series"
FEWEST_FLASHES = {"naka-rushton": 4, "photopic-hill": 5}


def plan_for(amplitude_uv: Array) -> Plan:
    """How long to run the program."""
    monitor = ("shape_mean", "log_size_mean", "height")
    # Until the metric is first estimated, trajectories are at their longest.
    warmup = Warmup(200, acceptance=0.9, adapt_metric=True, init_radius=0.5, windows=(20, 10))
    return Plan(PROGRAM, warmup, 400, 200, monitor, 400, 1e-5 * amplitude_uv.size)


def fit_series(
    curve: str,
    flash: Array,
    amplitude_uv: Array,
    group: np.ndarray,
    rng: np.random.Generator,
    job: Job,
) -> tuple[Draws, Draws, Diagnostics]:
    """Draws, shaped (chain, draw, group, ...), of each group's parameters and its `curve_uv`;
    and likewise of each subject's parameters.

    `flash` is in log cd·s/m². `amplitude_uv` has a row a subject and a column a flash, with NaN
    where there is none. `group` numbers each subject's group from 0.
    """
    seen = np.flatnonzero(np.isfinite(amplitude_uv))
    unit = float(np.abs(amplitude_uv.flat[seen]).mean())
    middle, span = (flash.min() + flash.max()) / 2, np.ptp(flash)
    if curve == "naka-rushton":
        location, scale = [middle, 0], [span / 2, 0.5]
    else:
        location, scale = [middle, 0, middle, np.log(0.45)], [span / 4, 1, span / 4, 0.4]
    data = {
        "groups": group.max() + 1,
        "subjects": len(group),
        "flashes": len(flash),
        "observations": len(seen),
        "group": group + 1,
        "flash": flash - middle,  # the sampler starts near zero
        "cell": seen + 1,
        "amplitude": np.round(amplitude_uv.flat[seen] / unit, 9),
        "terms": len(location),
        "shape_location": np.array(location) - middle * (np.arange(len(location)) % 2 == 0),
        "shape_scale": scale,
    }
    plan = plan_for(amplitude_uv)
    kept = (*plan.monitor, "fine_curve", "own_shape", "own_height")
    draws, diagnostics = sample(
        plan, data, lambda values, _: {n: values[n] for n in kept}, rng, job
    )

    def named(height: Array, shapes: Array) -> Draws:
        height, shape = unit * height, np.moveaxis(shapes, 2, 0)
        found = {"semi_saturation_log": shape[0] + middle}
        if curve == "naka-rushton":
            return found | {"vmax_uv": height, "exponent": np.exp(shape[1])}
        found |= {"vmax_uv": height * expit(-shape[1]), "bell_uv": height * expit(shape[1])}
        return found | {"bell_centre_log": shape[2] + middle, "bell_width_log": np.exp(shape[3])}

    typical = named(draws["height"], draws["shape_mean"]) | {"curve_uv": unit * draws["fine_curve"]}
    return typical, named(draws["own_height"], draws["own_shape"]), diagnostics
