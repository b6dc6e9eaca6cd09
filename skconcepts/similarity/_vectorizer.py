"""Similarities to reference rows, as features."""

from collections import Counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, object_array
from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import check_number, make_rng
from skconcepts.similarity._base import IndexedTransformer
from skconcepts.similarity._index import Run, SetIndex
from skconcepts.similarity._input import MATRIX, TEXT, Rows
from skconcepts.similarity._sets import Indices, Sets

_POOL_PER_REFERENCE = 16
_NAME_LENGTH = 40


class JaccardVectorizer(IndexedTransformer):
    """Describe each row by its exact similarity to reference rows chosen at fit.

    Tokens unseen at fit count in the union, so a longer name does not score 1 against its prefix.

    Parameters
    ----------
    analyzer, ngram_range, lowercase, metric, weighting, n_jobs, verbose
        As in :func:`jaccard_similarity`. IDF weights are counted on all the rows of ``fit``.
    n_references : int or None, default=256
        If there are no more rows than this, or with None, all are references. Otherwise they are
        drawn as k-means++ draws centres: each with a chance that grows with its squared distance
        from those before it. Repeats and empty rows are then never drawn, so there may be fewer.
    random_state : int, RandomState, Generator or None, default=0
        Seeds that draw.

    Attributes
    ----------
    reference_indices_ : ndarray of shape (n_references,)
        The references' positions among the rows of ``fit``.
    reference_names_ : ndarray of str
        The start of each reference's text or tokens, made unique.
    vocabulary_ : ndarray
        The known tokens (column numbers, for a matrix), commonest first.
    token_weights_ : ndarray
        Their weights, followed by that of an unseen token.
    input_kind_ : str
        What X held: "text", "collections of tokens" or "a matrix".
    n_features_in_, feature_names_in_
        The number and names of the columns, if X was a matrix.

    References
    ----------
    Cerda, Varoquaux and Kégl (2018), "Similarity encoding for learning with dirty categorical
    variables", Machine Learning 107.

    Examples
    --------
    >>> from skconcepts.similarity import JaccardVectorizer
    >>> vectorizer = JaccardVectorizer().fit(["acme corp", "globex"])
    >>> vectorizer.transform(["acme corp holdings international"])
    array([[0.5, 0. ]])
    >>> vectorizer.get_feature_names_out().tolist()
    ['jaccard(acme corp)', 'jaccard(globex)']
    """

    def __init__(
        self,
        *,
        analyzer: str = "word",
        ngram_range: tuple[int, int] = (1, 1),
        n_references: int | None = 256,
        lowercase: bool = True,
        metric: str = "jaccard",
        weighting: str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.n_references = n_references
        self.lowercase = lowercase
        self.metric = metric
        self.weighting = weighting
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the references among the rows of X. y is ignored."""
        check_number("n_references", self.n_references, at_least=1, integer=True, also=[None])
        rng = make_rng(self.random_state)
        rows = self._read(X, reset=True)
        universe, sets = self._learn(rows)
        chosen = np.arange(sets.n_rows)
        if self.n_references is not None and sets.n_rows > self.n_references:
            chosen = _spread(sets, universe.weights, self.n_references, rng)
            rows, sets = rows.take(chosen), sets.take(chosen)
            if self.weighting is None:  # the other rows' tokens need not be kept
                universe, sets = self._learn(rows)
        self.reference_indices_, self.reference_names_ = chosen, _describe(rows, chosen)
        self._keep(universe, sets)
        return self

    def transform(self, X: Any) -> Floats:
        """Return the similarities, as an array of shape (n_samples, n_references)."""
        return self._index().compare(self._encode(X), self._run())

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return names such as ``jaccard(acme corp)``."""
        self._check_fitted()
        names = [f"{self.metric}({name})" for name in self.reference_names_]
        return self._name_columns(names, input_features)


def _spread(sets: Sets, weights: Floats, n_references: int, rng: np.random.Generator) -> Indices:
    """Draw rows far from one another, from a pool of distinct rows weighted by their repeats."""
    # Equal sets have equal sums of random numbers. A chance tie only leaves a row out of the pool.
    sums = Sets.weigh(Ragged(*sets[:2]), rng.integers(1, 2**36, len(weights)).astype(float)).sizes
    _, pool, repeats = np.unique(sums, return_index=True, return_counts=True)
    pool, repeats = pool[sets.sizes[pool] > 0], repeats[sets.sizes[pool] > 0]
    if len(pool) <= n_references:
        return np.sort(pool) if len(pool) else np.zeros(1, np.intp)
    kept = np.argsort(rng.exponential(size=len(pool)) / repeats)
    kept = kept[: _POOL_PER_REFERENCE * n_references]
    pool, repeats = pool[kept], repeats[kept]
    index = SetIndex(sets.take(pool), weights, "jaccard")
    distances, chosen = np.ones(len(pool)), []
    for _ in range(n_references):
        chances = (repeats * distances**2).cumsum()
        drawn = chances.searchsorted(rng.random(1) * chances[-1], "right")
        distances = np.minimum(distances, 1 - index.compare(index.sets.take(drawn), Run())[0])
        chosen.append(pool[drawn[0]])
    return np.sort(chosen)


def _describe(rows: Rows, positions: Indices) -> NDArray[np.object_]:
    if rows.kind == MATRIX:
        return object_array([f"row {position}" for position in positions])
    texts = rows.data if rows.kind == TEXT else [" ".join(sorted(map(str, r))) for r in rows.data]
    names = [" ".join(text[: 4 * _NAME_LENGTH].split())[:_NAME_LENGTH].rstrip() for text in texts]
    uses = Counter(names)
    # Only a repeated name holds two spaces in a row, so that adding its position cannot clash.
    return object_array(
        [n if uses[n] == 1 else f"{n}  #{row}" for n, row in zip(names, positions, strict=True)]
    )
