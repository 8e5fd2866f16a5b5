"""The published model of one group's curves: multivariate t, with an LKJ prior over all times."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from bayes_erg.core.arrays import Array
from bayes_erg.core.errors import InputError
from bayes_erg.core.jobs import Job
from bayes_erg.models.matrices import Matrices, correlation_of, summarise_matrices
from bayes_erg.models.mean_field import MeanField, mean_field, spreads
from bayes_erg.models.priors import Priors
from bayes_erg.stan.chain import Warmup
from bayes_erg.stan.sampling import Diagnostics, Draws, Plan, sample

DF = 3.0
MOST_TIMES = {"published_collapsed": 300, "published_onion": 120}
MOST_TRACES = {"published_collapsed": 150, "published_onion": 5000}
BLOCK = 25  # draws whose matrices are held at once; one of each block is kept

type Roots = Callable[[Draws, np.random.Generator], Array]


@dataclass(frozen=True)
class PublishedFit:
    """Draws of the mean and the scales, shaped (chain, draw, time), and what else was kept."""

    mu: Array
    sigma: Array
    matrices: Matrices
    predicted: Array
    diagnostics: Diagnostics


def plan_for(n: int, p: int, priors: Priors, program: str | None = None) -> Plan:
    """Choose the program for n traces at p times, and how long to run it."""
    can_collapse = float(2 * priors.eta).is_integer() and 3 <= n <= min(_nu(p, priors), p + 1)
    # Tiny problems have tails that make the collapsed program diverge now and then.
    program = program or ("published_collapsed" if can_collapse and p > 12 else "published_onion")
    if p > MOST_TIMES[program] or n > MOST_TRACES[program]:
        raise InputError(
            f"{n} traces at {p} times are too many for the published model, which here takes "
            f"{MOST_TRACES[program]} traces and {MOST_TIMES[program]} times. Use fewer points, or "
            "the calibrated model."
        )
    if program == "published_onion":
        cost = 1e-4 + 1.5e-5 * p**2 * (1 + n / 500)
        warmup = Warmup(300, acceptance=0.9, adapt_metric=True, init_radius=0.5)
        return Plan(program, warmup, 500, 250, ("mu", "sigma"), 400, cost)
    cost = 1e-3 + 2e-8 * n**2 * p
    draws, ess_min = (500, 1000) if n <= 50 else (400, 400)  # each draw of a large group is dear
    # The posterior is nearly a unit normal, which 15 steps cross; more would only turn back. So
    # short a warm-up errs towards small steps, and then accepts more than it was asked to.
    warmup = Warmup(40, acceptance=0.6, depth=4)
    return Plan(program, warmup, draws, draws // 4, ("mu", "sigma"), ess_min, cost)


def check_proper(curves: Array) -> None:
    """Refuse curves that span too few directions: the posterior would collapse onto them."""
    n, p = curves.shape
    centred = curves - curves.mean(axis=0)
    rank = np.linalg.matrix_rank(centred / centred.std(axis=0), rtol=1e-9)
    if rank == min(n - 1, p):
        return
    copies = n - len(np.unique(curves, axis=0))
    cause = (
        f"{copies} of them repeat another trace: remove the copies"
        if copies
        else "they were smoothed with too few splines, or are tied by a baseline correction: "
        f"use fewer than {rank} points"
    )
    raise InputError(
        f"The {n} traces span only {rank} of {min(n - 1, p)} directions, which leaves the "
        f"published model's posterior improper or on the edge of it, because {cause}."
    )


def fit_published(
    curves: Array, priors: Priors, rng: np.random.Generator, job: Job, plan: Plan | None = None
) -> PublishedFit:
    """Fit curves, a row a trace."""
    n, p = curves.shape
    plan = plan or plan_for(n, p, priors)
    check_proper(curves)
    unit = data_scale(curves)
    scaled = np.round(curves / unit, 12)  # so that a change of units gives the same chains
    df = priors.df or DF
    guess = mean_field(scaled, _nu(p, priors), df)
    prepare = _collapsed if plan.program == "published_collapsed" else _onion
    data, roots = prepare(scaled, guess, priors)
    data |= {"n": n, "p": p, "df": df, "centre": guess.centre}
    data |= {"mean_scale": priors.mean_scale, "sd_scale": priors.sd_scale}

    def reduce(values: Draws, rng: np.random.Generator) -> Draws:
        blocks = []
        for start in range(0, len(values["mu"]), BLOCK):
            block = {name: value[start : start + BLOCK] for name, value in values.items()}
            root = (unit * roots(block, rng)).astype(np.float32)
            sigma = np.sqrt(np.einsum("dij,dij->dj", root, root))
            # Stacked, the block's roots give the sum of its matrices in one product.
            whole, standard = root.reshape(-1, p), (root / sigma[:, None]).reshape(-1, p)
            noise = rng.standard_normal(root.shape[1]) @ root[0] * np.sqrt(df / rng.chisquare(df))
            blocks.append(
                {
                    "sigma": sigma,
                    "correlation": (standard.T @ standard)[None] / len(root),
                    "scale": (whole.T @ whole)[None] / len(root),
                    "kept": root[:1].mT @ root[:1],
                    "predicted": unit * block["mu"][:1] + noise,
                }
            )
        joined = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        return joined | {"mu": unit * values["mu"]}

    draws, diagnostics = sample(plan, data, reduce, rng, job)
    correlation = correlation_of(draws["correlation"].mean(axis=(0, 1), dtype=float))
    matrices = replace(
        summarise_matrices(draws["kept"].reshape(-1, p, p), correlation),
        covariance=draws["scale"].mean(axis=(0, 1), dtype=float) * df / (df - 2),
    )
    predicted = draws["predicted"].reshape(-1, p)
    return PublishedFit(draws["mu"], draws["sigma"], matrices, predicted, diagnostics)


def approximate_published(curves: Array, priors: Priors) -> tuple[Array, Array, Array]:
    """Without Stan: the mean curve, its posterior standard deviation, and the correlations."""
    guess = mean_field(curves, _nu(curves.shape[1], priors), priors.df or DF, sweeps=12)
    sd = np.sqrt(np.diag(guess.scale_matrix) / guess.weight.sum())
    return guess.centre, sd, correlation_of(guess.scale_matrix)


def data_scale(curves: Array) -> float:
    """The unit of the priors' scales: the root mean square at the time where it is largest."""
    return float(np.sqrt((curves**2).mean(axis=0).max()))


