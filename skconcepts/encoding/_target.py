"""Target encoding."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.levels import Codes, Vocabulary, factorize
from skconcepts._core.tables import column_label, input_names, read_table
from skconcepts._core.validation import (
    check_dense_size,
    check_flag,
    check_number,
    check_option,
    make_rng,
)
from skconcepts.encoding._cross_fitting import check_cv, plan_cross_fitting
from skconcepts.encoding._interactions import Term, choose_interactions, combine, read_interactions
from skconcepts.encoding._joint import add_effects, cross_fit_effects, fit_effects
from skconcepts.encoding._means import TARGET_TYPES, Floats, Tally, Target, read_target
from skconcepts.encoding._smoothing import estimate_smoothing
from skconcepts.encoding._trial import Trial

_TOO_WIDE = "If y is a measurement, pass target_type='continuous'; else encode fewer columns."


class _Output(NamedTuple):
    table: Floats  # (n_rows, n_features)
    means: Floats  # a view of it: (n_terms, n_outputs, n_rows), and last any joint sum
    counts: Floats  # likewise: (n_terms, n_rows), or empty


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
    interactions : None, "auto" or list of tuples, default=None
        Combinations of columns, by name or position, to encode as well. "auto" picks up to 16
        pairs and 8 triples by their out-of-fold gain, among the 12 most useful columns.
    joint : bool, default=False
        Whether to fit the columns' effects together, as crossed random effects, so that a film's
        is net of who rated it. The prior plus all effects is added as an output.
    add_counts : bool, default=False
        Whether to add ``log(1 + count)`` of each level, for each column and interaction.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the folds of an integer ``cv``, and the sample on which interactions are tried.

    Attributes
    ----------
    categories_ : list of ndarray
        Each column's levels in order of appearance, with None last if values were missing.
    encodings_ : list of ndarray
        For each column, the encoding of each level: of shape (n_levels,), or
        (n_levels, n_classes) for a multiclass target.
    counts_ : list of ndarray
        For each column, the number of rows of each level, or their weight.
    interactions_ : list of tuple of int
        The positions of the columns in each interaction.
    interaction_keys_, interaction_encodings_, interaction_counts_ : list of ndarray
        For each interaction, an integer for each combination seen, its encoding and its weight.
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

    Ghosh, Hastie and Owen (2022), "Backfitting for large scale crossed random effects
    regressions", Annals of Statistics 50(1).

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
        interactions: Any = None,
        joint: bool = False,
        add_counts: bool = False,
        random_state: Any = None,
    ) -> None:
        self.smooth = smooth
        self.cv = cv
        self.target_type = target_type
        self.interactions = interactions
        self.joint = joint
        self.add_counts = add_counts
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
            Used for cross-fitting, and to try interactions.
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
        """Encode new rows: the columns, then any interactions, joint sum and counts."""
        check_is_fitted(self)
        columns = read_table(self, X, reset=False)
        out = self._allocate(np.size(self.target_mean_), len(columns[0]))
        codes = []
        for term, column in enumerate(columns):
            groups, levels = self._derive(term, partial(self._vocabulary, term)).locate(column)
            self._fill(out, term, groups, levels)
            if self.interactions_:
                codes.append(levels.take(groups))
        sizes = list(map(len, self.categories_))
        for at, combination in enumerate(self.interactions_):
            index = self._derive(combination, partial(pd.Index, self.interaction_keys_[at]))
            self._fill(
                out, len(columns) + at, index.get_indexer(combine(combination, codes, sizes))
            )
        if self.joint:
            out.means[-1] = add_effects(out.means[: len(columns)], np.c_[self.target_mean_])
        return out.table

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return names such as ``a``, ``a*b``, ``joint_sum`` and ``a_count``.

        For a multiclass target, all but the counts end in ``_<class>``.
        """
        check_is_fitted(self)
        columns = input_names(self, input_features)
        terms = [*columns, *("*".join(columns[list(term)]) for term in self.interactions_)]
        names = terms + ["joint_sum"] * bool(self.joint)
        if self.classes_ is not None and self.target_type_ == "multiclass":
            names = [f"{name}_{label}" for name in names for label in self.classes_]
        return np.array(names + [f"{term}_count" for term in terms if self.add_counts], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, *, cross_fit: bool) -> Floats:
        check_number("smooth", self.smooth, at_least=0, also=["auto"])
        check_option("target_type", self.target_type, TARGET_TYPES)
        check_cv(self.cv)
        check_flag("joint", self.joint)
        check_flag("add_counts", self.add_counts)
        columns = read_table(self, X, reset=True)
        n_columns, n_rows, rng = len(columns), len(columns[0]), make_rng(self.random_state)
        target, classes = read_target(y, sample_weight, n_rows, self.target_type)
        searching = isinstance(self.interactions, str) and self.interactions == "auto"
        if cross_fit or searching:
            plan = plan_cross_fitting(self.cv, X, target, groups, rng)

        # Without options that need them together, one column's codes are held at a time.
        factorized: Iterable[tuple[Codes, NDArray[Any]]]
        factorized = map(factorize, columns, map(partial(column_label, self), range(n_columns)))
        self.interactions_: list[Term] = []
        if self.joint or self.interactions is not None:
            factorized = list(factorized)
            codes, sizes = [c for c, _ in factorized], [len(levels) for _, levels in factorized]
            if searching:
                self.interactions_ = choose_interactions(Trial(plan, rng), codes, sizes)
            elif self.interactions is not None:
                self.interactions_ = read_interactions(self, self.interactions)
            keys = (combine(term, codes, sizes) for term in self.interactions_)
            factorized = chain(factorized, map(pd.factorize, keys))

        out = self._allocate(target.n_outputs, n_rows if cross_fit else 0)
        categories, means, counts, smooths = [], [], [], []
        for term, (term_codes, levels) in enumerate(factorized):
            check_dense_size(len(levels), target.n_outputs, _TOO_WIDE)
            if cross_fit:
                outputs = out.means[term], out.counts[term] if self.add_counts else None
                tally, smooth = plan.encode(term_codes, len(levels), self._smoothing, *outputs)
            else:
                tally = target.tally(term_codes, len(levels))
                smooth = self._smoothing(target, term_codes, tally)
            categories.append(levels)
            means.append(tally.shrunk_means(smooth))
            counts.append(tally.weights / target.unit)
            smooths.append(smooth)
        if self.joint:
            model = codes, sizes, smooths[:n_columns]
            means[:n_columns] = [table[:, :-1] for table in fit_effects(target, *model)]
            if cross_fit:
                net = out.means[[*range(n_columns), -1]]
                cross_fit_effects(plan, *model, self._smoothing, net)
                out.means[:n_columns], out.means[-1] = net[:-1], net[-1]
        if target.offset:
            out.means[:] += target.offset

        several = target.n_outputs > 1
        encodings = [(table.T if several else table[0]) + target.offset for table in means]
        self.categories_, self.interaction_keys_ = categories[:n_columns], categories[n_columns:]
        self.encodings_, self.interaction_encodings_ = encodings[:n_columns], encodings[n_columns:]
        self.counts_, self.interaction_counts_ = counts[:n_columns], counts[n_columns:]
        self.smooth_, self.classes_ = np.array(smooths[:n_columns]), classes
        prior = tally.prior[:, 0] + target.offset
        self.target_mean_ = prior if several else float(prior[0])
        self.target_type_ = {0: "continuous", 2: "binary"}.get(target.n_classes, "multiclass")
        self._forget_derived()
        return out.table

    def _smoothing(self, target: Target, codes: Codes, tally: Tally) -> float:
        if self.smooth == "auto":
            return estimate_smoothing(target, codes, tally)
        return float(self.smooth)

    def _allocate(self, n_outputs: int, n_rows: int) -> _Output:
        n_terms = self.n_features_in_ + len(self.interactions_)
        n_means = (n_terms + self.joint) * n_outputs
        width = n_means + n_terms * self.add_counts
        check_dense_size(n_rows, width, _TOO_WIDE)
        features = np.empty((width, n_rows))
        means = features[:n_means].reshape(n_terms + self.joint, n_outputs, n_rows)
        return _Output(features.T, means, features[n_means:])

    def _vocabulary(self, column: int) -> Vocabulary:
        return Vocabulary(self.categories_[column], column_label(self, column))

    def _fill(self, out: _Output, term: int, groups: Codes, levels: Codes | None = None) -> None:
        """Write the features of a term, for the codes ``levels[groups]`` or just ``groups``."""
        tables = self._derive(("tables", term), partial(self._tables, term))
        features = [*out.means[term], *out.counts[term : term + 1]]
        for table, feature in zip(tables, features, strict=True):
            (table if levels is None else table.take(levels)).take(groups, out=feature, mode="wrap")

    def _tables(self, term: int) -> list[Floats]:
        """For each feature of a column or interaction, its value by level, and last if unseen."""
        means = np.atleast_2d((self.encodings_ + self.interaction_encodings_)[term].T)
        tables = list(map(np.append, means, np.atleast_1d(self.target_mean_)))
        if self.add_counts:
            tables.append(np.log1p(np.append((self.counts_ + self.interaction_counts_)[term], 0)))
        return tables
