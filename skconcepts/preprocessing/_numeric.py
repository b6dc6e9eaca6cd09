"""What the transformers of numbers share: reading a table, the sigmoid, and having no state."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Column, split_columns
from skconcepts._core.tables import column_label, read_table

Matrix = NDArray[Any]


def read_matrix(estimator: Any, X: Any, *, reset: bool | None) -> Matrix:
    """Return a table as floats, with NaN where it is missing. The result may be the input.

    float32 stays so. Its columns are recorded (``reset``), checked, or, under None, neither.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        known = getattr(estimator, "n_features_in_", X.shape[1]) == X.shape[1]
        if reset or (reset is False and (not known or hasattr(estimator, "feature_names_in_"))):
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        return X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    columns = split_columns(X) if reset is None else read_table(estimator, X, reset=reset)
    return np.array([_as_floats(column, estimator, at) for at, column in enumerate(columns)]).T


def sigmoid(values: Matrix) -> Matrix:
    """Return ``1 / (1 + exp(-x))``, several times as fast as SciPy's ``expit``."""
    out = np.negative(values)
    with np.errstate(over="ignore", under="ignore"):  # infinity gives 0, as it should
        np.exp(out, out=out)
        out += 1
        return np.reciprocal(out, out=out)


def log_odds(chances: Matrix, floor: float = 0.0) -> Matrix:
    """Return ``log(p / (1 - p))``, with neither p nor ``1 - p`` below the floor."""
    out = 1 - chances
    if floor:
        chances, out = np.maximum(chances, floor), np.maximum(out, floor, out=out)
    with np.errstate(divide="ignore"):
        return np.log(np.divide(chances, out, out=out), out=out)


def find_outside(estimator: Any, values: Matrix, low: float, high: float) -> str | None:
    """Describe the first value that is out of a range, if there is one. NaN is not."""
    if not (np.fmin.reduce(values, axis=None) < low or np.fmax.reduce(values, axis=None) > high):
        return None
    row, column = np.argwhere((values < low) | (values > high))[0]
    where = f"{column_label(estimator, column)} holds {values[row, column]} in row {row}"
    return f"{where}, which is outside [{low}, {high}]"


class StatelessTransformer(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """A function of each row, which works with or without ``fit``."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and record the columns. Nothing is learnt."""
        self._read(X, reset=True)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.allow_nan = False, True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any, *, reset: bool | None) -> Any:
        """Check the parameters, and return X as ``read_matrix`` does."""
        raise NotImplementedError


def _as_floats(column: Column, estimator: Any, position: int) -> Matrix:
    if column.dtype.kind in "biuf":
        dtype = np.float32 if column.dtype == np.float32 else np.float64
        if isinstance(column, np.ndarray):
            return column.astype(dtype, copy=False)
        return column.to_numpy(dtype, na_value=np.nan)
    name, cells = column_label(estimator, position), np.asarray(column, dtype=object)
    if column.dtype.kind in "mM" or any(issubclass(t, str | bytes) for t in set(map(type, cells))):
        raise ValueError(f"{name} holds text or times, and numbers are needed. Convert or drop it.")
    try:
        return np.where(pd.isna(cells), np.nan, cells).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold numbers: {error}") from error
