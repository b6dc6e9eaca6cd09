"""Stems and lemmas, from the libraries of the ``text`` extra."""

from collections.abc import Callable

from skconcepts._core.extras import import_extra
from skconcepts.text import _english

Reducer = Callable[[str, str | None], str]

_LONGEST_WORD = 60
# Universal and Penn Treebank tags, by the rules that they call for.
WORD_CLASSES = {
    tag: word_class
    for word_class, tags in {
        "noun": "NOUN NN NNS",
        "name": "PROPN NNP NNPS",
        "verb": "VERB AUX MD VB VBD VBG VBN VBP VBZ",
        "adjective": "ADJ JJ JJR JJS",
        "adverb": "ADV RB RBR RBS",
        "fixed": "ADP IN SCONJ CCONJ CC INTJ UH",
    }.items()
    for tag in tags.split()
}


def make_stemmer(language: str) -> Reducer:
    """Return Snowball's stemmer, which has no use for a word's class."""
    stemmers = import_extra("Stemmer", "text")
    try:
        stem = stemmers.Stemmer(language, 0).stemWord  # no cache: each word comes once
    except KeyError:
        raise ValueError(
            f"There is no stemmer for language={language!r}. Give the two-letter code of one of: "
            f"{', '.join(stemmers.algorithms())}."
        ) from None
    return lambda word, _: stem(word)


def make_lemmatizer(language: str) -> Reducer:
    """Return simplemma's lemmatiser, corrected for the word's class where that is known."""
    simplemma = import_extra("simplemma", "text")

    def look_up(word: str) -> str:
        lemma = simplemma.lemmatize(word, language)
        if language != "en":
            return lemma
        usual = lemma if lemma == word else _english.MISTAKEN_LEMMAS.get(lemma, lemma)
        return _english.MISTAKEN_WORDS.get(word.lower(), usual)

    try:
        look_up("a")
    except ValueError:
        raise ValueError(
            f"simplemma has no dictionary for language={language!r}. Give a code such as 'en'."
        ) from None

    def lemmatize(word: str, word_class: str | None) -> str:
        if len(word) > _LONGEST_WORD or word[0].isdigit() or word_class in ("name", "fixed"):
            return word
        if word_class is None:
            return look_up(word)
        lemma = _by_class(word.lower(), word_class, look_up)
        return word if lemma == word.lower() and word_class != "verb" else lemma

    return lemmatize


def _by_class(word: str, word_class: str, look_up: Callable[[str], str]) -> str:
    """The dictionary has one lemma a word. Accept it only for an inflection of the right class."""
    lemma = look_up(word)
    if word_class == "noun":
        is_plural = word.endswith(("s", "men", "children", "a", "ae", "i"))
        return _english.IRREGULAR_PLURALS.get(word, lemma if is_plural else word)
    if word_class == "adverb" and word in ("better", "best"):
        return "well"
    if word_class != "verb":
        return lemma if word.endswith(("er", "est", "worse", "worst")) else word
    if word in _english.IRREGULAR_VERBS:
        return _english.IRREGULAR_VERBS[word]
    # "building" is listed as a noun. Its verb is the stem whose other forms lead back to it.
    for ending in ("ing", "ed", "s") if lemma == word else ():
        stem = word.removesuffix(ending)
        if stem != word and len(stem) > 1 and not word.endswith(("ss", "eed")):
            doubled = [stem[:-1]] if stem[-1] == stem[-2] else []
            if ending == "s":
                return stem if look_up(f"{stem}ed") == stem or look_up(f"{stem}d") == stem else word
            for verb in (look_up(f"{stem}ed"), *doubled, stem, f"{stem}e"):
                if verb in (stem, f"{stem}e", *doubled) and look_up(f"{verb}s") == verb:
                    return verb
    return lemma
