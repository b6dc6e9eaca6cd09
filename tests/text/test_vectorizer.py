import math
import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from skconcepts.text import NGramVectorizer

rng = np.random.default_rng(0)
STEMS = ["a", "ab", "é", "я", "international", "internationalisation_of_every_known_thing"]
WORDS = [f"{stem}{end}" for stem in STEMS for end in ["", *range(30)]]
# Several batches' worth, with empty rows and a count that passes a byte.
TEXTS = [
    " ".join(WORDS[at] for at in rng.zipf(1.2, n) % len(WORDS)) for n in rng.integers(40, size=500)
]
TEXTS[7] = " ".join(["ab"] * 1000)
short_texts = st.lists(st.text("abé ", max_size=12).map(lambda t: " ".join(t.split())), max_size=8)


def assert_equal(ours, theirs):
    assert ours.shape == theirs.shape
    assert ours.nnz == theirs.nnz
    assert ours.has_canonical_format
    assert abs(ours - theirs).max() < 1e-12


def peer(settings):
    settings = dict(settings)
    weighting = settings.pop("weighting", "tfidf")
    settings |= {} if "analyzer" in settings else {"token_pattern": r"\w+"}
    if weighting == "tfidf":
        return TfidfVectorizer(**settings)
    return CountVectorizer(binary=weighting == "binary", **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ngram_range": (1, 3), "sublinear_tf": True},
        {"ngram_range": (2, 2), "smooth_idf": False, "norm": "l1"},
        {"analyzer": "char", "ngram_range": (3, 5), "norm": None},
        {"analyzer": "char_wb", "ngram_range": (4, 5), "weighting": "count"},
        {"weighting": "count", "ngram_range": (1, 2), "min_df": 2, "max_df": 0.3},
        {"weighting": "binary", "max_features": 20, "min_df": 0.01, "max_df": 200},
        {"ngram_range": (1, 2), "max_features": 500},
        {"vocabulary": ["я", "absent", "ab", "a1 a2"], "ngram_range": (1, 2)},
        {"vocabulary": {"ab": 1, "a1": 0}, "weighting": "count"},
    ],
    ids=str,
)
def test_equals_scikit_learn(settings):
    ours, theirs = NGramVectorizer(**settings), peer(settings)
    assert_equal(ours.fit_transform(TEXTS[:400]), theirs.fit_transform(TEXTS[:400]))
    assert ours.vocabulary_ == theirs.vocabulary_
    assert_equal(ours.transform(TEXTS), theirs.transform(TEXTS))


@given(short_texts, short_texts, st.sampled_from(["word", "char", "char_wb"]), st.integers(1, 3))
def test_equals_scikit_learn_on_short_texts(texts, others, analyzer, n):
    settings = {"ngram_range": (n, 3)} | ({} if analyzer == "word" else {"analyzer": analyzer})
    ours, theirs, texts = NGramVectorizer(**settings), peer(settings), [*texts, "a b a"]
    assert_equal(ours.fit_transform(texts), theirs.fit_transform(texts))
    assert_equal(ours.transform([*others, ""]), theirs.transform([*others, ""]))


def test_given_tokens_are_not_cut():
    rows = [["U.K.", "is", "n't", "$", "3.50"], ["我喜欢", "猫"], []]
    theirs = TfidfVectorizer(
        tokenizer=list, preprocessor=list, token_pattern=None, ngram_range=(1, 2)
    )
    ours = NGramVectorizer(lowercase=False, ngram_range=(1, 2))
    assert_equal(ours.fit_transform(rows), theirs.fit_transform(rows))
    assert ours.vocabulary_ == theirs.vocabulary_
    assert list(NGramVectorizer().fit([["in", "New York", "now"]]).vocabulary_)[1] == "new_york"


def test_no_ngram_spans_two_sentences():
    rows = [["A b.", "C d."], [["a", "b"], ["c", "d"]], "a b c d", None, ["a", "b"]]
    vectorizer = NGramVectorizer(weighting="count", ngram_range=(2, 2))
    counts = vectorizer.fit_transform(rows).toarray().tolist()
    assert list(vectorizer.vocabulary_) == ["a b", "b c", "c d"]
    assert counts == [[1, 0, 1], [1, 0, 1], [1, 1, 1], [0, 0, 0], [1, 0, 0]]


