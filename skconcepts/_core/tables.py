"""An estimator's view of a table: its columns, checked against those seen at fit."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import validate_data

from skconcepts._core.columns import Column, object_array, split_columns


def read_table(estimator: Any, X: Any, *, reset: bool) -> list[Column]:
    """Split X into columns, and record (``reset``) or check their number and names."""
    columns = split_columns(X)
    check_columns(estimator, X, reset=reset)
    return columns


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record (``reset``) or check the number and names of a table's columns."""
    names, fitted = column_names(X), getattr(estimator, "feature_names_in_", None)
    if not reset and fitted is not None and names == fitted.tolist():
        return
    # The usual cases are settled here, in a tenth of the time of scikit-learn's check.
    kinds, width = set(map(type, names or ())), _width(X)
    if width and kinds <= {int}:
        if reset:
            forget_columns(estimator)
            estimator.n_features_in_ = width
        if reset or (fitted is None and width == getattr(estimator, "n_features_in_", None)):
            return
    if reset and names and kinds == {str} and len(set(names)) == width:
        estimator.feature_names_in_, estimator.n_features_in_ = object_array(names), width
        return
    if names is not None and not isinstance(X, pd.DataFrame):
        # Older scikit-learn overlooks the names of newer polars.
        X = pd.DataFrame(np.empty((1, len(names))), columns=names)
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def _width(X: Any) -> int:
    """Count the columns of an array, a frame or a list of lists; 0 for anything else."""
    if isinstance(X, list):
        return len(X[0]) if X and isinstance(X[0], list) else 0
    shape: Any = getattr(X, "shape", ())
    return shape[1] if len(shape) == 2 else 0


def forget_columns(estimator: Any) -> None:
    """Drop what an earlier fit recorded of X, for a fit that has none."""
    for name in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(name, None)


def column_label(estimator: Any, position: int) -> str:
    """Name a column in an error message."""
    names = getattr(estimator, "feature_names_in_", None)
    return f"Column {position if names is None else repr(names[position])}"


def column_position(estimator: Any, column: Any, parameter: str) -> int:
    """Find a column that a parameter gives by name or by position."""
    names = list(getattr(estimator, "feature_names_in_", []))
    if isinstance(column, str) and column in names:
        return names.index(column)
    is_position = isinstance(column, int | np.integer) and not isinstance(column, bool)
    if is_position and 0 <= column < estimator.n_features_in_:
        return int(column)
    raise ValueError(
        f"{parameter} names the column {column!r}, which X does not have. Use a position below "
        f"{estimator.n_features_in_}{f' or one of {names!r:.200}' if names else ''}."
    )


def input_names(estimator: Any, input_features: Any) -> NDArray[np.object_]:
    """Resolve the argument of ``get_feature_names_out`` as scikit-learn does."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)


def column_names(X: Any) -> list[Any] | None:
    """Return the names of a frame's columns, or None if X is no frame."""
    if not hasattr(X, "columns"):
        return None
    if isinstance(X, pd.DataFrame):
        return X.columns.tolist()
    if nw.dependencies.is_polars_dataframe(X):
        return X.columns
    return nw.from_native(X).columns if nw.dependencies.is_into_dataframe(X) else None
