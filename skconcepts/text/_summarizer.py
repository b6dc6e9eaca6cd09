"""Summaries made of a text's own sentences."""

from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from skconcepts._core.columns import Array, object_array
from skconcepts._core.ragged import Ragged
from skconcepts._core.tokens import Lexicon, TokenRule
from skconcepts._core.validation import check_number, check_option
from skconcepts.text import _english
from skconcepts.text import _summary_kernels as kernels
from skconcepts.text._batches import batches
from skconcepts.text._documents import Documents, Objects, TextStep, read_documents
from skconcepts.text._rewriting import read_stop_words
from skconcepts.text._sentences import Boundaries

_MAX_TOPICS, _DENSE_SENTENCES, _BATCH_SENTENCES = 10, 300, 2**13
_STOP_WORD_WEIGHT = 0.5


class _Vectors(NamedTuple):
    """A sparse row for each sentence."""

    indptr: Array
    terms: Array
    data: Array


class _Ranking(NamedTuple):
    """Group ``i`` is ``sentences[groups[i]:groups[i + 1]]``. ``order`` has its best first."""

    sentences: list[str]
    groups: Array
    scores: Array
    order: Array
    chosen: Array


class Summarizer(TextStep):
    """Summarise by choosing the most central sentences that do not repeat one another.

    Each sentence is a vector of its words, without plural endings. It has a score for how central
    it is, and a merit, which is that score over the cube root of its length plus 8 words. The
    sentence of most merit that fits is taken, those like it lose merit or are ruled out, and so on.
    The summary keeps their original order. Nothing is learned, so ``fit`` is optional.

    Parameters
    ----------
    method : {"textrank", "lsa"}, default="textrank"
        "textrank" is PageRank on the graph of cosines between sentences, in time linear in the
        text. "lsa" is a sentence's length in the space of the strongest singular vectors (at most
        ten, each stronger than a lone sentence and at least half as strong as the first), weighted
        by their singular values.
    n_sentences : int or None, default=None
        The most sentences in a summary. None means 3, or any number if ``max_words`` is given.
    max_words : int or None, default=None
        The most words, counted between spaces. If no sentence fits, the best is cut short.
    max_similarity : float, default=0.7
        The greatest cosine between two sentences of a summary. 1 allows repeats.
    stop_words : "english", list of str or None, default="english"
        Words that weigh half, as does each word of a listed phrase. A sentence that has no other
        is taken only as a last resort.

    References
    ----------
    Mihalcea and Tarau (2004), "TextRank: bringing order into texts", EMNLP.

    Steinberger and Ježek (2004), "Using latent semantic analysis in text summarization and summary
    evaluation", ISIM.

    Examples
    --------
    >>> from skconcepts.text import Summarizer
    >>> reviews = ["The battery lasts. I paid cash.", "Great screen and battery.", "Great screen!"]
    >>> Summarizer(n_sentences=1).summarize(reviews)
    'Great screen and battery.'
    >>> Summarizer(n_sentences=1).transform(reviews)[0]
    'The battery lasts.'
    """

    _output_name = "summary"

    def __init__(
        self,
        *,
        method: str = "textrank",
        n_sentences: int | None = None,
        max_words: int | None = None,
        max_similarity: float = 0.7,
        stop_words: Any = "english",
    ) -> None:
        self.method = method
        self.n_sentences = n_sentences
        self.max_words = max_words
        self.max_similarity = max_similarity
        self.stop_words = stop_words

    def transform(self, X: Any) -> Objects:
        """Return a summary of each row, as a 1-D array of strings.

        A row is a document, a list of documents to summarise together, or a list of sentences.
        """
        sentences, groups = _read_sentences(read_documents(X))
        return object_array(self._write(self._rank(sentences, groups)))

    def summarize(self, X: Any) -> str:
        """Return one summary of all the rows of X together."""
        sentences, _ = _read_sentences(read_documents(X))
        return self._write(self._rank(sentences, np.array([0, len(sentences)])))[0]

    def rank_sentences(self, X: Any) -> pd.DataFrame:
        """Explain ``summarize`` in a table of ``row``, ``sentence``, ``score``, ``chosen``."""
        sentences, groups = _read_sentences(read_documents(X))
        ranking = self._rank(sentences, np.array([0, len(sentences)]))
        rows = np.arange(len(groups) - 1).repeat(np.diff(groups))
        columns = {"row": rows, "sentence": sentences, "score": ranking.scores}
        return pd.DataFrame({**columns, "chosen": ranking.chosen}).iloc[ranking.order]

    def _prepare(self) -> frozenset[str]:
        check_option("method", self.method, ["textrank", "lsa"])
        check_number("n_sentences", self.n_sentences, at_least=1, integer=True, also=[None])
        check_number("max_words", self.max_words, at_least=1, integer=True, also=[None])
        check_number("max_similarity", self.max_similarity, at_least=0, at_most=1)
        return read_stop_words(self.stop_words)

    def _rank(self, sentences: list[str], groups: Array) -> _Ranking:
        vectors, lengths, is_empty = _vectorize(sentences, self._prepare())
        sums, scores = np.zeros(vectors.terms.max(initial=0) + 1), np.zeros(len(sentences))
        runs = [groups[start : stop + 1] for start, stop in batches(groups, _BATCH_SENTENCES)]
        if self.method == "textrank":
            work = np.empty((3, len(sentences)))
            for run in runs:
                kernels.text_rank(run, *vectors, sums, work, scores)
        else:
            for first, last in pairwise(groups.tolist()):
                scores[first:last] = _latent_lengths(vectors, first, last)
        scores[is_empty] = 0
        merits = np.where(is_empty, -1.0, scores / np.cbrt(lengths + 8.0))
        group_of = np.arange(len(groups) - 1).repeat(np.diff(groups))
        order = np.lexsort((-merits.round(8), group_of))
        n_words = np.zeros(len(sentences), np.intp)
        if self.max_words is not None:
            n_words[:] = [len(sentence.split()) for sentence in sentences]
        n_sentences = self.n_sentences or self.max_words or 3
        limits = [min(int(limit), 2**62) for limit in (n_sentences, self.max_words or 0)]
        chosen, max_similarity = np.zeros(len(sentences), bool), float(self.max_similarity)
        for run in runs:
            kernels.choose(run, *vectors, sums, merits, n_words, *limits, max_similarity, chosen)
        # Where no sentence fits, or all are stop words, the best is taken all the same.
        lacking = np.bincount(group_of[chosen], minlength=len(groups) - 1) == 0
        chosen[order[groups[:-1][lacking & (np.diff(groups) > 0)]]] = True
        return _Ranking(sentences, groups, scores, order, chosen)

    def _write(self, ranking: _Ranking) -> list[str]:
        taken = ranking.chosen.nonzero()[0]
        parts = [ranking.sentences[row] for row in taken.tolist()]
        return [
            " ".join(" ".join(parts[start:stop]).split()[: self.max_words])
            for start, stop in pairwise(taken.searchsorted(ranking.groups).tolist())
        ]


