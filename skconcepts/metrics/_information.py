"""Entropy, and the information gain of a split or a column."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from skconcepts._core.columns import Column, as_numbers
from skconcepts._core.groups import read_groups, read_key_columns
from skconcepts._core.information import entropy_of_counts, mutual_information
from skconcepts._core.levels import Codes, Levels, kinds_of
from skconcepts._core.targets import read_classes
from skconcepts._core.validation import check_number, check_weights
from skconcepts.metrics._labels import undefined
from skconcepts.metrics._ranked import Score, Weights


def entropy(pk: Any, *, base: float | None = None, axis: int = 0) -> Score:
    """Return the entropy of a distribution, ``-sum(p * log(p))``, as SciPy's does.

    It is NaN, with an ``UndefinedMetricWarning``, if every count is zero. For a column of classes
    use :func:`label_entropy`.

    Parameters
    ----------
    pk : array-like
        The probability or count of each outcome.
    base : float, optional
        The base of the logarithm: 2 gives bits. By default the result is in nats.
    axis : int, default=0
        The axis of the outcomes.

    Examples
    --------
    >>> from skconcepts.metrics import entropy
    >>> entropy([0.5, 0.25, 0.25], base=2)
    1.5
    """
    unit, counts = _unit(base), np.atleast_1d(as_numbers(pk, "pk")).astype(np.float64, copy=False)
    if not counts.size or counts.min() < 0:
        raise ValueError("pk must hold probabilities or counts, none of them negative.")
    if not counts.any(axis).all():
        undefined("Entropy", "every count of a distribution is zero")
    with np.errstate(invalid="ignore"):
        result = entropy_of_counts(counts, axis) / unit
    return result if result.ndim else float(result)


def label_entropy(y: Any, *, sample_weight: Any = None, base: float | None = None) -> float:
    """Return the :func:`entropy` of the shares of the classes in y.

    Examples
    --------
    >>> from skconcepts.metrics import label_entropy
    >>> label_entropy(["yes", "no", "no", "yes"], base=2)
    1.0
    """
    codes = read_classes(y, "y")[1]
    counts = np.bincount(codes, check_weights(sample_weight, len(codes)))
    return float(entropy_of_counts(counts)) / _unit(base)


def information_gain(
    y: Any,
    x: Any,
    *,
    threshold: float | str | None = "auto",
    sample_weight: Any = None,
    base: float | None = None,
) -> float:
    """Return the entropy of y, less its mean entropy within the branches of a split.

    This is the gain on these very rows, so it favours many branches, and is greatest for an id.
    ``InformationGainSelector`` corrects that when it compares columns.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Classes.
    x : array-like of shape (n_samples,) or (n_samples, n_columns)
        Each row's branch, or a column to split on; several columns split by their combinations.
        Missing values are a branch of their own.
    threshold : "auto", "best", float or None, default="auto"
        None makes a branch of each value. A number splits at ``x <= threshold``, and "best" where
        that gains most. "auto" is "best" for numbers with fractions, and otherwise None.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    base : float, optional
        The base of the logarithm: 2 gives bits. By default the result is in nats.

    Examples
    --------
    >>> from skconcepts.metrics import information_gain
    >>> information_gain(["stay", "stay", "go", "go"], ["rain", "rain", None, None], base=2)
    1.0
    >>> information_gain([0, 1, 0, 1], [1.5, 2.5, 3.5, 4.5], threshold=3)
    0.0
    """
    check_number("threshold", threshold, also=["auto", "best", None])
    unit, classes = _unit(base), read_classes(y, "y")[1]
    weights = check_weights(sample_weight, len(classes))
    columns = read_key_columns(x, "x", len(classes))
    if len(columns) == 1 and threshold is not None and _is_float_array(columns[0]):
        # Most values may be distinct, and making a level of each would be slow.
        values, branches = np.unique(columns[0], return_inverse=True)
    else:
        branches, levels = read_groups(x, "x", len(classes))
        values = _as_floats(levels)
    if threshold == "auto":
        threshold = "best" if values is not None and (values > np.floor(values)).any() else None
    if threshold is not None:
        if values is None:
            raise ValueError(f"threshold={threshold!r} needs x to be one column of numbers.")
        if threshold == "best":
            threshold = _best_threshold(values, branches, classes, weights)
        branches = np.where(np.isnan(values), 2, values <= threshold).take(branches)
    return mutual_information(branches, classes, weights) / unit


def _unit(base: float | None) -> float:
    check_number("base", base, above=1, also=[None])
    return 1.0 if base is None else math.log(base)


def _is_float_array(column: Column) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind == "f"


def _as_floats(levels: Levels) -> Any:
    return levels.astype(np.float64) if kinds_of(levels) == ["numbers"] else None


def _best_threshold(values: NDArray[Any], codes: Codes, classes: Codes, weights: Weights) -> float:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return 0.0
    # For each cut, the entropies of its two sides, each times that side's weight.
    impurity, below_all = np.zeros(len(order)), np.zeros(len(order))
    for label in range(classes.max() + 1):
        own = classes == label
        counts = np.bincount(codes[own], None if weights is None else weights[own], len(values))
        below = counts.take(order).cumsum()
        impurity += entr(below) + entr(below[-1] - below)
        below_all += below
    impurity -= entr(below_all) + entr(below_all[-1] - below_all)
    return values[order[impurity.argmin()]]
