"""Changes that depend on neighbouring tokens. Each keeps their number, so that tags still fit."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from skconcepts._core.validation import check_option
from skconcepts.text import _english
from skconcepts.text._documents import read_words
from skconcepts.text._shapes import lower
from skconcepts.text._tokenizer import tokenize

_SECOND_HALVES = frozenset(
    written.replace("'", apostrophe)
    for half in {*_english.CLITICS, *(second for _, second in _english.FUSED)} - {"not"}
    for written in (half, half.upper())
    for apostrophe in "'’"
)
_PERFECT = {"'s": "has", "'d": "had"}
_TO_BE = {"i": "am", "you": "are", "we": "are", "they": "are"}


def expand_contractions(tokens: list[str], classes: list[Any] | None = None) -> None:
    """Write out both halves of each split contraction, in place."""
    if _SECOND_HALVES.isdisjoint(tokens):
        return
    for at in [at for at, token in enumerate(tokens) if token in _SECOND_HALVES and at]:
        first, second = lower(tokens[at - 1]), lower(tokens[at])
        following = lower(tokens[at + 1]) if at + 1 < len(tokens) else ""
        if (first, second) in _english.FUSED:
            full = _english.FUSED[first, second]
        elif second == "n't":
            full = _english.BEFORE_NOT.get(first, first), "not"
        elif (first, second) == ("let", "'s"):
            full = first, "us"
        elif second in _PERFECT and following in ("been", "got"):
            full = first, _PERFECT[second]
        elif second == "'s" and not (
            classes[at] == "verb" if classes else first in _english.BEFORE_IS
        ):
            continue
        elif second in _english.CLITICS:
            full = first, _english.CLITICS[second]
        else:
            continue
        if first == "ai" and at > 1 and full[0] == "is":
            full = _TO_BE.get(lower(tokens[at - 2]), "is"), "not"
        if full[0] != first:
            tokens[at - 1] = full[0].title() if tokens[at - 1][0].isupper() else full[0]
        tokens[at] = full[1]


def is_negation(word: str) -> bool:
    """Tell an English negation, given in lower case."""
    return word in _english.NEGATIONS or word.endswith("n't")


def read_replacements(replacements: Any) -> tuple[tuple[str, str], ...]:
    """Read the parameter, as pairs."""
    if replacements is None:
        return ()
    if not isinstance(replacements, Mapping) or not all(
        isinstance(old, str) and isinstance(new, str) and old.strip()
        for old, new in replacements.items()
    ):
        raise ValueError(
            "replacements must be None or a dict from words or phrases to strings; got "
            f"{replacements!r:.60}."
        )
    return tuple(replacements.items())


def read_stop_words(stop_words: Any) -> frozenset[str]:
    """Read the parameter, as words and phrases in lower case."""
    if isinstance(stop_words, str):
        check_option("stop_words, if not a list,", stop_words, ["english", None])
        return _english.STOP_WORDS
    return _lower_all(tuple(read_words(stop_words, "stop_words")))


@lru_cache(maxsize=8)
def _lower_all(words: tuple[str, ...]) -> frozenset[str]:
    return frozenset(lower(normalize("NFC", word)).strip() for word in words)


class _Phrases:
    """Words and phrases, each with a text, matched on whole tokens with the longest first."""

    def __init__(
        self, pairs: Iterable[tuple[str, str]], pattern: re.Pattern[str], any_case: bool
    ) -> None:
        self.any_case = any_case
        self.phrases: dict[tuple[str, ...], str] = {}
        for old, new in pairs:
            # Tokens that the user made may be cut less finely than ours.
            for tokens in filter(None, (tokenize(old, pattern), old.split(), [old])):
                self.phrases[tuple(self._keys(tokens))] = new
        self.firsts = {phrase[0] for phrase in self.phrases}
        self.sizes = sorted(set(map(len, self.phrases)), reverse=True)

    def _keys(self, tokens: list[str]) -> list[str]:
        if "".join(tokens).isascii():
            return list(map(str.lower, tokens)) if self.any_case else tokens
        composed = [normalize("NFC", token) for token in tokens]
        return list(map(lower, composed)) if self.any_case else composed

    def _find(self, tokens: list[str]) -> Iterator[tuple[int, int, str]]:
        """Yield the start, stop and text of each match. None overlaps another."""
        keys, done = self._keys(tokens), 0
        for at in [at for at, key in enumerate(keys) if key in self.firsts]:
            for size in self.sizes if at >= done else ():
                if (phrase := tuple(keys[at : at + size])) in self.phrases:
                    done = at + len(phrase)
                    yield at, done, self.phrases[phrase]
                    break


class Replacements(_Phrases):
    """The user's words and phrases, and what takes their place."""

    def apply(self, tokens: list[str]) -> None:
        """Put each replacement in its phrase's first token, and empty the others."""
        for start, stop, new in self._find(tokens):
            tokens[start:stop] = [new, *[""] * (stop - start - 1)]


class StopPhrases(_Phrases):
    """Those of the stop words that are several tokens, such as "of course" and "well-known"."""

    def __init__(
        self,
        stop_words: Collection[str],
        pattern: re.Pattern[str],
        expands_contractions: bool,
        keep_negations: bool,
    ) -> None:
        self.keep_negations, phrases = keep_negations, []
        for phrase in stop_words:
            tokens = tokenize(phrase, pattern)
            if expands_contractions:
                expand_contractions(tokens)
            # A phrase whose words go anyway is not worth looking for.
            if len(tokens) > 1 and not all(t in stop_words or self._keeps(t) for t in tokens):
                phrases += [(phrase, ""), (" ".join(tokens), "")]
        super().__init__(phrases, pattern, any_case=True)

    def apply(self, tokens: list[str]) -> None:
        """Empty the tokens of each phrase."""
        places = [at for at, token in enumerate(tokens) if token]  # a replacement leaves gaps
        for start, stop, _ in self._find([tokens[at] for at in places]):
            for at in places[start:stop]:
                tokens[at] = " ".join(filter(self._keeps, tokens[at].split()))

    def _keeps(self, word: str) -> bool:
        return self.keep_negations and is_negation(lower(word))