def _read_sentences(documents: Documents) -> tuple[list[str], Array]:
    """Return all sentences, and where each row's start. Tokens are joined by spaces."""
    split, found = Boundaries().split, []
    for pieces, is_split in zip(documents.groups(documents.pieces), documents.split, strict=True):
        if not is_split:
            pieces = list(chain.from_iterable(map(split, pieces)))
        texts = (piece if isinstance(piece, str) else " ".join(piece) for piece in pieces)
        found.append([text for text in texts if text and not text.isspace()])
    sentences, groups = Ragged.from_rows(found)
    return sentences.tolist(), groups


def _vectorize(sentences: list[str], stop_words: frozenset[str]) -> tuple[_Vectors, Array, Array]:
    """Return each sentence's row of length 1, its number of words, and whether all are stopped."""
    ids, offsets = (lexicon := Lexicon()).learn(sentences, TokenRule())
    stopped, words = _cut_stop_words(stop_words), lexicon.tokens().tolist()
    # A stop word is marked, so that no plural is folded onto it.
    folded = [f" {w}" if w in stopped else w[:-1] if _is_plural(w) else w for w in words]
    numbers: dict[str, int] = {}
    terms = np.array([numbers.setdefault(word, len(numbers)) for word in folded], np.intp)
    weights = np.ones(len(numbers))
    weights[terms[[word in stopped for word in words]]] = _STOP_WORD_WEIGHT
    lengths, own = offsets[1:] - offsets[:-1], np.arange(len(offsets))
    cells = np.sort(own[:-1].repeat(lengths) << 32 | terms[ids])
    is_first = np.ones(len(cells), np.bool_)
    is_first[1:] = cells[1:] != cells[:-1]
    rows, terms = cells[is_first] >> 32, cells[is_first] & 0xFFFFFFFF
    data = weights[terms]
    scaled = data / np.sqrt(np.bincount(rows, data**2))[rows]
    vectors = _Vectors(rows.searchsorted(own), terms, scaled)
    return vectors, lengths, np.bincount(rows[data == 1], minlength=len(sentences)) == 0


def _is_plural(word: str) -> bool:
    return word[-1] == "s" and len(word) > 3 and word[-2] != "s"


@lru_cache(maxsize=8)
def _cut_stop_words(stop_words: frozenset[str]) -> frozenset[str]:
    """Cut stop words as text is cut, so that both parts of "don't" are stopped."""
    negated = [f"{verb}n't" for verb in _english.AUXILIARIES & stop_words]
    (lexicon := Lexicon()).learn([*stop_words, *negated], TokenRule())
    return frozenset(lexicon.tokens())


def _latent_lengths(vectors: _Vectors, first: int, last: int) -> Array:
    """Return some rows' lengths in their strongest topics, from the eigenvectors of the cosines."""
    indptr = vectors.indptr[first : last + 1]
    if (cells := slice(indptr[0], indptr[-1])).start == cells.stop:
        return np.zeros(last - first)
    used, terms = np.unique(vectors.terms[cells], return_inverse=True)
    shape = last - first, len(used)
    rows = sparse.csr_array((vectors.data[cells], terms, indptr - indptr[0]), shape)
    if (n := rows.shape[0]) <= _DENSE_SENTENCES:
        strengths, topics = np.linalg.eigh((rows @ rows.T).toarray())
    else:
        columns = rows.T
        cosines = LinearOperator((n, n), lambda x: rows @ (columns @ x), dtype=np.float64)
        strengths, topics = eigsh(cosines, _MAX_TOPICS + 1, v0=np.random.default_rng(0).random(n))
    # These are squared singular values, and a lone sentence makes a topic of strength 1. Topics of
    # equal strength are kept or left together.
    weakest = strengths[:-_MAX_TOPICS].max(initial=1) * (1 + 1e-9)
    kept = (strengths >= strengths[-1] / 4 * (1 - 1e-9)) & (strengths > weakest)
    return np.sqrt(topics[:, kept] ** 2 @ strengths[kept])
