"""Metrics of predicted labels: the confusion matrix, precision, recall and F-scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.levels import Codes
from skconcepts._core.targets import read_class_pair
from skconcepts._core.validation import check_dense_size, check_number, check_option, check_weights
from skconcepts.metrics._labels import (
    check_labels,
    is_indicator,
    positive_position,
    read_indicator,
    undefined,
)

AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)

Score = float | NDArray[np.float64]


class Counts(NamedTuple):
    """For each label: the weight of rows that have it, that are given it, and both."""

    labels: list[Any]
    actual: NDArray[Any]
    predicted: NDArray[Any]
    hits: NDArray[Any]
    row_weights: NDArray[np.float64] | None = None  # where the "labels" are rows


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> NDArray[Any]:
    """Count the rows of each true class (matrix rows) by predicted class (matrix columns).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and predicted classes.
    labels : array-like, optional
        The classes to show, in order. By default, all that occur, sorted.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    normalize : {"true", "pred", "all"}, optional
        Divide by the total of each row, of each column, or of all. A share of nothing is NaN.

    Examples
    --------
    >>> from skconcepts.metrics import confusion_matrix
    >>> confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    array([[1, 1],
           [0, 1]])
    """
    check_option("normalize", normalize, ["true", "pred", "all", None])
    classes, true, predicted = read_class_pair(y_true, y_pred)
    weights, size = check_weights(sample_weight, len(true)), len(classes)
    if labels is not None:
        labels, positions = check_labels(labels, classes)
        if (positions < 0).all():
            raise ValueError(f"None of the labels {labels} occurs in {classes.tolist()}.")
        # Other classes go to a last row and column, which are cut off.
        size = len(labels)
        shown = np.full(len(classes), size)
        shown[positions[positions >= 0]] = (positions >= 0).nonzero()[0]
        true, predicted = shown.take(true), shown.take(predicted)
    check_dense_size(size, size, "Pass the classes of interest as labels.")
    matrix = _cross_tabulate(true, predicted, weights, size + (labels is not None))[:size, :size]
    if normalize is None:
        return matrix
    totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    if not totals.all():
        undefined("Part of the normalised confusion matrix", "a class has no rows")
    return matrix / np.where(totals > 0, totals, np.nan)


def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: float | str = "warn",
) -> Score:
    """Return the share of predicted positives that are right, ``tp / (tp + fp)``.

    It is undefined if nothing is predicted positive. See :func:`fbeta_score` for the parameters.

    Examples
    --------
    >>> from skconcepts.metrics import precision_score
    >>> precision_score([1, 0, 1, 1], [1, 1, 0, 0])
    0.5
    """
    counts = count_outcomes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return average_ratio(counts, 0.0, average, zero_division)


def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: float | str = "warn",
) -> Score:
    """Return the share of true positives that are found, ``tp / (tp + fn)``.

    It is undefined if no row is positive. See :func:`fbeta_score` for the parameters.

    Examples
    --------
    >>> from skconcepts.metrics import recall_score
    >>> recall_score([1, 1, 1, 1, 0], [1, 0, 0, 0, 1])
    0.25
    """
    counts = count_outcomes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return average_ratio(counts, 1.0, average, zero_division)


def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: float | str = "warn",
) -> Score:
    """Return the harmonic mean of precision and recall: :func:`fbeta_score` with ``beta=1``.

    Examples
    --------
    >>> from skconcepts.metrics import f1_score
    >>> f1_score(["ok", "fraud", "fraud"], ["fraud", "fraud", "ok"], pos_label="fraud")
    0.5
    """
    counts = count_outcomes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return average_ratio(counts, 0.5, average, zero_division)


def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: float | str = "warn",
) -> Score:
    """Return ``(1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)``.

    It is undefined if no row is positive and none is predicted so.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_labels)
        Classes, or multilabel tables of 0 and 1 (dense or sparse).
    beta : float
        How many times as much recall matters as precision.
    labels : array-like, optional
        The classes (or columns) to average over. By default, all that occur.
    pos_label : label, default=1
        The positive class, for ``average="binary"``.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        Score the positive class; the pooled counts; the mean over classes; that mean weighted by
        class size; the mean over the rows of a multilabel table; or each class.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    zero_division : "warn", 0, 1 or NaN, default="warn"
        "warn" makes an undefined score, and any average of it, NaN with an
        ``UndefinedMetricWarning``. 0 or 1 stands in for it; NaN leaves it out of averages.

    Examples
    --------
    >>> from skconcepts.metrics import fbeta_score
    >>> round(fbeta_score([1, 1, 0, 0], [1, 0, 0, 0], beta=2), 3)
    0.556
    """
    if beta != np.inf:
        check_number("beta", beta, at_least=0)
    counts = count_outcomes(y_true, y_pred, labels, pos_label, average, sample_weight)
    return average_ratio(counts, 1 - 1 / (1 + beta**2), average, zero_division)


def count_outcomes(
    y_true: Any, y_pred: Any, labels: Any, pos_label: Any, average: str | None, sample_weight: Any
) -> Counts:
    """Count outcomes for the labels that ``average`` is about."""
    check_option("average", average, AVERAGES)
    if is_indicator(y_true):
        return _count_multilabel(y_true, y_pred, labels, average, sample_weight)
    if average == "samples":
        raise ValueError("average='samples' is for multilabel tables. Use 'micro' or 'macro'.")
    classes, true, predicted = read_class_pair(y_true, y_pred)
    weights = check_weights(sample_weight, len(true))
    table = _count_classes(true, predicted, weights, len(classes))
    if weights is not None:
        present = table.any(axis=0)
        classes, table = classes[present], table[:, present]
    if average == "binary":
        if len(classes) > 2:
            raise ValueError(
                f"The labels are multiclass ({len(classes)} classes), but average='binary'. "
                "Use 'macro', 'micro', 'weighted' or None."
            )
        labels, positions = [pos_label], np.array([positive_position(classes, pos_label)])
    elif labels is None:
        return Counts(classes.tolist(), *table)
    else:
        labels, positions = check_labels(labels, classes)
    return Counts(labels, *(table[:, positions] * (positions >= 0)))


def check_zero_division(zero_division: Any) -> None:
    """Require "warn", 0, 1 or NaN."""
    if zero_division not in ("warn", 0, 1) and zero_division == zero_division:
        raise ValueError(f"zero_division must be 'warn', 0, 1 or NaN; got {zero_division!r}.")


def average_ratio(
    counts: Counts, recall_share: float, average: str | None, zero_division: float | str
) -> Score:
    """Average hits over a mix of actual and predicted: precision at 0, F1 at 1/2, recall at 1."""
    check_zero_division(zero_division)
    hits, totals = counts.hits, recall_share * counts.actual + (1 - recall_share) * counts.predicted
    if average == "micro":
        hits, totals = hits.sum(keepdims=True), totals.sum(keepdims=True)
    fill = np.nan if zero_division == "warn" else zero_division
    scores = np.divide(hits, totals, out=np.full(len(hits), fill, float), where=totals > 0)

    weights = counts.actual if average == "weighted" else counts.row_weights
    counted = np.ones(len(scores), bool) if weights is None else weights > 0
    if zero_division == "warn":
        if (empty := counted & (totals == 0)).any() or not counted.any():
            _warn_undefined(counts, empty.nonzero()[0], recall_share, average)
    elif average is not None:
        counted &= ~np.isnan(scores)
    if average is None:
        return scores
    if not counted.any():
        return float(fill)
    if weights is None:
        return float(scores[counted].sum() / counted.sum())
    return float(scores[counted] @ weights[counted] / weights[counted].sum())


def _warn_undefined(counts: Counts, empty: Codes, recall_share: float, average: str | None) -> None:
    metric, verb = {0.0: ("Precision", "is predicted to have"), 1.0: ("Recall", "has")}.get(
        recall_share, ("F-score", "has, or is predicted to have,")
    )
    if average == "samples":
        reason = f"row {empty[0]} {verb} no label"
    elif len(empty):
        role = "positive label" if average == "binary" else "label"
        reason = f"no row {verb} the {role} {counts.labels[empty[0]]!r}"
    else:
        reason = "no row has any of the labels"
    undefined(metric, f"{reason}. Set zero_division to choose another value")


def _cross_tabulate(true: Codes, predicted: Codes, weights: Any, size: int) -> NDArray[Any]:
    cells = true * size
    cells += predicted
    return np.bincount(cells, weights, size * size).reshape(size, size)


def _count_classes(true: Codes, predicted: Codes, weights: Any, size: int) -> NDArray[Any]:
    """Return the actual, predicted and hit counts of each class, as three rows."""
    if size * size <= len(true):
        matrix = _cross_tabulate(true, predicted, weights, size)
        return np.array([matrix.sum(axis=1), matrix.sum(axis=0), matrix.diagonal()])
    hits = np.where(true == predicted, true, size)
    return np.array([np.bincount(codes, weights, size)[:size] for codes in (true, predicted, hits)])


def _count_multilabel(
    y_true: Any, y_pred: Any, labels: Any, average: str | None, sample_weight: Any
) -> Counts:
    if average == "binary":
        raise ValueError("y_true is multilabel, but average='binary'. Use 'micro' or 'macro'.")
    true, predicted = read_indicator(y_true, "y_true"), read_indicator(y_pred, "y_pred")
    if true.shape != predicted.shape:
        raise ValueError(f"y_true has shape {true.shape}, and y_pred {predicted.shape}.")
    weights, columns = check_weights(sample_weight, true.shape[0]), np.arange(true.shape[1])
    if labels is not None:
        labels, columns = check_labels(labels, columns)
        if (columns < 0).any():
            raise ValueError(
                f"labels must be column positions below {true.shape[1]}; got {labels}."
            )
        true, predicted = true[:, columns], predicted[:, columns]
    if sparse.issparse(true) != sparse.issparse(predicted):
        true, predicted = sparse.csr_array(true), sparse.csr_array(predicted)
    tables = (true, predicted, true * predicted)
    if average == "samples":
        actual, given, hits = (table.sum(axis=1) for table in tables)
        return Counts([], actual, given, hits, weights)
    weights = np.ones(true.shape[0]) if weights is None else weights
    return Counts(columns.tolist(), *(weights @ table for table in tables))
