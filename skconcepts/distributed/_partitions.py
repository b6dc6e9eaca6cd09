"""Dask collections whose partitions hold the same rows.

Dask's optimiser joins small Parquet partitions, and does so differently for each choice of columns.
A partition's number therefore means nothing outside one computation. Everything here is one
expression over the user's collections, and a row is known by its position in the whole.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import object_array
from skconcepts._core.extras import import_extra

_FAN_IN = 8
_SAME_ROWS = "Take them all from one Dask DataFrame, as in frame[columns] and frame['y']."
_PRINTED_LIST = re.compile(r"""\[[\[(]*['"].*\]|\[[-\d\s.,\[\]]*\]""", re.DOTALL)


class Rows(NamedTuple):
    """Dask collections or, inside a task, one partition of each."""

    X: Any
    y: Any = None
    sample_weight: Any = None
    groups: Any = None
    positions: Any = None


def import_dask() -> Any:
    """Return ``dask``, with its DataFrames loaded."""
    import_extra("dask.dataframe", "dask")
    return import_extra("dask", "dask")


def read_rows(X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Rows:
    """Require Dask collections that are partitioned alike."""
    rows, frames = Rows(X, y, sample_weight, groups), import_dask().dataframe
    for name, data in rows._asdict().items():
        if data is None and name != "X":
            continue
        if not isinstance(data, frames.DataFrame | frames.Series):
            raise TypeError(
                f"{name} must be a Dask DataFrame or Series; got {type(data).__name__}. For data "
                "in memory, call the estimator's own method."
            )
        if data.npartitions != X.npartitions:
            raise ValueError(
                f"X has {X.npartitions} partitions and {name} has {data.npartitions}. {_SAME_ROWS}"
            )
    return rows


def with_positions(rows: Rows) -> Rows:
    """Number the rows of the whole, from 0."""
    ones = map_rows(_ones, rows._replace(y=None, sample_weight=None, groups=None), (None, "int64"))
    return rows._replace(positions=ones.cumsum() - 1)


def keep_together(rows: Rows, column: str) -> Rows:
    """Move the rows that share a value of a column of y into one partition."""
    if getattr(rows.y, "ndim", 1) == 1:
        return rows
    if column not in rows.y.columns:
        raise ValueError(f"y needs the column {column!r}; it has {list(rows.y.columns)}.")
    given = {name: data for name, data in rows._asdict().items() if data is not None}
    blank = rows._replace(**{name: blank_of(data) for name, data in given.items()})
    joined = map_rows(_side_by_side, rows, _side_by_side(blank))
    joined = joined.shuffle(f"y {list(rows.y.columns).index(column)}")
    for name, data in given.items():
        if data.ndim == 1:
            given[name] = joined[f"{name} 0"].rename(data.name)
        else:
            names = {f"{name} {at}": label for at, label in enumerate(data.columns)}
            given[name] = joined[list(names)].rename(columns=names)
    return Rows(**given)


def blank_of(data: Any) -> Any:
    """Return a pandas object of no rows, with the types of a Dask collection."""
    return import_dask().dataframe.utils.make_meta(data)


def first_rows(X: Any) -> Any:
    """Compute a few rows, from which to learn what a result looks like."""
    for partition in X.partitions:
        if len(head := partition.map_partitions(lambda rows: rows.head(8)).compute()):
            return head
    raise ValueError("X has 0 rows while a minimum of 1 is required.")


def check_not_printed(X: Any) -> None:
    """Refuse a partition of lists that Dask made strings: their brackets would count as text."""
    if X.shape[1:] == (1,):
        X = X.iloc[:, 0]
    if X.ndim == 1 and isinstance(X.dtype, pd.StringDtype):
        cells = X.head(8).dropna().tolist()
        if cells and all(map(_PRINTED_LIST.fullmatch, cells)):
            raise ValueError(
                f"X holds lists that were turned into strings, such as {cells[0]!r:.60}. Call "
                "dask.config.set({'dataframe.convert-string': False}) before you make the frame. "
                "If they are meant as text, pass X.astype(object)."
            )


def map_rows(work: Callable[[Rows], Any], rows: Rows, meta: Any) -> Any:
    """Return the lazy collection of each partition's result, aligned with the user's."""
    dask = import_dask()
    given = {name: data for name, data in rows._asdict().items() if data is not None}
    # As one node of the graph, a fitted model travels to each worker once, and is never hashed.
    shared = dask.delayed([work], traverse=False)
    return dask.dataframe.map_partitions(
        partial(_run, tuple(given)),
        *given.values(),
        shared,
        meta=meta,
        align_dataframes=False,
        enforce_metadata=False,
    )


def reduce_rows(work: Callable[[Rows], Any], add: Callable[[list[Any]], Any], rows: Rows) -> Any:
    """Compute a result for each partition, and add them in order. None stands for no rows."""
    dask = import_dask()
    level = map_rows(partial(_boxed, work), rows, (None, object)).to_delayed()
    add_boxes = dask.delayed(partial(_add_boxes, add))
    while len(level) > 1:
        level = [add_boxes(level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
    if (total := level[0].compute().iloc[0]) is None:
        raise ValueError("X has no row of positive weight, and at least 1 is required.")
    return total


def draw_uniform(keys: NDArray[Any], seed: int) -> NDArray[np.float64]:
    """Return a number in [0, 1) that only the 64-bit key and the seed decide."""
    mixed = pd.util.hash_array(pd.util.hash_array(keys) ^ np.uint64(seed))
    return (mixed >> np.uint64(11)) * 2.0**-53


def _run(names: tuple[str, ...], *arguments: Any) -> Any:
    *partitions, (work,) = arguments
    for name, data in zip(names, partitions, strict=True):
        if len(data) != len(partitions[0]):
            raise ValueError(
                f"A partition of X has {len(partitions[0])} rows, and that of {name} has "
                f"{len(data)}. {_SAME_ROWS}"
            )
    return work(Rows(**dict(zip(names, partitions, strict=True))))


def _ones(rows: Rows) -> Any:
    return pd.Series(1, rows.X.index, np.int64)


def _side_by_side(rows: Rows) -> Any:
    columns = {
        f"{name} {at}": column.reset_index(drop=True)
        for name, data in rows._asdict().items()
        if data is not None
        for at, (_, column) in enumerate(pd.DataFrame(data).items())
    }
    return pd.DataFrame(columns)


def _box(value: Any) -> Any:
    return pd.Series(object_array([value]), dtype=object)


def _boxed(work: Callable[[Rows], Any], rows: Rows) -> Any:
    return _box(work(rows) if len(rows.X) else None)


def _add_boxes(add: Callable[[list[Any]], Any], boxes: Sequence[Any]) -> Any:
    results = [box.iloc[0] for box in boxes if box.iloc[0] is not None]
    return _box(add(results) if len(results) > 1 else next(iter(results), None))
