"""One spelling for each word."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple, Self

from sklearn.exceptions import NotFittedError

from skconcepts._core import characters
from skconcepts._core.columns import split_columns
from skconcepts._core.validation import check_flag, check_option
from skconcepts.text import _english
from skconcepts.text._documents import Documents, Objects, TextStep, read_documents, read_words
from skconcepts.text._rewriting import Replacements, expand_contractions
from skconcepts.text._sentences import Boundaries
from skconcepts.text._shapes import lower, shape_of
from skconcepts.text._tokenizer import EMOTICON, token_pattern, tokenize
from skconcepts.text._word_forms import WORD_CLASSES, Reducer, make_lemmatizer, make_stemmer

_NUMBER = re.compile(r"\d++(?:[.,]\d++){0,20}")
_STROKES = str.maketrans("øØłŁđĐħĦı", "oOlLdDhHi")
# Only on Latin and Greek letters are marks mere accents: й and が are letters of their own.
_ACCENTS = re.compile("(?<=[A-Za-z\u00c0-\u024f\u0370-\u03ff])[\u0300-\u036f]+")


class TextNormalizer(TextStep):
    """Give each word one spelling, and drop those that carry nothing.

    A row comes back in the form that it had: a string (of words with a space between them), a
    list of tokens, or a list of sentences. The steps run in the order of the parameters, on each
    distinct word once. Nothing is learned, so ``fit`` is optional.

    Parameters
    ----------
    replacements : dict or None, default=None
        Words or phrases, each with the text that takes its place. They match whole tokens, in any
        case if ``lowercase``.
    expand_contractions : bool, default=True
        Write "can't" as "can not". English only.
    expand_abbreviations : bool, default=False
        Write out common English ones, such as "e.g.", "Dr." and "U.K.".
    punctuation : {"drop", "keep"}, default="drop"
        What becomes of tokens of punctuation or symbols, and of the possessive "'s". Emoji and
        emoticons always stay.
    digits : {"keep", "mask", "drop"}, default="keep"
        "mask" writes each number as 0. "drop" removes tokens that have digits and no letter.
    stop_words : "english", list of str or None, default=None
        Words to remove, in any case. The English list holds only function words.
    keep_negations : bool, default=True
        Never remove an English negation, such as "not" or "never", even if it is listed.
    lowercase : bool, default=True
        Put words in lower case.
    word_form : {"stem", "lemma"} or None, default=None
        Reduce words to Snowball stems or to dictionary forms. Both need the ``text`` extra.
    strip_accents : bool, default=False
        Remove accents from Latin and Greek letters.
    language : str, default="en"
        The ISO 639-1 code of the language, for stems and lemmas.
    tagger : fitted SequenceTagger or None, default=None
        Gives the Universal or Penn parts of speech by which English lemmas are chosen. Cloning
        keeps it fitted. X may instead be the table of tokens and tags that its ``transform`` gives.

    References
    ----------
    Porter (1980), "An algorithm for suffix stripping", Program 14(3).

    Examples
    --------
    >>> from skconcepts.text import TextNormalizer
    >>> TextNormalizer(stop_words="english").transform(["The café wasn't GOOD!"])[0]
    'café not good'
    >>> TextNormalizer(word_form="stem", digits="mask").transform([["12", "meetings", "."]])[0]
    ['0', 'meet']
    """

    _output_name = "text"

    def __init__(
        self,
        *,
        replacements: Any = None,
        expand_contractions: bool = True,
        expand_abbreviations: bool = False,
        punctuation: str = "drop",
        digits: str = "keep",
        stop_words: Any = None,
        keep_negations: bool = True,
        lowercase: bool = True,
        word_form: str | None = None,
        strip_accents: bool = False,
        language: str = "en",
        tagger: Any = None,
    ) -> None:
        self.replacements = replacements
        self.expand_contractions = expand_contractions
        self.expand_abbreviations = expand_abbreviations
        self.punctuation = punctuation
        self.digits = digits
        self.stop_words = stop_words
        self.keep_negations = keep_negations
        self.lowercase = lowercase
        self.word_form = word_form
        self.strip_accents = strip_accents
        self.language = language
        self.tagger = tagger

    def __sklearn_clone__(self) -> Self:
        # The tagger was trained on other data, and nothing here could fit it again.
        return super().__sklearn_clone__().set_params(tagger=self.tagger)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Validate the parameters and X. Nothing is learned."""
        self._prepare()
        _read_tagged(X)
        return self

    def transform(self, X: Any) -> Objects:
        """Return the normalised rows, in a 1-D array."""
        plan = self._prepare()
        documents, tags = _read_tagged(X)
        uses_tags = self.word_form == "lemma" and self.language == "en"
        if uses_tags and tags is None and self.tagger is not None:
            pieces, tags = self._tag(documents.pieces)
        else:
            pieces = [tokenize(piece, plan.pattern) for piece in documents.pieces]
        forms = _Memo(partial(self._spell, plan))
        results = []
        for at, (piece, tokens) in enumerate(zip(documents.pieces, pieces, strict=True)):
            classes = list(map(WORD_CLASSES.get, tags[at])) if uses_tags and tags else None
            if plan.replacements:
                plan.replacements.apply(tokens)
            if plan.expands:
                expand_contractions(tokens, classes)
            keys = zip(tokens, classes, strict=True) if classes else tokens
            words = chain.from_iterable(map(forms.__getitem__, keys))
            results.append(" ".join(words) if isinstance(piece, str) else list(words))
        return documents.regroup(results)

    def _prepare(self) -> "_Plan":
        for name in ("expand_contractions", "expand_abbreviations", "keep_negations"):
            check_flag(name, getattr(self, name))
        check_flag("lowercase", self.lowercase)
        check_flag("strip_accents", self.strip_accents)
        check_option("punctuation", self.punctuation, ["drop", "keep"])
        check_option("digits", self.digits, ["keep", "mask", "drop"])
        check_option("word_form", self.word_form, ["stem", "lemma", None])
        if not (isinstance(self.language, str) and re.fullmatch("[a-z]{2,3}", self.language)):
            raise ValueError(
                f"language must be a code such as 'en' or 'de'; got {self.language!r}."
            )
        is_english = self.language == "en"
        if self.tagger is not None:
            _check_tagger(self.tagger, is_english)
        expands = is_english and bool(self.expand_contractions)
        pattern = token_pattern(expands or self.tagger is not None, True)
        replacements = None
        if self.replacements is not None:
            replacements = Replacements(self.replacements, pattern, bool(self.lowercase))
        stop_words = read_stop_words(self.stop_words)
        if self.keep_negations:
            stop_words -= {w for w in stop_words if w in _english.NEGATIONS or w.endswith("n't")}
        make = {"stem": make_stemmer, "lemma": make_lemmatizer}.get(self.word_form or "")
        return _Plan(
            pattern, replacements, expands, stop_words, make(self.language) if make else None
        )

    def _tag(self, pieces: list[Any]) -> tuple[list[list[str]], list[list[Any]]]:
        """Return each piece's tokens and their tags. Text is tagged a sentence at a time."""
        pattern, split = token_pattern(True, True), Boundaries().split
        groups = [
            [tokenize(s, pattern) for s in (split(piece) if isinstance(piece, str) else [piece])]
            for piece in pieces
        ]
        sentences = [sentence for group in groups for sentence in group if sentence]
        tags = chain.from_iterable(self.tagger.predict(sentences) if sentences else [])
        tokens = [list(chain.from_iterable(group)) for group in groups]
        return tokens, [list(islice(tags, len(piece))) for piece in tokens]

    def _spell(self, plan: "_Plan", key: str | tuple[str, str | None]) -> list[str]:
        """Return the words, if any, that a token becomes. It may come with its class."""
        token, word_class = (key, None) if isinstance(key, str) else key
        if token.isalpha() and token.isascii() and not self.expand_abbreviations:  # most are
            return [word] if (word := self._spell_word(plan, token, word_class)) else []
        if not token.isascii():
            token = "".join(c for c in shape_of(token)[0] if _role(c) != characters.IGNORED)
            token = token.replace("’", "'")
        words = [token]
        if self.expand_abbreviations and self.language == "en":
            words = _english.EXPANSIONS.get(lower(token), token).split()
        elif not token.isalnum():
            words = token.split()
        if plan.expands and "'" in token[1:]:  # a contraction that came as one token
            words = [part for word in words for part in _take_apart(word)]
        spelt = (self._spell_word(plan, word, word_class) for word in words)
        return [word for word in spelt if word]

    def _spell_word(self, plan: "_Plan", word: str, word_class: str | None) -> str:
        lowered = lower(word)
        if lowered in plan.stop_words:
            return ""
        if not word.isalpha():
            is_possessive = lowered == "'s" and word_class != "verb" and plan.expands
            if self.punctuation == "drop" and (is_possessive or _is_punctuation(word)):
                return ""
            if self.digits == "mask":
                word, lowered = _NUMBER.sub("0", word), _NUMBER.sub("0", lowered)
            elif self.digits == "drop" and _NUMBER.search(word) and not any(map(str.isalpha, word)):
                return ""
        if plan.reduce is not None:
            # A capital helps the dictionary, but hinders the stemmer.
            is_plain = self.lowercase and self.word_form == "stem"
            word = plan.reduce(lowered if is_plain else word, word_class)
            lowered = lower(word)
        word = lowered if self.lowercase else word
        if self.strip_accents and not word.isascii():
            bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word)).translate(_STROKES)
            word = unicodedata.normalize("NFC", bare)
        return word


