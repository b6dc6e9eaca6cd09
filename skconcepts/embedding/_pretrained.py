"""Word vectors from a file, as a step of a Pipeline."""

import codecs
from typing import Any, Self

import numpy as np
import pandas as pd

from skconcepts._core.columns import object_array
from skconcepts._core.levels import Codes, Levels, as_levels
from skconcepts._core.tokens import TokenRule
from skconcepts._core.validation import check_number, check_option
from skconcepts.embedding._base import Embedding, known_rule
from skconcepts.embedding._corpus import Corpus
from skconcepts.embedding._formats import FORMATS, VectorReader, as_path


class PretrainedVectors(Embedding):
    """Document vectors from a file of word vectors, which ``fit`` reads.

    The fitted model holds the vectors, so it no longer needs the file. Tokens that are numbers are
    looked up as they are written.

    Parameters
    ----------
    path : str or path
        A file in word2vec's text or binary format (as fastText's .vec files are) or in GloVe's.
        It may be compressed, with a name that ends in .gz, .bz2 or .xz.
    format : {"auto", "word2vec", "word2vec_binary", "glove"}, default="auto"
        "auto" tells them apart by the start of the file.
    max_words : int or None, default=None
        Read only the first words, which are usually the commonest.
    weighting : {"mean", "tfidf", "sif"}, default="mean"
        As in :class:`Word2Vec`. Frequencies are counted in the X of ``fit``.
    lowercase : bool, default=True
        A word that the file does not hold as it is written is looked up in any case.
    punctuation : {"drop", "delete", "split", "attach"}, default="drop"
        As in :class:`Word2Vec`.
    encoding : str, default="utf-8"
        Of the words in the file.
    decode_error : {"strict", "ignore", "replace"}, default="strict"
        What to do with a word that is not in that encoding.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    vocabulary_ : ndarray of shape (n_words,)
        The words in the order of the file, in NFC. Of a repeated word, the first is kept.
    vectors_, word_weights_, common_component_, n_features_in_, feature_names_in_
        As in :class:`Word2Vec`.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from skconcepts.embedding import PretrainedVectors
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "vectors.txt")).write_text("tea 1 0\\ncoffee 1 1\\n")
    ...     model = PretrainedVectors(path).fit()
    >>> model.transform(["Tea or coffee?"])
    array([[1. , 0.5]], dtype=float32)
    """

    def __init__(
        self,
        path: Any,
        *,
        format: str = "auto",
        max_words: int | None = None,
        weighting: str = "mean",
        lowercase: bool = True,
        punctuation: str = "drop",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        verbose: bool | int = False,
    ) -> None:
        self.path = path
        self.format = format
        self.max_words = max_words
        self.weighting = weighting
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.encoding = encoding
        self.decode_error = decode_error
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Read the file, and weigh its words by the documents of X, which "mean" does without."""
        if X is None and self.weighting in ("tfidf", "sif"):
            raise ValueError(f"weighting={self.weighting!r} counts words in X, so fit needs X.")
        return super().fit([[]] if X is None else X)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        as_path(self.path)
        check_option("format", self.format, FORMATS)
        check_number("max_words", self.max_words, at_least=1, integer=True, also=[None])
        check_option("decode_error", self.decode_error, ["strict", "ignore", "replace"])
        try:
            codecs.lookup(self.encoding)
        except (LookupError, TypeError):
            raise ValueError(f"encoding must name a codec; got {self.encoding!r}.") from None

    def _rule(self) -> TokenRule:
        # The file may tell "Apple" from "apple", so case is ignored only where that fails.
        return known_rule(lowercase=False, punctuation=self.punctuation)

    def _learn(self, corpus: Corpus) -> None:
        options = self.format, self.max_words, self.encoding, self.decode_error, self.verbose
        words, vectors = VectorReader(as_path(self.path), *options).read()
        levels = as_levels(object_array(words), "A word")
        if len(set(levels.tolist())) < len(levels):
            first = ~pd.Index(levels, dtype=object).duplicated()
            levels, vectors = levels[first], np.compress(first, vectors, axis=0)
        self.vocabulary_, self.vectors_ = levels, vectors

    def _find(self, levels: Levels) -> Codes:
        spellings = [None if level is None else str(level) for level in levels.tolist()]
        return super()._find(object_array(spellings))
