import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skconcepts.similarity import JaccardNeighbors, _index, jaccard_similarity
from tests.similarity.reference import METRICS, SMALL_SETS, WEIGHTINGS, similarities, skewed_sets


def check_searches(queries, rows, metric, weighting, thresholds, k):
    search = JaccardNeighbors(metric=metric, weighting=weighting).fit(rows)
    for X in (queries, None):
        exact = similarities(X or rows, rows, metric, weighting)
        found = jaccard_similarity(X or rows, rows, metric=metric, weighting=weighting)
        np.testing.assert_allclose(found, exact, atol=1e-9)
        if weighting:  # so that ties fall the same way
            exact = found
        if X is None:
            np.fill_diagonal(exact, -1)
        if n := min(k, len(rows) - (X is None)):
            distances, indices = search.kneighbors(X, n)
            np.testing.assert_array_equal(indices, np.argsort(-exact, kind="stable")[:, :n])
            np.testing.assert_allclose(
                1 - distances, np.take_along_axis(exact, indices, 1), 0, 1e-9
            )
        for threshold in thresholds:
            left, right, scores = search.similar_pairs(X, threshold)
            expected = np.argwhere((exact if X else np.triu(exact)) >= threshold).tolist()
            assert sorted(np.c_[left, right].tolist()) == expected
            np.testing.assert_allclose(scores, exact[left, right])


@given(SMALL_SETS, SMALL_SETS, METRICS, WEIGHTINGS, st.integers(1, 12))
def test_small_searches_equal_python_sets(queries, rows, metric, weighting, k):
    check_searches(queries, rows, metric, weighting, [0.2, 0.5, 0.6, 2 / 3, 0.8, 1], k)


@pytest.mark.parametrize("weighting", [None, "idf"])
@pytest.mark.parametrize("metric", ["jaccard", "dice", "cosine", "overlap"])
@pytest.mark.parametrize("longest", [8, 150])
def test_larger_searches_equal_python_sets(metric, weighting, longest):
    rows = skewed_sets(160, 0, longest)
    check_searches(rows[:40], rows[40:], metric, weighting, [0.1, 0.5, 0.7, 0.9], 4)


def test_pairs_exactly_at_the_threshold_are_all_found():
    rows = [set(range(20 * n + side, 20 * n + side + 19)) for n in range(200) for side in (0, 1)]
    assert len(JaccardNeighbors(threshold=0.9).fit(rows).similar_pairs().left) == 200


def test_a_result_larger_than_its_buffer_and_past_the_limit(monkeypatch):
    search = JaccardNeighbors().fit(["same"] * 5000)
    for threshold in (0.1, 0.9):
        assert len(search.similar_pairs(["same"] * 64, threshold).left) == 320_000
    monkeypatch.setattr(_index, "MAX_PAIRS", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 pairs"):
        search.similar_pairs(threshold=0.9)


def test_graph_under_each_combination_of_limits():
    rows = skewed_sets(80, 1)
    exact = similarities(rows, rows)
    for k, threshold in [(3, None), (None, 0.1), (3, 0.1), (None, 0.7)]:
        graph = JaccardNeighbors(n_neighbors=k, threshold=threshold).fit_transform(rows)
        for row, scores in enumerate(exact):
            best = np.sort(scores[scores >= (threshold or 0)])[::-1][: k and k + 1]
            np.testing.assert_allclose(graph[[row]].data, 1 - best, atol=1e-12)


def test_scikit_learn_takes_the_graph():
    rows = [row | {-1} for row in skewed_sets(90, 2)]
    distances = (1 - similarities(rows, rows)).round(12)
    clusters = DBSCAN(eps=0.3, min_samples=2, metric="precomputed")
    labels = make_pipeline(JaccardNeighbors(threshold=0.7), clusters).fit_predict(rows)
    np.testing.assert_array_equal(labels, clusters.fit_predict(distances))
    classifier = make_pipeline(JaccardNeighbors(), KNeighborsClassifier(1, metric="precomputed"))
    assert classifier.fit(rows, labels).score(rows, labels) == 1
    tsne = TSNE(perplexity=3, metric="precomputed", init="random", max_iter=250, random_state=0)
    assert make_pipeline(JaccardNeighbors(n_neighbors=10), tsne).fit_transform(rows).shape == (
        90,
        2,
    )


def test_threads_and_progress(capsys):
    rows = skewed_sets(400, 3)
    serial, threaded = (JaccardNeighbors(n_jobs=n, verbose=n > 1).fit(rows) for n in (1, 2))
    np.testing.assert_equal(threaded.kneighbors(), serial.kneighbors())
    np.testing.assert_equal(threaded.similar_pairs(rows, 0.6), serial.similar_pairs(rows, 0.6))
    assert "100%" in capsys.readouterr().err


def test_impossible_requests_are_named():
    search = JaccardNeighbors().fit(["a", "b"])
    with pytest.raises(ValueError, match="n_neighbors is 5"):
        search.kneighbors(["a"])
    with pytest.raises(ValueError, match="threshold"):
        search.similar_pairs()
