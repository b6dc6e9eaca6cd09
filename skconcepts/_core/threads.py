"""``n_jobs``: serial kernels, run side by side on threads."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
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
    pool = Parallel(n_threads, backend="threading", return_as="generator")
    return pool(map(delayed(work), tasks))


def one_blas_thread() -> Any:
    """A context for small matrix products between kernels, where BLAS's idle threads would spin."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)
