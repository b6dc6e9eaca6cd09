"""Clocks and scales."""

import time
import tracemalloc


def time_once(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_time(work, seconds=1.0, once_over=20.0):
    """The least of the runs that fit in so many seconds, and the result.

    There are at least two, so that a peer is warm too, unless a run takes over ``once_over``.
    """
    best, result = time_once(work)
    deadline = time.perf_counter() + seconds
    while best < once_over and time.perf_counter() < deadline:
        best = min(best, time_once(work)[0])
    return best, result


def peak_memory(work):
    """The most bytes that Python and NumPy hold at once."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.{int(seconds < 1e-5)}f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
