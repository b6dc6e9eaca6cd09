"""Fair classifiers and reports, beside fairlearn and SciPy."""

from functools import partial

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from scipy import stats
from sklearn.linear_model import LogisticRegression

from benchmarks._subjects import MANY_CLASSES, WIDE, Subject, numbers
from skconcepts import fairness

BASE = LogisticRegression()


def groups_of(rng, n_rows, shape):
    """Two groups. A classifier takes two classes, so "many classes" means 20 groups."""
    return pd.Series(rng.permutation(n_rows) % (20 if shape == MANY_CLASSES else 2))


def table(rng, n_rows, shape):
    """The group is the last column. The first hints at it, and it raises the chance of a yes."""
    (X, y), groups = numbers(rng, n_rows, shape * (shape == WIDE)), groups_of(rng, n_rows, shape)
    y |= groups % 2 * (rng.random(n_rows) < 0.3)
    return X.assign(x0=X["x0"] + 2 * (groups % 2), group=groups), y


def fairlearn(make, X, y):
    def split(X):
        X = np.asarray(X)
        return X[:, :-1], X[:, -1]

    def fit(X, y):
        features, groups = split(X)
        return make().fit(features, y, sensitive_features=groups)

    def predict(X):
        features, groups = split(X)
        is_needed = isinstance(fitted, ThresholdOptimizer)
        return fitted.predict(features, **{"sensitive_features": groups} if is_needed else {})

    fitted = fit(X, y)
    return {"fit": fit, "predict": predict}


def decisions(rng, n_rows, shape):
    true, predicted = (pd.Series(rng.integers(2, size=n_rows)) for _ in range(2))
    return true, predicted, {"sensitive_features": groups_of(rng, n_rows, shape)}


def metric_frame(y_true, y_pred, **groups):
    metrics = {m.__name__: m for m in (selection_rate, true_positive_rate, false_positive_rate)}
    return MetricFrame(metrics=metrics, y_true=y_true, y_pred=y_pred, **groups).by_group


def responses(decimals, rng, n_rows, shape):
    values = pd.Series(rng.normal(size=n_rows).round(decimals))
    return values, {"sensitive_features": groups_of(rng, n_rows, shape), "in_group": 0}


def permutation_tests(responses, sensitive_features, in_group):
    def difference(first, second, axis):
        return first.mean(axis) - second.mean(axis)

    values, groups = np.asarray(responses), np.asarray(sensitive_features)
    own, *others = ((v - v.mean()) ** 2 for v in (values[groups == g] for g in np.unique(groups)))
    return [stats.permutation_test([own, o], difference, alternative="greater") for o in others]


def subjects():
    shapes = WIDE, MANY_CLASSES
    gradient = {
        "fairlearn": partial(fairlearn, lambda: ExponentiatedGradient(BASE, DemographicParity()))
    }
    optimizer = {"fairlearn": partial(fairlearn, lambda: ThresholdOptimizer(estimator=BASE))}
    seeded = {"group_column": -1, "random_state": 0}
    for ours, usual, peers in (
        (fairness.FairLogisticRegression(group_column=-1), 3_000, gradient),
        (fairness.FairReductionClassifier(BASE, **seeded), 3_000, gradient),
        (fairness.FairThresholdClassifier(BASE, **seeded), 10_000, optimizer),
    ):
        yield Subject(ours, table, usual, shapes, fewest=200, peers=peers)
    peers = {"fairlearn": metric_frame}
    yield Subject(fairness.group_report, decisions, 20_000, (MANY_CLASSES,), fewest=50, peers=peers)
    for setting, decimals in ("ratings", 0), ("measurements", 9):
        yield Subject(
            fairness.homogeneity_report,
            partial(responses, decimals),
            600,
            (MANY_CLASSES,),
            fewest=50,
            peers={"SciPy": permutation_tests},
            setting=setting,
        )
