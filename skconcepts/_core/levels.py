"""Values become integer codes.

A *level* is the one builtin value that stands for all spellings of a value: 1 for 1.0 and
``int32(1)``, None for NaN, ``pd.NA`` and NaT, NFC for any Unicode text. Rows are grouped in C
first, so that Python sees each distinct value once.
"""

import datetime as dt
import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property
from itertools import repeat
from numbers import Number
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import FEW_ROWS, Column, as_column, object_array

Codes = NDArray[np.intp]
Levels = NDArray[np.object_]

_KINDS: dict[str, Any] = {
    "text": str,
    "dates": (dt.datetime, np.datetime64),
    "durations": (dt.timedelta, np.timedelta64),
    "numbers": Number,  # after durations, since NumPy's count as integers
    "bytes": bytes,
}
_IDENTITY_SAMPLE = 4096
_MANY_VALUES = 10_000
_STRINGS_END_AT_NUL = len(pd.unique(object_array(["a\0b", "a\0c"]))) == 1  # in older pandas


def factorize(column: Column, name: str) -> tuple[Codes, Levels]:
    """Return ``codes`` and distinct ``levels``, in order of appearance with missing last.

    ``levels[codes]`` is the column. ``name`` is for error messages.
    """
    codes, values, distinct = group_rows(column, name)
    levels = as_levels(values, name)
    if levels is values and (distinct or _are_distinct(levels)):
        return codes, levels
    merged, levels = _factorize_objects(levels, name)
    return merged.take(codes), levels


class Vocabulary:
    """Finds known levels in new columns, at a cost that does not grow with their number."""

    def __init__(self, levels: Levels, name: str) -> None:
        self.name = name
        self.kinds = kinds_of(levels)
        self.levels = levels

    @classmethod
    def of_fitted(cls, values: NDArray[Any], name: str) -> "Vocabulary":
        """Start from a fitted attribute, whose levels may have been given a NumPy type."""
        return cls(as_levels(values.astype(object), name), name)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return dict(zip(self.levels.tolist(), range(len(self.levels)), strict=True))

    @cached_property
    def _text_index(self) -> pd.Index:
        return pd.Index(self.levels[:-1] if self.levels[-1] is None else self.levels, dtype=object)

    @cached_property
    def _arrow_text(self) -> Column:
        return pd.array(self._text_index.to_numpy(), dtype="string[pyarrow]")

    def position(self, level: Hashable) -> int:
        """Return the position of what is already a level, or -1."""
        return self._positions.get(level, -1)

    def encode(self, column: Column) -> Codes:
        """Return each row's position among the levels, or -1 for an unseen value."""
        groups, positions = self.locate(column)
        return positions.take(groups)

    def locate(self, column: Column) -> tuple[Codes, Codes]:
        """Return ``encode`` in two steps, to save a pass: it is ``positions[groups]``."""
        if isinstance(column, pd.Categorical) and len(column) > 2 * len(column.categories):
            missing = len(self.levels) - 1 if self.levels[-1] is None else -1
            positions = self.encode(as_column(column.categories, self.name))
            return column.codes.astype(np.intp) + 1, np.append(missing, positions)
        if 2 * len(column) > len(self.levels) > FEW_ROWS and self._is_arrow_text(column):
            return self._locate_in_arrow(column)
        groups, values, _ = group_rows(column, self.name)
        return groups, self._match(values)

    def _is_arrow_text(self, column: Column) -> bool:
        in_arrow = isinstance(column, pd.arrays.ArrowExtensionArray)
        return in_arrow and column.dtype.type is str and self.kinds == ["text"]

    def _locate_in_arrow(self, column: Column) -> tuple[Codes, Codes]:
        """Match in Arrow, so that only the values that are not levels become Python strings."""
        from pyarrow import compute

        known = self._arrow_text.__arrow_array__()
        found = compute.index_in(column.__arrow_array__(), value_set=known)
        groups = found.fill_null(-1).to_numpy().astype(np.intp)
        rest = (groups < 0).nonzero()[0]
        rest_groups, values, _ = group_rows(column.take(rest), self.name)
        groups[rest] = len(known) + rest_groups
        return groups, np.append(np.arange(len(known)), self._match(values))

    def _match(self, values: Levels) -> Codes:
        try:
            if len(values) > _MANY_VALUES and self.kinds == ["text"]:  # twice as fast as a dict
                positions = self._text_index.get_indexer(pd.Index(values, object, copy=False))
            else:
                positions = self._find(values)
        except TypeError:
            as_levels(values, self.name)  # names the value at fault
            raise
        unmatched = (positions < 0).nonzero()[0]
        if len(unmatched):
            levels = as_levels(values[unmatched], self.name)
            check_kinds(self.kinds, levels, self.name)
            positions[unmatched] = self._find(levels)
        return positions

    def _find(self, values: Levels) -> Codes:
        found = map(self._positions.get, values.tolist(), repeat(-1))
        return np.fromiter(found, np.intp, len(values))


