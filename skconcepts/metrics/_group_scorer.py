"""The base of scorers that need each row's group, from a column of X or by routing."""

from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
from scipy import sparse

from skconcepts._core.columns import as_column, object_array
from skconcepts.metrics._scorer import Scorer


class GroupScorer(Scorer):
    """A scorer with a ``group_column``, whose ``_metadata`` ends with the groups' routed name."""

    group_column: Any

    def _default_requests(self) -> dict[str, Any]:
        # With a column named, routed groups are someone else's, such as a splitter's.
        return super()._default_requests() | {self._metadata[-1]: self.group_column is None}

    def _check_parameters(self) -> None:
        keys = self._keys()
        if self.group_column is not None and not (keys and all(map(_is_key, keys))):
            raise ValueError(
                "group_column must be the name or position of a column of X, a list of those, or "
                f"None; got {self.group_column!r:.60}."
            )

    def _keys(self) -> list[Any]:
        return self.group_column if isinstance(self.group_column, list) else [self.group_column]

    def _read_groups(self, X: Any, routed: Any) -> Any:
        """Check the parameters, and return the groups as a column or a table."""
        self._check_parameters()
        if (self.group_column is None) == (routed is None):
            raise ValueError(
                f"{type(self).__name__} needs each row's group from one place. Either name a "
                f"column of X as group_column, or pass {self._metadata[-1]}; to pass it through "
                "cross-validation, call sklearn.set_config(enable_metadata_routing=True)."
            )
        if routed is not None:
            return routed
        columns = [_select(X, key) for key in self._keys()]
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
