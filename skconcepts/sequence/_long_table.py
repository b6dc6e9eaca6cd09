"""From a table with one row an event to one row a sequence."""

from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import as_column, object_array
from skconcepts._core.levels import factorize, narrow
from skconcepts._core.ragged import Ragged
from skconcepts.sequence._input import sort_symbols, split_rows


def to_sequences(
    table: Any,
    *,
    id: Hashable | list[Hashable],
    event: Hashable | list[Hashable],
    time: Hashable | list[Hashable] | None = None,
) -> pd.Series:
    """Gather a long table's events into one sequence for each id, in order of time.

    Parameters
    ----------
    table : pandas or polars DataFrame
        One row for each event.
    id : column name or list of names
        What tells the sequences apart.
    event : column name or list of names
        The values of the sequence; a missing one is a gap. A list of names gives arrays of
        (step, feature) numbers, for Gaussian emissions.
    time : column name or list of names, optional
        What to sort by: numbers, dates or ordered categories. Ties, and all rows if it is not
        given, keep the table's order. Only the order counts, not the time between events.

    Returns
    -------
    pandas.Series
        An array for each sequence, indexed by the sorted ids.

    Examples
    --------
    >>> import pandas as pd
    >>> from skconcepts.sequence import to_sequences
    >>> log = pd.DataFrame({"user": ["b", "a", "a"], "at": [1, 9, 2], "page": ["x", "y", "z"]})
    >>> to_sequences(log, id="user", time="at", event="page").map(list).to_dict()
    {'a': ['z', 'y'], 'b': ['x']}
    """
    if not nw.dependencies.is_into_dataframe(table):
        raise TypeError(f"table must be a DataFrame; got {type(table).__name__}.")
    if len(table) == 0:
        raise ValueError("table has no rows.")
    id_names = _names(table, id, "id")
    ids = [_rank(table, name, "id") for name in id_names]
    times = [] if time is None else [_times(table, name) for name in _names(table, time, "time")]
    order = np.lexsort([*reversed(times), *(ranks for ranks, _ in reversed(ids))])
    begins = np.any([np.diff(ranks[order], prepend=-1) for ranks, _ in ids], axis=0).nonzero()[0]
    labels = [values[ranks[order[begins]]] for ranks, values in ids]
    if len(ids) > 1:
        index = pd.MultiIndex.from_arrays(labels, names=id_names)
    else:
        index = pd.Index(labels[0], name=id_names[0], tupleize_cols=False)

    names = _names(table, event, "event")
    events = [_values(table, name) for name in names]
    if isinstance(event, list):
        try:
            events = [np.column_stack([column.astype(np.float64) for column in events])]
        except (TypeError, ValueError) as error:
            raise ValueError(f"A list of event columns must hold numbers: {error}") from None
    sequences = Ragged(events[0][order], np.append(begins, len(order)))
    return pd.Series(
        object_array(split_rows(*sequences)),
        index,
        name=None if isinstance(event, list) else event,
    )


def _names(table: Any, names: Any, role: str) -> list[Hashable]:
    names = names if isinstance(names, list) else [names]
    if not names or any(name not in table.columns for name in names):
        raise ValueError(f"{role} must name columns among {list(table.columns)}; got {names}.")
    return names


def _values(table: Any, name: Hashable) -> NDArray[Any]:
    column = as_column(table[name], f"Column {name!r}")
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column
    codes, levels = factorize(column, f"Column {name!r}")
    return narrow(levels).take(codes)


def _refuse_missing(missing: Any, name: Hashable, role: str) -> None:
    if missing.any():
        raise ValueError(
            f"The {role} column {name!r} is missing in row {missing.argmax()}. Drop or fill it."
        )


def _rank(table: Any, name: Hashable, role: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
    codes, levels = factorize(as_column(table[name], role), f"Column {name!r}")
    if levels[-1] is None:
        _refuse_missing(codes == len(levels) - 1, name, role)
    values, positions = sort_symbols(levels)
    return positions.take(codes), values


def _times(table: Any, name: Hashable) -> NDArray[Any]:
    """Return an array that sorts as the column's times do."""
    series = nw.from_native(table[name], series_only=True)
    _refuse_missing(series.is_null().to_numpy(), name, "time")
    if nw.is_ordered_categorical(series):
        return pd.Index(series.cat.get_categories().to_list()).get_indexer(series.to_list())
    if getattr(series.dtype, "time_zone", None):
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if (times := series.to_numpy()).dtype.kind in "biufmM":
        _refuse_missing(pd.isna(times), name, "time")
        return times
    ranks, values = _rank(table, name, "time")
    if not any(isinstance(value, str) for value in values):
        return ranks
    # As text, "10" sorts before "9", and "1/2/2024" before "31/12/2023".
    try:
        return pd.to_datetime(values, format="ISO8601", utc=True).asi8[ranks]
    except ValueError:
        raise ValueError(
            f"The time column {name!r} holds text that is not ISO 8601 dates, such as "
            f"{values[0]!r}. Convert it to numbers or dates, so that its order is not in doubt."
        ) from None
