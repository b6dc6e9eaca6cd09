"""Target encoding."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Column, Floats
from skconcepts._core.counting import CrossFittingEstimator
from skconcepts._core.levels import Codes, Vocabulary, factorize
from skconcepts._core.tables import column_label, input_names, read_table
from skconcepts._core.validation import (
    check_dense_size,
    check_flag,
    check_number,
    check_option,
    make_rng,
)
from skconcepts.encoding._cross_fitting import OtherFolds, check_cv, plan_cross_fitting
from skconcepts.encoding._interactions import Term, choose_interactions, combine, read_interactions
from skconcepts.encoding._joint import add_effects, cross_fit_effects, fit_effects
from skconcepts.encoding._means import TARGET_TYPES, TOO_WIDE, Moments, Tally, pair_codes
from skconcepts.encoding._smoothing import estimate_smoothing
from skconcepts.encoding._totals import Tabulator, Totals, add_totals
from skconcepts.encoding._trial import Trial


class _Output(NamedTuple):
    table: Floats  # (n_rows, n_features)
    means: Floats  # a view of it: (n_terms, n_outputs, n_rows), and last any joint sum
    counts: Floats  # likewise: (n_terms, n_rows), or empty

    def features(self, term: int) -> list[Floats]:
        return [*self.means[term], *self.counts[term : term + 1]]


class TargetEncoder(TransformerMixin, CrossFittingEstimator):
    """Replace each level of a column by the mean of the target there, shrunk to the prior.

    A level with total weight ``n`` and target sum ``s`` is encoded as
    ``(s + smooth * prior) / (n + smooth)``, where the prior is the mean of all rows. Missing
    values are one level; an unseen level gets the prior.

    ``fit_transform``, which a Pipeline calls on training data, encodes each row from other rows
    only. It therefore differs from ``fit(X, y).transform(X)``, which leaks the target.
    After ``partial_fit`` or ``merge``, likewise, transform only rows that were not counted.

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
        for term, (groups, levels) in enumerate(self._locate(columns)):
            tables = self._derive(("tables", term), partial(self._tables, term))
            for table, feature in zip(tables, out.features(term), strict=True):
                found = table if levels is None else table.take(levels)
                found.take(groups, out=feature, mode="wrap")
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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encodings_")

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, *, cross_fit: bool) -> Floats:
        columns, tabulator = self._read(X, y, sample_weight, reset=True)
        n_columns, target, rng = len(columns), tabulator.target, make_rng(self.random_state)
        if cross_fit or self._searches:
            plan = plan_cross_fitting(self.cv, X, target, groups, rng)
        self.interactions_, factorized = self._factorize(
            columns, Trial(plan, rng) if self._searches else None
        )
        if self.joint:
            factorized = list(factorized)
            codes = [term_codes for term_codes, _ in factorized[:n_columns]]
            sizes = [len(levels) for _, levels in factorized[:n_columns]]

        out = self._allocate(target.n_outputs, len(columns[0]) if cross_fit else 0)
        tallies, smooths = [], []
        for term, (term_codes, levels) in enumerate(factorized):
            check_dense_size(len(levels), target.n_outputs, TOO_WIDE)
            if cross_fit:
                outputs = out.means[term], out.counts[term] if self.add_counts else None
                moments, smooth = plan.encode(term_codes, len(levels), self._smoothing, *outputs)
            else:
                moments = target.moments(term_codes, target.tally(term_codes, len(levels)))
                smooth = self._smoothing(moments)
            tabulator.add(term_codes, levels, moments)
            tallies.append(moments.tally)
            smooths.append(smooth)
        means = list(map(Tally.shrunk_means, tallies, smooths))
        if self.joint:
            model = codes, sizes, smooths[:n_columns]
            means[:n_columns] = [table[:, :-1] for table in fit_effects(target, *model)]
            if cross_fit:
                net = out.means[[*range(n_columns), -1]]
                cross_fit_effects(plan, *model, self._smoothing, net)
                out.means[:n_columns], out.means[-1] = net[:-1], net[-1]
        if target.offset:
            out.means[:] += target.offset
        totals = tabulator.totals(self.interactions_)
        self._keep(totals, tallies, smooths, means, tabulator.classes, target.offset)
        return out.table

    @property
    def _searches(self) -> bool:
        return isinstance(self.interactions, str) and self.interactions == "auto"

    def _read(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool
    ) -> tuple[list[Column], Tabulator]:
        check_number("smooth", self.smooth, at_least=0, also=["auto"])
        check_option("target_type", self.target_type, TARGET_TYPES)
        check_cv(self.cv)
        check_flag("joint", self.joint)
        check_flag("add_counts", self.add_counts)
        columns = read_table(self, X, reset=reset)
        return columns, Tabulator(y, sample_weight, len(columns[0]), self.target_type)

    def _factorize(
        self, columns: list[Column], trial: Trial | None = None
    ) -> tuple[list[Term], Iterable[tuple[Codes, NDArray[Any]]]]:
        """Return the interactions, and the codes and levels of each column and then of those."""
        factorized = map(factorize, columns, map(self._label, range(len(columns))))
        if self.interactions is None:  # so that one column's codes are held at a time
            return [], factorized
        held = list(factorized)
        codes, sizes = [c for c, _ in held], [len(levels) for _, levels in held]
        if trial is None:
            terms = read_interactions(self, self.interactions)
        else:
            terms = choose_interactions(trial, codes, sizes)
        return terms, chain(held, (pd.factorize(combine(term, codes, sizes)) for term in terms))

    def _keep(
        self,
        totals: Totals,
        tallies: list[Tally],
        smooths: list[float],
        means: list[Floats],
        classes: NDArray[Any] | None,
        offset: float,
    ) -> None:
        n, several, unit = self.n_features_in_, len(means[0]) > 1, totals.unit
        encodings = [(table.T if several else table[0]) + offset for table in means]
        counts = [tally.weights / unit for tally in tallies]
        self.categories_, self.interaction_keys_ = totals.levels[:n], totals.levels[n:]
        self.encodings_, self.interaction_encodings_ = encodings[:n], encodings[n:]
        self.counts_, self.interaction_counts_ = counts[:n], counts[n:]
        self.interactions_, self.smooth_ = totals.interactions, np.array(smooths[:n])
        prior = tallies[-1].prior[:, 0] + offset
        self.target_mean_, self.classes_ = prior if several else float(prior[0]), classes
        self.target_type_ = (
            "continuous" if classes is None else "multiclass" if several else "binary"
        )
        self._kept = tuple(totals)
        self._forget_derived()

    def _obstacle(self) -> str | None:
        if self.joint:
            return "joint=True fits its effects to all rows at once. Use joint=False."
        if self._searches:
            return "interactions='auto' tries them on all rows at once. List the interactions."
        return None

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Totals:
        return self._tabulate(X, y, sample_weight, None, reset=reset)

    def _tabulate(
        self, X: Any, y: Any, sample_weight: Any, folds: Codes | None, *, reset: bool
    ) -> Totals:
        columns, tabulator = self._read(X, y, sample_weight, reset=reset)
        interactions, factorized = self._factorize(columns)
        for codes, levels in factorized:
            if folds is None:
                tabulator.add(codes, levels)
            else:
                tabulator.add(pair_codes(folds, codes, len(levels)), levels, n_folds=self.cv)
        return tabulator.totals(interactions)

    def _add_tallies(self, tallies: Sequence[Totals]) -> Totals:
        return add_totals(tallies, self._label)

    def _held_tally(self) -> Totals:
        return Totals(*super()._held_tally())

    def _learn(self, tally: Totals) -> Self:
        totals = tally.without_folds()
        settled = totals.settle(self.target_type)
        moments = [settled.moments(term) for term in range(len(totals.tables))]
        tallies, smooths = [each.tally for each in moments], list(map(self._smoothing, moments))
        means = list(map(Tally.shrunk_means, tallies, smooths))
        offset = settled.offset if settled.classes is None else 0.0
        self._keep(totals, tallies, smooths, means, settled.classes, offset)
        return self

    def _count_folds(self) -> int:
        check_number("cv (across partitions)", self.cv, at_least=2, at_most=100, integer=True)
        return int(self.cv)

    def _tally_folds(self, X: Any, y: Any, sample_weight: Any, folds: Codes) -> Totals:
        return self._tabulate(X, y, sample_weight, folds, reset=True)

    def _fold_tables(self, tally: Totals) -> list[Floats]:
        """For each term, (feature, fold, level); the last level serves rows of no weight."""
        settled, tables = tally.settle(self.target_type), []
        others = OtherFolds(settled.tally(settled.tables[0][0].sum(axis=2)))
        for term, table in enumerate(settled.tables):
            cells = settled.tally(np.pad(table[0], [(0, 0), (0, 0), (0, 1)]))
            whole = Tally(cells.weights.sum(axis=0), cells.sums.sum(axis=1))
            others.encode_cells(cells, whole, self._smoothing(settled.moments(term)))
            features = [cells.sums + (settled.offset if settled.classes is None else 0.0)]
            if self.add_counts:
                features.append(np.log1p(np.maximum(cells.weights[None], 0) / settled.unit))
            tables.append(np.concatenate(features))
        return tables

    def _transform_folds(self, X: Any, folds: Codes, tables: list[Floats]) -> Floats:
        columns = read_table(self, X, reset=False)
        out = self._allocate(np.size(self.target_mean_), len(folds))
        for term, (groups, levels) in enumerate(self._locate(columns)):
            codes = groups if levels is None else levels.take(groups)
            for table, feature in zip(tables[term], out.features(term), strict=True):
                feature[:] = table[folds, codes]
        return out.table

    def _smoothing(self, moments: Moments) -> float:
        return estimate_smoothing(moments) if self.smooth == "auto" else float(self.smooth)

    def _allocate(self, n_outputs: int, n_rows: int) -> _Output:
        n_terms = self.n_features_in_ + len(self.interactions_)
        n_means = (n_terms + self.joint) * n_outputs
        width = n_means + n_terms * self.add_counts
        check_dense_size(n_rows, width, TOO_WIDE)
        features = np.empty((width, n_rows))
        means = features[:n_means].reshape(n_terms + self.joint, n_outputs, n_rows)
        return _Output(features.T, means, features[n_means:])

    def _label(self, column: int) -> str:
        return column_label(self, column)

    def _vocabulary(self, column: int) -> Vocabulary:
        return Vocabulary(self.categories_[column], self._label(column))

    def _locate(self, columns: list[Column]) -> Iterator[tuple[Codes, Codes | None]]:
        """Yield the codes of each column and interaction, as ``levels[groups]`` or ``groups``."""
        codes = []
        for term, column in enumerate(columns):
            groups, levels = self._derive(term, partial(self._vocabulary, term)).locate(column)
            yield groups, levels
            if self.interactions_:
                codes.append(levels.take(groups))
        sizes = list(map(len, self.categories_))
        for at, combination in enumerate(self.interactions_):
            index = self._derive(combination, partial(pd.Index, self.interaction_keys_[at]))
            yield index.get_indexer(combine(combination, codes, sizes)), None

    def _tables(self, term: int) -> list[Floats]:
        """For each feature of a column or interaction, its value by level, and last if unseen."""
        means = np.atleast_2d((self.encodings_ + self.interaction_encodings_)[term].T)
        tables = list(map(np.append, means, np.atleast_1d(self.target_mean_)))
        if self.add_counts:
            tables.append(np.log1p(np.append((self.counts_ + self.interaction_counts_)[term], 0)))
        return tables
