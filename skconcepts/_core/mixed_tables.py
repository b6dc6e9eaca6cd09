"""A table of numbers, categories and times as one float matrix, and back: for generators.

``encode_table`` gives the matrix and a *schema*, which holds only arrays and builtins, so that it
can be a fitted attribute. ``decode_table`` turns any such matrix into a table with the columns,
dtypes and container of the original. In the matrix, NaN is a missing value of any kind.

``schema["columns"]`` has a dict for each column, with ``"missing"`` (whether any value was) and a
``"kind"``:

- ``"category"``: the matrix holds positions in ``"levels"``, which are sorted, or in their
  declared order if ``"ordered"``. A column with no value at all is a category with no levels.
- ``"number"``: it holds numbers from ``"low"`` to ``"high"``. Integers and times are counted in
  steps from the least. Decoding clips to that range, and rounds as the original was rounded.
  Times with a zone are counted in UTC or, if there is a ``"zone"``, on its clocks.
"""

import datetime as dt
import re
from decimal import Decimal
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Column, Floats, as_column, object_array
from skconcepts._core.levels import (
    Codes,
    Levels,
    Vocabulary,
    declared_order,
    factorize,
    level_order,
)
from skconcepts._core.tables import column_label, column_names, column_position, read_table

Spec = dict[str, Any]

_MAX_DECIMALS = 8
_DISCRETE_REPEATS = 10
_LARGEST_STEP_COUNT = float(2**64 - 2048)  # the last float that fits a uint64


class Measurements(NamedTuple):
    """The values that a column of numbers or times has, and their rows."""

    values: NDArray[Any]
    present: NDArray[np.bool_]


def encode_table(estimator: Any, X: Any, categorical_features: Any = None) -> tuple[Floats, Spec]:
    """Return X as a matrix, and its schema. The estimator records the columns' number and names.

    ``categorical_features`` lists columns of numbers or times to treat as categories.
    """
    columns = read_table(estimator, X, reset=True)
    if not (categorical_features is None or pd.api.types.is_list_like(categorical_features)):
        raise ValueError(
            "categorical_features must be None or a list of column names or positions; "
            f"got {categorical_features!r}."
        )
    listed = () if categorical_features is None else categorical_features
    declared = {column_position(estimator, each, "categorical_features") for each in listed}
    matrix, specs = np.full((len(columns), len(columns[0])), np.nan), []
    for position, (column, out) in enumerate(zip(columns, matrix, strict=True)):
        name = column_label(estimator, position)
        numbers = None if position in declared else read_measurements(column, name)
        cell = _first_cell(column)
        zone = _zone_name(getattr(cell, "tzinfo", None))
        if numbers is None:
            spec = _encode_levels(column, name, out)
        elif zone and (local := _on_clock(numbers.values, zone)) is not None:
            spec = _encode_numbers(local, numbers.present, out) | {"zone": zone}
        else:
            spec = _encode_numbers(*numbers, out)
        specs.append(spec | {"missing": bool(np.isnan(out).any()), "cell": _cell_type(cell)})
    return matrix.T, _describe_container(X, len(columns)) | {"columns": specs}


def decode_table(schema: Spec, matrix: Floats) -> Any:
    """Return the table that a matrix stands for. Put NaN only in columns that are ``"missing"``."""
    columns = [
        _decode(spec, numbers, as_objects=dtype["name"] in ("object", "Object", "Decimal"))
        for spec, dtype, numbers in zip(schema["columns"], schema["dtypes"], matrix.T, strict=True)
    ]
    container, dtypes = schema["container"], schema["dtypes"]
    if container in ("list", "numpy"):
        table = np.empty(matrix.shape, dtypes[0]["name"])
        for out, (values, rows) in zip(table.T, columns, strict=True):
            out[rows >= 0] = values[rows[rows >= 0]]
            if (rows < 0).any():
                out[rows < 0] = None  # NumPy makes this NaN or NaT, where it must
        return table.tolist() if container == "list" else table
    if container == "pandas":
        arrays = (_to_pandas(*each, dtype) for each, dtype in zip(columns, dtypes, strict=True))
        # pandas would guess another type for bare objects.
        series = (
            pd.Series(a, dtype=object, copy=False) if a.dtype == object else a for a in arrays
        )
        frame = pd.DataFrame(dict(enumerate(series)), copy=False)
        frame.columns = pd.Index(schema["names"])
        return frame
    named = zip(schema["names"], columns, dtypes, strict=True)
    parts = [_to_narwhals(*column, dtype, container).alias(name) for name, column, dtype in named]
    return parts[0].to_frame().with_columns(parts[1:]).to_native()


