"""Each group's rates, with intervals."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.columns import Floats
from skconcepts._core.groups import read_groups
from skconcepts._core.levels import Levels, level_order
from skconcepts._core.targets import find_classes, read_class_pair, read_classes
from skconcepts._core.validation import check_number, check_weights


def group_report(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    pos_label: Any = None,
    confidence_level: float = 0.95,
) -> pd.DataFrame:
    """Return a frame of rates, one row a group, each with Wilson's interval.

    A rate over no rows is NaN, with an ``UndefinedMetricWarning``.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or None
        The true classes. Without them, only selection is reported.
    y_pred : array-like of shape (n_samples,)
        The predicted classes.
    sensitive_features : array-like of shape (n_samples,) or (n_samples, n_columns)
        Each row's group. Several columns make a group of each combination, and missing values
        are a group of their own.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of k counts as k rows, in the intervals too.
    pos_label : label, optional
        The class that counts as positive, against all others. It must be named unless it is 1.
    confidence_level : float, default=0.95

    Returns
    -------
    DataFrame
        ``count``; ``selection_ratio``, the selection rate over the highest group's; and each of
        ``selection_rate``, ``base_rate``, ``true_positive_rate``, ``false_positive_rate``,
        ``precision`` and ``accuracy``, followed by its ``_low`` and ``_high``.

    References
    ----------
    Wilson (1927), "Probable inference, the law of succession, and statistical inference", Journal
    of the American Statistical Association 22.

    Examples
    --------
    >>> from skconcepts.fairness import group_report
    >>> predicted, sex = [1, 1, 1, 0, 1, 0, 0, 0] * 25, [*"mmmmffff"] * 25
    >>> print(group_report(None, predicted, sensitive_features=sex).round(2).to_string())
       count  selection_ratio  selection_rate  selection_rate_low  selection_rate_high
    f    100             0.33            0.25                0.18                 0.34
    m    100             1.00            0.75                0.66                 0.82
    """
    check_number("confidence_level", confidence_level, above=0, below=1)
    actual, predicted = _read_positives(y_true, y_pred, pos_label)
    codes, groups = read_groups(sensitive_features, "sensitive_features", len(predicted))
    weights = check_weights(sample_weight, len(predicted))
    table = np.bincount(4 * codes + 2 * actual + predicted, weights, 4 * len(groups)).reshape(-1, 4)
    order = level_order(groups)
    order = order[table[order].sum(axis=1) > 0]
    groups, counts = groups[order], table[order].sum(axis=1)
    rejected, false_alarms, missed, hits = table[order].T
    ratios = {"selection_rate": (hits + false_alarms, counts)}
    if y_true is not None:
        ratios |= {
            "base_rate": (hits + missed, counts),
            "true_positive_rate": (hits, hits + missed),
            "false_positive_rate": (false_alarms, false_alarms + rejected),
            "precision": (hits, hits + false_alarms),
            "accuracy": (hits + rejected, counts),
        }
    with np.errstate(invalid="ignore", divide="ignore"):
        selected = (hits + false_alarms) / counts
        columns = {"count": counts, "selection_ratio": selected / selected.max()}
        for name, (successes, trials) in ratios.items():
            names = (name, f"{name}_low", f"{name}_high")
            columns.update(zip(names, _wilson(successes, trials, confidence_level), strict=True))
    undefined = [
        f"{name} of {groups[np.isnan(columns[name])].tolist()!r:.100}"
        for name in ("selection_ratio", *ratios)
        if np.isnan(columns[name]).any()
    ]
    if undefined:
        message = f"With no rows to count, these are undefined, so NaN: {'; '.join(undefined)}."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
    return pd.DataFrame(columns, index=_index(groups, sensitive_features))


def _read_positives(y_true: Any, y_pred: Any, pos_label: Any) -> tuple[Any, Any]:
    if y_true is None:
        classes, predicted = read_classes(y_pred, "y_pred")
        actual = predicted
    else:
        classes, actual, predicted = read_class_pair(y_true, y_pred)
    label = 1 if pos_label is None else pos_label
    # With one class, the data may merely have no positive row.
    is_absent = len(classes) == 1 and isinstance(label, str) == isinstance(classes[0], str)
    positive = find_classes(classes, [label])[0]
    if (positive < 0 and not is_absent) or (pos_label is None and len(classes) > 2):
        raise ValueError(
            f"The labels are {classes.tolist()!r:.200}, and pos_label is {pos_label!r}. Pass the "
            "positive one as pos_label."
        )
    return actual == positive, predicted == positive


def _wilson(successes: Floats, trials: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    rate, extra = successes / trials, ndtri((1 + level) / 2) ** 2
    centre = (successes + extra / 2) / (trials + extra)
    reach = np.sqrt(extra * (successes * (1 - rate) + extra / 4)) / (trials + extra)
    return rate, np.clip(centre - reach, 0, rate), np.clip(centre + reach, rate, 1)


def _index(groups: Levels, source: Any) -> pd.Index:
    names = list(source.columns) if hasattr(source, "columns") else None
    if all(isinstance(group, tuple) for group in groups):
        return pd.MultiIndex.from_tuples(groups.tolist(), names=names)
    name = names[0] if names else getattr(source, "name", None)
    return pd.Index(groups, dtype=object, name=name)
