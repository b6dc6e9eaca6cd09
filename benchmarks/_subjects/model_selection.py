"""The three-way split beside scikit-learn's two-way ones, and the search beside Optuna."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupShuffleSplit, cross_val_score, train_test_split
from sklearn.utils import _safe_indexing

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, numbers, words
from benchmarks._tuning import tpe
from skconcepts.model_selection import EvolutionarySearchCV, train_validation_test_split

SPACE, N_CANDIDATES = {"alpha": loguniform(1e-3, 1e3), "fit_intercept": [True, False]}, 16


def rows(way, rng, n_rows, shape):
    X, y = numbers(rng, n_rows, shape)
    users = pd.Series(words(rng, n_rows, shape))
    return X, y, {way: y if way == "stratify" else users} if way else {}


def in_two(X, y, share, stratify, groups):
    if groups is None:
        return [*train_test_split(X, y, test_size=share, stratify=None if stratify is None else y)]
    parts = next(GroupShuffleSplit(1, test_size=share).split(X, groups=groups))
    return [_safe_indexing(each, part) for each in (X, y, groups) for part in parts]


def twice(X, y, stratify=None, groups=None):
    first = in_two(X, y, 0.2, stratify, groups)
    return first, in_two(first[1], first[3], 0.5, stratify, None if groups is None else first[5])


def with_optuna(X, y):
    """Random search is no peer: it needs more candidates for the same score."""

    def fit(X, y):
        def score(**parameters):
            return np.mean(cross_val_score(Ridge(**parameters), X, y, cv=3))

        return tpe(score, SPACE, N_CANDIDATES, 0), Ridge().fit(X, y)

    return {"fit": fit}


def subjects():
    ways = {"": (WIDE,), "stratify": (MANY_CLASSES,), "groups": (NON_ASCII,), "key": (NON_ASCII,)}
    for way, shapes in ways.items():
        yield Subject(
            train_validation_test_split,
            partial(rows, way),
            50_000,
            shapes,
            fewest=100,
            peers={} if way == "key" else {"scikit-learn, twice": twice},
            setting=way,
        )
    search = EvolutionarySearchCV(Ridge(), SPACE, n_iter=N_CANDIDATES, cv=3, random_state=0)
    yield Subject(search, numbers, 2_000, fewest=100, peers={"Optuna TPE": with_optuna})
