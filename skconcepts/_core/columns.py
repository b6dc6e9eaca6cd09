"""Users' containers become columns: 1-D NumPy or pandas arrays that have lost no value."""

from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import chain
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

# A NumPy array or a pandas ExtensionArray (which has no type information to name here).
Column: TypeAlias = Any
Array = NDArray[Any]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

# Below this many rows, setting up a vectorised path costs more than it saves.
FEW_ROWS = 48

_POLARS_WHOLE = {"Boolean", *(f"{u}Int{bits}" for u in ("", "U") for bits in (8, 16, 32, 64))}


def object_array(values: Collection[Any]) -> NDArray[np.object_]:
    """Hold values in a 1-D array as they are, even if each is a sequence."""
    return np.fromiter(values, dtype=object, count=len(values))


def as_column(values: Any, name: str) -> Column:
    """Return a 1-D container, or a table of one column, as a column."""
    if isinstance(values, pd.Series | pd.Index):
        return _from_pandas(values.array)
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return _from_pandas(values)
    if isinstance(values, list | tuple | range):
        return _from_list(values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return _from_numpy(values)
    if nw.dependencies.is_polars_series(values):
        return _from_polars(values)
    if values is None or np.isscalar(values) or isinstance(values, Iterator | Mapping | Set):
        raise ValueError(
            f"{name} should be a 1d array, list or Series with one entry a row; "
            f"got {type(values).__name__}."
        )
    if nw.dependencies.is_into_series(values):
        return _from_narwhals(nw.from_native(values, series_only=True))
    if not sparse.issparse(values) and not hasattr(values, "columns"):
        values = np.asanyarray(values)
        if values.ndim == 1:
            return _from_numpy(values)
    columns = split_columns(values, name)
    if len(columns) != 1:
        raise ValueError(f"{name} should be a 1d array; got a table of {len(columns)} columns.")
    return columns[0]


def split_columns(table: Any, name: str = "X") -> list[Column]:
    """Return the columns of a 2-D table, each in its own type."""
    if sparse.issparse(table):
        raise TypeError(f"{name} is sparse, and a dense table is needed. Pass {name}.toarray().")
    if isinstance(table, pd.DataFrame):
        shape = table.shape
        # A column costs as much to take out as a thousand cells to copy.
        if shape[0] <= 1000 and shape[1] > 4 and (numbers := uniform_numbers(table)) is not None:
            columns = list(numbers.T)
        else:
            columns = [_from_pandas(series.array) for _, series in table.items()]
    elif _is_list_of_rows(table):
        if len(widths := set(map(len, table))) > 1:
            raise ValueError(f"The rows of {name} differ in length: {sorted(widths)}.")
        shape = (len(table), widths.pop())
        cells = np.fromiter(chain.from_iterable(table), object, shape[0] * shape[1])
        columns = list(cells.reshape(shape).T)
    elif not isinstance(table, np.ndarray) and nw.dependencies.is_polars_dataframe(table):
        shape, columns = table.shape, list(map(_from_polars, table.get_columns()))
    elif not isinstance(table, np.ndarray) and nw.dependencies.is_into_dataframe(table):
        frame = nw.from_native(table, eager_only=True)
        shape, columns = frame.shape, [_from_narwhals(series) for series in frame.iter_columns()]
    else:
        array = _from_numpy(np.asanyarray(table))
        if array.ndim != 2:
            raise ValueError(
                f"{name} must be a 2-D table; got a {array.ndim}-D {type(table).__name__}. "
                "Reshape your data: for one column use frame[['name']] or array.reshape(-1, 1), "
                "and in a ColumnTransformer give a list of names."
            )
        shape, columns = array.shape, list(array.T)
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"{name} has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )
    return columns


def uniform_numbers(table: Any) -> NDArray[Any] | None:
    """Return a table as one array, if its columns are all of one plain numeric type; else None.

    This spares the work on each column, which is most of the time of a few rows.
    """
    if isinstance(table, pd.DataFrame):
        first, *others = table.dtypes.tolist() or [None]
        if not isinstance(first, np.dtype) or first.kind not in "biuf" or set(others) - {first}:
            return None
        table = table.to_numpy()
    elif type(table) is not np.ndarray and nw.dependencies.is_polars_dataframe(table):
        if len(set(table.dtypes)) != 1 or not all(map(_is_plain_number, table.get_columns())):
            return None
        table = table.to_numpy()
    is_plain = type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind in "biuf"
    return table if is_plain and table.size else None


def as_numbers(values: Any, name: str) -> NDArray[Any]:
    """Return finite numbers of any shape. Integers stay integers, so none is rounded."""
    array = np.asarray(values.to_numpy() if hasattr(values, "to_numpy") else _unmask(values))
    if array.dtype.kind == "O":
        array = np.array(np.where(pd.isna(array), np.nan, array).tolist())
    if array.dtype.kind == "O":  # such as Decimal
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers; got values of type {array.dtype}.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0, 0]
        raise ValueError(
            f"Input {name} contains NaN or infinity, first in row {row}. Drop or fill those rows."
        )
    return array


