"""Packing items into as few bins as possible."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Column, as_column, as_numbers
from skconcepts._core.levels import Codes, as_levels
from skconcepts._core.tables import column_label, read_table
from skconcepts._core.validation import check_number, make_rng
from skconcepts.optimize._budget import Budget, kernels

Integers = NDArray[np.int64]

_DIGITS = 18  # of a capacity, so that two of them add up within 64 bits
_CHUNK = 2**13


class BinPacker(Estimator):
    """Pack items into as few bins of one capacity as can be found.

    Each row is an item. With several columns, such as weight and volume, a bin must hold each.
    Sizes count as the decimals that they print as, so 0.1 and 0.2 fill a bin of 0.3 exactly, and
    no bin is ever overfull.

    It starts from first-fit decreasing. It then makes two bins one, and repacks pairs of bins
    until none overflows; and so on, until the count meets its lower bound.

    Parameters
    ----------
    capacity : number, or one for each column, default=None
        What a bin holds. None is the size of the largest item.
    n_iter : int or "auto", default="auto"
        The most repackings of a pair. "auto" is 2,000 an item, and at most 400,000 plus 2 an item.
        0 gives first-fit decreasing.
    time_limit : float, default=None
        Seconds after which the search stops early, so that its result depends on the machine. A
        first packing is always made.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the search.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each item's bin. Bins are numbered from 0 in order of appearance.
    n_bins_ : int
        The number of bins.
    lower_bound_ : int
        No packing has fewer bins than this.
    is_optimal_ : bool
        Whether ``n_bins_`` meets the bound. If not, it may still be the least.
    loads_ : ndarray of shape (n_bins_, n_features_in_)
        The total size in each bin.
    capacity_ : ndarray of shape (n_features_in_,)
        The capacity in use.
    n_iter_ : int
        The number of repackings.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Martello and Toth (1990), "Lower bounds and reduction procedures for the bin packing problem".
    Fekete and Schepers (2001), "New classes of fast lower bounds for bin packing problems".

    Examples
    --------
    >>> from skconcepts.optimize import BinPacker
    >>> packer = BinPacker(0.3)
    >>> packer.fit_predict([0.1, 0.25, 0.2, 0.05])
    array([0, 1, 0, 1])
    >>> packer.n_bins_, packer.lower_bound_
    (2, 2)
    """

    def __init__(
        self,
        capacity: Any = None,
        *,
        n_iter: int | str = "auto",
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.capacity = capacity
        self.n_iter = n_iter
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Pack the rows of a table of sizes."""
        budget = Budget(self)
        columns = [self._read(each, at) for at, each in enumerate(read_table(self, X, reset=True))]
        limits = self._capacities(columns)
        whole = map(self._count_units, columns, limits, range(len(columns)))
        sizes, capacity, exponents = (np.array(part) for part in zip(*whole, strict=True))
        self.lower_bound_ = max(map(_lower_bound, sizes, capacity.tolist()))
        rng = make_rng(self.random_state)
        labels, self.n_iter_ = _pack(sizes.T, capacity, self.lower_bound_, budget, rng)
        self.labels_ = pd.factorize(labels)[0]
        self.n_bins_ = int(self.labels_.max()) + 1
        self.is_optimal_ = self.n_bins_ == self.lower_bound_
        loads = np.zeros((len(sizes), self.n_bins_), np.int64)
        for load, size in zip(loads, sizes, strict=True):
            np.add.at(load, self.labels_, size)
        self.capacity_ = np.array(limits, np.float64)
        self.loads_ = np.minimum(loads.T / 10.0**exponents, self.capacity_)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Codes:
        """Return each item's bin. X is a table, or a plain list, array or Series of sizes."""
        is_flat = not hasattr(X, "columns") and np.ndim(X) == 1
        return self.fit(np.asarray(as_column(X, "X"))[:, None] if is_flat else X).labels_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _read(self, column: Column, position: int) -> NDArray[Any]:
        name = column_label(self, position)
        if isinstance(column, np.ndarray) and column.dtype.kind == "O":
            as_levels(column, name)  # names a cell that is no value at all
        sizes = as_numbers(column, name)
        if sizes.min() < 0:
            raise ValueError(
                f"Negative values in data: {name} holds {sizes.min()} in row {sizes.argmin()}, "
                "and sizes cannot be negative."
            )
        if sizes.dtype.kind == "f" and sizes.itemsize < 8:  # 0.1 in float32 is to be 0.1
            codes, distinct = pd.factorize(sizes)
            return distinct.astype(str).astype(np.float64)[codes]
        return sizes.astype(np.int64) if sizes.dtype.kind == "b" else sizes

    def _capacities(self, columns: list[NDArray[Any]]) -> list[Decimal]:
        given = self.capacity
        if given is None:
            return [Decimal(str(sizes.max() or 1)) for sizes in columns]
        if isinstance(given, pd.Series) and hasattr(self, "feature_names_in_"):
            names = list(self.feature_names_in_)
            given = given[names] if set(given.index) == set(names) else given
        limits = list(given) if pd.api.types.is_list_like(given) else [given] * len(columns)
        if isinstance(given, dict | set) or len(limits) != len(columns):
            raise ValueError(
                f"capacity must be a number, or a list of one for each of the {len(columns)} "
                f"columns of X; got {given!r}."
            )
        for limit in limits:
            check_number("capacity", float(limit) if isinstance(limit, Decimal) else limit, above=0)
        return [Decimal(str(limit)) for limit in limits]

    def _count_units(self, sizes: Any, limit: Decimal, position: int) -> tuple[Integers, int, int]:
        """Return the sizes and the capacity as whole numbers of 10**-exponent, and the exponent."""
        if Decimal(str(sizes.max())) > limit:
            raise ValueError(
                f"{column_label(self, position)} holds {sizes.max()} in row {sizes.argmax()}, "
                f"which is over the capacity of {limit}. Raise it, or split or drop that item."
            )
        finest, exact = _DIGITS - 1 - limit.adjusted(), Context(prec=400)

        def count(number: Decimal, exponent: int, rounding: str) -> int:
            return int(number.scaleb(exponent, exact).to_integral_value(rounding))

        for exponent in range(min(finest - 2, 23)):  # while floats hold every digit
            units = (sizes * 10.0**exponent).round()
            if np.array_equal(units / 10.0**exponent, sizes):
                return units.astype(np.int64), count(limit, exponent, ROUND_FLOOR), exponent
        codes, distinct = pd.factorize(sizes)
        capacity = count(limit, finest, ROUND_FLOOR)
        units = [count(Decimal(repr(size)), finest, ROUND_CEILING) for size in distinct.tolist()]
        return np.minimum(units, capacity)[codes], capacity, finest


