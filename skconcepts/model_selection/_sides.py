"""Ways to give each row a side: 0 for training, 1 for validation, 2 for testing."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import murmurhash3_32

from skconcepts._core.groups import read_key_columns
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_dense_size, check_number
from skconcepts.encoding import HashingEncoder

Sides = NDArray[np.int8]

_MAX_EXCHANGES = 2000
_CANDIDATES = 256


def sides_by_stratum(strata: Codes, counts: Codes, rng: np.random.Generator) -> Sides:
    """Give each side its exact count of shuffled rows, and its share of each stratum."""
    sizes = np.bincount(strata)
    test = _apportion(sizes * (counts[2] / len(strata)), counts[2], rng)
    rest = sizes - test
    validation = _apportion(rest * (counts[1] / rest.sum()), counts[1], rng)
    lengths = np.column_stack([rest - validation, validation, test]).ravel()
    # Small integers are sorted in linear time.
    by_stratum = strata.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    sides = np.empty(len(strata), np.int8)
    sides[by_stratum] = np.tile(np.arange(3, dtype=np.int8), len(sizes)).repeat(lengths)
    return sides


def sides_by_group(groups: Codes, strata: Codes, counts: Codes, rng: np.random.Generator) -> Sides:
    """Deal whole groups at random, then exchange some to bring sizes and shares closer."""
    n_groups, n_strata, used = int(groups.max()) + 1, int(strata.max()) + 1, counts.nonzero()[0]
    if n_groups < len(used):
        raise ValueError(f"groups has {n_groups} distinct values, too few for {len(used)} parts.")
    check_dense_size(n_groups, n_strata, "Stratify these groups by fewer classes.")
    table = np.bincount(groups * n_strata + strata, None, n_groups * n_strata).reshape(n_groups, -1)
    order = rng.permutation(n_groups)
    sizes = table.sum(axis=1).take(order)
    cuts = (sizes.cumsum() - sizes / 2).searchsorted(counts[used].cumsum()[:-1])
    lengths = np.diff([0, *cuts, n_groups])
    for empty in (lengths == 0).nonzero()[0]:
        lengths[lengths.argmax()] -= 1
        lengths[empty] = 1
    sides = np.empty(n_groups, np.intp)
    sides[order] = np.arange(len(used)).repeat(lengths)
    if len(used) > 1:
        _exchange(sides, table, np.outer(counts[used] / len(groups), table.sum(axis=0)), rng)
    return used.astype(np.int8).take(sides).take(groups)


def sides_by_key(key: Any, n_rows: int, validation_size: float, test_size: float, salt: Any) -> Any:
    """Place each key in [0, 1) by its hash. Users' splits rest on this: never change it."""
    check_number(
        "With a key, random_state", salt, at_least=0, below=2**32, integer=True, also=[None]
    )
    if any(size and isinstance(size, Integral) for size in (validation_size, test_size)) or (
        validation_size + test_size >= 1
    ):
        raise ValueError(
            "With a key, validation_size and test_size must be shares that sum below 1."
        )
    hashes = np.zeros(n_rows, np.int32)
    for column in read_key_columns(key, "key", n_rows):
        if (missing := np.asarray(pd.isna(column))).any():
            raise ValueError(f"key is missing in row {missing.argmax()}. Drop or fill such rows.")
        table = pd.Series(column, dtype=column.dtype, copy=False).to_frame()
        buckets = HashingEncoder(n_features=2**30).set_output(transform="default").transform(table)
        if buckets.nnz != n_rows:
            raise ValueError("key holds collections. Pass their parts as separate columns.")
        hashes = murmurhash3_32(hashes ^ buckets.indices.astype(np.int32), int(salt or 0))
    places = hashes.view(np.uint32) / 2**32
    # From opposite ends, so that a change to one size leaves the other part as it is.
    return (places >= 1 - validation_size) + 2 * (places < test_size)


def _apportion(quotas: NDArray[np.float64], total: int, rng: np.random.Generator) -> Codes:
    """Round quotas to a total, by largest remainder, with ties broken at random."""
    whole = quotas.astype(np.intp)
    order = np.lexsort((rng.random(len(quotas)), whole - quotas))
    whole[order[: total - whole.sum()]] += 1
    return whole


def _exchange(sides: Codes, table: Codes, targets: NDArray[Any], rng: np.random.Generator) -> None:
    """Move or swap groups while that lowers the chi-squared distance from the target counts."""
    n_groups, n_sides = len(sides), len(targets)
    errors = np.array([(sides == side) @ table for side in range(n_sides)]) - targets
    members = np.bincount(sides)
    for _ in range(_MAX_EXCHANGES):
        first, second = rng.integers(n_groups, size=(2, _CANDIDATES))
        swaps = (rng.random(_CANDIDATES) < 0.5) & (sides[first] != sides[second])
        source = sides[first]
        elsewhere = (source + rng.integers(1, n_sides, _CANDIDATES)) % n_sides
        goal = np.where(swaps, sides[second], elsewhere)
        moved = table[first] - table[second] * swaps[:, None]
        changes = moved * (moved - 2 * errors[source]) / targets[source]
        changes += moved * (moved + 2 * errors[goal]) / targets[goal]
        changes = np.where(swaps | (members[source] > 1), changes.sum(axis=1), 0)
        if changes[best := changes.argmin()] > -1e-9:
            return
        errors[source[best]] -= moved[best]
        errors[goal[best]] += moved[best]
        sides[first[best]] = goal[best]
        if swaps[best]:
            sides[second[best]] = source[best]
        else:
            members[source[best]] -= 1
            members[goal[best]] += 1
