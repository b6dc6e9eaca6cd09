"""Folds that do not depend on where the partitions are cut."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import as_column, object_array
from skconcepts._core.levels import Codes, factorize
from skconcepts.distributed._partitions import Rows, draw_uniform

_MARK_EVERY = 64


def assign_folds(rows: Rows, n_folds: int, seed: int) -> Codes:
    """Draw each row's fold from its group, or else from its position in the whole."""
    if rows.groups is None:
        draws = draw_uniform(rows.positions.to_numpy(np.uint64), seed)
    else:
        codes, levels = factorize(as_column(rows.groups, "groups"), "groups")
        spellings = object_array(list(map(repr, levels)))
        draws = draw_uniform(pd.util.hash_array(spellings, categorize=False), seed).take(codes)
    return (draws * n_folds).astype(np.intp)


def mark_order(rows: Rows) -> NDArray[np.uint8]:
    """Return a byte of hash for some of the rows, by which a later pass can tell if they moved."""
    if rows.positions is None:
        return np.empty(0, np.uint8)
    marked = slice(-int(rows.positions.iloc[0]) % _MARK_EVERY, None, _MARK_EVERY)
    first, second = (_hash_rows(data.iloc[marked]) for data in (rows.X, rows.y))
    return (first + second).astype(np.uint8)


def check_order(rows: Rows, marks: NDArray[np.uint8]) -> None:
    """Refuse rows that changed places, and so folds: each would be encoded from its own target."""
    if len(found := mark_order(rows)):
        start = -(-int(rows.positions.iloc[0]) // _MARK_EVERY)
        if not np.array_equal(found, marks[start : start + len(found)]):
            raise ValueError(
                "The rows of X are not those, or not in the order, that fit_transform counted, so "
                "encoding them would leak the target. Dask's merges and shuffles order rows anew "
                "each time: persist the frame or write it to Parquet first, or pass groups."
            )


def _hash_rows(data: Any) -> NDArray[np.uint64]:
    return pd.util.hash_pandas_object(data, index=False).to_numpy()
