import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skconcepts.text import Tokenizer

PARTS = [*"aeIsU019 .,'’-@/:()\n!\"é\u0301\u200d我👍🏽한", "n't", "http://", "Mr", ".com", "dont"]
texts = st.lists(st.sampled_from(PARTS), max_size=20).map("".join)


def tokens(text, **settings):
    return Tokenizer(**settings).transform([text])[0]


@pytest.mark.parametrize(
    "marked",
    [
        "do|n't",
        "U.K.",
        "I|'m sure she|’ll say it|'s Ann|'s|, ca|n’t you see|?",
        "WO|N'T should|n't|'ve can|not gon|na do|nt",
        "O'Neil|'s at six o'clock|, the dogs|' bowl|, '|quoted|'",
        "Ms. Lee and J. R. Smith|, Ph.D.|, of AT&T Inc. left the U.S. at 9 a.m.",
        "No. 5 said no|.",
        "e.g. this|, etc|...",
        "$|3,000.50 is 12.5|% of 1e-3 or .5 on 01/02/2024 at 10:30|pm|.",
        "the 1990s|, 2nd|, 5|kg|, 1990|-|2000|, 2024-02-01|, 713-853-3989",
        "(|https://en.wikipedia.org/wiki/Python_(language)|)|, www.a.org/b?c=1&d=2|.",
        "mail a.b+c@mail.example.co.uk|, see example.com or report.pdf|!",
        "@ann likes #NLP and C++ :-) <3",
        "well|-|known e-mail -- non-stop|?!",
        "ok|👍🏽|👨‍👩‍👧|🇬🇧|🇫🇷|❤️|!",
        "résumé हिन्दी भाषा мой|, “|İstanbul|”",
        "我|喜|欢|Python|。",
        "It ended|.|Then more",
    ],
)
def test_tokens(marked):
    assert tokens(marked.replace("|", "")) == marked.replace("|", " ").split()


def test_options():
    text = "don't over-eat well-fed qtr. Ann's"
    settings = {"split_contractions": False, "split_hyphens": False, "abbreviations": ["Qtr."]}
    assert tokens(text, **settings) == text.split()
    assert len(tokens(text)) == 10


def test_byte_order_mark_and_odd_spaces_are_no_tokens():
    assert tokens("\ufeffOne\u00a0two\r\n\tthree\u200b\x00 ") == ["One", "two", "three"]


@given(texts, st.sampled_from(["NFC", "NFD"]))
def test_spans_slice_the_text_as_given(text, form):
    written = unicodedata.normalize(form, text)
    sliced = [written[start:stop] for start, stop in Tokenizer().spans([written])[0]]
    assert [unicodedata.normalize("NFC", token) for token in sliced] == tokens(text)


@given(texts | st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_no_visible_character_is_lost(text):
    expected = "".join(unicodedata.normalize("NFC", text).split())
    assert "".join(tokens(text)).replace("\u200d", "") == expected.replace("\u200d", "")


def test_sentences_stay_apart():
    rows = [["Go on.", "Stop."], ["Hi."], [["a", "b"]], None]
    expected = [[["Go", "on", "."], ["Stop", "."]], [["Hi", "."]], [["a", "b"]], []]
    assert Tokenizer().transform(rows).tolist() == expected
    assert Tokenizer().spans(rows[:1])[0][1].tolist() == [[0, 4], [4, 5]]
    with pytest.raises(TypeError, match="no positions"):
        Tokenizer().spans(rows)
