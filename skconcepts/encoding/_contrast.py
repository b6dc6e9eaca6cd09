"""Contrast and binary coding."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Column, Floats
from skconcepts._core.levels import (
    Codes,
    Levels,
    Vocabulary,
    declared_order,
    factorize,
    sort_levels,
)
from skconcepts._core.tables import column_label, input_names, read_table
from skconcepts._core.validation import check_dense_size, check_option

# The class in category_encoders that has each matrix, and the most levels that it is fit for.
_CONTRASTS = {
    "helmert": ("HelmertEncoder", 5_000),
    "sum": ("SumEncoder", 5_000),
    "backward_difference": ("BackwardDifferenceEncoder", 5_000),
    "polynomial": ("PolynomialEncoder", 95),
}


class ContrastEncoder(TransformerMixin, Estimator):
    """Code each column's levels by a fixed matrix, so that coefficients read as comparisons.

    Levels are taken in the order of an ordered categorical (all its categories, used or not), and
    are otherwise sorted. An unseen level is all zeros. A missing value has no place in an order:
    if fit saw one, it is zeros with a 1 in an extra output, or in binary coding the last level.

    Parameters
    ----------
    coding : {"sum", "helmert", "backward_difference", "polynomial", "binary"}, default="sum"
        The first four give k levels k - 1 outputs, which compare each level with the mean of all;
        with those before it; with the one before it; or fit a linear, quadratic and higher trend.
        They take up to 5,000 levels, and "polynomial" 95. "binary" writes the level's number,
        from 1, in binary digits.

    Attributes
    ----------
    categories_ : list of ndarray
        Each column's levels, in order, with None last if values were missing.
    contrasts_ : list of ndarray
        Each column's matrix, with a row for each level.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> import pandas as pd
    >>> from skconcepts.encoding import ContrastEncoder
    >>> sizes = pd.Categorical(["L", "S", "M"], categories=["S", "M", "L"], ordered=True)
    >>> ContrastEncoder(coding="helmert").fit_transform(pd.DataFrame({"size": sizes}))
    array([[ 0.,  2.],
           [-1., -1.],
           [ 1., -1.]])
    """

    def __init__(self, *, coding: str = "sum") -> None:
        self.coding = coding

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's levels."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit and transform in one pass."""
        factorized = self._fit(X)
        return self._code(
            [(c, self._vocabulary(at).encode(levels)) for at, (c, levels) in enumerate(factorized)]
        )

    def transform(self, X: Any) -> Floats:
        """Return the codes of all columns, side by side."""
        check_is_fitted(self)
        columns = read_table(self, X, reset=False)
        return self._code(
            [self._vocabulary(at).locate(column) for at, column in enumerate(columns)]
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return ``<column>_0``, ``<column>_1`` and so on, and any ``<column>_missing``."""
        check_is_fitted(self)
        names = []
        for at, column in enumerate(input_names(self, input_features)):
            names += [f"{column}_{output}" for output in range(self.contrasts_[at].shape[1])]
            if self.categories_[at][-1] is None and self.coding != "binary":
                names[-1] = f"{column}_missing"
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: Any) -> list[tuple[Codes, Levels]]:
        check_option("coding", self.coding, [*_CONTRASTS, "binary"])
        factorized, categories, contrasts = [], [], []
        for position, column in enumerate(read_table(self, X, reset=True)):
            name = column_label(self, position)
            factorized.append(factorize(column, name))
            categories.append(_in_order(column, factorized[-1][1], name))
            contrasts.append(_matrix(self.coding, categories[-1], name))
        self.categories_, self.contrasts_ = categories, contrasts
        self._forget_derived()
        return factorized

    def _vocabulary(self, position: int) -> Vocabulary:
        build = partial(Vocabulary, self.categories_[position], column_label(self, position))
        return self._derive(position, build)

    def _code(self, located: list[tuple[Codes, Codes]]) -> Floats:
        n_rows, width = len(located[0][0]), sum(matrix.shape[1] for matrix in self.contrasts_)
        check_dense_size(n_rows, width, "Use coding='binary', or TargetEncoder.")
        out, start = np.empty((width, n_rows)), 0
        for matrix, (groups, levels) in zip(self.contrasts_, located, strict=True):
            table = np.ascontiguousarray((matrix[levels] * (levels >= 0)[:, None] + 0.0).T)
            table.take(groups, axis=1, out=out[start : start + len(table)], mode="clip")
            start += len(table)
        return out.T


def _in_order(column: Column, levels: Levels, name: str) -> Levels:
    declared = declared_order(column, name)
    if declared is None:
        return sort_levels(levels)
    return np.append(declared, [None]) if levels[-1] is None else declared


def _matrix(coding: str, levels: Levels, name: str) -> Floats:
    if coding == "binary":
        digits = np.arange(len(levels).bit_length())[::-1]
        return (np.arange(1, len(levels) + 1)[:, None] >> digits & 1).astype(np.float64)
    has_missing = levels[-1] is None
    n_levels, (source, limit) = len(levels) - has_missing, _CONTRASTS[coding]
    if n_levels > limit:
        raise ValueError(
            f"{name} has {n_levels:,} levels, and coding={coding!r} takes at most {limit:,}. "
            "Use coding='binary', or TargetEncoder."
        )
    matrix = np.zeros((len(levels), max(n_levels - 1, 0) + has_missing))
    if n_levels > 1:
        import category_encoders  # slow to import, and needed only here

        contrasts = getattr(category_encoders, source)().get_contrast_matrix(np.arange(n_levels))
        matrix[:n_levels, : n_levels - 1] = contrasts.matrix
    if has_missing:
        matrix[-1, -1] = 1
    return matrix
