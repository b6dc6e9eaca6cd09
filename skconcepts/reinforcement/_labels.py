"""States and actions of any kind become codes, in the order of their values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Column
from skconcepts._core.counting import join_parts, split_like
from skconcepts._core.levels import (
    Codes,
    Vocabulary,
    check_kinds,
    factorize,
    kinds_of,
    level_order,
    narrow,
)


def sorted_codes(column: Column, name: str, *, keep_missing: bool) -> tuple[Codes, NDArray[Any]]:
    """Return codes and sorted levels. Missing is the last level, or else the code -1."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "ib":
        low, high = int(column.min()), int(column.max())
        if high - low < len(column):
            codes, values = distinct(np.subtract(column, low, dtype=np.intp), high - low + 1)
            return codes, (values + low).astype(column.dtype)
    if isinstance(column, pd.arrays.IntegerArray) and not keep_missing:
        # The actions of a log with truncated episodes.
        missing = column.isna()
        if column.dtype.kind == "i" and not missing.all():
            filled = column.to_numpy(np.int64, na_value=column[missing.argmin()])
            codes, levels = sorted_codes(filled, name, keep_missing=False)
            codes[missing] = -1
            return codes, levels
    codes, levels = factorize(column, name)
    n_present = len(levels) - (levels[-1] is None)
    order = level_order(levels)
    ranks = order.argsort()
    if not keep_missing:
        ranks[n_present:], order = -1, order[:n_present]
    return ranks.take(codes), narrow(levels[order])


def distinct(keys: NDArray[np.intp], n_keys: int) -> tuple[Codes, NDArray[np.intp]]:
    """Return codes into the sorted distinct keys, which lie below ``n_keys``."""
    if n_keys > 4 * len(keys):
        return pd.factorize(keys, sort=True)
    seen = np.zeros(n_keys, bool)
    seen[keys] = True
    return keys if seen.all() else (seen.cumsum() - 1).take(keys), seen.nonzero()[0]


def find_labels(known: NDArray[Any], labels: NDArray[Any]) -> Codes:
    """Return the position of each action among the known ones, or -1."""
    return Vocabulary.of_fitted(known, "y['action']").encode(labels)


def merge_labels(parts: Sequence[NDArray[Any]], name: str) -> tuple[NDArray[Any], list[Codes]]:
    """Return the sorted union of several arrays of labels, and the place of each one's in it."""
    for part in parts[1:]:
        check_kinds(kinds_of(parts[0].astype(object)), part.astype(object), name)
    codes, labels = sorted_codes(join_parts(parts), name, keep_missing=True)
    return labels, split_like(codes, parts)
