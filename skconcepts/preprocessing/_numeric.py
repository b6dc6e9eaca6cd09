"""What the transformers of numbers share: reading a table, the sigmoid, and having no state."""

import struct
from contextlib import suppress
from itertools import starmap
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import FEW_ROWS, Column, as_floats, split_columns
from skconcepts._core.tables import check_columns, column_label, read_table

Matrix = NDArray[Any]


def read_matrix(estimator: Any, X: Any, *, reset: bool | None) -> Matrix:
    """Return a table as floats, with NaN where it is missing. The result may be the input.

    float32 stays so. Its columns are recorded (``reset``), checked, or, under None, neither.
    """
    table = _as_array(X)
    if table is not None and table.ndim == 2 and table.size and table.dtype.kind in "biuf":
        if reset is not None:
            check_columns(estimator, X, reset=reset)
        return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
    columns = split_columns(X) if reset is None else read_table(estimator, X, reset=reset)
    return np.array([_read_column(column, estimator, at) for at, column in enumerate(columns)]).T


def sigmoid(values: Matrix) -> Matrix:
    """Return ``1 / (1 + exp(-x))``, several times as fast as SciPy's ``expit``."""
    out = np.negative(values)
    with np.errstate(over="ignore", under="ignore"):  # infinity gives 0, as it should
        np.exp(out, out=out)
        out += 1
        return np.reciprocal(out, out=out)


def log_odds(chances: Matrix) -> Matrix:
    """Return ``log(p / (1 - p))``."""
    out = 1 - chances
    with np.errstate(divide="ignore", over="ignore"):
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


def _as_array(X: Any) -> Matrix | None:
    """Return a table as one array, if its container can give that faithfully."""
    if type(X) is np.ndarray:
        return X
    if isinstance(X, pd.DataFrame):
        # Nullable types, or bools beside numbers, would make an object of each cell.
        is_plain = len(X) <= FEW_ROWS or X.iloc[:1].to_numpy().dtype != object
        return X.to_numpy() if is_plain else None
    if isinstance(X, list):
        return _pack_rows(X)
    # polars would turn a date beside a number into a number.
    if nw.dependencies.is_polars_dataframe(X) and all(kind.is_numeric() for kind in X.dtypes):
        return X.to_numpy()
    return None


def _pack_rows(rows: list[Any]) -> Matrix | None:
    """Unlike NumPy, ``struct`` takes no text for a number. It is also three times as fast."""
    if set(map(type, rows)) in ({list}, {tuple}) and set(map(type, rows[0])) <= {float, int, bool}:
        with suppress(struct.error):
            cells = bytearray().join(starmap(struct.Struct(f"{len(rows[0])}d").pack, rows))
            return np.frombuffer(cells).reshape(len(rows), len(rows[0]))
    return None


def _read_column(column: Column, estimator: Any, position: int) -> Matrix:
    if column.dtype.kind in "biuf":
        return column if column.dtype == np.float32 else as_floats(column)
    name, cells = column_label(estimator, position), np.asarray(column, dtype=object)
    if column.dtype.kind in "mM" or any(issubclass(t, str | bytes) for t in set(map(type, cells))):
        raise ValueError(f"{name} holds text or times, and numbers are needed. Convert or drop it.")
    try:
        return as_floats(cells)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold numbers: {error}") from error