def group_rows(column: Column, name: str) -> tuple[Codes, Levels, bool]:
    """Group equal cells as far as that is cheap, so that ``values[codes]`` is the column.

    The values are not yet levels. The flag tells whether they are known to be distinct.
    """
    if len(column) <= FEW_ROWS:
        return np.arange(len(column)), _to_objects(column), False
    if isinstance(column, np.ndarray) and column.dtype.kind not in "biufmM":
        column = column.astype(object, copy=False)
        if _shares_objects(column):
            return *_group_by_identity(column), False
        return *_factorize_objects(column, name), True
    if isinstance(column, np.ndarray) and not column.dtype.isnative:
        column = column.astype(column.dtype.newbyteorder())
    codes, values = pd.factorize(column)
    return *_with_missing_last(codes, _to_objects(values)), True


def as_levels(values: Levels, name: str) -> Levels:
    """Return the level of each value: the same array, if all are levels already."""
    cells = values.tolist()
    if _is_nfc_text(cells) or set(map(type, cells)) <= {int, NoneType}:
        return values
    try:
        return object_array([c if type(c) is str and c.isascii() else as_level(c) for c in cells])
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def as_level(value: Any) -> Hashable:
    """Return the level that a single value belongs to."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", str.__str__(value))
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, dt.date | dt.timedelta | np.datetime64 | np.timedelta64):
        return _time_level(value)
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating):
        return None if value != value else int(value) if value.is_integer() else float(value)
    if isinstance(value, Decimal):
        whole = value.is_finite() and value == value.to_integral_value()
        return int(value) if whole else as_level(float(value))
    if isinstance(value, bytes):
        return bytes(value)
    if isinstance(value, tuple):
        return tuple(map(as_level, value))
    if isinstance(value, complex) or not isinstance(value, Hashable):
        raise TypeError(
            "each cell of the argument must be a string, a number, a date or another hashable "
            f"value; got the {type(value).__name__} {value!r:.60}."
        )
    return value


def is_missing(cell: Any) -> bool:
    """Tell whether a cell, which may be a collection, is the missing level."""
    return cell is None or (pd.api.types.is_scalar(cell) and as_level(cell) is None)


def declared_order(column: Column, name: str) -> Levels | None:
    """Return the levels of an ordered categorical, used or not, in their order; else None."""
    if not (isinstance(column, pd.Categorical) and column.ordered and len(column.categories)):
        return None
    return factorize(as_column(column.categories, name), name)[1]


def level_order(levels: Levels) -> Codes:
    """Return the positions that sort levels by value, or by kind first if they are mixed."""
    cells = levels.tolist()
    kinds = {value_type: _kind(value_type) for value_type in set(map(type, cells))}
    keys = cells if len(kinds) == 1 else [(c is None, kinds[type(c)], c) for c in cells]
    try:
        return np.array(sorted(range(len(cells)), key=keys.__getitem__), np.intp)
    except TypeError:  # objects with no order
        return np.lexsort((np.array(list(map(repr, cells))), pd.isna(levels)))


def sort_levels(levels: Levels) -> Levels:
    """Sort levels, with missing last."""
    return levels[level_order(levels)]


def narrow(levels: Levels) -> NDArray[Any]:
    """Give numbers a NumPy type, if that changes none of them."""
    cells = levels.tolist()
    if (kinds := set(map(type, cells))) <= {int, float}:
        with suppress(OverflowError):
            numbers = levels.astype(np.float64 if float in kinds else np.int64)
            if numbers.tolist() == cells:
                return numbers
    return levels


def kinds_of(levels: Levels) -> list[str]:
    """Name the kinds of value (text, numbers, dates...) among the levels."""
    types = set(map(type, levels.tolist())) - {NoneType}
    return sorted(set(map(_kind, types)))


def check_kinds(known: list[str], levels: Levels, name: str) -> None:
    """Refuse a kind of value that fit never saw: "1" after 1 is a parsing slip, not a new level."""
    if known and (new := [kind for kind in kinds_of(levels) if kind not in known]):
        example = next(v for v in levels if kinds_of(object_array([v])) == new[:1])
        raise ValueError(
            f"{name} held {' and '.join(known)} at fit and now holds {new[0]}, such as "
            f"{example!r}. Convert it to the type it had at fit."
        )


def _are_distinct(levels: Levels) -> bool:
    seen = set(levels.tolist())
    return len(seen) == len(levels) and (None not in seen or levels[-1] is None)


@cache
def _kind(value_type: type) -> str:
    return next(
        (kind for kind, types in _KINDS.items() if issubclass(value_type, types)), "objects"
    )


def _is_nfc_text(cells: list[Any]) -> bool:
    try:
        text = "\n".join(cells[:-1] if cells and cells[-1] is None else cells)
    except TypeError:
        return False
    return text.isascii() or unicodedata.is_normalized("NFC", text)


def _time_level(value: Any) -> Hashable:
    moment = isinstance(value, dt.date | np.datetime64)
    time = pd.Timestamp(value) if moment else pd.Timedelta(value)
    if time is pd.NaT:
        return None
    if time.nanosecond if moment else time.nanoseconds:
        return time.to_numpy()  # finer than the builtin types
    if not moment:
        return time.to_pytimedelta()
    return (time.tz_convert(dt.UTC) if time.tz else time).to_pydatetime()


def _to_objects(column: Column) -> Levels:
    if not isinstance(column, np.ndarray):
        if isinstance(column, pd.arrays.ArrowExtensionArray):
            cells = column.__arrow_array__()
            return cells.to_numpy() if column.dtype.type is str else object_array(cells.to_pylist())
        if isinstance(column, pd.Categorical):  # its ``tolist`` can visit every category
            values = np.full(len(column), None)
            present = column.codes >= 0
            categories = as_column(column.categories, "categories")
            values[present] = _to_objects(categories.take(column.codes[present]))
            return values
        return object_array(column.tolist())
    # ``astype`` would turn nanosecond times into integers.
    return object_array(column) if column.dtype.kind in "mM" else column.astype(object, copy=False)


def _with_missing_last(codes: Codes, values: Levels) -> tuple[Codes, Levels]:
    if len(codes) and codes.min() < 0:
        return np.where(codes < 0, len(values), codes), np.append(values, [None])
    return codes, values


def _factorize_objects(cells: Levels, name: str) -> tuple[Codes, Levels]:
    try:
        # With a None among them, pandas compares objects and not C strings.
        padded = np.append(cells, [None]) if _STRINGS_END_AT_NUL else cells
        codes, values = pd.factorize(padded, size_hint=len(cells) // 4 + 1)
    except TypeError:
        as_levels(cells, name)  # names the value at fault
        raise
    return _with_missing_last(codes[: len(cells)], values)


def _addresses(cells: Levels) -> NDArray[np.intp]:
    # Objects are aligned, and the low bits that are always zero would clog pandas' hash table.
    return np.frombuffer(cells.tobytes(), np.intp) >> 3


def _shares_objects(cells: Levels) -> bool:
    if len(cells) < _IDENTITY_SAMPLE:
        return False
    sample = _addresses(cells[:: len(cells) // _IDENTITY_SAMPLE])
    repeats = len(sample) - len(pd.unique(sample))
    # By the birthday bound there are about len(sample)**2 / (2 * repeats) distinct objects.
    return len(sample) ** 2 < repeats * len(cells)


def _group_by_identity(cells: Levels) -> tuple[Codes, Levels]:
    """Group rows that hold the very same object, as they do after ``read_csv`` or a join."""
    codes, addresses = pd.factorize(_addresses(cells), size_hint=len(cells) // 4)
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(cells))
    return codes, cells[rows]
