"""Short pieces of pure Python, such as figures, spread over the cores.

Threads would queue for Python's lock, and new processes would spend longer on imports than they
saved. A fork has everything already.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from joblib import cpu_count

_inherited: list[Callable[[], Any]] = []


def in_forks(tasks: Sequence[Callable[[], Any]], cores: int | None = None) -> list[Any]:
    """What each task returns. They run in turn where a fork is unsafe, as it is beside threads."""
    count = min(cores or cpu_count(), len(tasks))
    is_safe = sys.platform == "linux" and len(sys._current_frames()) == 1
    if count < 2 or not is_safe or multiprocessing.current_process().daemon:
        return [task() for task in tasks]
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin, (tasks,)) as pool:
        return list(pool.map(_run, range(len(tasks))))


def _begin(tasks: Sequence[Callable[[], Any]]) -> None:
    _inherited[:] = tasks
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent cancels what is left, and waits
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_DFL)


def _run(index: int) -> Any:
    return _inherited[index]()
