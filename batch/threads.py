"""Running compiled work, which frees the interpreter's lock, on every core."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
from threadpoolctl import threadpool_limits

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """Return each task's result, in order. A task starts as soon as it is yielded."""
    pool = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
    try:
        return list(pool.map(work, tasks))
    finally:
        # Ctrl-C does not wait, since one task can be a whole fit.
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


def in_threads_with_blas(work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """The same, for tasks that each limit BLAS to one thread, as fitting a forecast does.

    The limit is the whole process's, so the first task to end would lift it from the others.
    """
    with threadpool_limits(1):
        return in_threads(work, tasks)
