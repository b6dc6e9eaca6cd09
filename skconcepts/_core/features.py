"""A table of finite numbers, dense or sparse, for a model that takes nothing else."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from skconcepts._core.columns import as_floats, as_numbers, split_columns, uniform_numbers
from skconcepts._core.tables import check_columns, column_names


def read_features(estimator: Any, X: Any, dtype: Any, way_out: str, *, reset: bool) -> Any:
    """Like ``as_features``, and record (``reset``) or check the columns."""
    if has_names := hasattr(X, "columns"):  # a wrong column explains more than its values do
        check_columns(estimator, X, reset=reset)
    features = as_features(X, dtype, way_out)
    if not has_names:
        check_columns(estimator, features, reset=reset)
    return features


def as_features(X: Any, dtype: Any, way_out: str) -> Any:
    """Return an array or a CSR matrix, of a ``dtype`` or of one in a list of them.

    ``way_out`` says what to do about text.
    """
    # The usual case is settled here, in a tenth of the time of scikit-learn's check.
    cells = uniform_numbers(X)
    if cells is None or cells.dtype not in (dtype if isinstance(dtype, list) else [dtype]):
        cells = _convert(X, dtype, way_out)
    return cells if sparse.issparse(cells) else as_numbers(cells, "X")


def _convert(X: Any, dtype: Any, way_out: str) -> Any:
    # ``check_array`` would read times as ticks of some unit, with NaT as a huge number.
    if times := _time_columns(X):
        raise ValueError(
            f"X must hold numbers, and the column {times[0]!r} holds dates or times. Turn it into "
            "numbers first, such as days since a start."
        )
    if isinstance(X, pd.DataFrame) and any(kind.kind == "O" for kind in X.dtypes):
        X = X.astype(object).mask(X.isna(), np.nan)  # pd.NA would raise an obscure TypeError
    elif isinstance(X, np.ma.MaskedArray):  # whose mask ``check_array`` would drop
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    try:
        finite = sparse.issparse(X)
        return check_array(X, "csr", dtype=dtype, ensure_all_finite=finite, input_name="X")
    except ValueError as error:
        if "could not convert" not in str(error):
            raise
        raise ValueError(f"{_text_column(X)} must hold numbers: {error}. {way_out}") from error


def _time_columns(X: Any) -> list[Any]:
    if isinstance(X, pd.DataFrame):
        return [name for name, dtype in X.dtypes.items() if dtype.kind in "mM"]
    if isinstance(X, np.ndarray):
        return [0] if X.dtype.kind in "mM" else []
    if not hasattr(X, "columns") or not nw.dependencies.is_into_dataframe(X):
        return []
    return [name for name, dtype in nw.from_native(X).schema.items() if dtype.is_temporal()]


def _text_column(X: Any) -> str:
    """Name the first column that is not numbers."""
    columns = split_columns(X) if np.ndim(X) == 2 else []
    for name, column in zip(column_names(X) or range(len(columns)), columns, strict=True):
        try:
            as_floats(column)
        except (TypeError, ValueError):
            return f"Column {name!r}"
    return "X"
