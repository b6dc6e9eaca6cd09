"""What the normaliser makes of one token. Answers are remembered from call to call."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from skconcepts._core import characters
from skconcepts.text import _english
from skconcepts.text._rewriting import Replacements, StopPhrases, expand_contractions, is_negation
from skconcepts.text._shapes import lower
from skconcepts.text._tokenizer import EMOTICON, token_pattern, tokenize
from skconcepts.text._word_forms import make_lemmatizer, make_stemmer

_NUMBER = re.compile(r"\d++(?:[.,]\d++){0,20}")
_STROKES = str.maketrans("øØłŁđĐħĦı", "oOlLdDhHi")
# Only on Latin and Greek letters are marks mere accents: й and が are letters of their own.
_ACCENTS = re.compile("(?<=[A-Za-z\u00c0-\u024f\u0370-\u03ff])[\u0300-\u036f]+")
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 2**17, 64

Key = str | tuple[str, str | None]


class Settings(NamedTuple):
    """The normaliser's parameters, validated and hashable."""

    replacements: tuple[tuple[str, str], ...]
    splits_contractions: bool
    expands_contractions: bool
    expands_abbreviations: bool
    punctuation: str
    digits: str
    stop_words: frozenset[str]
    keep_negations: bool
    lowercase: bool
    word_form: str | None
    strip_accents: bool
    language: str


class Speller(dict[Key, str]):
    """Maps a token, alone or with its word class, to the words that it becomes, a line each."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.pattern = settings, token_pattern(settings.splits_contractions, True)
        self.replacements = Replacements(settings.replacements, self.pattern, settings.lowercase)
        self.stop_words = settings.stop_words
        if settings.keep_negations:
            self.stop_words -= set(filter(is_negation, self.stop_words))
        rules = self.pattern, settings.expands_contractions, settings.keep_negations
        self.stop_phrases = StopPhrases(self.stop_words, *rules)
        make = {"stem": make_stemmer, "lemma": make_lemmatizer}.get(settings.word_form or "")
        self.reduce = make(settings.language) if make else None

    def rewrite(self, tokens: list[str], classes: list[str | None] | None) -> None:
        """Make the changes that depend on neighbours, in place."""
        if self.replacements.phrases:
            self.replacements.apply(tokens)
        if self.settings.expands_contractions:
            expand_contractions(tokens, classes)
        if self.stop_phrases.phrases:
            self.stop_phrases.apply(tokens)

    def spell(self, keys: Iterable[Key]) -> list[str]:
        """Return the words that some tokens become."""
        words = list(filter(None, map(self.__getitem__, keys)))
        return "\n".join(words).split("\n") if "\n" in "".join(words) else words

    def bound_memory(self) -> None:
        """Call after a batch, so that a large vocabulary does not outlive it."""
        if len(self) > _MOST_REMEMBERED:
            self.clear()

    def __missing__(self, key: Key) -> str:
        token, word_class = (key, None) if isinstance(key, str) else key
        if token.isalpha() and token.isascii() and not self.settings.expands_abbreviations:
            words = self._spell(token, word_class)
        else:
            spelt = [self._spell(word, word_class) for word in self._words(token)]
            words = "\n".join(filter(None, spelt))
        if len(token) <= _LONGEST_REMEMBERED:
            self[key] = words
        return words

    def _words(self, token: str) -> list[str]:
        if not token.isascii():
            token = unicodedata.normalize("NFC", token)
            if not token.isalpha():
                token = "".join(c for c in token if _role(c) != characters.IGNORED)
                token = token.replace("’", "'")
        if self.settings.expands_abbreviations:
            token = _english.EXPANSIONS.get(lower(token), token)
        if self.settings.expands_contractions and "'" in token[1:]:  # it came as one token
            return [part for word in token.split() for part in _take_apart(word)]
        return token.split()

    def _spell(self, word: str, word_class: str | None) -> str:
        lowered, settings = lower(word), self.settings
        if lowered in self.stop_words:
            return ""
        if not word.isalpha():
            is_possessive = lowered == "'s" and word_class != "verb"
            is_idle = (is_possessive and settings.expands_contractions) or _is_punctuation(word)
            if settings.punctuation == "drop" and is_idle:
                return ""
            if settings.digits == "mask":
                word, lowered = _NUMBER.sub("0", word), _NUMBER.sub("0", lowered)
            elif settings.digits == "drop" and _is_number(word):
                return ""
        if self.reduce is not None:
            # A capital helps the dictionary, but hinders the stemmer.
            is_plain = settings.lowercase and settings.word_form == "stem"
            word = self.reduce(lowered if is_plain else word, word_class)
            lowered = lower(word)
        word = lowered if settings.lowercase else word
        if settings.strip_accents and not word.isascii():
            bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word)).translate(_STROKES)
            word = unicodedata.normalize("NFC", bare)
        return word


# Shared by equal normalisers, such as the clones of a search.
speller_for = lru_cache(maxsize=4)(Speller)


@cache
def _role(character: str) -> int:
    return characters.character_table(True, False, "drop").role(character)


def _is_punctuation(word: str) -> bool:
    roles = {_role(character) for character in set(word) - {"_"}}
    has_content = characters.LETTER in roles or characters.SOLO in roles
    return not (has_content or re.fullmatch(EMOTICON, word))


def _is_number(word: str) -> bool:
    return bool(_NUMBER.search(word)) and not any(map(str.isalpha, word))


def _take_apart(word: str) -> list[str]:
    parts = tokenize(word, token_pattern(True, False))
    if not any(lower(part) in _english.CLITICS for part in parts):
        return [word]
    expand_contractions(parts)
    return parts
