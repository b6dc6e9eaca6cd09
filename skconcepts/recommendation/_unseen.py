"""Pairs that did not occur, so that a scorer has something to rank below those that did."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skconcepts._core.columns import Floats, take_rows
from skconcepts._core.tables import column_names
from skconcepts._core.validation import check_dense_size, check_number, make_rng
from skconcepts.recommendation._pairs import add_up, group_ids, read_values, split_pairs


def add_unseen_pairs(
    X: Any, y: Any = None, *, ratio: int = 20, random_state: Any = None
) -> tuple[Any, Floats]:
    """Add random pairs that did not occur, with y = 0, and shuffle all rows.

    ``RankingScorer`` orders only the rows that it is given, and a log of what users did holds
    nothing to rank lower. ``ImplicitMatrixFactorization`` ignores the added rows at ``fit``.

    Parameters
    ----------
    X : table of shape (n_samples, 2)
        Users, and then items.
    y : array-like of shape (n_samples,), optional
        Strengths, which are 1 by default.
    ratio : int, default=20
        A user gets this many distinct unseen items for each one seen, or all that there are.
    random_state : int, Generator or RandomState, optional
        Seeds the items and the order.

    Returns
    -------
    X, y
        A frame of the same kind if X was one, and otherwise an array.

    Examples
    --------
    >>> from skconcepts.recommendation import add_unseen_pairs
    >>> X, y = add_unseen_pairs([["ann", "tea"], ["bo", "jam"]])
    >>> sorted(zip(*X.T, y.tolist()))
    [('ann', 'jam', 0.0), ('ann', 'tea', 1.0), ('bo', 'jam', 1.0), ('bo', 'tea', 0.0)]
    """
    check_number("ratio", ratio, at_least=1, integer=True)
    rng, columns = make_rng(random_state), split_pairs(X)
    if len(columns) != 2:
        raise ValueError(f"X must have two columns, users and then items; got {len(columns)}.")
    (users, user_ids), (items, item_ids) = map(group_ids, columns, ("Column 0", "Column 1"))
    n_rows, n_items = len(users), len(item_ids)
    strengths = np.ones(n_rows) if y is None else read_values(y, n_rows)
    seen = add_up(users, items, np.ones(n_rows), (len(user_ids), n_items))
    n_seen = np.diff(seen.indptr).astype(np.intp)
    counts = np.minimum(min(int(ratio), n_items) * n_seen, n_items - n_seen)
    check_dense_size(n_rows + int(counts.sum()), 3, "Lower ratio.")

    # Each user takes a run of their unseen items, in a shuffled catalogue: none can repeat.
    order = rng.permutation(n_items)
    new_users = np.arange(len(counts)).repeat(counts)
    n_free = (n_items - n_seen)[new_users]
    steps = np.arange(len(new_users)) - (counts.cumsum() - counts)[new_users]
    nth = (rng.integers(2**62, size=len(counts))[new_users] + steps) % np.maximum(n_free, 1)
    owners = np.arange(len(counts)).repeat(n_seen)
    taken = np.sort(owners * n_items + order.argsort()[seen.indices])
    free_before = taken - (np.arange(len(taken)) - seen.indptr[owners])
    skipped = free_before.searchsorted(new_users * n_items + nth, "right") - seen.indptr[new_users]
    new_items = order[nth + skipped]

    shuffle = rng.permutation(n_rows + len(new_users))
    sources = []
    for codes, new in ((users, new_users), (items, new_items)):
        example = np.empty(codes.max() + 1, np.intp)
        example[codes] = np.arange(n_rows)
        sources.append(np.append(np.arange(n_rows), example[new])[shuffle])
    return _pair_up(X, columns, sources), np.append(strengths, np.zeros(len(new_users)))[shuffle]


def _pair_up(X: Any, columns: list[Any], sources: list[Any]) -> Any:
    """Take other rows from each of two columns, keeping their types."""
    if isinstance(X, pd.DataFrame):
        parts = [X.iloc[rows, at].reset_index(drop=True) for at, rows in enumerate(sources)]
        return pd.concat(parts, axis=1)
    if (names := column_names(X)) is not None:
        frame = nw.from_native(X, eager_only=True)
        halves = [frame.select(name)[rows] for name, rows in zip(names, sources, strict=True)]
        return nw.concat(halves, how="horizontal").to_native()
    return np.column_stack(list(map(take_rows, columns, sources)))
