"""Dask frames of four partitions, on the synchronous scheduler. Every result is computed.

Fits stand beside scikit-learn on the computed frame, and predictions beside ``map_partitions``.
No peer downsamples a Dask frame.
"""

from functools import partial, wraps

import dask
import dask.dataframe as dd
from sklearn import preprocessing
from sklearn.linear_model import LogisticRegression

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, numbers
from benchmarks._subjects.encoding import table
from skconcepts import distributed
from skconcepts.encoding import TargetEncoder


def computed(function):
    @wraps(function)
    def run(*arguments, **options):
        with dask.config.set(scheduler="synchronous"):
            return dask.compute(function(*arguments, **options))

    return run


def on_dask(X, y):
    frame = dd.from_pandas(X.assign(y=y), npartitions=4)
    return frame[list(X)], frame["y"]


def training(rng, n_rows, shape):
    return TargetEncoder(random_state=0), *on_dask(*table(rng, n_rows, shape))


def labelled(rng, n_rows, shape):
    return *on_dask(*numbers(rng, n_rows, shape)), {"factor": 5, "random_state": 0}


def applying(model, rng, n_rows, shape):
    return model.fit(*numbers(rng, 500, shape)), on_dask(*numbers(rng, n_rows, shape))[0]


def in_memory(method, model, X, y):
    return getattr(preprocessing.TargetEncoder(), method)(*dask.compute(X, y))


def by_partition(method, model, X):
    return X.map_partitions(getattr(model, method))


def subjects():
    subject = partial(Subject, containers=(), fewest=200)
    for method in ("fit", "fit_transform"):
        peers = {"scikit-learn in memory": computed(partial(in_memory, method))}
        ours = computed(getattr(distributed, method))
        yield subject(ours, training, 40_000, (NON_ASCII, MANY_CLASSES, WIDE), peers=peers)
    models = {"predict": LogisticRegression(), "transform": preprocessing.StandardScaler()}
    for method, model in models.items():
        peers = {"map_partitions": computed(partial(by_partition, method))}
        ours = computed(getattr(distributed, method))
        yield subject(ours, partial(applying, model), 40_000, (WIDE,), peers=peers)
    yield subject(computed(distributed.downsample), labelled, 40_000, (MANY_CLASSES, WIDE))
