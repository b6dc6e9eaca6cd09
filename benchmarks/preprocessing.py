"""The small transformers beside SciPy and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import special, stats
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler

from benchmarks import _synthesis
from benchmarks._data import size_name
from benchmarks._runner import Case, equal, figure
from skconcepts.preprocessing import (
    ActivationTransformer,
    InformationGainSelector,
    LogOddsTransformer,
    ZScoreOutlierDetector,
)

NAMES = [f"x{position}" for position in range(10)]
CONTAINERS = {
    "NumPy": np.asarray,
    "pandas": partial(pd.DataFrame, columns=NAMES),
    "polars": partial(pl.DataFrame, schema=NAMES, orient="row"),
}
FUNCTIONS = {
    "sigmoid": (ActivationTransformer(), special.expit),
    "softmax": (ActivationTransformer(activation="softmax"), partial(special.softmax, axis=1)),
    "log-odds": (LogOddsTransformer(), special.logit),
}


def cases(options):
    large = int(1_000_000 * options.scale)
    for n_rows in (large, 1_000, 1):
        for container in CONTAINERS:
            about = f"{size_name(n_rows)} x 10, {container}"
            for name in FUNCTIONS:
                yield f"{name}, {about}", partial(function, name, n_rows, container)
            for method in ("classic", "median") if n_rows > 1 else ():
                yield f"z-scores, {method}, {about}", partial(z_scores, method, n_rows, container)
    for n_rows in (large // 20, 1_000):
        yield f"InformationGainSelector, {size_name(n_rows)} x 10", partial(selection, n_rows)
    yield from _synthesis.cases(options)


def table(n_rows, container):
    return CONTAINERS[container](np.random.default_rng(0).random((n_rows, 10)))


def function(name, n_rows, container):
    X, (ours, theirs) = table(n_rows, container), FUNCTIONS[name]
    peer = FunctionTransformer(lambda X: theirs(np.asarray(X))).fit(X)
    return Case(
        partial(ours.fit(X).transform, X),
        {"SciPy in a FunctionTransformer": partial(peer.transform, X)},
        equal(1e-9),
    )


def z_scores(method, n_rows, container):
    X, ours = table(n_rows, container), ZScoreOutlierDetector(method=method)
    if method == "classic":
        peers = {
            "StandardScaler": lambda: StandardScaler().fit_transform(X),
            "SciPy": lambda: stats.zscore(np.asarray(X)),
        }
        return Case(partial(ours.fit_transform, X), peers, equal(1e-9))
    peers = {"RobustScaler": lambda: RobustScaler(unit_variance=True).fit_transform(X)}
    return Case(partial(ours.fit_transform, X), peers, figure("deviation", np.std, ".2f"))


def selection(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    y = X[:, 0] + X[:, 1] ** 2 + np.sin(2 * X[:, 2]) + rng.normal(size=n_rows) > 1
    peer = SelectKBest(partial(mutual_info_classif, random_state=0), k=3)
    return Case(
        lambda: InformationGainSelector(k=3).fit(X, y).get_support(),
        {"mutual_info_classif": lambda: peer.fit(X, y).get_support()},
        figure("useful columns found, of 3", lambda kept: kept[:3].sum(), "d"),
    )
