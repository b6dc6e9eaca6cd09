"""One column, or the combinations of several, as groups of rows."""

from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from skconcepts._core.columns import Column, as_column, object_array, split_columns
from skconcepts._core.levels import Codes, Levels, factorize
from skconcepts._core.validation import check_length


def read_key_columns(values: Any, name: str, n_rows: int) -> list[Column]:
    """Return a 1-D container or a table as columns, each with an entry for every row."""
    is_table = len(getattr(values, "shape", ())) == 2 or (
        isinstance(values, list) and len(values) > 0 and isinstance(values[0], list)
    )
    columns = split_columns(values, name) if is_table else [as_column(values, name)]
    check_length(name, len(columns[0]), n_rows)
    return columns


def read_groups(values: Any, name: str, n_rows: int) -> tuple[Codes, Levels]:
    """Like ``factorize``, from any container. The levels of several columns are tuples."""
    parts = [factorize(column, name) for column in read_key_columns(values, name, n_rows)]
    if len(parts) == 1:
        return parts[0]
    groups = parts[0][0]
    for codes, levels in parts[1:]:
        groups, pairs = pd.factorize(groups * len(levels) + codes)
    rows = np.empty(len(pairs), np.intp)
    rows[groups] = np.arange(n_rows)
    cells = (levels.take(codes.take(rows)) for codes, levels in parts)
    return groups, object_array(list(zip(*cells, strict=True)))


def refuse_missing_group(codes: Codes, levels: Levels, name: str) -> None:
    """Require a value in every row, where rows without one would not belong together."""
    if levels[-1] is None:
        row = (codes == len(levels) - 1).argmax()
        raise ValueError(f"{name} is missing in row {row}. Drop or fill such rows.")


def group_keys(group_column: Any) -> list[Any]:
    """Validate a ``group_column``, and return its names or positions as a list."""
    if group_column is None:
        return []
    keys = group_column if isinstance(group_column, list) else [group_column]
    if not (keys and all(map(_is_key, keys))):
        raise ValueError(
            "group_column must be the name or position of a column of X, a list of those, or "
            f"None; got {group_column!r:.60}."
        )
    return keys


def select_groups(X: Any, group_column: Any) -> Any:
    """Return the column, or the table of columns, that ``group_column`` names."""
    columns = [_select(X, key) for key in group_keys(group_column)]
    if len(columns) == 1:
        return columns[0]
    return pd.DataFrame({at: pd.Series(c, dtype=c.dtype) for at, c in enumerate(columns)})


def _is_key(key: Any) -> bool:
    return isinstance(key, str | Integral) and not isinstance(key, bool)


def _select(X: Any, key: Any) -> Any:
    """Return one column. An integer is a position, as in ``ColumnTransformer``."""
    is_frame = isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)
    if isinstance(key, str):
        if not is_frame or key not in X.columns:
            found = f"its columns are {list(X.columns)!r:.200}" if is_frame else "it has no names"
            raise ValueError(f"group_column={key!r} is not a column of X: {found}.")
        return as_column(X[key], key)
    shape = X.shape if hasattr(X, "shape") else (len(X), len(X[0]))
    if len(shape) != 2 or not -shape[1] <= key < shape[1]:
        raise ValueError(f"group_column={key} is not a column of X, whose shape is {shape}.")
    if sparse.issparse(X):
        return X.tocsr()[:, [key]].toarray()[:, 0]
    if isinstance(X, list | tuple):
        return object_array([row[key] for row in X])
    return as_column(X.iloc[:, key] if isinstance(X, pd.DataFrame) else X[:, key], "X")
