"""The highest few scores of each row. Importing this module imports numba."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel, unsigned
from skconcepts._core.levels import Codes

# This many scores are compared at once with the worst that is kept.
_STRIDE = 16


def keep_highest(
    scores: NDArray[Any], barred: NDArray[np.int32], starts: Codes, stops: Codes, n_best: int
) -> tuple[Codes, Floats]:
    """Return each row's best columns and their scores, with -1 where they run out.

    Row ``i`` leaves out the columns ``barred[starts[i]:stops[i]]``, where -1 is none, by
    overwriting their scores. Ties keep their order.
    """
    shape = len(scores), min(n_best, scores.shape[1])
    best, kept = np.empty(shape, np.intp), np.empty(shape)
    _keep_best(scores, barred, starts, stops, scores.dtype.type(-np.inf), best, kept)
    return best, kept


@kernel
def _keep_best(
    scores: Any, barred: Any, starts: Codes, stops: Codes, lowest: Any, best: Codes, kept: Any
) -> None:
    """Each row's best are kept in a heap with the worst on top, and then sorted from it."""
    size, n_candidates = best.shape[1], scores.shape[1]
    for row in range(len(scores)):
        for position in range(starts[row], stops[row]):
            if barred[position] >= 0:
                scores[row, barred[position]] = -np.inf
        for place in range(size):
            best[row, place], kept[row, place] = -1, -np.inf
        worst = lowest
        for first in range(0, n_candidates, _STRIDE):
            stop = first + _STRIDE
            if stop <= n_candidates:
                any_better = False
                for k in range(_STRIDE):
                    any_better |= scores[row, unsigned(first + k)] > worst
                if not any_better:
                    continue
            for candidate in range(first, stop if stop < n_candidates else n_candidates):
                if scores[row, unsigned(candidate)] > worst:
                    _sink(best, kept, row, size, candidate, np.float64(scores[row, candidate]))
                    worst = scores[row, best[row, 0]] if best[row, 0] >= 0 else lowest
        for end in range(size - 1, 0, -1):
            candidate, score = best[row, end], kept[row, end]
            best[row, end], kept[row, end] = best[row, 0], kept[row, 0]
            _sink(best, kept, row, end, candidate, score)


@kernel
def _sink(best: Codes, kept: Any, row: int, size: int, candidate: int, score: float) -> None:
    """Put a candidate in place of the top of a heap."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and (
            kept[row, child + 1] < kept[row, child]
            or (
                kept[row, child + 1] == kept[row, child] and best[row, child + 1] > best[row, child]
            )
        ):
            child += 1
        if score < kept[row, child] or (score == kept[row, child] and candidate > best[row, child]):
            break
        best[row, at], kept[row, at] = best[row, child], kept[row, child]
        at = child
    best[row, at], kept[row, at] = candidate, score
