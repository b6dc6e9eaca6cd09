"""Target encoding."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.levels import Codes, Vocabulary, factorize
from skconcepts._core.tables import column_label, input_names, read_table
from skconcepts._core.validation import check_dense_size, check_number, check_option, check_seed
from skconcepts.encoding._cross_fitting import check_cv, plan_cross_fitting
from skconcepts.encoding._means import Floats, Tally, Target, read_target
from skconcepts.encoding._smoothing import estimate_smoothing

_TOO_WIDE = "If y is a measurement, pass target_type='continuous'; else encode fewer columns."


class TargetEncoder(TransformerMixin, Estimator):
    """Replace each level of a column by the mean of the target there, shrunk to the prior.

    A level with total weight ``n`` and target sum ``s`` is encoded as
    ``(s + smooth * prior) / (n + smooth)``, where the prior is the mean of all rows. Missing
    values are one level; an unseen level gets the prior.

    ``fit_transform``, which a Pipeline calls on training data, encodes each row from other rows
    only. It therefore differs from ``fit(X, y).transform(X)``, which leaks the target.

    Parameters
    ----------
    smooth : "auto" or float, default="auto"
        The weight of the prior, in rows. "auto" estimates it for each column by empirical Bayes,
        as the variance within levels over the variance between them. A column whose levels
        differ no more than chance collapses to the prior.
    cv : int, splitter or list of (train, test), default=5
        The splits of ``fit_transform``. An integer gives shuffled folds that are stratified for
        classes, or that keep ``groups`` whole. ``LeaveOneOut()`` takes linear time. A row in
        several test sets gets the mean of its encodings; a row in none, such as the first block
        of ``TimeSeriesSplit``, gets the prior of the first training set.
    target_type : {"auto", "binary", "multiclass", "continuous"}, default="auto"
        Under "auto", floats are continuous; strings, bools and categoricals are classes; integers
        are classes if they take two values, or at most 30 that each occur twice or more.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the folds of an integer ``cv``.

    Attributes
    ----------
    categories_ : list of ndarray
        Each column's levels in order of appearance, with None last if values were missing.
    encodings_ : list of ndarray
        For each column, the encoding of each level: of shape (n_levels,), or
        (n_levels, n_classes) for a multiclass target.
    counts_ : list of ndarray
        For each column, the total weight of each level.
    smooth_ : ndarray of shape (n_features_in_,)
        The smoothing of each column; infinite where it collapsed to the prior.
    target_mean_ : float or ndarray of shape (n_classes,)
        The prior.
    target_type_ : str
        "binary" (the output is the rate of ``classes_[1]``), "multiclass" (an output for each
        column and class) or "continuous".
    classes_ : ndarray or None
        The sorted classes.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Micci-Barreca (2001), "A preprocessing scheme for high-cardinality categorical attributes in
    classification and prediction problems", SIGKDD Explorations 3(1).

    Examples
    --------
    >>> from skconcepts.encoding import TargetEncoder
    >>> X = [["Oslo"], ["Oslo"], ["Oslo"], ["Lima"]]
    >>> encoder = TargetEncoder(smooth=1).fit(X, [1, 1, 0, 0])
    >>> encoder.transform([["Oslo"], ["Lima"], ["Pune"]])
    array([[0.625],
           [0.25 ],
           [0.5  ]])
    """

    # With metadata routing on, weights and groups arrive without a ``set_fit_request`` call.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    def __init__(
        self,
        *,
        smooth: float | str = "auto",
        cv: Any = 5,
        target_type: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.smooth = smooth
        self.cv = cv
        self.target_type = target_type
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the encodings from all rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Columns of any hashable values.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k counts as k copies of the row.
        groups : array-like of shape (n_samples,), optional
            Only ``fit_transform`` uses them.
        """
        self._fit(X, y, sample_weight, groups, cross_fit=False)
        return self

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Floats:
        """Fit, and return the rows' cross-fitted encodings.

        The parameters are those of ``fit``. With ``groups`` and an integer or leave-one-out
        ``cv``, a row is encoded from other groups only; a splitter is handed them.
        """
        return self._fit(X, y, sample_weight, groups, cross_fit=True)

    def transform(self, X: Any) -> Floats:
        """Encode new rows, as an array of shape (n_samples, n_features * n_outputs)."""
        check_is_fitted(self)
        columns = read_table(self, X, reset=False)
        out = _allocate(len(columns), np.size(self.target_mean_), len(columns[0]))
        for position, column in enumerate(columns):
            vocabulary, table = self._derive(position, partial(self._lookup, position))
            groups, levels = vocabulary.locate(column)
            table.take(levels, axis=1).take(groups, axis=1, out=out[position], mode="clip")
        return _as_rows(out)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the columns' names, with ``_<class>`` added for a multiclass target."""
        check_is_fitted(self)
        names = input_names(self, input_features)
        if self.classes_ is None or self.target_type_ == "binary":
            return names
        return np.array([f"{name}_{label}" for name in names for label in self.classes_], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, *, cross_fit: bool) -> Floats:
        check_number("smooth", self.smooth, at_least=0, also=["auto"])
        check_option(
            "target_type", self.target_type, ["auto", "binary", "multiclass", "continuous"]
        )
        check_cv(self.cv)
        check_seed(self.random_state)
        columns = read_table(self, X, reset=True)
        n_rows = len(columns[0])
        target, classes = read_target(y, sample_weight, n_rows, self.target_type)
        out = _allocate(len(columns), target.n_outputs, n_rows if cross_fit else 0)
        if cross_fit:
            plan = plan_cross_fitting(self.cv, X, target, groups, self.random_state)

        categories, encodings, counts, smooths = [], [], [], []
        for position, column in enumerate(columns):
            codes, levels = factorize(column, column_label(self, position))
            check_dense_size(len(levels), target.n_outputs, _TOO_WIDE)
            if cross_fit:
                tally, smooth = plan.encode(codes, len(levels), self._smoothing, out[position])
            else:
                tally = target.tally(codes, len(levels))
                smooth = self._smoothing(target, codes, tally)
            means = tally.shrunk_means(smooth) + target.offset
            categories.append(levels)
            encodings.append(means.T if target.n_outputs > 1 else means[0])
            counts.append(tally.weights.copy())
            smooths.append(smooth)
        if target.offset:
            out += target.offset

        prior = tally.prior[:, 0] + target.offset
        self.categories_, self.encodings_, self.counts_ = categories, encodings, counts
        self.smooth_, self.classes_ = np.array(smooths), classes
        self.target_mean_ = prior if target.n_outputs > 1 else float(prior[0])
        self.target_type_ = {0: "continuous", 2: "binary"}.get(target.n_classes, "multiclass")
        self._forget_derived()
        return _as_rows(out)

    def _smoothing(self, target: Target, codes: Codes, tally: Tally) -> float:
        return (
            estimate_smoothing(target, codes, tally)
            if self.smooth == "auto"
            else float(self.smooth)
        )

    def _lookup(self, position: int) -> tuple[Vocabulary, Floats]:
        """A column's levels, and its encodings (n_outputs, n_levels + 1) with the prior last."""
        table = np.atleast_2d(self.encodings_[position].T)
        table = np.ascontiguousarray(np.hstack([table, np.reshape(self.target_mean_, (-1, 1))]))
        return Vocabulary(self.categories_[position], column_label(self, position)), table


def _allocate(n_columns: int, n_outputs: int, n_rows: int) -> Floats:
    check_dense_size(n_rows, n_columns * n_outputs, _TOO_WIDE)
    return np.empty((n_columns, n_outputs, n_rows))


def _as_rows(out: Floats) -> Floats:
    n_columns, n_outputs, n_rows = out.shape
    return out.reshape(n_columns * n_outputs, n_rows).T