def test_bm25_follows_its_formula_and_counts_unknown_words_in_the_length():
    vectorizer = NGramVectorizer(weighting="bm25", k1=1.5, b=0.6).fit(["a a b", "b c", "b"])
    weight = math.log(1 + 2.5 / 1.5) * 2 * 2.5 / (2 + 1.5 * (0.4 + 0.6 * 5 / 2))
    assert vectorizer.transform(["a x a y z"]).toarray()[0] == pytest.approx([weight, 0, 0])


@pytest.mark.parametrize("n_batches", [2, 100])
@pytest.mark.parametrize("weighting", ["tfidf", "bm25"])
def test_partial_fit_equals_fit_with_pruning(n_batches, weighting):
    settings = {"weighting": weighting, "ngram_range": (1, 2), "min_df": 9, "max_features": 70}
    whole, parts = NGramVectorizer(**settings).fit(TEXTS), NGramVectorizer(**settings)
    for at, batch in enumerate([[], *np.array_split(np.array(TEXTS, object), n_batches)]):
        parts.partial_fit(batch)
        if at % 40 == 39:
            parts.transform(["a"])
            parts = pickle.loads(pickle.dumps(parts))
    assert parts.vocabulary_ == whole.vocabulary_
    assert (parts.transform(TEXTS) != whole.transform(TEXTS)).nnz == 0


def test_partial_fit_continues_a_fit_and_refuses_other_ngrams():
    vectorizer = NGramVectorizer(min_df=2).fit(["a b", "a"]).partial_fit(["b"])
    assert vectorizer.vocabulary_ == {"a": 0, "b": 1}
    with pytest.raises(ValueError, match="has changed"):
        vectorizer.set_params(ngram_range=(2, 2)).partial_fit(["a b"])
    assert vectorizer.n_documents_ == 3


def test_tallies_add_in_any_order():
    vectorizer, whole = (
        NGramVectorizer(max_features=50),
        NGramVectorizer(max_features=50).fit(TEXTS),
    )
    tallies = [vectorizer._count(batch) for batch in (TEXTS[300:], [], TEXTS[:300])]
    vectorizer._learn(vectorizer._add_tallies([vectorizer._add_tallies(tallies[:2]), tallies[2]]))
    assert (vectorizer.transform(TEXTS) != whole.transform(TEXTS)).nnz == 0


def test_unicode():
    texts = ["résumé", unicodedata.normalize("NFD", "résumé"), "हिन्दी भाषा", "İstanbul", "喜欢"]
    terms = set(NGramVectorizer().fit(texts).vocabulary_)
    assert terms == {"résumé", "हिन्दी", "भाषा", "istanbul", "喜", "欢"}


def test_missing_and_empty_documents_are_zero_rows():
    matrix = NGramVectorizer(dtype=np.float32).fit_transform(pd.DataFrame({"t": ["a", None, ""]}))
    assert matrix.dtype == np.float32
    assert matrix.toarray().tolist() == [[1], [0], [0]]


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [({}, ["", "?"], "No row"), ({}, [], "0 rows"), ({"min_df": 3}, ["a", "a"], "Lower min_df")],
)
def test_no_columns_is_an_error_that_keeps_the_earlier_fit(settings, X, message):
    vectorizer = NGramVectorizer(**settings).fit(["b"] * 3)
    with pytest.raises(ValueError, match=message):
        vectorizer.fit(X)
    assert vectorizer.vocabulary_ == {"b": 0}


def test_a_given_vocabulary_is_folded_like_the_text():
    words = ["Paris", "straße", "οδός", "İzmir", "New York"]
    vectorizer = NGramVectorizer(vocabulary=words, weighting="count", ngram_range=(1, 2))
    np.testing.assert_array_equal(vectorizer.fit_transform(words).toarray(), np.eye(5))
    np.testing.assert_array_equal(vectorizer.transform(words).toarray(), np.eye(5))
    cased = NGramVectorizer(vocabulary=["US", "us"], lowercase=False)
    assert cased.fit_transform(["US"]).toarray().tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="'US' and 'us'"):
        cased.set_params(lowercase=True).fit(["US"])


@pytest.mark.parametrize("space", [" ", "\t", "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"])
def test_no_kind_of_space_cuts_a_given_token(space):
    vectorizer = NGramVectorizer().fit([[f"10{space}000", "euros", "net"]])
    assert list(vectorizer.vocabulary_) == ["10_000", "euros", "net"]
