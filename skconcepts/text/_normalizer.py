"""One spelling for each word."""

import re
from itertools import chain, islice
from typing import Any, Self

from sklearn.exceptions import NotFittedError

from skconcepts._core.columns import split_columns
from skconcepts._core.validation import check_flag, check_option
from skconcepts.text._documents import Documents, Objects, TextStep, read_documents
from skconcepts.text._rewriting import read_replacements, read_stop_words
from skconcepts.text._sentences import Boundaries
from skconcepts.text._spelling import Settings, Speller, speller_for
from skconcepts.text._tokenizer import token_pattern, tokenize
from skconcepts.text._word_forms import WORD_CLASSES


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
        Words or phrases to remove, in any case. The English list holds only function words.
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
        speller = self._prepare()
        documents, tags = _read_tagged(X)
        uses_tags = self.word_form == "lemma" and self.language == "en"
        if uses_tags and tags is None and self.tagger is not None:
            pieces, tags = self._tag(documents.pieces)
        else:
            pieces = [tokenize(piece, speller.pattern) for piece in documents.pieces]
        results = []
        for at, (piece, tokens) in enumerate(zip(documents.pieces, pieces, strict=True)):
            classes = list(map(WORD_CLASSES.get, tags[at])) if uses_tags and tags else None
            speller.rewrite(tokens, classes)
            words = speller.spell(zip(tokens, classes, strict=True) if classes else tokens)
            results.append(" ".join(words) if isinstance(piece, str) else words)
        speller.bound_memory()
        return documents.regroup(results)

    def _prepare(self) -> Speller:
        check_flag("expand_contractions", self.expand_contractions)
        check_flag("expand_abbreviations", self.expand_abbreviations)
        check_flag("keep_negations", self.keep_negations)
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
        settings = Settings(
            replacements=read_replacements(self.replacements),
            splits_contractions=expands or self.tagger is not None,
            expands_contractions=expands,
            expands_abbreviations=is_english and self.expand_abbreviations,
            punctuation=self.punctuation,
            digits=self.digits,
            stop_words=read_stop_words(self.stop_words),
            keep_negations=self.keep_negations,
            lowercase=self.lowercase,
            word_form=self.word_form,
            strip_accents=self.strip_accents,
            language=self.language,
        )
        return speller_for(settings)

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
