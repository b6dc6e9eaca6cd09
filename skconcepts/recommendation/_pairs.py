"""Rows of (user, item) become codes, and then the cells of a sparse matrix."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from skconcepts._core.columns import Column, Floats, as_column, as_numbers, split_columns
from skconcepts._core.levels import Codes, Levels, factorize, level_order, narrow
from skconcepts._core.validation import check_length

_WORK_PER_RUN = 10**8
_INVALID_IDS = {None, math.inf, -math.inf}


def split_pairs(X: Any) -> list[Column]:
    """Return the columns of a table with a row for each (user, item)."""
    if sparse.issparse(X):
        raise TypeError(
            "X is sparse, and a table with a row for each (user, item) is needed. For a matrix "
            "of users by items, take m = X.tocoo() and pass np.c_[m.row, m.col] and m.data."
        )
    return split_columns(X)


def read_values(y: Any, n_rows: int) -> Floats:
    """Return one finite number for each row."""
    if isinstance(y, np.ndarray) and y.ndim == 2:
        y = column_or_1d(y, warn=True)
    values = as_numbers(as_column(y, "y"), "y").astype(np.float64, copy=False)
    check_length("y", len(values), n_rows)
    return values


def group_ids(column: Column, name: str, rows: Codes | None = None) -> tuple[Codes, Levels]:
    """Like ``factorize``, for ids (in all rows or some), which cannot be missing or infinite."""
    codes, levels = factorize(column if rows is None else column.take(rows), name)
    if not _INVALID_IDS.isdisjoint(cells := levels.tolist()):
        first = np.array([cell in _INVALID_IDS for cell in cells]).take(codes).argmax()
        raise ValueError(
            f"{name} contains NaN, infinity or a missing id, first in row "
            f"{first if rows is None else rows[first]}. Drop those rows."
        )
    return codes, levels


def sort_ids(codes: Codes, levels: Levels) -> tuple[Codes, NDArray[Any]]:
    """Return positions among the ids that occur, sorted so that no order of rows matters."""
    order = level_order(levels)
    order = order[np.bincount(codes, minlength=len(levels))[order] > 0]
    positions = np.empty(len(levels), np.intp)
    positions[order] = np.arange(len(order))
    return positions.take(codes), narrow(levels[order])


def add_up(users: Codes, items: Codes, amounts: NDArray[Any], shape: tuple[int, int]) -> Any:
    """Return a CSR matrix with the sum of each pair's amounts, and its columns in order."""
    index = np.int32 if max(*shape, len(users)) < 2**31 else np.int64
    return sparse.coo_array((amounts, (users.astype(index), items.astype(index))), shape).tocsr()


def row_runs(offsets: NDArray[Any], cell_cost: int, row_cost: int) -> list[tuple[int, int]]:
    """Cut rows into runs of a few hundredths of a second, given costs in multiplications."""
    n_rows = len(offsets) - 1
    if int(offsets[-1]) * cell_cost + n_rows * row_cost < _WORK_PER_RUN:
        return [(0, n_rows)]
    spent = offsets[:-1] * float(cell_cost) + np.arange(n_rows) * float(row_cost)
    cuts = np.diff(spent // _WORK_PER_RUN).nonzero()[0] + 1
    return list(pairwise([0, *cuts.tolist(), n_rows]))
