"""Accuracy, and the classification report."""

from typing import Any

import numpy as np
import pandas as pd

from skconcepts._core.classifier import accuracy, weighted_share
from skconcepts.metrics._classification import average_ratio, count_outcomes
from skconcepts.metrics._labels import is_indicator
from skconcepts.metrics._scorer import Scorer

_RECALL_SHARES = {"precision": 0.0, "recall": 1.0, "f1-score": 0.5}


def accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the share of rows that are right; in a multilabel table, right in every label.

    Examples
    --------
    >>> from skconcepts.metrics import accuracy_score
    >>> accuracy_score([1] + [0] * 9, [0] * 10)
    0.9
    """
    if not is_indicator(y_true):
        return accuracy(y_true, y_pred, sample_weight)
    counts = count_outcomes(y_true, y_pred, None, None, "samples", None)
    right = (counts.hits == counts.actual) & (counts.hits == counts.predicted)
    return weighted_share(right, sample_weight)


class AccuracyScorer(Scorer):
    """Score a classifier by :func:`accuracy_score`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skconcepts.metrics import AccuracyScorer
    >>> X, y = [[0]] * 4, ["ok", "ok", "ok", "fraud"]
    >>> AccuracyScorer()(DummyClassifier().fit(X, y), X, y)
    0.75
    """

    def _check_parameters(self) -> None:
        """There are none."""

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        return accuracy_score(y, estimator.predict(X), sample_weight=sample_weight)


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    zero_division: float | str = "warn",
) -> pd.DataFrame:
    """Return a frame of precision, recall, F1 and support, for each class and on average.

    Where every class is shown and each row has one, the row "micro avg" is the accuracy.
    ``target_names`` renames the classes; see :func:`fbeta_score` for the other parameters.

    Examples
    --------
    >>> from skconcepts.metrics import classification_report
    >>> classification_report(["cat", "cat", "dog"], ["cat", "dog", "dog"]).round(2)
                  precision  recall  f1-score  support
    cat                1.00    0.50      0.67        2
    dog                0.50    1.00      0.67        1
    micro avg          0.67    0.67      0.67        3
    macro avg          0.75    0.75      0.67        3
    weighted avg       0.83    0.67      0.67        3
    """
    counts = count_outcomes(y_true, y_pred, labels, None, None, sample_weight)
    names = counts.labels if target_names is None else list(target_names)
    if len(names) != len(counts.labels):
        raise ValueError(
            f"target_names has {len(names)} names for the classes {counts.labels}. "
            "Pass the classes that they name as labels."
        )
    averages = {"micro": counts, "macro": counts, "weighted": counts}
    if is_indicator(y_true):
        averages["samples"] = count_outcomes(y_true, y_pred, labels, None, "samples", sample_weight)
    columns = {
        name: np.hstack(
            [average_ratio(counts, share, None, zero_division)]
            + [average_ratio(own, share, kind, zero_division) for kind, own in averages.items()]
        )
        for name, share in _RECALL_SHARES.items()
    }
    support = np.append(counts.actual, [counts.actual.sum()] * len(averages))
    columns["support"] = support.astype(np.int64) if sample_weight is None else support
    index = pd.Index([*names, *(f"{kind} avg" for kind in averages)], dtype=object)
    return pd.DataFrame(columns, index=index)
