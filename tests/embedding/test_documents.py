"""What X may be, and the vectors of documents."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from skconcepts.embedding import FastText, PretrainedVectors, Word2Vec
from skconcepts.text import SentenceSplitter
from tests.embedding.corpora import topic_sentences
from tests.embedding.scenarios import VECTORS

TOKENS = [row[: 2 + number % 7] for number, row in enumerate(topic_sentences(60)[0])]
TOKENS[0] = TOKENS[7] = TOKENS[-1] = []
TEXTS = [" ".join(row) for row in TOKENS]
GAPPY = [text or None for text in TEXTS]
MODEL = Word2Vec(n_components=6, n_epochs=3, random_state=0)


class Stream:
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


TEXT_FORMS = {
    "shouted": lambda: [f"\ufeff{text.upper()}!\r\n" for text in TEXTS],
    "tuple": lambda: tuple(TEXTS),
    "array": lambda: np.array(TEXTS),
    "series": lambda: pd.Series(GAPPY, index=np.arange(60)[::-1]),
    "arrow": lambda: pd.Series(GAPPY, dtype="string[pyarrow]"),
    "categorical": lambda: pd.Series(GAPPY, dtype="category"),
    "frame": lambda: pd.DataFrame({"text": GAPPY}),
    "polars": lambda: pl.Series(GAPPY),
    "polars frame": lambda: pl.DataFrame({"text": GAPPY}),
    "stream": lambda: Stream(GAPPY),
    "generator": lambda: (text for text in TEXTS),
    "token series": lambda: pd.Series([row or np.nan for row in TOKENS]),
    "token frame": lambda: pd.DataFrame({"tokens": TOKENS}),
    "token arrays": lambda: [np.array(row) for row in TOKENS],
    "polars lists": lambda: pl.Series(TOKENS, dtype=pl.List(pl.String)),
    "token stream": lambda: Stream(TOKENS),
    "padded table": lambda: pd.DataFrame([(row + [None] * 9)[:9] for row in TOKENS]),
    "padded lists": lambda: [[None, *row, np.nan] for row in TOKENS],
    "sentences": lambda: [[row] for row in TOKENS],
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_every_form_of_the_same_documents_gives_the_same_vectors(form):
    expected = clone(MODEL).set_params(weighting="sif").fit(TOKENS)
    model = clone(expected)
    np.testing.assert_allclose(
        model.fit_transform(TEXT_FORMS[form]()), expected.transform(TOKENS), atol=1e-7
    )
    np.testing.assert_array_equal(model.vectors_, expected.vectors_)
    np.testing.assert_array_equal(model.transform(TEXT_FORMS[form]()), model.transform(TOKENS))


@pytest.mark.parametrize("weighting", ["mean", "tfidf", "sif"])
def test_the_size_of_batches_changes_nothing(monkeypatch, weighting):
    model = clone(MODEL).set_params(weighting=weighting)
    expected = model.fit_transform(TEXTS)
    monkeypatch.setattr("skconcepts.embedding._input._BATCH_SIZE", 30)
    monkeypatch.setattr("skconcepts.embedding._corpus._BLOCK_SIZE", 50)
    np.testing.assert_allclose(model.fit_transform(Stream(GAPPY)), expected, atol=1e-7)
    np.testing.assert_allclose(model.transform(TOKENS), expected, atol=1e-7)


def test_an_open_file_is_a_stream_of_lines(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("\n".join(TEXTS) + "\n")
    with path.open() as file:
        model = clone(MODEL).fit(file)
        with pytest.raises(ValueError, match="read only once"):
            model.transform(file)
    np.testing.assert_array_equal(model.vectors_, clone(MODEL).fit(TEXTS).vectors_)


def test_ids_in_a_padded_table_keep_their_values():
    big = 2**53
    rows = [[big, big + 1, 3], [3, big], [big + 1, 3, big]]
    table = pd.DataFrame({k: pd.array([[*r, None][k] for r in rows], "Int64") for k in range(3)})
    model = clone(MODEL).fit(table)
    assert model.vocabulary_.tolist() == [big, 3, big + 1]
    np.testing.assert_array_equal(model.transform(table), model.transform(rows))
    np.testing.assert_array_equal(model.word_vectors(3.0), model.vectors_[1])
    with pytest.raises(ValueError, match="held numbers at fit and now holds text"):
        model.transform([["3"]])


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_nfd_and_case_find_the_same_word(kind):
    model = kind(n_epochs=1).fit(["Résumé İstanbul Straße हिन्दी"] * 2)
    assert model.vocabulary_.tolist() == ["résumé", "istanbul", "strasse", "हिन्दी"]
    words = [unicodedata.normalize("NFD", word) for word in ["RÉSUMÉ", "İstanbul", "Straße"]]
    np.testing.assert_array_equal(model.word_vectors(words), model.vectors_[:3])
    np.testing.assert_allclose(model.transform([words]), model.transform([" ".join(words)]))


@pytest.mark.parametrize("odd", ["", "two\nlines", "\ud800", "nul\0", "e\u0301", 7, ("a", 1)])
def test_any_token_is_taken_whole(odd):
    model = Word2Vec(n_epochs=1).fit([["a", odd], [], [odd, "é", odd]] * 20)
    expected = ["é", "a"] if odd == "e\u0301" else [odd, "a", "é"]
    assert model.vocabulary_.tolist() == expected
    assert model.counts_.sum() == 100


def test_lowercase_and_punctuation_shape_the_words():
    model = Word2Vec(n_epochs=1, lowercase=False, punctuation="split").fit(["Don't go, Go"] * 2)
    assert model.vocabulary_.tolist() == ["Don't", "go", ",", "Go"]
    assert not model.has_vector("GO")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one bare string", r"as \[text\]"),
        ({"a b", "c d"}, "got set"),
        (None, "got NoneType"),
        ([], "0 rows"),
        ([b"a b"], "got the bytes"),
        ([{"a", "b"}], "got the set"),
        (["a b", ["a", "b"]], "mixes raw text and lists"),
        ([[["a", "b"], "cd"]], "equally deep"),
        (np.arange(5), "Reshape your data"),
        (pd.DataFrame({"title": ["a b"], "body": ["c d"]}), "Select or join"),
        (sparse.eye(3).tocsr(), "sparse"),
    ],
)
def test_other_input_is_refused_with_the_way_out(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Word2Vec().fit(X)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_the_name_of_a_single_column_is_checked(make):
    model = clone(MODEL).fit(make({"title": TEXTS}))
    np.testing.assert_array_equal(model.transform(make({"title": TEXTS})), model.transform(TEXTS))
    with pytest.raises(ValueError, match="feature names should match"):
        model.transform(make({"body": TEXTS}))


def test_a_list_of_phrases_is_tokens_whatever_rows_stand_beside_it():
    rows = [["olive oil", "sea salt"], ["sea salt", "egg", "olive oil"]]
    model = clone(MODEL).fit(rows)
    assert model.vocabulary_.tolist() == ["olive oil", "sea salt", "egg"]
    with pytest.raises(ValueError, match="mixes sentences"):
        model.transform([*rows, *SentenceSplitter().transform(["An egg. Salt it."])])


def test_a_column_transformer_names_the_components():
    table = pd.DataFrame({"text": GAPPY}, index=np.arange(60) * 2)
    for columns in ("text", ["text"]):
        steps = make_column_transformer((MODEL, columns)).set_output(transform="pandas")
        result = steps.fit_transform(table)
        assert result.columns[-1] == "word2vec__word2vec5"
        assert result.index.equals(table.index)


DOCUMENTS = st.lists(st.lists(st.sampled_from(["a0", "a1", "b0", "c3", "zz"])), min_size=1)


@given(DOCUMENTS, DOCUMENTS)
def test_mean_and_tfidf_equal_scikit_learns_weights(train, test):
    for weighting, use_idf in (("mean", False), ("tfidf", True)):
        model = PretrainedVectors(VECTORS, weighting=weighting).fit(train)
        weights = TfidfVectorizer(
            analyzer=list, vocabulary=model.vocabulary_, norm="l1", use_idf=use_idf
        )
        expected = weights.fit(train).transform(test) @ model.vectors_
        np.testing.assert_allclose(model.transform(test), expected, atol=1e-5)


def test_sif_follows_the_paper():
    model = PretrainedVectors(VECTORS, weighting="sif").fit(TOKENS)
    counts = CountVectorizer(analyzer=list, vocabulary=model.vocabulary_).fit_transform(TOKENS)
    counts = counts.toarray()
    weights = 1e-3 / (1e-3 + counts.sum(axis=0) / counts.sum())
    means = normalize(counts, "l1") * weights @ model.vectors_
    first = np.linalg.svd(means)[2][0]
    expected = means - np.outer(means @ first, first)
    np.testing.assert_allclose(model.transform(TOKENS), expected, atol=1e-7)


def test_a_long_document_loses_no_precision():
    model = PretrainedVectors(VECTORS).fit()
    long, short = model.transform(["a1 b2 " * 100_000, "a1 b2"])
    np.testing.assert_allclose(long, short, rtol=1e-6)


def test_split_sentences_are_read_as_text_and_not_as_tokens():
    texts = ["The cat sat. A dog ran!", None, "Cats. The dog sat down."] * 20
    tokens = [
        [["the", "cat", "sat"], ["a", "dog", "ran"]],
        [],
        [["cats"], ["the", "dog", "sat", "down"]],
    ]
    model = Word2Vec(n_components=8, random_state=0)
    expected = model.fit_transform(tokens * 20)
    np.testing.assert_array_equal(
        model.fit_transform(SentenceSplitter().transform(texts)), expected
    )
