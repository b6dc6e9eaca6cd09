"""Inner products of vectors: for given pairs, and the highest few for each query."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.highest import keep_highest
from skconcepts._core.jit import summing_kernel
from skconcepts._core.levels import Codes
from skconcepts._core.threads import map_threads, one_blas_thread
from skconcepts._core.validation import check_dense_size

_SCORES_AT_ONCE = 2**21


def pair_products(left: NDArray[Any], rows: Codes, right: NDArray[Any], columns: Codes) -> Any:
    """Return ``left[rows[i]] @ right[columns[i]]`` for each i."""
    products = np.empty(len(rows))
    _pair_products(left, rows, right, columns, products)
    return products


def top_products(
    queries: NDArray[Any],
    candidates: NDArray[Any],
    barred: tuple[NDArray[np.int32], Codes, Codes],
    n_best: int,
    n_jobs: Any,
) -> tuple[Codes, NDArray[np.float64]]:
    """Return each query's best candidates and their products, with -1 where they run out.

    ``barred`` holds the candidates to leave out, and where each query's start and stop.
    """
    n_best = min(n_best, len(candidates))
    check_dense_size(len(queries), n_best, "Ask for fewer at a time, or lower n_items.")
    step = max(8, _SCORES_AT_ONCE // len(candidates))
    left_out, starts, stops = barred

    def rank(first: int) -> tuple[Codes, NDArray[np.float64]]:
        rows = slice(first, first + step)
        products = queries[rows] @ candidates.T
        return keep_highest(products, left_out, starts[rows], stops[rows], n_best)

    if len(queries) <= step:
        return rank(0)
    with one_blas_thread():
        best, scores = zip(*map_threads(rank, range(0, len(queries), step), n_jobs), strict=True)
    return np.concatenate(best), np.concatenate(scores)


@summing_kernel
def _pair_products(left: Any, rows: Codes, right: Any, columns: Codes, products: Any) -> None:
    for pair in range(len(products)):
        row, column, total = rows[pair], columns[pair], 0.0
        for k in range(left.shape[1]):
            total += np.float64(left[row, k]) * np.float64(right[column, k])
        products[pair] = total
