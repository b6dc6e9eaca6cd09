"""Divisive clustering beside the nearest thing: complete linkage, which merges by diameter."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score

from benchmarks._data import size_name
from benchmarks._runner import Case, figure
from skconcepts.cluster import DivisiveClustering

CONTAINERS = {"NumPy": np.asarray, "pandas": pd.DataFrame, "polars": pl.DataFrame}


def cases(options):
    yield "divisive, digits", lambda: compare(*load_digits(return_X_y=True))
    for n_rows in (int(5_000 * options.scale), 100):
        for container in CONTAINERS:
            yield (
                f"divisive, {size_name(n_rows)} x 10, {container}",
                partial(blobs, n_rows, container),
            )
    yield (
        "divisive, one row",
        lambda: Case(
            partial(DivisiveClustering(1).fit_predict, [[0]]), {}, figure("rows", len, "d")
        ),
    )


def blobs(n_rows, container):
    X, y = make_blobs(n_rows, 10, centers=10, cluster_std=3, random_state=0)
    return compare(CONTAINERS[container](X), y)


def compare(X, y):
    peer = AgglomerativeClustering(10, linkage="complete")
    return Case(
        partial(DivisiveClustering(10).fit_predict, X),
        {"complete linkage": partial(peer.fit_predict, X)},
        figure("adjusted Rand index", partial(adjusted_rand_score, y), ".3f"),
    )
