"""What can be asked of word vectors: lookups, neighbours, analogies and scores."""

import math
import warnings
from collections.abc import Hashable
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.base import Estimator
from skconcepts._core.characters import fold_case
from skconcepts._core.columns import as_numbers, object_array, split_columns
from skconcepts._core.highest import keep_highest
from skconcepts._core.levels import Codes, Levels, Vocabulary, as_levels
from skconcepts._core.validation import check_length, check_number
from skconcepts.embedding._formats import write_vectors
from skconcepts.embedding._pooling import Singles

_SCORES_AT_ONCE = 2**22
_LEAST_SQUARE = np.finfo(np.float32).tiny


class WordQueries(Estimator):
    """An estimator with a vector for each word of its vocabulary."""

    lowercase: bool
    vocabulary_: Levels
    vectors_: Singles

    def word_vectors(self, words: Any) -> Singles:
        """Return one word's vector, or for a list of words a matrix of them.

        A word that has no vector raises ``KeyError``; ``has_vector`` tells beforehand.
        """
        if (position := self._position(words)) >= 0:
            return self.vectors_[position].copy()
        vectors = self._require(_as_words(words))[0]
        return vectors if _is_many(words) else vectors[0]

    def has_vector(self, words: Any) -> Any:
        """Tell whether one word, or each of a list, has a vector."""
        if self._position(words) >= 0:
            return True
        levels = _as_words(words)
        found = self._locate(levels, self._find(levels))[1] >= 0
        return found if _is_many(words) else bool(found[0])

    def similarity(self, first: Any, second: Any) -> Any:
        """Return the cosine of two words, or of each pair from two lists."""
        left, right, are_many = (
            _as_list(first),
            _as_list(second),
            (_is_many(first), _is_many(second)),
        )
        if all(are_many):
            check_length("second", len(right), len(left))
        units = _unit(self._require(_as_words(left + right))[0])
        cosines = np.einsum("ij,ij->i", units[: len(left)], units[len(left) :])
        return cosines if any(are_many) else float(cosines[0])

    def most_similar(
        self, positive: Any, negative: Any = None, *, n_words: int = 10
    ) -> list[tuple[Any, float]]:
        """Return the nearest words as ``(word, cosine)``, without those of the question.

        Parameters
        ----------
        positive, negative : a word or a list of words
            The unit vectors of the first are added, and those of the second subtracted.
        n_words : int, default=10
            How many to return.
        """
        added, taken = _as_list(positive), [] if negative is None else _as_list(negative)
        if not added and not taken:
            raise ValueError("most_similar needs at least one word; positive is empty.")
        vectors, positions = self._require(_as_words(added + taken))
        units = _unit(vectors)
        if taken:
            units[len(added) :] *= -1
        return self._nearest(np.add.reduce(units), n_words, positions)

    def nearest_words(self, vector: Any, *, n_words: int = 10) -> list[tuple[Any, float]]:
        """Return the words nearest to any vector, such as a document's, as ``(word, cosine)``."""
        self._check_fitted()
        vector = as_numbers(vector, "vector").astype(np.float32)
        if vector.shape not in (shape := self.vectors_.shape[1:], (1, *shape)):
            raise ValueError(f"vector must have the shape {shape}; got {vector.shape}.")
        return self._nearest(vector.ravel(), n_words, np.zeros(0, np.intp))

    def analogy(self, a: Any, b: Any, c: Any, *, n_words: int = 10) -> list[tuple[Any, float]]:
        """Complete "a is to b as c is to ...", with the words nearest to ``b - a + c``."""
        return self.most_similar([b, c], [a], n_words=n_words)

    def score_analogies(self, questions: Any) -> float:
        """Return the share of rows ``(a, b, c, d)`` in which ``analogy(a, b, c)`` puts d first.

        Questions with a word outside the vocabulary are left out.
        """
        self._check_fitted()
        asked = np.column_stack(
            [self._find(words) for words in _columns(questions, "questions", 4)]
        )
        asked = asked[(asked >= 0).all(axis=1)]
        if not len(asked):
            return _undefined("No question has all its four words in the vocabulary")
        n_right, size = 0, max(1, _SCORES_AT_ONCE // len(self.vectors_))
        for block in np.split(asked, range(size, len(asked), size)):
            a, b, c = (_unit(self.vectors_[words]) for words in block.T[:3])
            scores = (b - a + c) @ self.vectors_.T
            scores *= self._inverse_norms()
            np.put_along_axis(scores, block[:, :3], -np.inf, axis=1)
            n_right += int((scores.argmax(axis=1) == block[:, 3]).sum())
        return n_right / len(asked)

    def score_similarities(self, pairs: Any, ratings: Any) -> float:
        """Return Spearman's correlation between the cosines of pairs of words and their ratings.

        Pairs with a word that has no vector are left out.
        """
        from scipy.stats import spearmanr

        first, second = _columns(pairs, "pairs", 2)
        ratings = as_numbers(ratings, "ratings").ravel()
        check_length("ratings", len(ratings), len(first))
        known = self.has_vector(first) & self.has_vector(second)
        if len(np.unique(ratings[known])) < 2:
            return _undefined("Fewer than two pairs with vectors have different ratings")
        return float(spearmanr(self.similarity(first[known], second[known]), ratings[known])[0])

    def save_vectors(self, path: Any, format: str = "auto") -> None:
        """Write the vocabulary and its vectors, for ``PretrainedVectors`` or another tool.

        Parameters
        ----------
        path : str or path
            A name that ends in .gz, .bz2 or .xz is compressed. An existing file is replaced only
            once the new one is complete.
        format : {"auto", "word2vec", "word2vec_binary", "glove"}, default="auto"
            "auto" is word2vec's binary format for a .bin file, and else its text format.
        """
        self._check_fitted()
        write_vectors(path, self.vocabulary_, self.vectors_, format)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "vectors_")

    def _known(self) -> Vocabulary:
        return self._derive("vocabulary", lambda: Vocabulary(self.vocabulary_, "The vocabulary"))

    def _position(self, word: Any) -> int:
        """Find one word as it is spelled, without the arrays that would outlast the search."""
        self._check_fitted()
        return self._known().position(word) if isinstance(word, str) else -1

    def _find(self, levels: Levels) -> Codes:
        """Return each word's position in the vocabulary, or -1."""
        positions = self._known().encode(levels)
        if self.lowercase and _lacks_any(positions):
            rest = (positions < 0).nonzero()[0]
            folded = self._derive("folded", self._index_folded).get
            positions[rest] = list(map(folded, map(_fold, levels[rest].tolist()), repeat(-1)))
        return positions

    def _index_folded(self) -> dict[Hashable, int]:
        """Of the words that differ only in case, the first, which is the commonest, wins."""
        words = map(_fold, self.vocabulary_[::-1].tolist())
        return dict(zip(words, range(len(self.vocabulary_) - 1, -1, -1), strict=True))

    def _locate(self, levels: Levels, positions: Codes) -> tuple[Singles, Codes]:
        """Return a table of vectors, and each word's row in it or -1."""
        return self.vectors_, positions

    def _require(self, words: Levels) -> tuple[Singles, Codes]:
        """Return the words' vectors, and their positions in the vocabulary or -1."""
        self._check_fitted()
        table, rows = self._locate(words, positions := self._find(words))
        if _lacks_any(rows):
            unknown = words[rows < 0]
            raise KeyError(
                f"No vector for {', '.join(map(repr, unknown[:5]))}{'...' * (len(unknown) > 5)}: "
                f"the vocabulary holds {len(self.vocabulary_):,} words. Test with has_vector."
            )
        return table.take(rows, axis=0), positions

    def _inverse_norms(self) -> Singles:
        return self._derive("inverse norms", lambda: _inverse_norms(self.vectors_))

    def _nearest(self, vector: Singles, n_words: int, excluded: Codes) -> list[tuple[Any, float]]:
        check_number("n_words", n_words, at_least=1, integer=True)
        if not (length := math.hypot(*vector.tolist())):
            raise ValueError("The vector to match is zero, so no word is nearer than another.")
        scores = self.vectors_ @ (vector / length)
        scores *= self._inverse_norms()
        barred = excluded.astype(np.int32), np.zeros(1, np.intp), np.array([len(excluded)])
        best, cosines = keep_highest(scores[None], *barred, n_words)
        pairs = zip(best[0].tolist(), cosines[0].tolist(), strict=True)
        return [(self.vocabulary_[word], cosine) for word, cosine in pairs if word >= 0]