class _Plan(NamedTuple):
    pattern: re.Pattern[str]
    replacements: Replacements | None
    expands: bool
    stop_words: frozenset[str]
    reduce: Reducer | None


class _Memo(dict[Any, list[str]]):
    def __init__(self, work: Callable[[Any], list[str]]) -> None:
        self.work = work

    def __missing__(self, key: Any) -> list[str]:
        self[key] = result = self.work(key)
        return result


def read_stop_words(stop_words: Any) -> frozenset[str]:
    """Read the parameter, as words in lower case."""
    if isinstance(stop_words, str):
        check_option("stop_words, if not a list,", stop_words, ["english", None])
        return _english.STOP_WORDS
    return frozenset(lower(shape_of(word)[0]) for word in read_words(stop_words, "stop_words"))


@cache
def _role(character: str) -> int:
    return characters.character_table(True, False, "drop").role(character)


def _is_punctuation(word: str) -> bool:
    roles = {_role(character) for character in set(word) - {"_"}}
    has_content = characters.LETTER in roles or characters.SOLO in roles
    return not (has_content or re.fullmatch(EMOTICON, word))


def _take_apart(word: str) -> list[str]:
    parts = tokenize(word, token_pattern(True, False))
    if not any(lower(part) in _english.CLITICS for part in parts):
        return [word]
    expand_contractions(parts)
    return parts


