"""The loops that split clusters. A cluster is a stretch of ``order``."""

from typing import Any

import numpy as np

from skconcepts._core.jit import kernel

_WORK_PER_CALL = 10**8


@kernel
def _splinter(distances: Any, members: Any, totals: Any, work: Any) -> int:
    """Move a splinter group to the front of ``members``, and return its size."""
    to_splinter, has_left, spare = work
    n, size, leaver = len(members), 0, members[0]
    for row in members:
        to_splinter[row], has_left[row] = 0.0, False
        if totals[row] > totals[leaver] * (1 + 1e-12):  # the first of a tie, whatever the rounding
            leaver = row
    while leaver >= 0:
        has_left[leaver], size = True, size + 1
        moved, leaver, most = leaver, -1, 0.0
        per_home, per_away = 1 / (n - size - 1), 1 / size
        for row in members:
            to_splinter[row] += distances[moved, row]
            if not has_left[row] and size < n - 1:
                away = to_splinter[row] * per_away
                pull = (totals[row] - to_splinter[row]) * per_home - away
                if pull > most + 1e-12 * away:
                    leaver, most = row, pull
    front, back = 0, size
    for row in members:
        if has_left[row]:
            spare[front], front, totals[row] = row, front + 1, to_splinter[row]
        else:
            spare[back], back, totals[row] = row, back + 1, totals[row] - to_splinter[row]
    for at in range(n):
        members[at] = spare[at]
    return size


@kernel
def divide(
    distances: Any, rows: Any, tree: Any, work: Any, done: int, known: int
) -> tuple[int, int]:
    """Split clusters for a short while. Return how many are split, and how many are known.

    Each row keeps its total distance to its cluster, and its farthest member. They are recomputed
    only once that member has gone, so that peeling off one outlier after another is not cubic.
    Cluster c covers ``spans[c]``; a child under n is a row, and any other is cluster child - n.
    """
    (order, owners, totals, farthest), (spans, children, diameters) = rows, tree
    n, effort = len(order), 0
    while done < known and effort < _WORK_PER_CALL:
        start, stop = spans[done, 0], spans[done, 1]
        members, diameter = order[start:stop], 0.0
        for row in members:
            if owners[farthest[row]] != done:
                total, most, effort = 0.0, -np.inf, effort + len(members)
                for other in members:
                    total += distances[row, other]
                    if distances[row, other] >= most:
                        most, farthest[row] = distances[row, other], other
                totals[row] = total
            diameter = max(diameter, distances[row, farthest[row]])
        size = _splinter(distances, members, totals, work) if diameter else len(members) // 2
        diameters[done], effort = diameter, effort + size * len(members)
        for side in range(2):
            first, last = (start + size, stop) if side else (start, start + size)
            for at in range(first, last):
                owners[order[at]] = known if last - first > 1 else -1
            children[done, side] = order[first]
            if last - first > 1:
                spans[known, 0], spans[known, 1], children[done, side] = first, last, n + known
                known += 1
        done += 1
    return done, known
