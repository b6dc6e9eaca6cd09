"""FastText: a word's vector is the mean of its own and those of its character n-grams."""

from typing import Any

import numpy as np
import pandas as pd

from skconcepts._core.levels import Codes, Levels
from skconcepts._core.ragged import Ragged
from skconcepts._core.tokens import TokenRule, hash_tokens
from skconcepts._core.validation import check_dense_size, check_number
from skconcepts.embedding._base import known_rule
from skconcepts.embedding._corpus import Corpus
from skconcepts.embedding._pooling import Lookup, Singles
from skconcepts.embedding._word2vec import PredictiveEmbedding


class FastText(PredictiveEmbedding):
    """Word2Vec with character n-grams, so that unseen and misspelt words have vectors too.

    Every n-gram of the vocabulary has a row of its own, so none shares a bucket with another. An
    unseen word is the mean of its known n-grams, and has no vector if it has none.

    Parameters
    ----------
    ngram_range : (int, int), default=(3, 6)
        The lengths of the n-grams, in characters. A word's start and end count as one each.
    max_ngrams : int or None, default=2_000_000
        Keep only this many of the commonest n-grams.
    algorithm, n_components, window, min_count, max_words, n_negatives, subsample, n_epochs
        As in :class:`Word2Vec`.
    learning_rate, weighting, lowercase, punctuation, random_state, n_jobs, verbose
        As in :class:`Word2Vec`. With several threads, a seed does not reproduce a fit.

    Attributes
    ----------
    ngram_hashes_ : uint64 ndarray of shape (n_ngrams,)
        The n-grams, as sorted 64-bit hashes.
    ngram_vectors_ : float32 ndarray of shape (n_ngrams, n_components)
    vocabulary_, vectors_, counts_, word_weights_, common_component_, min_count_, n_epochs_
        As in :class:`Word2Vec`. ``vectors_`` already includes the n-grams.
    n_features_in_, feature_names_in_
        The number and names of the columns, if X was a table.

    References
    ----------
    Bojanowski, Grave, Joulin and Mikolov (2017), "Enriching word vectors with subword
    information", TACL 5.

    Examples
    --------
    >>> from skconcepts.embedding import FastText
    >>> texts = ["Cats chase mice.", "Dogs chase mice.", "We drink tea.", "We drink coffee."]
    >>> model = FastText(n_components=8, random_state=0).fit(texts * 5)
    >>> model.most_similar("cofee")[0][0]
    'coffee'
    """

    def __init__(
        self,
        *,
        algorithm: str = "skipgram",
        n_components: int = 100,
        ngram_range: tuple[int, int] = (3, 6),
        max_ngrams: int | None = 2_000_000,
        window: int = 5,
        min_count: int | str = "auto",
        max_words: int | None = None,
        n_negatives: int = 5,
        subsample: float | None = 1e-3,
        n_epochs: int | str = "auto",
        learning_rate: float = 0.05,
        weighting: str = "mean",
        lowercase: bool = True,
        punctuation: str = "drop",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.algorithm = algorithm
        self.n_components = n_components
        self.ngram_range = ngram_range
        self.max_ngrams = max_ngrams
        self.window = window
        self.min_count = min_count
        self.max_words = max_words
        self.n_negatives = n_negatives
        self.subsample = subsample
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.weighting = weighting
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("max_ngrams", self.max_ngrams, at_least=1, integer=True, also=[None])
        TokenRule(ngram_range=self.ngram_range)

    def _hash_ngrams(self, words: Levels) -> Ragged:
        spellings = ["" if word is None else str(word) for word in words.tolist()]
        rule = known_rule("char_wb", tuple(self.ngram_range), self.lowercase, "attach")
        return hash_tokens(spellings, rule)

    def _train(
        self, corpus: Corpus, chosen: Codes, n_epochs: int, rng: np.random.Generator
    ) -> Singles:
        n_words, ngrams = len(chosen), self._hash_ngrams(corpus.levels[chosen])
        codes, hashes = pd.factorize(ngrams.values)
        uses = np.bincount(codes, corpus.counts[chosen].repeat(ngrams.lengths))
        kept = np.argsort(-uses, kind="stable")[: self.max_ngrams]
        check_dense_size(n_words + len(kept), self.n_components, "Lower max_ngrams.")
        # Rows are the words, then the n-grams. A word's parts start with its own row.
        rows = np.full(len(hashes), -1, np.int32)
        rows[kept] = n_words + np.arange(len(kept))
        found = np.flatnonzero(rows[codes] >= 0)
        offsets = found.searchsorted(ngrams.offsets)
        values = np.insert(rows[codes[found]], offsets[:-1], np.arange(n_words))
        parts = Ragged(values, offsets + np.arange(n_words + 1))
        table = self._descend(corpus, chosen, n_epochs, rng, parts)
        order = hashes[kept].argsort()
        self.ngram_hashes_, self.ngram_vectors_ = hashes[kept[order]], table[n_words + order]
        return _means(np.ascontiguousarray(table), np.arange(len(table)), parts)

    def _locate(self, levels: Levels, positions: Codes) -> tuple[Singles, Codes]:
        unseen = (positions < 0).nonzero()[0]
        if not len(unseen) or not len(self.ngram_hashes_):
            return self.vectors_, positions
        hashes, offsets = self._hash_ngrams(levels[unseen])
        rows = self.ngram_hashes_.searchsorted(hashes)
        rows[self.ngram_hashes_.take(rows, mode="clip") != hashes] = -1
        table = self.vectors_.take(positions, axis=0)
        table[unseen] = _means(self.ngram_vectors_, rows, Ragged(np.arange(len(rows)), offsets))
        return table, np.where(table.any(axis=1), np.arange(len(table)), -1)


def _means(table: Singles, rows: Codes, words: Ragged) -> Singles:
    """Average ``table[rows[part]]`` over the parts of each word, passing over rows of -1."""
    return Lookup(table, rows, np.ones(len(rows), np.float32)).pool(words, by_length=True)
