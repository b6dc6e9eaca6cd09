"""What a target encoder keeps of its rows, in a form that adds up exactly."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.counting import split_like, unite_classes, unite_levels
from skconcepts._core.levels import Codes
from skconcepts._core.targets import MAX_INTEGER_CLASSES, are_class_sizes, as_target
from skconcepts._core.validation import check_dense_size, check_weights
from skconcepts.encoding._interactions import Term, combine, separate
from skconcepts.encoding._means import (
    TOO_WIDE,
    Moments,
    Tally,
    check_binary,
    is_lone_positive,
    read_target,
)


class Totals(NamedTuple):
    """A table for each column and interaction, and what they are tables of.

    A table is (power, sum, fold, level). The powers are the weights and, if there were any, their
    squares. The sums are the weight of each class; or the weight, and the weighted sums of the
    target less ``offset`` and of its square.
    """

    interactions: list[Term]
    levels: list[NDArray[Any]]  # for an interaction, its keys
    tables: list[Floats]
    classes: NDArray[Any] | None
    # The rows of each class, where those are integers that more rows may show to be measurements.
    class_sizes: Floats | None
    offset: float
    n_rows: int  # of positive weight
    counts_rows: bool

    @property
    def unit(self) -> float:
        """The mean weight of one observation, as in ``Target``."""
        weights = self.tables[0][0, : 1 if self.classes is None else None]
        return 1.0 if self.counts_rows else float(weights.sum() / self.n_rows)

    def tally(self, table: Floats) -> Tally:
        """Read one power of a table, with or without its axis of folds."""
        if self.classes is None:
            return Tally(table[0], table[1:2])
        if len(self.classes) == 1:
            return Tally(table[0], table * is_lone_positive(self.classes))
        return Tally(table.sum(axis=0), table if len(self.classes) > 2 else table[1:])

    def moments(self, term: int) -> Moments:
        """Return a term's moments over all folds."""
        found: list[Any] = []
        for table in self.tables[term].sum(axis=2)[[0, -1]]:
            tally = self.tally(table)
            found += [tally, table[2] if self.classes is None else tally.sums.sum(axis=0)]
        return Moments._make([*found, self.counts_rows])

    def without_folds(self) -> "Totals":
        return self._replace(tables=[table.sum(axis=2, keepdims=True) for table in self.tables])

    def settle(self, target_type: str) -> "Totals":
        """Decide, as ``read_target`` would on all the rows, whether integers are classes."""
        if self.class_sizes is not None and not are_class_sizes(self.class_sizes):
            return self.as_numbers(self.offset)
        if self.classes is not None:
            check_binary(target_type, self.classes)
        return self

    def as_numbers(self, offset: float) -> "Totals":
        """Return the totals of a continuous target, measured from ``offset``."""
        if self.classes is None:
            shift = self.offset - offset
            mixing = np.array([[1, 0, 0], [shift, 1, 0], [shift**2, 2 * shift, 1]])
        else:
            mixing = (as_numbers(self.classes, "y") - offset) ** np.arange(3.0)[:, None]
        tables = [np.einsum("ts,ps...->pt...", mixing, table) for table in self.tables]
        return self._replace(tables=tables, classes=None, class_sizes=None, offset=offset)


