"""What all embeddings share: reading X, choosing a vocabulary, and vectors for documents."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from skconcepts._core.levels import Codes, Levels
from skconcepts._core.progress import check_verbose, track
from skconcepts._core.ragged import Ragged
from skconcepts._core.tables import check_columns, forget_columns
from skconcepts._core.threads import count_threads
from skconcepts._core.tokens import TokenRule
from skconcepts._core.validation import check_dense_size, check_number, check_option, make_rng
from skconcepts.embedding._corpus import Corpus, gather
from skconcepts.embedding._input import Source, open_source
from skconcepts.embedding._pooling import (
    WEIGHTINGS,
    Lookup,
    Singles,
    first_component,
    remove_component,
    weigh_words,
)
from skconcepts.embedding._queries import WordQueries

MAX_COMPONENTS = MAX_WINDOW = 10_000

# Making a rule validates it, which is slow beside the work on one text.
known_rule = cache(TokenRule)


class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, WordQueries, ABC):
    """A transformer from documents to weighted means of their words' vectors."""

    weighting: str
    punctuation: str
    verbose: bool | int

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the documents of X. y is ignored.

        X holds raw text, a list of tokens a row, or a list of sentences (lists of tokens) a row:
        in a list, a Series, a table of one column, or any iterable, which is read once. In a wider
        table, each cell is a token.
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Singles:
        """Fit, and return the vectors of the same documents, reading X only once."""
        corpus = self._fit(X)
        self._check_size(corpus.documents.n_rows)
        return np.concatenate(list(self._pool_corpus(corpus)))

    def transform(self, X: Any) -> Singles:
        """Return a float32 vector for each document: zeros, if none of its words has one."""
        self._check_fitted()
        blocks, n_rows = [], 0
        for documents, _, levels in self._open(X, reset=False).batches(self._rule()):
            self._check_size(n_rows := n_rows + documents.n_rows)
            blocks.append(self._pool(self._look_up(levels), documents))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []  # numbers in X are ids
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.vectors_.shape[1]

    @abstractmethod
    def _learn(self, corpus: Corpus) -> None:
        """Set ``vocabulary_`` and ``vectors_``."""

    def _check_parameters(self) -> None:
        check_option("weighting", self.weighting, WEIGHTINGS)
        check_verbose(self.verbose)
        TokenRule(lowercase=self.lowercase, punctuation=self.punctuation)

    def _rule(self) -> TokenRule:
        return known_rule(lowercase=self.lowercase, punctuation=self.punctuation)

    def _open(self, X: Any, *, reset: bool) -> Source:
        """Only a table has a width and column names, to record or to check."""
        source = open_source(X)
        if reset:
            forget_columns(self)
        if len(getattr(X, "shape", ())) == 2 and (reset or hasattr(self, "n_features_in_")):
            check_columns(self, X, reset=reset)
        return source

    def _fit(self, X: Any) -> Corpus:
        self._check_parameters()
        source = self._open(X, reset=True)
        batches = track(source.batches(self._rule()), self.verbose, "Reading")
        corpus = gather(batches, on_disk=source.is_stream)
        self._learn(corpus)
        self._forget_derived()
        n_words = len(self.vocabulary_)
        positions = self._find(corpus.levels) if self.weighting != "mean" else np.zeros(0, np.intp)
        self.word_weights_ = weigh_words(self.weighting, corpus, positions, n_words)
        self.common_component_: Singles | None = None
        if self.weighting == "sif":
            self.common_component_ = np.zeros(self._n_features_out, np.float32)
            self.common_component_ = first_component(self._pool_corpus(corpus))
        return corpus

    def _check_size(self, n_rows: int) -> None:
        check_dense_size(n_rows, self._n_features_out, "Call transform on parts of X.")

    def _look_up(self, levels: Levels) -> Lookup:
        positions = self._find(levels)
        return Lookup(*self._locate(levels, positions), self.word_weights_.take(positions))

    def _pool(self, lookup: Lookup, documents: Ragged) -> Singles:
        if self.common_component_ is None:
            return lookup.pool(documents, by_length=False)
        return remove_component(lookup.pool(documents, by_length=True), self.common_component_)

    def _pool_corpus(self, corpus: Corpus) -> Iterator[Singles]:
        lookup = self._look_up(corpus.levels)
        return (self._pool(lookup, block) for block in corpus.blocks())


