"""Loops that build and shorten a tour. This module loads numba, so it is imported on use.

``order`` lists the stops, and ``place`` is its inverse. ``cells`` holds coordinates or distances,
as ``layout`` says. An edge of length -inf is never removed, and one of +inf is never added.
"""

import math
from typing import Any

import numpy as np

from skconcepts._core.jit import kernel

MATRIX, FLAT, SPHERE = range(3)
JOURNAL_SIZE = 2**14


@kernel
def distance(cells: Any, layout: int, a: int, b: int) -> float:
    if layout == MATRIX:
        return cells[a, b]
    total = 0.0
    for axis in range(cells.shape[1]):
        total += (cells[a, axis] - cells[b, axis]) ** 2
    return math.sqrt(total) if layout == FLAT else 2 * math.asin(min(math.sqrt(total) / 2, 1.0))


@kernel
def join_paths(firsts: Any, seconds: Any, links: Any, far_end: Any, order: Any) -> int:
    """Add each edge that joins two paths, and count the ends. One path is written to ``order``."""
    for edge in range(len(firsts)):
        a, b = firsts[edge], seconds[edge]
        if links[a, 1] < 0 and links[b, 1] < 0 and far_end[a] != b:
            links[a, int(links[a, 0] >= 0)] = b
            links[b, int(links[b, 0] >= 0)] = a
            end_a, end_b = far_end[a], far_end[b]
            far_end[end_a], far_end[end_b] = end_b, end_a
    n_ends, stop, previous = 0, 0, -1
    for node in range(len(order)):
        if links[node, 1] < 0:
            n_ends, stop = n_ends + 1, node
    if n_ends == 2:
        for at in range(len(order)):
            order[at] = stop
            stop, previous = links[stop, 0] + links[stop, 1] - previous, stop
    return n_ends


@kernel
def _step(order: Any, at: int) -> int:
    return order[0 if at == len(order) else at]  # -1 wraps by itself


@kernel
def _is_between(first: int, middle: int, last: int, way: int) -> bool:
    first, middle, last = first * way, middle * way, last * way
    return first <= middle <= last if first <= last else middle >= first or middle <= last