def _lower_bound(sizes: Integers, capacity: int) -> int:
    """Return the best of Martello and Toth's L2 and Fekete and Schepers' bounds."""
    distinct, counts = np.unique(sizes[sizes > 0], return_counts=True)
    if not len(distinct):
        return 1
    step = int(np.gcd.reduce(distinct))
    distinct, capacity = distinct // step, capacity // step
    exact = np.int64 if capacity * max(len(sizes), 32) < 2**62 else object
    distinct = distinct.astype(exact)
    numbers, totals = (np.append(0, each.cumsum()) for each in (counts, distinct * counts))
    # An item that leaves no room for one of size s takes a bin; those under s are ignored.
    small = np.arange(distinct.searchsorted(capacity // 2, side="right"))
    alone = distinct.searchsorted(capacity - distinct[small], side="right")
    bounds = numbers[-1] - numbers[alone] - (totals[small] - totals[alone]) // capacity
    best = max(bounds.max(initial=1), numbers[-1] - numbers[len(small)])
    for k in range(1, 21):  # rounding sizes down to steps of 1/(k + 1), each worth 1/k
        steps, rests = distinct * (k + 1) // capacity, distinct * (k + 1) % capacity
        worth = int(counts @ (steps * np.where(rests == 0, k, k + 1)))
        best = max(best, -(-worth // (k * (k + 1))))
    return int(best)


def _pack(
    sizes: Integers, capacity: Integers, bound: int, budget: Budget, rng: Any
) -> tuple[Codes, int]:
    loops, n_items = kernels("bins"), len(sizes)
    shares = 1 / np.maximum(capacity, 1)
    order = np.argsort(-(sizes @ shares), kind="stable")
    sizes = np.ascontiguousarray(sizes[order])
    labels, room = np.empty(n_items, np.intp), np.tile(capacity, (2 << n_items.bit_length(), 1))
    room[0] = 0  # the tree has no node 0, and keeps the newest bin there
    for start in range(0, n_items, _CHUNK):
        loops.first_fit(sizes, room, labels, start, min(start + _CHUNK, n_items))
    n_bins, n_iter, best = int(labels.max()) + 1, 0, labels.copy()
    if n_bins > bound:
        problem = sizes, capacity, shares, bound
        loads = capacity - room[len(room) // 2 :][:n_bins]
        packing = labels, *_rings(labels), loads, np.arange(n_bins), np.arange(n_bins)
        record = best, np.empty(n_items, np.intp), np.zeros(n_items, np.bool_)
        shifts = np.zeros((2 * loops.MOVABLE, len(capacity)), np.int64)
        scratch = np.empty(n_items, np.intp), shifts, capacity.copy()
        counts = np.array([n_bins, 0, 0])
        for size in budget.chunks(min(2000 * n_items, 400_000 + 2 * n_items), _CHUNK, "Repacking"):
            draws = rng.integers(2**62, size=(size, 2))
            n_iter += (used := loops.repack(problem, packing, record, scratch, counts, draws))
            if used < size:
                break
        if counts[1] == 0:
            best = labels
    return best[order.argsort()], n_iter


def _rings(labels: Codes) -> tuple[Codes, Codes]:
    """Return the item that follows each in its bin's ring, and the last item of each bin."""
    chain, ends = labels.argsort(kind="stable"), np.bincount(labels).cumsum()
    following = np.empty(len(chain), np.intp)
    following[chain] = np.roll(chain, -1)
    following[chain[ends - 1]] = chain[np.append(0, ends[:-1])]
    return following, chain[ends - 1]
