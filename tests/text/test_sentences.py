import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skconcepts.text import SentenceSplitter, Tokenizer

PARTS = [*"aI1 .!?\"')\n\r。é-", ". ", "Mr", "The", "U.K", "\n\n"]
texts = st.lists(st.sampled_from(PARTS), max_size=25).map("".join)
EXAMPLES = [
    "Ms. Lee left the U.K. today. |She is well.",
    "She left the U.K. |Then she met Dr. Jones of the U.S. Army at 5 p.m. on Jan. 3.",
    "J. R. R. Tolkien and J. A. Smith wrote it. |So did I. |Nobody read it.",
    "It rose 3.5% to $1.20. |See https://a.org/b.html?c=1. |Mail a.b@c.org. |ok then",
    'He said "Stop." |"Why?" she asked. |(It was late.) |Really?! |Yes.',
    "See Fig. 3 and No. 5, e.g. The Times. |I said no. |It took 5 ms. |That is fast.",
    "Well... maybe not... |But who knows?",
    "It is old.[1] |It is good. :) |Buy it.",
    "我喜欢猫。|你呢？|「好。」|「不。」",
    "यह घर है। |वह भी है।",
    "Он ушёл. |Она осталась.",
]


@pytest.mark.parametrize(
    "marked",
    [
        *EXAMPLES,
        "A heading\n\n|A line that is\nwrapped ends here.\n|Next.",
        "A heading\r\n\r\n|A line that is\r\nwrapped.\r\n",
        "Steps:\n|1. Mix it.\n|2. Bake it\n|- and serve",
        "Ask Dr.\n\n|New paragraph",
    ],
)
def test_sentences(marked):
    expected = [sentence.strip() for sentence in marked.split("|")]
    assert SentenceSplitter().transform([marked.replace("|", "")])[0] == expected


@pytest.mark.parametrize("marked", EXAMPLES[:7])
def test_tokens_split_where_their_text_does(marked):
    tokens = Tokenizer().transform([marked.replace("|", "")])
    assert SentenceSplitter().transform(tokens)[0] == Tokenizer().transform([marked.split("|")])[0]


def test_split_lines_and_paragraph_lists():
    splitter = SentenceSplitter(split_lines=True)
    rows = ["\ufeffone\r\ntwo. Three", ["Go on. C d", "E f."], None, " \n"]
    expected = [["one", "two.", "Three"], ["Go on.", "C d", "E f."], [], []]
    assert splitter.transform(rows).tolist() == expected


def test_own_and_learned_abbreviations():
    rng = np.random.default_rng(0)
    words = ["house", "garden", "cat", "river", "old", "walked", "saw", "green", "market"]
    corpus = [f"{' '.join(rng.choice(words, 9))}." for _ in range(100)]
    corpus += ["The cat saw Hptm. Weber at the market."] * 5
    text = ["We met Hptm. Braun. He was a Hptm. He left."]
    expected = ["We met Hptm. Braun.", "He was a Hptm.", "He left."]
    fitted = SentenceSplitter().fit(corpus)
    assert fitted.abbreviations_ == ["hptm"]
    assert fitted.transform(text)[0] == expected
    assert SentenceSplitter(abbreviations=["Hptm."]).transform(text)[0] == expected
    assert len(SentenceSplitter(learn_abbreviations=False).fit(corpus).transform(text)[0]) == 4


def test_a_word_that_often_ends_a_sentence_is_not_learned():
    corpus = [
        "The food was bad. Service was slow.",
        "It was bad. Avoid this place at all costs.",
    ] * 9
    assert SentenceSplitter().fit(corpus).abbreviations_ == []


@given(texts)
def test_spans_cover_the_text_and_agree_across_unicode_forms(text):
    decomposed, splitter = unicodedata.normalize("NFD", text), SentenceSplitter()
    sentences = splitter.transform([text])[0]
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
    sliced = [decomposed[start:stop] for start, stop in splitter.spans([decomposed])[0]]
    assert [unicodedata.normalize("NFC", sentence) for sentence in sliced] == sentences