def read_measurements(column: Column, name: str) -> Measurements | None:
    """Return a column's numbers, times (in UTC) or durations; None if it holds anything else."""
    present = ~np.asarray(pd.isna(column))
    if isinstance(column, pd.Categorical) or not present.any():
        return None
    values = _to_numpy(column if present.all() else column[present])
    if values is None:
        return None
    if values.dtype.kind == "f":
        if np.isnan(values).any():  # Arrow holds NaN beside null
            present[present] = kept = ~np.isnan(values)
            values = values[kept]
        if np.isinf(values).any():
            row = present.nonzero()[0][np.isinf(values).argmax()]
            raise ValueError(f"{name} holds infinity in row {row}. Drop it, or make it missing.")
    return Measurements(values, present) if len(values) else None


def is_discrete(n_distinct: int, n_values: int, n_quantiles: int) -> bool:
    """Tell whether a column's numbers repeat so often that no others should be drawn."""
    return bool(n_distinct <= min(n_quantiles, n_values / _DISCRETE_REPEATS))


def _to_numpy(column: Column) -> NDArray[Any] | None:
    if column.dtype.kind in "iufmM":
        if isinstance(column, pd.arrays.ArrowExtensionArray):
            return column.__arrow_array__().to_numpy()
        return np.asarray(column.tz_convert(None) if getattr(column, "tz", None) else column)
    if isinstance(column[0], str):
        return None
    cells = np.asarray(column, dtype=object)
    match pd.api.types.infer_dtype(cells):
        case "integer":
            integers = pd.Series(cells, dtype=object).infer_objects().to_numpy()
            return integers if integers.dtype.kind in "iu" else None  # past 64 bits, they are ids
        case "floating" | "mixed-integer-float" | "decimal":
            return cells.astype(np.float64)
        case "date":
            return cells.astype("datetime64[D]")
        case "datetime" | "datetime64":
            return pd.to_datetime(cells, utc=True).tz_convert(None).to_numpy()
        case "timedelta" | "timedelta64":
            return pd.to_timedelta(cells).to_numpy()
    return None


def _encode_numbers(values: NDArray[Any], present: NDArray[np.bool_], out: Floats) -> Spec:
    spec: Spec = {"kind": "number", "storage": values.dtype.name}
    if values.dtype.kind == "f":
        out[present] = values
        bounds = {"low": float(values.min()), "high": float(values.max())}
        return spec | bounds | {"decimals": _count_decimals(values)}
    # Differences wrap around in uint64 and come out right, for any integer type.
    origin = values.min(keepdims=True).astype(np.uint64)
    steps = values.astype(np.uint64) - origin
    step = np.gcd.reduce(steps) or np.uint64(1)
    steps //= step
    out[present] = steps
    return spec | {"low": 0, "high": int(steps.max()), "origin": int(origin[0]), "step": int(step)}


def _zone_name(zone: Any) -> str | None:
    if in_dateutil := re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?([^/].*)'\)", repr(zone)):
        return in_dateutil[1]
    return getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's, or pytz's


def _on_clock(instants: NDArray[Any], zone: str) -> NDArray[Any] | None:
    """Return the local times of instants, if they keep to a step that summer time would upset."""

    def step(times: NDArray[Any]) -> Any:
        gaps = np.diff(times)
        return np.gcd.reduce(gaps.view(np.int64)).astype(gaps.dtype)

    rows, distinct = pd.factorize(instants)
    local = pd.DatetimeIndex(distinct, tz="UTC").tz_convert(zone).tz_localize(None)
    # Where clocks go forward at midnight, that day starts at one o'clock.
    for times in (local.normalize().to_numpy(), local.to_numpy()):
        is_coarse = step(times) > np.timedelta64(1, "h") and step(times) >= step(distinct)
        if is_coarse and np.array_equal(_to_utc(times, zone), distinct):
            return times.take(rows)
    return None


