"""Gaps between groups in how often, and how rightly, a model says yes."""

from inspect import signature
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.groups import read_groups
from skconcepts._core.levels import Levels
from skconcepts._core.targets import read_class_pair, read_classes
from skconcepts._core.validation import check_option, check_weights
from skconcepts._core.wrapping import final_step
from skconcepts.metrics._group_scorer import GroupScorer
from skconcepts.metrics._labels import positive_position, undefined

_METHODS = ["between_groups", "to_overall"]


def demographic_parity_difference(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: str = "between_groups",
    sample_weight: Any = None,
    pos_label: Any = None,
) -> float:
    """Return the widest gap between groups in the share of rows that are predicted positive.

    It is NaN, with an ``UndefinedMetricWarning``, if there is only one group.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or None
        The true classes, on which this gap does not depend.
    y_pred : array-like of shape (n_samples,)
        The predicted classes.
    sensitive_features : array-like of shape (n_samples,) or (n_samples, n_columns)
        Each row's group. Several columns make a group of each combination, and missing values
        are a group of their own.
    method : {"between_groups", "to_overall"}, default="between_groups"
        Compare the highest rate with the lowest, or each rate with that of all rows.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    pos_label : label, optional
        The class that counts as positive, against all others. Of two classes either gives the
        same gap, so it need not be named.

    Examples
    --------
    >>> from skconcepts.metrics import demographic_parity_difference
    >>> demographic_parity_difference(None, ["y", "y", "n", "n"], sensitive_features=[*"aabb"])
    1.0
    """
    check_option("method", method, _METHODS)
    groups, table = _tabulate(y_true, y_pred, sensitive_features, sample_weight, pos_label)
    return _gap(groups, table.sum(axis=1), method, "Demographic parity", "")


def equalized_odds_difference(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: str = "between_groups",
    sample_weight: Any = None,
    agg: str = "worst_case",
    pos_label: Any = None,
) -> float:
    """Return the wider of the gaps between groups in true and in false positive rates.

    It is NaN, with an ``UndefinedMetricWarning``, if there is only one group, or a group has no
    positive or no negative row. ``agg="mean"`` gives the mean of the two gaps. See
    :func:`demographic_parity_difference` for the other parameters.

    Examples
    --------
    >>> from skconcepts.metrics import equalized_odds_difference
    >>> y, predicted = [1, 1, 0, 1, 1, 0], [1, 1, 0, 1, 0, 0]
    >>> equalized_odds_difference(y, predicted, sensitive_features=[*"aaabbb"])
    0.5
    """
    check_option("method", method, _METHODS)
    check_option("agg", agg, ["worst_case", "mean"])
    _require_truth(y_true)
    groups, table = _tabulate(y_true, y_pred, sensitive_features, sample_weight, pos_label)
    first = _gap(groups, table[:, 1], method, "Equalised odds", "positive")
    if np.isnan(first):
        return first
    second = _gap(groups, table[:, 0], method, "Equalised odds", "negative")
    return float((first + second) / 2 if agg == "mean" else np.maximum(first, second))


def equal_opportunity_difference(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: str = "between_groups",
    sample_weight: Any = None,
    pos_label: Any = None,
) -> float:
    """Return the widest gap between groups in the true positive rate.

    It is NaN, with an ``UndefinedMetricWarning``, if there is only one group, or a group has no
    positive row. The positive class of two is 1 unless named. See
    :func:`demographic_parity_difference` for the parameters.

    Examples
    --------
    >>> from skconcepts.metrics import equal_opportunity_difference
    >>> equal_opportunity_difference([1, 1, 1, 1], [1, 1, 1, 0], sensitive_features=[*"aabb"])
    0.5
    """
    check_option("method", method, _METHODS)
    _require_truth(y_true)
    groups, table = _tabulate(y_true, y_pred, sensitive_features, sample_weight, pos_label, 1)
    return _gap(groups, table[:, 1], method, "Equal opportunity", "positive")


_GAPS: dict[str, Any] = {
    "demographic_parity": demographic_parity_difference,
    "equalized_odds": equalized_odds_difference,
    "equal_opportunity": equal_opportunity_difference,
}


