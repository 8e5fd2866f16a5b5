"""Sample until the chains have converged, or refuse."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from stanio.json import dump_stan_json

from bayes_erg.core.arrays import Array
from bayes_erg.core.convergence import Convergence, convergence
from bayes_erg.core.errors import ConvergenceError
from bayes_erg.core.jobs import Job
from bayes_erg.stan.build import executable
from bayes_erg.stan.chain import State, Warmup, run_chain

CHAINS = 4
EXTENSIONS = 12
RETRY_ACCEPTANCE = (0.95, 0.99)

type Draws = dict[str, Array]
type Reducer = Callable[[Draws, np.random.Generator], Draws]


@dataclass(frozen=True)
class Plan:
    """How to sample one program.

    Attributes:
        program: Its name in `stan_models`.
        warmup: How each chain starts.
        draws: Draws a chain at first.
        more: Draws a chain added each time that the fit has not yet converged.
        monitor: The reduced variables that must converge.
        ess_min: The least bulk effective sample size that counts as converged.
        cost: Expected seconds an iteration, which weights the progress bar.
    """

    program: str
    warmup: Warmup
    draws: int
    more: int
    monitor: tuple[str, ...]
    ess_min: float
    cost: float

    @property
    def work(self) -> float:
        return CHAINS * (self.warmup.iterations + self.draws) * self.cost


@dataclass(frozen=True)
class Diagnostics:
    """The worst case over the monitored variables, and what the fit took."""

    program: str
    rhat_max: float
    ess_bulk_min: float
    ess_tail_min: float
    divergences: int
    draws: int
    retries: int
    seconds: float


def compile_all(plans: Sequence[Plan], job: Job) -> None:
    """Compile the plans' programs side by side."""
    job.map(lambda program: executable(program, job), dict.fromkeys(plan.program for plan in plans))


@contextmanager
def sampling(plans: Sequence[Plan], job: Job) -> Iterator[None]:
    """Compile the plans' programs, and then show one bar for all their work."""
    compile_all(plans, job)
    with job.stage("Sampling", sum(plan.work for plan in plans)) if plans else nullcontext():
        yield


def scattered(origins: Sequence[Array], rng: np.random.Generator) -> list[Draws]:
    """A start for each chain, near these values of `raw`: parameters of about unit scale."""
    turns = (origins[chain % len(origins)] for chain in range(CHAINS))
    return [{"raw": rng.uniform(origin - 1, origin + 1)} for origin in turns]


def thinned(draws: Array, most: int) -> Array:
    """At most so many draws of each chain, evenly spaced."""
    count = draws.shape[1]
    return draws if count <= most else draws[:, np.linspace(0, count - 1, most).round().astype(int)]


def thinned_alike(variables: Sequence[Array]) -> list[Array]:
    """Thin draws from different fits evenly to the length of the shortest."""
    count = min(v.shape[1] for v in variables)
    return [thinned(v, count) for v in variables]


def sample(
    plan: Plan,
    data: Mapping[str, Any],
    reduce: Reducer,
    rng: np.random.Generator,
    job: Job,
    inits: Sequence[Draws | None] = (None,) * CHAINS,
) -> tuple[Draws, Diagnostics]:
    """Converged draws, shaped (chain, draw, ...), of what `reduce` makes of Stan's variables.

    `reduce` sees each run of each chain as it ends, so large variables are never all in memory.
    A fit with divergences, or that more draws do not cure, starts again with smaller steps.
    """
    text = dump_stan_json(data)
    longer = max(300, plan.warmup.iterations)
    careful = replace(plan.warmup, iterations=longer, adapt_metric=True, depth=Warmup.depth)
    warmups = [plan.warmup, *(replace(careful, acceptance=a) for a in RETRY_ACCEPTANCE)]
    began = time.perf_counter()
    for retries, warmup in enumerate(warmups):
        attempt = replace(plan, warmup=warmup, cost=plan.cost * 2**retries)
        if retries:
            job.extend(attempt.work)
        starts = [replace(warmup, position=position) for position in inits]
        draws, reached = _attempt(attempt, starts, text, reduce, rng, job)
        diverging = draws.pop("diverging")
        if reached.holds(plan.ess_min) and not diverging.any():
            seconds = time.perf_counter() - began
            return draws, Diagnostics(plan.program, *reached, 0, diverging.size, retries, seconds)
    raise ConvergenceError(
        f"The fit did not converge in {len(warmups)} attempts ({reached}, "
        f"{int(diverging.sum())} divergences), so no result is given."
    )


def _attempt(
    plan: Plan,
    starts: Sequence[Warmup | State],
    data: str,
    reduce: Reducer,
    rng: np.random.Generator,
    job: Job,
) -> tuple[Draws, Convergence]:
    """Sample on until the chains converge, diverge, or prove hopeless."""

    def run(task: tuple[Warmup | State, np.random.Generator]) -> tuple[Draws, State]:
        start, own_rng = task
        count = plan.draws if isinstance(start, Warmup) else plan.more
        program = executable(plan.program, job)  # a worker on another machine builds its own
        with job.slots:
            seed = int(own_rng.integers(2**31))
            values, state = run_chain(program, data, start, count, seed, job, plan.cost)
            reduced = reduce(values, own_rng) | {"diverging": values["divergent__"]}
            # Views would keep the chain's whole table alive.
            return {name: np.array(value) for name, value in reduced.items()}, state

    draws: Draws = {}
    for extension in range(EXTENSIONS + 1):
        if extension:
            job.extend(CHAINS * plan.more * plan.cost)
        runs = job.map(run, zip(starts, rng.spawn(CHAINS), strict=True))
        starts = [state for _, state in runs]
        for name in runs[0][0]:
            new = np.stack([values[name] for values, _ in runs])
            draws[name] = np.concatenate([draws[name], new], axis=1) if extension else new
        reached = convergence(draws[name] for name in plan.monitor)
        if reached.holds(plan.ess_min) or draws["diverging"].any() or not reached.rhat_max < 1.5:
            break
    return draws, reached
