import sys
import unicodedata

import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from skconcepts.text import TextNormalizer, Tokenizer, _spelling


@pytest.fixture
def nothing_remembered():
    _spelling.speller_for.cache_clear()
    yield
    _spelling.speller_for.cache_clear()


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ({}, "İstanbul, STRASSE & Straße!", "istanbul strasse straße"),
        ({}, "\ufeffsoft\u00adware ❤️ :) ...", "software ❤ :)"),
        ({}, "I can't, won’t; it's Ann's. Let's go", "i can not will not it is ann let us go"),
        ({}, "He's been, I ain't gonna, we'd", "he has been i am not going to we would"),
        ({}, "CA wo ai", "ca wo ai"),
        ({"lowercase": False, "punctuation": "keep"}, "Won't Ann's?", "Will not Ann 's ?"),
        ({"expand_contractions": False}, "Don’t go", "don't go"),
        ({"language": "fr"}, "ce dont", "ce dont"),
        ({"strip_accents": True}, "Résumé Łódź άλφα ǿ", "resume lodz αλφα o"),
        ({"strip_accents": True}, "がき かき мой мои हिन्दी", "が き か き мой мои हिन्दी"),
        ({"strip_accents": True}, unicodedata.normalize("NFD", "мой café"), "мой cafe"),
        ({"digits": "mask"}, "3,000.50 mp3 ٣", "0 mp0 0"),
        ({"digits": "drop"}, "3,000.50 mp3 10:30", "mp3"),
        (
            {"expand_abbreviations": True},
            "Dr. Lee, e.g. U.K.",
            "doctor lee for example united kingdom",
        ),
        ({"stop_words": "english"}, "This is not good", "not good"),
        ({"stop_words": "english"}, "It isn't the computer", "not computer"),
        ({"stop_words": ENGLISH_STOP_WORDS}, "never so good", "never good"),
        ({"stop_words": ["NOT", "so"], "keep_negations": False}, "Not so good", "good"),
        ({"stop_words": ["don't", "i"], "expand_contractions": False}, "I don't", "don't"),
        ({"replacements": {"NY": "New York", "new": "x"}}, "ny any, new", "new york any x"),
        ({"replacements": {"a b": "1", "a b c": "2", "d": ""}}, "a b c a b a d", "2 1 a"),
        ({"replacements": {"US": "usa"}, "lowercase": False}, "US us", "usa us"),
        ({"word_form": "stem"}, "Meeting meetings", "meet meet"),
        ({"word_form": "stem", "language": "de"}, "Häuser", "haus"),
        ({"word_form": "lemma"}, "Geese were playing, gone in 1990s", "goose be play go in 1990s"),
        ({"word_form": "lemma", "language": "de"}, "Häuser", "haus"),
    ],
)
def test_normalized_text(settings, text, expected):
    assert TextNormalizer(**settings).transform([text])[0] == expected


def test_rows_keep_their_form():
    rows = ["Don't go.", ["Don't", "go", "."], ["Do it.", "Go on."], [["ca", "n't"], ["!"]], None]
    expected = ["do not go", ["do", "not", "go"], ["do it", "go on"], [["can", "not"], []], []]
    assert TextNormalizer().transform(rows).tolist() == expected
    assert rows[3][0] == ["ca", "n't"]


@given(st.lists(st.sampled_from([*"aIé1 .'-", "n't", "ca", "it", "'s", " the "])).map("".join))
def test_text_and_its_tokens_give_the_same_words(text):
    normalizer = TextNormalizer(stop_words="english", digits="mask", strip_accents=True)
    tokens = Tokenizer().transform([text])
    assert normalizer.transform([text])[0].split() == normalizer.transform(tokens)[0]


def test_each_distinct_word_is_stemmed_once(monkeypatch, nothing_remembered):
    seen, stem = [], Stemmer.Stemmer("english").stemWord

    def record(word, _):
        seen.append(word)
        return stem(word)

    monkeypatch.setattr(_spelling, "make_stemmer", lambda _: record)
    assert set(TextNormalizer(word_form="stem").transform(["dogs ran, dogs ran"] * 9)) == {
        "dog ran dog ran"
    }
    monkeypatch.setattr(_spelling, "_MOST_REMEMBERED", 3)
    for text in ("dogs sat", "ran"):  # the first passes the limit
        TextNormalizer(word_form="stem").transform([text])
    assert seen == ["dogs", "ran", "sat", "ran"]


def test_a_changed_list_takes_effect():
    normalizer = TextNormalizer(stop_words=["a"], replacements={"b": "x"})
    assert normalizer.transform(["a b c d"])[0] == "x c d"
    normalizer.stop_words.append("c")
    normalizer.replacements["b"] = "y"
    assert normalizer.transform(["a b c d"])[0] == "y d"


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ({"stop_words": ["Of course", "york"]}, "OF  course, a course of York", "a course of"),
        ({"stop_words": ["new york"]}, "new. York", "new york"),
        ({"stop_words": ["well-known", "it's"]}, "It’s well-known: all is well", "all is well"),
        ({"stop_words": ["no longer", "do not care"]}, "No longer, I don't care", "no i not"),
        ({"stop_words": ["don't"], "keep_negations": False}, "I don't, you do", "i you do"),
        ({"stop_words": ["ny times"], "replacements": {"new york": "ny"}}, "a New York Times", "a"),
        ({"stop_words": ["à propos"], "language": "fr"}, "A\u0300 propos à toi", "à toi"),
        ({"stop_words": ["of course"]}, ["yes", "of course", "of", "course"], ["yes"]),
    ],
)
def test_stop_words_of_several_tokens(settings, text, expected):
    assert TextNormalizer(**settings).transform([text])[0] == expected


@pytest.mark.parametrize(("word_form", "module"), [("stem", "Stemmer"), ("lemma", "simplemma")])
def test_only_stems_and_lemmas_need_the_extra(monkeypatch, nothing_remembered, word_form, module):
    with pytest.raises(ValueError, match="language='xx'"):
        TextNormalizer(word_form=word_form, language="xx").fit(["a"])
    monkeypatch.setitem(sys.modules, module, None)
    assert TextNormalizer(stop_words="english").transform(["The dogs"])[0] == "dogs"
    with pytest.raises(ImportError, match='"text" extra'):
        TextNormalizer(word_form=word_form).fit(["dogs"])


def test_a_negative_number_keeps_its_sign():
    assert (
        TextNormalizer().transform(["From -5 (-3.5) to 5-6 - fine"])[0]
        == "from -5 -3.5 to 5 6 fine"
    )
