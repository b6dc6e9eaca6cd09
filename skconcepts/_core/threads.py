"""``n_jobs``: serial kernels, run side by side on threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")


def count_threads(n_jobs: Any) -> int:
    """Validate ``n_jobs``, and return the number of threads that it stands for."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer (-1 for all); got {n_jobs!r}.")
    return 1 if n_jobs is None else effective_n_jobs(n_jobs)


def map_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: Any
) -> Iterator[Result]:
    """Yield the result of each task, in order. Keep tasks short: Ctrl-C acts between them."""
    if (n_threads := count_threads(n_jobs)) == 1:
        return map(work, tasks)
    return _map_ahead(work, tasks, n_threads)


def _map_ahead(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_threads: int
) -> Iterator[Result]:
    # joblib polls for results every 10 ms, which leaves threads idle between short rounds.
    pool, started = ThreadPoolExecutor(n_threads), deque[Future[Result]]()
    try:
        for task in tasks:
            started.append(pool.submit(work, task))
            if len(started) >= 4 * n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> Any:
    """A context for small matrix products between kernels, where BLAS's idle threads would spin."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)
