"""Sums of the target by level, and the shrunk means that they give."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.levels import Codes
from skconcepts._core.targets import as_target, encode_classes, holds_classes
from skconcepts._core.validation import check_length, check_weights

TARGET_TYPES = ("auto", "binary", "multiclass", "continuous")
TOO_WIDE = "If y is a measurement, pass target_type='continuous'; else encode fewer columns."
_BLOCK_ROWS = 2**15


class Tally(NamedTuple):
    """Each level's total weight, and its weighted sum of each output of the target."""

    weights: Floats  # (n_levels,)
    sums: Floats  # (n_outputs, n_levels)

    @property
    def prior(self) -> Floats:
        """The mean of each output over all rows, as a column."""
        return self.sums.sum(axis=1, keepdims=True) / self.weights.sum()

    def shrunk_means(self, smooth: float, prior: Floats | None = None) -> Floats:
        """Return ``(sums + smooth * prior) / (weights + smooth)``; the prior for an empty level."""
        prior = self.prior if prior is None else prior
        if smooth == np.inf:
            return np.broadcast_to(prior, self.sums.shape).copy()
        if smooth == 0:
            means = np.broadcast_to(prior, self.sums.shape).copy()
            return np.divide(self.sums, self.weights, out=means, where=self.weights > 0)
        means = self.sums + smooth * prior
        means /= self.weights + smooth
        return means


class Moments(NamedTuple):
    """What the choice of smoothing needs of a column: by level, a tally and the squared outputs."""

    tally: Tally
    squares: Floats
    # The same under squared weights, which is each row paired with itself.
    own: Tally
    own_squares: Floats
    counts_rows: bool


@dataclass(frozen=True)
class Target:
    """A target as outputs to average: itself, or an indicator for each class.

    Two classes have one output, the indicator of the second.
    """

    values: NDArray[Any]  # class codes, or numbers less ``offset``
    n_classes: int  # 0 for a continuous target
    weights: Floats | None
    offset: float = 0.0  # keeps sums of squares precise where the target is far from zero

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @cached_property
    def counts_rows(self) -> bool:
        """Whole weights are numbers of copies. Any others say how much a single row matters."""
        return self.weights is None or bool((self.weights == self.weights.round()).all())

    @cached_property
    def unit(self) -> float:
        """The mean weight of one observation."""
        if self.weights is None or self.counts_rows:
            return 1.0
        return float(self.weights.sum() / np.count_nonzero(self.weights))

    def output(self, position: int) -> Floats:
        """Return each row's value of one output."""
        values = self.values == position if self.n_classes > 2 else self.values
        return values.astype(np.float64, copy=False)

    def log_counts(self, weights: Floats) -> Floats:
        """Return ``log(1 + n)`` for levels of the given total weights."""
        return np.log1p(np.maximum(weights, 0) / self.unit)

    def take(self, rows: Codes) -> "Target":
        weights = None if self.weights is None else self.weights[rows]
        return Target(self.values[rows], self.n_classes, weights, self.offset)

    def tally(self, codes: Codes, n_levels: int) -> Tally:
        """Sum the weights and the outputs by level."""
        return self.tally_blocks(((rows, codes[rows]) for rows in blocks(len(codes))), n_levels)

    def tally_blocks(self, coded_blocks: Iterable[tuple[slice, Codes]], n_levels: int) -> Tally:
        """Tally from the codes of each block of rows, which need never be held all at once."""
        table = np.zeros((max(self.n_classes, 2), n_levels))
        for rows, codes in coded_blocks:
            values, weights = self.values[rows], 1.0 if self.weights is None else self.weights[rows]
            if self.n_classes:
                np.add.at(table.ravel(), pair_codes(values, codes, n_levels), weights)
            else:
                np.add.at(table[0], codes, weights)
                np.add.at(table[1], codes, values * weights)
        if self.n_classes > 2:
            return Tally(table.sum(axis=0), table)
        if self.n_classes:
            table[0] += table[1]
        return Tally(table[0], table[1:])

    def moments(self, codes: Codes, tally: Tally) -> Moments:
        """Complete the tally of these codes."""
        squares = self._tally_squares(codes, tally)
        if self.weights is None:
            return Moments(tally, squares, tally, squares, True)
        paired = replace(self, weights=self.weights**2)
        own = paired.tally(codes, len(tally.weights))
        return Moments(tally, squares, own, paired._tally_squares(codes, own), self.counts_rows)

    def _tally_squares(self, codes: Codes, tally: Tally) -> Floats:
        if self.n_classes:
            return tally.sums.sum(axis=0)  # an indicator is its own square
        squares = self.values**2 if self.weights is None else self.values**2 * self.weights
        return sum_by(codes, squares, len(tally.weights))


def read_target(
    y: Any, sample_weight: Any, n_rows: int, target_type: str
) -> tuple[Target, NDArray[Any] | None]:
    """Return the target, and its classes if it has any."""
    column = as_target(y)
    check_length("y", len(column), n_rows)
    weights = check_weights(sample_weight, n_rows)
    if target_type == "continuous" or (
        target_type == "auto" and not holds_classes(column, weights)
    ):
        values = as_numbers(column, "y").astype(np.float64, copy=False)
        offset = float(np.clip(0, values.min(), values.max()))
        return Target(values - offset if offset else values, 0, weights, offset), None

    classes, codes = encode_classes(column)
    if weights is not None and not (kept := np.bincount(codes, weights) > 0).all():
        classes, codes = classes[kept], (kept.cumsum() - 1).clip(min=0).take(codes)
    check_binary(target_type, classes)
    if is_lone_positive(classes):
        codes = codes + 1
    small_codes = codes.astype(np.min_scalar_type(len(classes)))
    return Target(small_codes, max(len(classes), 2), weights), classes


def check_binary(target_type: str, classes: NDArray[Any]) -> None:
    """Require a target that is said to be binary to be so."""
    if target_type == "binary" and len(classes) > 2:
        raise ValueError(
            f"target_type='binary', but y has {len(classes)} classes. Use 'multiclass'."
        )


def is_lone_positive(classes: NDArray[Any]) -> bool:
    """A lone class is the positive one, unless it is 0 or False."""
    return len(classes) == 1 and bool(classes[0] != 0)


def blocks(n_rows: int) -> Iterator[slice]:
    """Cut rows into blocks whose temporary arrays stay in the processor's cache."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows, _BLOCK_ROWS))


def pair_codes(first: NDArray[Any], second: Codes, n_second: int) -> Codes:
    """Number the pairs of two codes."""
    pairs = np.multiply(first, n_second, dtype=np.intp)
    pairs += second
    return pairs


def sum_by(codes: Codes, values: Floats | None, size: int = 0) -> Floats:
    """Sum the values, or count the rows, of each code."""
    return np.bincount(codes, values, size).astype(np.float64, copy=False)
