"""Rows of features become states: continuous columns are binned, and equal rows are one state."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from skconcepts._core.columns import Column, Floats, as_floats
from skconcepts._core.counting import split_like
from skconcepts._core.levels import Codes, Vocabulary
from skconcepts._core.tables import read_table
from skconcepts._core.validation import check_dense_size, check_number
from skconcepts.reinforcement._labels import distinct, merge_labels, sorted_codes

Edges = list[Floats | None]
Namer = Callable[[int], str]

_FEW_VALUES = 16
# Rows that recur this often, on average, are states as they stand.
_RECURRENCE = 4
_LARGE_LOG = 1_000


def read_states(estimator: Any, X: Any, *, reset: bool) -> list[Column]:
    """Split X into columns. A sparse X, as one-hot encoders give, is made dense."""
    if sparse.issparse(X):
        check_dense_size(X.shape[0], X.shape[1], "Pass states as ordinal codes and not one-hot.")
        X = X.toarray(order="F")
    return read_table(estimator, X, reset=reset)


def requested_bins(n_bins: Any, names: Sequence[Any]) -> dict[int, Any]:
    """Validate ``n_bins``, and return the counts that a dict asks for, by position."""
    if not isinstance(n_bins, Mapping):
        check_number("n_bins", n_bins, at_least=1, integer=True, also=["auto", None])
        return {}
    positions = {name: j for j, name in enumerate(names)} | {j: j for j in range(len(names))}
    for key, count in n_bins.items():
        if key not in positions:
            raise ValueError(f"n_bins names the column {key!r}, and X has {list(names)}.")
        check_number(f"n_bins[{key!r}]", count, at_least=1, integer=True, also=["auto", None])
    return {positions[key]: count for key, count in n_bins.items()}


def choose_edges(
    columns: list[Column],
    weights: Floats | None,
    n_bins: Any,
    requested: Mapping[int, Any],
    namer: Namer,
    n_rows: float | None = None,
) -> Edges:
    """Return each column's inner bin edges, or None where its values are levels.

    ``n_rows`` is the size of the log, if the columns hold only its distinct states.
    """
    if weights is not None:
        columns, weights = [column[weights > 0] for column in columns], weights[weights > 0]
    if n_rows is None:
        n_rows = len(columns[0]) if weights is None else np.maximum(weights, 1).sum()
    counts = {j: count for j, count in requested.items() if count}
    free = {j: column for j, column in enumerate(columns) if j not in requested}
    if n_bins == "auto":
        counts |= dict.fromkeys(_measurements(free, n_rows), n_bins)
    elif isinstance(n_bins, int | np.integer):
        counts |= {j: n_bins for j, column in free.items() if _is_continuous(column, int(n_bins))}
    # The count at which a histogram's error falls fastest.
    automatic = max(round(n_rows ** (1 / (len(counts) + 2))), 2)
    counts = {j: automatic if count == "auto" else count for j, count in counts.items()}
    return [
        _quantiles(_as_floats(column, namer(j)), weights, counts[j]) if j in counts else None
        for j, column in enumerate(columns)
    ]


def apply_edges(columns: list[Column], edges: Edges, namer: Namer) -> list[Column]:
    """Replace each binned column by its bins' numbers, with -1 for missing."""
    binned = list(columns)
    for j, inner in enumerate(edges):
        if inner is not None:
            values = _as_floats(columns[j], namer(j))
            binned[j] = np.where(np.isnan(values), -1, inner.searchsorted(values, "right"))
    return binned


def index_states(columns: list[Column], namer: Namer) -> tuple[Codes, list[NDArray[Any]]]:
    """Return each row's state, and the columns of the distinct states in sorted order."""
    coded = [sorted_codes(c, namer(j), keep_missing=True) for j, c in enumerate(columns)]
    if len(coded) == 1:
        return coded[0][0], [coded[0][1]]
    keys, n_keys = np.zeros(len(columns[0]), np.intp), 1
    for codes, levels in coded:
        if n_keys * len(levels) >= 2**62:
            keys, found = distinct(keys, n_keys)
            n_keys = len(found)
        keys *= len(levels)
        keys += codes
        n_keys *= len(levels)
    states, found = distinct(keys, n_keys)
    examples = np.empty(len(found), np.intp)
    examples[states] = np.arange(len(states))
    return states, [levels[codes[examples]] for codes, levels in coded]


