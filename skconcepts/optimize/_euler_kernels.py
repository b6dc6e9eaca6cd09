"""Hierholzer's walk. This module loads numba, so it is imported on use."""

from typing import Any

from skconcepts._core.jit import kernel


@kernel
def walk(ends: Any, exits: Any, offsets: Any, start: int, work: Any, out: Any) -> int:
    """Write the walk's steps at the end of ``out``, and return how many edges it cannot reach.

    Edge e has the ends 2e and 2e + 1, and a step is the end by which an edge is entered. A vertex
    may leave by ``exits[offsets[vertex]:offsets[vertex + 1]]``.
    """
    cursor, is_used = work
    # The steps that may still grow a detour are a stack at the front of ``out``.
    vertex, depth, left = start, 0, len(out)
    while True:
        if cursor[vertex] < offsets[vertex + 1]:
            end = exits[cursor[vertex]]
            cursor[vertex] += 1
            if not is_used[end >> 1]:
                is_used[end >> 1], out[depth] = True, end
                vertex, depth = ends[end ^ 1], depth + 1
        elif depth:
            depth, left = depth - 1, left - 1
            out[left] = out[depth]
            vertex = ends[out[left]]
        else:
            return left
