"""The best path through a linear chain of states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.jit import kernel
from skconcepts._core.lanes import LANES, lane, load, maximum, pad_columns, pad_square, store
from skconcepts._core.ragged import Ragged

Floats = NDArray[np.float64]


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
    _viterbi(first, moves, moves.T.copy(), len(start), scores, *steps, lattice, path, best)
    return path, best


@kernel
def _viterbi(
    start: Floats,
    moves: Floats,
    moves_into: Floats,
    n_states: int,
    scores: Floats,
    rows: Any,
    offsets: Any,
    lattice: Floats,
    path: Any,
    best: Floats,
) -> None:
    width = len(moves)
    for sequence in range(len(best)):
        begin = offsets[sequence]
        length = offsets[sequence + 1] - begin
        if length == 0:
            continue
        for j in range(0, width, LANES):
            store(lattice, 0, j, load(start, 0, j) + load(scores, rows[begin], j))
        for t in range(1, length):
            row = rows[begin + t]
            for j in range(0, width, LANES):
                top = load(start, 0, j)  # never read: the first block replaces it
                for i in range(0, width, LANES):
                    before = load(lattice, t - 1, i)
                    low = maximum(
                        lane(before, 0) + load(moves, i, j), lane(before, 1) + load(moves, i + 1, j)
                    )
                    high = maximum(
                        lane(before, 2) + load(moves, i + 2, j),
                        lane(before, 3) + load(moves, i + 3, j),
                    )
                    top = maximum(top, maximum(low, high)) if i else maximum(low, high)
                store(lattice, t, j, top + load(scores, row, j))
        # Finding each winner again on the way back is cheaper than recording them all.
        state = 0
        for i in range(n_states):
            if lattice[length - 1, i] > lattice[length - 1, state]:
                state = i
        best[sequence], path[begin + length - 1] = lattice[length - 1, state], state
        for t in range(length - 2, -1, -1):
            staying = lattice[t, state] + moves[state, state] + scores[rows[begin + t + 1], state]
            if staying == lattice[t + 1, state]:
                path[begin + t] = state
                continue
            winner, highest = 0, -np.inf
            for i in range(n_states):
                score = lattice[t, i] + moves_into[state, i]
                winner = i if score > highest else winner
                highest = max(highest, score)
            state = path[begin + t] = winner