def _to_utc(times: NDArray[Any], zone: str) -> NDArray[Any]:
    """A local time that comes twice is the first, and one that is skipped is the next."""
    rows, distinct = pd.factorize(times)
    zoned = pd.DatetimeIndex(distinct).tz_localize(zone, True, "shift_forward")
    return zoned.tz_convert(None).to_numpy().take(rows)


def _count_decimals(values: NDArray[Any]) -> int | None:
    def is_rounded(part: NDArray[Any], decimals: int) -> bool:
        with np.errstate(over="ignore"):
            return np.array_equal(part.astype(np.float64).round(decimals).astype(part.dtype), part)

    counts = range(_MAX_DECIMALS + 1)
    return next((k for k in counts if is_rounded(values[:64], k) and is_rounded(values, k)), None)


def _encode_levels(column: Column, name: str, out: Floats) -> Spec:
    codes, levels = factorize(column, name)
    known = levels[:-1] if levels[-1] is None else levels
    declared = declared_order(column, name) if len(known) else None
    if declared is None:
        order = level_order(known)
    else:
        order = Vocabulary(declared, name).encode(known).argsort()
    np.append(order.argsort(), np.nan).take(codes, out=out)
    return {"kind": "category", "levels": known[order], "ordered": declared is not None}


def _first_cell(column: Column) -> Any:
    """Return the first cell that is not missing, if there is one."""
    cell = column[0]
    return column[np.asarray(pd.isna(column)).argmin()] if pd.isna(cell) is True else cell


def _cell_type(cell: Any) -> str:
    """Name the Python type of a value, where levels and NumPy's types would lose it."""
    if isinstance(cell, dt.datetime):
        return "instant" if cell.tzinfo else "datetime"
    kinds = {"bool": bool | np.bool_, "float": float, "decimal": Decimal, "date": dt.date}
    return next((kind for kind, cls in kinds.items() if isinstance(cell, cls)), "other")


def _decode(spec: Spec, numbers: Floats, as_objects: bool) -> tuple[NDArray[Any], Codes]:
    """Return values, and each row's position among them, which is -1 where it is missing."""
    missing = np.isnan(numbers)
    numbers = np.where(missing, 0, numbers)
    if spec["kind"] == "category":
        rows = np.where(missing, -1, numbers.astype(np.intp))
        return _as_cells(spec["levels"], spec["cell"]), rows
    numbers = numbers.clip(float(spec["low"]), float(spec["high"]))
    values: NDArray[Any]
    if "step" in spec:
        steps = np.minimum(numbers.round(), _LARGEST_STEP_COUNT).astype(np.uint64)
        steps = np.minimum(steps, np.uint64(spec["high"]))
        values = (steps * np.uint64(spec["step"]) + np.uint64(spec["origin"])).view(np.int64)
    else:
        values = numbers if spec["decimals"] is None else numbers.round(spec["decimals"])
    values = values.astype(spec["storage"])
    if "zone" in spec:
        values = _to_utc(values, spec["zone"])
    if as_objects or spec["cell"] == "decimal":
        if values.dtype.name.endswith("[ns]"):  # which Python's times cannot hold
            values = values.astype(values.dtype.name.replace("[ns]", "[us]"))
        values = _as_cells(values.astype(object), spec["cell"])
    return values, np.where(missing, -1, np.arange(len(numbers)))


def _as_cells(values: Levels, cell: str) -> Levels:
    def restore(value: Any) -> Any:
        if cell == "bool" and value in (0, 1):
            return bool(value)
        if cell in ("float", "decimal") and isinstance(value, int | float):
            return float(value) if cell == "float" else Decimal(repr(value))
        if cell in ("date", "instant") and isinstance(value, dt.datetime):
            return value.date() if cell == "date" else value.replace(tzinfo=dt.UTC)
        return value

    return values if cell in ("other", "datetime") else object_array(list(map(restore, values)))


