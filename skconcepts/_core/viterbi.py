"""The best path through a linear chain of states."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.lanes import (
    LANES,
    argmax,
    lane,
    load,
    maximum,
    pad_columns,
    pad_square,
    repeat,
    store,
    where_less,
)
from skconcepts._core.ragged import Ragged


def viterbi(
    start: Floats, transitions: Floats, scores: Floats, steps: Ragged
) -> tuple[NDArray[np.intp], Floats]:
    """Return the states of each sequence's best path, end to end, and each path's score.

    A path's score is the sum of its ``start``, ``transitions[from, to]`` and step scores, any of
    which may be -inf. Each value of ``steps`` names the row of ``scores`` that holds that step's
    score for every state, padded to whole lanes by ``lanes.pad_columns``.
    """
    path, best = np.empty(len(steps.values), np.intp), np.zeros(steps.n_rows)
    lattice = np.empty((steps.lengths.max(), scores.shape[1]))
    moves = pad_square(transitions, -np.inf)
    first = pad_columns(start[None], -np.inf)
    arguments = first, moves, scores, *steps, lattice, path, best
    if len(moves) == LANES:
        _viterbi_in_one_vector(*arguments)
    else:
        best_paths(*arguments, np.vstack([moves.T, np.zeros(len(moves))]).copy())
    return path, best


@kernel
def best_paths(
    start: Floats,
    moves: Floats,
    scores: Floats,
    rows: Any,
    offsets: Any,
    lattice: Floats,
    path: Any,
    best: Floats,
    moves_into: Floats,
) -> None:
    """The loop of ``viterbi``, which other kernels may call.

    ``moves_into`` is ``moves`` transposed, with a last row for the move into the sequence's end.
    """
    width = len(moves)
    for sequence in range(len(best)):
        begin = offsets[sequence]
        length = offsets[sequence + 1] - begin
        for t in range(length):
            for j in range(0, width, LANES):
                top = repeat(-np.inf) if t else load(start, 0, j)
                for i in range(0, width if t else 0, LANES):
                    a, b, c, d = _arrivals(load(lattice, t - 1, i), moves, i, j)
                    top = maximum(top, maximum(maximum(a, b), maximum(c, d)))
                store(lattice, t, j, top + load(scores, rows[np.uintp(begin + t)], j))
        # Finding each winner again on the way back is cheaper than recording them all.
        state = width
        for t in range(length - 1, -1, -1):
            winner, highest = 0, -np.inf
            for i in range(0, width, LANES):
                position, score = argmax(load(lattice, t, i) + load(moves_into, state, i))
                if score > highest:
                    winner, highest = i + position, score
            if state == width:
                best[sequence] = highest
            state = path[np.uintp(begin + t)] = winner


@kernel
def _viterbi_in_one_vector(
    start: Floats,
    moves: Floats,
    scores: Floats,
    rows: Any,
    offsets: Any,
    winners: Floats,
    path: Any,
    best: Floats,
) -> None:
    """With so few states each step waits for the last, and the winners are recorded meanwhile."""
    for sequence in range(len(best)):
        begin, end = offsets[sequence], offsets[sequence + 1]
        if begin == end:
            continue
        top = load(start, 0, 0) + load(scores, rows[begin], 0)
        for t in range(begin + 1, end):
            a, b, c, d = _arrivals(top, moves, 0, 0)
            low, high = maximum(a, b), maximum(c, d)
            of_low = where_less(a, b, repeat(1.0), repeat(0.0))
            of_high = where_less(c, d, repeat(3.0), repeat(2.0))
            store(winners, t - begin, 0, where_less(low, high, of_high, of_low))
            top = maximum(low, high) + load(scores, rows[np.uintp(t)], 0)
        state, best[sequence] = argmax(top)
        for t in range(end - 1, begin, -1):
            path[np.uintp(t)] = state
            state = np.intp(winners[np.uintp(t - begin), np.uintp(state)])
        path[begin] = state


@register_jitable
def _arrivals(before: Any, moves: Floats, i: int, j: int) -> Any:
    """The scores of reaching four states from j on, out of each of four states from i on."""
    return (
        lane(before, 0) + load(moves, i, j),
        lane(before, 1) + load(moves, i + 1, j),
        lane(before, 2) + load(moves, i + 2, j),
        lane(before, 3) + load(moves, i + 3, j),
    )
