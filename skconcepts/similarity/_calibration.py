"""Thresholds chosen without labels, and weights and thresholds learned from labelled pairs."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from skconcepts._core.columns import Floats, as_numbers
from skconcepts.similarity._index import Pairs
from skconcepts.similarity._sets import Indices

_LOWEST_THRESHOLD = 0.2
_LEAST_MUTUAL_PAIRS = 20
# The prior of the labelled fit: log odds per unit of score, and the threshold's standard deviation.
_SLOPE, _THRESHOLD_SPREAD = 15.0, 0.15


def halfway_threshold(scores: Floats) -> float:
    """Halfway between the score of a typical near miss and that of identical records."""
    misses = scores[scores < 0.5]
    return (1 + float(np.median(misses) if len(misses) else 0)) / 2


def overlap_threshold(candidates: Pairs, n_rows: int, n_reference: int, usual: float) -> float:
    """Lower the threshold if two tables pair off far better than chance, but at low scores.

    Were scores random, a row of the smaller table would be its best partner's best partner with a
    chance of ``larger / (larger + smaller)``. If clearly more are, most such mutual pairs are true,
    and show how matches score: the threshold is two standard deviations under their median.
    """
    best = candidates.take(candidates.ranks() == 0)
    claims = np.zeros(n_reference)
    np.maximum.at(claims, candidates.right, candidates.similarity)
    is_mutual = best.similarity == claims[best.right]
    mutual = claims[np.unique(best.right[is_mutual])]
    smaller = min(n_rows, n_reference)
    chance = 1 - smaller / (n_rows + n_reference)
    by_chance = smaller * chance + 2 * np.sqrt(smaller * chance * (1 - chance))
    if len(mutual) < max(by_chance, _LEAST_MUTUAL_PAIRS):
        return usual
    # The spread is measured on the upper side, where there are no false pairs.
    median, upper = np.quantile(mutual, [0.5, 0.84])
    return float(np.clip(median - 2 * (upper - median), min(_LOWEST_THRESHOLD, usual), usual))


def read_pairs(pairs: Any, n_left: int, n_right: int) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """Return the positions and labels of (left, right, is_match) rows. Two columns are matches."""
    table = as_numbers(pairs, "pairs")
    if table.ndim != 2 or table.shape[1] not in (2, 3) or not len(table):
        raise ValueError(
            "pairs must have a row (left, right) or (left, right, is_match) for each pair; "
            f"got shape {table.shape}."
        )
    for column, limit in zip(table.T, (n_left, n_right, 2), strict=False):
        if len(wrong := column[(column < 0) | (column >= limit) | (column % 1 != 0)]):
            raise ValueError(
                f"pairs holds {wrong[0]} where a whole number from 0 to {limit - 1} is needed. "
                "Give row positions, not index labels, and 0 or 1 for is_match."
            )
    left, right, *labels = np.array(table.T, np.intp, order="C")
    return left, right, labels[0] == 1 if labels else np.ones(len(left), np.bool_)


def learn_weights(
    score: Callable[[Floats], Floats], is_match: NDArray[np.bool_], weights: Floats, usual: float
) -> tuple[Floats, float]:
    """Fit ``P(match) = expit(slope * (score(weights) - threshold))``; return weights, threshold.

    A Gaussian prior centred on the unlabelled model lets a few labels change it only a little.
    """
    signs = np.where(is_match, 1.0, -1.0)

    def unpack(shifts: Floats) -> tuple[Floats, float, float]:
        threshold = usual + _THRESHOLD_SPREAD * shifts[0]
        return weights * np.exp(shifts[2:]), threshold, _SLOPE * np.exp(shifts[1])

    def loss(shifts: Floats) -> float:
        trial, threshold, slope = unpack(shifts)
        errors = np.logaddexp(0, -signs * slope * (score(trial) - threshold))
        return (errors.sum() + shifts @ shifts / 2) / len(signs)

    start = np.zeros(len(weights) + 2)
    result = minimize(loss, start, method="L-BFGS-B", bounds=[(-8, 8)] * len(start))
    if result.status == 1:
        message = "The field weights did not settle. Check the labels in pairs."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    learned, threshold, _ = unpack(result.x)
    return learned * weights.sum() / learned.sum(), float(np.clip(threshold, 0.01, 1))