def _describe_container(X: Any, width: int) -> Spec:
    names = column_names(X)
    if isinstance(X, pd.DataFrame):
        return {"container": "pandas", "names": names, "dtypes": list(map(_describe, X.dtypes))}
    if names is not None:
        frame = nw.from_native(X, eager_only=True)
        dtypes = list(map(_describe_narwhals, frame.schema.dtypes()))
        return {"container": str(frame.implementation), "names": names, "dtypes": dtypes}
    is_list = isinstance(X, list | tuple)
    name = "object" if is_list or np.ma.is_masked(X) else str(np.asarray(X).dtype)
    return {"container": "list" if is_list else "numpy", "dtypes": [{"name": name}] * width}


def _describe(dtype: Any) -> Spec:
    """Describe a pandas dtype in builtins. Its name alone is ambiguous for these few."""
    if isinstance(dtype, pd.CategoricalDtype):
        index = dtype.categories
        levels = index.to_numpy(dtype=object)
        if len(index):
            levels = _as_cells(factorize(as_column(index, "X"), "X")[1], _cell_type(index[0]))
        inner = _describe(index.dtype)
        return {"name": "category", "levels": levels, "of": inner, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        return {"name": f"string[{dtype.storage}]"}
    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        schema = pa.schema({"column": dtype.pyarrow_dtype})
        return {"name": "arrow", "schema": schema.serialize().to_pybytes()}
    if isinstance(dtype, pd.DatetimeTZDtype) and "(" in str(dtype.tz):  # pandas cannot read it back
        zone = _zone_name(dtype.tz) or dt.timezone(dtype.tz.utcoffset(None) or dt.timedelta())
        return {"name": f"datetime64[{dtype.unit}, {zone}]"}
    return {"name": str(dtype)}


def _rebuild(dtype: Spec) -> Any:
    if dtype["name"] == "category":
        categories = pd.Index(dtype["levels"], _rebuild(dtype["of"]), tupleize_cols=False)
        return pd.CategoricalDtype(categories, dtype["ordered"])
    if dtype["name"] == "arrow":
        import pyarrow as pa

        return pd.ArrowDtype(pa.ipc.read_schema(pa.py_buffer(dtype["schema"])).types[0])
    return pd.api.types.pandas_dtype(dtype["name"])


def _to_pandas(values: NDArray[Any], rows: Codes, description: Spec) -> Column:
    dtype = _rebuild(description)
    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        array = pd.arrays.ArrowExtensionArray(pa.array(values).cast(dtype.pyarrow_dtype))
    elif isinstance(dtype, pd.DatetimeTZDtype):
        array = pd.to_datetime(values, utc=True).astype(dtype).array
    elif isinstance(dtype, np.dtype):
        values = values.astype(dtype, copy=False)
        is_full = rows.min() >= 0
        return (
            values.take(rows) if is_full else pd.api.extensions.take(values, rows, allow_fill=True)
        )
    else:
        array = pd.array(values, dtype)
    return array.take(rows, allow_fill=True)


def _describe_narwhals(dtype: Any) -> Spec:
    options = ("time_unit", "time_zone", "categories", "precision", "scale")
    given = {option: getattr(dtype, option) for option in options if hasattr(dtype, option)}
    return {"name": type(dtype).__name__, "options": given}


def _to_narwhals(values: NDArray[Any], rows: Codes, description: Spec, backend: Any) -> Any:
    # narwhals has no type for a column of nulls.
    unknown = description["name"] == "Unknown"
    dtype: Any = None if unknown else getattr(nw, description["name"])(**description["options"])
    if values.dtype.kind == "O":
        series = nw.new_series("", [*values, None], dtype, backend=backend)
        return series[np.where(rows < 0, len(values), rows)]
    series = nw.new_series("", values, backend=backend).cast(dtype)
    return series.scatter((rows < 0).nonzero()[0].tolist(), None) if (rows < 0).any() else series
