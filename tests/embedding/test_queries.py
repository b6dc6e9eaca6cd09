"""Neighbours, analogies and scores, beside gensim's."""

import numpy as np
import pytest
from gensim.models import KeyedVectors
from sklearn.exceptions import NotFittedError, UndefinedMetricWarning

from skconcepts.embedding import PretrainedVectors, Word2Vec

WORDS = [f"w{number}" for number in range(3000)]


@pytest.fixture(scope="module")
def theirs():
    vectors, rng = KeyedVectors(12), np.random.default_rng(0)
    vectors.add_vectors(WORDS, rng.normal(size=(3000, 12)) * rng.uniform(0.1, 9, (3000, 1)))
    return vectors


@pytest.fixture(scope="module")
def ours(theirs, tmp_path_factory):
    theirs.save_word2vec_format(path := str(tmp_path_factory.mktemp("v") / "v.bin"), binary=True)
    return PretrainedVectors(path).fit()


def assert_same_neighbours(actual, expected):
    assert [word for word, _ in actual] == [word for word, _ in expected]
    assert dict(actual) == pytest.approx(dict(expected), abs=1e-5)


@pytest.mark.parametrize("n_words", [1, 10, 50])
@pytest.mark.parametrize(("positive", "negative"), [("w0", None), (("w1", "w2"), ("w3", "w4"))])
def test_most_similar(ours, theirs, positive, negative, n_words):
    assert_same_neighbours(
        ours.most_similar(positive, negative, n_words=n_words),
        theirs.most_similar(positive, negative, topn=n_words),
    )


def test_analogy_nearest_words_and_similarity(ours, theirs):
    assert_same_neighbours(ours.analogy("w1", "w2", "w3"), theirs.most_similar(["w2", "w3"], "w1"))
    document = ours.transform(["w5 w6"])
    assert_same_neighbours(ours.nearest_words(document), theirs.similar_by_vector(document[0]))
    assert ours.similarity("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)
    assert ours.similarity(["w1", "w2"], "w2")[1] == pytest.approx(1)
    assert len(ours.most_similar("w0", n_words=10**6)) == 2999


def test_scores(ours, theirs, tmp_path):
    rng = np.random.default_rng(0)
    triples = rng.choice(WORDS, (40, 3), replace=False).tolist()
    questions = [[*t, ours.analogy(*t)[rng.integers(2)][0]] for t in triples] + [[*"abcd"]]
    (path := tmp_path / "questions").write_text("\n".join([": all", *map(" ".join, questions)]))
    assert 0 < ours.score_analogies(questions) == theirs.evaluate_word_analogies(str(path))[0] < 1
    pairs, ratings = [question[2:] for question in questions], rng.random(41)
    path.write_text("\n".join(f"{a}\t{b}\t{r}" for (a, b), r in zip(pairs, ratings, strict=True)))
    expected = theirs.evaluate_word_pairs(str(path))[1][0]
    assert ours.score_similarities(pairs, ratings) == pytest.approx(expected)


def test_a_score_with_no_known_words_is_undefined(ours):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(ours.score_analogies([[*"abcd"]]))
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(ours.score_similarities([[*"ab"]], [1]))


def test_questions_without_an_answer_say_why(ours):
    with pytest.raises(KeyError, match="No vector for 'cat'"):
        ours.most_similar(["w1", "cat"])
    with pytest.raises(ValueError, match="is zero"):
        ours.most_similar("w1", "w1")
    with pytest.raises(ValueError, match="at least one word"):
        ours.most_similar([])
    with pytest.raises(ValueError, match="n_words"):
        ours.most_similar("w1", n_words=0)
    with pytest.raises(ValueError, match=r"shape \(12,\)"):
        ours.nearest_words([1, 2])
    with pytest.raises(ValueError, match="4 words"):
        ours.score_analogies([["w1", "w2", "w3"]])
    with pytest.raises(NotFittedError):
        Word2Vec().most_similar("w1")