class FairnessScorer(GroupScorer):
    """Score a classifier by minus a gap between groups, so that 0 is best.

    A model that predicts one class for everyone has no gap, so use this beside a measure of
    quality.

    Parameters
    ----------
    metric : {"demographic_parity", "equalized_odds", "equal_opportunity"}
        The gap; by default :func:`demographic_parity_difference`.
    group_column : str, int or list, optional
        The columns of X that hold the group, by name or position. The model need not use them.
        Without this, groups are routed to the scorer as ``sensitive_features``.
    method : {"between_groups", "to_overall"}, default="between_groups"
        Compare the highest rate with the lowest, or each rate with that of all rows.
    pos_label : label, optional
        The positive class. More than two classes must name it, and so must equal opportunity
        unless it is 1.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from skconcepts.metrics import FairnessScorer
    >>> X, y = pd.DataFrame({"income": [1, 2, 3, 4], "region": [0, 0, 0, 1]}), [0, 0, 0, 1]
    >>> FairnessScorer(group_column="region")(DecisionTreeClassifier().fit(X, y), X, y)
    -1.0
    """

    _metadata: ClassVar = ("sample_weight", "sensitive_features")

    def __init__(
        self,
        *,
        metric: str = "demographic_parity",
        group_column: Any = None,
        method: str = "between_groups",
        pos_label: Any = None,
    ) -> None:
        self.metric = metric
        self.group_column = group_column
        self.method = method
        self.pos_label = pos_label

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        sensitive_features: Any = None,
    ) -> float:
        """Score a fitted estimator on X and y."""
        groups = self._read_groups(X, sensitive_features)
        hand_on = sensitive_features is not None and _predicts_by_group(estimator)
        params = {"sensitive_features": sensitive_features} if hand_on else {}
        return 0.0 - _GAPS[self.metric](
            y,
            estimator.predict(X, **params),
            sensitive_features=groups,
            method=self.method,
            sample_weight=sample_weight,
            pos_label=self.pos_label,
        )

    def _check_parameters(self) -> None:
        check_option("metric", self.metric, _GAPS)
        check_option("method", self.method, _METHODS)
        super()._check_parameters()


def _predicts_by_group(estimator: Any) -> bool:
    """Tell whether ``predict`` needs the groups handed to it, as thresholds for each group do."""
    model = final_step(estimator)[1]
    takes_groups = "sensitive_features" in signature(model.predict).parameters
    return takes_groups and getattr(model, "group_column", None) is None


def _require_truth(y_true: Any) -> None:
    if y_true is None:
        raise ValueError("y_true is None, and this gap needs the true classes.")


def _tabulate(
    y_true: Any, y_pred: Any, features: Any, sample_weight: Any, pos_label: Any, default: Any = None
) -> tuple[Levels, NDArray[Any]]:
    """Return the groups, and the weight of each [group, is positive, is predicted positive]."""
    if y_true is None:
        classes, predicted = read_classes(y_pred, "y_pred")
        true = predicted
    else:
        classes, true, predicted = read_class_pair(y_true, y_pred)
    if pos_label is None and len(classes) > 2:
        raise ValueError(f"The labels are {classes.tolist()}. Pass the positive one as pos_label.")
    pos_label = default if pos_label is None else pos_label
    positive = 1 if pos_label is None else positive_position(classes, pos_label)
    codes, groups = read_groups(features, "sensitive_features", len(true))
    cells = 4 * codes
    cells += (true == positive).view(np.uint8) * 2 + (predicted == positive)
    table = np.bincount(cells, check_weights(sample_weight, len(true)), 4 * len(groups))
    table = table.reshape(-1, 2, 2)
    present = table.any(axis=(1, 2))
    return groups[present], table[present]


def _gap(groups: Levels, counts: NDArray[Any], method: str, metric: str, kind: str) -> float:
    """Compare rates, given each group's weight of negative and of positive predictions."""
    if len(groups) < 2:
        return undefined(metric, f"every row is in the group {groups[0]!r}")
    totals = counts.sum(axis=1)
    if not totals.all():
        return undefined(metric, f"the group {groups[totals.argmin()]!r} has no {kind} row")
    rates = counts[:, 1] / totals
    if method == "to_overall":
        return float(abs(rates - counts[:, 1].sum() / totals.sum()).max())
    return float(rates.max() - rates.min())