def stack_states(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """Join columns in one array, of objects unless they have one type."""
    alike = len({column.dtype for column in columns}) == 1
    return np.stack(columns, axis=1, dtype=None if alike else object)


def merge_states(tables: Sequence[NDArray[Any]], namer: Namer) -> tuple[NDArray[Any], list[Codes]]:
    """Return the sorted union of several tables of states, and the place of each one's in it."""
    merged = [merge_labels([t[:, j] for t in tables], namer(j)) for j in range(tables[0].shape[1])]
    states, found = index_states([np.concatenate(places) for _, places in merged], namer)
    table = stack_states([levels[codes] for (levels, _), codes in zip(merged, found, strict=True)])
    return table, split_like(states, tables)


class StateFinder:
    """Finds the rows of new data among known states."""

    def __init__(self, states: NDArray[Any], edges: Edges, namer: Namer) -> None:
        self.edges, self.namer = edges, namer
        self.binned = np.array([inner is not None for inner in edges])
        self.vocabularies, self.codes = {}, np.empty(states.shape, np.int64)
        for j, column in enumerate(states.T):
            if self.binned[j]:
                self.codes[:, j] = column
            else:
                self.codes[:, j], levels = sorted_codes(column, namer(j), keep_missing=True)
                self.vocabularies[j] = Vocabulary.of_fitted(levels, namer(j))
        self.multipliers = np.random.default_rng(0).integers(2**63, size=len(edges)) | 1
        self.index = pd.Index(self.codes @ self.multipliers)

    @cached_property
    def _state_of_level(self) -> Codes:
        return np.append(self.codes[:, 0].argsort(), -1)

    @cached_property
    def _scales(self) -> Floats:
        # A level that differs is further away than any bins can be.
        reach = sum(len(inner) + 2 for inner in self.edges if inner is not None)
        return np.where(self.binned, 1.0, reach)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.codes * self._scales)

    def find(self, columns: list[Column]) -> Codes:
        """Return each row's state; else the nearest that differs only in bins; else -1."""
        columns = apply_edges(columns, self.edges, self.namer)
        for j, vocabulary in self.vocabularies.items():
            columns[j] = vocabulary.encode(columns[j])
        if len(columns) == 1 and self.vocabularies:
            return self._state_of_level[columns[0]]
        codes = np.stack(columns, axis=1)
        # Rows are matched by a 64-bit hash of their codes.
        states = self.index.get_indexer(codes @ self.multipliers)
        if self.binned.any() and (unseen := (states < 0).nonzero()[0]).size:
            limit = self._scales.max() - 0.5 if self.vocabularies else np.inf
            gaps, near = self._tree.query(codes[unseen] * self._scales, distance_upper_bound=limit)
            states[unseen] = np.where(np.isfinite(gaps), near, -1)
        return states


def _as_floats(column: Column, name: str) -> Floats:
    try:
        return as_floats(column)
    except ValueError as error:
        raise ValueError(f"{name} is binned, so it must hold numbers: {error}") from None


def _is_continuous(column: Column, few: int, *, whole_too: bool = False) -> bool:
    """Tell whether a column holds fractions, and more than a few values."""
    if column.dtype.kind not in ("fiu" if whole_too else "f"):
        kinds = ["floating", "mixed-integer-float", "decimal"] + ["integer"] * whole_too
        if (
            column.dtype != object
            or pd.api.types.infer_dtype(column[~pd.isna(column)]) not in kinds
        ):
            return False
    for part in (column[:1000], column):  # the first rows usually settle it
        values = _as_floats(part, "")
        values = values[np.isfinite(values)]
        if (whole_too or (values != values.round()).any()) and len(pd.unique(values)) > few:
            return True
    return False


def _measurements(columns: dict[int, Column], n_rows: float) -> list[int]:
    """Find the columns that must be binned for states to recur."""
    fractional = [j for j, column in columns.items() if _is_continuous(column, _FEW_VALUES)]
    # One column usually shows that rows do not recur, which saves comparing them all.
    tables = [[columns[j] for j in fractional[:1]], list(columns.values())]
    if fractional and all(_count_distinct(table) * _RECURRENCE <= n_rows for table in tables):
        return []
    rest = {j: column for j, column in columns.items() if j not in fractional}
    # Whole numbers are usually ids or coordinates, but ages and prices make each row unique.
    if n_rows >= _LARGE_LOG and len(columns) > 1:
        whole = [j for j in rest if _is_continuous(rest[j], _FEW_VALUES, whole_too=True)]
        if whole and 2 * _count_distinct(list(rest.values())) > n_rows:
            return fractional + whole
    return fractional


def _count_distinct(columns: list[Column]) -> int:
    return len(pd.DataFrame(dict(enumerate(columns)), copy=False).drop_duplicates())


def _quantiles(values: Floats, weights: Floats | None, n_bins: int) -> Floats:
    """Return edges, each a logged value, that give bins of about equal weight."""
    present = ~np.isnan(values)
    values = values[present]
    if len(values) == 0:
        return values
    shares = np.arange(1, n_bins) / n_bins
    if weights is None:
        ordered, positions = np.sort(values), (shares * len(values)).astype(np.intp)
    else:
        order = values.argsort()
        ordered, running = values[order], weights[present][order].cumsum()
        positions = running.searchsorted(shares * running[-1], "right")
    # An edge at the least value would bound an empty bin: move it up to the next value.
    second = ordered.searchsorted(ordered[0], "right")
    positions = np.maximum(positions, second)
    return np.unique(ordered[positions[positions < len(ordered)]])
