"""The area under the ROC curve."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_number, check_option
from skconcepts.metrics._labels import is_indicator, positive_position, undefined
from skconcepts.metrics._ranked import (
    Kernel,
    Score,
    Weights,
    average_columns,
    read_columns,
    read_positives,
    read_scores,
    read_truth_table,
    weight_by_score,
)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "ovr",
    labels: Any = None,
    pos_label: Any = None,
) -> Score:
    """Return the chance that a positive row outscores a negative one, with ties counting half.

    It is NaN, with an ``UndefinedMetricWarning``, if there is no positive or no negative row.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_labels)
        Classes, or a multilabel table of 0 and 1.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        Finite scores for the positive class, or for each class, as from ``predict_proba``.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
        How several classes or labels are combined; None returns the AUC of each.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    max_fpr : float in (0, 1], optional
        Use the curve up to this false positive rate, rescaled so that chance is still 0.5.
    multi_class : {"ovr", "ovo"}, default="ovr"
        Score each class against the rest, or each pair of classes (Hand and Till, 2001).
    labels : array-like, optional
        The class of each column of ``y_score``. By default, the sorted classes of ``y_true``.
    pos_label : label, optional
        The class that 1-D scores are for. Of two numbers or bools it is by default the greater;
        other labels must name it.

    Examples
    --------
    >>> from skconcepts.metrics import roc_auc_score
    >>> roc_auc_score(["ok", "ok", "fraud", "fraud"], [0.1, 0.5, 0.4, 0.9], pos_label="fraud")
    0.75
    """
    check_auc_options(average, multi_class, max_fpr)
    scores, weights = read_scores(y_score, sample_weight)
    kernel = partial(_binary_auc, max_fpr=max_fpr)
    if is_indicator(y_true):
        truth = read_truth_table(y_true, scores)
        return average_columns(kernel, truth, scores, weights, [*range(truth.shape[1])], average)
    if scores.ndim == 1:
        return kernel(read_positives(y_true, pos_label, len(scores)), scores, weights, "y_true")
    labels, columns = read_columns(y_true, scores, labels)
    if len(labels) == 2:
        column = 1 if pos_label is None else positive_position(np.array(labels), pos_label)
        return kernel(columns == column, scores[:, column], weights, "y_true")
    if average == "samples" or (multi_class == "ovo" and average not in ("macro", "weighted")):
        raise ValueError(f"average={average!r} does not apply to multi_class={multi_class!r}.")
    if multi_class == "ovo":
        return _one_against_one(kernel, columns, scores, weights, labels, average == "weighted")
    truth = columns[:, None] == np.arange(len(labels))
    return average_columns(kernel, truth, scores, weights, labels, average)


def check_auc_options(average: Any, multi_class: Any, max_fpr: Any) -> None:
    """Validate the options that the function and its scorer share."""
    check_option("average", average, ["macro", "weighted", "micro", "samples", None])
    check_option("multi_class", multi_class, ["ovr", "ovo"])
    check_number("max_fpr", max_fpr, above=0, at_most=1, also=[None])


def _binary_auc(
    positive: NDArray[np.bool_],
    scores: NDArray[Any],
    weights: Weights,
    name: str,
    max_fpr: float | None,
) -> float:
    counted = positive if weights is None else positive[weights > 0]
    n_positive = np.count_nonzero(counted)
    if n_positive in (0, len(counted)):
        return undefined("ROC AUC", f"{name} has no {'negative' if n_positive else 'positive'} row")
    if weights is None and max_fpr is None:
        if 2 * n_positive <= len(positive):
            return _share_of_wins(positive, scores)
        return 1 - _share_of_wins(~positive, scores)
    hits, misses = weight_by_score(positive, scores, weights)
    true_rate = hits.cumsum()
    hits, true_rate, misses = hits / true_rate[-1], true_rate / true_rate[-1], misses / misses.sum()
    if max_fpr is None:
        return float(misses @ (true_rate - hits / 2))
    # Of each step of the curve, keep the share that lies left of ``max_fpr``.
    widths = np.clip(max_fpr - (misses.cumsum() - misses), 0, misses)
    shares = np.divide(widths, misses, out=np.zeros_like(widths), where=misses > 0)
    area, chance = widths @ (true_rate - hits + hits * shares / 2), max_fpr**2 / 2
    return float((1 + (area - chance) / (max_fpr - chance)) / 2)


def _share_of_wins(chosen: NDArray[np.bool_], scores: NDArray[Any]) -> float:
    """The Mann-Whitney statistic. Sorting values is several times as fast as sorting indices."""
    ranked, own = np.sort(scores), scores.compress(chosen)
    own.sort()
    below = ranked.searchsorted(own)
    # Twice the mid-rank. Only a score that its successor equals needs the second search.
    tied = (ranked.take(below + 1, mode="clip") == own).nonzero()[0]
    doubled = 2 * below.sum() + len(own) - len(tied)
    doubled += (ranked.searchsorted(own[tied], "right") - below[tied]).sum()
    return (int(doubled) - len(own) ** 2) / (2 * len(own) * (len(scores) - len(own)))


def _one_against_one(
    kernel: Kernel,
    columns: Codes,
    scores: NDArray[Any],
    weights: Weights,
    labels: list[Any],
    by_size: bool,
) -> float:
    sizes = np.bincount(columns, weights, len(labels))
    if not sizes.all():
        return undefined("ROC AUC", f"no row has the label {labels[sizes.argmin()]!r}")
    members = [(columns == column).nonzero()[0] for column in range(len(labels))]
    results, shares = [], []
    for pair in combinations(range(len(labels)), 2):
        rows = np.concatenate([members[column] for column in pair])
        pair_weights = None if weights is None else weights[rows]
        for column in pair:
            results.append(kernel(columns[rows] == column, scores[rows, column], pair_weights, ""))
            shares.append(sizes[pair[0]] + sizes[pair[1]])
    return float(np.average(results, weights=shares if by_size else None))
