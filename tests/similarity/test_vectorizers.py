import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer

from skconcepts.similarity import (
    JaccardVectorizer,
    MinHashVectorizer,
    jaccard_similarity,
    minhash_similarity,
)
from tests.similarity.reference import similarities, skewed_sets


@pytest.mark.parametrize("weighting", [None, "idf"])
@pytest.mark.parametrize("n_references", [10, 60, None])
def test_features_are_similarities_to_the_references(n_references, weighting):
    rows, queries = skewed_sets(60, 0), skewed_sets(20, 1)
    fitted = JaccardVectorizer(n_references=n_references, weighting=weighting).fit(rows)
    assert len(set(fitted.reference_indices_)) == (n_references or 60)
    expected = similarities(queries, rows, weighting=weighting)[:, fitted.reference_indices_]
    np.testing.assert_allclose(fitted.transform(queries), expected, atol=1e-9)


def test_references_cover_small_groups_and_skip_repeats():
    stem = {group: " ".join(f"{group}{n}" for n in range(300)) for group in "abcd"}
    texts = [f"{stem['a']} {n}" for n in range(55)] + [stem[group] for group in "bcd"] + [""]
    chosen = JaccardVectorizer(n_references=4).fit(texts).reference_indices_
    assert [texts[row][0] for row in chosen] == list("abcd")
    repeats = JaccardVectorizer(n_references=4).fit(["x y", "", "y x", "z"] * 5)
    assert repeats.reference_indices_.tolist() == [0, 3]


def test_names_are_readable_and_unique_in_a_column_transformer():
    table = pd.DataFrame({"job": ["Police\nOfficer", "Nurse", "Nurse", None]})
    for column in ("job", ["job"]):
        encoder = make_column_transformer((JaccardVectorizer(), column))
        encoder.set_params(verbose_feature_names_out=False).set_output(transform="pandas")
        features = encoder.fit_transform(table)
        names = ["Police Officer", "Nurse  #1", "Nurse  #2", ""]
        assert list(features) == [f"jaccard({name})" for name in names]
        assert features.sum(axis=1).tolist() == [1, 2, 2, 0]


@pytest.mark.parametrize(("shared", "own"), [(2, 1), (18, 1), (30, 60), (150, 75)])
def test_minhash_error_matches_the_theory(shared, own):
    starts, size = np.arange(1500) * 1000, shared + own
    left, right = (
        MinHashVectorizer().transform([range(at, at + size) for at in starts + shift])
        for shift in (0, own)
    )
    exact = shared / (shared + 2 * own)
    errors = ((left == right).mean(axis=1) - exact) / np.sqrt(exact * (1 - exact) / 128)
    assert abs(errors.mean()) < 4 / np.sqrt(1500)
    assert errors.std() == pytest.approx(1, abs=0.07)


def test_minhash_estimates_what_the_exact_function_gives():
    texts = ["我喜欢猫", "我喜欢狗", "the red fox", "The fox", "", None]
    signatures = MinHashVectorizer(n_hashes=8192).transform(texts)
    np.testing.assert_allclose(minhash_similarity(signatures), jaccard_similarity(texts), atol=0.02)
    assert not signatures[-2:].any()
    assert minhash_similarity(signatures[-2:], signatures).max() == 0


def test_signatures_depend_on_the_set_alone_and_never_change():
    sketch = MinHashVectorizer(n_hashes=3).transform
    pinned = [[1805775591, 2329078066, 1808044442]]
    assert sketch(["b a B"]).tolist() == sketch([{"a", "b"}]).tolist() == pinned
    assert sketch(np.array([[0, 5, 0, 1]])).tolist() == sketch([{1.0, np.int8(3)}]).tolist()
    assert (sketch([{1}]) != sketch([{"1"}])).all()
    assert (MinHashVectorizer(n_hashes=3, random_state=1).transform(["a b"]) != pinned).all()


def test_minhash_in_batches_and_threads():
    texts = [" ".join(map(str, range(n, n + 90))) for n in range(2000)]
    expected = MinHashVectorizer().transform([set(text.split()) for text in texts])
    np.testing.assert_array_equal(MinHashVectorizer(n_jobs=2).transform(texts), expected)


def test_minhash_refuses_what_it_cannot_hash_or_compare():
    with pytest.raises(TypeError, match="same in every process"):
        MinHashVectorizer().transform([{("a", object())}])
    with pytest.raises(ValueError, match="one n_hashes"):
        minhash_similarity([[1, 2]], [[1]])
    with pytest.raises(ValueError, match="signatures"):
        minhash_similarity([[0.5]])