class Tabulator:
    """Makes the totals of some rows, one column or interaction at a time."""

    def __init__(self, y: Any, sample_weight: Any, n_rows: int, target_type: str) -> None:
        column = as_target(y)
        self.is_undecided = target_type == "auto" and column.dtype.kind in "iu"
        # What these rows alone make of y, and what is counted in case that more rows follow.
        self.target, self.classes = read_target(column, sample_weight, n_rows, target_type)
        self.counted, self.counted_classes = self.target, self.classes
        if self.is_undecided and self.classes is None and _has_few_values(column, sample_weight):
            as_classes = read_target(column, sample_weight, n_rows, "multiclass")
            self.counted, self.counted_classes = as_classes
        self.levels: list[NDArray[Any]] = []
        self.tables: list[Floats] = []

    def add(
        self, codes: Codes, levels: NDArray[Any], moments: Moments | None = None, n_folds: int = 1
    ) -> None:
        """Add a term, whose codes are ``fold * len(levels) + level``. Its moments may be known."""
        if moments is None or self.counted is not self.target:
            check_dense_size(n_folds * len(levels), self.counted.n_outputs, TOO_WIDE)
            moments = self.counted.moments(codes, self.counted.tally(codes, n_folds * len(levels)))
        powers = [self._sums(moments.tally, moments.squares)]
        if self.counted.weights is not None:
            powers.append(self._sums(moments.own, moments.own_squares))
        self.levels.append(levels)
        self.tables.append(np.array(powers).reshape(len(powers), -1, n_folds, len(levels)))

    def totals(self, interactions: list[Term]) -> Totals:
        target, classes, sizes, offset = (
            self.counted,
            self.counted_classes,
            None,
            self.target.offset,
        )
        if self.is_undecided and classes is not None:
            sizes, offset = self._class_sizes(len(classes)), float(np.clip(0, *classes[[0, -1]]))
        n_rows = len(target.values) if target.weights is None else np.count_nonzero(target.weights)
        described = classes, sizes, offset, int(n_rows), target.counts_rows
        return Totals(interactions, self.levels, self.tables, *described)

    def _sums(self, tally: Tally, squares: Floats) -> Any:
        if self.counted_classes is None:
            return [tally.weights, tally.sums[0], squares]
        if len(self.counted_classes) == 2:
            return [tally.weights - tally.sums[0], tally.sums[0]]
        return tally.sums if len(self.counted_classes) > 2 else [tally.weights]

    def _class_sizes(self, n_classes: int) -> Floats:
        target = self.counted
        if target.weights is None or target.counts_rows:
            return self.tables[0][0].sum(axis=(1, 2))
        return np.bincount(target.values, np.ceil(target.weights))[-n_classes:].astype(float)


def add_totals(parts: Sequence[Totals], label: Callable[[int], str]) -> Totals:
    """Return the totals of all the parts' rows."""
    first, offsets = parts[0], [part.offset for part in parts]
    if any(part.interactions != first.interactions for part in parts):
        raise ValueError("interactions has changed since the earlier rows were counted. Call fit.")
    offset, sizes = float(np.clip(0, min(offsets), max(offsets))), None
    classes, class_places = None, [np.arange(3)] * len(parts)
    if len(labelled := [p.classes for p in parts if p.classes is not None]) == len(parts):
        classes, class_places = unite_classes(labelled)
        if len(sized := [p.class_sizes for p in parts if p.class_sizes is not None]) == len(parts):
            sizes = np.bincount(np.concatenate(class_places), np.concatenate(sized)).astype(float)
    if classes is None or (sizes is not None and len(sizes) > MAX_INTEGER_CLASSES):
        parts = [part.as_numbers(offset) for part in parts]
        classes, sizes, class_places = None, None, [np.arange(3)] * len(parts)

    n_columns = len(first.levels) - len(first.interactions)
    united = [unite_levels([p.levels[j] for p in parts], label(j)) for j in range(n_columns)]
    for at, term in enumerate(first.interactions, n_columns):
        keys = []
        for number, part in enumerate(parts):
            codes = separate(term, part.levels[at], list(map(len, part.levels)))
            renumbered = {j: united[j][1][number].take(codes[j]) for j in term}
            keys.append(combine(term, renumbered, [len(levels) for levels, _ in united]))
        key_codes, distinct = pd.factorize(np.concatenate(keys))
        united.append((distinct, split_like(key_codes, keys)))

    n_powers = max(len(part.tables[0]) for part in parts)
    n_sums, n_folds = 3 if classes is None else len(classes), first.tables[0].shape[2]
    tables = []
    for at, (levels, level_places) in enumerate(united):
        check_dense_size(n_folds * len(levels), n_sums, TOO_WIDE)
        tables.append(np.zeros((n_powers, n_sums, n_folds, len(levels))))
        for part, sums, places in zip(parts, class_places, level_places, strict=True):
            for source, goal in enumerate(sums):  # a weight of 1 is its own square
                tables[-1][:, goal][..., places] += part.tables[at][:, source]
    n_rows, whole = sum(p.n_rows for p in parts), all(p.counts_rows for p in parts)
    described = classes, sizes, offset, n_rows, whole
    return Totals(first.interactions, [levels for levels, _ in united], tables, *described)


def _has_few_values(integers: NDArray[Any], sample_weight: Any) -> bool:
    if (weights := check_weights(sample_weight, len(integers))) is not None:
        integers = integers[weights > 0]
    # The first rows usually settle it.
    return all(len(pd.unique(part)) <= MAX_INTEGER_CLASSES for part in (integers[:1000], integers))
