"""A split into training, validation and test rows."""

from numbers import Integral
from typing import Any

import numpy as np

from skconcepts._core.columns import count_rows, take_rows
from skconcepts._core.groups import read_groups, refuse_missing_group
from skconcepts._core.levels import Codes
from skconcepts._core.validation import (
    check_flag,
    check_length,
    check_number,
    check_seed,
    make_rng,
)
from skconcepts.model_selection._sides import sides_by_group, sides_by_key, sides_by_stratum


def train_validation_test_split(
    *arrays: Any,
    validation_size: float = 0.1,
    test_size: float = 0.1,
    stratify: Any = None,
    groups: Any = None,
    key: Any = None,
    shuffle: bool = True,
    random_state: Any = None,
) -> list[Any]:
    """Split each array into training, validation and test rows: 80%, 10% and 10% by default.

    Parameters
    ----------
    *arrays : arrays, lists, frames or sparse matrices
        Of equal length. Each comes back in its own kind of container.
    validation_size, test_size : float in [0, 1) or int, default=0.1
        A share of the rows, or a number of rows. The rest are for training.
    stratify : array-like of shape (n_samples,) or (n_samples, n_columns), optional
        Classes, or combinations of them, whose shares each part keeps.
    groups : array-like of shape (n_samples,) or (n_samples, n_columns), optional
        Rows of one group stay together. Sizes and shares are then as near as groups allow.
    key : array-like of shape (n_samples,) or (n_samples, n_columns), optional
        Choose each row's part by a hash of this alone, so that it keeps its part as the data
        grows, in any order, process or release. Rows with equal keys stay together. Sizes must be
        shares, and hold on average: a small batch may leave a part empty. It cannot be combined
        with ``stratify`` or ``groups``.
    shuffle : bool, default=True
        False takes the first rows for training and the last for testing, as for a time series.
        With a ``key``, rows keep their order either way.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split. With a ``key`` it is an integer that salts the hash, and None is 0.

    Returns
    -------
    list of length 3 * len(arrays)
        The training, validation and test part of the first array, then those of the next.

    Examples
    --------
    >>> from skconcepts.model_selection import train_validation_test_split
    >>> y = ["ok"] * 90 + ["fraud"] * 10
    >>> [part.count("fraud") for part in train_validation_test_split(y, stratify=y)]
    [8, 1, 1]
    """
    check_flag("shuffle", shuffle)
    check_seed(random_state)
    n_rows = _count_common_rows(arrays)
    sizes = {"validation_size": validation_size, "test_size": test_size}
    for name, size in sizes.items():
        check_number(name, size, at_least=0, below=None if isinstance(size, Integral) else 1)
    if (stratify is not None or groups is not None) and (key is not None or not shuffle):
        raise ValueError(
            "stratify and groups cannot be combined with a key or with shuffle=False, which fix "
            "each row's part already. A key keeps its own rows together."
        )
    if key is not None:
        sides = sides_by_key(key, n_rows, validation_size, test_size, random_state)
        parts = [(sides == side).nonzero()[0] for side in range(3)]
    else:
        counts, rng = _count_parts(n_rows, sizes), make_rng(random_state)
        order = rng.permutation(n_rows) if shuffle else np.arange(n_rows)
        if stratify is None and groups is None:
            parts = np.split(order, counts.cumsum()[:2])
        else:
            strata = np.zeros(n_rows, np.intp) if stratify is None else _strata(stratify, n_rows)
            if groups is None:
                sides = sides_by_stratum(strata.take(order), counts, rng)
            else:
                codes, levels = read_groups(groups, "groups", n_rows)
                refuse_missing_group(codes, levels, "groups")
                sides = sides_by_group(codes, strata, counts, rng).take(order)
            parts = [order[sides == side] for side in range(3)]
            if groups is None:  # each part took a different stretch of every class's order
                parts = [rng.permutation(rows) for rows in parts]
    return [take_rows(array, rows) for array in arrays for rows in parts]


def _count_common_rows(arrays: tuple[Any, ...]) -> int:
    if not arrays or any(array is None or np.isscalar(array) for array in arrays):
        raise ValueError("Pass one or more arrays to split, and give sizes by name.")
    n_rows = count_rows(arrays[0])
    if not n_rows:
        raise ValueError("The arrays have no rows to split.")
    for position, array in enumerate(arrays):
        check_length(f"array {position}", count_rows(array), n_rows)
    return n_rows


def _count_parts(n_rows: int, sizes: dict[str, Any]) -> Codes:
    """Return the number of rows in each part. A share above zero gets at least one."""
    held_out = [
        int(size) if isinstance(size, Integral) else max(round(size * n_rows), int(size > 0))
        for size in sizes.values()
    ]
    if sum(held_out) >= n_rows:
        asked = " and ".join(f"{name}={size}" for name, size in sizes.items())
        raise ValueError(f"{asked} leave none of the {n_rows} rows for training.")
    return np.array([n_rows - sum(held_out), *held_out])


def _strata(stratify: Any, n_rows: int) -> Codes:
    codes, levels = read_groups(stratify, "stratify", n_rows)
    if 2 * len(levels) > n_rows and float in set(map(type, levels)):
        raise ValueError(
            "stratify holds measurements, and classes are needed. Bin it first, as with "
            "pandas.qcut(y, 10)."
        )
    return codes
