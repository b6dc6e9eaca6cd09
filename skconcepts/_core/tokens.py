"""Raw text becomes a ragged array of token ids or hashes, with no Python object for a token.

>>> rule, lexicon = TokenRule(punctuation="split"), Lexicon()
>>> lexicon.learn(read_texts(["Don't go, go!", None]), rule)
Ragged(values=array([0, 1, 2, 1, 3], dtype=int32), offsets=array([0, 5, 5]))
>>> lexicon.tokens()
array(["don't", 'go', ',', '!'], dtype=object)
>>> Lexicon(lexicon.tokens()).encode(["go home now, home"], rule).values  # unseen: 4 and up
array([1, 4, 5, 2, 4], dtype=int32)

Importing this module imports numba.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from skconcepts._core import spans
from skconcepts._core.characters import UNSETTLED, character_table, code_points
from skconcepts._core.columns import object_array
from skconcepts._core.ragged import Ragged
from skconcepts._core.texts import PADDING, in_batches, read_texts, to_utf8
from skconcepts._core.validation import check_flag, check_option

__all__ = ["Lexicon", "TokenRule", "hash_strings", "hash_tokens", "read_texts"]

_ANALYZERS = {"word": spans.WORD, "char": spans.CHAR, "char_wb": spans.CHAR_WB}
MAX_NGRAM = 1000


@dataclass(frozen=True)
class TokenRule:
    """How text is cut into tokens. Making one validates it.

    Text is put in NFC, and a run of white space counts as one space, or none at either end. A
    word is a run of letters, digits, underscores and combining marks. An emoji, or a letter of a
    script written without spaces, is a word by itself.

    Parameters
    ----------
    analyzer : {"word", "char", "char_wb"}
        N-grams of words, of characters, or of characters within each word padded with a space.
    ngram_range : (int, int)
        A row lists all its shortest n-grams in order, then the next length (word by word under
        "char_wb").
    lowercase : bool
        Fold case.
    punctuation : {"drop", "delete", "split", "attach"}
        A punctuation mark or symbol counts as a space; vanishes; is a token of its own (but an
        apostrophe between letters stays in its word); or counts as a letter, so that only white
        space separates words. For characters, the last two both keep it.
    keep_short : bool
        A text too short for any n-gram is one token, so that it still equals itself.
    """

    analyzer: str = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    punctuation: str = "drop"
    keep_short: bool = True

    def __post_init__(self) -> None:
        check_option("analyzer", self.analyzer, _ANALYZERS)
        check_flag("lowercase", self.lowercase)
        check_option("punctuation", self.punctuation, ["drop", "delete", "split", "attach"])
        sizes: Any = self.ngram_range
        if not (
            isinstance(sizes, tuple | list)
            and [isinstance(size, Integral) for size in sizes] == [True, True]
            and 1 <= sizes[0] <= sizes[1] <= MAX_NGRAM
        ):
            raise ValueError(
                "ngram_range must be two integers (min_n, max_n) with "
                f"1 <= min_n <= max_n <= {MAX_NGRAM}; got {sizes!r}."
            )


class _Spans(NamedTuple):
    """Token ``i`` is the bytes ``text[starts[i]:stops[i]]``."""

    text: NDArray[np.uint8]
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]

    @classmethod
    def of_strings(cls, strings: Sequence[str]) -> "_Spans":
        text, offsets = to_utf8(strings)
        return cls(text, offsets[:-1], offsets[1:])

    def hashes(self) -> NDArray[np.uint64]:
        hashes = np.empty(len(self.starts), np.uint64)
        spans.hash_spans(*self, hashes)
        return hashes


class Lexicon:
    """Numbers distinct tokens in order of appearance. Tokens are compared in full, not by hash.

    It is not for pickling: save ``tokens()``, and build a lexicon from those again.
    """

    def __init__(self, tokens: Iterable[str] = ()) -> None:
        known = list(tokens)
        self._allocate(max(256, len(known)), 2048 + sum(map(len, known)) + len(known))
        if known:
            self._number(_Spans.of_strings(known), learn=True)

    def __len__(self) -> int:
        return self._size

    def tokens(self) -> NDArray[np.object_]:
        """Return the tokens as strings, by id. The words of an n-gram are joined by a space."""
        stored = self._store[: self._bounds[self._size]]
        return object_array(str(stored.data, "utf-8").split("\n")[:-1])

    def learn(self, texts: Sequence[str], rule: TokenRule) -> Ragged:
        """Return each text's token ids (int32) in order, adding the tokens that are new."""
        return _map_tokens(texts, rule, lambda found: self._number(found, learn=True))

    def packed(self) -> Ragged:
        """Return a copy of the tokens' UTF-8, each with a newline, and ``PADDING`` after all."""
        bounds = self._bounds[: self._size + 1].copy()
        return Ragged(np.append(self._store[: bounds[-1]], np.zeros(PADDING, np.uint8)), bounds)

    def learn_packed(self, packed: Ragged) -> NDArray[np.int32]:
        """Return the ids of tokens in the form that ``packed`` gives, adding those that are new."""
        text, bounds = packed
        if not self._size and packed.n_rows > 256:
            self._allocate(packed.n_rows, len(text))
        return self._number(_Spans(text, bounds[:-1], bounds[1:] - 1), learn=True)

    def find(self, texts: Sequence[str], rule: TokenRule) -> Ragged:
        """Like ``learn``, but leave the lexicon as it is, and give -1 for an unseen token."""
        return _map_tokens(texts, rule, lambda found: self._number(found, learn=False))

    def learn_lines(self, text: str) -> NDArray[np.int32]:
        """Like ``learn``, for ready-made tokens joined by newlines, each taken as it is."""
        data = np.frombuffer(text.encode() + b"\n" + bytes(PADDING), np.uint8).copy()
        stops = (data == ord("\n")).nonzero()[0]
        return self._number(_Spans(data, np.append(0, stops[:-1] + 1), stops), learn=True)

    def encode(self, texts: Sequence[str], rule: TokenRule) -> Ragged:
        """Like ``learn``, but leave the lexicon as it is, so that threads may share it.

        Unseen tokens get the ids from ``len(self)`` up, which tell them apart within this call.
        """
        unseen = Lexicon()

        def number(found: _Spans) -> NDArray[np.int32]:
            ids = self._number(found, learn=False)
            if len(new := (ids < 0).nonzero()[0]):
                rest = _Spans(found.text, found.starts[new], found.stops[new])
                ids[new] = len(self) + unseen._number(rest, learn=True)
            return ids

        return _map_tokens(texts, rule, number)

    def _allocate(self, n_tokens: int, n_bytes: int) -> None:
        n_slots = 2 << (n_tokens - 1).bit_length()
        self._slots = np.zeros(2 * n_slots, np.uint64)
        self._bounds = np.zeros(n_slots // 2 + 1, np.intp)
        self._store = np.empty(n_bytes, np.uint8)
        self._size = 0

    def _number(self, found: _Spans, *, learn: bool) -> NDArray[np.int32]:
        hashes, ids, done = found.hashes(), np.empty(len(found.starts), np.int32), 0
        while True:
            table = self._slots, self._store, self._bounds, self._size
            done, self._size = spans.intern(*found, hashes, ids, done, *table, learn)
            if done == len(ids):
                return ids
            self._grow(found.stops[done] - found.starts[done])

    def _grow(self, n_bytes: int) -> None:
        bounds = self._bounds[: self._size + 1]
        text = np.append(self._store[: bounds[-1]], np.zeros(PADDING, np.uint8))
        # A small table grows fourfold to save time, and a large one twofold to save memory.
        factor = 4 if self._size < 2**12 else 2
        del self._slots, self._store
        self._allocate(max(256, factor * self._size), factor * (bounds[-1] + n_bytes) + 2048)
        self._number(_Spans(text, bounds[:-1], bounds[1:] - 1), learn=True)


def hash_tokens(texts: Sequence[str], rule: TokenRule) -> Ragged:
    """Return each text's tokens in order, as 64-bit hashes that never change between releases."""
    return _map_tokens(texts, rule, _Spans.hashes)


def hash_strings(tokens: Sequence[str]) -> NDArray[np.uint64]:
    """Hash whole strings as ``hash_tokens`` hashes tokens."""
    return _Spans.of_strings(tokens).hashes()


def _map_tokens(
    texts: Sequence[str], rule: TokenRule, convert: Callable[[_Spans], NDArray[Any]]
) -> Ragged:
    parts = []
    for batch in in_batches(texts):
        found, offsets = _split(batch, rule)
        parts.append(Ragged(convert(found), offsets))
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([part.values for part in parts])
    return Ragged.from_lengths(values, np.concatenate([part.lengths for part in parts]))


def _split(texts: Sequence[str], rule: TokenRule) -> tuple[_Spans, NDArray[np.intp]]:
    """Return the tokens of some texts, and where each text's tokens start."""
    joined = "".join(texts)
    points = code_points(joined)
    offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.intp, len(texts) + 1)
    table = character_table(rule.analyzer == "word", bool(rule.lowercase), rule.punctuation)
    # A character is written as at most six bytes, and a space may come before it.
    text = np.empty((2 if joined.isascii() else 7) * len(points) + 2 * PADDING, np.uint8)
    words, rows = np.empty(len(points) + 1, np.intp), np.empty_like(offsets)
    while (met := spans.clean(points, offsets, table.entries, text, words, rows)) < 0:
        table.describe(points)
    if met & UNSETTLED and (composed := [normalize("NFC", t) for t in texts]) != list(texts):
        return _split(composed, rule)

    shortest, longest = map(int, rule.ngram_range)
    n_words = rows[-1]
    if rule.analyzer == "word" and longest == 1:
        return _Spans(text, words[:n_words], words[1 : n_words + 1] - 1), rows
    n_units = n_words if rule.analyzer == "word" else words[n_words] + n_words
    units = np.empty(0 if rule.analyzer == "word" else n_units + 1, np.intp)
    starts, stops = np.empty((2, n_units * (longest - shortest + 1)), np.intp)
    analyzer = _ANALYZERS[rule.analyzer]
    sizes = shortest, longest, rule.keep_short
    spans.cut(text, words, rows, analyzer, *sizes, units, starts, stops, offsets)
    return _Spans(text, starts[: offsets[-1]], stops[: offsets[-1]]), offsets
