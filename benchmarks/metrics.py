"""The metrics beside scikit-learn's."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import sklearn.metrics
from sklearn.linear_model import LogisticRegression

import skconcepts.metrics
from benchmarks._data import size_name
from benchmarks._runner import Case, equal

CONTAINERS = {"NumPy": np.asarray, "pandas": pd.Series, "polars": pl.Series, "list": list}


def cases(options):
    for n_rows in (int(1_000_000 * options.scale), 1_000):
        size = size_name(n_rows)
        for metric in ("roc_auc_score", "f1_score"):
            for container in CONTAINERS:
                yield (
                    f"{metric}, {size}, {container}",
                    partial(of_labels, metric, n_rows, container),
                )
            for variant in ("weighted", "10 classes", "text labels"):
                build = partial(of_labels, metric, n_rows, "pandas", variant)
                yield f"{metric}, {size}, {variant}", build
        yield f"confusion_matrix, {size}", partial(of_labels, "confusion_matrix", n_rows, "NumPy")
    yield "f1_score, 1 row", partial(of_labels, "f1_score", 1, "NumPy")
    for name, peer in (("AUCScorer", "roc_auc"), ("FScorer", "f1")):
        yield f"{name}, 1k, with the model's prediction", partial(scorer, name, peer)


def of_labels(metric, n_rows, container, variant=None):
    rng, wrap = np.random.default_rng(0), CONTAINERS[container]
    y = (np.arange(n_rows) % 10 < 3).astype(int)[rng.permutation(n_rows)]
    scores, options = y + rng.normal(size=n_rows), {}
    predicted = (scores > 0.5).astype(int)
    if variant == "weighted":
        options = {"sample_weight": rng.random(n_rows)}
    elif variant == "10 classes":
        y = rng.integers(10, size=n_rows)
        scores = rng.dirichlet(np.ones(10), n_rows) * 0.9 + 0.1 * (y[:, None] == np.arange(10))
        predicted = scores.argmax(axis=1)
        options = {"multi_class": "ovr"} if metric == "roc_auc_score" else {"average": "macro"}
    elif variant == "text labels":
        y, predicted = np.array(["ham", "spam"])[y], np.array(["ham", "spam"])[predicted]
        options = {"pos_label": "spam"}
    output = scores if metric == "roc_auc_score" else predicted
    y, output = wrap(y.tolist()), wrap(output.tolist()) if output.ndim == 1 else output
    # scikit-learn's AUC has no pos_label, and takes the greater label.
    theirs = {} if (metric, variant) == ("roc_auc_score", "text labels") else options
    return Case(
        partial(getattr(skconcepts.metrics, metric), y, output, **options),
        {"scikit-learn": partial(getattr(sklearn.metrics, metric), y, output, **theirs)},
        equal(),
    )


def scorer(name, peer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000, 10))
    y = (X[:, 0] + rng.normal(size=1_000) > 0).astype(int)
    model = LogisticRegression().fit(X, y)
    return Case(
        partial(getattr(skconcepts.metrics, name)(), model, X, y),
        {"scikit-learn": partial(sklearn.metrics.get_scorer(peer), model, X, y)},
        equal(),
    )
