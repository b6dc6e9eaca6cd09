"""Bags of n-grams, as sparse features."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, metadata_routing

from skconcepts._core.characters import fold_case
from skconcepts._core.columns import object_array
from skconcepts._core.counting import CountingEstimator
from skconcepts._core.ragged import Ragged
from skconcepts._core.sparse import make_csr
from skconcepts._core.texts import to_utf8
from skconcepts._core.tokens import Lexicon, TokenRule
from skconcepts._core.validation import check_flag, check_number, check_option
from skconcepts.text import _term_kernels as kernels
from skconcepts.text._documents import Objects, read_documents, read_words, tag_as_text
from skconcepts.text._terms import (
    Array,
    Entries,
    Tally,
    add_tallies,
    number_terms,
    packed_terms,
    sort_entries,
    sort_terms,
    take_terms,
    tally_terms,
)

_POWERS = {None: 0, "l1": 1, "l2": 2}


class NGramVectorizer(TransformerMixin, CountingEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn documents into a sparse matrix of weighted word or character n-grams.

    A row of X is a string, a list of tokens, or a list of sentences in either form. Given tokens
    are not cut further, and no n-gram spans two sentences. On the same tokens, the result equals
    that of scikit-learn's ``CountVectorizer`` or ``TfidfVectorizer``.

    Parameters
    ----------
    weighting : {"tfidf", "bm25", "count", "binary"}, default="tfidf"
        For a term that occurs ``tf`` times in a row, and in ``df`` of the ``n`` rows of ``fit``:
        "tfidf" is ``tf * (1 + ln((1 + n) / (1 + df)))``, and "bm25" is
        ``ln(1 + (n - df + 0.5) / (df + 0.5)) * tf * (k1 + 1) / (tf + k1 * (1 - b + b * L))``,
        where ``L`` is the row's number of n-grams, known or not, over the mean at ``fit``.
    analyzer : {"word", "char", "char_wb"}, default="word"
        N-grams of words, of characters, or of characters within each word padded with a space.
    ngram_range : (int, int), default=(1, 1)
        The least and the greatest n.
    lowercase : bool, default=True
        Fold case.
    punctuation : {"auto", "drop", "delete", "split", "attach"}, default="auto"
        In raw text, a punctuation mark counts as a space; vanishes; is a token; or counts as a
        letter. "auto" is "drop" for words and "attach" for characters.
    min_df, max_df : int or float, default=1 and 1.0
        Keep the terms in at least, and at most, this number (int) or share (float) of rows.
    max_features : int or None, default=None
        Of those, keep this many that occur most often.
    vocabulary : list of str, mapping of str to column, or None, default=None
        Use these terms as the columns, and prune nothing. ``lowercase`` folds their case too.
    norm : {"auto", "l2", "l1", None}, default="auto"
        Scale each row to length 1. "auto" is "l2" for "tfidf", and otherwise None.
    sublinear_tf : bool, default=False
        For "tfidf" and "count", use ``1 + ln(tf)`` for ``tf``.
    smooth_idf : bool, default=True
        For "tfidf". If False, the two ones inside the logarithm are left out.
    k1, b : float, default=1.2 and 0.75
        For "bm25": how slowly repeats saturate, and how much a row's length counts.
    dtype : {numpy.float64, numpy.float32}, default=numpy.float64
        The type of the result.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column. Terms are sorted, and the words of an n-gram are joined by a space.
    idf_ : ndarray of shape (n_terms,)
        Each term's inverse document frequency; ones for "count" and "binary".
    document_counts_ : ndarray of shape (n_terms,)
        The number of rows that held each term.
    n_documents_ : int
        The number of rows seen.
    mean_length_ : float
        Their mean number of n-grams.

    References
    ----------
    Robertson and Zaragoza (2009), "The probabilistic relevance framework: BM25 and beyond",
    Foundations and Trends in Information Retrieval 3(4).

    Examples
    --------
    >>> from skconcepts.text import NGramVectorizer
    >>> vectorizer = NGramVectorizer(weighting="count", ngram_range=(1, 2))
    >>> vectorizer.fit_transform(["To be, to do.", None]).toarray()
    array([[1., 1., 1., 2., 1., 1.],
           [0., 0., 0., 0., 0., 0.]])
    >>> vectorizer.get_feature_names_out().tolist()
    ['be', 'be to', 'do', 'to', 'to be', 'to do']
    """

    _counted: tuple[Any, ...]
    __metadata_request__partial_fit: ClassVar = {"sample_weight": metadata_routing.UNUSED}

    def __init__(
        self,
        *,
        weighting: str = "tfidf",
        analyzer: str = "word",
        ngram_range: tuple[int, int] = (1, 1),
        lowercase: bool = True,
        punctuation: str = "auto",
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        vocabulary: Any = None,
        norm: str | None = "auto",
        sublinear_tf: bool = False,
        smooth_idf: bool = True,
        k1: float = 1.2,
        b: float = 0.75,
        dtype: Any = np.float64,
    ) -> None:
        self.weighting = weighting
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.vocabulary = vocabulary
        self.norm = norm
        self.sublinear_tf = sublinear_tf
        self.smooth_idf = smooth_idf
        self.k1 = k1
        self.b = b
        self.dtype = dtype

    def __sklearn_tags__(self) -> Tags:
        return tag_as_text(super().__sklearn_tags__())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_tallies")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the terms of X and their frequencies. y is ignored."""
        return self._learn(self._count(X))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add the rows of X to those seen. The result is that of ``fit`` on all of them.

        Columns change as terms are added, so transform only after the last batch.
        """
        if self.__sklearn_is_fitted__():
            self._check_counting()
        tallies = [*getattr(self, "_tallies", []), self._count(X)]
        # Summing only once the newer tallies outweigh the first keeps the total work linear.
        sizes = [len(tally["counts"]) for tally in tallies]
        if sum(sizes[1:]) >= sizes[0] or len(sizes) > 64 + sizes[0] // 256:
            tallies = [self._add_tallies(tallies)]
        self._tallies, self._counted = tallies, self._counting()
        self._columns: dict[str, Any] | None = None  # pruned and sorted on first use
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the matrix of X, which is read once."""
        batches: list[Entries] = []
        positions = self._choose_columns(tally := self._count(X, batches))
        columns = np.full(len(tally["counts"]) + 1, -1, np.int32)
        columns[positions] = np.arange(len(positions))
        batches.reverse()
        freed = (batches.pop() for _ in range(len(batches)))
        renamed = (batch._replace(terms=columns.take(batch.terms)) for batch in freed)
        return self._assemble(renamed, tally["n_documents"], self.document_counts_.sum())

    def transform(self, X: Any) -> Any:
        """Return a CSR matrix of shape (n_samples, n_terms). Unknown terms are left out."""
        fitted = self._fitted()

        def build() -> Lexicon:
            lexicon = Lexicon()
            lexicon.learn_packed(Ragged(fitted["terms"], fitted["bounds"]))
            return lexicon

        documents = read_documents(X)
        found = number_terms(documents, self._rule(), self._derive("lexicon", build).find)
        ones = np.ones(1, np.uint8)
        batches = (Entries(ids.values, ones, ids.offsets, ids.lengths) for ids in found)
        return self._assemble(batches, len(documents.nested))

    def get_feature_names_out(self, input_features: Any = None) -> Objects:
        """Return the terms, in the order of the columns."""
        return object_array(str(self._fitted()["terms"].data, "utf-8").split("\n")[:-1])

    @property
    def vocabulary_(self) -> dict[str, int]:
        def build() -> dict[str, int]:
            return {term: column for column, term in enumerate(self.get_feature_names_out())}

        self._fitted()
        return self._derive("vocabulary", build)

    @property
    def idf_(self) -> NDArray[np.float64]:
        return self._fitted()["idf"]

    @property
    def document_counts_(self) -> NDArray[np.int64]:
        return self._fitted()["documents"]

    @property
    def n_documents_(self) -> int:
        return self._fitted()["n_documents"]

    @property
    def mean_length_(self) -> float:
        return self._fitted()["mean_length"]

    def _count(self, X: Any, kept: list[Entries] | None = None) -> Tally:
        """Count a batch, which may be empty, and leave the estimator as it is."""
        self._check_weights()
        self._check_pruning()
        return tally_terms(read_documents(X), self._rule(), kept)

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Tally:
        return self._count(X)

    def _add_tallies(self, tallies: Sequence[Tally]) -> Tally:
        return add_tallies(tallies)

    def _held_tally(self) -> Tally:
        self._check_counting()
        return add_tallies(self._tallies)

    def _learn(self, tally: Tally) -> Self:
        self._choose_columns(tally)
        return self

    def _choose_columns(self, tally: Tally) -> Array:
        """Prune, and set the fitted state. Return each column's position in the tally, or -1."""
        if not (n := tally["n_documents"]):
            raise ValueError("X has 0 rows while a minimum of 1 is required.")
        if self.vocabulary is None:
            positions = self._prune(tally)
            terms = take_terms(packed_terms(tally), positions)
        else:
            terms, lexicon = _pack(self.vocabulary, self.lowercase), Lexicon()
            lexicon.learn_packed(packed_terms(tally))
            positions = lexicon.learn_packed(terms)
            positions[positions >= len(tally["counts"])] = -1
        documents = np.append(tally["documents"], 0)[positions]
        if self.weighting == "bm25":
            idf = np.log1p((n - documents + 0.5) / (documents + 0.5))
        elif self.weighting == "tfidf":
            extra = int(self.smooth_idf)
            idf = np.log((n + extra) / np.maximum(documents + extra, 1)) + 1
        else:
            idf = np.ones(len(documents))
        self._forget_derived()
        self._tallies, self._counted = [tally], self._counting()
        self._columns = {
            "terms": terms.values,
            "bounds": terms.offsets,
            "documents": documents,
            "idf": idf,
            "n_documents": n,
            "mean_length": int(tally["counts"].sum()) / n,
        }
        return positions

    def _fitted(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This NGramVectorizer is not fitted yet. Call fit first.")
        if self._columns is None:
            self._learn(self._held_tally())
        assert self._columns is not None
        return self._columns

    def _prune(self, tally: Tally) -> Array:
        documents, n = tally["documents"], tally["n_documents"]
        if not len(documents):
            raise ValueError(
                f"No row of X holds an n-gram of ngram_range={self.ngram_range}, so there would "
                "be no columns. Give rows with more text, or lower ngram_range."
            )
        low, high = (
            df if isinstance(df, Integral) else df * n for df in (self.min_df, self.max_df)
        )
        kept = ((documents >= low) & (documents <= high)).nonzero()[0]
        if not len(kept):
            raise ValueError(
                f"No term is in between min_df={self.min_df} and max_df={self.max_df} of the "
                f"{n:,} rows. Lower min_df or raise max_df."
            )
        kept = sort_terms(packed_terms(tally), kept)
        if self.max_features is not None and len(kept) > self.max_features:
            counts = documents if self.weighting == "binary" else tally["counts"]
            # NumPy's default sort, which breaks ties as it does for scikit-learn.
            kept = kept[np.sort((-counts[kept]).argsort()[: self.max_features])]
        return kept

    def _assemble(self, batches: Iterable[Entries], n_rows: int, n_cells: int = 0) -> Any:
        """Sort and weigh batches of entries. The result grows in place, from ``n_cells``."""
        self._check_weights()
        fitted, is_bm25 = self._fitted(), self.weighting == "bm25"
        curves = {"bm25": kernels.SATURATION, "binary": kernels.BINARY}
        curve = curves.get(
            self.weighting, kernels.LOGARITHM if self.sublinear_tf else kernels.COUNT
        )
        power = 2 * (self.weighting == "tfidf") if self.norm == "auto" else _POWERS[self.norm]
        data, indices = np.empty(n_cells, self.dtype), np.empty(n_cells, np.int32)
        indptr, row, is_sized = np.zeros(n_rows + 1, np.intp), 0, n_cells > 0
        for batch in batches:
            entries = sort_entries(batch, len(fitted["idf"]))
            if not is_sized and (needed := indptr[row] + len(entries)) > len(data):
                for array in (data, indices):
                    array.resize(needed + indptr[row] // 8, refcheck=False)
            lengths = batch.lengths / (fitted["mean_length"] or 1)
            halfway = self.k1 * (1 - self.b + self.b * lengths) if is_bm25 else lengths
            ends = indptr[row : row + len(lengths) + 1]
            kernels.weigh_entries(
                entries, curve, halfway, fitted["idf"], power, data, indices, ends
            )
            row += len(lengths)
        for array in (data, indices):
            array.resize(indptr[-1], refcheck=False)
        if is_bm25 and not power:
            data *= self.k1 + 1
        pointers = indptr.astype(np.int32) if len(data) < 2**31 else indptr
        return make_csr(data, indices, pointers, (n_rows, len(fitted["idf"])))

    def _rule(self) -> TokenRule:
        check_option("punctuation", self.punctuation, ["auto", "drop", "delete", "split", "attach"])
        usual = "drop" if self.analyzer == "word" else "attach"
        punctuation = usual if self.punctuation == "auto" else self.punctuation
        # scikit-learn keeps a padded word that is too short, but no other short run.
        keep_short = self.analyzer == "char_wb"
        return TokenRule(self.analyzer, self.ngram_range, self.lowercase, punctuation, keep_short)

    def _counting(self) -> tuple[Any, ...]:
        """The settings that tallies must share to be added."""
        rule = self._rule()
        return rule.analyzer, *map(int, rule.ngram_range), bool(rule.lowercase), rule.punctuation

    def _check_counting(self) -> None:
        if self._counted != self._counting():
            raise ValueError(
                "analyzer, ngram_range, lowercase or punctuation has changed since the earlier "
                "batches were counted. Set it back, or start again with fit."
            )

    def _check_weights(self) -> None:
        check_option("weighting", self.weighting, ["tfidf", "bm25", "count", "binary"])
        check_option("norm", self.norm, ["auto", *_POWERS])
        check_flag("sublinear_tf", self.sublinear_tf)
        check_flag("smooth_idf", self.smooth_idf)
        check_number("k1", self.k1, at_least=0)
        check_number("b", self.b, at_least=0, at_most=1)
        if self.dtype not in (np.float64, np.float32, float, "float64", "float32"):
            raise ValueError(f"dtype must be numpy.float64 or numpy.float32; got {self.dtype!r}.")

    def _check_pruning(self) -> None:
        for name, df in (("min_df", self.min_df), ("max_df", self.max_df)):
            check_number(name, df, at_least=0, at_most=None if isinstance(df, Integral) else 1)
        check_number("max_features", self.max_features, at_least=1, integer=True, also=[None])


def _pack(vocabulary: Any, lowercase: bool) -> Ragged:
    terms = read_words(vocabulary, "vocabulary")
    if isinstance(vocabulary, Mapping):
        if set(vocabulary.values()) != set(range(len(terms))):
            raise ValueError("The columns of vocabulary must run from 0, with no gap or repeat.")
        terms.sort(key=vocabulary.__getitem__)
    elif isinstance(vocabulary, Set):
        terms.sort()
    terms = [unicodedata.normalize("NFC", term) for term in terms]
    if not terms or len(set(terms)) < len(terms) or "\n" in "".join(terms):
        raise ValueError("vocabulary must list one or more terms, with no repeat or line break.")
    if lowercase:
        given: dict[str, str] = {}
        for term in terms:
            if (earlier := given.setdefault(fold_case(term), term)) != term:
                raise ValueError(
                    f"vocabulary lists {earlier!r} and {term!r}, which are one term once case is "
                    "folded. Remove one, or set lowercase=False."
                )
        terms = list(given)
    return to_utf8([f"{term}\n" for term in terms])
