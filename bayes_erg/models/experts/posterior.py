"""Draws of a mixture's parameters: from Stan, or from the normal approximation at the maximum."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_erg.core.arrays import Array
from bayes_erg.core.jobs import Job
from bayes_erg.models.experts.em import Maximum, Mixture, distinct
from bayes_erg.models.experts.layout import Layout
from bayes_erg.models.experts.likelihood import Gaussian
from bayes_erg.models.mixture import relabelling
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import CHAINS, Diagnostics, Draws, Plan, sample, scattered

BETA_PRIOR_SD, GATE_PRIOR_SD = 2.0, 1.0
RIVAL_GAP = 3.0  # a maximum this close to the best, in log-likelihood, gets a chain of its own
APPROXIMATE_DRAWS = 4000


def plan_for(mixture: Mixture, monitor: str = "theta") -> Plan:
    """How long to run the program."""
    program = "experts" if isinstance(mixture.experts, Gaussian) else "logistic_experts"
    layout, subjects = mixture.layout, len(mixture.experts.visits)
    cost = 1e-4 + 1e-6 * subjects * layout.classes * (1 + layout.random) ** 1.5
    warmup = Warmup(100, acceptance=0.9 if subjects < 1000 else 0.8)
    return Plan(program, warmup, 400 if subjects < 1000 else 200, 400, (monitor,), 400, cost)


def sample_posterior(
    mixture: Mixture, maxima: Sequence[Maximum], plan: Plan, rng: np.random.Generator, job: Job
) -> tuple[Draws, Diagnostics]:
    """Draws of `theta`, with classes in the order of the first maximum, and of `log_likelihood`."""
    layout, best = mixture.layout, maxima[0]
    precision = np.zeros(layout.size)
    precision[layout.beta], precision[layout.gate] = BETA_PRIOR_SD**-2, GATE_PRIOR_SD**-2
    centre = _to_stan(layout, best.theta)
    stretch = np.ones(layout.size)
    stretch[layout.diagonal] = np.exp(centre[layout.diagonal])
    information = mixture.information(_from_stan(layout, centre)) * np.outer(stretch, stretch)
    curvature, axes = np.linalg.eigh(information)
    curvature = (axes * np.abs(curvature)) @ axes.T + np.diag(np.where(precision, precision, 1))
    spread = np.linalg.cholesky(np.linalg.inv(curvature))

    rivals = [
        m for m in maxima if not m.flaw and m.log_likelihood > best.log_likelihood - RIVAL_GAP
    ]
    origins = _relabelled_like(
        layout, np.array([m.theta for m in distinct(rivals)[:CHAINS]]), best.theta
    )
    raw = [np.linalg.solve(spread, _to_stan(layout, theta) - centre) for theta in origins]

    def reduce(values: Draws, _: np.random.Generator) -> Draws:
        theta = _relabelled_like(layout, _from_stan(layout, values["theta"]), best.theta)
        return {"theta": theta, "log_likelihood": values["log_likelihood"]}

    data = stan_data(mixture) | {"centre": centre, "spread": spread, "prior_precision": precision}
    return sample(plan, data, reduce, rng, job, scattered(raw, rng))


def approximate_draws(mixture: Mixture, theta: Array, rng: np.random.Generator) -> Array:
    """Normal draws, shaped (1, draw, size), whose mean and covariance are exactly the fit's."""
    curvature, axes = np.linalg.eigh(mixture.information(theta))
    noise = rng.standard_normal((APPROXIMATE_DRAWS, len(theta)))
    noise = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(len(noise))
    return (theta + (noise / np.sqrt(np.maximum(curvature, 1e-3))) @ axes.T)[None]


def stan_data(mixture: Mixture) -> dict[str, Any]:
    """The data and the layout as either program reads them."""
    experts, layout, rows = mixture.experts, mixture.layout, mixture.experts.rows
    p, q = layout.beta.shape[1], layout.random
    data = {"subjects": len(rows.gate), "classes": layout.classes, "free": layout.size, "p": p}
    data |= {"g": rows.gate.shape[1]}
    arrays: dict[str, Any] = {"w": rows.gate, "beta": layout.beta + 1, "gate": layout.gate + 1}
    if not isinstance(experts, Gaussian):
        order = np.argsort(rows.subject, kind="stable")
        signed = (rows.fixed * (2 * rows.y - 1)[:, None])[order]
        return (
            data
            | arrays
            | {"n": len(order), "signed_x": signed, "last_row": experts.visits.cumsum()}
        )
    entry, (row, column) = np.tril_indices(p + 1), layout.lower
    below_by_column = [i for i in np.lexsort((row, column)) if row[i] > column[i]]
    return (
        data
        | arrays
        | {
            "q": q,
            "patterns": len(experts.pattern_zz),
            "visits": experts.visits,
            "ww": experts.ww[entry].T * np.where(np.equal(*entry), 1, 2),
            "ww_entry": np.array(entry) + 1,
            "zw": experts.zw.mT,
            "zz": experts.pattern_zz.reshape(len(experts.pattern_zz), q * q),
            "pattern": experts.pattern + 1,
            "log_sigma": layout.sigma[:, 0] + 1,
            "log_diagonal": layout.factor[:, row == column] + 1,
            "below": layout.factor[:, below_by_column] + 1,
        }
    )


def _to_stan(layout: Layout, theta: Array) -> Array:
    """Stan samples the log of each factor's diagonal, so that must be positive, and not tiny."""
    factor = layout.unpack(theta).factor
    factor = np.linalg.cholesky(factor @ factor.mT + 0.05**2 * np.eye(layout.random))
    moved = theta.copy()
    moved[layout.factor] = factor[:, *layout.lower]
    moved[layout.diagonal] = np.log(moved[layout.diagonal])
    return moved


def _from_stan(layout: Layout, theta: Array) -> Array:
    moved = theta.copy()
    moved[..., layout.diagonal] = np.exp(theta[..., layout.diagonal])
    return moved


def _relabelled_like(layout: Layout, theta: Array, reference: Array) -> Array:
    """Relabel by mean trajectory and residual scale. The design's columns are orthonormal."""
    features = np.hstack([layout.beta, layout.sigma])
    return layout.reordered(theta, relabelling(theta[:, features], reference[features]))