class TrainedEmbedding(Embedding):
    """An embedding that is learnt from which words stand near which."""

    n_components: int
    window: int
    min_count: int | str
    max_words: int | None
    n_epochs: int | str
    learning_rate: float
    random_state: Any
    n_jobs: int | None

    # The number of epochs that suits a large corpus.
    _usual_epochs: int

    @abstractmethod
    def _train(
        self, corpus: Corpus, chosen: Codes, n_epochs: int, rng: np.random.Generator
    ) -> Singles:
        """Return the vectors of the chosen levels of the corpus."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number(
            "n_components", self.n_components, at_least=1, at_most=MAX_COMPONENTS, integer=True
        )
        check_number("window", self.window, at_least=1, at_most=MAX_WINDOW, integer=True)
        check_number("min_count", self.min_count, at_least=1, integer=True, also=["auto"])
        check_number("max_words", self.max_words, at_least=2, integer=True, also=[None])
        check_number("n_epochs", self.n_epochs, at_least=1, integer=True, also=["auto"])
        check_number("learning_rate", self.learning_rate, above=0)
        count_threads(self.n_jobs)

    def _learn(self, corpus: Corpus) -> None:
        rng = make_rng(self.random_state)
        n_tokens = int(corpus.counts.sum())
        min_count: Any = self.min_count
        if min_count == "auto":
            min_count = min(5, 1 + n_tokens // 50_000)
        chosen = np.argsort(-corpus.counts, kind="stable")
        chosen = chosen[: np.count_nonzero(corpus.counts >= min_count)][: self.max_words]
        self._check_learnable(corpus, chosen, min_count)
        check_dense_size(len(chosen), self.n_components, "Lower max_words or n_components.")
        n_epochs: Any = self.n_epochs
        if n_epochs == "auto":
            n_epochs = round(self._usual_epochs * np.clip(np.sqrt(4e6 / n_tokens), 1, 10))
        vectors = self._train(corpus, chosen, int(n_epochs), rng)
        self.vocabulary_, self.counts_ = corpus.levels[chosen], corpus.counts[chosen]
        self.vectors_, self.min_count_, self.n_epochs_ = vectors, int(min_count), int(n_epochs)

    def _check_learnable(self, corpus: Corpus, chosen: Codes, min_count: int) -> None:
        if not corpus.counts.any():
            raise ValueError("X holds no word: every document is empty or missing.")
        if corpus.longest_sentence < 2:
            is_column = getattr(self, "n_features_in_", 0) == 1
            cause = "X has 1 feature(s), with one in each row" if is_column else "No row has two"
            raise ValueError(
                f"Vectors are learnt from tokens that stand together. {cause}: each row of X is a "
                "whole document, so pass a single list of tokens as [tokens]."
            )
        if not corpus.has_neighbours(corpus.rank(chosen)):
            raise ValueError(
                f"No sentence holds two of the {len(chosen):,} words that occur at least "
                f"min_count={min_count} times (max_words={self.max_words}), so there is nothing to "
                f"learn from. The commonest word occurs {corpus.counts.max():,} times. Lower "
                "min_count, give more text, or use PretrainedVectors."
            )
        if corpus.counts.max() == 1:
            warnings.warn(
                "No token of X occurs twice, so the vectors cannot show which are used alike. "
                "Give more text, check that the tokens are words, or use PretrainedVectors.",
                stacklevel=5,
            )

    def _check_stable(self, rows: NDArray[np.float32]) -> None:
        if not np.isfinite(np.einsum("ij,ij->i", rows, rows)).all():
            raise ValueError(
                f"Training diverged at learning_rate={self.learning_rate!r}. Set a lower one."
            )
