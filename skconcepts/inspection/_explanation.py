"""The attributions of some predictions, and their summary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import Floats
from skconcepts._core.validation import check_number


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """What an explainer's ``explain`` returns.

    Attributes
    ----------
    values : ndarray, or sparse matrix for text, of shape (n_samples, n_features)
        What each feature adds to each prediction.
    standard_errors : like ``values``
        The sampling error of each value, for the explainer's background; 0 where it is exact.
    feature_names : ndarray of shape (n_features,)
        The columns, then every word of the rows that were explained.
    data : DataFrame
        The rows' values in those columns.
    predictions : ndarray of shape (n_samples,)
        The output that is explained.
    baselines : ndarray of shape (n_samples,)
        What the values are added to.
    targets : ndarray of shape (n_samples,) or None
        The class, or the position of the output, that each prediction is for.
    fidelity : ndarray of shape (n_samples,) or None
        A surrogate's R² on perturbed rows, corrected for the terms that it fitted.
    """

    values: Any
    standard_errors: Any
    feature_names: NDArray[np.object_]
    data: pd.DataFrame
    predictions: Floats
    baselines: Floats
    targets: NDArray[Any] | None
    fidelity: Floats | None

    def __len__(self) -> int:
        return len(self.predictions)

    def __repr__(self) -> str:
        return f"<Explanation of {len(self):,} rows by {len(self.feature_names):,} features>"

    def row(self, position: int = 0) -> pd.DataFrame:
        """Return one row's features, largest attribution first, with values and errors."""
        check_number("position", position, at_least=-len(self), below=len(self), integer=True)
        position %= len(self)
        if sparse.issparse(self.values):
            cells = slice(*self.values.indptr[position : position + 2])
            features = self.values.indices[cells]
            values, errors = self.values.data[cells], self.standard_errors.data[cells]
        else:
            features = np.arange(len(self.feature_names))
            values, errors = self.values[position], self.standard_errors[position]
        columns = {"attribution": values, "standard_error": errors}
        if n_columns := self.data.shape[1]:
            own = [self.data.iloc[position, at] if at < n_columns else "" for at in features]
            columns = {"value": np.array([*own, None], object)[:-1]} | columns
        table = pd.DataFrame(columns, index=pd.Index(self.feature_names[features], name="feature"))
        return table.iloc[np.argsort(-abs(values), kind="stable")]

    def summary(self) -> pd.DataFrame:
        """Return each feature's attributions over all the rows, most important first.

        ``importance`` is the mean absolute attribution, and ``share`` its part of the total.
        ``mean`` keeps the sign. For text, ``count`` is the number of rows that have the word, and
        ``mean`` is over those alone.
        """
        importance, sums = (
            np.ravel(table.sum(axis=0)) for table in (abs(self.values), self.values)
        )
        counts = np.full(len(sums), len(self))
        if sparse.issparse(self.values):
            counts = np.bincount(self.values.indices, minlength=len(sums))
        columns = {
            "importance": importance / len(self),
            "share": importance / (importance.sum() or 1),
            "mean": sums / counts,
        } | ({"count": counts} if sparse.issparse(self.values) else {})
        table = pd.DataFrame(columns, index=pd.Index(self.feature_names, name="feature"))
        return table.iloc[np.argsort(-importance, kind="stable")]
