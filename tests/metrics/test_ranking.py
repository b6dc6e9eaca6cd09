from itertools import permutations

import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts.metrics import ndcg_score, precision_at_k, recall_at_k

METRICS = [ndcg_score, precision_at_k, recall_at_k]


def ragged(seed, n_scores=4):
    rng = np.random.default_rng(seed)
    users = rng.permutation(np.arange(8).repeat(rng.integers(2, 6, 8)))
    return users, rng.integers(4, size=len(users)), rng.integers(n_scores, size=len(users))


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 50, None]), st.sampled_from([1, 4, 10**6]))
def test_ndcg_equals_a_loop_over_scikit_learn(seed, k, n_scores):
    users, y, scores = ragged(seed, n_scores)
    each = ndcg_score(y, scores, k=k, groups=users, zero_division=0, average=None)
    for user, ours in each.items():
        own = users == user
        assert_allclose(ours, sklearn.metrics.ndcg_score([y[own]], [scores[own]], k=k), atol=1e-12)
    judged = each[np.unique(users[y > 0])]
    assert_allclose(ndcg_score(y, scores, k=k, groups=users), judged.mean())


def test_a_table_of_users_equals_scikit_learn():
    rng = np.random.default_rng(0)
    y, scores, weights = rng.integers(1, 5, (3000, 8)), rng.random((3000, 8)), rng.random(3000)
    expected = sklearn.metrics.ndcg_score(y, scores, k=3, sample_weight=weights, ignore_ties=True)
    assert_allclose(ndcg_score(y, scores, k=3, sample_weight=weights), expected)
    options = {"groups": np.arange(3000).repeat(8), "sample_weight": weights.repeat(8)}
    assert_allclose(
        ndcg_score(y.ravel(), scores.ravel(), k=3, weighting="users", **options), expected
    )


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_precision_and_recall_equal_the_mean_over_all_orders_of_ties(seed, k):
    users, y, scores = ragged(seed)
    hits, relevant = np.zeros(8), np.bincount(users, y >= 2)
    for user in range(8):
        orders = permutations((users == user).nonzero()[0])
        tops = [sorted(order, key=lambda row: -scores[row])[:k] for order in orders]
        hits[user] = (y[np.array(tops)] >= 2).sum(axis=1).mean()
    options = {"k": k, "groups": users, "threshold": 2}
    assert_allclose(precision_at_k(y, scores, **options), hits.mean() / k)
    assert_allclose(
        recall_at_k(y, scores, **options), np.mean(hits[relevant > 0] / relevant[relevant > 0])
    )


@pytest.mark.parametrize("metric", METRICS)
@given(st.integers(0, 10**6))
def test_a_weight_is_a_number_of_copies(metric, seed):
    users, y, scores = ragged(seed)
    weights = np.random.default_rng(seed).integers(4, size=len(y)) * (users > 0)
    weighted = metric(y, scores, k=3, groups=users, threshold=1, sample_weight=weights)
    users, y, scores = (array.repeat(weights) for array in (users, y, scores))
    assert_allclose(weighted, metric(y, scores, k=3, groups=users, threshold=1))


def test_half_a_copy_takes_half_a_place():
    assert precision_at_k([0, 1], [2, 1], k=1, groups=[1, 1], sample_weight=[0.5, 1]) == 0.5


@pytest.mark.parametrize("metric", [ndcg_score, recall_at_k])
def test_users_with_no_relevant_item(metric):
    y, scores = [[1, 0], [0, 0]], [[2, 1], [2, 1]]
    assert (metric(y, scores), metric(y, scores, zero_division=0)) == (1, 0.5)
    assert_allclose(metric(y, scores, average=None), [1, np.nan])
    with pytest.warns(UndefinedMetricWarning, match="user 1 has no relevant"):
        assert np.isnan(metric(y, scores, zero_division="warn"))
    for weights in (None, [1, 2]):
        with pytest.warns(UndefinedMetricWarning, match="no user has a relevant"):
            assert np.isnan(metric([0, 0], [1, 2], groups=[1, 1], sample_weight=weights))


@pytest.mark.parametrize("metric", METRICS)
def test_lists_of_one_item_are_undefined(metric):
    with pytest.warns(UndefinedMetricWarning, match="more than one item"):
        assert np.isnan(metric([1, 1], [1, 2], groups=["a", "b"]))


@pytest.mark.parametrize(
    ("metric", "y", "groups", "message"),
    [
        (precision_at_k, [5, 1], [1, 1], "threshold"),
        (ndcg_score, [1, -1], [1, 1], "non-negative"),
        (ndcg_score, [1, 0], None, "groups"),
        (ndcg_score, [1, 0], [1, None], "missing in row 1"),
        (ndcg_score, [1, 0], [1], "inconsistent"),
        (ndcg_score, [1, 0, 1], [1, 1], "shape"),
    ],
)
def test_bad_input(metric, y, groups, message):
    with pytest.raises(ValueError, match=message):
        metric(y, [1, 2], groups=groups)
