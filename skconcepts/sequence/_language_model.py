"""N-gram language models."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, object_array
from skconcepts._core.counting import CountingEstimator
from skconcepts._core.levels import Codes, Vocabulary
from skconcepts._core.ragged import Ragged
from skconcepts._core.tokens import Lexicon, TokenRule, read_texts
from skconcepts._core.validation import (
    check_dense_size,
    check_number,
    check_option,
    check_weights,
    make_rng,
)
from skconcepts.sequence import _completion, _walk
from skconcepts.sequence._base import MAX_ORDER, SequenceModel
from skconcepts.sequence._counts import (
    Counts,
    add_counts,
    add_renumbered,
    count_ngrams,
    unite_symbols,
)
from skconcepts.sequence._input import (
    GAP,
    UNSEEN,
    Symbols,
    check_width,
    count_up,
    group_symbols,
    require_symbols,
    split_rows,
    unwrap,
)
from skconcepts.sequence._sampling import build_alias_table, draw
from skconcepts.sequence._smoothing import smooth_kneser_ney
from skconcepts.sequence._trie import BackoffModel, build_trie


class _Prompts(NamedTuple):
    """Texts that are to be continued."""

    symbols: Symbols
    codes: Ragged
    # Whether white space follows each one's last token.
    is_spaced: Any


class _Tally(NamedTuple):
    tokens: NDArray[Any]
    counts: Counts


class NGramLanguageModel(SequenceModel, CountingEstimator):
    """Predict each word or character of a text from those before it.

    The smoothing is interpolated modified Kneser-Ney. After any context, the probabilities of the
    vocabulary, of the end of the text and of an unknown token sum to 1. The end is scored and
    counted as a token.

    Each row of X is one text, such as a sentence: a string, or a list of your own tokens.

    Parameters
    ----------
    order : int, default=3
        The n of the n-grams: a token depends on ``order - 1`` before it.
    analyzer : {"word", "char"}, default="word"
        What a token is.
    lowercase : bool, default=True
        Fold the case of strings.
    punctuation : {"split", "attach", "drop"}, default="split"
        Whether a punctuation mark is a token, is part of its word (so that only white space
        separates words), or is left out.
    min_count : int, default=1
        Rarer tokens are unknown. Perplexities compare only between models with one vocabulary, so
        do not tune this, or the three parameters above, by ``score``.

    Attributes
    ----------
    vocabulary_ : ndarray
        The sorted tokens that are known.
    tokens_ : ndarray
        The sorted tokens that were seen, however rarely.
    ngrams_ : ndarray of shape (n_ngrams, order)
        The n-grams seen, as in ``MarkovChain``: positions in ``tokens_``, and ``len(tokens_)`` for
        the end of a text.
    counts_ : ndarray of shape (n_ngrams,)
        The total weight of each.
    discounts_ : ndarray of shape (order, 3)
        For n-grams of each length, what is taken from a count of 1, of 2, and of 3 or more.
    n_features_in_ : int
        The width of X, if it was a table of tokens.
    feature_names_in_ : ndarray of str
        Its columns' names, if it had any.

    References
    ----------
    Chen and Goodman (1999), "An empirical study of smoothing techniques for language modeling",
    Computer Speech and Language 13(4).

    Examples
    --------
    >>> from skconcepts.sequence import NGramLanguageModel
    >>> texts = ["The cat sat.", "The cat ran.", "A dog sat.", "The cat sat down."]
    >>> model = NGramLanguageModel().fit(texts)
    >>> model.predict(["the", "the cat"])
    array(['cat', 'sat'], dtype=object)
    >>> [word for word, _ in model.complete(["the cat sat d"])[0]]
    ['down', 'dog']
    """

    def __init__(
        self,
        *,
        order: int = 3,
        analyzer: str = "word",
        lowercase: bool = True,
        punctuation: str = "split",
        min_count: int = 1,
    ) -> None:
        self.order = order
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.punctuation = punctuation
        self.min_count = min_count

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Count the n-grams. A weight of k counts as k copies of a text; y is ignored."""
        return self._learn(self._tally(X, y, sample_weight, reset=True))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest token of the vocabulary to follow each text."""
        texts, size = self._prompts(X).codes, len(self.vocabulary_)
        best = self._derive("best", lambda: _walk.likeliest_symbols(self._model, size))
        return self.vocabulary_[_walk.predict_next(self._model, texts, best, size)]

    def predict_proba(self, X: Any) -> Floats:
        """Return what follows each text: columns for ``vocabulary_``, the end, and the unknown."""
        texts = self._prompts(X).codes
        return _walk.forecast(self._model, texts, 1)[:, 0]

    def generate(
        self, prompt: Any = "", *, n_texts: int = 1, max_tokens: int = 100, random_state: Any = None
    ) -> list[str]:
        """Draw continuations of a prompt, each until its end or ``max_tokens``.

        The prompt is not repeated, words are joined by spaces, and no token is unknown.
        """
        check_number("n_texts", n_texts, at_least=1, integer=True)
        check_number("max_tokens", max_tokens, at_least=1, integer=True)
        check_dense_size(n_texts, max_tokens, "Lower n_texts or max_tokens.")
        history, model, end = self._prompts([prompt]).codes, self._model, len(self.vocabulary_)
        contexts = _walk.walk(model, history).last_context.repeat(n_texts)
        codes = np.full((n_texts, max_tokens), end, np.intp)
        table = self._derive("alias", lambda: build_alias_table(model))
        draw(model, table, contexts, codes, make_rng(random_state), stop=end, skip=end + 1)
        texts = Ragged.from_lengths(self.vocabulary_[codes[codes < end]], (codes < end).sum(axis=1))
        space = " " if self.analyzer == "word" else ""
        return [space.join(map(str, tokens)) for tokens in split_rows(*texts)]

    def complete(self, X: Any, n_best: int = 3) -> list[list[tuple[str, float]]]:
        """Return the likeliest ``(word, probability)`` for the word being typed in each text.

        After white space or, for a model of words, punctuation, that is the next word. Once a
        character is typed, a model of words shares the probability among the known words that fit.
        """
        check_number("n_best", n_best, at_least=1, integer=True)
        (raw, levels), texts, is_spaced = self._prompts(X)
        words, results = self._spelled_vocabulary(levels), []
        spellings = split_rows(np.append(levels, ["", ""])[raw.values], raw.offsets)
        for history, tokens, spaced in zip(split_rows(*texts), spellings, is_spaced, strict=True):
            if self.analyzer == "char":
                typed = "" if spaced else "".join(tokens).rpartition(" ")[2]
                found = _completion.complete_characters(self._model, words, history, typed, n_best)
            else:
                typed = "" if spaced or not len(tokens) else tokens[-1]
                if self.punctuation == "split" and len(typed) == 1 and not typed.isalnum():
                    typed = ""
                before = history[:-1] if typed else history
                found = _completion.complete_word(self._model, words, before, typed, n_best)
            results.append(found)
        return results

    def completion_probabilities(self, X: Any) -> pd.DataFrame:
        """Follow the typing of some texts, and give the probability of the right completion.

        Returns
        -------
        DataFrame
            A line for each character of each word, in order: the ``row`` of X, the ``word``, the
            number of its characters ``typed`` so far (from 0), and the ``probability`` that
            ``complete`` would then give it. A model of characters splits words at spaces.
        """
        self._check_fitted()
        symbols = self._tokenise(X, reset=False)[0]
        texts, known = self._close(symbols), self._spelled_vocabulary(symbols.levels)
        tokens = np.append(symbols.levels, ["", ""])[_append(symbols.codes, GAP).values]
        confidence: Any
        if self.analyzer == "word":
            firsts = (tokens != "").nonzero()[0]
            words, confidence = tokens[firsts], _completion.word_confidence
            lengths = np.fromiter(map(len, words), np.intp, len(words))
        else:
            tokens[tokens == ""] = " "
            firsts, ends = np.diff(tokens != " ", prepend=False).nonzero()[0].reshape(-1, 2).T
            words = object_array(["".join(tokens[a:b]) for a, b in zip(firsts, ends, strict=True)])
            lengths, confidence = ends - firsts, _completion.character_confidence
        return pd.DataFrame(
            {
                "row": (texts.offsets.searchsorted(firsts, "right") - 1).repeat(lengths),
                "word": words.repeat(lengths),
                "typed": count_up(lengths),
                "probability": confidence(self._model, known, texts, firsts, lengths),
            }
        )

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> _Tally:
        check_number("order", self.order, at_least=1, at_most=MAX_ORDER, integer=True)
        check_number("min_count", self.min_count, at_least=1, integer=True)
        symbols = self._tokenise(X, reset=reset)[0]
        symbols, weights = symbols.keep_weighted(check_weights(sample_weight, symbols.codes.n_rows))
        texts, tokens = symbols.learn()
        counts = count_ngrams(
            _append(texts, len(tokens)), weights, int(self.order), len(tokens) + 1
        )
        return _Tally(tokens, counts)

    def _add_tallies(self, tallies: Sequence[_Tally]) -> _Tally:
        tokens, places = unite_symbols([tally.tokens for tally in tallies])
        with_end = [np.append(codes, len(tokens)) for codes in places]
        return _Tally(tokens, add_renumbered([tally.counts for tally in tallies], with_end))

    def _held_tally(self) -> _Tally:
        return _Tally(self.tokens_, Counts(self.ngrams_, self.counts_))

    def _learn(self, tally: _Tally) -> Self:
        tokens, counts = tally
        require_symbols(tokens)
        is_known = np.ones(len(tokens), bool)
        if self.min_count > 1:
            is_known = counts.of_symbols(len(tokens) + 1)[:-1] >= self.min_count
            if not is_known.any():
                raise ValueError(f"No token occurs min_count={self.min_count} times. Lower it.")
        model, self.discounts_ = _smooth(counts, is_known)
        self.tokens_, self.vocabulary_ = tokens, tokens if is_known.all() else tokens[is_known]
        self.ngrams_, self.counts_ = counts
        self._forget_derived()
        self._derive("model", lambda: model)
        return self

    @property
    def _model(self) -> BackoffModel:
        def rebuild() -> BackoffModel:
            is_known = Vocabulary.of_fitted(self.vocabulary_, "X").encode(self.tokens_) >= 0
            return _smooth(Counts(self.ngrams_, self.counts_), is_known)[0]

        return self._derive("model", rebuild)

    def _tokenise(self, X: Any, *, reset: bool) -> tuple[Symbols, list[str] | None]:
        """Return the tokens, and the strings that they were cut from, if any."""
        check_option("analyzer", self.analyzer, ["word", "char"])
        rule = TokenRule(self.analyzer, (1, 1), self.lowercase, self.punctuation)
        X, is_table = unwrap(X, text_column=True)
        texts = None
        if not is_table and any(isinstance(row, str) for row in X):
            texts, lexicon = read_texts(X), Lexicon()
            ids, offsets = lexicon.learn(texts, rule)
            symbols = Symbols(Ragged(ids.astype(np.intp), offsets), lexicon.tokens())
        else:
            symbols = group_symbols(X, is_table)
        check_width(self, X, is_table, reset=reset)
        return symbols, texts

    def _number(self, symbols: Symbols) -> Ragged:
        vocabulary = self._derive("vocabulary", lambda: Vocabulary.of_fitted(self.vocabulary_, "X"))
        codes, offsets = symbols.encode(vocabulary)
        return Ragged(np.where(codes == UNSEEN, len(self.vocabulary_) + 1, codes), offsets)

    def _close(self, symbols: Symbols) -> Ragged:
        return _append(self._number(symbols), len(self.vocabulary_))

    def _encode(self, X: Any) -> Ragged:
        return self._close(self._tokenise(X, reset=False)[0])

    def _prompts(self, X: Any) -> _Prompts:
        self._check_fitted()
        symbols, texts = self._tokenise(X, reset=False)
        is_spaced = np.zeros(symbols.codes.n_rows, bool)
        if texts is not None:
            is_spaced = np.array([text[-1:].isspace() for text in texts])
        codes = self._number(symbols)
        if self.analyzer == "char" and is_spaced.any():  # the tokeniser trims it
            space = self._number(
                Symbols(Ragged(np.zeros(1, np.intp), codes.offsets), object_array(" "))
            )
            codes = _append(codes, space.values[0], is_spaced & (codes.lengths > 0))
        return _Prompts(symbols, codes, is_spaced)

    def _spelled_vocabulary(self, levels: NDArray[Any]) -> NDArray[Any]:
        kinds = self._derive("kinds", lambda: set(map(type, self.vocabulary_.tolist())))
        if kinds | set(map(type, levels.tolist())) != {str}:
            raise ValueError("Completion needs tokens that are all strings, at fit and in X.")
        return self.vocabulary_

    def _log_likelihood(self, sequences: Ragged) -> Floats:
        return _walk.log_likelihood(self._model, sequences)


def _append(texts: Ragged, code: int, where: Any = True) -> Ragged:
    """Add a token to the end of each text, or of those ``where`` says."""
    where = np.broadcast_to(where, texts.n_rows)
    values: Codes = np.insert(texts.values, texts.offsets[1:][where], code)
    return Ragged.from_lengths(values, texts.lengths + where)


def _smooth(counts: Counts, is_known: NDArray[np.bool_]) -> tuple[BackoffModel, Floats]:
    """Build the model whose symbols are the known tokens, the end, and the unknown token."""
    end = int(is_known.sum())
    if not is_known.all():
        codes = np.append(np.where(is_known, is_known.cumsum() - 1, end + 1), end)
        counts = add_counts([counts.renumber(codes)])
    return smooth_kneser_ney(build_trie(counts, end + 2))
