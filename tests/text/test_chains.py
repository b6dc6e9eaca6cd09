"""The steps together: in Pipelines, with a tagger, and on each container."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skconcepts.text import (
    NGramVectorizer,
    SentenceSplitter,
    SequenceTagger,
    Summarizer,
    TextNormalizer,
    Tokenizer,
)

TEXTS = ["Hello. Ms. Lee can't come to the U.K. today.", None, "Rates rose. Good!", ""]
STEPS = [SentenceSplitter(), Tokenizer(), TextNormalizer(), Summarizer(), NGramVectorizer()]
TAGGED = [
    ("We are meeting them .", "PRON AUX VERB PRON PUNCT"),
    ("The meeting ended .", "DET NOUN VERB PUNCT"),
    ("They left the saw .", "PRON VERB DET NOUN PUNCT"),
    ("They saw the leaves .", "PRON VERB DET NOUN PUNCT"),
    ("Ann 's building it .", "PROPN AUX VERB PRON PUNCT"),
]
STORY = "We are meeting them. The meeting ended. They left the saw. They saw the leaves."
LEMMAS = "we be meet they the meeting end they leave the saw they see the leaf"


@pytest.fixture(scope="module")
def tagger():
    words, tags = ([row[side].split() for row in TAGGED * 5] for side in (0, 1))
    return SequenceTagger(random_state=0).fit(words, tags)


def plain(result):
    return result.toarray().tolist() if hasattr(result, "toarray") else result.tolist()


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
@pytest.mark.parametrize("repeats", [1, 20])
def test_containers_agree(step, repeats):
    texts = TEXTS * repeats
    expected = plain(clone(step).fit_transform(texts))
    for X in (
        np.array(texts, object)[:, None],
        pd.Series(texts, index=range(len(texts), 0, -1), dtype="string[pyarrow]"),
        pd.DataFrame({"text": texts}, dtype="category"),
        pl.DataFrame({"text": texts}),
    ):
        assert plain(clone(step).fit_transform(X)) == expected
    tokens = [None if text is None else text.split() for text in texts]
    expected = plain(clone(step).fit_transform(tokens))
    for X in (pl.Series(tokens), pl.Series(tokens).to_pandas(), pd.DataFrame({"words": tokens})):
        assert plain(clone(step).fit_transform(X)) == expected


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one string", "1d array"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), "columns"),
        (["a", 1], "the int 1"),
        ([b"bytes"], "decode"),
        ([["a", None]], "NoneType"),
        ([[["a"], "b"]], "the str 'b'"),
        ([["a"], {"b"}], "the set"),
    ],
)
def test_bad_input_is_named(step, X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        clone(step).fit_transform(X)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize(
    "steps",
    [
        [SentenceSplitter(), Tokenizer(), TextNormalizer()],
        [Tokenizer(), SentenceSplitter(), TextNormalizer()],
        [SentenceSplitter(), TextNormalizer(), Tokenizer()],
        [SentenceSplitter(), Summarizer(), SentenceSplitter(), Tokenizer(), TextNormalizer()],
    ],
)
def test_steps_chain_in_any_sensible_order(steps, output):
    pipeline = clone(make_pipeline(*steps, NGramVectorizer(ngram_range=(2, 2))))
    with config_context(transform_output=output):
        assert pipeline.fit_transform(TEXTS).getnnz(axis=1).tolist() == [8, 0, 1, 0]
    assert pipeline.get_feature_names_out().tolist() == [
        *["can not", "come to", "lee can", "ms. lee", "not come"],
        *["rates rose", "the u.k.", "to the", "u.k. today"],
    ]


def test_sentences_of_one_word_are_not_taken_for_tokens():
    steps = SentenceSplitter(), TextNormalizer(punctuation="keep"), NGramVectorizer()
    assert list(make_pipeline(*steps).fit(["Yes! No!"])[-1].vocabulary_) == ["no", "yes"]
    assert list(make_pipeline(*steps[::2]).fit(["Yes! No!"])[-1].vocabulary_) == ["no", "yes"]


def test_frames_in_and_out():
    table = pd.DataFrame({"text": TEXTS, "n": range(4)}, index=list("wxyz"))
    tokens = Tokenizer().set_output(transform="pandas").fit_transform(table[["text"]])
    assert tokens.loc["y", "tokens"] == ["Rates", "rose", ".", "Good", "!"]
    text = make_pipeline(TextNormalizer(), NGramVectorizer())
    columns = make_column_transformer((text, ["text"]), remainder="passthrough").fit(table)
    assert columns.transform(table).shape == (4, len(columns.get_feature_names_out()))


def test_lemmas_follow_the_part_of_speech(tagger):
    normalizer = TextNormalizer(word_form="lemma", tagger=tagger)
    for fitted in (clone(normalizer), pickle.loads(pickle.dumps(normalizer))):
        assert fitted.transform([STORY, None]).tolist() == [LEMMAS, ""]
    assert normalizer.transform(["Ann's building it."])[0] == "ann be build it"
    stems = normalizer.set_params(word_form="stem").transform([STORY])[0]
    assert stems.split().count("meet") == 2


@pytest.mark.parametrize("as_step", [False, True])
def test_the_whole_chain(tagger, as_step):
    normalizer = TextNormalizer(word_form="lemma", tagger=None if as_step else tagger)
    steps = [SentenceSplitter(), Tokenizer(), *[FrozenEstimator(tagger)] * as_step, normalizer]
    pipeline = clone(make_pipeline(*steps, NGramVectorizer()))
    assert set(pipeline.fit([STORY, None])[-1].vocabulary_) == set(LEMMAS.split())
    assert pipeline[:-1].transform([STORY])[0][1] == ["the", "meeting", "end"]


def test_an_unsuitable_tagger_is_refused():
    with pytest.raises(NotFittedError, match="tagger"):
        TextNormalizer(word_form="lemma", tagger=SequenceTagger()).fit(["a"])
    entities = SequenceTagger().fit([["Ann", "ran"]], [["B-PER", "O"]])
    with pytest.raises(ValueError, match="parts of speech"):
        TextNormalizer(word_form="lemma", tagger=entities).fit(["a"])


def test_one_word_reviews_do_not_turn_a_long_one_into_a_token():
    reviews = [["Excellent!", "Good", "Battery lasts long. Screen is dim"]]
    assert SentenceSplitter().transform(reviews)[0] == [
        "Excellent!",
        "Good",
        "Battery lasts long.",
        "Screen is dim",
    ]
    assert "battery" in NGramVectorizer().fit(reviews).vocabulary_
    tokens = [["Apple Inc.", "left", "New York City", "today", "."]]
    assert {"apple_inc.", "new_york_city"} < set(NGramVectorizer().fit(tokens).vocabulary_)
