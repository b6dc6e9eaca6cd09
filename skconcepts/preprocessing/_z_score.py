"""Outliers by their distance from the centre of a column."""

import math
import warnings
from collections.abc import Sequence
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtrit
from sklearn.base import OneToOneFeatureMixin, OutlierMixin, TransformerMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import Tags

from skconcepts._core.columns import Floats
from skconcepts._core.counting import CountingEstimator
from skconcepts._core.tables import column_label
from skconcepts._core.validation import check_number, check_option, check_weights
from skconcepts.preprocessing._numeric import Matrix, read_matrix

# On normal data, the median deviation of n values is as steady as the standard one of 0.37 n.
_MEDIAN_EFFICIENCY = 0.3675
_CELLS_AT_ONCE = 2**16


class ZScoreOutlierDetector(
    OneToOneFeatureMixin, OutlierMixin, TransformerMixin, CountingEstimator
):
    """Flag rows in which any value lies too many deviations from its column's centre.

    ``transform`` gives each cell's z-score, ``(x - center_) / scale_``, and ``predict`` gives -1
    for an outlier and 1 otherwise. Missing values are ignored, and their z-score is NaN. In a
    constant column the constant scores 0, and anything else infinity.

    Parameters
    ----------
    method : {"classic", "median"}, default="classic"
        "classic" uses the mean and the standard deviation, as ``scipy.stats.zscore`` does. Outliers
        among the training rows inflate both, and can hide. "median" resists that: it uses the
        median, and the median absolute deviation scaled to agree on normal data (or the mean
        absolute deviation, if over half the values are equal).
    threshold : float, default=2.5
        The greatest z-score of an inlier. On normal data 2.5 flags 1.2% of the values of each
        column, and 3 flags 0.27%.
    distribution : {"t", "normal"}, default="t"
        "t" widens the threshold by Student's t where few rows were seen, so that new values are
        flagged at about those rates. "normal" takes the threshold as it is.

    Attributes
    ----------
    center_, scale_ : ndarray of shape (n_features_in_,)
        Each column's centre and deviation; NaN if it had fewer than two values.
    thresholds_ : ndarray of shape (n_features_in_,)
        The threshold in use for each column.
    n_samples_seen_ : ndarray of shape (n_features_in_,)
        The total weight of each column's values.
    offset_ : float
        Minus ``threshold``: ``decision_function`` is ``score_samples`` less this.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from skconcepts.preprocessing import ZScoreOutlierDetector
    >>> ZScoreOutlierDetector().fit([[140], [160]]).transform([[160]])
    array([[1.]])
    >>> ZScoreOutlierDetector(method="median").fit_predict([[9], [10], [11], [10], [12], [900]])
    array([ 1,  1,  1,  1,  1, -1])
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True}

    def __init__(
        self, *, method: str = "classic", threshold: float = 2.5, distribution: str = "t"
    ) -> None:
        self.method = method
        self.threshold = threshold
        self.distribution = distribution

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column's centre and deviation. A weight of k counts as k copies of the row."""
        X, weights = self._read(X, sample_weight, reset=True)
        if (total := len(X) if weights is None else weights.sum()) <= 1 + 1e-9:
            raise ValueError(
                f"X has {total:g} sample (weights count as repeats), and a deviation needs more."
            )
        return self._learn(self._describe_all(X, weights))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.int_]:
        """Fit, and flag the outliers among the same rows."""
        labels = self.fit(X, sample_weight=sample_weight).predict(X)
        # No value can lie more than sqrt(n - 1) standard deviations from its own sample's mean.
        if self.method == "classic" and (self.thresholds_**2 >= self.n_samples_seen_ - 1).any():
            warnings.warn(
                "With so few values, a classic z-score cannot pass the threshold however wild the "
                "value is. Use method='median'.",
                stacklevel=2,
            )
        return labels

    def transform(self, X: Any) -> Floats:
        """Return the z-scores, in the shape of X."""
        return self._z_scores(X)

    def score_samples(self, X: Any) -> Floats:
        """Return minus each row's largest absolute z-score, less its column's widening.

        Lower is more abnormal. It is NaN for a row with no value.
        """
        scores = self._z_scores(X)
        np.abs(scores, out=scores)
        scores *= self.offset_ / self.thresholds_
        if len(scores) > 100 * scores.shape[1]:  # NumPy is slow along short rows
            return reduce(np.fmin, scores.T)
        return np.fmin.reduce(scores, axis=1)

    def decision_function(self, X: Any) -> Floats:
        """Return a number for each row that is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.int_]:
        """Return -1 for each outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "center_")

    def _obstacle(self) -> str | None:
        if self.method == "median":
            return "method='median' needs all values at once. Use 'classic', or fit on a sample."
        return None

    def _read(self, X: Any, sample_weight: Any, *, reset: bool) -> tuple[Matrix, Any]:
        check_option("method", self.method, ["classic", "median"])
        check_number("threshold", self.threshold, above=0, at_most=30)
        check_option("distribution", self.distribution, ["t", "normal"])
        X = read_matrix(self, X, reset=reset)
        return X, check_weights(sample_weight, len(X))

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Floats:
        return self._describe_all(*self._read(X, sample_weight, reset=reset))

    def _add_tallies(self, tallies: Sequence[Floats]) -> Floats:
        """Pool the variances within and between parts (Chan, Golub and LeVeque, 1979)."""
        centers, scales, sizes = np.stack(tallies, axis=1)
        shares = sizes / np.where(sizes.any(axis=0), sizes.sum(axis=0), 1)
        # Measured from one of the centres, so that a constant column comes out exact.
        origin = centers[sizes.argmax(axis=0), np.arange(sizes.shape[1])]
        shift = (shares * (centers - origin)).sum(axis=0)
        variance = (shares * (scales**2 + (centers - origin - shift) ** 2)).sum(axis=0)
        return np.array([origin + shift, np.sqrt(variance), sizes.sum(axis=0)])

    def _held_tally(self) -> Floats:
        if (tally := super()._held_tally()) is None:
            raise ValueError("method was 'median' when the earlier rows were fitted. Call fit.")
        return tally

    def _learn(self, tally: Floats) -> Self:
        self.n_samples_seen_ = sizes = tally[2].copy()
        for position in (sizes <= 1).nonzero()[0]:
            message = f"{column_label(self, position)} has no two values, so its z-scores are NaN."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
        self.center_, self.scale_ = np.where(sizes > 1, tally[:2], np.nan)
        self.thresholds_, self.offset_ = self._widen(sizes), -float(self.threshold)
        self._kept = None if self._obstacle() else tally
        return self

    def _describe_all(self, X: Matrix, weights: Any) -> Floats:
        """Return the centres, the deviations and the sizes of the columns."""
        if self.method == "median":
            self._refuse_infinity(X)
            return np.array([_describe_by_median(column, weights) for column in X.T]).T
        step = max(_CELLS_AT_ONCE // X.shape[1], 1024)
        blocks = [slice(start, start + step) for start in range(0, len(X), step)]
        with np.errstate(invalid="ignore"):
            parts = [
                _moments(X[rows], None if weights is None else weights[rows]) for rows in blocks
            ]
        if weights is not None or not np.isfinite(parts).all():
            self._refuse_infinity(X)
        return self._add_tallies(parts) if len(parts) > 1 else parts[0]

    def _refuse_infinity(self, X: Matrix) -> None:
        if np.isinf(X).any():
            position, row = np.argwhere(np.isinf(X).T)[0]
            raise ValueError(
                f"{column_label(self, position)} holds infinity in row {row}. Drop it, or make it "
                "a missing value."
            )

    def _z_scores(self, X: Any) -> Floats:
        self._check_fitted()
        scores = read_matrix(self, X, reset=False) - self.center_
        if self.scale_.all():
            return np.divide(scores, self.scale_, out=scores)
        with np.errstate(divide="ignore"):
            return np.divide(scores, self.scale_, out=scores, where=scores != 0)

    def _widen(self, sizes: Floats) -> Floats:
        if self.distribution == "normal":
            return np.full(len(sizes), float(self.threshold))
        sizes, tail = np.where(sizes > 1, sizes, np.nan), ndtr(-self.threshold)
        # A new value also differs from the centre by that centre's own error.
        if self.method == "classic":
            return -stdtrit(sizes - 1, tail) * np.sqrt((sizes + 1) / (sizes - 1))
        # An odd value is the median itself, and adds nothing. The 0.3 is fitted by simulation.
        freedom = _MEDIAN_EFFICIENCY * (sizes - sizes % 2) + 0.3
        return -stdtrit(freedom, tail) * np.sqrt(1 + math.pi / 2 / sizes)


def _moments(X: Matrix, weights: Any) -> Floats:
    """Return the means, the standard deviations and the sizes of the columns."""
    values = np.array(X.T, np.float64, order="C")
    weights = np.ones(len(X)) if weights is None else weights
    absent = np.isnan(values) if weights.all() else np.isnan(values) | (weights == 0)
    is_full = not absent.any()
    sizes = np.full(len(values), weights.sum()) if is_full else ~absent @ weights

    def mean(cells: Floats) -> Floats:
        if not is_full:
            cells[absent] = 0
        return cells @ weights / np.where(sizes > 0, sizes, 1)

    # Measured from one of the values, so that a constant column comes out exact.
    origins = np.where(sizes > 0, values[np.arange(len(values)), absent.argmin(axis=1)], 0)
    values -= origins[:, None]
    shifts = mean(values)
    values -= shifts[:, None]
    return np.array([origins + shifts, np.sqrt(mean(np.square(values, out=values))), sizes])


def _describe_by_median(column: Matrix, weights: Any) -> tuple[float, float, float]:
    values = column.astype(np.float64)
    kept = ~np.isnan(values)
    if weights is not None:
        kept &= weights > 0
        weights = weights[kept]
    values = values if kept.all() else values[kept]
    if not len(values):
        return 0.0, 0.0, 0.0
    center = _median(values, weights)
    values -= center
    np.abs(values, out=values)
    scale = _median(values, weights) / ndtri(0.75)
    scale = scale or np.average(values, weights=weights) * math.sqrt(math.pi / 2)
    return center, scale, len(values) if weights is None else weights.sum()


def _median(values: Floats, weights: Any) -> float:
    """Return the median. Without weights, this reorders the values."""
    if weights is None:
        middle = len(values) // 2
        values.partition(middle)
        return values[middle] if len(values) % 2 else (values[:middle].max() + values[middle]) / 2
    order = values.argsort()
    totals = weights.take(order).cumsum()
    half = totals[-1] / 2
    return values[order[totals.searchsorted([half * (1 - 1e-12), half * (1 + 1e-12)])]].mean()
