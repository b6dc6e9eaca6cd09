"""Ratings, or any matrix with missing cells, as biases plus a product of factors."""

import warnings
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from skconcepts._core.columns import Floats
from skconcepts._core.progress import track
from skconcepts._core.threads import one_blas_thread
from skconcepts._core.validation import (
    check_dense_size,
    check_flag,
    check_number,
    make_rng,
    weights_or_ones,
)
from skconcepts.recommendation._base import Factorization
from skconcepts.recommendation._history import History
from skconcepts.recommendation._pairs import read_values
from skconcepts.recommendation._variational import Prior, Side, layout_of, to_moments

MAX_COMPONENTS = 200
# Relative sizes: of a variance that counts as none, and of a penalty that holds a bias at 0.
_TINY, _HUGE = 1e-9, 1e100
_STEADY_GROWTH = 1.1


class _Solution(NamedTuple):
    users: Side
    items: Side
    user_prior: Prior
    item_prior: Prior
    noise: float
    n_iter: int


class MatrixFactorization(RegressorMixin, Factorization):
    """Predict the rating that a user gives an item.

    A rating is ``intercept + user bias + item bias + user factors @ item factors``. X has a row
    for each rating, with a column of user ids and one of item ids, of any type. A new user or item
    has a bias and factors of 0.

    By default the fit is variational Bayes: it learns the noise and how far biases and factors
    vary, and shrinks each by its own uncertainty. Components that the data do not support fade.

    Parameters
    ----------
    n_components : int, default=10
        The number of factors. With 0 there are only biases. Time grows with its square.
    alpha : "auto" or float, default="auto"
        A number is the ridge penalty of plain alternating least squares, which minimises the
        weighted sum of squared errors plus ``alpha`` times that of the biases and factors.
    fit_biases : bool, default=True
        Whether there are biases and an intercept.
    user_column, item_column : str or int, optional
        Columns of X, by name or position; by default the first two. Others are ignored.
    max_iter : int, default=200
        The most updates of both sides.
    tol : float, default=0.01
        Stop when two updates in turn change the expected squared error by less than this share.
    random_state : int, Generator or RandomState, optional
        Seeds the first factors.
    n_jobs : int, optional
        The number of threads. It does not change the result.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    users_, items_ : ndarray
        The ids, sorted. Users that are folded in come last.
    intercept_ : float
    user_biases_, item_biases_ : ndarray of shape (n_users,) and (n_items,)
    user_factors_, item_factors_ : ndarray of shape (n_users or n_items, n_components)
    noise_variance_ : float
        The variance of a rating of weight 1 about its true value; 0 if ``alpha`` is a number.
    user_penalty_ : ndarray of shape (n_components + 1, n_components + 1)
        The ridge matrix on a user's (bias, factors).
    item_covariances_ : ndarray of shape (n_items, (n_components + 1) * (n_components + 2) // 2)
        The lower triangle of the covariance of each item's (bias, factors), for ``fold_in``.
    history_offsets_, history_items_, history_sums_ : ndarray
        Each user's items in CSR form, with each pair's sums of weights and of weighted ratings.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    References
    ----------
    Lim and Teh (2007). Variational Bayesian approach to movie rating prediction.

    Examples
    --------
    >>> from skconcepts.recommendation import MatrixFactorization
    >>> X = [["ann", "Up"], ["ann", "Jaws"], ["bo", "Up"], ["bo", "Jaws"], ["cy", "Up"]]
    >>> model = MatrixFactorization(random_state=0).fit(X, [5, 3, 4, 2, 4])
    >>> model.recommend("cy").round(1)
      user  item  score  rank
    0   cy  Jaws    2.7     1
    """

    def __init__(
        self,
        *,
        n_components: int = 10,
        alpha: float | str = "auto",
        fit_biases: bool = True,
        user_column: Any = None,
        item_column: Any = None,
        max_iter: int = 200,
        tol: float = 0.01,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.fit_biases = fit_biases
        self.user_column = user_column
        self.item_column = item_column
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from (user, item) rows and their ratings.

        A pair that repeats counts as its mean rating, with the sum of its weights.
        """
        check_flag("fit_biases", self.fit_biases)
        fewest = int(not self.fit_biases)
        check_number(
            "n_components", self.n_components, at_least=fewest, at_most=MAX_COMPONENTS, integer=True
        )
        check_number("alpha", self.alpha, at_least=0, also=["auto"])
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_number("tol", self.tol, at_least=0)
        rng = make_rng(self.random_state)
        user_ids, item_ids, cells = self._read_cells(X, y, sample_weight)
        size = int(self.n_components) + 1
        check_dense_size(sum(cells.shape), layout_of(size).width, "Lower n_components.")
        total = cells.data.sum()
        offset = total.imag / total.real if self.fit_biases else 0.0
        with one_blas_thread():
            solution = self._alternate(cells, offset, rng)

        # Biases are reported about their own mean, which is what a new id gets.
        centres = solution.user_prior.centre, solution.item_prior.centre
        users, items = solution.users.means() - centres[0], solution.items.means() - centres[1]
        self.users_, self.items_ = user_ids, item_ids
        self.intercept_ = float(offset + centres[0][0] + centres[1][0])
        self.user_biases_, self.user_factors_ = self._split(users)
        self.item_biases_, self.item_factors_ = self._split(items)
        self.noise_variance_, self.user_penalty_ = solution.noise, solution.user_prior.penalty
        self.item_covariances_ = solution.items.covariances()
        self.n_iter_ = solution.n_iter
        self._keep_history(History.of(cells))
        self._forget_derived()
        return self

    def complete(self, matrix: Any) -> Any:
        """Return a copy of a table of numbers with its missing cells filled in.

        A clone is fitted on the cells that are present, with rows as users and columns as items.
        This estimator need not be fitted, and does not change.
        """
        cells = matrix.mask(matrix.isna(), np.nan) if isinstance(matrix, pd.DataFrame) else matrix
        if isinstance(cells, np.ma.MaskedArray):
            cells = np.ma.filled(cells.astype(np.float64), np.nan)
        filled = check_array(
            cells, dtype=np.float64, ensure_all_finite="allow-nan", copy=True, input_name="matrix"
        )
        if (missing := np.isnan(filled)).all():
            raise ValueError("Every cell of matrix is missing, so there is nothing to learn from.")
        if missing.any():
            model = clone(self).set_params(user_column=None, item_column=None)
            model.fit(np.argwhere(~missing), filled[~missing])
            users, items = model._vectors()
            rows = users[model._find("users_", np.arange(filled.shape[0]))]
            columns = items[model._find("items_", np.arange(filled.shape[1]))]
            filled[missing] = (rows @ columns.T)[missing]
        if isinstance(matrix, pd.DataFrame):
            return pd.DataFrame(filled, matrix.index, matrix.columns)
        if nw.dependencies.is_into_dataframe(matrix):
            frame = nw.from_native(matrix, eager_only=True)
            return nw.from_numpy(filled, frame.columns, backend=frame.implementation).to_native()
        return filled

    def _alternate(self, cells: Any, offset: float, rng: np.random.Generator) -> _Solution:
        size, is_bayesian = int(self.n_components) + 1, self.alpha == "auto"
        users, items = (Side(History.of(m), offset, size) for m in (cells, cells.T.tocsr()))
        weight = users.amounts[0].mean()
        variance = users.sum_of_squares / cells.nnz / weight or 1.0
        # At first the noise, each side's bias and the product of factors share the variance.
        spreads = np.full(size, np.sqrt(variance / 4 / max(size - 1, 1)))
        spreads[0] = variance / 4
        noise = float(weight * variance / 4) if is_bayesian else 0.0
        least = _TINY * weight * variance
        ridge = noise / spreads if is_bayesian else float(self.alpha) + least / spreads
        priors = [self._prior(np.diag(ridge), 0.0)] * 2
        start = rng.normal(size=(cells.shape[1], size)) * np.sqrt(spreads)
        start[:, 0] = 0
        items.moments = to_moments(start)

        errors: list[float] = []
        strengths: list[float] = []
        for _ in track(range(self.max_iter), self.verbose, "Iterations"):
            user_means, _ = users.update(items.moments, priors[0], noise, self.n_jobs)
            item_means, error = items.update(users.moments, priors[1], noise, self.n_jobs)
            errors.append(max(error / cells.nnz, least))
            strengths.append(_product_variance(users, items))
            # The error also stands still while small factors are only starting to grow.
            if len(errors) > 2 and (
                max(abs(errors[-2] - errors[k]) for k in (-3, -1)) <= self.tol * errors[-1] + least
                and strengths[-1] <= _STEADY_GROWTH * strengths[-2] + _TINY * variance
            ):
                break
            if is_bayesian:
                noise = float(errors[-1])
                priors = [self._learn_prior(m, noise, spreads) for m in (user_means, item_means)]
        else:
            warnings.warn(
                f"The fit had not settled after max_iter={self.max_iter}. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return _Solution(users, items, priors[0], priors[1], noise, len(errors))

    def _learn_prior(self, moments: Floats, noise: float, spreads: Floats) -> Prior:
        """Fit a Gaussian to all rows. Its factors have mean 0, and are independent of its bias."""
        layout = layout_of(len(spreads))
        covariance, mean_bias = moments[layout.products], moments[layout.alone[0]]
        covariance[0, 0] -= mean_bias**2
        covariance[0, 1:] = covariance[1:, 0] = 0
        return self._prior(noise * np.linalg.inv(covariance + np.diag(_TINY * spreads)), mean_bias)

    def _prior(self, penalty: Floats, mean_bias: float) -> Prior:
        centre = np.zeros(len(penalty))
        if self.fit_biases:
            centre[0] = mean_bias
        else:
            penalty[0, 0] = _HUGE
        return Prior(penalty, centre)

    def _split(self, means: Floats) -> tuple[Floats, Floats]:
        return means[:, 0] * self.fit_biases, means[:, 1:].copy()

    def _amounts(self, y: Any, sample_weight: Any, n_rows: int) -> NDArray[Any]:
        """A weight and a weighted rating, as one number so that SciPy sums both in one pass."""
        if y is None:
            raise ValueError(
                "MatrixFactorization requires y to be passed, but the target y is None."
            )
        return weights_or_ones(sample_weight, n_rows) * (1 + 1j * read_values(y, n_rows))

    def _user_vectors(self) -> Floats:
        biases, factors = _with_new_id(self.user_biases_, self.user_factors_)
        return np.column_stack([biases + self.intercept_, np.ones(len(biases)), factors])

    def _item_vectors(self) -> Floats:
        biases, factors = _with_new_id(self.item_biases_, self.item_factors_)
        return np.column_stack([np.ones(len(biases)), biases, factors])

    def _item_space(self) -> tuple[Floats, Floats]:
        """Scaled by the users' spread, so that near items are those that users rate alike."""
        if not (n_components := self.item_factors_.shape[1]):
            raise ValueError("With n_components=0, items have no factors to compare.")
        gram = self.user_factors_.T @ self.user_factors_
        spread, axes = np.linalg.eigh(gram)
        # The trace of ``gram @ covariance``, whose triangle starts with the bias.
        terms = np.pad(2 * gram - np.diag(gram.diagonal()), (1, 0))
        variances = self.item_covariances_ @ terms[np.tril_indices(n_components + 1)]
        return self.item_factors_ @ (axes * np.sqrt(spread.clip(0))), variances.clip(0)

    def _item_moments(self) -> Floats:
        means = np.column_stack([self.item_biases_, self.item_factors_])
        return to_moments(means, self.item_covariances_)

    def _solve_users(self, cells: History) -> dict[str, NDArray[Any]]:
        moments = self._derive("solver", self._item_moments)
        users = Side(cells, self.intercept_, len(self.user_penalty_))
        prior = Prior(self.user_penalty_, np.zeros(users.size))
        users.update(moments, prior, self.noise_variance_, self.n_jobs)
        biases, factors = self._split(users.means())
        return {"user_biases_": biases, "user_factors_": factors}


def _with_new_id(biases: Floats, factors: Floats) -> tuple[Floats, Floats]:
    return np.append(biases, 0), np.vstack([factors, np.zeros(factors.shape[1])])


def _product_variance(users: Side, items: Side) -> float:
    """The mean square of ``user factors @ item factors``, over all pairs."""
    factors = (
        side.moments[:, side.layout.first_mean :][:, 1 : side.size] for side in (users, items)
    )
    left, right = (f.T @ f / len(f) for f in factors)
    return float((left * right).sum())