def as_floats(cells: Any) -> Floats:
    """Return floats of any shape, with NaN where a value is missing. Callers word the errors."""
    if isinstance(cells, pd.api.extensions.ExtensionArray) and cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float64, na_value=np.nan)
    array = _from_numpy(np.asanyarray(cells))
    if array.dtype.kind in "mM":  # NumPy would give ticks of the array's unit, and NaT as one
        raise ValueError("it holds times. Convert them to numbers, such as seconds.")
    if array.dtype.kind == "O":
        array = np.where(pd.isna(array), np.nan, array)
    return array.astype(np.float64, copy=False)


def writable(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Fix an array's type for a kernel, which a read-only array would compile again."""
    return array.astype(dtype, order="C", copy=not array.flags.writeable)


def count_rows(data: Any) -> int:
    """Count the rows of any container."""
    if hasattr(data, "shape"):
        return data.shape[0]
    return len(data if hasattr(data, "__len__") else np.asarray(data))


def take_rows(data: Any, rows: NDArray[np.intp]) -> Any:
    """Select rows by position, and return the same kind of container."""
    if isinstance(data, np.ndarray):
        # ``take`` is the faster, but copies the whole of an array that is not in row order.
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows]
    if isinstance(data, pd.DataFrame | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return data.take(rows)
    if sparse.issparse(data):
        return data.tocsr()[rows].asformat(data.format)
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows.tolist()]
    if nw.dependencies.is_into_dataframe(data) or nw.dependencies.is_into_series(data):
        return nw.from_native(data, eager_only=True, allow_series=True)[rows].to_native()
    return np.asarray(data)[rows]


def _is_list_of_rows(table: Any) -> bool:
    return (
        isinstance(table, list | tuple)
        and len(table) > 0
        and all(issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, table)))
    )


def _unmask(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    return values


def _from_list(cells: Collection[Any]) -> NDArray[Any]:
    # NumPy's own choice of type would turn 1 beside "a" into "1", or round a large integer.
    first = type(next(iter(cells), None))
    is_number = first in (bool, int, float) or issubclass(first, np.integer | np.floating)
    if is_number and set(map(type, cells)) == {first}:
        with suppress(OverflowError):
            return _from_numpy(np.fromiter(cells, first, len(cells)))
    return object_array(cells)


def _from_numpy(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported. Split it into real and imaginary columns.")
    return np.asarray(_unmask(array))


def _from_pandas(array: Any) -> Column:
    # StringArray, which holds Python strings, is a NumpyExtensionArray too.
    if isinstance(array, pd.arrays.NumpyExtensionArray):
        return _from_numpy(np.asarray(array))
    if isinstance(array.dtype, pd.ArrowDtype):
        arrow_type = array.dtype.pyarrow_dtype
        if arrow_type.num_fields:  # Arrow cannot group nested cells
            return object_array(array.tolist())
        if str(arrow_type) == "string_view":  # which few of Arrow's functions take
            return pd.arrays.ArrowExtensionArray(array.__arrow_array__().cast("large_string"))
        if hasattr(arrow_type, "index_type"):  # a dictionary, which may repeat or omit values
            return array.astype(pd.ArrowDtype(arrow_type.value_type))
    return array


@cache
def _has_pyarrow() -> bool:
    return find_spec("pyarrow") is not None


def _is_plain_number(series: Any) -> bool:
    """Tell whether NumPy holds a polars Series as it is."""
    kind = type(series.dtype).__name__
    return kind in ("Float32", "Float64") or (kind in _POLARS_WHOLE and not series.null_count())


def _from_polars(series: Any) -> Column:
    # The usual columns are settled here, in a tenth of the time that narwhals takes to start.
    if _is_plain_number(series):
        return series.to_numpy()
    if len(series) <= FEW_ROWS and type(series.dtype).__name__ == "String":
        return object_array(series.to_list())
    return _from_narwhals(nw.from_native(series, series_only=True))


def _from_narwhals(series: Any) -> Column:
    dtype = series.dtype
    if dtype == nw.Enum:  # its categories are in order
        categories = list(dtype.categories)
        return pd.Categorical(_from_narwhals(series.cast(nw.String)), categories, ordered=True)
    if dtype == nw.Categorical:
        series, dtype = series.cast(nw.String), nw.String()
    if dtype in (nw.Int128, nw.UInt128, nw.Object):
        return object_array(series.to_list())
    # Python's own times have no nanoseconds.
    if dtype == nw.Duration or (dtype == nw.Datetime and not dtype.time_zone):
        return series.to_numpy()
    if dtype.is_float() or ((dtype.is_integer() or dtype.is_boolean()) and not series.null_count()):
        return series.to_numpy()
    if (len(series) > FEW_ROWS or dtype == nw.Datetime) and _has_pyarrow():
        return _from_pandas(pd.arrays.ArrowExtensionArray(series.to_arrow()))
    return object_array(series.to_list())
