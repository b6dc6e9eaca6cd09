"""NDCG, precision and recall at k, by user."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.groups import read_groups, refuse_missing_group
from skconcepts._core.validation import check_number, check_option, check_weights
from skconcepts.metrics._classification import check_zero_division
from skconcepts.metrics._group_scorer import GroupScorer
from skconcepts.metrics._labels import undefined
from skconcepts.metrics._lists import Lists
from skconcepts.metrics._ranked import read_scores

_NAMES = {"ndcg": "NDCG", "precision": "Precision at k", "recall": "Recall at k"}


def ndcg_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int | None = None,
    groups: Any = None,
    threshold: float | None = None,
    sample_weight: Any = None,
    weighting: str = "items",
    average: str | None = "macro",
    zero_division: float | str = np.nan,
) -> Any:
    """Return the normalised discounted cumulative gain of each user's top k, averaged.

    A list's gain is the sum of ``relevance / log2(1 + rank)``, divided by that of the best order.
    Tied scores get the mean over all their orders. The result is NaN, with an
    ``UndefinedMetricWarning``, if no user has a relevant item or none has more than one item.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,) or (n_users, n_items)
        Each item's non-negative relevance, and the score that it is ranked by.
    k : int, optional
        How many places count. By default, all.
    groups : array-like of shape (n_samples,), optional
        Each row's user, in any order. 1-D input needs it.
    threshold : float, optional
        Make the relevance 1 where ``y_true >= threshold``, and 0 elsewhere.
    sample_weight : array-like of shape (n_samples,) or (n_users,), optional
        A non-negative weight for each row.
    weighting : {"items", "users"}, default="items"
        What the weights of 1-D input mean. Under "items", a row of weight 2 is two copies of the
        item, which take two places. Under "users", each user counts in the average by the mean
        weight of their rows. A row of weight 0 is left out either way.
    average : "macro" or None, default="macro"
        None returns a Series with each user's result.
    zero_division : NaN, "warn", 0 or 1, default=NaN
        For a user with no relevant item: NaN leaves them out of the average; "warn" makes the
        average NaN; 0 (as in scikit-learn) or 1 stands in for their result.

    Examples
    --------
    >>> from skconcepts.metrics import ndcg_score
    >>> users = ["ann", "ann", "bo", "bo", "bo"]
    >>> ndcg_score([1, 0, 0, 0, 2], [9, 8, 7, 6, 5], groups=users, average=None).to_dict()
    {'ann': 1.0, 'bo': 0.5}
    """
    options = (threshold, sample_weight, weighting, average, zero_division)
    return _score("ndcg", y_true, y_score, k, groups, *options)


def precision_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int = 10,
    groups: Any = None,
    threshold: float | None = None,
    sample_weight: Any = None,
    weighting: str = "items",
    average: str | None = "macro",
) -> Any:
    """Return the relevant items in each user's top k, divided by k, averaged over all users.

    The divisor is k even for a user with fewer items. ``y_true`` is 0 or 1, or ratings with a
    ``threshold``. See :func:`ndcg_score` for the parameters.

    Examples
    --------
    >>> from skconcepts.metrics import precision_at_k
    >>> precision_at_k([[5, 2, 4]], [[0.9, 0.8, 0.1]], k=2, threshold=4)
    0.5
    """
    options = (threshold, sample_weight, weighting, average, np.nan)
    return _score("precision", y_true, y_score, k, groups, *options)


def recall_at_k(
    y_true: Any,
    y_score: Any,
    *,
    k: int = 10,
    groups: Any = None,
    threshold: float | None = None,
    sample_weight: Any = None,
    weighting: str = "items",
    average: str | None = "macro",
    zero_division: float | str = np.nan,
) -> Any:
    """Return the share of each user's relevant items that are in their top k, averaged.

    ``y_true`` is 0 or 1, or ratings with a ``threshold``. See :func:`ndcg_score` for the
    parameters, and for users with no relevant item.

    Examples
    --------
    >>> from skconcepts.metrics import recall_at_k
    >>> recall_at_k([1, 1, 0, 1], [4, 3, 2, 1], k=1, groups=[7, 7, 8, 8])
    0.25
    """
    options = (threshold, sample_weight, weighting, average, zero_division)
    return _score("recall", y_true, y_score, k, groups, *options)


class RankingScorer(GroupScorer):
    """Score how well a model orders each user's rows of X, by :func:`ndcg_score` or its kin.

    A regressor ranks by ``predict``; a classifier by its score for the greater of two classes, or
    by the expected grade among more.

    Parameters
    ----------
    metric : {"ndcg", "precision", "recall"}, default="ndcg"
        What to measure in the top k.
    k : int, default=10
        How many places count. NDCG also takes None, for all.
    group_column : str, int or list, optional
        The column of X that holds the user, by name or position. Without this, users are routed
        to the scorer as ``groups``.
    threshold : float, optional
        An item is relevant if ``y >= threshold``. Precision and recall need it for ratings.
    weighting : {"items", "users"}, default="items"
        Whether weights are copies of items, or the importance of users.
    zero_division : NaN, "warn", 0 or 1, default=NaN
        By default, users with no relevant item are left out of NDCG and recall.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LinearRegression
    >>> from skconcepts.metrics import RankingScorer
    >>> X, y = pd.DataFrame({"user": [1, 1, 2, 2], "price": [5, 9, 4, 7]}), [5, 2, 4, 1]
    >>> RankingScorer(group_column="user")(LinearRegression().fit(X, y), X, y)
    1.0
    """

    _metadata: ClassVar = ("sample_weight", "groups")

    def __init__(
        self,
        *,
        metric: str = "ndcg",
        k: int | None = 10,
        group_column: Any = None,
        threshold: float | None = None,
        weighting: str = "items",
        zero_division: float | str = np.nan,
    ) -> None:
        self.metric = metric
        self.k = k
        self.group_column = group_column
        self.threshold = threshold
        self.weighting = weighting
        self.zero_division = zero_division

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> float:
        """Score a fitted estimator on X and y."""
        groups, scores = self._read_groups(X, groups), _relevance_scores(estimator, X)
        options = (self.threshold, sample_weight, self.weighting, "macro", self.zero_division)
        return _score(self.metric, y, scores, self.k, groups, *options)

    def _check_parameters(self) -> None:
        check_option("metric", self.metric, _NAMES)
        _check_options(self.metric, self.k, self.threshold, self.weighting, self.zero_division)
        super()._check_parameters()


def _relevance_scores(estimator: Any, X: Any) -> Any:
    if not (hasattr(estimator, "classes_") and is_classifier(estimator)):
        return estimator.predict(X)
    grades = as_numbers(estimator.classes_, "y")
    if len(grades) == 2 and hasattr(estimator, "decision_function"):
        return estimator.decision_function(X)
    if hasattr(estimator, "predict_proba"):
        chances = estimator.predict_proba(X)
        return chances[:, 1] if len(grades) == 2 else chances @ grades
    return estimator.predict(X)


def _check_options(metric: str, k: Any, threshold: Any, weighting: Any, zero_division: Any) -> None:
    check_number("k", k, at_least=1, integer=True, also=[None] if metric == "ndcg" else [])
    check_number("threshold", threshold, also=[None])
    check_option("weighting", weighting, ["items", "users"])
    check_zero_division(zero_division)


def _score(
    metric: str,
    y_true: Any,
    y_score: Any,
    k: Any,
    groups: Any,
    threshold: float | None,
    sample_weight: Any,
    weighting: str,
    average: str | None,
    zero_division: float | str,
) -> Any:
    _check_options(metric, k, threshold, weighting, zero_division)
    check_option("average", average, ["macro", None])
    gains, scores = _read_gains(y_true, threshold, metric), read_scores(y_score, None)[0]
    if gains.shape != scores.shape:
        raise ValueError(f"y_true has shape {gains.shape}, and y_score {scores.shape}.")
    if (groups is None) == (gains.ndim == 1):
        raise ValueError("Pass 1-D input with each row's user as groups, or 2-D input without.")
    weights = check_weights(sample_weight, len(gains))
    if groups is None:
        names: Any = np.arange(len(gains))
        lists = Lists(names.repeat(gains.shape[1]), len(names), gains.ravel(), None, True)
        shares, scores = weights, scores.ravel()
    else:
        users, names = read_groups(groups, "groups", len(gains))
        refuse_missing_group(users, names, "groups")
        lists, shares = Lists(users, len(names), gains, weights), None
        if weights is not None:
            kept, totals = (weights > 0).nonzero()[0], lists.totals(None)
            lists, scores, shares = lists.take(kept), scores.take(kept), np.sign(totals)
            if weighting == "users":
                lists = lists._replace(copies=None)
                shares = totals / np.maximum(lists.totals(None), 1)

    results = _by_user(metric, lists, scores, k)
    if lists.totals(None).max() <= 1:
        results[:] = undefined(_NAMES[metric], "no user has more than one item to rank")
        return pd.Series(results, names.tolist()) if average is None else np.nan
    counted, blank = (
        np.ones(len(results), bool) if shares is None else shares > 0,
        np.isnan(results),
    )
    if zero_division == "warn":
        if (blank := blank & counted).any():
            undefined(
                _NAMES[metric], f"user {names.tolist()[blank.argmax()]!r} has no relevant item"
            )
    elif zero_division in (0, 1):
        results[blank] = zero_division
    elif not (counted := counted & ~blank).any():
        undefined(_NAMES[metric], "no user has a relevant item")
    if average is None:
        return pd.Series(np.where(counted, results, np.nan), names.tolist())
    if not counted.any():
        return np.nan
    if shares is None:
        return float(results[counted].sum() / np.count_nonzero(counted))
    return float(np.average(results[counted], weights=shares[counted]))


def _read_gains(y_true: Any, threshold: float | None, metric: str) -> Floats:
    gains = read_scores(y_true, None, "y_true")[0]
    if threshold is not None:
        gains = gains >= threshold
    elif gains.min() < 0 or (metric != "ndcg" and ((gains != 0) & (gains != 1)).any()):
        need = "non-negative" if metric == "ndcg" else "0 or 1"
        raise ValueError(
            f"y_true runs from {gains.min()} to {gains.max()}, and relevance must be {need}. "
            "Pass the least value that counts as relevant as threshold."
        )
    return gains.astype(np.float64, copy=False)


def _by_user(metric: str, lists: Lists, scores: Any, k: Any) -> Floats:
    found = lists.top_gain(scores, k, discounted=metric == "ndcg")
    if metric == "precision":
        return found / k
    if metric == "recall":
        best = lists.totals(lists.gains)
    else:
        relevant = lists.take((lists.gains > 0).nonzero()[0])
        best = relevant.top_gain(None, k, discounted=True)
    return np.minimum(found / np.where(best > 0, best, np.nan), 1)
