"""Hierholzer's walk. This module loads numba, so it is imported on use."""

from typing import Any

from skconcepts._core.jit import kernel


@kernel
def walk(ends: Any, directed: bool, start: int, work: Any, out: Any) -> int:
    """Write the walk's steps at the end of ``out``, and return how many edges it cannot reach.

    Edge e has the ends 2e and 2e + 1, and a step is the end by which an edge is entered. The ends
    by which a vertex may still leave are a list, from its ``exits`` through ``following`` to -1.
    """
    exits, following, is_used = work
    for end in range(len(ends) - 1, -1, -1):
        if not (directed and end & 1):
            following[end], exits[ends[end]] = exits[ends[end]], end
    # The steps that may still grow a detour are a stack at the front of ``out``.
    vertex, depth, left = start, 0, len(out)
    while True:
        end = exits[vertex]
        if end >= 0:
            exits[vertex] = following[end]
            if not is_used[end >> 1]:
                is_used[end >> 1], out[depth] = True, end
                vertex, depth = ends[end ^ 1], depth + 1
        elif depth:
            depth, left = depth - 1, left - 1
            out[left] = out[depth]
            vertex = ends[out[left]]
        else:
            return left