@kernel
def _reverse(order: Any, place: Any, first: int, last: int) -> None:
    """Reverse the places from first to last, or else all the others, which is the same tour."""
    n = len(order)
    length = last - first + 1 + (n if last < first else 0)
    if 2 * length > n:
        first, last, length = last + 1, first - 1, n - length
    for _ in range(length // 2):
        first, last = 0 if first == n else first, n - 1 if last < 0 else last
        a, b = order[first], order[last]
        order[first], order[last], place[a], place[b] = b, a, last, first
        first, last = first + 1, last - 1


@kernel
def _find_move(
    cells: Any, layout: int, near: Any, gaps: Any, order: Any, place: Any, t1: int, least: float
) -> tuple[float, int, int, int, int, int, int]:
    """Find a 2- or 3-opt move from t1: drop t1-t2, add t2-t3, drop t3-t4, and so on back to t1.

    Return its gain, t2 to t6, and its kind: 0 for reversals in turn, 1 for two stretches reversed
    in place, and 2 for two stretches exchanged. A 2-opt move repeats t3 and t4 as t5 and t6.
    """
    for way in range(-1, 2, 2):
        t2 = _step(order, place[t1] + way)
        first_edge = distance(cells, layout, t1, t2)
        for i in range(near.shape[1]):
            t3, opened = near[t2, i], first_edge - gaps[t2, i]
            if not opened > least:
                break
            if t3 == t1 or t3 == _step(order, place[t2] + way):
                continue
            for past in range(2):
                t4 = _step(order, place[t3] + (2 * past - 1) * way)
                second = opened + distance(cells, layout, t3, t4)
                closed = second - distance(cells, layout, t4, t1)
                if not past and closed > least:
                    return closed, t2, t3, t4, t3, t4, past
                for j in range(near.shape[1]):
                    t5, third = near[t4, j], second - gaps[t4, j]
                    if not third > least:
                        break
                    inside = _is_between(place[t2], place[t5], place[t3], way)
                    if t5 == t3 or t5 == t1 or (past and not inside):  # noqa: SIM109
                        continue
                    # Past t3, the tour falls in two, and either edge at t5 joins it up again.
                    for side in range(1 + int(past == 1 and t5 != t2)):
                        t6 = _step(order, place[t5] + (way if inside and not side else -way))
                        gain = third + distance(cells, layout, t5, t6)
                        gain -= distance(cells, layout, t6, t1)
                        if gain > least:
                            return gain, t2, t3, t4, t5, t6, past * (2 - side)
    return 0.0, t1, t1, t1, t1, t1, layout


@kernel
def _exchange(order: Any, place: Any, journal: Any, row: int, a: int, b: int, c: int) -> int:
    """Reverse the path from b, which follows a, to c. Return the journal's next row."""
    if _step(order, place[a] + 1) != b:
        b, c = c, b
    journal[row, 0], journal[row, 1] = place[b], place[c]
    _reverse(order, place, place[b], place[c])
    return row + 1


@kernel
def improve(space: Any, tour: Any, waiting: Any, n_waiting: int, kicks: Any, least: float) -> None:
    """For each row of ``kicks``: disturb the tour, repair it, and undo both if it got longer.

    A kick is a place and three lengths: those three stretches are put in the opposite order (a
    double bridge). The first ``n_waiting`` stops of the ring ``waiting`` are repaired at first; a
    kick with a negative place does only that.
    """
    (cells, layout, near, gaps), (order, place, is_waiting, journal, stops) = space, tour
    n, head = len(order), np.intp(0)
    for kick in range(len(kicks)):
        gain, row, n_stops = 0.0, np.intp(0), 0
        if kicks[kick, 0] >= 0:
            at, n_stops = 0, 8
            for cut in range(4):
                at = (at + kicks[kick, cut]) % n
                length = distance(cells, layout, order[at], _step(order, at + 1))
                if length == -np.inf:
                    at = (at + 1) % n
                stops[2 * cut], stops[2 * cut + 1] = order[at], _step(order, at + 1)
            for cut in range(4):
                gain += distance(cells, layout, stops[2 * cut], stops[2 * cut + 1])
                gain -= distance(cells, layout, stops[2 * cut], stops[(2 * cut + 5) % 8])
            row = _exchange(order, place, journal, row, stops[0], stops[1], stops[6])
            for cut in range(3):
                before, last = stops[(8 - 2 * cut) % 8], 6 - 2 * cut
                row = _exchange(order, place, journal, row, before, stops[last], stops[last - 1])
        while True:
            for at in range(n_stops):
                if not is_waiting[stops[at]]:
                    is_waiting[stops[at]], waiting[(head + n_waiting) % n] = True, stops[at]
                    n_waiting += 1
            if n_waiting == 0:
                break
            t1, n_stops = waiting[head], 0
            is_waiting[t1], head, n_waiting = False, (head + 1) % n, n_waiting - 1
            if row + 3 > len(journal):
                continue
            saved, t2, t3, t4, t5, t6, kind = _find_move(
                cells, layout, near, gaps, order, place, t1, least
            )
            if saved > 0:
                gain, n_stops = gain + saved, 6
                stops[0], stops[1], stops[2], stops[3], stops[4], stops[5] = t1, t2, t3, t4, t5, t6
                second = (t4, t6, t3)[kind]
                row = _exchange(order, place, journal, row, t1, t2, second)
                if kind == 1:
                    row = _exchange(order, place, journal, row, t2, t5, t3)
                else:
                    row = _exchange(order, place, journal, row, t1, second, t6)
                if kind == 2:
                    row = _exchange(order, place, journal, row, t3, t5, t2)
        if gain < 0:
            for undone in range(row - 1, -1, -1):
                _reverse(order, place, journal[undone, 0], journal[undone, 1])