def _nu(p: int, priors: Priors) -> float:
    return p - 1 + 2 * priors.eta


def _onion(curves: Array, guess: MeanField, priors: Priors) -> tuple[dict[str, Any], Roots]:
    """The onion program's data, and how its draws give matrices G with G'G the scale matrix."""
    factor = np.linalg.cholesky(guess.scale_matrix)
    data = {"Y": curves.T, "eta": priors.eta, "guess": factor}
    return data, lambda draws, _: (factor @ draws["X"]).mT


def _collapsed(curves: Array, guess: MeanField, priors: Priors) -> tuple[dict[str, Any], Roots]:
    """The same for the collapsed program."""
    n, p = curves.shape
    nu = round(_nu(p, priors))
    lead, corner = (n - 1) // 2, nu - n + 1
    direct, inverse = spreads(guess)
    constant = np.full(n, guess.weight.sum() ** -0.5)
    data = {
        "nu": nu,
        "T": np.column_stack([guess.left / np.sqrt(guess.weight)[:, None], constant]),
        "singular": guess.singular,
        "U": guess.right,
        "a_guess": guess.a,
        "lead": lead,
        "diagonal_guess": np.sqrt(np.r_[guess.k[:lead], guess.g[lead:], corner]),
        "diagonal_spread": np.r_[
            direct.diagonal()[:lead], inverse.diagonal()[lead:], (2 * corner) ** -0.5
        ],
        "lead_spread": _below_by_column(direct[:lead, :lead]),
        "cross_spread": inverse[lead:, :lead].ravel(order="F"),
        "trail_spread": _below_by_column(inverse[lead:, lead:]),
        # The means hang on these few, which are given longer strides than the step needs.
        "last_spread": np.full(n - 1, 1.25),
    }
    centred = guess.singular[:, None] * guess.right * guess.a

    def roots(draws: Draws, rng: np.random.Generator) -> Array:
        a = draws["a"][:, None, :]
        factor = draws["L"] * draws["level"][:, None, None]
        seen = solve_triangular(factor, centred, lower=True, check_finite=False)
        of_mean = a * ((draws["gls_mean"] - draws["mu"]) / draws["gls_sd"])[:, None, :]
        unseen = a * rng.standard_normal((len(a), nu - n, p), dtype=np.float32)
        return np.concatenate([seen, of_mean, unseen], axis=1)

    return data, roots


def _below_by_column(matrix: Array) -> Array:
    return matrix.T[np.triu_indices(len(matrix), 1)]
