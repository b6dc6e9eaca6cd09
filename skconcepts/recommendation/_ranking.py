"""Inner products of vectors: for given pairs, and the highest few for each query."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.jit import kernel, summing_kernel
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged
from skconcepts._core.threads import map_threads, one_blas_thread
from skconcepts._core.validation import check_dense_size

_SCORES_AT_ONCE = 2**21


def pair_products(left: NDArray[Any], rows: Codes, right: NDArray[Any], columns: Codes) -> Any:
    """Return ``left[rows[i]] @ right[columns[i]]`` for each i."""
    products = np.empty(len(rows))
    _pair_products(left, rows, right, columns, products)
    return products


def top_products(
    queries: NDArray[Any], candidates: NDArray[Any], barred: Ragged, n_best: int, n_jobs: Any
) -> tuple[Codes, NDArray[np.float64]]:
    """Return each query's best candidates and their products, with -1 where they run out.

    ``barred`` lists the candidates to leave out for each query; -1 is none. Ties keep their order.
    """
    n_best = min(n_best, len(candidates))
    check_dense_size(len(queries), n_best, "Ask for fewer at a time, or lower n_items.")
    best, scores = np.full((len(queries), n_best), -1), np.full((len(queries), n_best), -np.inf)
    step = max(8, _SCORES_AT_ONCE // len(candidates))
    left_out = barred.values.astype(np.intp, copy=False)

    def rank(first: int) -> None:
        rows = slice(first, first + step)
        products = queries[rows] @ candidates.T
        _keep_best(products, left_out, barred.offsets[first:], best[rows], scores[rows])

    if len(queries) <= step:
        rank(0)
    else:
        with one_blas_thread():
            list(map_threads(rank, range(0, len(queries), step), n_jobs))
    return best, scores


@summing_kernel
def _pair_products(left: Any, rows: Codes, right: Any, columns: Codes, products: Any) -> None:
    for pair in range(len(products)):
        row, column, total = rows[pair], columns[pair], 0.0
        for k in range(left.shape[1]):
            total += np.float64(left[row, k]) * np.float64(right[column, k])
        products[pair] = total


@kernel
def _keep_best(products: Any, barred: Codes, offsets: Codes, best: Codes, scores: Any) -> None:
    """Each row's best are kept in a heap with the worst on top, and then sorted from it."""
    size = best.shape[1]
    for row in range(len(products)):
        for position in range(offsets[row], offsets[row + 1]):
            if barred[position] >= 0:
                products[row, barred[position]] = -np.inf
        worst = -np.inf
        for candidate in range(products.shape[1]):
            if products[row, candidate] > worst:
                _sink(best, scores, row, size, candidate, np.float64(products[row, candidate]))
                worst = scores[row, 0]
        for end in range(size - 1, 0, -1):
            candidate, score = best[row, end], scores[row, end]
            best[row, end], scores[row, end] = best[row, 0], scores[row, 0]
            _sink(best, scores, row, end, candidate, score)


@kernel
def _sink(best: Codes, scores: Any, row: int, size: int, candidate: int, score: float) -> None:
    """Put a candidate in place of the top of a heap."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and (
            scores[row, child + 1] < scores[row, child]
            or (
                scores[row, child + 1] == scores[row, child]
                and best[row, child + 1] > best[row, child]
            )
        ):
            child += 1
        if score < scores[row, child] or (
            score == scores[row, child] and candidate > best[row, child]
        ):
            break
        best[row, at], scores[row, at] = best[row, child], scores[row, child]
        at = child
    best[row, at], scores[row, at] = candidate, score
