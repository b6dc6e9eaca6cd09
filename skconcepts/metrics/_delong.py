"""How sure an AUC is: DeLong's interval, and his test of two models on the same rows."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtrit

from skconcepts._core.columns import Floats
from skconcepts._core.validation import check_length, check_number, check_option
from skconcepts.metrics._labels import positive_position, undefined
from skconcepts.metrics._ranked import read_columns, read_positives, read_scores, sort_with_order


class AUCInterval(NamedTuple):
    """An AUC and the ends of its confidence interval."""

    auc: float
    low: float
    high: float


class AUCComparison(NamedTuple):
    """The first AUC less the second, that difference's interval, its z and two-sided p."""

    difference: float
    low: float
    high: float
    statistic: float
    pvalue: float


def roc_auc_interval(
    y_true: Any,
    y_score: Any,
    *,
    confidence_level: float = 0.95,
    method: str = "probit",
    sample_weight: Any = None,
    pos_label: Any = None,
) -> AUCInterval:
    """Return the AUC of two classes with its confidence interval, as ``(auc, low, high)``.

    The ends are NaN, with an ``UndefinedMetricWarning``, where the rows show no variance to go by:
    if a class has fewer than two rows, the classes do not overlap, or all scores are equal.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Two classes. Rows must be independent.
    y_score : array-like of shape (n_samples,) or (n_samples, 2)
        Finite scores for the positive class, or for each class in sorted order.
    confidence_level : float in (0, 1), default=0.95
        The share of such intervals that hold the true AUC.
    method : {"probit", "wald"}, default="probit"
        "wald" is the textbook AUC plus or minus z standard errors, which covers too little for a
        high AUC or a rare class. "probit" takes the same standard error to the scale of normal
        quantiles, and allows by Student's t for how roughly that error is known.
    sample_weight : array-like of shape (n_samples,), optional
        Numbers of repeats: larger weights mean more evidence, and a narrower interval.
    pos_label : label, optional
        The positive class; see :func:`roc_auc_score`.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated
    receiver operating characteristic curves", Biometrics 44(3).

    Examples
    --------
    >>> from skconcepts.metrics import roc_auc_interval
    >>> interval = roc_auc_interval([0, 0, 1, 1] * 25, [0.1, 0.5, 0.4, 0.9] * 25)
    >>> [round(value, 2) for value in interval]
    [0.75, 0.64, 0.84]
    """
    check_number("confidence_level", confidence_level, above=0, below=1)
    check_option("method", method, ["probit", "wald"])
    positive, weights, (placements,) = _read(y_true, {"y_score": y_score}, sample_weight, pos_label)
    auc, error, freedom = _summarise(placements, positive, weights, "The interval of the AUC")
    if method == "wald":
        margin = float(ndtri((1 + confidence_level) / 2)) * error
        return AUCInterval(auc, *np.clip([auc - margin, auc + margin], 0, 1).tolist())
    if math.isnan(error):
        return AUCInterval(auc, math.nan, math.nan)
    center = ndtri(auc)
    slope = math.sqrt(2 * math.pi) * math.exp(center**2 / 2)
    margin = stdtrit(freedom, (1 + confidence_level) / 2) * error * slope
    return AUCInterval(auc, float(ndtr(center - margin)), float(ndtr(center + margin)))


