"""Average precision, the area under the precision-recall curve, and its scorer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.validation import check_option
from skconcepts.metrics._classifier_scorers import class_scores
from skconcepts.metrics._labels import is_indicator, positive_position, undefined
from skconcepts.metrics._ranked import (
    Score,
    Weights,
    average_columns,
    read_columns,
    read_positives,
    read_scores,
    read_truth_table,
    weight_by_score,
)
from skconcepts.metrics._scorer import Scorer

_AVERAGES = ["macro", "weighted", "micro", "samples"]


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
    labels: Any = None,
) -> Score:
    """Return the mean, over positive rows, of the precision among rows that score as high.

    It is NaN, with an ``UndefinedMetricWarning``, if there is no positive row. The parameters are
    those of :func:`roc_auc_score`, but that the positive class of two is 1 unless named.

    Examples
    --------
    >>> from skconcepts.metrics import average_precision_score
    >>> average_precision_score(["ok", "fraud", "ok", "fraud"], [2, 1, 3, 4], pos_label="fraud")
    0.75
    """
    check_option("average", average, [*_AVERAGES, None])
    scores, weights = read_scores(y_score, sample_weight)
    if is_indicator(y_true):
        truth, labels = read_truth_table(y_true, scores), [*range(scores.shape[1])]
    elif scores.ndim == 1:
        return _binary(read_positives(y_true, pos_label, len(scores)), scores, weights, "y_true")
    else:
        labels, columns = read_columns(y_true, scores, labels)
        if len(labels) == 2:
            column = positive_position(np.array(labels), pos_label)
            return _binary(columns == column, scores[:, column], weights, "y_true")
        truth = columns[:, None] == np.arange(len(labels))
    return average_columns(_binary, truth, scores, weights, labels, average)


class AveragePrecisionScorer(Scorer):
    """Score a classifier by :func:`average_precision_score`.

    Parameters
    ----------
    average : {"macro", "weighted", "micro", "samples"}, default="macro"
        How several classes or labels are combined.
    pos_label : label, default=1
        The positive class of two. Labels such as strings must name it.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skconcepts.metrics import AveragePrecisionScorer
    >>> X, y = [[0]] * 4, ["ok", "ok", "ok", "fraud"]
    >>> AveragePrecisionScorer(pos_label="fraud")(DummyClassifier().fit(X, y), X, y)
    0.25
    """

    def __init__(self, *, average: str = "macro", pos_label: Any = 1) -> None:
        self.average = average
        self.pos_label = pos_label

    def _check_parameters(self) -> None:
        check_option("average", self.average, _AVERAGES)

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        scores, about = class_scores(estimator, X, y, self.pos_label, needs_positive=True)
        if scores is None:
            return undefined("Average precision", "y holds a class that the estimator never saw")
        about |= {"average": self.average, "sample_weight": sample_weight}
        return float(average_precision_score(y, scores, **about))


def _binary(
    positive: NDArray[np.bool_], scores: NDArray[Any], weights: Weights, name: str
) -> float:
    if not (positive if weights is None else positive[weights > 0]).any():
        return undefined("Average precision", f"{name} has no positive row")
    if weights is None:
        # Sorting values is several times as fast as sorting indices.
        ranked, own = np.sort(scores), scores.compress(positive)
        own.sort()
        starts = np.append(True, own[1:] != own[:-1]).nonzero()[0]
        found = len(own) - starts
        precisions = found / (len(ranked) - ranked.searchsorted(own.take(starts)))
        return float((found - np.append(found[1:], 0)) @ precisions) / len(own)
    hits, misses = weight_by_score(positive, scores, weights)
    steps = (hits > 0).nonzero()[0]
    hits = hits.take(steps)
    found = hits.cumsum()
    return float(hits @ (found / (found + misses.cumsum().take(steps))) / found[-1])
