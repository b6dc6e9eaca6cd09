"""Factors from what users did, where no row means probably not."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import Tags

from skconcepts._core.columns import Floats
from skconcepts._core.progress import track
from skconcepts._core.threads import one_blas_thread
from skconcepts._core.validation import check_dense_size, check_number, make_rng, weights_or_ones
from skconcepts.recommendation._als import Factors, Rows, improve, whiten
from skconcepts.recommendation._base import Factorization
from skconcepts.recommendation._history import History
from skconcepts.recommendation._pairs import add_up, group_ids, read_values

MAX_COMPONENTS = 2000
# float32 cannot add the cells of confidence 1 to much larger ones.
MAX_CONFIDENCE = 1e7
# Steps of conjugate gradients in each update of a fit, which starts from the last.
_N_STEPS = 2
_SCORED_PLACES = 10


class ImplicitMatrixFactorization(Factorization):
    """Recommend items from clicks, plays or purchases, by confidence-weighted least squares.

    ``user factors @ item factors`` is fitted to 1 for each pair that occurs and to 0 for every
    other. A pair's squared error weighs ``1 + confidence * strength``, where its strength is the
    sum of y over its rows. X has a column of user ids and one of item ids, of any type.

    A new user's prediction is the item's popularity, and a new item's is 0.

    Parameters
    ----------
    n_components : int, default=64
        The number of factors.
    alpha : "auto" or float, default="auto"
        The ridge penalty on the factors. "auto" grows with the confidence and the rows per id.
    confidence : float, default=4
        The extra weight of a pair, for each unit of strength.
    user_column, item_column : str or int, optional
        Columns of X, by name or position; by default the first two. Others are ignored.
    n_iter : int, default=15
        Updates of both sides.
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
    user_factors_, item_factors_ : ndarray of shape (n_users or n_items, n_components)
        In float32.
    item_popularity_ : ndarray of shape (n_items,)
        The share of the users at ``fit`` who have each item.
    alpha_ : float
        The penalty that was used.
    history_offsets_, history_items_, history_sums_ : ndarray
        Each user's items in CSR form, with each pair's strength.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    References
    ----------
    Hu, Koren and Volinsky (2008). Collaborative filtering for implicit feedback datasets.

    Takács, Pilászy and Tikk (2011). Applications of the conjugate gradient method for implicit
    feedback collaborative filtering.

    Examples
    --------
    >>> from skconcepts.recommendation import ImplicitMatrixFactorization
    >>> baskets = {"ann": "tea jam", "bo": "tea jam bun", "cy": "ale pie", "di": "ale pie nuts"}
    >>> X = [[user, item] for user, basket in baskets.items() for item in basket.split()]
    >>> model = ImplicitMatrixFactorization(n_components=2, random_state=0).fit(X)
    >>> model.recommend(["ann", "cy"], n_items=1)[["user", "item"]]
      user  item
    0  ann   bun
    1   cy  nuts
    """

    def __init__(
        self,
        *,
        n_components: int = 64,
        alpha: float | str = "auto",
        confidence: float = 4.0,
        user_column: Any = None,
        item_column: Any = None,
        n_iter: int = 15,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.confidence = confidence
        self.user_column = user_column
        self.item_column = item_column
        self.n_iter = n_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from (user, item) rows, and their strengths y, which are 1 by default.

        A row of strength 0 is the same as no row. A weight multiplies the strength.
        """
        check_number(
            "n_components", self.n_components, at_least=1, at_most=MAX_COMPONENTS, integer=True
        )
        check_number("alpha", self.alpha, at_least=0, also=["auto"])
        check_number("confidence", self.confidence, at_least=0)
        check_number("n_iter", self.n_iter, at_least=1, integer=True)
        rng = make_rng(self.random_state)
        user_ids, item_ids, cells = self._read_cells(X, y, sample_weight)
        check_dense_size(sum(cells.shape), self.n_components, "Lower n_components.")
        history = History.of(cells)
        by_user, by_item = self._rows(history), self._rows(History.of(cells.T.tocsr()))
        alpha = _auto_alpha(by_user, cells.shape) if self.alpha == "auto" else float(self.alpha)

        users = np.zeros((len(user_ids), self.n_components), np.float32)
        items = rng.standard_normal((len(item_ids), self.n_components), np.float32)
        items *= np.float32(np.sqrt((1 + alpha) / len(items)))
        with one_blas_thread():
            for _ in track(range(self.n_iter), self.verbose, "Iterations"):
                improve(users, by_user, whiten(items, alpha, self.n_jobs), _N_STEPS, self.n_jobs)
                improve(items, by_item, whiten(users, alpha, self.n_jobs), _N_STEPS, self.n_jobs)

        self.users_, self.items_, self.alpha_ = user_ids, item_ids, alpha
        self.user_factors_, self.item_factors_ = users, items
        self.item_popularity_ = np.diff(by_item.offsets) / len(user_ids)
        self._keep_history(history)
        self._forget_derived()
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean NDCG@10 of ``recommend`` for the users of X, which holds held-out rows.

        Every item that a user has not seen is ranked, and a pair's gain is its strength. Pairs
        that were seen at ``fit`` are left out, since they are never recommended.
        """
        self._check_fitted()
        user_ids, item_ids = self._columns(X, reset=False)
        amounts = self._amounts(y, sample_weight, len(user_ids))
        (groups, levels), (others, names) = map(group_ids, (user_ids, item_ids), ("X", "X"))
        users, items = self._find_pairs(levels, names)
        # New items get columns of their own: they are missed, but count in the best order.
        items = np.where(items < 0, len(self.items_) + np.arange(len(items)), items)
        shape = len(users), len(self.items_) + len(items)
        gains = add_up(groups, items[others], amounts, shape)
        cells, offsets = self._history().cells_of(users)
        was_seen = type(gains)((np.ones(len(cells)), self.history_items_[cells], offsets), shape)
        gains = gains - gains.multiply(was_seen)
        gains.eliminate_zeros()
        if not len(scored := np.diff(gains.indptr).nonzero()[0]):
            message = "NDCG is undefined, so NaN: X holds no pair that was not seen at fit."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
            return np.nan
        best = self._best_items(users[scored], _SCORED_PLACES)[0]
        return _mean_ndcg(gains[scored], best)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def _amounts(self, y: Any, sample_weight: Any, n_rows: int) -> Floats:
        amounts = weights_or_ones(sample_weight, n_rows)
        if y is not None:
            if (strengths := read_values(y, n_rows)).min() < 0:
                raise ValueError(
                    f"y is a strength, and must not be negative; got {strengths.min()} in row "
                    f"{strengths.argmin()}. For ratings, use MatrixFactorization."
                )
            amounts = amounts * strengths
        if not amounts.any():
            raise ValueError("y or its weight is 0 in every row. Give at least one interaction.")
        return amounts

    def _rows(self, cells: History) -> Rows:
        extra = cells.sums[:, 0] * self.confidence
        if (highest := extra.max()) > MAX_CONFIDENCE:
            raise ValueError(
                f"confidence times a pair's strength reaches {highest:.3g}, and the limit is "
                f"{MAX_CONFIDENCE:.0e}. Lower confidence, or pass np.log1p(y)."
            )
        return Rows(cells.offsets, cells.others, extra.astype(np.float32))

    def _user_vectors(self) -> Factors:
        users = np.pad(self.user_factors_, (0, 1))
        users[-1, -1] = 1
        return users

    def _item_vectors(self) -> Factors:
        items = np.pad(self.item_factors_, (0, 1))
        items[:-1, -1] = self.item_popularity_
        return items

    def _item_space(self) -> tuple[Factors, float]:
        return self.item_factors_, 0

    def _solve_users(self, cells: History) -> dict[str, NDArray[Any]]:
        users = np.zeros((len(cells.offsets) - 1, self.item_factors_.shape[1]), np.float32)
        rows = self._rows(cells)
        basis = self._derive("solver", lambda: whiten(self.item_factors_, self.alpha_))
        improve(users, rows, basis, 2 * users.shape[1], self.n_jobs)
        return {"user_factors_": users}


def _auto_alpha(rows: Rows, shape: tuple[int, int]) -> float:
    """A third of the largest singular value of a matrix with such cells at random places.

    The penalty shrinks singular values, so this removes much of the noise and keeps the patterns.
    """
    confidence = 1 + rows.extra.mean(dtype=np.float64)
    return float(confidence * np.sqrt(len(rows.extra) / np.array(shape)).sum() / 3)


def _mean_ndcg(gains: Any, best: NDArray[np.intp]) -> float:
    """``best`` lists columns of each row of the sparse ``gains``, with -1 for none."""
    discounts = 1 / np.log2(2 + np.arange(_SCORED_PLACES))
    rows, places = (best >= 0).nonzero()
    hits = gains[rows, best[rows, places]] if len(rows) else np.empty(0)
    found = np.bincount(rows, hits * discounts[places], len(best))
    rows = np.arange(len(best)).repeat(np.diff(gains.indptr))
    in_order = gains.data[np.lexsort((-gains.data, rows))]
    places = np.arange(len(rows)) - gains.indptr[rows]
    ideal = np.bincount(rows, in_order * np.append(discounts, 0).take(places, mode="clip"))
    return float(np.mean(found / ideal))
