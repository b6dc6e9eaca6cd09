import re
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer

from skconcepts.similarity import jaccard_similarity
from tests.similarity.reference import METRICS, WEIGHTINGS, similarities

TEXTS = st.lists(st.text("abÉé ,", max_size=12), min_size=1, max_size=6)
TRIGRAMS = {"analyzer": "char", "ngram_range": (3, 3)}


@pytest.mark.parametrize(
    ("left", "right", "options", "expected"),
    [
        ("learning data science is easy", "it is easy to become a data scientist", {}, 3 / 10),
        ("science", "scientist", TRIGRAMS, 1 / 3),
        ("acme corp holdings international", "acme corp", {}, 1 / 2),
        ("我喜欢猫", "我喜欢狗", {}, 3 / 5),
        ("résumé", unicodedata.normalize("NFD", "résumé"), {}, 1),
        ("हिन्दी भाषा", "हिन्दी", {}, 1 / 2),
        ("Up", "up", TRIGRAMS, 1),
        ("Up", "up", {"lowercase": False}, 0),
        ("", "", {}, 0),
        (None, "a", {}, 0),
    ],
)
def test_worked_values(left, right, options, expected):
    assert jaccard_similarity([left], [right], **options) == expected
    assert jaccard_similarity([left, right], **options)[1, 0] == expected


@given(TEXTS, TEXTS, METRICS, WEIGHTINGS)
def test_text_equals_python_sets(X, Y, metric, weighting):
    sets = ([set(re.findall(r"\w+", text.lower())) for text in texts] for texts in (X, Y))
    found = jaccard_similarity(X, Y, metric=metric, weighting=weighting)
    np.testing.assert_allclose(found, similarities(*sets, metric, weighting), atol=1e-9)


def test_weighted_cosine_is_that_of_tf_idf():
    texts = ["red fox", "big red fox fox", "grey wolf", "red wolf"]
    vectors = TfidfVectorizer(binary=True).fit_transform(texts).toarray()
    found = jaccard_similarity(texts, metric="cosine", weighting="idf")
    np.testing.assert_allclose(found, vectors @ vectors.T)
    assert (found.diagonal() == 1).all()


@pytest.mark.parametrize(
    "container",
    [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, sparse.csc_array, sparse.coo_matrix],
)
def test_a_matrix_equals_scipy(container):
    counts = np.random.default_rng(0).poisson(0.4, (30, 400))
    found = jaccard_similarity(container(counts[:9]), container(counts[9:]))
    np.testing.assert_allclose(found, 1 - cdist(counts[:9] > 0, counts[9:] > 0, "jaccard"))


def test_stored_zeros_and_repeated_entries_of_a_sparse_matrix():
    matrix = sparse.csr_matrix(([1, 1, 0, 1, 1], [0, 0, 1, 1, 0], [0, 3, 5]), (2, 2**30))
    assert jaccard_similarity(matrix)[0, 1] == 1 / 2
    assert matrix.nnz == 5


@pytest.mark.parametrize(
    "X",
    [
        ["a b", "b c", None],
        np.array([["a b"], ["b c"], [""]]),
        pd.DataFrame({"text": ["a b", "b c", np.nan]}, index=[7, 3, 5]),
        pl.DataFrame({"text": ["a b", "b c", None]}),
        pd.Series(["a b", "b c", None], dtype="category"),
        [["a", "b", "a"], ("b", "c", None), []],
        pd.Series([{1, 2}, {2.0, 3}, np.nan]),
        pd.DataFrame({"tags": [["a", "b"], ["b", "c"], None]}),
        pl.Series([["a", "b"], ["b", "c"], None]),
    ],
)
def test_containers(X):
    expected = [[1, 1 / 3, 0], [1 / 3, 1, 0], [0, 0, 0]]
    assert jaccard_similarity(X).tolist() == jaccard_similarity(X, X).tolist() == expected


def test_lists_of_ids_are_not_taken_for_a_matrix():
    assert jaccard_similarity([[0, 1, 2], [1, 2, 3]])[0, 1] == 1 / 2
    assert jaccard_similarity([[0, 1, 1], [1, 1, 0]])[0, 1] == 1 / 3
    assert jaccard_similarity([[0, 1, 2]], [{1, 2, 3}]) == 1 / 2


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ("a bare string", None, "one entry a row"),
        ([], None, "0 rows"),
        (["a", 1], None, "the int 1"),
        (["a", {"a"}], None, "all text or all collections"),
        ([[1, 0, 2], [0, 3, 1]], None, "counts or lists of ids"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), None, "2 columns"),
        (["a"], [{"a"}], "one form"),
        ([{"1"}], [{1}], "numbers.*text"),
        (np.ones((1, 2)), np.ones((1, 3)), "same columns"),
        (pd.DataFrame({"a": [1], "b": [0]}), pd.DataFrame({"b": [0], "a": [1]}), "same columns"),
        (np.array([[1, np.nan]]), None, "NaN"),
        (["a"] * 50_000, None, "JaccardNeighbors"),
    ],
)
def test_bad_input_is_named(X, Y, message):
    with pytest.raises(ValueError, match=message):
        jaccard_similarity(X, Y)
