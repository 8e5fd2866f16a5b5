"""Independent work spread over the cores, with a progress bar and a clean stop.

All of it goes through joblib, so `joblib.parallel_config(backend="dask")` sends it to a cluster.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from bayes_erg.core.errors import InputError


class Stopped(Exception):
    """Raised in a worker whose job has ended, by an interrupt or by another worker's error."""


class _Bar(tqdm):
    monitor_interval = 0  # its thread would outlive the job, and rule out a fork


class Job:
    """Owns what a long computation starts, and ends all of it when the `with` block ends.

    Progress is counted in expected seconds of work, so that the time left stays honest when the
    pieces differ in size.
    """

    def __init__(self, *, cores: int | None = None, progress: bool = False) -> None:
        if cores is not None and cores < 1:
            raise InputError(f"cores must be 1 or more, not {cores}.")
        self.cores = cores or cpu_count()
        self.slots = threading.Semaphore(self.cores)
        self._progress = progress
        self._bar: _Bar | None = None
        self._lock = threading.Condition()
        self._running = 0
        self._processes: set[subprocess.Popen[str]] = set()
        self._stopped = False
        self._cleanup = ExitStack()

    def __enter__(self) -> "Job":
        # The matrices are small and the cores are taken: BLAS threads would only contend.
        self._cleanup.enter_context(threadpool_limits(1))
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stopped = True
            for process in self._processes:
                _kill(process)
            self._lock.wait_for(lambda: not self._running)
        self._cleanup.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process a job is a new one, which does its share of the work in turn."""
        return partial(Job, cores=1), ()

    def map[T, R](
        self, function: Callable[[T], R], items: Iterable[T], *, work: float = 0, gil: bool = False
    ) -> list[R]:
        """Apply a function to each item, counting `work` as each is done.

        Threads suffice for work that is in Stan or in NumPy's loops. If it holds Python's lock,
        and is long enough to repay starting processes, say so with `gil`.
        """
        prefer = "processes" if gil else "threads"
        run = Parallel(n_jobs=self.cores, prefer=prefer, batch_size=1, return_as="generator")
        results = []
        # Dask would keep a large argument on one worker, and lose it with that worker. Bound into
        # the task, it is sent again.
        tasks = (delayed(partial(self._run, function, item))() for item in items)
        with closing(run(tasks)) as finished:
            for result in finished:
                results.append(result)
                self.advance(work)
        return results

    def _run[T, R](self, function: Callable[[T], R], item: T) -> R:
        with self._lock:
            if self._stopped:
                raise Stopped
            self._running += 1
        try:
            return function(item)
        finally:
            with self._lock:
                self._running -= 1
                self._lock.notify_all()

    @contextmanager
    def process(self, command: Sequence[str | Path]) -> Iterator[subprocess.Popen[str]]:
        """Start a program whose output can be read by line; it and its children end with us."""
        with self._lock:
            if self._stopped:
                raise Stopped
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                process_group=0,
            )
            self._processes.add(process)
        with process:
            try:
                yield process
            finally:
                with self._lock:
                    self._processes.discard(process)
                    _kill(process)

    @contextmanager
    def stage(self, name: str, work: float) -> Iterator[None]:
        """Show a bar while `work` is done."""
        with _Bar(
            desc=name,
            total=work,
            disable=not self._progress,
            bar_format="{desc} {percentage:3.0f}% |{bar:30}| {elapsed} gone, {remaining} left",
            smoothing=0,
            mininterval=0.2 if sys.stderr.isatty() else 5,
        ) as self._bar:
            yield
            self.advance(work=self._bar.total)
        self._bar = None

    def advance(self, work: float) -> None:
        """Count work as done."""
        with self._lock:
            if self._stopped:
                raise Stopped
            if self._bar is not None:
                self._bar.update(min(work, self._bar.total - self._bar.n))

    def extend(self, work: float) -> None:
        """Add work that the stage did not plan for."""
        with self._lock:
            if self._bar is not None:
                self._bar.total += work


def _kill(process: subprocess.Popen[str]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
