"""A table of finite numbers, dense or sparse, for a model that takes nothing else."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array


def as_features(X: Any, dtype: Any, way_out: str) -> Any:
    """Return an array or a CSR matrix. ``way_out`` says what to do about text."""
    # ``check_array`` would read times as ticks of some unit, with NaT as a huge number.
    if times := _time_columns(X):
        raise ValueError(
            f"X must hold numbers, and the column {times[0]!r} holds dates or times. Turn it into "
            "numbers first, such as days since a start."
        )
    if isinstance(X, pd.DataFrame) and any(kind.kind == "O" for kind in X.dtypes):
        X = X.astype(object).mask(X.isna(), np.nan)  # pd.NA would raise an obscure TypeError
    try:
        return check_array(X, "csr", dtype=dtype, input_name="X")
    except ValueError as error:
        if "could not convert" not in str(error):
            raise
        raise ValueError(f"X must hold numbers: {error}. {way_out}") from error


def _time_columns(X: Any) -> list[Any]:
    if isinstance(X, pd.DataFrame):
        return [name for name, dtype in X.dtypes.items() if dtype.kind in "mM"]
    if not hasattr(X, "columns") or not nw.dependencies.is_into_dataframe(X):
        return []
    return [name for name, dtype in nw.from_native(X).schema.items() if dtype.is_temporal()]
