"""Synthetic rows from a Gaussian copula."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Floats
from skconcepts._core.mixed_tables import Spec, decode_table, encode_table, is_discrete
from skconcepts._core.progress import check_verbose, track
from skconcepts._core.validation import check_dense_size, check_number, check_seed, make_rng
from skconcepts.preprocessing._latent import Ranking, estimate_correlation, order_levels

MAX_COLUMNS = 2000


class CopulaSynthesizer(Estimator):
    """Learn a table of numbers, categories and times, and draw new rows like its own.

    Each column keeps its own distribution, and is tied to the others through a latent normal
    variable. Whether a value is missing has a latent variable too. Categories without an order
    are given the one that the other columns predict best.

    Synthetic rows are **no privacy guarantee**. Every category, and many numbers, are copied from
    the table, and the model holds them.

    Parameters
    ----------
    n_quantiles : int, default=1000
        The most quantiles that describe a column of numbers or times; values between them are
        interpolated. A column with no more distinct values than this, and ten times as many rows,
        takes only those values.
    categorical_features : list of str or int, default=None
        Columns of numbers or times that are codes, such as postcodes. Text, bools and categorical
        dtypes are always categories.
    random_state : int, RandomState, Generator or None, default=None
        Seeds ``sample``. Fitting is not random.
    verbose : bool, default=False
        Show a progress bar over the columns.

    Attributes
    ----------
    correlation_ : ndarray of shape (n_latent, n_latent)
        The latent correlations: a variable for each column, then one for each with missing values.
    quantiles_, probabilities_ : list of ndarray
        For each column, the points of its distribution function, in the units of ``schema_``.
        A value that is listed twice has the probability between the two.
    missing_rates_ : ndarray of shape (n_features_in_,)
        The share of each column that is missing.
    schema_ : dict
        The container, and each column's type, range or levels.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Cario and Nelson (1997), "Modeling and generating random vectors with arbitrary marginal
    distributions and correlation matrix".

    Examples
    --------
    >>> import pandas as pd
    >>> from skconcepts.preprocessing import CopulaSynthesizer
    >>> table = pd.DataFrame({"pet": ["cat", "dog", "dog", None] * 50, "kg": [4, 20, 31, 9] * 50})
    >>> rows = CopulaSynthesizer(random_state=0).fit(table).sample(1000)
    >>> rows.dtypes.equals(table.dtypes), int(rows.loc[rows["pet"] == "cat", "kg"].median())
    (True, 4)
    """

    def __init__(
        self,
        *,
        n_quantiles: int = 1000,
        categorical_features: Any = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_quantiles = n_quantiles
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the table X. y is ignored: to synthesise a target, make it a column of X."""
        check_number("n_quantiles", self.n_quantiles, at_least=2, integer=True)
        check_seed(self.random_state)
        check_verbose(self.verbose)
        shape: Any = getattr(X, "shape", ())
        if len(shape) == 2 and shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"X has {shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Give categories as "
                "they are, not one-hot encoded, or drop some columns."
            )
        matrix, schema = encode_table(self, X, self.categorical_features)
        specs, missing = schema["columns"], np.isnan(matrix)
        rates = missing.mean(axis=0)
        variables = [*matrix.T, *missing.T[rates > 0].astype(np.float64)]
        rankings = [Ranking.of(each) for each in track(variables, self.verbose, "Ranking columns")]
        free = [at for at, spec in enumerate(specs) if not spec.get("ordered", True)]
        rankings = order_levels(rankings, free)
        points = [self._describe(*pair) for pair in zip(specs, rankings, strict=False)]
        self.correlation_ = estimate_correlation(rankings)
        self.quantiles_, self.probabilities_ = map(list, zip(*points, strict=True))
        self.missing_rates_, self.schema_ = rates, schema
        self._forget_derived()
        return self

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> Any:
        """Draw rows, with the columns, dtypes and container of the table that was fitted.

        ``random_state`` overrides the estimator's. With an integer in either, each call gives the
        same rows.
        """
        check_is_fitted(self)
        check_number("n_samples", n_samples, at_least=1, integer=True)
        check_dense_size(n_samples, len(self.correlation_), "Draw batches, with different seeds.")
        rng = make_rng(self.random_state if random_state is None else random_state)
        root = self._derive("root", lambda: np.linalg.cholesky(self.correlation_))
        latent = root @ rng.standard_normal((n_samples, len(root))).T
        columns, gaps = latent[: self.n_features_in_], iter(latent[self.n_features_in_ :])
        for at, (column, spec) in enumerate(zip(columns, self.schema_["columns"], strict=True)):
            shares, values = self.probabilities_[at], self.quantiles_[at]
            if spec["kind"] == "category":
                column[:] = values[1::2].take(ndtri(shares[1:-1:2]).searchsorted(column))
            else:
                column[:] = _interpolate(ndtr(column), shares, values)
            if rate := self.missing_rates_[at]:
                column[next(gaps) > -ndtri(rate)] = np.nan
        return decode_table(self.schema_, columns.T)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _describe(self, spec: Spec, ranking: Ranking) -> tuple[Floats, Floats]:
        """Return the points of a column's distribution function."""
        values, counts = ranking.values, ranking.counts
        if not len(values):
            return np.zeros(2), np.array([0.0, 1.0])
        ends, total = counts.cumsum(), counts.sum()
        has_few = len(values) == 1 or is_discrete(len(values), total, self.n_quantiles)
        if spec["kind"] == "category" or has_few:
            return values.repeat(2), np.column_stack([ends - counts, ends]).ravel() / total
        # Both ends of each kept value's run, so that a spike, such as zero, keeps its mass.
        ranks = np.linspace(0, total - 1, min(self.n_quantiles, total))
        kept = pd.unique(ends.searchsorted(ranks.astype(np.intp), side="right"))
        spans = np.column_stack([ends[kept] - counts[kept], ends[kept] - 1]).ravel()
        return values[kept].repeat(2), spans / (total - 1)


def _interpolate(chances: Floats, shares: Floats, values: Floats) -> Floats:
    """``np.interp``, in place. It is much faster after a rough sort, which takes linear time."""
    order = (chances * 2047).astype(np.uint16).argsort(kind="stable")
    chances[order] = np.interp(chances.take(order), shares, values)
    return chances
