"""Feature hashing of categorical columns."""

import datetime as dt
from collections.abc import Hashable
from itertools import accumulate, chain, pairwise, repeat
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, murmurhash3_32

from skconcepts._core.base import Estimator
from skconcepts._core.columns import FEW_ROWS, Column
from skconcepts._core.levels import (
    Codes,
    Levels,
    as_level,
    as_levels,
    check_kinds,
    group_rows,
    kinds_of,
)
from skconcepts._core.ragged import Ragged
from skconcepts._core.sparse import make_csr
from skconcepts._core.tables import column_label, input_names, read_table
from skconcepts._core.validation import check_dense_size, check_flag, check_number
from skconcepts.encoding._hierarchy import (
    COLLECTIONS,
    Hierarchy,
    hierarchy_of_each_column,
    lineage,
)

_MAX_FEATURES = 2**30
_FEW_COLUMNS = 6

# A bucket and its sign in one integer, ``2 * bucket + is_negative``, so that they sort together.
Slots = NDArray[np.int32]


class HashingEncoder(TransformerMixin, Estimator):
    """Count each row's levels in a fixed number of hashed columns.

    Nothing is learned, so unseen levels need no care and ``transform`` works without ``fit``.
    A level's bucket depends on its value and its column's position, and is the same in every
    process, platform and release. Numbers are levels, not magnitudes; missing values are one
    level. A cell may hold a list, tuple, set or array of tags, each of which is counted.

    Parameters
    ----------
    n_features : int, default=2**20
        The number of output columns, at most 2**30. Of L levels in all, a share of about
        ``1 - exp(-L / n_features)`` collide with another.
    hierarchy : dict, callable or None, default=None
        Gives the ancestors of a level, which are counted too, so that related levels share
        features. A dict maps a level to its parent or to a list of ancestors, and is followed
        upward; a function returns all the ancestors of a level. Either applies to every column.
        A dict of dicts or functions, by column name or position, gives columns their own.
    sparse_output : bool, default=True
        Whether to return a CSR matrix. For a dense array, choose a small ``n_features``.
    alternate_sign : bool, default=False
        Whether half of the levels count -1, so that collisions cancel on average.

    Attributes
    ----------
    kinds_ : list of list of str
        The kinds of value in each column. A fitted encoder refuses another kind, such as text
        in a column of numbers, which would go to other buckets unnoticed.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Weinberger, Dasgupta, Langford, Smola and Attenberg (2009), "Feature hashing for large scale
    multitask learning", ICML.

    Examples
    --------
    >>> from skconcepts.encoding import HashingEncoder
    >>> genus = {"common raven": "Corvus", "pied raven": "Corvus", "wren": "Troglodytes"}
    >>> birds = [["common raven"], ["pied raven"], ["wren"]]
    >>> features = HashingEncoder(hierarchy=genus).fit_transform(birds)
    >>> (features @ features.T).toarray()
    array([[2., 1., 0.],
           [1., 2., 0.],
           [0., 0., 2.]])
    """

    def __init__(
        self,
        *,
        n_features: int = 2**20,
        hierarchy: Any = None,
        sparse_output: bool = True,
        alternate_sign: bool = False,
    ) -> None:
        self.n_features = n_features
        self.hierarchy = hierarchy
        self.sparse_output = sparse_output
        self.alternate_sign = alternate_sign

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check X, and note its columns so that ``transform`` can hold later tables to them."""
        self._read(X, reset=True)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit and transform in one pass."""
        return self._hash(X, reset=True)

    def transform(self, X: Any) -> Any:
        """Return the counts, of shape (n_samples, n_features)."""
        return self._hash(X, reset=False)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return ``hash0``, ``hash1`` and so on."""
        if hasattr(self, "n_features_in_"):
            input_names(self, input_features)
        return np.array([f"hash{bucket}" for bucket in range(self.n_features)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.requires_fit = False
        return tags

    def _read(self, X: Any, *, reset: bool) -> list[tuple[Codes | Ragged, Levels, Hierarchy]]:
        """Return each column's codes (several a row, for tags), levels and hierarchy."""
        check_number("n_features", self.n_features, at_least=1, at_most=_MAX_FEATURES, integer=True)
        check_flag("sparse_output", self.sparse_output)
        check_flag("alternate_sign", self.alternate_sign)
        if not reset and not hasattr(self, "kinds_"):
            # A stand-in is fitted, since ``transform`` must leave no state behind.
            return type(self)(**self.get_params(deep=False))._read(X, reset=True)
        columns = read_table(self, X, reset=reset)
        labels = [column_label(self, position) for position in range(len(columns))]
        cells = list(map(_read_cells, columns, labels))
        if reset:
            self.kinds_ = [kinds_of(levels) for _, levels in cells]
            self._forget_derived()
        else:
            for kinds, (_, levels), label in zip(self.kinds_, cells, labels, strict=True):
                check_kinds(kinds, levels, label)
        hierarchies = self._derive(
            "hierarchies", lambda: hierarchy_of_each_column(self, self.hierarchy)
        )
        return [(*cell, hierarchy) for cell, hierarchy in zip(cells, hierarchies, strict=True)]

    def _hash(self, X: Any, *, reset: bool) -> Any:
        columns = self._read(X, reset=reset)
        families = [_with_ancestors(levels, hierarchy) for _, levels, hierarchy in columns]
        hashed = _hash_levels([levels for levels, _ in families], self.n_features)
        slots = _join_columns(
            [
                _slots_of_rows(codes, own, offsets)
                for (codes, _, _), own, (_, offsets) in zip(columns, hashed, families, strict=True)
            ]
        )
        if not self.sparse_output:
            check_dense_size(slots.n_rows, self.n_features, "Lower n_features, or keep it sparse.")
        signs = 1.0 - 2 * (slots.values & 1) if self.alternate_sign else np.ones(len(slots.values))
        counts = make_csr(signs, slots.values >> 1, slots.offsets, (slots.n_rows, self.n_features))
        if not self.sparse_output:
            return counts.toarray()
        counts.sum_duplicates()
        if self.alternate_sign:
            counts.eliminate_zeros()
        return counts


