"""The three-way split and the evolutionary search, beside scikit-learn and Optuna."""

from functools import partial

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from benchmarks import _tuning
from benchmarks._data import size_name
from benchmarks._runner import Case, figure
from skconcepts.model_selection import train_validation_test_split


def cases(options):
    for n_rows in (int(1_000_000 * options.scale), 1_000):
        for way in ("plain", "stratify", "groups", "key"):
            yield f"three-way split, {size_name(n_rows)}, {way}", partial(split, n_rows, way)
    yield "search overhead, 50 candidates of a dummy", _tuning.overhead
    for task in _tuning.TASKS:
        yield f"target: tuning, {task}", partial(_tuning.tuning, task)


def split(n_rows, way):
    rng = np.random.default_rng(0)
    rows, labels = np.arange(n_rows), rng.integers(5, size=n_rows)
    users = (rng.random(n_rows) ** 2 * n_rows / 10).astype(int)
    side_data = {
        "plain": {},
        "stratify": {"stratify": labels},
        "groups": {"groups": users},
        "key": {"key": users},
    }

    def in_two(rows, share):
        if way == "groups":
            splitter = GroupShuffleSplit(1, test_size=share, random_state=0)
            return [rows[part] for part in next(splitter.split(rows, groups=users[rows]))]
        strata = labels[rows] if way == "stratify" else None
        return train_test_split(rows, test_size=share, stratify=strata, random_state=0)

    def twice():
        train, rest = in_two(rows, 0.2)
        return train, *in_two(rest, 0.5)

    return Case(
        partial(train_validation_test_split, rows, random_state=0, **side_data[way]),
        {} if way == "key" else {"scikit-learn, twice": twice},
        figure("test share", lambda parts: len(parts[2]) / n_rows),
    )
