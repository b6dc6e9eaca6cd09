"""An estimator's view of a table: its columns, checked against those seen at fit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import validate_data

from skconcepts._core.columns import Column, split_columns


def read_table(estimator: Any, X: Any, *, reset: bool) -> list[Column]:
    """Split X into columns, and record (``reset``) or check their number and names."""
    columns = split_columns(X)
    check_columns(estimator, X, reset=reset)
    return columns


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record (``reset``) or check the number and names of a table's columns."""
    if reset or not _has_fitted_names(estimator, X):
        validate_data(estimator, X, reset=reset, skip_check_array=True)


def column_label(estimator: Any, position: int) -> str:
    """Name a column in an error message."""
    names = getattr(estimator, "feature_names_in_", None)
    return f"Column {position if names is None else repr(names[position])}"


def input_names(estimator: Any, input_features: Any) -> NDArray[np.object_]:
    """Resolve the argument of ``get_feature_names_out`` as scikit-learn does."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)


def _has_fitted_names(estimator: Any, X: Any) -> bool:
    # The usual case, settled in a tenth of the time of scikit-learn's check.
    names = getattr(estimator, "feature_names_in_", None)
    if names is None or not hasattr(X, "columns"):
        return False
    found = X.columns.tolist() if isinstance(X, pd.DataFrame) else X.columns
    return isinstance(found, list) and found == names.tolist()
