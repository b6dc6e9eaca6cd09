"""Metrics of scores: binary, multiclass and multilabel input reduced to one binary kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import as_numbers
from skconcepts._core.levels import Codes
from skconcepts._core.targets import read_classes
from skconcepts._core.validation import check_length, check_weights
from skconcepts.metrics._labels import check_labels, positive_position, read_indicator

_MANY_SCORES = 20_000

Weights = NDArray[np.float64] | None
Score = float | NDArray[np.float64]
# Scores one binary problem: which rows are positive, their scores and weights, and its name.
Kernel = Callable[[NDArray[np.bool_], NDArray[Any], Weights, str], float]


def read_scores(y_score: Any, sample_weight: Any, name: str = "y_score") -> tuple[Any, Weights]:
    """Return finite scores, 1-D unless they have several columns, and the weights."""
    scores = as_numbers(y_score, name)
    if scores.ndim not in (1, 2) or not scores.size:
        raise ValueError(f"{name} must have a score or a row of scores for each sample.")
    if scores.ndim == 2 and scores.shape[1] == 1:
        scores = scores[:, 0]
    return scores, check_weights(sample_weight, len(scores))


def read_positives(y_true: Any, pos_label: Any, n_rows: int) -> NDArray[np.bool_]:
    """Tell which rows are of the class that 1-D scores are for."""
    classes, codes = read_classes(y_true, "y_true")
    check_length("y_true", len(codes), n_rows)
    if len(classes) > 2:
        raise ValueError(
            f"y_true has {len(classes)} classes, and the scores are 1-D. "
            "Pass a column of scores for each class."
        )
    if pos_label is None:
        if classes.dtype.kind not in "biuf":
            raise ValueError(
                f"The labels are {classes.tolist()}, so it is not known which the scores are for. "
                "Pass that class as pos_label."
            )
        pos_label = classes[1] if len(classes) == 2 else 1
    return codes == positive_position(classes, pos_label)


def read_columns(y_true: Any, scores: NDArray[Any], labels: Any) -> tuple[list[Any], Codes]:
    """Return the class of each column of scores, and each row's true column."""
    classes, codes = read_classes(y_true, "y_true")
    check_length("y_true", len(codes), len(scores))
    labels, positions = check_labels(classes if labels is None else labels, classes)
    if len(labels) != scores.shape[1]:
        raise ValueError(
            f"There are {scores.shape[1]} columns of scores for {len(labels)} classes. "
            "Pass the class of each column as labels."
        )
    column_of_class = np.full(len(classes), -1)
    column_of_class[positions[positions >= 0]] = (positions >= 0).nonzero()[0]
    if (column_of_class < 0).any():
        stranger = classes.tolist()[column_of_class.argmin()]
        raise ValueError(f"y_true holds {stranger!r}, which is not among the labels {labels}.")
    return labels, column_of_class.take(codes)


def read_truth_table(y_true: Any, scores: NDArray[Any]) -> NDArray[np.bool_]:
    """Return multilabel truth as a dense table in the shape of its scores."""
    truth = read_indicator(y_true, "y_true")
    if truth.shape != scores.shape:
        raise ValueError(f"y_true has shape {truth.shape}, and y_score {scores.shape}.")
    return truth.toarray() if sparse.issparse(truth) else truth


def average_columns(
    kernel: Kernel,
    truth: NDArray[np.bool_],
    scores: NDArray[Any],
    weights: Weights,
    labels: list[Any],
    average: str | None,
) -> Score:
    """Score each column against the rest, and average."""
    if average == "micro":
        repeated = None if weights is None else weights.repeat(truth.shape[1])
        return kernel(truth.ravel(), scores.ravel(), repeated, "y_true")
    names, shares = [f"label {label!r}" for label in labels], None
    if average == "samples":
        truth, scores, shares, weights = truth.T, scores.T, weights, None
        names = [f"row {row}" for row in range(truth.shape[1])]
    elif average == "weighted":
        shares = truth.sum(axis=0) if weights is None else weights @ truth
    if shares is None or not shares.any():
        shares = np.ones(len(names))
    counted = shares.nonzero()[0]
    results = np.array([kernel(truth[:, c], scores[:, c], weights, names[c]) for c in counted])
    return results if average is None else float(np.average(results, weights=shares[counted]))


def sort_with_order(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """Return finite values in rising order, and the positions that they came from."""
    if len(values) < _MANY_SCORES or values.dtype.kind != "f":
        order = values.argsort()
        return values.take(order), order
    # Sorting values is several times as fast as sorting indices, so each value carries its index
    # in place of its last digits. The few that this misorders are then put right.
    mask = (1 << len(values).bit_length()) - 1
    order = values.astype(np.float64).view(np.int64)
    order &= ~mask
    order |= np.arange(len(values))
    order.view(np.float64).sort()
    order &= mask
    ranked = values.take(order)
    if (ranked[1:] < ranked[:-1]).any():
        repair = ranked.argsort(kind="stable")
        return ranked.take(repair), order.take(repair)
    return ranked, order


def weight_by_score(
    positive: NDArray[np.bool_], scores: NDArray[Any], weights: Weights
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the positive and the negative weight at each distinct score, highest first."""
    ranked, order = (array[::-1] for array in sort_with_order(scores))
    starts = np.append(True, ranked[1:] != ranked[:-1]).nonzero()[0]
    # The sign carries the class, so that one gather fetches both.
    signed = (np.where(positive, 1.0, -1.0) * (1.0 if weights is None else weights))[order]
    hits = np.maximum(signed, 0)
    misses = hits - signed
    if len(starts) == len(ranked):
        return hits, misses
    return np.add.reduceat(hits, starts), np.add.reduceat(misses, starts)
