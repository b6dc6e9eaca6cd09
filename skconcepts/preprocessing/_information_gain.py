"""Selecting columns by what they tell about the target."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Column, as_numbers, count_rows
from skconcepts._core.levels import Codes
from skconcepts._core.tables import check_columns, column_label, column_position, read_table
from skconcepts._core.targets import as_target, encode_labels, holds_classes
from skconcepts._core.validation import check_length, check_number, check_option
from skconcepts.preprocessing._binning import cut, read_column
from skconcepts.preprocessing._chance import GainAboveChance

_MAX_AUTO_BINS = 64


class InformationGainSelector(SelectorMixin, Estimator):
    """Keep the columns that tell most about the target, be they categories, numbers or dates.

    A column's score is its information gain, in nats, less the mean gain that it would have if the
    target were shuffled. So many levels are no advantage, and an id scores 0. Numbers and dates
    are cut into bins of about equal size, and missing values are a level. Whole numbers that are
    dense yet never repeat are taken for an id, so that a row number loses even in a sorted table.

    Each column is judged alone: a copy scores as its original does, and interactions are missed.

    Parameters
    ----------
    k : "auto", "all" or int, default="auto"
        How many columns to keep. "auto" keeps those with a p-value below ``alpha``, or the best
        one if there is none.
    alpha : float in (0, 1], default=0.01
        About the share of useless columns that "auto" keeps.
    n_bins : "auto" or int, default="auto"
        The bins for numbers, in X and y. "auto" is the cube root of the number of rows, up to 64.
    categorical_features : "auto", "all" or list of str or int, default="auto"
        Columns of numbers that are codes, by name or position. Text and categorical types are
        always categories.
    target_type : {"auto", "classes", "continuous"}, default="auto"
        Under "auto", floats are continuous, and integers are classes if they take two values, or
        at most 30 that each occur twice or more.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Each column's gain above chance, at least 0.
    pvalues_ : ndarray of shape (n_features_in_,)
        About how often a useless column scores as high, by a G-test.
    support_ : ndarray of bool
        Which columns are kept.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Vinh, Epps and Bailey (2010), "Information theoretic measures for clusterings comparison",
    Journal of Machine Learning Research 11.

    Examples
    --------
    >>> import pandas as pd
    >>> from skconcepts.preprocessing import InformationGainSelector
    >>> X = pd.DataFrame({"id": [*"abcdefgh"], "sky": ["sun", "rain"] * 4})
    >>> InformationGainSelector().fit(X, ["go", "stay"] * 4).get_feature_names_out()
    array(['sky'], dtype=object)
    """

    def __init__(
        self,
        *,
        k: int | str = "auto",
        alpha: float = 0.01,
        n_bins: int | str = "auto",
        categorical_features: Any = "auto",
        target_type: str = "auto",
    ) -> None:
        self.k = k
        self.alpha = alpha
        self.n_bins = n_bins
        self.categorical_features = categorical_features
        self.target_type = target_type

    def fit(self, X: Any, y: Any) -> Self:
        """Score each column of a table, or of a sparse matrix, against classes or numbers."""
        check_number("k", self.k, at_least=1, integer=True, also=["auto", "all"])
        check_number("alpha", self.alpha, above=0, at_most=1)
        check_number("n_bins", self.n_bins, at_least=2, integer=True, also=["auto"])
        check_option("target_type", self.target_type, ["auto", "classes", "continuous"])
        if sparse.issparse(X):
            table = validate_data(self, X, accept_sparse="csc", ensure_all_finite=False, copy=True)
        else:
            table = read_table(self, X, reset=True)
        n_rows = count_rows(X)
        n_bins: Any = self.n_bins
        if n_bins == "auto":
            n_bins = min(max(round(n_rows ** (1 / 3)), 2), _MAX_AUTO_BINS)
        gain = GainAboveChance(self._read_target(y, n_rows, n_bins))
        categorical, results = self._find_categorical(), []
        for at, (column, classes, repeats) in enumerate(_with_classes(table, gain)):
            codes, values = read_column(column, column_label(self, at), categorical[at], repeats)
            codes = cut(values, n_bins, repeats) if codes is None else codes
            results.append(gain.score(codes, classes, repeats))
        self.scores_, self.pvalues_, n_levels = np.array(results).T.copy()

        # Of columns that tie, the one with fewer levels wins: never an id.
        ranked = np.lexsort((n_levels, -self.scores_.round(12)))
        self.support_ = (
            self.pvalues_ < self.alpha if self.k == "auto" else np.zeros(len(ranked), bool)
        )
        if not self.support_.any():
            counts: dict[Any, Any] = {"auto": 1, "all": None}
            self.support_[ranked[: counts.get(self.k, self.k)]] = True
        return self

    def transform(self, X: Any) -> Any:
        """Return the columns that are kept. Named columns stay a frame, and keep their types."""
        check_is_fitted(self)
        kept = self.support_.nonzero()[0]
        if sparse.issparse(X):
            validate_data(self, X, reset=False, skip_check_array=True)
            return X.tocsr()[:, kept]
        is_frame = hasattr(X, "columns") and nw.dependencies.is_into_dataframe(X)
        if is_frame and hasattr(self, "feature_names_in_") and len(X):
            check_columns(self, X, reset=False)
            if isinstance(X, pd.DataFrame):
                return X.take(kept, axis=1)
            return nw.from_native(X, eager_only=True)[:, kept.tolist()].to_native()
        columns = read_table(self, X, reset=False)
        if isinstance(X, np.ndarray):
            return X[:, kept]
        table = pd.DataFrame({at: columns[at] for at in kept.tolist()})
        return table.infer_objects().to_numpy(copy=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def _read_target(self, y: Any, n_rows: int, n_bins: int) -> Codes:
        target = as_target(y)
        check_length("y", len(target), n_rows)
        auto = self.target_type == "auto"
        if holds_classes(target, None) if auto else self.target_type == "classes":
            return encode_labels(target)[1]
        return cut(as_numbers(target, "y"), n_bins)

    def _find_categorical(self) -> NDArray[np.bool_]:
        chosen, width = self.categorical_features, self.n_features_in_
        if isinstance(chosen, str) or not hasattr(chosen, "__len__"):
            check_option("categorical_features", chosen, ["auto", "all"])
            return np.full(width, chosen == "all")
        mask = np.zeros(width, bool)
        mask[[column_position(self, key, "categorical_features") for key in chosen]] = True
        return mask


def _with_classes(table: Any, gain: GainAboveChance) -> Iterator[tuple[Column, Codes, Any]]:
    """Yield each column's values, their classes, and how often each occurs (None for once)."""
    if not sparse.issparse(table):
        yield from ((column, gain.classes, None) for column in table)
        return
    table.sum_duplicates()
    labels = np.arange(len(gain.class_sizes))
    for start, end in pairwise(table.indptr.tolist()):
        # The zeros of each class are one repeated row, so time follows the stored values.
        classes = gain.classes.take(table.indices[start:end])
        zeros = gain.class_sizes - np.bincount(classes, None, len(labels))
        present = labels[zeros > 0]
        values = np.concatenate([table.data[start:end], np.zeros(len(present))])
        repeats = np.concatenate([np.ones(end - start), zeros[present]])
        yield values, np.concatenate([classes, present]), repeats