def compare_auc(
    y_true: Any,
    y_score_a: Any,
    y_score_b: Any,
    *,
    confidence_level: float = 0.95,
    sample_weight: Any = None,
    pos_label: Any = None,
) -> AUCComparison:
    """Test whether two models' AUCs on the same held-out rows differ, by DeLong's paired test.

    The parameters are those of :func:`roc_auc_interval`. All but the difference is NaN, with an
    ``UndefinedMetricWarning``, if it has no variance, as when both models rank the rows alike.

    Returns
    -------
    difference, low, high, statistic, pvalue : named tuple of float
        The AUC of ``y_score_a`` less that of ``y_score_b``, its interval, z, and the two-sided p.

    Examples
    --------
    >>> from skconcepts.metrics import compare_auc
    >>> result = compare_auc([0, 0, 1, 1] * 10, [1, 3, 2, 4] * 10, [1, 4, 2, 3] * 10)
    >>> result.difference, round(result.pvalue, 3)
    (0.25, 0.002)
    """
    check_number("confidence_level", confidence_level, above=0, below=1)
    models = {"y_score_a": y_score_a, "y_score_b": y_score_b}
    positive, weights, (first, second) = _read(y_true, models, sample_weight, pos_label)
    difference, error, _ = _summarise(first - second, positive, weights, "The comparison of AUCs")
    margin, z = float(ndtri((1 + confidence_level) / 2)) * error, difference / error
    low, high = np.clip([difference - margin, difference + margin], -1, 1).tolist()
    return AUCComparison(difference, low, high, z, float(2 * ndtr(-abs(z))))


def _read(
    y_true: Any, models: dict[str, Any], sample_weight: Any, pos_label: Any
) -> tuple[NDArray[np.bool_], Floats, list[Floats]]:
    """Return which rows are positive, their weights, and their placements under each model."""
    placements: list[Floats] = []
    for name, y_score in models.items():
        scores, given = read_scores(y_score, sample_weight, name)
        weights = np.ones(len(scores)) if given is None else given
        if placements:
            check_length(name, len(scores), len(placements[0]))
        if scores.ndim == 2:
            if scores.shape[1] > 2:
                raise ValueError(
                    f"{name} has {scores.shape[1]} columns, and DeLong's method is for two "
                    "classes. Pass y_true == label, and that label's column."
                )
            labels, columns = read_columns(y_true, scores, None)
            column = 1 if pos_label is None else positive_position(np.array(labels), pos_label)
            scores, positive = scores[:, column], columns == column
        else:
            positive = read_positives(y_true, pos_label, len(scores))
        placements.append(_placements(positive, scores, weights))
    return positive, weights, placements


def _placements(positive: NDArray[np.bool_], scores: NDArray[Any], weights: Floats) -> Floats:
    """Return, for each row, the share of its pairs with the other class that are ranked right."""
    ranked, order = sort_with_order(scores)
    ranks = np.append(0, (ranked[1:] != ranked[:-1]).cumsum())
    cells = ranks + (ranks[-1] + 1) * positive.take(order)
    table = np.bincount(cells, weights.take(order), 2 * (ranks[-1] + 1)).reshape(2, -1)
    below, placements = table.cumsum(axis=1), np.empty(len(scores))
    with np.errstate(invalid="ignore"):
        shares = (below - table / 2) / below[:, -1:]
    placements[order] = np.append(1 - shares[1], shares[0]).take(cells)
    return placements


def _summarise(
    placements: Floats, positive: NDArray[np.bool_], weights: Floats, subject: str
) -> tuple[float, float, float]:
    """Return the mean placement, its standard error, and Satterthwaite's degrees of freedom."""
    by_class = weights * positive, weights * ~positive
    sizes = np.array([own.sum() for own in by_class])
    if not sizes.all():
        reason = f"y_true has no {'negative' if sizes[0] else 'positive'} row"
        return undefined(subject, reason), math.nan, math.nan
    mean = float(by_class[0] @ placements / sizes[0])
    if sizes.min() < 2:
        reason = "a class has fewer than two rows (weights count as repeats)"
        return mean, undefined(subject, reason), math.nan
    squares = (placements - mean) ** 2
    spreads = np.array([own @ squares for own in by_class]) / sizes
    if spreads.max() < 1e-24:  # rounding alone
        reason = "it has no variance in these rows, which does not make it certain"
        return mean, undefined(subject, reason), math.nan
    variances = spreads / (sizes - 1)
    # A few badly ranked rows can carry the variance, which is then itself unsure.
    fourths = np.array([own @ squares**2 for own in by_class]) / sizes
    unsureness = (fourths - spreads**2 * (sizes - 3) / (sizes - 1)) / (sizes * (sizes - 1) ** 2)
    return mean, math.sqrt(variances.sum()), float(2 * variances.sum() ** 2 / unsureness.sum())
