"""Scorers of a classifier's ranking and of its predicted labels."""

from typing import Any

import numpy as np

from skconcepts._core.targets import find_classes, read_classes
from skconcepts._core.validation import check_number, check_option
from skconcepts.metrics._classification import (
    average_ratio,
    check_zero_division,
    count_outcomes,
)
from skconcepts.metrics._labels import is_indicator, positive_position, undefined
from skconcepts.metrics._roc import check_auc_options, roc_auc_score
from skconcepts.metrics._scorer import Scorer


class AUCScorer(Scorer):
    """Score a classifier by :func:`roc_auc_score`, for labels of any type.

    The classifier's ``classes_`` tell which score is for which class. Two classes are ranked by
    ``decision_function`` where there is one, and more by ``predict_proba``.

    Parameters
    ----------
    average : {"macro", "weighted", "micro", "samples"}, default="macro"
        How several classes or labels are combined.
    multi_class : {"ovr", "ovo"}, default="ovr"
        Score each class against the rest, or each pair of classes.
    max_fpr : float in (0, 1], optional
        Use the curve up to this false positive rate.
    pos_label : label, optional
        The positive class of two. Only a partial AUC depends on it.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skconcepts.metrics import AUCScorer
    >>> X, y = [[0], [2], [1], [3]], ["ok", "ok", "fraud", "fraud"]
    >>> AUCScorer()(LogisticRegression().fit(X, y), X, y)
    0.75
    """

    def __init__(
        self,
        *,
        average: str = "macro",
        multi_class: str = "ovr",
        max_fpr: float | None = None,
        pos_label: Any = None,
    ) -> None:
        self.average = average
        self.multi_class = multi_class
        self.max_fpr = max_fpr
        self.pos_label = pos_label

    def _check_parameters(self) -> None:
        check_option("average", self.average, ["macro", "weighted", "micro", "samples"])
        check_auc_options(self.average, self.multi_class, self.max_fpr)

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        scores, about = class_scores(estimator, X, y, self.pos_label, self.max_fpr is not None)
        if scores is None:
            return undefined("ROC AUC", "y holds a class that the estimator was not fitted on")
        options: dict[str, Any] = {
            "average": self.average,
            "multi_class": self.multi_class,
            "max_fpr": self.max_fpr,
        }
        return float(roc_auc_score(y, scores, sample_weight=sample_weight, **options, **about))


def class_scores(
    estimator: Any, X: Any, y: Any, pos_label: Any, needs_positive: bool
) -> tuple[Any, dict[str, Any]]:
    """Return a classifier's scores, and the ``pos_label`` or ``labels`` that they are for.

    The scores are None if they do not cover the classes of y.
    """
    multilabel = is_indicator(y)
    classes = None if multilabel else getattr(estimator, "classes_", None)
    methods = ["decision_function", "predict_proba"]
    if classes is not None and len(classes) > 2:
        methods.reverse()
    method = next((name for name in methods if hasattr(estimator, name)), None)
    if method is None:
        raise ValueError(
            f"{estimator!r} has neither decision_function nor predict_proba to rank by."
        )
    scores = getattr(estimator, method)(X)
    if multilabel:
        by_label = isinstance(scores, list)
        return (np.column_stack([table[:, -1] for table in scores]) if by_label else scores), {}
    if classes is None:
        return scores, {"pos_label": pos_label}
    classes = np.asarray(classes)
    if len(classes) < 2 or (find_classes(classes, read_classes(y, "y")[0].tolist()) < 0).any():
        return None, {}
    if len(classes) > 2:
        return scores, {"labels": classes}
    if pos_label is None and needs_positive and classes.dtype.kind not in "biuf":
        raise ValueError(f"The labels are {classes.tolist()}. Pass the positive one as pos_label.")
    column = 1 if pos_label is None else positive_position(classes, pos_label)
    scores = scores[:, column] if scores.ndim == 2 else scores if column else -scores
    return scores, {"pos_label": classes[column]}


class _LabelScorer(Scorer):
    def __init__(
        self,
        *,
        average: str = "auto",
        pos_label: Any = 1,
        labels: Any = None,
        zero_division: float | str = "warn",
    ) -> None:
        self.average = average
        self.pos_label = pos_label
        self.labels = labels
        self.zero_division = zero_division

    def _recall_share(self) -> float:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        options = ["auto", "binary", "micro", "macro", "weighted", "samples"]
        check_option("average", self.average, options)
        check_zero_division(self.zero_division)

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        predicted, average = estimator.predict(X), self.average
        if average == "auto":
            # By the model's classes, so that a fold that lacks one is averaged as the others are.
            classes = estimator.classes_ if hasattr(estimator, "classes_") else set(predicted)
            several = is_indicator(y) or len(classes) > 2 or self.labels is not None
            average = "macro" if several else "binary"
        counts = count_outcomes(y, predicted, self.labels, self.pos_label, average, sample_weight)
        return float(average_ratio(counts, self._recall_share(), average, self.zero_division))


class PrecisionScorer(_LabelScorer):
    """Score a classifier by :func:`precision_score`. The parameters are :class:`FScorer`'s.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skconcepts.metrics import PrecisionScorer
    >>> X, y = [[0]] * 4, [1, 1, 1, 0]
    >>> PrecisionScorer()(DummyClassifier().fit(X, y), X, y)
    0.75
    """

    def _recall_share(self) -> float:
        return 0.0


class RecallScorer(_LabelScorer):
    """Score a classifier by :func:`recall_score`. The parameters are :class:`FScorer`'s.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skconcepts.metrics import RecallScorer
    >>> X, y = [[0]] * 4, ["ok", "ok", "ok", "fraud"]
    >>> RecallScorer(pos_label="fraud")(DummyClassifier().fit(X, y), X, y)
    0.0
    """

    def _recall_share(self) -> float:
        return 1.0


class FScorer(_LabelScorer):
    """Score a classifier by :func:`fbeta_score`.

    Parameters
    ----------
    beta : float, default=1.0
        How many times as much recall matters as precision.
    average : {"auto", "binary", "micro", "macro", "weighted", "samples"}, default="auto"
        "auto" is "binary" for a model of two classes, and "macro" for more.
    pos_label : label, default=1
        The positive class of two. Labels such as strings must name it.
    labels : array-like, optional
        The classes to average over.
    zero_division : "warn", 0, 1 or NaN, default="warn"
        What stands in for an undefined score; see :func:`fbeta_score`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skconcepts.metrics import FScorer
    >>> X, y = [[0]] * 4, [1, 1, 1, 0]
    >>> FScorer(beta=2)(DummyClassifier().fit(X, y), X, y)
    0.9375
    """

    def __init__(
        self,
        *,
        beta: float = 1.0,
        average: str = "auto",
        pos_label: Any = 1,
        labels: Any = None,
        zero_division: float | str = "warn",
    ) -> None:
        super().__init__(
            average=average, pos_label=pos_label, labels=labels, zero_division=zero_division
        )
        self.beta = beta

    def _recall_share(self) -> float:
        return 1 - 1 / (1 + self.beta**2)

    def _check_parameters(self) -> None:
        check_number("beta", self.beta, at_least=0)
        super()._check_parameters()