def _check_tagger(tagger: Any, is_english: bool) -> None:
    if not hasattr(tagger, "predict"):
        raise TypeError(f"tagger must be a fitted SequenceTagger or None; got {tagger!r:.60}.")
    if not is_english:
        raise ValueError("A tagger guides English lemmas only. Set language='en' or tagger=None.")
    if hasattr(tagger, "scheme") and not hasattr(tagger, "tags_"):
        raise NotFittedError(
            "tagger is not fitted. Fit it on tagged sentences first; as a value in a parameter "
            "grid, wrap it in sklearn.frozen.FrozenEstimator."
        )
    if hasattr(tagger, "tags_") and WORD_CLASSES.keys().isdisjoint(tagger.tags_):
        raise ValueError(
            "tagger must give Universal or Penn parts of speech, such as NOUN or NN; its tags are "
            f"{list(tagger.tags_)!r:.60}."
        )


def _read_tagged(X: Any) -> tuple[Documents, list[Any] | None]:
    """Read X, with each piece's tags if it is a table of tokens and tags."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2 or shape[1] != 2:
        return read_documents(X), None
    documents, tags = map(read_documents, split_columns(X))
    sizes = [[len(p) if type(p) is list else -1 for p in d.pieces] for d in (documents, tags)]
    if sizes[0] != sizes[1] or -1 in sizes[0]:
        raise ValueError(
            "X has two columns, which must then hold lists of tokens and a tag for each token. "
            "For text, select one column."
        )
    return documents, tags.pieces