def _lacks_any(positions: Codes) -> bool:
    # On a few words, ``min`` takes several times as long as ``argmin``.
    return len(positions) > 0 and positions[positions.argmin()] < 0


def _fold(word: Any) -> Any:
    return fold_case(word) if isinstance(word, str) else word


def _is_many(words: Any) -> bool:
    return hasattr(words, "__iter__") and not isinstance(words, (str, bytes))


def _as_list(words: Any) -> list[Any]:
    return list(words) if _is_many(words) else [words]


def _as_words(words: Any) -> Levels:
    return as_levels(object_array(_as_list(words)), "A word")


def _columns(table: Any, name: str, width: int) -> list[Levels]:
    columns = split_columns(table, name)
    if len(columns) != width:
        raise ValueError(f"Each row of {name} must hold {width} words; got {len(columns)}.")
    return [_as_words(column) for column in columns]


def _inverse_norms(vectors: Singles) -> NDArray[np.float32]:
    """A vector of zeros gets a finite number, and so cosines of 0."""
    return np.reciprocal(np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + _LEAST_SQUARE))


def _unit(vectors: Singles) -> Singles:
    return vectors * _inverse_norms(vectors)[:, None]


def _undefined(reason: str) -> float:
    warnings.warn(f"{reason}, so the score is NaN.", UndefinedMetricWarning, stacklevel=3)
    return float("nan")
