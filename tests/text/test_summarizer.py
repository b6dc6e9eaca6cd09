import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from skconcepts.text import SentenceSplitter, Summarizer

REVIEWS = [
    "The battery lasts long. I bought it in May.",
    "The battery lasts long! The screen is sharp.",
    "Sharp screen, long battery. Postage was slow.",
]


def random_sentences(n, seed):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{w}" for w in rng.zipf(1.3, rng.integers(2, 8)) % 60) for _ in range(n)]


def unit_rows(sentences):
    return TfidfVectorizer(binary=True, use_idf=False).fit_transform(sentences).toarray()


def scores(method, sentences):
    return Summarizer(method=method).rank_sentences(sentences)["score"].sort_index().to_numpy()


@pytest.mark.parametrize("n", [1, 5, 40, 320])
def test_scores_equal_dense_algebra(n):
    sentences = [*random_sentences(n, n), "unrelated words"]
    rows = unit_rows(sentences)
    cosines = rows @ rows.T * (1 - np.eye(n + 1))
    walk = cosines / np.maximum(cosines.sum(axis=0), 1e-300)
    ranks = np.linalg.solve(np.eye(n + 1) - 0.85 * walk, np.full(n + 1, 0.15))
    np.testing.assert_allclose(scores("textrank", sentences), ranks, atol=1e-8)
    topics, sizes, _ = np.linalg.svd(rows, full_matrices=False)
    k = min(10, ((sizes >= sizes[0] / 2) & (sizes > 1 + 1e-9)).sum())
    lengths = np.linalg.norm(topics[:, :k] * sizes[:k], axis=1)
    np.testing.assert_allclose(scores("lsa", sentences), lengths, atol=1e-7)


def test_stop_words_weigh_half_and_plurals_match():
    rows = np.array([[0.5, 1, 0, 0], [0.5, 0, 1, 0], [0, 1, 0, 1]])  # the, cat, dog, nap
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    topics, sizes, _ = np.linalg.svd(rows)
    found = scores("lsa", ["The cat", "the dog", "Cats nap"])
    np.testing.assert_allclose(found, abs(topics[:, 0]) * sizes[0])


@given(st.integers(1, 25), st.integers(1, 5), st.integers(7, 25), st.sampled_from([0, 0.4, 0.7, 1]))
def test_choice_equals_a_plain_greedy_search(n, n_sentences, max_words, max_similarity):
    sentences = random_sentences(n, max_words)
    limits = {"n_sentences": n_sentences, "max_words": max_words, "max_similarity": max_similarity}
    rows, chosen = unit_rows(sentences), []
    sizes = np.array([len(sentence.split()) for sentence in sentences])
    merits = scores("textrank", sentences) / (sizes + 8) ** (1 / 3)
    for _ in range(n_sentences):
        cosines = rows @ rows[chosen].T
        allowed = (cosines <= max_similarity + 1e-9).all(1) & (
            sizes <= max_words - sum(sizes[chosen])
        )
        allowed[chosen] = False
        if allowed.any():
            chosen.append((merits * (1 - 0.15 * cosines).prod(1) * allowed).round(7).argmax())
    assert Summarizer(**limits).summarize(sentences) == " ".join(
        sentences[at] for at in sorted(chosen)
    )


@pytest.mark.parametrize("method", ["textrank", "lsa"])
def test_many_documents_in_any_form(method):
    summarizer = Summarizer(method=method)
    summary = summarizer.summarize(REVIEWS)
    assert summary.count("battery lasts") == 1
    assert "screen" in summary
    text = " ".join(REVIEWS)
    rows = [REVIEWS, text, SentenceSplitter().transform([text])[0], None, "?!"]
    assert summarizer.transform(rows).tolist() == [summary] * 3 + ["", "?!"]
    table = summarizer.rank_sentences(REVIEWS)
    assert " ".join(table[table["chosen"]].sort_index()["sentence"]) == summary
    assert table.sort_index()["row"].tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("method", ["textrank", "lsa"])
def test_edge_cases(method):
    assert Summarizer(method=method, max_words=2).transform(["One\ntwo three."])[0] == "One two"
    assert Summarizer(method=method).transform(["It is so. Cats nap. ***"])[0] == "Cats nap."
    assert Summarizer(method=method).summarize(["Cats nap."] * 400) == "Cats nap."
    assert Summarizer(method=method).summarize(["It is."] * 4) == "It is."
    assert Summarizer(method=method).summarize([f"w{at}" for at in range(400)]) == "w0 w1 w2"
    assert Summarizer(method=method).summarize([]) == ""
    assert len(Summarizer(method=method, max_words=9).summarize(list("bcefghjklp")).split()) == 9
