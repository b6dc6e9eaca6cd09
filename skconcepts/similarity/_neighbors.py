"""Exact nearest neighbours, threshold search and self-join."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.sparse import make_csr
from skconcepts._core.validation import check_flag, check_number
from skconcepts.similarity._base import IndexedTransformer
from skconcepts.similarity._index import Pairs
from skconcepts.similarity._sets import Indices, Sets

_DEFAULT_NEIGHBORS = 5


class JaccardNeighbors(IndexedTransformer):
    """Find the most similar rows exactly, without comparing all pairs.

    A distance is 1 minus the similarity. Among equally similar rows, the earlier comes first.

    Parameters
    ----------
    n_neighbors : int, optional
        How many neighbours to find. By default 5, or all that reach ``threshold`` if that is set.
    threshold : float in (0, 1], optional
        The least similarity that ``transform`` and ``similar_pairs`` report.
    analyzer, ngram_range, lowercase, metric, weighting, n_jobs, verbose
        As in :func:`jaccard_similarity`. IDF weights are counted on the rows of ``fit``.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of rows searched.
    vocabulary_, token_weights_, input_kind_, n_features_in_, feature_names_in_
        As in :class:`JaccardVectorizer`.

    References
    ----------
    Xiao, Wang, Lin and Yu (2008), "Efficient similarity joins for near duplicate detection", WWW.

    Examples
    --------
    >>> from skconcepts.similarity import JaccardNeighbors
    >>> search = JaccardNeighbors().fit(["red fox", "grey wolf", "big red fox", "red deer"])
    >>> search.kneighbors(["a big red fox"], n_neighbors=2)
    (array([[0.25, 0.5 ]]), array([[2, 0]]))
    >>> search.similar_pairs(threshold=0.6)
    Pairs(left=array([0]), right=array([2]), similarity=array([0.66666667]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int | None = None,
        threshold: float | None = None,
        analyzer: str = "word",
        ngram_range: tuple[int, int] = (1, 1),
        lowercase: bool = True,
        metric: str = "jaccard",
        weighting: str | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.threshold = threshold
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.lowercase = lowercase
        self.metric = metric
        self.weighting = weighting
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows of X to search among. y is ignored."""
        _check_limits(self.n_neighbors, self.threshold)
        universe, sets = self._learn(self._read(X, reset=True))
        self.n_samples_fit_ = sets.n_rows
        self._keep(universe, sets)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Indices] | Indices:
        """Return the distances and positions of each row's nearest fitted rows, nearest first.

        Both have shape (n_samples, n_neighbors), whatever the ``threshold``: a distance of 1
        marks a row that shares nothing. Without X, each fitted row is compared with the others.
        """
        self._check_fitted()
        _check_limits(n_neighbors, None)
        check_flag("return_distance", return_distance)
        k = n_neighbors or self.n_neighbors or _DEFAULT_NEIGHBORS
        if k > (available := self.n_samples_fit_ - (X is None)):
            raise ValueError(
                f"n_neighbors is {k}, and there are only {available} rows to choose from. "
                "Ask for fewer."
            )
        similarities, rows = self._exactly(None if X is None else self._encode(X), k)
        return (_distances(similarities), rows) if return_distance else rows

    def similar_pairs(self, X: Any = None, threshold: float | None = None) -> Pairs:
        """Return every pair that reaches the threshold, whatever ``n_neighbors`` is.

        Parameters
        ----------
        X : rows to look up, optional
            By default the fitted rows are joined with themselves, and each pair comes once.
        threshold : float, optional
            By default, the estimator's.

        Returns
        -------
        left, right, similarity : named tuple of ndarrays
            Positions in X and among the fitted rows (``left < right`` in a self-join), in order
            of ``left`` and then best first.
        """
        index = self._index()
        threshold = self.threshold if threshold is None else threshold
        check_number("threshold", threshold, above=0, at_most=1)
        assert threshold is not None
        return index.within(None if X is None else self._encode(X), threshold, self._run())

    def transform(self, X: Any) -> Any:
        """Return a sparse graph of distances to the fitted rows, for ``metric="precomputed"``.

        A row holds ``n_neighbors + 1`` entries, nearest first, since a fitted row's nearest is
        itself. With a ``threshold``, it holds only those that reach it. Zeros are stored.
        """
        return self._graph(self._encode(X))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the graph of the rows among themselves."""
        return self._graph(self.fit(X)._index().sets)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return a name for each fitted row."""
        self._check_fitted()
        names = [f"jaccardneighbors{row}" for row in range(self.n_samples_fit_)]
        return self._name_columns(names, input_features)

    def _graph(self, queries: Sets) -> Any:
        k = min((self.n_neighbors or _DEFAULT_NEIGHBORS) + 1, self.n_samples_fit_)
        if self.threshold is None:
            similarities, rows = self._exactly(queries, k)
            offsets = np.arange(queries.n_rows + 1) * k
        elif self.n_neighbors is None:
            left, rows, similarities = self._index().within(queries, self.threshold, self._run())
            offsets = left.searchsorted(np.arange(queries.n_rows + 1))
        else:
            similarities, rows = self._index().best(queries, k, self.threshold, self._run())
            offsets = np.append(0, (rows >= 0).sum(axis=1).cumsum())
            similarities, rows = similarities[rows >= 0], rows[rows >= 0]
        shape = queries.n_rows, self.n_samples_fit_
        return make_csr(_distances(similarities).ravel(), rows.ravel(), offsets, shape)

    def _exactly(self, queries: Sets | None, k: int) -> tuple[Floats, Indices]:
        """Each query's k best rows, made up with the earliest rows where too few share a token."""
        similarities, rows = self._index().best(queries, k, 0, self._run())
        if rows[:, -1].min() >= 0:
            return similarities, rows
        is_spare = np.ones((len(rows), k + 1), np.bool_)
        is_early = (rows >= 0) & (rows <= k)
        is_spare[is_early.nonzero()[0], rows[is_early]] = False
        if queries is None:
            np.fill_diagonal(is_spare[: k + 1], False)
        is_spare &= is_spare.cumsum(axis=1) <= (rows < 0).sum(axis=1, keepdims=True)
        rows[rows < 0] = is_spare.nonzero()[1]
        return similarities, rows


def _check_limits(n_neighbors: Any, threshold: Any) -> None:
    check_number("n_neighbors", n_neighbors, at_least=1, integer=True, also=[None])
    check_number("threshold", threshold, above=0, at_most=1, also=[None])


def _distances(similarities: Floats) -> Floats:
    # Unrounded, 1 - 0.7 exceeds 0.3, and DBSCAN(eps=0.3) would miss the pair.
    return (1 - similarities).round(15)