def _with_ancestors(levels: Levels, hierarchy: Hierarchy) -> tuple[Levels, Codes | None]:
    """Return what to hash, and where each level's family starts in it, if it has one."""
    if hierarchy is None:
        return levels, None
    return Ragged.from_rows([lineage(hierarchy, level) for level in levels])


def _slots_of_rows(codes: Codes | Ragged, slots: Slots, offsets: Codes | None) -> Slots | Ragged:
    """Return the slots of one column: one a row, or any number."""
    if offsets is None:
        if isinstance(codes, Ragged):
            return Ragged(slots.take(codes.values), codes.offsets)
        return slots.take(codes)
    if isinstance(codes, Ragged):
        of_tags = Ragged(slots, offsets).take(codes.values)
        return Ragged(of_tags.values, of_tags.offsets.take(codes.offsets))
    return Ragged(slots, offsets).take(codes)


def _read_cells(column: Column, name: str) -> tuple[Codes | Ragged, Levels]:
    offsets = None
    if _holds_tags(column):
        cells = [cell if isinstance(cell, COLLECTIONS) else (cell,) for cell in column]
        column, offsets = Ragged.from_rows(cells)
    codes, values, _ = group_rows(column, name)
    return codes if offsets is None else Ragged(codes, offsets), as_levels(values, name)


def _holds_tags(column: Column) -> bool:
    cells = column.categories.to_numpy() if isinstance(column, pd.Categorical) else column
    if not isinstance(cells, np.ndarray) or cells.dtype != object:
        return False
    if len(cells) > FEW_ROWS and pd.api.types.infer_dtype(cells) == "string":
        return False
    return any(issubclass(kind, COLLECTIONS) for kind in set(map(type, cells)))


def _hash_levels(columns: list[Levels], n_features: int) -> list[Slots]:
    """Hash with MurmurHash3. Saved models rest on this and on ``_spell``: never change either."""
    ends = list(accumulate(map(len, columns), initial=0))
    each = (map(murmurhash3_32, _keys(levels), repeat(seed)) for seed, levels in enumerate(columns))
    hashes = np.fromiter(chain.from_iterable(each), np.int32, ends[-1])
    slots = (hashes & 0x7FFFFFFF) % n_features * 2 + (hashes < 0)
    return [slots[start:end] for start, end in pairwise(ends)]


def _keys(levels: Levels) -> list[str | bytes]:
    keys = levels.tolist()
    if set(map(type, keys)) == {str}:  # text is hashed as UTF-8 as it stands
        return keys
    return [key if type(key) is str else _spell(key) for key in keys]


def _spell(level: Hashable) -> bytes:
    """Spell a level as bytes. 0xFF is never in UTF-8, so no other kind can be taken for text."""
    if isinstance(level, str):
        return level.encode()
    if type(level) is int:
        return b"\xffi%d" % level
    if level is None:
        return b"\xff"
    if isinstance(level, float):
        return b"\xfff" + level.hex().encode()
    if isinstance(level, bytes):
        return b"\xffb" + level
    if isinstance(level, tuple):
        return b"\xff(" + b"\xff,".join(map(_spell, level)) + b"\xff)"
    if isinstance(level, dt.datetime):
        return b"\xfft" + level.isoformat().encode()
    if isinstance(level, pd.Interval):  # from ``pd.cut``
        return b"\xff[" + _spell(as_level((level.left, level.right, level.closed)))
    if isinstance(level, frozenset) or " at 0x" in (text := str(level)):
        raise TypeError(
            f"The {type(level).__name__} {level!r:.60} has no stable text to hash. "
            "Convert it to a string."
        )
    return b"\xffo" + text.encode()


def _sort_rows(columns: list[Any]) -> Slots:
    if len(columns) > _FEW_COLUMNS or len(columns[0]) <= FEW_ROWS:
        table = np.array(columns).T.copy()
        table.sort()
        return table
    # A bubble sort of all rows at once.
    for end in range(len(columns), 1, -1):
        for at in range(1, end):
            left, right = columns[at - 1], columns[at]
            columns[at - 1], columns[at] = np.minimum(left, right), np.maximum(left, right)
    return np.stack(columns, axis=1)


def _join_columns(columns: list[Slots | Ragged]) -> Ragged:
    """Put each row's slots from all columns side by side."""
    if all(isinstance(column, np.ndarray) for column in columns):
        table = _sort_rows(columns)  # several times as fast as SciPy's sort of CSR indices
        return Ragged(table.ravel(), np.arange(0, table.size + 1, len(columns)))
    parts = [c if isinstance(c, Ragged) else Ragged(c, np.arange(len(c) + 1)) for c in columns]
    offsets = np.sum([part.offsets for part in parts], axis=0)
    values, starts = np.empty(offsets[-1], np.int32), offsets[:-1].copy()
    for part in parts:
        shifts = np.repeat(starts - part.offsets[:-1], part.lengths)
        values[shifts + np.arange(len(shifts))] = part.values
        starts += part.lengths
    return Ragged(values, offsets)
